#include "viewer/export/timed.h"

#include <json-c/json.h>

struct walk {
    struct timed_export *timed;
    const struct timed_steps *steps;
    void *context;
};

void timed_export_init(struct timed_export *timed, struct analysis *analysis, FILE *out)
{
    *timed = (struct timed_export){.analysis = analysis, .out = out};
    analysis_start_tree(analysis, &timed->tree, false);
}

void timed_export_deinit(struct timed_export *timed)
{
    call_tree_deinit(&timed->tree);
    array_deinit(&timed->stack);
}

static void find_stack(struct timed_export *timed, uint32_t node)
{
    uint32_t innermost = call_tree_place(&timed->tree, node);
    const struct call *calls = timed->tree.calls.items;
    size_t depth = 0;
    for (uint32_t call = innermost; call != CALL_ROOT; call = calls[call].parent)
        depth++;
    array_make_room(&timed->stack, depth);
    timed->stack.count = depth;
    for (uint32_t call = innermost; call != CALL_ROOT; call = calls[call].parent)
        timed->stack.items[--depth] = calls[call].function;
}

static void visit(void *context, const struct interval *interval)
{
    const struct walk *walk = context;
    struct timed_export *timed = walk->timed;
    if (interval->thread != timed->thread) {
        if (timed->thread)
            walk->steps->end_thread(walk->context);
        timed->thread = interval->thread;
        walk->steps->begin_thread(walk->context);
    }
    find_stack(timed, interval->node);
    walk->steps->add(walk->context, interval);
}

void timed_export_walk(struct timed_export *timed, const struct timed_steps *steps, void *context)
{
    intervals_visit(timed->analysis, visit, &(struct walk){timed, steps, context});
    if (timed->thread)
        steps->end_thread(context);
}

void timed_export_text(const struct timed_export *timed, const char *before, const char *text)
{
    json_object *string = json_object_new_string(text);
    fputs(before, timed->out);
    fputs(json_object_to_json_string(string), timed->out);
    json_object_put(string);
}
