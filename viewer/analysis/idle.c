#include "viewer/analysis/idle.h"

#include "common/text.h"

#include <fnmatch.h>

static bool matches_any(const char *text, const char *const *patterns)
{
    for (; text && *patterns; patterns++)
        if (text_matches_glob(text, *patterns, FNM_PATHNAME | FNM_LEADING_DIR))
            return true;
    return false;
}

static bool waits_for_work(const char *file)
{
    static const char *const modules[] = {"*/threading.py",
                                          "*/queue.py",
                                          "*/selectors.py",
                                          "*/socket.py",
                                          "*/concurrent/futures/thread.py",
                                          "*/multiprocessing/connection.py",
                                          "*/multiprocessing/pool.py",
                                          NULL};
    const char *library = strstr(file, "/python3");
    for (; library; library = strstr(library + 1, "/python3"))
        if (matches_any(library + 1, modules))
            return true;
    return false;
}

static bool waits_for_lock(const struct profile *profile, struct names *names, uint32_t function)
{
    static const char *const libraries[] = {"libc[.-]*", "libpthread*", NULL};
    static const char *const locks[] = {"*mutex_*lock*", "*rwlock_*", "*lll_lock_wait*", NULL};
    return matches_any(text_basename(profile_path_of(profile, function)), libraries) &&
           matches_any(names_symbol(names, function), locks);
}

/* An idle helper sleeps in native code, or in the standard library's ways to wait for work. One
 * that sleeps at a line of the user's own, or on a lock, may be just what they are looking for. */
bool stack_is_idle(const struct profile *profile, struct names *names, uint32_t node)
{
    for (; node; node = profile->nodes.items[node].parent) {
        uint32_t id = profile->frames.items[profile->nodes.items[node].frame].function;
        const struct profile_function *function = &profile->functions.items[id];
        if (function->kind == RING_FRAME_PYTHON)
            return waits_for_work(profile_text(profile, function->place));
        if (function_is_other(function) ||
            (function->kind == RING_FRAME_NATIVE && waits_for_lock(profile, names, id)))
            return false;
    }
    return true;
}
