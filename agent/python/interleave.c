#include "agent/python/interleave.h"

#include "agent/os/memory.h"
#include "agent/unwind/unwind_rule.h"
#include "common/minmax.h"
#include "common/text.h"

#define COMPARED_MAX 1024
#define CHECK_WORDS_READ 7

/* The search starts at frame `from`. The outermost frame's extent is unknown, so it holds none. */
static size_t holder_of(const struct native_stack *native, uint64_t anchor, size_t from)
{
    for (size_t i = from; i + 1 < native->count; i++)
        if (native->frames[i].sp <= anchor && anchor < native->frames[i + 1].sp)
            return i;
    return native->count;
}

/* An address in the native frame of each running Python frame, innermost first. */
struct record_list {
    uint64_t addresses[CAPTURE_PYTHON_FRAMES];
    size_t count;
    bool is_whole;
};

static void list_cframes(const struct capture_sample *sample, const struct native_stack *native,
                         struct record_list *list)
{
    for (list->count = 0; list->count < sample->anchor_count; list->count++)
        list->addresses[list->count] = sample->python[list->count].anchor;
    list->is_whole = list->count < CAPTURE_PYTHON_FRAMES;
    /* Greenlets begin with a record of their own, in a frame that is not the interpreter's. */
    size_t holder =
        list->count ? holder_of(native, list->addresses[list->count - 1], 0) : native->count;
    const struct module *module = holder < native->count ? native->frames[holder].module : NULL;
    list->count -= module && !(module->described.flags & RING_MODULE_INTERPRETER);
}

static bool is_in_interpreter(const struct native_frame *frame)
{
    return frame->kind == NATIVE_FUNCTION &&
           (frame->module->described.flags & RING_MODULE_INTERPRETER);
}

bool python_is_evaluator(const struct python_runtime *runtime, const struct native_frame *frame)
{
    return is_in_interpreter(frame) && frame->start == runtime->evaluator;
}

/* Before 3.10 there is no record, so we go by the main loop's address. The compiler may have split
 * off its rarely run parts: those begin with a frame already built, of the same size. */
static void list_evaluators(const struct python_runtime *runtime, const struct native_stack *native,
                            struct record_list *list)
{
    const struct native_frame *frames = native->frames;
    uint64_t size = 0;
    size_t end = 0;
    for (; end + 1 < native->count && frames[end].kind != NATIVE_GAP; end++)
        if (python_is_evaluator(runtime, &frames[end]))
            size = frames[end + 1].sp - frames[end].sp;
    list->count = 0;
    for (size_t i = 0; i < end && list->count < CAPTURE_PYTHON_FRAMES; i++) {
        bool is_part = is_in_interpreter(&frames[i]) && frames[i + 1].sp - frames[i].sp == size &&
                       unwind_rule_at(frames[i].module, frames[i].start).cfa_offset != CALL_PUSHES;
        if (is_part || python_is_evaluator(runtime, &frames[i]))
            list->addresses[list->count++] = frames[i].sp;
    }
    list->is_whole =
        native->reaches_root && end + 1 == native->count && list->count < CAPTURE_PYTHON_FRAMES;
}

/* Up to 3.10 each running frame has one record, and a generator that throw() passes through has
 * none. The innermost frame may be between states, and may not be linked yet when its record is.
 * So we count from the outside whenever we have the outside. */
static void pair_by_order(const struct capture_sample *sample, const struct record_list *list,
                          uint64_t *anchors)
{
    size_t running = 0;
    for (size_t i = 0; i < sample->python_count; i++)
        running += !i || !sample->python[i].suspended;
    bool is_whole =
        list->is_whole && !(sample->flags & (CAPTURE_PYTHON_CUT | CAPTURE_PYTHON_BROKEN));
    size_t next = is_whole ? list->count - running : 0; /* wraps for a frame without a record */
    for (size_t i = 0; i < sample->python_count; i++) {
        bool is_running = !i || !sample->python[i].suspended;
        anchors[i] = is_running && next < list->count ? list->addresses[next] : 0;
        next += is_running;
    }
}

static void find_anchors(const struct capture_sample *sample, const struct python_runtime *runtime,
                         const struct native_stack *native, uint64_t *anchors)
{
    if (runtime->layout.linkage > PYTHON_CFRAME_COUNTED) {
        for (size_t i = 0; i < sample->python_count; i++)
            anchors[i] = sample->python[i].anchor;
        return;
    }
    struct record_list list;
    if (runtime->layout.linkage == PYTHON_UNLINKED)
        list_evaluators(runtime, native, &list);
    else
        list_cframes(sample, native, &list);
    pair_by_order(sample, &list, anchors);
}

size_t python_count_lent(const struct capture_sample *sample, const struct python_runtime *runtime,
                         const struct native_stack *native)
{
    size_t inner = 0, running = 0;
    while (inner < sample->python_count && sample->python[inner].is_in_subinterpreter)
        inner++;
    if (runtime->layout.linkage != PYTHON_UNLINKED || !inner || inner == sample->python_count)
        return 0;
    for (size_t i = 0; i < sample->python_count; i++)
        running += !sample->python[i].suspended;
    struct record_list list;
    list_evaluators(runtime, native, &list);
    return list.count < running ? inner : 0;
}

static size_t next_evaluator(const struct python_runtime *runtime,
                             const struct native_stack *native, size_t from)
{
    for (size_t i = from; i < native->count && native->frames[i].kind != NATIVE_GAP; i++)
        if (python_is_evaluator(runtime, &native->frames[i]))
            return i;
    return native->count;
}

void python_interleave(const struct capture_sample *sample, const struct python_runtime *runtime,
                       const struct native_stack *native, uint16_t *holders)
{
    uint64_t anchors[CAPTURE_PYTHON_FRAMES];
    find_anchors(sample, runtime, native, anchors);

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
                 ? next_evaluator(runtime, native, placed ? holder + 1 : 0)
                 : native->count;
    while (placed < sample->python_count)
        holders[placed++] = holder;
}

/* A loop soon brings a stack back to where it was. So it is read on both sides of each check word,
 * twice over, in one system call: too close together for the thread to have gone and come back. */
static bool check_words_agree(const struct capture_sample *sample, size_t frame, uint64_t address,
                              struct span stack)
{
    size_t first = frame ? 2 * frame + 1 : 0, step = stack.size + sizeof(uint64_t);
    size_t count = min_u64(2 * sample->python_count + 1 - first, CHECK_WORDS_READ);
    if (first + count > CAPTURE_CHECK_WORDS)
        return false;
    const struct capture_check_word *check_words = sample->check_words + first;
    struct iovec ranges[4 * CHECK_WORDS_READ] = {0};
    uint8_t now[2 * CHECK_WORDS_READ * (COMPARED_MAX + sizeof(uint64_t))];
    for (size_t i = 0; i < 2 * count; i++) {
        ranges[2 * i] = (struct iovec){(void *)address, stack.size};
        ranges[2 * i + 1] =
            (struct iovec){(void *)check_words[i % count].address, sizeof(uint64_t)};
    }
    bool agree = memory_gather((pid_t)sample->tid, ranges, 4 * count, now, 2 * count * step) ==
                 2 * count * step;
    for (size_t i = 0; agree && i < 2 * count; i++)
        agree = memcmp(now + i * step, stack.data, stack.size) == 0 &&
                memcmp(now + i * step + stack.size, &check_words[i % count].value,
                       sizeof(uint64_t)) == 0;
    return agree;
}

/* The interpreter keeps its frame and its place in the code in its own native frame, or in
 * registers that its callee saves. If both are as they were, so are those. */
static bool has_stayed(const struct capture_sample *sample, const struct python_runtime *runtime,
                       const struct native_stack *native, size_t frame, size_t holder)
{
    if (!holder || holder + 1 >= native->count || !is_in_interpreter(&native->frames[holder]))
        return false;
    for (size_t i = 0; !frame && i < holder; i++)
        if (python_is_evaluator(runtime, &native->frames[i]))
            return false;
    uint64_t end = native->frames[holder + 1].sp;
    uint64_t size = min_u64(end - native->frames[holder - 1].sp, COMPARED_MAX);
    struct cursor copy =
        cursor_at((struct span){(const uint8_t *)sample + sample->stack_offset, sample->stack_size},
                  end - size - sample->stack_address);
    struct span then = cursor_take(&copy, size);
    return !copy.failed && check_words_agree(sample, frame, end - size, then);
}

/* Only the innermost of the frames that one native frame runs is making that one's call. */
static bool is_innermost_of_its_holder(const struct capture_sample *sample,
                                       enum python_linkage linkage, size_t frame)
{
    uint64_t inner = frame ? sample->python[frame - 1].anchor : 0;
    return !frame || linkage < PYTHON_CFRAME_NAMED ||
           (inner && inner != sample->python[frame].anchor);
}

size_t python_count_moved(const struct capture_sample *sample, const struct python_runtime *runtime,
                          const struct native_stack *native, const uint16_t *holders)
{
    /* Frames that have been left out or put in another order have lost their check words. */
    size_t tried = sample->flags & CAPTURE_PYTHON_TORN       ? 0
                   : sample->flags & CAPTURE_SUBINTERPRETERS ? 1
                                                             : sample->python_count;
    for (size_t i = 0; i < tried; i++)
        if (is_innermost_of_its_holder(sample, runtime->layout.linkage, i) &&
            has_stayed(sample, runtime, native, i, holders[i]))
            return i;
    return sample->python_count;
}

size_t python_count_library_frames(const struct python_runtime *runtime,
                                   const struct native_stack *native)
{
    size_t count = 0;
    for (size_t i = 0; i < native->count && !python_is_evaluator(runtime, &native->frames[i]);
         i++) {
        const struct module *module = native->frames[i].module;
        count += module && !(module->described.flags & RING_MODULE_INTERPRETER) &&
                 !text_starts_with(text_basename(module->described.path), "libc.");
    }
    return count;
}

uint64_t python_innermost_anchor(const struct capture_sample *sample, enum python_linkage linkage)
{
    size_t count = linkage == PYTHON_CFRAME_COUNTED ? sample->anchor_count : sample->python_count;
    for (size_t i = 0; i < count; i++)
        if (sample->python[i].anchor)
            return sample->python[i].anchor;
    return 0;
}
