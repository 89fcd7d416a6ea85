#include "viewer/classify/driver_stack.h"

#include "common/text.h"

#include <ctype.h>

#define DRIVER "libcuda.so"

static const char *library_of(const struct profile *profile, uint32_t function_id)
{
    bool is_native = profile->functions.items[function_id].kind == RING_FRAME_NATIVE;
    return is_native ? text_basename(profile_path_of(profile, function_id)) : "";
}

bool function_is_in_driver(const struct profile *profile, uint32_t function)
{
    return text_starts_with(library_of(profile, function), DRIVER);
}

uint32_t driver_call_in(struct profile *profile, struct names *names, uint32_t *node)
{
    const char *call = NULL;
    for (uint32_t at = *node; at; at = profile->nodes.items[at].parent) {
        uint32_t frame = profile->nodes.items[at].frame;
        if (!function_is_in_driver(profile, profile->frames.items[frame].function))
            continue;
        const char *symbol = names_symbol(names, names_function_of(names, frame));
        if (symbol && text_starts_with(symbol, "cu") && isupper((unsigned char)symbol[2])) {
            call = symbol;
            *node = at;
        }
    }
    return call ? profile_add_string(profile,
                                     (struct span){(const uint8_t *)call, strcspn(call, "_.")})
                : 0;
}

static bool is_framework(const struct profile *profile, uint32_t function)
{
    return python_path_is(profile_python_path(profile, function), "torch/*|paddle/*|triton/*");
}

/* NVIDIA's, but not the runtime, through which every launch passes. */
static bool is_kernel_library(const char *library)
{
    return text_starts_with(library, "lib") &&
           text_matches_any_glob(library + strlen("lib"),
                                 "cublas*|cudnn*|cudss*|cufft*|curand*|cusolver*|cusparse*|"
                                 "cutensor*|cutlass*|nccl*");
}

static bool symbol_matches(struct names *names, uint32_t frame, const char *pattern)
{
    const char *symbol = names_symbol(names, names_function_of(names, frame));
    return symbol && text_matches_glob(symbol, pattern, 0);
}

struct call_origin call_origin_of(const struct profile *profile, struct names *names, uint32_t node)
{
    node = profile->nodes.items[node].parent;
    struct call_origin origin = {.caller = profile->nodes.items[node].frame};
    uint32_t stub = 0, library_call = 0, innermost_line = 0;
    for (; node && !origin.line; node = profile->nodes.items[node].parent) {
        uint32_t frame = profile->nodes.items[node].frame;
        uint32_t function = profile->frames.items[frame].function;
        const char *library = library_of(profile, function);
        if (profile->frames.items[frame].code) {
            innermost_line = innermost_line ? innermost_line : frame;
            if (!is_framework(profile, function))
                origin.line = frame;
        } else if (innermost_line || origin.operation) {
            continue;
        } else if (is_kernel_library(library)) {
            library_call = frame;
        } else if (symbol_matches(names, frame, "_ZN2at4_ops*4callE*")) {
            origin.operation = frame;
        } else if (!stub && symbol_matches(names, frame, "*__device_stub_*")) {
            stub = frame;
        }
    }
    origin.line = origin.line ? origin.line : innermost_line;
    const uint32_t best_first[] = {stub, library_call, origin.operation, origin.line,
                                   origin.caller};
    for (size_t i = 0; i < COUNT_OF(best_first) && !origin.launcher; i++)
        origin.launcher = best_first[i];
    return origin;
}
