/* Finds the Python thread states that a thread is running. There is usually one, and the place
 * where it was last found is tried first. A thread that has entered subinterpreters has one in
 * each.
 *
 * A state bears the pthread id of its thread, but that can mislead in two ways.
 * - A thread that ends by pthread_exit or cancellation, or that a fork leaves behind, leaves its
 *   state in the list, and the next thread gets the same id. From 3.11 the state also bears the
 *   kernel's id. Up to 3.14 the thread holds its state in a pthread key, which glibc clears.
 * - Up to 3.12, whoever runs code in a subinterpreter borrows that interpreter's first state, which
 *   keeps its creator's id. From 3.10 a running state points into the C stack of its true thread.
 *
 * Included by python_walk.h. */
#pragma once

#include "python_reads.h"

#if defined(__aarch64__) || defined(BPF_FOR_arm64)
#define GLIBC_THREAD_OFFSET 208
#else
#define GLIBC_THREAD_OFFSET 720
#endif

#define SEARCH_STEPS_AT_ONCE 32 /* and as many times over */

/* A process's first thread takes over from no other. After a fork, its state may well bear the
 * kernel's id of the parent. */
PYTHON_INLINE void read_glibc_thread(struct python_walk *walk, const struct capture_sample *sample)
{
    struct glibc_thread *thread = &walk->thread;
    __u64 address = sample->thread_pointer + GLIBC_THREAD_OFFSET;
    if (sample->tid == sample->record.pid || !walk_read(walk, thread, sizeof(*thread), address) ||
        thread->key_blocks[0] != address + __builtin_offsetof(struct glibc_thread, keys))
        thread->tid = 0;
}

enum key_finding {
    KEY_MAY_HOLD_STATE,
    KEYS_HOLD_OTHERS,
    KEYS_ARE_EMPTY,
};

VERIFIED_ONCE int python_find_in_keys(struct python_walk *walk, __u64 state)
{
    if (!walk)
        return KEY_MAY_HOLD_STATE;
    const struct glibc_thread *thread = &walk->thread;
    __u64 any_value = 0, further_blocks = 0;
    for (int i = 0; i < GLIBC_KEYS; i++) {
        if (thread->keys[i].value == state)
            return KEY_MAY_HOLD_STATE;
        any_value |= thread->keys[i].value;
        further_blocks |= i ? thread->key_blocks[i] : 0;
    }
    return further_blocks ? KEY_MAY_HOLD_STATE : any_value ? KEYS_HOLD_OTHERS : KEYS_ARE_EMPTY;
}

/* For a state in `frame_bytes` that bears our pthread id: whether it is not a dead thread's. The
 * key holds only one of a thread's states, so the kernel's id is enough unless `needs_key`. */
PYTHON_INLINE bool is_of_living_thread(struct python_walk *walk, __u64 state, bool needs_key)
{
    const struct python_layout *layout = &walk->target.python;
    __u64 tid = walk->thread.tid;
    if (!tid)
        return true;
    if (layout->thread_native_id &&
        FIELD(__u64, walk->frame_bytes, layout->thread_native_id) != tid)
        return false;
    int finding =
        layout->keeps_state_in_key ? python_find_in_keys(walk, state) : KEY_MAY_HOLD_STATE;
    return finding == KEY_MAY_HOLD_STATE ||
           (finding == KEYS_HOLD_OTHERS && layout->thread_native_id && !needs_key);
}

/* Before 3.10 there is no `cframe`, and only native frames of the same instant can tell. */
PYTHON_INLINE bool lacks_native_frames(const struct capture_sample *sample)
{
    return sample->flags & (CAPTURE_NO_REGISTERS | CAPTURE_PYTHON_LATE);
}

PYTHON_INLINE bool may_have_borrowed(struct python_walk *walk, const struct capture_sample *sample,
                                     __u64 cframe, bool has_our_id)
{
    return cframe ? walk_is_on_own_stack(walk, sample, cframe)
                  : has_our_id || lacks_native_frames(sample);
}

PYTHON_INLINE bool read_state(struct python_walk *walk, __u64 state)
{
    return read_struct(walk, walk->frame_bytes, python_state_size(&walk->target.python), state);
}

/* Takes `state` if it is this thread's and runs Python code, and returns whether it did. One
 * without frames may be a freed one, or one made for a thread that has not started; both can bear
 * our id. */
VERIFIED_ONCE int python_try_state(struct python_walk *walk, struct capture_sample *sample,
                                   __u64 state, int needs_key)
{
    if (!walk || !sample || !read_state(walk, state))
        return false;
    const struct python_layout *layout = &walk->target.python;
    struct python_search *search = &walk->search;
    __u8 *bytes = walk->frame_bytes;
    __u64 cframe = layout->thread_cframe ? FIELD(__u64, bytes, layout->thread_cframe) : 0;
    bool has_our_id = FIELD(__u64, bytes, layout->thread_id) == sample->thread_pointer;
    bool is_own = has_our_id && is_of_living_thread(walk, state, needs_key);
    bool may_be_lent = !search->is_in_main && !FIELD(__u64, bytes, layout->thread_next) &&
                       (layout->thread_cframe || layout->linkage == PYTHON_UNLINKED);
    search->has_own_state |= is_own;
    search->has_met_other_threads |= !has_our_id;
    if (!(may_be_lent ? may_have_borrowed(walk, sample, cframe, has_our_id) : is_own))
        return false;

    __u64 source =
        layout->thread_frame ? state + layout->thread_frame : cframe + layout->cframe_frame;
    __u64 frame = layout->thread_frame ? FIELD(__u64, bytes, layout->thread_frame)
                                       : read_link_word(walk, source);
    if (!frame)
        return false;
    __u64 count = search->count++;
    pin_value(count);
    if (count < CHAINS_MAX)
        search->found[count] = (struct python_chain){
            state,      frame, cframe, source, search->is_in_main ? 0 : search->interpreter,
            may_be_lent};
    search->lent_count += may_be_lent;
    return true;
}

/* The list has the newest first, and the main one last. */
PYTHON_INLINE void enter_interpreter(struct python_walk *walk, __u64 interpreter)
{
    struct python_search *search = &walk->search;
    search->interpreter = interpreter;
    search->next_interpreter =
        interpreter == walk->target.python_main
            ? 0
            : read_word(walk, interpreter + walk->target.python.interpreter_next);
    search->is_in_main = !search->next_interpreter;
}

PYTHON_INLINE void list_states(struct python_walk *walk)
{
    struct python_search *search = &walk->search;
    search->state = read_word(walk, search->interpreter + walk->target.python.interpreter_threads);
    search->states_left = search->is_in_main ? CAPTURE_PYTHON_SEARCH : (__u64)-1;
}

/* Looks at one state, or moves to the next interpreter. Returns whether to go on. */
VERIFIED_ONCE int python_search_step(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return false;
    struct python_search *search = &walk->search;
    if (!search->state) {
        if (search->is_in_main)
            return false;
        enter_interpreter(walk, search->next_interpreter);
        list_states(walk);
        return true;
    }
    if (!search->states_left)
        return false;
    search->states_left--;
    /* A dead thread's state comes after its heir's, which may have no frames at the moment. */
    bool is_alone = !(sample->flags & CAPTURE_SUBINTERPRETERS);
    bool is_last_needed =
        python_try_state(walk, sample, search->state, is_alone && search->has_own_state) &&
        is_alone;
    search->state =
        is_last_needed ? 0 : FIELD(__u64, walk->frame_bytes, walk->target.python.thread_next);
    return true;
}

VERIFIED_ONCE int python_search_on(struct python_walk *walk, struct capture_sample *sample)
{
    for (int i = 0; i < SEARCH_STEPS_AT_ONCE; i++)
        if (!python_search_step(walk, sample))
            return false;
    return true;
}

VERIFIED_ONCE int python_has_found(struct python_walk *walk, __u64 state)
{
    for (__u64 i = 0; walk && i < CHAINS_MAX && i < walk->search.count; i++)
        if (walk->search.found[i].state == state)
            return true;
    return false;
}

/* Fills `walk->search` for a sample that has its ids and thread pointer. It is inline since
 * calls may nest only eight deep, and the probes use all. */
PYTHON_INLINE void find_states(struct python_walk *walk, struct capture_sample *sample)
{
    struct python_search *search = &walk->search;
    __builtin_memset(search, 0, __builtin_offsetof(struct python_search, found));
    __u64 newest =
        read_word(walk, walk->target.python_runtime + walk->target.python.runtime_interpreters);
    if (!newest)
        return;
    read_glibc_thread(walk, sample);
    enter_interpreter(walk, newest);
    struct capture_thread key = {sample->record.pid, sample->thread_pointer};
    __u64 recalled = walk_recall_state(walk, &key);
    if (!search->is_in_main)
        sample->flags |= CAPTURE_SUBINTERPRETERS;
    else if (recalled && python_try_state(walk, sample, recalled, true))
        return;

    list_states(walk);
    for (int i = 0; i < SEARCH_STEPS_AT_ONCE; i++)
        if (!python_search_on(walk, sample))
            break;
    const struct python_chain *last = &search->found[(search->count - 1) % CHAINS_MAX];
    if (search->is_in_main && search->count && !last->subinterpreter) {
        if (last->state != recalled)
            walk_remember_state(walk, &key, last->state);
        return;
    }
    if (!search->is_in_main)
        sample->flags |= CAPTURE_PYTHON_TORN; /* some subinterpreters were not reached */
    else if (!search->state)
        return;
    search->is_in_main = true;
    if (!recalled ||
        !(python_has_found(walk, recalled) || python_try_state(walk, sample, recalled, false)))
        sample->flags |= CAPTURE_PYTHON_UNFOUND;
}
