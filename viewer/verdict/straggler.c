/* The finding that most ranks wait for a few. */
#include "viewer/verdict/findings.h"

#define CAUSES_NAMED_MAX 3

/* Whether they are all the ranks of one host, and more than one. */
static bool fill_a_host(const struct inquiry *inquiry, const struct process_set *late)
{
    const struct profile *profile = inquiry->classifier->profile;
    uint32_t host = process_set_host(late, profile);
    size_t there = 0;
    array_each (row, &inquiry->ranks->rows)
        there += row->is_peer && profile->processes.items[row->trainer->process].host == host;
    return host && late->count > 1 && late->count == there;
}

static void add_waiters(struct finding *finding, const struct inquiry *inquiry)
{
    const struct training *training = inquiry->training;
    const struct process_set *late = &finding->blamed;
    buffer_printf(&finding->text,
                  " %s the job back: ", finding_word(inquiry, late, "holds", "hold"));
    if (training->trainers.count > 2) {
        buffer_add_string(&finding->text, "the others wait");
    } else {
        bool is_first = inquiry->ranks->late->trainer == training->trainers.items;
        AUTO_FREE char *other = trainer_label(training, &training->trainers.items[is_first]);
        buffer_printf(&finding->text, "%s waits", other);
    }
    buffer_printf(&finding->text, " for %s %s of the time.",
                  finding_word(inquiry, late, "it", "them"), finding_percent(finding->share).text);
}

static void add_cause(struct finding *finding, const struct inquiry *inquiry,
                      const struct rank_group *group)
{
    const struct process_set *ranks = &group->ranks;
    buffer_add_string(&finding->text, " ");
    if (ranks->count == finding->blamed.count)
        buffer_add_string(&finding->text, finding_word(inquiry, ranks, "It", "They"));
    else
        finding_name(finding, inquiry, ranks, "");
    if (group->frame)
        buffer_printf(&finding->text, " %s %s in %s.",
                      finding_word(inquiry, ranks, "spends", "spend"), rank_group_share(group).text,
                      names_frame(inquiry->analysis->names, group->frame));
    else
        buffer_printf(&finding->text, " %s the same work as the others, more slowly.",
                      finding_word(inquiry, ranks, "does", "do"));
    struct criteria cause = {.function = group->function, .no_marks = WAITS_FOR_OTHERS.any_marks};
    array_each (row, &group->rows)
        finding_gather(finding, inquiry, (*row)->trainer, cause);
}

bool find_straggler(const struct inquiry *inquiry, struct finding *finding)
{
    const struct rank_row *late = inquiry->ranks->late;
    if (!late)
        return false;
    array_push(&finding->blamed, late->trainer->process);
    array_each (row, &inquiry->ranks->rows)
        if (row->is_late && row != late)
            array_push(&finding->blamed, row->trainer->process);
    finding->share = inquiry->ranks->others_waiting;
    finding->frame = late->frame;
    finding_name(finding, inquiry, &finding->blamed, "");
    add_waiters(finding, inquiry);
    struct rank_groups groups = rank_groups_of(inquiry->ranks);
    for (size_t i = 0; i < groups.all.count && i < CAUSES_NAMED_MAX; i++)
        if (groups.all.items[i].is_late)
            add_cause(finding, inquiry, &groups.all.items[i]);
    rank_groups_deinit(&groups);

    /* It comes before its own causes, but for a checkpoint, which one rank usually writes. */
    bool is_saving = share_of(late->trainer->by_phase[PHASE_CHECKPOINT], late->trainer->total) >
                     (finding->share - late->waiting) / 2;
    finding->weight = is_saving ? CHECKPOINT_FROM / 2 : 1 + finding->share;
    buffer_add_string(
        &finding->advice,
        fill_a_host(inquiry, &finding->blamed)
            ? "another node, since all ranks of this one are late; check its disks and devices."
        : late->frame ? "sharing that work out evenly, or moving it off the training thread."
                      : "checking that rank's batch sizes, cores and device.");
    return true;
}
