#include "viewer/verdict/findings.h"

#include "viewer/analysis/counters.h"
#include "viewer/verdict/operator_table.h"

#include <ctype.h>

#define PERIODS_MIN 50
#define OPERATOR_NAMED_FROM 0.05
#define PHASE_NAMED_FROM 0.05
#define HEALTHY_FROM 0.45 /* of the time computing */
#define UNKNOWN_FROM 0.20 /* of the training threads' time */
#define UNSEEN_FROM 0.20  /* of the CPU time */
#define UNSEEN_CORES_FROM 0.1

static const struct kind {
    const char *name;
    bool (*find)(const struct detector_input *input, struct finding *finding);
} kinds[] = {
    {"hang", find_hang},
    {"straggler", find_straggler},
    {"data", find_data},
    {"gil", find_gil},
    {"cpu_starved", find_cpu_starved},
    {"checkpoint", find_checkpoint},
    {"gpu_sync", find_gpu_sync},
    {"launch", find_launch},
    {"communication", find_communication},
    {"validation", find_validation},
    {"logging", find_logging},
    {"compile", find_compile},
    {"stall", find_stall},
    {"other", find_other},
};

static void finding_deinit(struct finding *finding)
{
    buffer_deinit(&finding->text);
    buffer_deinit(&finding->advice);
    array_deinit(&finding->evidence);
    array_deinit(&finding->processes);
}

void findings_deinit(struct findings *findings)
{
    array_each (finding, &findings->all)
        finding_deinit(finding);
    array_deinit(&findings->all);
}

uint64_t finding_gather(struct finding *finding, const struct detector_input *input,
                        const struct trainer *trainer, struct criteria criteria)
{
    return stacks_select(input->classifier,
                         input->shows_evidence ? &trainer->stacks : &trainer->by_line, criteria,
                         &finding->evidence);
}

void finding_name(struct finding *finding, const struct detector_input *input,
                  const struct process_set *ranks, const char *otherwise)
{
    const struct profile *profile = input->classifier->profile;
    if (input->training->trainers.count == 1 && !profile_has_hosts(profile) &&
        profile->processes.items[ranks->items[0]].rank <= 0) {
        buffer_add_string(&finding->text, otherwise);
        return;
    }
    size_t size = finding->text.size;
    process_set_add_text(ranks, profile, ANY_WIDTH, &finding->text);
    if (process_set_has_ranks(ranks, profile) &&
        (!size || (size > 1 && finding->text.data[size - 2] == '.')))
        finding->text.data[size] = (char)toupper(finding->text.data[size]);
}

const char *finding_word(const struct detector_input *input, const struct process_set *ranks,
                         const char *one, const char *many)
{
    return process_set_is_singular(ranks, input->classifier->profile) ? one : many;
}

bool finding_concerns(const struct finding *finding, const struct trainer *trainer)
{
    array_each (process, &finding->processes)
        if (*process == trainer->process)
            return true;
    return !finding->processes.count;
}

void finding_blame(struct finding *finding, const struct process_set *ranks)
{
    array_each (process, ranks)
        array_push(&finding->processes, *process);
}

struct hot_spot finding_place(struct finding *finding, const struct detector_input *input,
                              const struct stack_list *stacks, const char *words)
{
    struct hot_spot spot = stacks_hot_spot(input->classifier, stacks);
    if (spot.frame) {
        buffer_printf(&finding->text, "%s %s", words,
                      names_frame(input->analysis->names, spot.frame));
        finding->frame = spot.frame;
    }
    return spot;
}

static struct finding finding_of_kind(const char *kind, bool is_alarm)
{
    return (struct finding){.kind = kind, .is_alarm = is_alarm, .share = -1};
}

static struct finding too_few_samples(const struct detector_input *input)
{
    struct finding finding = finding_of_kind("too_few_samples", false);
    buffer_printf(&finding.text, "There are too few samples to judge by: %s of them, at %.0f Hz.",
                  text_duration(window_length(analysis_covered(input->analysis))).text,
                  input->analysis->health.rate);
    buffer_add_string(&finding.advice, time_is_chosen(input->analysis->query.time)
                                           ? "a longer window."
                                       : ring_state_has_ended(input->analysis->health.state)
                                           ? "a longer run, or a higher --rate."
                                           : "waiting a moment.");
    return finding;
}

static struct finding summary(const struct detector_input *input, const char *why)
{
    struct finding finding = finding_of_kind("summary", false);
    const struct analysis *analysis = input->analysis;
    stacks_select(input->classifier, &analysis->shown, (struct criteria){0}, &finding.evidence);
    uint64_t running = stacks_select(input->classifier, &analysis->shown,
                                     (struct criteria){.states = BIT(RING_THREAD_RUNNING)}, NULL);
    buffer_add_string(&finding.text, why);
    if (analysis->query.mode == &modes[MODE_WALL] && analysis->total)
        buffer_printf(&finding.text, " Its threads run %s of the time, and wait %s.",
                      text_whole_percent(analysis_share(analysis, running)).text,
                      text_whole_percent(1 - analysis_share(analysis, running)).text);
    struct hot_spot spot = finding_place(&finding, input, &finding.evidence, " Most time goes to");
    if (spot.frame) {
        finding.share = analysis_share(analysis, spot.weight);
        buffer_printf(&finding.text, ": %s.", text_whole_percent(finding.share).text);
    }
    return finding;
}

/* With so much CPU time that has no stack, the job cannot be called healthy. */
static void add_unseen(struct findings *findings, const struct detector_input *input)
{
    const struct analysis *analysis = input->analysis;
    const struct profile *profile = input->classifier->profile;
    struct finding finding = finding_of_kind("unseen", false);
    finding.id = 1 + COUNT_OF(kinds);
    uint64_t all = 0, unseen = 0;
    array_each (stack, &analysis->snapshot.samples) {
        if (!analysis_matches(analysis, stack->thread))
            continue;
        uint32_t function = profile->frames.items[profile->nodes.items[stack->node].frame].function;
        all += stack->weight;
        if (profile->functions.items[function].kind == RING_FRAME_UNSEEN) {
            unseen += stack->weight;
            array_push(&finding.evidence, *stack);
        }
    }
    finding.share = share_of(unseen, all);
    if (finding.share < UNSEEN_FROM || findings->all.count == FINDINGS_MAX ||
        share_of(unseen, window_length(analysis_covered(analysis))) < UNSEEN_CORES_FROM) {
        finding_deinit(&finding);
        return;
    }
    buffer_printf(&finding.text,
                  "%s of the CPU time went to threads or processes too brief to be sampled, so "
                  "what it was spent on is unknown.",
                  text_whole_percent(finding.share).text);
    buffer_add_string(&finding.advice,
                      "a pool that keeps its threads or processes, or the bpf source, which sees "
                      "them all.");
    array_push(&findings->all, finding);
}

/* No loss is large enough for a finding of its own, but together they are. */
static struct finding mixed(const struct detector_input *input, double computing)
{
    const struct training *training = input->training;
    struct finding finding = finding_of_kind("mixed", true);
    finding.share = 1 - computing;
    buffer_printf(&finding.text, "The job computes only %s of the time, for no single reason",
                  text_whole_percent(computing).text);
    const char *lead = ":";
    for (size_t i = 1; i <= PHASES; i++) {
        enum phase phase = i % PHASES;
        double share = share_of(training->by_phase[phase], training->total);
        if ((phase >= PHASE_FORWARD && phase <= PHASE_OPTIMIZER) || share < PHASE_NAMED_FROM)
            continue;
        buffer_printf(&finding.text, "%s %s %s", lead, phases[phase].name,
                      text_whole_percent(share).text);
        lead = ",";
        array_each (trainer, &training->trainers)
            finding_gather(&finding, input, trainer, (struct criteria){.phases = BIT(phase)});
    }
    buffer_add_string(&finding.text, ".");
    buffer_add_string(&finding.advice, "the phases view, which gives the line behind each.");
    return finding;
}

static struct finding compute(const struct detector_input *input)
{
    const struct training *training = input->training;
    struct finding finding = finding_of_kind("compute", false);
    struct criteria computing = {.phases = BIT(PHASE_FORWARD) | BIT(PHASE_BACKWARD) |
                                           BIT(PHASE_OPTIMIZER)};
    struct criteria bare = {.phases = BIT(PHASE_OTHER), .any_marks = MARK_OPERATOR | MARK_DRIVER};
    struct criteria unplaced = {
        .phases = BIT(PHASE_OTHER), .any_marks = MARK_GAP, .no_marks = bare.any_marks};
    uint64_t weight = 0;
    array_each (trainer, &training->trainers)
        weight += finding_gather(&finding, input, trainer, computing) +
                  finding_gather(&finding, input, trainer, bare) -
                  stacks_select(input->classifier, &trainer->by_line, STALLED, NULL);
    /* Time whose Python frames are missing belongs to no phase, and tells nothing either way. */
    uint64_t judged = training->total;
    array_each (trainer, &training->trainers)
        judged -= stacks_select(input->classifier, &trainer->by_line, unplaced, NULL);
    finding.share = share_of(weight, judged);
    if (finding.share < HEALTHY_FROM && gpu_utilization(input->analysis) < GPU_BUSY_FROM) {
        finding_deinit(&finding);
        return mixed(input, share_of(weight, judged));
    }
    buffer_printf(&finding.text, "Nothing holds the job back: it computes %s of the time",
                  text_whole_percent(finding.share).text);
    if (gpu_utilization(input->analysis) >= 0)
        buffer_printf(&finding.text, ", and keeps the GPU %s busy",
                      text_whole_percent(gpu_utilization(input->analysis)).text);
    buffer_add_string(&finding.text, ".");
    struct operator_table operators = operators_of(training);
    if (share_of(operators.unknown, training->total) >= UNKNOWN_FROM)
        buffer_printf(
            &finding.text,
            " But %s has no native frames, which would show operators and waits for a GPU.",
            text_whole_percent(share_of(operators.unknown, training->total)).text);
    else if (operators.rows.count &&
             share_of(operators.rows.items[0].self, training->total) >= OPERATOR_NAMED_FROM) {
        buffer_add_string(&finding.text, " The largest operator is ");
        text_add_clean(&finding.text,
                       input->classifier->profile->strings.items[operators.rows.items[0].name]);
        buffer_printf(
            &finding.text, ", at %s.",
            text_whole_percent(share_of(operators.rows.items[0].self, training->total)).text);
    }
    array_deinit(&operators.rows);
    buffer_add_string(
        &finding.advice,
        "mixed precision or a compiler; the ops and modules views show where they would pay.");
    return finding;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->kind, b->kind);
}

static void add_worst(struct finding *finding, const struct detector_input *input)
{
    buffer_add_string(&finding->text, " ");
    finding_name(finding, input, &(struct process_set){&finding->worst_process, 1, 1}, "");
    buffer_printf(&finding->text, " is worst off, at %s.",
                  text_whole_percent(finding->worst_share).text);
}

static void find_alarms(struct findings *findings, const struct detector_input *input)
{
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        struct finding finding = finding_of_kind(kind->name, true);
        finding.id = 1 + kind - kinds;
        bool is_found = kind->find(input, &finding);
        if (is_found && finding.worst_process)
            add_worst(&finding, input);
        if (is_found)
            array_push(&findings->all, finding);
        else
            finding_deinit(&finding);
        if (finding.stands_alone)
            break;
    }
    array_sort(&findings->all, heaviest_first);
    while (findings->all.count > FINDINGS_MAX)
        finding_deinit(&findings->all.items[--findings->all.count]);
}

struct findings findings_of(const struct training *training, bool shows_evidence)
{
    struct analysis *analysis = training->analysis;
    struct rank_table ranks = ranks_compare(training);
    struct detector_input input = {training, analysis, training->classifier, &ranks,
                                   shows_evidence};
    struct findings findings = {0};
    const char *limit = analysis->query.mode == &modes[MODE_CPU]
                            ? "CPU time alone cannot tell what a job waits for."
                        : analysis->grep.pattern.text
                            ? "Only the stacks that match are counted, so the job is not judged."
                            : NULL;
    if (window_length(analysis_covered(analysis)) <
        max_u64(JUDGED_FROM, min_u64(PERIODS_MIN * analysis->feed->header.period, 60 * SECOND)))
        array_push(&findings.all, too_few_samples(&input));
    else if (limit)
        array_push(&findings.all, summary(&input, limit));
    else
        find_alarms(&findings, &input);
    if (!analysis->grep.pattern.text)
        add_unseen(&findings, &input);
    if (!findings.all.count)
        array_push(&findings.all, training->total
                                      ? compute(&input)
                                      : summary(&input, "This does not look like a training job."));
    array_deinit(&ranks.rows);
    return findings;
}
