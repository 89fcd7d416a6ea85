#include "agent/probe/near_names.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/minmax.h"

#include <ctype.h>

#define WANTED_MAX 64
#define EDIT 1024 /* outweighs any difference in length */

/* The edits that make `wanted` a part of `name`, so that a mangled name is found too. */
static unsigned edits_to_part(const char *wanted, size_t length, const char *name)
{
    unsigned column[WANTED_MAX + 1], fewest = length;
    for (size_t i = 0; i <= length; i++)
        column[i] = i;
    for (; *name; name++) {
        unsigned diagonal = 0;
        int letter = tolower((unsigned char)*name);
        for (size_t i = 1; i <= length; i++) {
            unsigned replaced = diagonal + (tolower((unsigned char)wanted[i - 1]) != letter);
            diagonal = column[i];
            column[i] = min_u64(replaced, min_u64(column[i], column[i - 1]) + 1);
        }
        fewest = min_u64(fewest, column[length]);
    }
    return fewest;
}

void near_names_offer(struct near_names *near, const char *name)
{
    const char *scope = strrchr(near->wanted, ':'), *wanted = scope ? scope + 1 : near->wanted;
    size_t length = strnlen(wanted, WANTED_MAX);
    unsigned edits = edits_to_part(wanted, length, name);
    struct near_name offer = {name, edits * EDIT + strnlen(name, EDIT - 1)};
    for (size_t i = 0; offer.name && 3 * (size_t)edits <= length && i < NEAR_NAMES_MAX; i++) {
        struct near_name old = near->best[i];
        if (old.name && strcmp(old.name, name) == 0)
            return;
        if (!old.name || offer.distance < old.distance) {
            near->best[i] = offer;
            offer = old;
        }
    }
}

char *near_names_advice(const struct near_names *near, const char *otherwise)
{
    struct buffer advice = {0};
    for (size_t i = 0; i < NEAR_NAMES_MAX && near->best[i].name; i++) {
        bool is_last = i + 1 == NEAR_NAMES_MAX || !near->best[i + 1].name;
        buffer_printf(&advice, "%s%s%s",
                      !i        ? "did you mean "
                      : is_last ? " or "
                                : ", ",
                      near->best[i].name, is_last ? "?" : "");
    }
    return advice.size ? buffer_release(&advice) : alloc_string(otherwise);
}
