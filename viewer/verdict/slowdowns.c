/* The findings that a share of the training threads' time goes to something it need not. */
#include "viewer/analysis/counters.h"
#include "viewer/names/labels.h"
#include "viewer/verdict/absent_ranks.h"
#include "viewer/verdict/findings.h"

/* Shares of a training thread's time. */
#define DATA_FROM 0.20
#define GIL_FROM 0.15
#define CPU_WAIT_FROM 0.25
#define GPU_WAIT_FROM 0.25
#define LAUNCHING_FROM 0.25
#define MANY_LAUNCHING_FROM 0.05 /* the framework takes several times as long to ask for them */
#define COMMUNICATION_FROM 0.50
#define VALIDATION_FROM 0.40
#define LOGGING_FROM 0.20
#define COMPILE_FROM 0.20
#define STALL_FROM 0.25
#define OTHER_FROM 0.35

#define UNEVEN_FROM 0.15    /* between the worst trainer's share and that of the others */
#define GPU_BOUND_FROM 0.80 /* in waits that are long */
#define LONG_GPU_WAIT (50 * MILLISECOND)
#define MANY_LAUNCHES 10000 /* a second */
#define TINY_LAUNCH (100 * MILLISECOND / 1000)

/* Waits for the GIL or a CPU are not the fault of whatever the thread was doing. */
#define ITS_OWN .states = ~BIT(RING_THREAD_RUNNABLE), .no_flags = RING_WAITS_FOR_GIL

/* Some trainers' time, and the part of it that a finding is about. */
struct portion {
    uint64_t part, whole;
};

static void portion_add(struct portion *sum, struct portion more)
{
    sum->part += more.part;
    sum->whole += more.whole;
}

static double portion_share(struct portion portion)
{
    return share_of(portion.part, portion.whole);
}

/* Selects the evidence, and starts the text with who it is about. That is the trainers whose share
 * reaches `least`, if there are others that are clearly better off, and else the whole job. Returns
 * the trainer that is worst off, or NULL if the share is too small. */
static const struct trainer *suspect(const struct detector_input *input, struct finding *finding,
                                     struct criteria criteria, double least)
{
    const struct training *training = input->training;
    const struct trainer *worst = NULL;
    struct portion all = {0}, affected = {0}, spared = {0}, most = {0};
    array_each (trainer, &training->trainers) {
        struct portion own = {stacks_select(input->classifier, &trainer->by_line, criteria, NULL),
                              trainer->total};
        portion_add(&all, own);
        if (trainer->is_brief)
            continue;
        portion_add(portion_share(own) >= least ? &affected : &spared, own);
        if (portion_share(own) < least)
            continue;
        array_push(&finding->processes, trainer->process);
        if (portion_share(own) > portion_share(most)) {
            most = own;
            worst = trainer;
            finding->processes.items[finding->processes.count - 1] = finding->processes.items[0];
            finding->processes.items[0] = trainer->process;
        }
    }
    bool is_of_some = training->trainers.count == 1 ||
                      (spared.whole && portion_share(most) - portion_share(spared) >= UNEVEN_FROM);
    struct portion concerned = is_of_some ? affected : all;
    finding->weight = finding->share = portion_share(concerned);
    if (!worst || finding->share < least)
        return NULL;
    struct portion rest = {concerned.part - most.part, concerned.whole - most.whole};
    if (rest.whole && portion_share(most) - portion_share(rest) >= UNEVEN_FROM) {
        finding->worst_process = worst->process;
        finding->worst_share = portion_share(most);
    }
    finding->processes.count = is_of_some ? finding->processes.count : 0;
    array_each (trainer, &training->trainers)
        if (finding_concerns(finding, trainer))
            finding_gather(finding, input, trainer, criteria);
    if (is_of_some)
        finding_name(finding, input, &finding->processes, "The job");
    else
        buffer_add_string(&finding->text, "The job");
    return worst;
}

/* `one` or `many`, to go with the subject that `suspect` has written. */
static const char *word(const struct detector_input *input, const struct finding *finding,
                        const char *one, const char *many)
{
    return finding->processes.count ? finding_word(input, &finding->processes, one, many) : one;
}

/* " spends 40% of its time " */
static void add_spending(const struct detector_input *input, struct finding *finding)
{
    buffer_printf(&finding->text, " %s %s of %s time ", word(input, finding, "spends", "spend"),
                  text_whole_percent(finding->share).text, word(input, finding, "its", "their"));
}

static bool find_spending(const struct detector_input *input, struct finding *finding,
                          struct criteria criteria, double least, const char *activity,
                          const char *advice)
{
    if (!suspect(input, finding, criteria, least))
        return false;
    add_spending(input, finding);
    buffer_add_string(&finding->text, activity);
    finding_place(finding, input, &finding->evidence, ", at");
    buffer_add_string(&finding->text, ".");
    buffer_add_string(&finding->advice, advice);
    return true;
}

/* By thread, whether it may work for one of the trainers that the finding is about. The caller
 * frees them. */
static bool *threads_concerned(const struct detector_input *input, const struct finding *finding)
{
    const struct profile *profile = input->classifier->profile;
    bool *is_concerned = alloc_zeroed(profile->threads.count * sizeof(*is_concerned));
    for (uint32_t thread = 1; thread < profile->threads.count; thread++) {
        is_concerned[thread] = !finding->processes.count;
        for (size_t i = 0; !is_concerned[thread] && i < finding->processes.count; i++)
            is_concerned[thread] = thread_may_serve(profile, thread, finding->processes.items[i]);
    }
    return is_concerned;
}

/* The busy stacks of the processes and threads that load data for those trainers. */
static struct stack_list feeders_of(const struct detector_input *input,
                                    const struct finding *finding)
{
    AUTO_FREE bool *is_concerned = threads_concerned(input, finding);
    struct stack_list stacks = {0};
    array_each (stack, &input->analysis->snapshot.stacks) {
        struct stack_class class = stack_classify(input->classifier, stack->node);
        bool is_busy = class.user_frame || (class.marks & MARK_LOADING) ||
                       stack->activity.state != RING_THREAD_SLEEPING;
        if ((class.marks & MARK_LOADER) && is_busy && is_concerned[stack->thread])
            array_push(&stacks, *stack);
    }
    return stacks;
}

/* Who fills a queue cannot be seen: these are the trainers' other threads that run their own code.
 */
static void add_producers(const struct detector_input *input, const struct finding *finding,
                          struct stack_list *stacks)
{
    const struct profile *profile = input->classifier->profile;
    const struct snapshot *snapshot = &input->analysis->snapshot;
    AUTO_FREE uint32_t *consumers = alloc_zeroed(profile->processes.count * sizeof(*consumers));
    array_each (trainer, &input->training->trainers)
        consumers[trainer->process] = finding_concerns(finding, trainer) ? trainer->thread : 0;
    array_each (stack, &snapshot->stacks) {
        struct stack_class class = stack_classify(input->classifier, stack->node);
        uint32_t consumer = consumers[profile->threads.items[stack->thread].process];
        if (consumer && stack->thread != consumer && class.user_frame &&
            !(class.marks & MARK_QUEUE_WAIT) && !snapshot->threads.items[stack->thread].is_parked)
            array_push(stacks, *stack);
    }
}

bool find_data(const struct detector_input *input, struct finding *finding)
{
    if (!suspect(input, finding, (struct criteria){.phases = BIT(PHASE_DATA), ITS_OWN}, DATA_FROM))
        return false;
    uint64_t spent =
        stacks_select(input->classifier, &finding->evidence, (struct criteria){0}, NULL);
    struct stack_list feeders = feeders_of(input, finding);
    bool is_queued =
        stacks_select(input->classifier, &finding->evidence,
                      (struct criteria){.any_marks = MARK_QUEUE_WAIT}, NULL) > spent / 2;
    bool has_workers = feeders.count;
    if (is_queued && !has_workers)
        add_producers(input, finding, &feeders);
    uint64_t fed = stacks_select(input->classifier, &feeders, (struct criteria){0}, NULL);
    if (fed < spent / 4 && is_queued) {
        buffer_printf(&finding->text, " %s %s of the time for a queue",
                      word(input, finding, "waits", "wait"),
                      text_whole_percent(finding->share).text);
        finding_place(finding, input, &finding->evidence, ", at");
        buffer_add_string(&finding->advice, "the threads view, to see what should fill it.");
        array_deinit(&feeders);
    } else if (fed < spent / 4) {
        add_spending(input, finding);
        buffer_add_string(&finding->text, "loading data on the training thread");
        finding_place(finding, input, &finding->evidence, ", chiefly in");
        buffer_add_string(
            &finding->advice,
            "DataLoader workers (num_workers), so that loading overlaps with training.");
        array_deinit(&feeders);
    } else {
        buffer_printf(
            &finding->text, " %s %s of the time for the next batch. %s spend %s of theirs",
            word(input, finding, "is starved of data: it waits", "are starved of data: they wait"),
            text_whole_percent(finding->share).text,
            has_workers ? "The workers"
                        : word(input, finding, "Its other threads", "Their other threads"),
            text_whole_percent(share_of(stacks_hot_spot(input->classifier, &feeders).weight, fed))
                .text);
        finding_place(finding, input, &feeders, " in");
        buffer_add_string(&finding->advice,
                          "more workers, or doing that work once, ahead of training.");
        array_deinit(&finding->evidence);
        finding->evidence = feeders;
    }
    buffer_add_string(&finding->text, ".");
    return true;
}

/* A subinterpreter's own GIL keeps no trainer waiting. */
static uint64_t main_gil_held(const struct thread_summary *thread)
{
    return sub_sat(thread->gil_held, thread->other_gil_held);
}

static uint32_t gil_holder(const struct analysis *analysis, const struct trainer *waiter)
{
    const struct thread_summary *threads = analysis->snapshot.threads.items;
    uint32_t holder = 0;
    for (uint32_t id = 1; id < analysis->snapshot.threads.count; id++)
        if (id != waiter->thread &&
            analysis->feed->profile.threads.items[id].process == waiter->process &&
            main_gil_held(&threads[id]) > main_gil_held(&threads[holder]))
            holder = id;
    return holder;
}

bool find_gil(const struct detector_input *input, struct finding *finding)
{
    const struct trainer *waiter =
        suspect(input, finding, (struct criteria){.all_flags = RING_WAITS_FOR_GIL}, GIL_FROM);
    if (!waiter)
        return false;
    buffer_printf(&finding->text, " %s for the GIL %s of the time.",
                  word(input, finding, "waits", "wait"), text_whole_percent(finding->share).text);
    buffer_add_string(
        &finding->advice,
        "moving that thread's work to another process, or into code that releases the GIL.");
    uint32_t holder = gil_holder(input->analysis, waiter);
    if (!holder)
        return true;
    finding->evidence.count = 0;
    array_each (stack, &input->analysis->snapshot.stacks)
        if (stack->thread == holder &&
            (stack->activity.flags & (RING_HOLDS_GIL | RING_HOLDS_OTHER_GIL)) == RING_HOLDS_GIL)
            array_push(&finding->evidence, *stack);
    AUTO_FREE char *label = label_of_thread(input->classifier->profile, holder);
    const struct thread_summary *summary = &input->analysis->snapshot.threads.items[holder];
    buffer_printf(&finding->text, " Thread %s", label);
    if (finding->processes.count != 1) {
        AUTO_FREE char *owner = trainer_label(input->training, waiter);
        buffer_printf(&finding->text, " of %s", owner);
    }
    buffer_printf(&finding->text, " holds it %s",
                  text_whole_percent(share_of(main_gil_held(summary), summary->total)).text);
    finding_place(finding, input, &finding->evidence, ", in");
    buffer_add_string(&finding->text, ".");
    return true;
}

bool find_cpu_starved(const struct detector_input *input, struct finding *finding)
{
    const struct trainer *starved = suspect(
        input, finding,
        (struct criteria){.states = BIT(RING_THREAD_RUNNABLE), .no_flags = RING_WAITS_FOR_GIL},
        CPU_WAIT_FROM);
    if (!starved)
        return false;
    const struct analysis *analysis = input->analysis;
    const struct profile *profile = &analysis->feed->profile;
    double running = 0, waiting = 0;
    for (uint32_t id = 1; id < analysis->snapshot.threads.count; id++) {
        if (profile_run_of(profile, id)->host != profile_run_of(profile, starved->thread)->host)
            continue;
        const uint64_t *by_state = analysis->snapshot.threads.items[id].by_state;
        uint64_t span = window_length(thread_covered(analysis, id));
        running += share_of(by_state[RING_THREAD_RUNNING], span);
        waiting += share_of(by_state[RING_THREAD_RUNNABLE], span);
    }
    buffer_printf(&finding->text, " %s for a CPU %s of the time. %s threads",
                  word(input, finding, "waits", "wait"), text_whole_percent(finding->share).text,
                  profile_has_hosts(profile) ||
                          (finding->processes.count && input->training->trainers.count > 1)
                      ? "The job's"
                      : "Its");
    label_add_host(profile, starved->process, &finding->text);
    buffer_printf(&finding->text, " want %.1f cores, and get %.1f.", running + waiting, running);
    buffer_add_string(&finding->advice,
                      "fewer threads (OMP_NUM_THREADS, num_workers) or more cores; check the CPU "
                      "quota, the affinity, and what else runs here.");
    return true;
}

static void add_utilization(struct finding *finding, const struct analysis *analysis)
{
    if (gpu_utilization(analysis) >= 0)
        buffer_printf(&finding->text, " The GPU is %s busy.",
                      text_whole_percent(gpu_utilization(analysis)).text);
}

/* A few long waits leave the GPU idle for no more than the little time between them. */
static bool is_gpu_bound(const struct detector_input *input, double waiting)
{
    struct call_amounts waits = {0};
    array_each (tally, &input->analysis->calls.tallies)
        if (tally->site.node && analysis_matches(input->analysis, tally->site.thread) &&
            (stack_classify(input->classifier, tally->site.node).marks & MARK_GPU_WAIT))
            call_amounts_add(&waits, &tally->amounts);
    return waiting >= GPU_BOUND_FROM && waits.time > waits.timed * LONG_GPU_WAIT;
}

bool find_gpu_sync(const struct detector_input *input, struct finding *finding)
{
    /* To wait for a GPU that is never idle is what a healthy job does. */
    if (gpu_utilization(input->analysis) >= GPU_BUSY_FROM || input->ranks->late ||
        !find_spending(input, finding, (struct criteria){.any_marks = MARK_GPU_WAIT, ITS_OWN},
                       GPU_WAIT_FROM, "waiting for the GPU",
                       "fewer calls of .item(), .cpu() and synchronize() in the loop, which leave "
                       "the GPU nothing queued.") ||
        is_gpu_bound(input, finding->share))
        return false;
    add_utilization(finding, input->analysis);
    return true;
}

/* Those of the trainers that the finding is about; `rate` is a second and for each of them. */
static struct call_amounts launches_of(const struct detector_input *input,
                                       const struct finding *finding, double *rate)
{
    AUTO_FREE bool *is_concerned = threads_concerned(input, finding);
    struct call_amounts launches = {0};
    array_each (tally, &input->analysis->calls.tallies)
        if (!tally->site.node && (tally->site.flags & RING_CALL_LAUNCHES) &&
            analysis_matches(input->analysis, tally->site.thread) &&
            is_concerned[tally->site.thread])
            call_amounts_add(&launches, &tally->amounts);
    uint64_t time = 0;
    array_each (trainer, &input->training->trainers)
        time += finding_concerns(finding, trainer) ? trainer->total : 0;
    *rate = share_of(launches.calls, time) * SECOND;
    return launches;
}

bool find_launch(const struct detector_input *input, struct finding *finding)
{
    const struct analysis *analysis = input->analysis;
    double rate;
    struct call_amounts launches = launches_of(input, finding, &rate);
    uint64_t gpu_wait = 0;
    array_each (trainer, &input->training->trainers)
        gpu_wait += stacks_select(input->classifier, &trainer->by_line,
                                  (struct criteria){.any_marks = MARK_GPU_WAIT}, NULL);
    /* Slow launches are waiting for room in the queue of a GPU that is behind. */
    if (gpu_utilization(analysis) >= GPU_BUSY_FROM ||
        share_of(gpu_wait, input->training->total) >= GPU_WAIT_FROM ||
        launches.time > launches.timed * TINY_LAUNCH ||
        !suspect(input, finding, (struct criteria){.any_marks = MARK_LAUNCH, ITS_OWN},
                 rate >= MANY_LAUNCHES ? MANY_LAUNCHING_FROM : LAUNCHING_FROM))
        return false;
    buffer_printf(&finding->text, " %s bound by launches:", word(input, finding, "is", "are"));
    if (launches_of(input, finding, &rate).calls)
        buffer_printf(&finding->text, " %s makes about %s a second, and",
                      word(input, finding, "it", "each"),
                      text_count((uint64_t)rate / 100 * 100).text);
    buffer_printf(&finding->text, " the driver alone takes %s of %s time",
                  text_whole_percent(finding->share).text, word(input, finding, "its", "their"));
    finding_place(finding, input, &finding->evidence, ", mostly at");
    buffer_add_string(&finding->text, ".");
    add_utilization(finding, analysis);

    buffer_add_string(&finding->advice,
                      "larger batches, fused operators, torch.compile or CUDA graphs.");
    return true;
}

bool find_checkpoint(const struct detector_input *input, struct finding *finding)
{
    return find_spending(input, finding,
                         (struct criteria){.phases = BIT(PHASE_CHECKPOINT), ITS_OWN},
                         CHECKPOINT_FROM, "saving checkpoints",
                         "saving less often, to a faster disk, or in the background.");
}

bool find_communication(const struct detector_input *input, struct finding *finding)
{
    return !input->ranks->late &&
           find_spending(input, finding,
                         (struct criteria){.phases = BIT(PHASE_COMMUNICATION), ITS_OWN},
                         COMMUNICATION_FROM, "in collectives",
                         "larger batches or gradient accumulation; and looking for a late rank on "
                         "other machines.");
}

bool find_validation(const struct detector_input *input, struct finding *finding)
{
    return find_spending(input, finding,
                         (struct criteria){.phases = BIT(PHASE_VALIDATION), ITS_OWN},
                         VALIDATION_FROM, "validating", "validating less often, or on less data.");
}

bool find_logging(const struct detector_input *input, struct finding *finding)
{
    return find_spending(
        input, finding,
        (struct criteria){.phases = BIT(PHASE_LOGGING), .no_marks = MARK_GPU_WAIT, ITS_OWN},
        LOGGING_FROM, "logging", "logging every so many steps.");
}

bool find_compile(const struct detector_input *input, struct finding *finding)
{
    return find_spending(input, finding, (struct criteria){.phases = BIT(PHASE_COMPILE), ITS_OWN},
                         COMPILE_FROM, "compiling",
                         "TORCH_LOGS=recompiles, if this goes on past the first steps.");
}

bool find_stall(const struct detector_input *input, struct finding *finding)
{
    return !input->ranks->late &&
           find_spending(input, finding, STALLED, STALL_FROM,
                         "asleep within the model or the optimizer",
                         "doing that waiting ahead of the step, or beside it.");
}

bool find_other(const struct detector_input *input, struct finding *finding)
{
    struct criteria outside = {
        .phases = BIT(PHASE_OTHER), .no_marks = MARK_OPERATOR | MARK_DRIVER | MARK_GAP, ITS_OWN};
    bool is_found =
        !input->ranks->late && find_spending(input, finding, outside, OTHER_FROM,
                                             "outside the model, the optimizer and the data loader",
                                             "moving that work out of the loop.");
    if (is_found && stacks_select(input->classifier, &finding->evidence,
                                  (struct criteria){.no_marks = MARK_NATIVE}, NULL) >
                        stacks_select(input->classifier, &finding->evidence,
                                      (struct criteria){.any_marks = MARK_NATIVE}, NULL))
        buffer_add_string(&finding->text,
                          " Without native frames, it is unknown how much of that is operators.");
    finding->weight /= 2; /* any finding that knows the cause is worth more */
    return is_found;
}
