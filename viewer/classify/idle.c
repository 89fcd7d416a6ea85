#include "viewer/classify/idle.h"

#include "common/text.h"

static bool waits_for_work(struct python_path file)
{
    return file.origin == PYTHON_STANDARD &&
           python_path_is(file, "threading.py|queue.py|selectors.py|socket.py|"
                                "concurrent/futures/thread.py|"
                                "multiprocessing/connection.py|multiprocessing/pool.py");
}

static bool waits_for_lock(const struct profile *profile, struct names *names, uint32_t function)
{
    return text_matches_any_glob(text_basename(profile_path_of(profile, function)),
                                 "libc[.-]*|libpthread*") &&
           text_matches_any_glob(names_symbol(names, function),
                                 "*mutex_*lock*|*rwlock_*|*lll_lock_wait*");
}

/* An idle helper sleeps in native code, or in the standard library's ways to wait for work. One
 * that sleeps at a line of the user's own, or on a lock, may be just what they are looking for. */
bool stack_is_idle(const struct profile *profile, struct names *names, uint32_t node)
{
    for (; node; node = profile->nodes.items[node].parent) {
        uint32_t id = profile->frames.items[profile->nodes.items[node].frame].function;
        const struct profile_function *function = &profile->functions.items[id];
        if (function->kind == RING_FRAME_PYTHON)
            return waits_for_work(profile_python_path(profile, id));
        if (function_is_other(function) ||
            (function->kind == RING_FRAME_NATIVE && waits_for_lock(profile, names, id)))
            return false;
    }
    return true;
}
