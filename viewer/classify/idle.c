#include "viewer/classify/idle.h"

#include "viewer/classify/function_class.h"

bool stack_is_idle(const struct profile *profile, struct names *names, uint32_t node)
{
    for (; node; node = profile->nodes.items[node].parent) {
        uint32_t id = profile_function_at(profile, node);
        const struct profile_function *function = &profile->functions.items[id];
        if (function->kind == RING_FRAME_PYTHON)
            return function_row(profile, names, id, ROW_IDLE);
        if (function_is_other(function) || function_row(profile, names, id, ROW_LOCK_WAIT))
            return false;
    }
    return true;
}
