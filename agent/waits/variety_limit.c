#include "agent/waits/variety_limit.h"

#include "common/clock.h"

#define MEMBERS_MAX 16
#define COUNTS_MAX (1 << 17)
/* Folders nest, so the paths that a process may add in a while are limited too. The first levels
 * are exempt, or a job's imports could leave nothing but "/" for its data. */
#define DEEP_PATHS_MAX 256
#define DEEP_PATHS_PERIOD (60 * SECOND)
#define SHALLOW_LEVELS 2

void variety_limit_deinit(struct variety_limit *limit)
{
    idmap_deinit(&limit->counts);
}

static void count(struct variety_limit *limit, uint64_t key)
{
    idmap_put(&limit->counts, key, idmap_get(&limit->counts, key) + 1);
}

/* `allowance` is the key of a further count that a new member needs room in, or zero. */
static bool admits(struct variety_limit *limit, uint64_t family, uint64_t member,
                   uint64_t allowance)
{
    uint64_t key = hash_mix(family + 1, member);
    if (idmap_get(&limit->counts, key))
        return true;
    if (idmap_get(&limit->counts, family) >= MEMBERS_MAX ||
        (allowance && idmap_get(&limit->counts, allowance) >= DEEP_PATHS_MAX))
        return false;
    count(limit, key);
    count(limit, family);
    if (allowance)
        count(limit, allowance);
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text, size_t length)
{
    return hash_span(hash, (struct span){(const uint8_t *)text, length});
}

/* Each of these returns whether it kept everything. */
static bool limit_path(struct variety_limit *limit, uint64_t seed, uint64_t now, char *path)
{
    uint64_t allowance = hash_mix(seed + 2, now / DEEP_PATHS_PERIOD);
    size_t at = 0;
    for (size_t level = 0; path[at]; level++) {
        size_t end = at + 1 + strcspn(path + at + 1, "/");
        if (!admits(limit, hash_text(seed, path, at), hash_text(0, path + at, end - at),
                    level < SHALLOW_LEVELS ? 0 : allowance)) {
            path[at ? at : *path == '/'] = '\0';
            return false;
        }
        at = end;
    }
    return true;
}

static bool limit_peer(struct variety_limit *limit, uint64_t seed, char *peer)
{
    char *port = strrchr(peer, ':');
    if (!port)
        return true;
    uint64_t host = hash_text(seed, peer, port - peer);
    char *cut = !admits(limit, seed, host, 0)                          ? peer
                : !admits(limit, host, strtoul(port + 1, NULL, 10), 0) ? port
                                                                       : NULL;
    if (cut)
        *cut = '\0';
    return !cut;
}

static bool limit_task(struct variety_limit *limit, uint64_t seed, struct stack_wait *wait)
{
    if (!wait->pid && !wait->tid)
        return true;
    uint64_t name = hash_span(seed, span_of_string(wait->name));
    bool keeps_name = admits(limit, seed, name, 0);
    if (keeps_name && admits(limit, name, key_of_pair(wait->pid, wait->tid), 0))
        return true;
    wait->pid = wait->tid = 0;
    if (!keeps_name)
        wait->name[0] = '\0';
    return false;
}

bool variety_limit_apply(struct variety_limit *limit, uint32_t process, uint64_t now,
                         struct stack_wait *wait)
{
    if (limit->counts.count > COUNTS_MAX)
        idmap_clear(&limit->counts);
    uint64_t seed = hash_mix(1, key_of_pair(process, wait->kind));
    bool keeps_path = limit_path(limit, hash_mix(seed, 'f'), now, wait->path);
    bool keeps_peer = limit_peer(limit, hash_mix(seed, 'a'), wait->peer);
    bool keeps_task = limit_task(limit, hash_mix(seed, 't'), wait);
    wait->flags |= keeps_path ? 0 : RING_WAIT_VARIOUS;
    return keeps_path && keeps_peer && keeps_task;
}
