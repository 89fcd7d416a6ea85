#include "viewer/views/linked_stacks.h"

#include "viewer/names/labels.h"
#include "viewer/verdict/findings.h"

#define STACKS_SHOWN 20

struct merged_stack {
    uint32_t call;
    struct profile_stack first; /* with the weight of all */
};

/* Returns the time that shares are to be of. */
static uint64_t gather(const struct training *training, struct line_link link,
                       struct stack_list *stacks)
{
    if (link.kind == LINK_FINDING) {
        struct findings findings = findings_of(training, true);
        array_each (finding, &findings.all)
            if (finding->id == link.id)
                stacks_select(training->classifier, &finding->evidence, (struct criteria){0},
                              stacks);
        findings_deinit(&findings);
    } else if (link.kind == LINK_THREAD) {
        array_each (stack, &training->analysis->shown)
            if (stack->thread == link.id)
                array_push(stacks, *stack);
    } else {
        struct criteria criteria = {.phases = link.kind == LINK_PHASE ? BIT(link.id) : 0,
                                    .operator_name = link.kind == LINK_OPERATOR ? link.id : 0,
                                    .module = link.kind == LINK_MODULE ? link.id : 0};
        array_each (trainer, &training->trainers)
            stacks_select(training->classifier, &trainer->stacks, criteria, stacks);
    }
    return stacks_select(training->classifier, stacks, (struct criteria){0}, NULL);
}

/* What runs is cut at its operator or its line, or no two stacks would be the same. */
static uint32_t node_to_show(const struct training *training, const struct profile_stack *stack)
{
    struct stack_class class = stack_classify(training->classifier, stack->node);
    uint32_t cut =
        class.operator_node > class.python_node ? class.operator_node : class.python_node;
    bool is_cut = cut && !class.call_frame && !training->analysis->query.all_frames &&
                  stack->activity.state <= RING_THREAD_RUNNABLE;
    return is_cut ? cut
                  : analysis_shown_node(training->analysis, stack->node,
                                        (struct activity){.state = RING_THREAD_SLEEPING});
}

static int heaviest_first(const void *left, const void *right)
{
    const struct merged_stack *a = left, *b = right;
    return a->first.weight != b->first.weight ? COMPARE(b->first.weight, a->first.weight)
                                              : COMPARE(a->call, b->call);
}

static void add_stack(struct lines *lines, const struct call_tree *tree,
                      const struct merged_stack *stack, uint64_t whole)
{
    const struct profile *profile = tree->profile;
    AUTO_FREE char *process =
        label_of_process(profile, profile->threads.items[stack->first.thread].process);
    struct line *line = lines_add(lines, STYLE_BAR, "%s of these, ",
                                  text_percent(share_of(stack->first.weight, whole)).text);
    label_add_activity(profile, stack->first.activity, &line->text);
    buffer_printf(&line->text, ", as in %s", process);
    lines_add_frames(lines, tree, stack->call);
    lines_add_empty(lines, STYLE_PLAIN);
}

void linked_stacks_write(struct lines *lines, const struct training *training,
                         struct line_link link)
{
    struct analysis *analysis = training->analysis;
    AUTO_ARRAY struct stack_list stacks = {0};
    uint64_t whole = gather(training, link, &stacks);
    AUTO_CALL_TREE struct call_tree tree = analysis_new_tree(analysis, true);
    AUTO_ARRAY ARRAY(struct merged_stack) merged = {0};
    AUTO_IDMAP struct idmap ids = {0};
    array_each (stack, &stacks) {
        uint32_t call = call_tree_place(&tree, node_to_show(training, stack));
        uint32_t index = idmap_index(&ids, key_of_pair(call, stack->activity.state));
        if (index == merged.count)
            array_push(&merged, (struct merged_stack){call, *stack});
        else
            array_reach(&merged, index)->first.weight += stack->weight;
    }
    array_sort(&merged, heaviest_first);
    for (size_t i = 0; i < merged.count && i < STACKS_SHOWN; i++)
        add_stack(lines, &tree, &merged.items[i], whole);
    if (merged.count > STACKS_SHOWN)
        lines_add(lines, STYLE_FAINT, "%s lighter stacks are left out.",
                  text_count(sub_sat(merged.count, STACKS_SHOWN)).text);
}
