#include "agent/python/walker.h"

#define VERIFIED_ONCE static
#define pin_value(value) ((void)0)
#include "python_walk.h"

/* A system call costs far more than the bytes it brings, and frames lie side by side. */
#define BLOCK_SIZE 1024
#define BLOCKS 64

struct python_walker {
    struct python_walk walk; /* first, so that the walk leads back to its walker */
    struct interpreter *interpreter;
    uint64_t numbers[BLOCKS]; /* of the blocks held; zero for none */
    uint8_t blocks[BLOCKS][BLOCK_SIZE];
};

struct python_walker *python_walker_create(void)
{
    return alloc_zeroed(sizeof(struct python_walker));
}

void python_walker_destroy(struct python_walker *walker)
{
    free(walker);
}

static const uint8_t *block_at(struct python_walker *walker, uint64_t number)
{
    size_t place = number % BLOCKS;
    if (number && walker->numbers[place] != number) {
        bool was_read = memory_read(walker->interpreter->memory.pid, number * BLOCK_SIZE,
                                    walker->blocks[place], BLOCK_SIZE);
        walker->numbers[place] = was_read ? number : 0;
    }
    return number && walker->numbers[place] ? walker->blocks[place] : NULL;
}

PYTHON_INLINE bool walk_read(struct python_walk *walk, void *out, __u32 size, __u64 address)
{
    for (size_t done = 0; done < size;) {
        const uint8_t *block =
            block_at((struct python_walker *)walk, (address + done) / BLOCK_SIZE);
        if (!block) {
            memset(out, 0, size);
            return false;
        }
        size_t skew = (address + done) % BLOCK_SIZE;
        size_t part = size - done < BLOCK_SIZE - skew ? size - done : BLOCK_SIZE - skew;
        memcpy((uint8_t *)out + done, block + skew, part);
        done += part;
    }
    return true;
}

static struct thread_states *states_of(struct python_walk *walk)
{
    return &((struct python_walker *)walk)->interpreter->states;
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

PYTHON_INLINE void walk_met_code(struct python_walk *walk, struct capture_sample *sample,
                                 struct capture_python_frame *frame)
{
    (void)walk, (void)sample, (void)frame; /* it is read when the stack is built, a moment later */
}

void python_walker_capture(struct python_walker *walker, struct interpreter *interpreter,
                           struct capture_sample *sample)
{
    if (!interpreter->memory.target.python_runtime)
        return;
    walker->interpreter = interpreter;
    walker->walk.target = interpreter->memory.target;
    memset(walker->numbers, 0, sizeof(walker->numbers));
    python_capture(&walker->walk, sample);
    if ((sample->flags & CAPTURE_PYTHON_UNFOUND) &&
        thread_states_survey(&interpreter->states, &interpreter->memory, sample->thread_pointer))
        python_capture(&walker->walk, sample);
}
