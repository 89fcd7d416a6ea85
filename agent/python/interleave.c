#include "agent/python/interleave.h"

/* The search starts at frame `from`. The outermost frame's extent is unknown, so it holds none. */
static size_t holder_of(const struct native_stack *native, uint64_t anchor, size_t from)
{
    for (size_t i = from; i + 1 < native->count; i++)
        if (native->frames[i].sp <= anchor && anchor < native->frames[i + 1].sp)
            return i;
    return native->count;
}

/* Greenlets begin with a record of their own, in a frame that is not the interpreter's. */
static size_t interpreter_anchors(const struct capture_sample *sample,
                                  const struct native_stack *native)
{
    size_t count = sample->anchor_count;
    size_t holder = count ? holder_of(native, sample->python[count - 1].anchor, 0) : native->count;
    const struct module *module = holder < native->count ? native->frames[holder].module : NULL;
    return count - (module && !(module->described.flags & RING_MODULE_INTERPRETER));
}

/* On 3.10 each running frame has one record, and a generator that throw() passes through has none.
 * The innermost frame may be between states, and may not be linked yet when its record is. So we
 * count from the outside whenever we have the outside. */
static void pair_by_order(const struct capture_sample *sample, const struct native_stack *native,
                          uint64_t *anchors)
{
    size_t running = 0, listed = interpreter_anchors(sample, native);
    for (size_t i = 0; i < sample->python_count; i++)
        running += !i || !sample->python[i].suspended;
    bool is_whole = !(sample->flags & (CAPTURE_PYTHON_CUT | CAPTURE_PYTHON_BROKEN)) &&
                    sample->anchor_count < CAPTURE_PYTHON_FRAMES;
    size_t next = is_whole ? listed - running : 0; /* wraps around for a frame without a record */
    for (size_t i = 0; i < sample->python_count; i++) {
        bool is_running = !i || !sample->python[i].suspended;
        anchors[i] = is_running && next < listed ? sample->python[next].anchor : 0;
        next += is_running;
    }
}

static size_t next_evaluator(const struct native_stack *native, uint64_t evaluator, size_t from)
{
    for (size_t i = from; i < native->count && native->frames[i].kind != NATIVE_GAP; i++) {
        const struct native_frame *frame = &native->frames[i];
        if (frame->kind == NATIVE_FUNCTION && frame->start == evaluator &&
            (frame->module->described.flags & RING_MODULE_INTERPRETER))
            return i;
    }
    return native->count;
}

void python_interleave(const struct capture_sample *sample, const struct python_runtime *runtime,
                       const struct native_stack *native, uint16_t *holders)
{
    uint64_t anchors[CAPTURE_PYTHON_FRAMES];
    if (runtime->layout.linkage == PYTHON_CFRAME_COUNTED)
        pair_by_order(sample, native, anchors);
    else
        for (size_t i = 0; i < sample->python_count; i++)
            anchors[i] = sample->python[i].anchor;

    /* A frame whose record is missing, or not on this stack, runs where its caller does. */
    size_t placed = 0, holder = 0;
    for (size_t i = 0; i < sample->python_count; i++) {
        size_t found = anchors[i] ? holder_of(native, anchors[i], holder) : native->count;
        if (found == native->count)
            continue;
        for (holder = found; placed <= i; placed++)
            holders[placed] = holder;
    }
    /* From 3.12 a record follows its frames in the chain, so a cut chain may stop short of it. */
    holder = (sample->flags & CAPTURE_PYTHON_CUT) && runtime->layout.linkage == PYTHON_ENTRY_FRAME
                 ? next_evaluator(native, runtime->evaluator, placed ? holder + 1 : 0)
                 : native->count;
    while (placed < sample->python_count)
        holders[placed++] = holder;
}

uint64_t python_innermost_anchor(const struct capture_sample *sample, enum python_linkage linkage)
{
    size_t count = linkage == PYTHON_CFRAME_COUNTED ? sample->anchor_count : sample->python_count;
    for (size_t i = 0; i < count; i++)
        if (sample->python[i].anchor)
            return sample->python[i].anchor;
    return 0;
}
