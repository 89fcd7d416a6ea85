#include "viewer/verdict/whole_job.h"

#include "viewer/verdict/operator_table.h"

#define PERIODS_MIN 50
#define OPERATOR_NAMED_FROM 0.05
#define PHASE_NAMED_FROM 0.05
#define HEALTHY_FROM 0.45 /* of the time computing */
#define UNKNOWN_FROM 0.20 /* of the training threads' time */
#define UNSEEN_FROM 0.20  /* of the CPU time */
#define UNSEEN_CORES_FROM 0.1

#define STEP_PHASES (BIT(PHASE_FORWARD) | BIT(PHASE_BACKWARD) | BIT(PHASE_OPTIMIZER))

static const struct criteria in_step = {.phases = STEP_PHASES};
static const struct criteria in_operator = {.phases = BIT(PHASE_OTHER),
                                            .any_marks = MARK_OPERATOR | MARK_DRIVER};

bool detect_too_few_samples(const struct detector_input *input, struct finding *finding)
{
    const struct analysis *analysis = input->analysis;
    finding->length = window_length(analysis_covered(analysis));
    finding->rate = analysis->health.rate;
    finding->cause = time_is_chosen(analysis->query.time)           ? CAUSE_SHORT_WINDOW
                     : ring_state_has_ended(analysis->health.state) ? CAUSE_SHORT_RUN
                                                                    : CAUSE_JUST_STARTED;
    return finding->length <
           max_u64(JUDGED_FROM, min_u64(PERIODS_MIN * analysis->feed->header.period, 60 * SECOND));
}

static bool sum_up(const struct detector_input *input, struct finding *finding,
                   enum finding_cause cause)
{
    const struct analysis *analysis = input->analysis;
    stacks_select(input->classifier, &analysis->shown, (struct criteria){0}, &finding->evidence);
    uint64_t running = stacks_select(input->classifier, &analysis->shown,
                                     (struct criteria){.states = BIT(RING_THREAD_RUNNING)}, NULL);
    bool has_waits = analysis->query.mode == &modes[MODE_WALL] && analysis->total;
    struct hot_spot spot = stacks_hot_spot(input->classifier, &finding->evidence);
    finding->cause = cause;
    finding->running = has_waits ? analysis_share(analysis, running) : -1;
    finding->frame = spot.frame;
    finding->share = spot.frame ? analysis_share(analysis, spot.weight) : -1;
    return true;
}

bool detect_partial_query(const struct detector_input *input, struct finding *finding)
{
    if (input->analysis->query.mode == &modes[MODE_CPU])
        return sum_up(input, finding, CAUSE_CPU_TIME_ONLY);
    return input->analysis->grep.pattern.text && sum_up(input, finding, CAUSE_MATCHES_ONLY);
}

bool detect_not_training(const struct detector_input *input, struct finding *finding)
{
    return !input->training->total && sum_up(input, finding, CAUSE_NOT_TRAINING);
}

/* With so much CPU time that has no stack, the job cannot be called healthy. */
bool detect_unseen(const struct detector_input *input, struct finding *finding)
{
    const struct analysis *analysis = input->analysis;
    const struct profile *profile = input->classifier->profile;
    if (analysis->grep.pattern.text)
        return false;
    uint64_t all = 0, unseen = 0;
    array_each (stack, &analysis->snapshot.samples) {
        if (!analysis_matches(analysis, stack->thread))
            continue;
        all += stack->weight;
        if (profile->functions.items[profile_function_at(profile, stack->node)].kind ==
            RING_FRAME_UNSEEN) {
            unseen += stack->weight;
            array_push(&finding->evidence, *stack);
        }
    }
    finding->cause = CAUSE_BRIEF_THREADS;
    finding->share = share_of(unseen, all);
    return finding->share >= UNSEEN_FROM &&
           share_of(unseen, window_length(analysis_covered(analysis))) >= UNSEEN_CORES_FROM;
}

/* Time whose Python frames are missing belongs to no phase, and tells nothing either way. */
static double share_computing(const struct training *training)
{
    struct criteria unplaced = {
        .phases = BIT(PHASE_OTHER), .any_marks = MARK_GAP, .no_marks = in_operator.any_marks};
    return share_of(training_weight(training, in_step) + training_weight(training, in_operator) -
                        training_weight(training, STALLED),
                    training->total - training_weight(training, unplaced));
}

bool detect_compute(const struct detector_input *input, struct finding *finding)
{
    const struct training *training = input->training;
    finding->cause = CAUSE_COMPUTING;
    finding->share = share_computing(training);
    if (finding->share < HEALTHY_FROM && input->gpu_busy < GPU_BUSY_FROM)
        return false;
    array_each (trainer, &training->trainers) {
        gather_evidence(input, finding, trainer, in_step);
        gather_evidence(input, finding, trainer, in_operator);
    }
    AUTO_ARRAY struct operator_table operators = operators_of(training);
    struct operator_row largest =
        operators.rows.count ? operators.rows.items[0] : (struct operator_row){0};
    finding->operator_share = share_of(largest.self, training->total);
    if (share_of(operators.unknown, training->total) >= UNKNOWN_FROM)
        finding->unknown_share = share_of(operators.unknown, training->total);
    else if (finding->operator_share >= OPERATOR_NAMED_FROM)
        finding->operator_name = largest.name;
    return true;
}

/* What is left: no loss is large enough for a finding of its own, but together they are. */
bool detect_mixed(const struct detector_input *input, struct finding *finding)
{
    const struct training *training = input->training;
    finding->cause = CAUSE_MANY_SMALL_LOSSES;
    finding->is_alarm = true;
    finding->running = share_computing(training);
    finding->share = 1 - finding->running;
    for (size_t i = 1; i <= PHASES; i++) {
        enum phase phase = i % PHASES;
        double share = share_of(training->by_phase[phase], training->total);
        if ((BIT(phase) & STEP_PHASES) || share < PHASE_NAMED_FROM)
            continue;
        finding->by_phase[phase] = share;
        array_each (trainer, &training->trainers)
            gather_evidence(input, finding, trainer, (struct criteria){.phases = BIT(phase)});
    }
    return true;
}
