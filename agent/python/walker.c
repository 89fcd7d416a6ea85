#include "agent/python/walker.h"

#include "agent/os/memory.h"
#include "agent/os/memory_cache.h"
#include "agent/python/subinterpreters.h"
#include "common/clock.h"

#define VERIFIED_ONCE static
#define pin_value(value) ((void)0)
#define WALK_IS_AT_INSTANT false
#include "python_walk.h"

/* Frames lie side by side; the parts of a code object are small and far apart. */
#define CHAIN_BLOCK 1024
#define CODE_BLOCK 256
#define CHAIN_PLANS 64
#define CODE_PLANS 1024

#define SUSPICION_LASTS 4 /* samples */
#define READINGS_UNDER_SUSPICION 3
/* In samples. A thread that waits for a CPU stands still, and then goes on with its loop. */
#define RESTLESSNESS_LASTS 1000
#define READINGS_UNDER_RESTLESS_CALLER 12
#define PAUSE_MAX_NS 2000

#define NOT_WHOLE (CAPTURE_PYTHON_CUT | CAPTURE_PYTHON_BROKEN)

/* Where a sample was torn: the innermost frame that was kept, and how many were. */
struct tear {
    uint64_t caller;
    size_t depth;
    unsigned samples_left; /* then it is forgotten */
};

/* What a thread's last samples tell of the next. */
struct suspicion {
    unsigned samples_left;
    struct tear last, restless; /* the latter has come twice in short order */
};

struct python_walker {
    struct python_walk walk; /* first, so that the walk leads back to its walker */
    const struct python_memory *memory;
    struct thread_states *states;
    struct memory_cache *chains, *codes, *current;
    struct read_plan touched;
    struct read_plan chain_plans[CHAIN_PLANS], code_plans[CODE_PLANS];

    struct suspicion suspicions[CHAIN_PLANS];
    struct capture_sample other; /* a reading to compare with */
    unsigned short random[3];
};

struct python_walker *python_walker_create(void)
{
    struct python_walker *walker = alloc_zeroed(sizeof(*walker));
    walker->chains = memory_cache_create(CHAIN_BLOCK);
    walker->codes = memory_cache_create(CODE_BLOCK);
    return walker;
}

void python_walker_destroy(struct python_walker *walker)
{
    memory_cache_destroy(walker->chains);
    memory_cache_destroy(walker->codes);
    free(walker);
}

PYTHON_INLINE bool walk_read(struct python_walk *walk, void *out, __u32 size, __u64 address)
{
    struct python_walker *walker = (struct python_walker *)walk;
    if (memory_cache_read(walker->current, address, out, size, &walker->touched))
        return true;
    memset(out, 0, size);
    return false;
}

static struct thread_states *states_of(struct python_walk *walk)
{
    return ((struct python_walker *)walk)->states;
}

PYTHON_INLINE __u64 walk_recall_state(struct python_walk *walk, const struct capture_thread *thread)
{
    return thread_states_get(states_of(walk), thread->thread_pointer);
}

PYTHON_INLINE void walk_remember_state(struct python_walk *walk,
                                       const struct capture_thread *thread, __u64 state)
{
    thread_states_put(states_of(walk), thread->thread_pointer, state);
}

/* The thread may be running, so its stack pointer tells nothing. But from an address on another
 * thread's stack, the way to the top of this one leads over a guard page. */
PYTHON_INLINE bool walk_is_on_own_stack(struct python_walk *walk,
                                        const struct capture_sample *sample, __u64 address)
{
    uint64_t top = sample->tid == sample->record.pid ? sample->main_top : sample->thread_pointer;
    if (top - address >= CAPTURE_STACK_MAX)
        return false;
    struct iovec pages[CAPTURE_STACK_MAX / CAPTURE_PAGE];
    uint8_t bytes[COUNT_OF(pages)];
    size_t count = (top - address) / CAPTURE_PAGE + 1;
    for (size_t i = 0; i < count; i++)
        pages[i] = (struct iovec){(void *)(address + i * CAPTURE_PAGE), 1};
    pid_t pid = ((struct python_walker *)walk)->memory->pid;
    return memory_gather(pid, pages, count, bytes, count) == count;
}

PYTHON_INLINE void walk_met_code(struct python_walk *walk, struct capture_sample *sample,
                                 struct capture_python_frame *frame)
{
    (void)walk, (void)sample, (void)frame; /* it is read when the stack is built, a moment later */
}

static void keep_plan(struct python_walker *walker, struct read_plan *plan)
{
    if (walker->touched.count)
        memcpy(plan, &walker->touched,
               offsetof(struct read_plan, blocks) + walker->touched.count * sizeof(uint64_t));
    walker->touched.count = 0;
}

static size_t place_of_thread(const struct capture_sample *sample)
{
    return hash_mix(sample->record.pid, sample->thread_pointer) % CHAIN_PLANS;
}

/* Returns whether that took one system call, and so only a moment. */
static bool read_chain(struct python_walker *walker, struct capture_sample *sample)
{
    struct read_plan *plan = &walker->chain_plans[place_of_thread(sample)];
    sample->python_count = sample->anchor_count = 0;
    sample->flags &=
        ~(NOT_WHOLE | CAPTURE_PYTHON_UNFOUND | CAPTURE_PYTHON_TORN | CAPTURE_HOLDS_GIL |
          CAPTURE_SUBINTERPRETERS | CAPTURE_AT_OTHER_GIL | CAPTURE_HOLDS_OTHER_GIL);
    walker->current = walker->chains;
    memory_cache_begin(walker->chains, walker->memory->pid);
    memory_cache_expect(walker->chains, plan);
    python_capture(&walker->walk, sample);
    subinterpreters_order_frames(sample);
    keep_plan(walker, plan);
    return memory_cache_calls(walker->chains) == 1;
}

/* How many of the sample's frames, from the outermost, the other reading has too. A frame that has
 * moved on is still the same one, but its callee is not. */
static size_t count_confirmed(const struct capture_sample *sample,
                              const struct capture_sample *other)
{
    if ((sample->flags & CAPTURE_PYTHON_BROKEN) ||
        (sample->flags & NOT_WHOLE) != (other->flags & NOT_WHOLE))
        return 0;
    size_t same = 0;
    while (same < sample->python_count && same < other->python_count) {
        const struct capture_python_frame *ours = &sample->python[sample->python_count - same - 1];
        const struct capture_python_frame *theirs = &other->python[other->python_count - same - 1];
        if (ours->code != theirs->code)
            break;
        same++;
        if (ours->instruction != theirs->instruction)
            break;
    }
    return same;
}

/* A reading that comes to nothing says nothing against the sample, so it is made again. */
static size_t compare_anew(struct python_walker *walker, const struct capture_sample *sample)
{
    struct capture_sample *other = &walker->other;
    other->record = sample->record;
    other->tid = sample->tid;
    other->thread_pointer = sample->thread_pointer;
    other->main_top = sample->main_top;
    other->flags = sample->flags & CAPTURE_NO_REGISTERS;
    size_t confirmed = 0;
    for (int i = 0; i < 2 && !confirmed && (!i || sample->python_count); i++) {
        read_chain(walker, other);
        confirmed = count_confirmed(sample, other);
    }
    return confirmed;
}

static bool runs_bytecode(const struct capture_sample *sample, const struct capture_sample *other)
{
    return sample->python_count != other->python_count ||
           (sample->python_count && sample->python[0].instruction != other->python[0].instruction);
}

/* Readings at an even pace can fall into step with a loop, and then all tear in the same way. */
static void break_step(struct python_walker *walker)
{
    uint64_t end = clock_now() + nrand48(walker->random) % PAUSE_MAX_NS;
    while (clock_now() < end)
        continue;
}

/* Returns how many frames stand up to that many more readings. It stops at `settled` frames. */
static size_t confirm_again(struct python_walker *walker, const struct capture_sample *sample,
                            size_t confirmed, int readings, size_t settled)
{
    for (int i = 0; i < readings && confirmed > settled; i++) {
        break_step(walker);
        size_t again = compare_anew(walker, sample);
        confirmed = again && again < confirmed ? again : confirmed;
    }
    return confirmed;
}

static bool passes_through(const struct capture_sample *sample, const struct tear *tear)
{
    return tear->samples_left && tear->depth && tear->depth <= sample->python_count &&
           sample->python[sample->python_count - tear->depth].code == tear->caller;
}

static void keep_outermost(struct capture_sample *sample, size_t count)
{
    memmove(sample->python, sample->python + sample->python_count - count,
            count * sizeof(sample->python[0]));
    sample->python_count = count;
    sample->anchor_count = 0;
    sample->flags |= CAPTURE_PYTHON_TORN;
}

static void note_tear(struct suspicion *suspicion, const struct capture_sample *kept)
{
    if (passes_through(kept, &suspicion->restless)) {
        if (kept->python_count == suspicion->restless.depth)
            suspicion->restless.samples_left = RESTLESSNESS_LASTS;
    } else if (kept->python_count == suspicion->last.depth &&
               passes_through(kept, &suspicion->last)) {
        suspicion->restless = suspicion->last;
        suspicion->restless.samples_left = RESTLESSNESS_LASTS;
    }
    if (kept->python_count)
        suspicion->last = (struct tear){kept->python[0].code, kept->python_count, SUSPICION_LASTS};
}

/* To try until two readings agree would favour long functions over short ones. So we start again
 * only after a first that was slow, or of no use. In a tight loop two torn readings can agree by
 * chance, so a thread that is running bytecode, or lately was, must pass more. So must any up to
 * 3.10, whose frames lie apart and are read at different instants: if a loop calls two brief
 * functions, one reading in four has the same wrong pair. Such a loop's callee must pass most. */
static void confirm(struct python_walker *walker, struct capture_sample *sample, bool was_quick)
{
    size_t confirmed = compare_anew(walker, sample);
    if ((sample->flags & CAPTURE_PYTHON_BROKEN) ||
        (confirmed < sample->python_count && (!was_quick || !confirmed))) {
        read_chain(walker, sample);
        confirmed = compare_anew(walker, sample);
    }
    struct suspicion *suspicion = &walker->suspicions[place_of_thread(sample)];
    if (confirmed < sample->python_count || runs_bytecode(sample, &walker->other))
        suspicion->samples_left = SUSPICION_LASTS;
    if (suspicion->samples_left || walker->walk.target.python.linkage < PYTHON_CFRAME_NAMED)
        confirmed = confirm_again(walker, sample, confirmed, READINGS_UNDER_SUSPICION, 0);
    if (passes_through(sample, &suspicion->restless))
        confirmed = confirm_again(walker, sample, confirmed, READINGS_UNDER_RESTLESS_CALLER,
                                  suspicion->restless.depth);
    if (confirmed < sample->python_count || (sample->flags & CAPTURE_PYTHON_BROKEN)) {
        keep_outermost(sample, confirmed);
        note_tear(suspicion, sample);
    }
    suspicion->samples_left -= suspicion->samples_left > 0;
    suspicion->last.samples_left -= suspicion->last.samples_left > 0;
    suspicion->restless.samples_left -= suspicion->restless.samples_left > 0;
}

static struct read_plan *plan_of_code(struct python_walker *walker, uint64_t code)
{
    return &walker->code_plans[hash_mix(0, code) % CODE_PLANS];
}

void python_walker_identify(struct python_walker *walker, const struct python_memory *memory,
                            struct capture_sample *sample)
{
    walker->walk.target = memory->target;
    walker->current = walker->codes;
    memory_cache_begin(walker->codes, memory->pid);
    for (size_t i = 0; i < sample->python_count; i++)
        memory_cache_expect(walker->codes, plan_of_code(walker, sample->python[i].code));
    for (size_t i = 0; i < sample->python_count; i++) {
        bool is_code = python_identify(&walker->walk, sample, &sample->python[i]);
        keep_plan(walker, plan_of_code(walker, sample->python[i].code));
        if (!is_code) {
            sample->python_count = i;
            sample->flags |= CAPTURE_PYTHON_BROKEN;
        }
    }
}

void python_walker_read(struct python_walker *walker, const struct python_memory *memory,
                        struct thread_states *states, struct capture_sample *sample)
{
    if (!memory->target.python_runtime || !sample->thread_pointer)
        return;
    walker->memory = memory;
    walker->states = states;
    walker->walk.target = memory->target;
    bool was_quick = read_chain(walker, sample);
    if ((sample->flags & CAPTURE_PYTHON_UNFOUND) &&
        thread_states_survey(states, memory, sample->thread_pointer))
        was_quick = read_chain(walker, sample);
    if (sample->flags & (CAPTURE_NO_REGISTERS | CAPTURE_PYTHON_LATE))
        confirm(walker, sample, was_quick);
}

size_t python_walker_count_unchanged(struct python_walker *walker,
                                     const struct capture_sample *sample)
{
    struct capture_sample *other = &walker->other;
    size_t confirmed = compare_anew(walker, sample), count = other->python_count, same = 0;
    other->record.time++; /* or the walk would take the fingerprints from its memo */
    python_walker_identify(walker, walker->memory, other);
    while (other->python_count == count && same < confirmed &&
           other->python[count - same - 1].fingerprint ==
               sample->python[sample->python_count - same - 1].fingerprint)
        same++;
    return same;
}
