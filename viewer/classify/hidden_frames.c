#include "viewer/classify/hidden_frames.h"

#include "common/text.h"

/* The first row that matches decides. Patterns are the shell's. */
static const struct rule {
    const char *library; /* NULL: any that holds the interpreter */
    const char *symbol;  /* NULL: any, named or not */
    bool is_plumbing;
} rules[] = {
    {NULL, "gc_collect*", false}, /* collections stall a job, and no Python line tells of them */
    {"python*", NULL, true},
    {"libpython*", NULL, true},
    /* A program that embeds Python has functions of its own in the same file. */
    {NULL, "Py*", true},
    {NULL, "_Py*", true},

    {"libtorch*", "_ZN3c104impl*", true},
    {"libtorch*", "_Z*N*3c1010Dispatcher*", true},
    {"libtorch*", "_ZN*3c1014KernelFunction*", true},
    {"libtorch*", "_ZN*3c1011BoxedKernel*", true},
    {"libtorch*", "_ZN2at4_ops*10redispatchE*", true},
    {"libtorch*", "_ZN2at12_GLOBAL__N_1*wrapper_*", true},
    {"libtorch*", "_Z*N5torch8autograd12VariableType*", true},
    {"libtorch*", "_Z*N5torch15ADInplaceOrView*", true},
    {"libtorch*", "_Z*N5torch8autograd*THPVariable_*", true},
    {"libtorch*", "_Z*N*8pybind1112cpp_function*", true},
};

bool function_is_hidden(const struct profile *profile, struct names *names, uint32_t function_id)
{
    const struct profile_function *function = &profile->functions.items[function_id];
    if (function->kind != RING_FRAME_NATIVE)
        return false;
    const char *library = text_basename(profile_path_of(profile, function_id));
    bool is_interpreter = profile->modules.items[function->place].flags & RING_MODULE_INTERPRETER;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->library ? !text_matches_glob(library, rule->library, 0) : !is_interpreter)
            continue;
        /* Where no Python frames stand in for the interpreter's own, those are all there is. */
        if (!rule->symbol)
            return rule->is_plumbing && is_interpreter;
        const char *symbol = names_symbol(names, function_id);
        if (symbol && text_matches_glob(symbol, rule->symbol, 0))
            return rule->is_plumbing;
    }
    return false;
}

bool function_starts_thread(const struct profile *profile, struct names *names,
                            uint32_t function_id, bool is_outermost)
{
    (void)names;
    static const char *const starters[] = {"libc.so", "libc-", "libpthread", "libstdc++"};
    const struct profile_function *function = &profile->functions.items[function_id];
    if (function->kind != RING_FRAME_NATIVE)
        return false;
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (text_starts_with(text_basename(profile_path_of(profile, function_id)), starters[i]))
            return true;
    return is_outermost;
}
