#include "agent/unwind/paths.h"

#include "agent/unwind/instructions.h"
#include "agent/unwind/unwind_rule.h"

#define NO_WAY 2           /* in place of a step: the search from there found nothing */
#define NO_GOAL UINT64_MAX /* the search is for a return */
#define SEARCH_MAX 40000   /* instructions: math kernels are unrolled to great lengths */
#define APPROACH_MAX 256   /* the same, until a search from an entry meets its goal's function */
#define KEPT_MAX 150000    /* steps and addresses; then we start again */
#define LOOP_MAX 12        /* instructions in a loop that pushes, pops or probes the stack */
/* Only every so many instructions are indexed. A new search soon meets one, and ends there. */
#define INDEX_STRIDE 8

static const struct effect forget_sp = {.kind = EFFECT_FORGET,
                                        .value = (int32_t)REGISTER_BIT(REGISTER_SP)};

struct visit {
    uint64_t address;
    uint32_t from; /* the visit before, counted from one */
    struct instruction instruction;
};

struct lead {
    uint64_t address;
    uint32_t from;
};

struct search {
    struct module *module;
    uint64_t goal, goal_function;
    size_t visits_max;
    ARRAY(struct visit) visits;
    struct idmap visited;
    ARRAY(struct lead) leads;
    ARRAY(struct lead) leads_past_calls; /* tried last: a call might never return */
};

static struct unwind_cache *cache_with_room(struct module *module)
{
    struct unwind_cache *cache = module_unwind_cache(module);
    if (cache->steps.count + cache->to_return.count + cache->between.count >= KEPT_MAX) {
        array_deinit(&cache->steps);
        idmap_deinit(&cache->to_return);
        idmap_deinit(&cache->between);
    }
    while (cache->steps.count <= NO_WAY)
        array_push(&cache->steps, (struct path_step){0});
    return cache;
}

/* After a call that never returns comes some other function. */
static bool runs_into_another_function(struct module *module, uint64_t after_call)
{
    struct instruction next;
    uint64_t address = after_call;
    return !instruction_after_padding(module, &address, &next) || next.flow == FLOW_ENTRY ||
           address_starts_function(module, address);
}

/* Whether a short loop runs from `address` back to the branch and moves the stack pointer on each
 * turn. Where that ends then depends on the count, which no single path knows. */
static bool loop_moves_stack(struct module *module, uint64_t address, uint64_t branch)
{
    int64_t moved = 0;
    struct instruction next;
    for (int i = 0; i < LOOP_MAX && address != branch; i++) {
        if (!instruction_at(module, address, &next) || next.flow == FLOW_RETURN ||
            next.flow == FLOW_STOP)
            return false;
        for (const struct effect *effect = next.effects; effect < next.effects + next.effect_count;
             effect++)
            if (effect->kind == EFFECT_SET && effect->to == REGISTER_SP &&
                effect->from == REGISTER_SP)
                moved += effect->value;
        address = next.flow == FLOW_JUMP ? next.target : address + next.length;
    }
    return address == branch && moved;
}

static bool is_in_loop_that_moves_stack(struct module *module, uint64_t address)
{
    struct instruction next;
    uint64_t at = address;
    for (int i = 0; i < LOOP_MAX && instruction_at(module, at, &next); i++, at += next.length)
        if ((next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP) && next.target <= address)
            return loop_moves_stack(module, next.target, at);
    return false;
}

static uint32_t prepend(struct unwind_cache *cache, struct effect effect, uint32_t next)
{
    const struct path_step *following = &cache->steps.items[next];
    if (effect.kind == EFFECT_FORGET && next > NO_WAY && following->effect.kind == EFFECT_FORGET) {
        if (!(effect.value & ~following->effect.value))
            return next;
        effect.value |= following->effect.value;
        next = following->next;
    }
    array_push(&cache->steps, (struct path_step){effect, next});
    return cache->steps.count - 1;
}

/* Keeps the path that led to `lead` and goes on with the step `next`. Returns its first step. */
static uint32_t keep_path(const struct search *search, struct lead lead, uint32_t next)
{
    struct unwind_cache *cache = search->module->unwind;
    if (search->goal != NO_GOAL && is_in_loop_that_moves_stack(search->module, search->goal))
        next = prepend(cache, forget_sp, next);
    for (size_t kept = 1; lead.from; kept++) {
        const struct visit *visit = &search->visits.items[lead.from - 1];
        const struct instruction *instruction = &visit->instruction;
        if (instruction->flow == FLOW_BRANCH) {
            uint64_t not_taken = lead.address == instruction->target
                                     ? visit->address + instruction->length
                                     : instruction->target;
            if (loop_moves_stack(search->module, not_taken, visit->address))
                next = prepend(cache, forget_sp, next);
        }
        for (size_t i = instruction->effect_count; i-- > 0;)
            next = prepend(cache, instruction->effects[i], next);
        if (search->goal == NO_GOAL &&
            (kept % INDEX_STRIDE == 0 || instruction->flow == FLOW_BRANCH))
            idmap_put(&cache->to_return, visit->address, next);
        lead = (struct lead){visit->address, visit->from};
    }
    return next;
}

static void add_leads(struct search *search, const struct visit *visit)
{
    const struct instruction *instruction = &visit->instruction;
    struct lead next = {visit->address + instruction->length, search->visits.count};
    struct lead target = {instruction->target, search->visits.count};
    switch (instruction->flow) {
    case FLOW_BRANCH: {
        /* The later address first: it is the nearer to the end. */
        bool forward = target.address > next.address;
        array_push(&search->leads, forward ? next : target);
        array_push(&search->leads, forward ? target : next);
        break;
    }
    case FLOW_JUMP:
        array_push(&search->leads, target);
        break;
    case FLOW_CALL:
        if (next.address == search->goal ||
            !runs_into_another_function(search->module, next.address))
            array_push(&search->leads_past_calls, next);
        break;
    case FLOW_RETURN:
    case FLOW_STOP:
        break;
    default:
        array_push(&search->leads, next);
    }
}

static bool take_lead(struct search *search, struct lead *lead)
{
    if (search->leads.count)
        *lead = search->leads.items[--search->leads.count];
    else if (search->leads_past_calls.count)
        *lead = search->leads_past_calls.items[--search->leads_past_calls.count];
    else
        return false;
    if (search->goal_function <= lead->address && lead->address <= search->goal)
        search->visits_max = SEARCH_MAX;
    return search->visits.count < search->visits_max;
}

static uint32_t explore(struct search *search)
{
    struct unwind_cache *cache = search->module->unwind;
    bool wants_return = search->goal == NO_GOAL;
    for (struct lead lead; take_lead(search, &lead);) {
        uint32_t known = wants_return                   ? idmap_get(&cache->to_return, lead.address)
                         : lead.address == search->goal ? PATH_END
                                                        : 0;
        if (known && known != NO_WAY)
            return keep_path(search, lead, known);
        struct visit visit = {.address = lead.address, .from = lead.from};
        if (known || idmap_get(&search->visited, lead.address) ||
            !instruction_at(search->module, lead.address, &visit.instruction))
            continue;
        array_push(&search->visits, visit);
        idmap_put(&search->visited, visit.address, search->visits.count);
        if (wants_return && visit.instruction.flow == FLOW_RETURN)
            return keep_path(search, (struct lead){0, search->visits.count}, PATH_END);
        add_leads(search, &visit);
    }
    for (size_t i = 0; wants_return && i < search->visits.count; i += INDEX_STRIDE)
        idmap_put(&cache->to_return, search->visits.items[i].address, NO_WAY);
    return NO_WAY;
}

static bool find(struct module *module, uint64_t from, uint64_t goal, struct path *path)
{
    struct unwind_cache *cache = cache_with_room(module);
    struct idmap *index = goal == NO_GOAL ? &cache->to_return : &cache->between;
    uint64_t key = goal == NO_GOAL ? from : hash_mix(hash_mix(0, from), goal);
    uint32_t first = idmap_get(index, key);
    if (!first) {
        struct search search = {.module = module,
                                .goal = goal,
                                .goal_function =
                                    goal == NO_GOAL ? 0 : unwind_rule_at(module, goal - 1).start,
                                .visits_max = APPROACH_MAX};
        array_push(&search.leads, (struct lead){from, 0});
        first = explore(&search);
        idmap_put(index, key, first);
        array_deinit(&search.visits);
        idmap_deinit(&search.visited);
        array_deinit(&search.leads);
        array_deinit(&search.leads_past_calls);
    }
    *path = (struct path){cache->steps.items, first};
    return first != NO_WAY;
}

bool path_to_return(struct module *module, uint64_t address, bool after_call, struct path *path)
{
    return !(after_call && runs_into_another_function(module, address)) &&
           find(module, address, NO_GOAL, path);
}

bool path_between(struct module *module, uint64_t entry, uint64_t address, struct path *path)
{
    return find(module, entry, address, path);
}
