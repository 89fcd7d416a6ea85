#include "viewer/analysis/search.h"

#include "viewer/analysis/cached_bool.h"

void search_set(struct search *search, const char *text)
{
    pattern_set_loosely(&search->pattern, text);
    search_forget(search);
}

void search_forget(struct search *search)
{
    search->of_function.count = search->matches.count = search->total = search->revision = 0;
    search->is_complete = !search->pattern.text;
}

void search_deinit(struct search *search)
{
    pattern_deinit(&search->pattern);
    array_deinit(&search->of_function);
    array_deinit(&search->matches);
}

bool search_matches(struct search *search, struct names *names, uint32_t function)
{
    if (!search->pattern.text || !function)
        return false;
    uint8_t *known = array_reach(&search->of_function, function);
    if (*known != CACHED_NOTHING)
        return *known == CACHED_TRUE;
    uint64_t before = names_provisional(names);
    bool matches = pattern_matches(&search->pattern, names_function(names, function));
    *known = matches ? CACHED_TRUE : CACHED_FALSE;
    search->is_provisional |= before != names_provisional(names);
    return matches;
}

void search_advance(struct search *search, struct analysis *analysis, uint64_t deadline)
{
    if (!search->pattern.text || (search->is_complete && search->revision == analysis->revision))
        return;
    if (search->is_provisional && search->generation != analysis->generation)
        search->of_function.count = search->is_provisional = 0;
    search->generation = analysis->generation;
    search->is_complete = false;
    search->matches.count = search->total = 0;
    const struct call_tree *tree = analysis_tree(analysis);
    bool matches = false;
    for (uint32_t id = CALL_ROOT; (id = call_tree_next(tree, id, !matches)) != CALL_ROOT;) {
        const struct tree_call *call = &tree->calls.items[id];
        bool is_new = *array_reach(&search->of_function, call->function) == CACHED_NOTHING;
        matches = search_matches(search, analysis->names, call->function);
        if (is_new && clock_now() > deadline)
            return;
        if (matches && call->weights.total) {
            array_push(&search->matches, (struct weighed_id){id, call->weights.total});
            search->total += call->weights.total;
        }
    }
    array_sort(&search->matches, most_weight_first);
    search->is_complete = true;
    search->revision = analysis->revision;
}
