/* The finding that most ranks wait for a few. */
#include "viewer/verdict/findings.h"

#define CAUSES_NAMED_MAX 3

/* Whether they are all the ranks of one host, and more than one. */
static bool fill_a_host(const struct detector_input *input, const struct process_set *late)
{
    const struct profile *profile = input->classifier->profile;
    uint32_t host = process_set_host(late, profile);
    size_t there = 0;
    array_each (row, &input->ranks->rows)
        there += row->is_peer && profile->processes.items[row->trainer->process].host == host;
    return host && late->count > 1 && late->count == there;
}

static void add_waiters(struct finding *finding, const struct detector_input *input)
{
    const struct training *training = input->training;
    const struct process_set *late = &finding->processes;
    buffer_printf(&finding->text, " %s the job back: ", finding_word(input, late, "holds", "hold"));
    if (training->trainers.count > 2) {
        buffer_add_string(&finding->text, "the others wait");
    } else {
        bool is_first = input->ranks->late->trainer == training->trainers.items;
        AUTO_FREE char *other = trainer_label(training, &training->trainers.items[is_first]);
        buffer_printf(&finding->text, "%s waits", other);
    }
    buffer_printf(&finding->text, " for %s %s of the time.",
                  finding_word(input, late, "it", "them"), text_whole_percent(finding->share).text);
}

static void add_cause(struct finding *finding, const struct detector_input *input,
                      const struct rank_group *group)
{
    const struct process_set *ranks = &group->ranks;
    buffer_add_string(&finding->text, " ");
    if (ranks->count == finding->processes.count)
        buffer_add_string(&finding->text, finding_word(input, ranks, "It", "They"));
    else
        finding_name(finding, input, ranks, "");
    if (group->frame)
        buffer_printf(&finding->text, " %s %s in %s.",
                      finding_word(input, ranks, "spends", "spend"),
                      text_percent_range(group->least_share, group->most_share).text,
                      names_frame(input->analysis->names, group->frame));
    else
        buffer_printf(&finding->text, " %s the same work as the others, more slowly.",
                      finding_word(input, ranks, "does", "do"));
    struct criteria cause = {.function = group->function, .no_marks = WAITS_FOR_OTHERS.any_marks};
    array_each (row, &group->rows)
        finding_gather(finding, input, (*row)->trainer, cause);
}

bool find_straggler(const struct detector_input *input, struct finding *finding)
{
    const struct rank_row *late = input->ranks->late;
    if (!late)
        return false;
    array_push(&finding->processes, late->trainer->process);
    array_each (row, &input->ranks->rows)
        if (row->is_late && row != late)
            array_push(&finding->processes, row->trainer->process);
    finding->share = input->ranks->others_waiting;
    finding->frame = late->frame;
    finding_name(finding, input, &finding->processes, "");
    add_waiters(finding, input);
    struct rank_groups groups = rank_groups_of(input->ranks);
    for (size_t i = 0; i < groups.all.count && i < CAUSES_NAMED_MAX; i++)
        if (groups.all.items[i].is_late)
            add_cause(finding, input, &groups.all.items[i]);
    rank_groups_deinit(&groups);

    /* It comes before its own causes, but for a checkpoint, which one rank usually writes. */
    bool is_saving = share_of(late->trainer->by_phase[PHASE_CHECKPOINT], late->trainer->total) >
                     (finding->share - late->waiting) / 2;
    finding->weight = is_saving ? CHECKPOINT_FROM / 2 : 1 + finding->share;
    buffer_add_string(
        &finding->advice,
        fill_a_host(input, &finding->processes)
            ? "another node, since all ranks of this one are late; check its disks and devices."
        : late->frame ? "sharing that work out evenly, or moving it off the training thread."
                      : "checking that rank's batch sizes, cores and device.");
    return true;
}
