#include "agent/python/thread_states.h"

#include "agent/os/memory.h"
#include "agent/python/attributes.h"
#include "common/clock.h"

#define STATES_MAX CAPTURE_SLOTS /* also ends a walk of a list that has come to loop */
#define PAUSE_FOR_NEW_THREAD (20 * MILLISECOND)
#define PAUSE_FOR_SAME_THREAD (2 * SECOND)

void thread_states_deinit(struct thread_states *states)
{
    idmap_deinit(&states->by_pointer);
    array_deinit(&states->known);
}

uint64_t thread_states_get(const struct thread_states *states, uint64_t thread_pointer)
{
    uint32_t id = idmap_get(&states->by_pointer, thread_pointer);
    return id ? states->known.items[id - 1].state : 0;
}

void thread_states_put(struct thread_states *states, uint64_t thread_pointer, uint64_t state)
{
    if (states->known.count == 2 * STATES_MAX && !idmap_get(&states->by_pointer, thread_pointer))
        thread_states_deinit(states);
    uint32_t index = idmap_index(&states->by_pointer, thread_pointer);
    *array_reach(&states->known, index) = (struct thread_state){thread_pointer, state};
}

bool thread_states_survey(struct thread_states *states, const struct python_memory *memory,
                          uint64_t thread_pointer)
{
    const struct python_layout *layout = &memory->target.python;
    bool had_none = idmap_get(&states->by_pointer, thread_pointer) &&
                    !thread_states_get(states, thread_pointer);
    uint64_t pause = had_none ? PAUSE_FOR_SAME_THREAD : PAUSE_FOR_NEW_THREAD;
    if (!memory->target.python_runtime || clock_now() < states->surveyed_at + pause)
        return false;
    thread_states_put(states, thread_pointer, 0);

    pid_t pid = memory->pid;
    int left = STATES_MAX;
    uint64_t interpreter =
        memory_word(pid, memory->target.python_runtime + layout->runtime_interpreters);
    while (interpreter && left-- > 0) {
        uint8_t bytes[PYTHON_STRUCT_MAX];
        struct span state = {bytes, (layout->thread_id + 8) % sizeof(bytes)};
        uint64_t at = memory_word(pid, interpreter + layout->interpreter_threads);
        /* The newest comes first. An older one with the same id may be a dead thread's. */
        AUTO_IDMAP struct idmap seen = {0};
        for (; at && left-- > 0 && memory_read(pid, at, bytes, state.size);
             at = span_uint(state, layout->thread_next, 8)) {
            uint64_t pthread = span_uint(state, layout->thread_id, 8);
            if (!idmap_get(&seen, pthread))
                thread_states_put(states, pthread, at);
            idmap_put(&seen, pthread, 1);
        }
        interpreter = memory_word(pid, interpreter + layout->interpreter_next);
    }
    states->surveyed_at = clock_now();
    return true;
}

uint64_t thread_states_find(struct thread_states *states, const struct python_memory *memory,
                            uint64_t thread_pointer)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        uint64_t state = thread_states_get(states, thread_pointer);
        if (state &&
            memory_word(memory->pid, state + memory->target.python.thread_id) == thread_pointer)
            return state;
        if (attempt || !thread_states_survey(states, memory, thread_pointer))
            break;
    }
    return 0;
}

char *python_thread_name(const struct python_memory *memory, uint64_t frame)
{
    uint64_t thread = memory_word(memory->pid, frame + memory->target.python.frame_locals) &
                      ~(uint64_t)PYTHON_REFERENCE_TAGS;
    uint64_t name = thread ? python_attribute(memory, thread, "_name") : 0;
    return name ? python_copy_string(memory, name) : NULL;
}
