#include "viewer/classify/wait_classifier.h"

#include "viewer/classify/function_class.h"

/* In the cache, an enum code_wait is one higher. */
#define NOT_CACHED 0
#define ENDS_SEARCH (CODE_WAITS + 1)

static uint8_t look_up(const struct profile *profile, struct names *names, uint32_t id)
{
    const struct profile_function *function = &profile->functions.items[id];
    if (function->kind == RING_FRAME_KERNEL)
        return 1 + (strcmp(profile_text(profile, function->name), "filemap_fault") == 0
                        ? CODE_WAIT_MAPPED_FILE
                        : CODE_WAIT_NONE);
    const struct framework_row *row = function_row(profile, names, id, ROW_WAIT);
    if (row)
        return 1 + row->wait;
    return function->kind == RING_FRAME_NATIVE ? 1 + CODE_WAIT_NONE : ENDS_SEARCH;
}

enum code_wait wait_classify(struct wait_classifier *classifier, const struct profile *profile,
                             struct names *names, uint32_t node)
{
    if (classifier->thinnings != profile->thinned.count)
        classifier->functions.count = 0;
    classifier->thinnings = profile->thinned.count;
    enum code_wait wait = CODE_WAIT_NONE;
    for (; node && wait != CODE_WAIT_MAPPED_FILE; node = profile->nodes.items[node].parent) {
        uint32_t function = profile->frames.items[profile->nodes.items[node].frame].function;
        uint8_t *cached = array_reach(&classifier->functions, function);
        uint64_t before = names_provisional(names);
        uint8_t answer = *cached == NOT_CACHED ? look_up(profile, names, function) : *cached;
        *cached = before == names_provisional(names) ? answer : NOT_CACHED;
        if (answer == ENDS_SEARCH)
            break;
        wait = answer - 1 == CODE_WAIT_NONE ? wait : (enum code_wait)(answer - 1);
    }
    return wait;
}
