#include "tests/fuzz/instant_walk.h"

#include "agent/os/memory.h"
#include "tests/fuzz/fuzz.h"

#define VERIFIED_ONCE static
#define pin_value(value) ((void)0)
#define WALK_IS_AT_INSTANT true
#include "python_walk.h"

PYTHON_INLINE bool walk_read(struct python_walk *walk, void *out, __u32 size, __u64 address)
{
    (void)walk;
    bool was_read = memory_read(NO_PID, address, out, size);
    memset(out, 0, was_read ? 0 : size);
    return was_read;
}

PYTHON_INLINE __u64 walk_recall_state(struct python_walk *walk, const struct capture_thread *thread)
{
    (void)walk, (void)thread;
    return 0;
}

PYTHON_INLINE void walk_remember_state(struct python_walk *walk,
                                       const struct capture_thread *thread, __u64 state)
{
    (void)walk, (void)thread, (void)state;
}

PYTHON_INLINE bool walk_is_on_own_stack(struct python_walk *walk,
                                        const struct capture_sample *sample, __u64 address)
{
    return address >= sample->stack_address && address < walk->stack_address + walk->stack_size;
}

PYTHON_INLINE void walk_met_code(struct python_walk *walk, struct capture_sample *sample,
                                 struct capture_python_frame *frame)
{
    (void)walk, (void)sample, (void)frame;
}

void walk_at_instant(const struct python_memory *memory, struct capture_sample *sample)
{
    AUTO_FREE struct python_walk *walk = alloc_zeroed(sizeof(*walk));
    walk->target = memory->target;
    python_capture(walk, sample);
}
