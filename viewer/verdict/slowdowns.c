/* The findings that a share of the training threads' time goes to something it need not. */
#include "viewer/analysis/counters.h"
#include "viewer/names/labels.h"
#include "viewer/verdict/findings.h"
#include "viewer/verdict/places.h"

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

#define UNEVEN_FROM 0.15    /* between the worst trainer's share and the mean of the rest */
#define GPU_BOUND_FROM 0.80 /* in waits that are long */
#define LONG_GPU_WAIT (50 * MILLISECOND)
#define MANY_LAUNCHES 10000 /* a second */
#define TINY_LAUNCH (100 * MILLISECOND / 1000)

/* Waits for the GIL or a CPU are not the fault of whatever the thread was doing. */
#define ITS_OWN .states = ~BIT(RING_THREAD_RUNNABLE), .no_flags = RING_WAITS_FOR_GIL

/* Selects the evidence, and starts the text with who it is about: one trainer if it stands out, and
 * else all. Returns the trainer that is worst off, or NULL if the share is too small. */
static const struct trainer *suspect(const struct inquiry *inquiry, struct finding *finding,
                                     struct criteria criteria, double least)
{
    const struct training *training = inquiry->training;
    const struct trainer *worst = NULL;
    double most = 0;
    uint64_t sum = 0, own = 0;
    array_each (trainer, &training->trainers) {
        uint64_t weight = stacks_select(inquiry->reader, &trainer->gist, criteria, NULL);
        sum += weight;
        if (share_of(weight, trainer->total) > most && !trainer->is_brief) {
            most = share_of(weight, trainer->total);
            worst = trainer;
            own = weight;
        }
    }
    if (!worst)
        return NULL;
    bool is_alone = training->trainers.count == 1 ||
                    most - share_of(sum - own, training->total - worst->total) >= UNEVEN_FROM;
    finding->weight = finding->share = is_alone ? most : share_of(sum, training->total);
    if (finding->share < least)
        return NULL;
    array_each (trainer, &training->trainers)
        if (!is_alone || trainer == worst)
            finding_gather(finding, inquiry, trainer, criteria);
    if (is_alone) {
        array_push(&finding->blamed, worst->process);
        finding_name(finding, inquiry, &finding->blamed, "The job");
    } else {
        buffer_add_string(&finding->text, "The job");
    }
    return worst;
}

static bool find_spending(const struct inquiry *inquiry, struct finding *finding,
                          struct criteria criteria, double least, const char *activity,
                          const char *advice)
{
    if (!suspect(inquiry, finding, criteria, least))
        return false;
    buffer_printf(&finding->text, " spends %s of its time %s", finding_percent(finding->share).text,
                  activity);
    finding_place(finding, inquiry, &finding->evidence, ", at");
    buffer_add_string(&finding->text, ".");
    buffer_add_string(&finding->advice, advice);
    return true;
}

/* The busy stacks of the processes and threads that load data for that process, or for zero any. */
static struct stack_list feeders_of(const struct inquiry *inquiry, uint32_t process)
{
    const struct profile *profile = inquiry->reader->profile;
    struct stack_list stacks = {0};
    array_each (stack, &inquiry->study->snapshot.stacks) {
        struct reading reading = stack_read(inquiry->reader, stack->node);
        bool is_busy = reading.own_frame || (reading.marks & MARK_FETCHES) ||
                       stack->activity.state != RING_THREAD_SLEEPING;
        if ((reading.marks & MARK_FEEDS) && is_busy &&
            (!process || thread_may_serve(profile, stack->thread, process)))
            array_push(&stacks, *stack);
    }
    return stacks;
}

/* Who fills a queue cannot be seen: these are the process's other threads that run its own code. */
static void add_producers(const struct inquiry *inquiry, const struct trainer *trainer,
                          struct stack_list *stacks)
{
    const struct snapshot *snapshot = &inquiry->study->snapshot;
    array_each (stack, &snapshot->stacks) {
        struct reading reading = stack_read(inquiry->reader, stack->node);
        if (stack->thread != trainer->thread && reading.own_frame &&
            !(reading.marks & MARK_QUEUE) && !snapshot->threads.items[stack->thread].is_parked &&
            inquiry->reader->profile->threads.items[stack->thread].process == trainer->process)
            array_push(stacks, *stack);
    }
}

bool find_data(const struct inquiry *inquiry, struct finding *finding)
{
    const struct trainer *starved =
        suspect(inquiry, finding, (struct criteria){.phases = BIT(PHASE_DATA), ITS_OWN}, DATA_FROM);
    if (!starved)
        return false;
    uint64_t spent = stacks_select(inquiry->reader, &finding->evidence, (struct criteria){0}, NULL);
    struct stack_list feeders = feeders_of(inquiry, finding->blamed.count ? starved->process : 0);
    bool is_queued = stacks_select(inquiry->reader, &finding->evidence,
                                   (struct criteria){.any_marks = MARK_QUEUE}, NULL) > spent / 2;
    bool has_workers = feeders.count;
    if (is_queued && !has_workers)
        add_producers(inquiry, starved, &feeders);
    uint64_t fed = stacks_select(inquiry->reader, &feeders, (struct criteria){0}, NULL);
    if (fed < spent / 4 && is_queued) {
        buffer_printf(&finding->text, " waits %s of the time for a queue",
                      finding_percent(finding->share).text);
        finding_place(finding, inquiry, &finding->evidence, ", at");
        buffer_add_string(&finding->advice, "the threads view, to see what should fill it.");
        array_deinit(&feeders);
    } else if (fed < spent / 4) {
        buffer_printf(&finding->text, " spends %s of its time loading data on the training thread",
                      finding_percent(finding->share).text);
        finding_place(finding, inquiry, &finding->evidence, ", chiefly in");
        buffer_add_string(
            &finding->advice,
            "DataLoader workers (num_workers), so that loading overlaps with training.");
        array_deinit(&feeders);
    } else {
        buffer_printf(
            &finding->text,
            " is starved of data: it waits %s of the time for the next batch. %s spend %s "
            "of theirs",
            finding_percent(finding->share).text, has_workers ? "The workers" : "Its other threads",
            finding_percent(share_of(stacks_hot_spot(inquiry->reader, &feeders).weight, fed)).text);
        finding_place(finding, inquiry, &feeders, " in");
        buffer_add_string(&finding->advice,
                          "more workers, or doing that work once, ahead of training.");
        array_deinit(&finding->evidence);
        finding->evidence = feeders;
    }
    buffer_add_string(&finding->text, ".");
    return true;
}

static uint32_t gil_holder(const struct study *study, const struct trainer *waiter)
{
    const struct thread_summary *threads = study->snapshot.threads.items;
    uint32_t holder = 0;
    for (uint32_t id = 1; id < study->snapshot.threads.count; id++)
        if (id != waiter->thread &&
            study->feed->profile.threads.items[id].process == waiter->process &&
            threads[id].gil_held > threads[holder].gil_held)
            holder = id;
    return holder;
}

bool find_gil(const struct inquiry *inquiry, struct finding *finding)
{
    const struct trainer *waiter =
        suspect(inquiry, finding, (struct criteria){.all_flags = RING_WAITS_FOR_GIL}, GIL_FROM);
    if (!waiter)
        return false;
    buffer_printf(&finding->text, " waits for the GIL %s of the time.",
                  finding_percent(finding->share).text);
    buffer_add_string(
        &finding->advice,
        "moving that thread's work to another process, or into code that releases the GIL.");
    uint32_t holder = gil_holder(inquiry->study, waiter);
    if (!holder)
        return true;
    finding->evidence.count = 0;
    array_each (stack, &inquiry->study->snapshot.stacks)
        if (stack->thread == holder && (stack->activity.flags & RING_HOLDS_GIL))
            array_push(&finding->evidence, *stack);
    AUTO_FREE char *label = label_of_thread(inquiry->reader->profile, holder);
    const struct thread_summary *summary = &inquiry->study->snapshot.threads.items[holder];
    buffer_printf(&finding->text, " Thread %s holds it %s", label,
                  finding_percent(share_of(summary->gil_held, summary->total)).text);
    finding_place(finding, inquiry, &finding->evidence, ", in");
    buffer_add_string(&finding->text, ".");
    return true;
}

bool find_cpu_starved(const struct inquiry *inquiry, struct finding *finding)
{
    const struct trainer *starved = suspect(
        inquiry, finding,
        (struct criteria){.states = BIT(RING_THREAD_RUNNABLE), .no_flags = RING_WAITS_FOR_GIL},
        CPU_WAIT_FROM);
    if (!starved)
        return false;
    const struct study *study = inquiry->study;
    const struct profile *profile = &study->feed->profile;
    double running = 0, waiting = 0;
    for (uint32_t id = 1; id < study->snapshot.threads.count; id++) {
        if (profile_run_of(profile, id)->host != profile_run_of(profile, starved->thread)->host)
            continue;
        const uint64_t *by_state = study->snapshot.threads.items[id].by_state;
        uint64_t span = window_length(thread_covered(study, id));
        running += share_of(by_state[RING_THREAD_RUNNING], span);
        waiting += share_of(by_state[RING_THREAD_RUNNABLE], span);
    }
    buffer_printf(&finding->text, " waits for a CPU %s of the time. %s threads",
                  finding_percent(finding->share).text,
                  profile_has_hosts(profile) ? "The job's" : "Its");
    label_add_host(profile, starved->process, &finding->text);
    buffer_printf(&finding->text, " want %.1f cores, and get %.1f.", running + waiting, running);
    buffer_add_string(&finding->advice,
                      "fewer threads (OMP_NUM_THREADS, num_workers) or more cores; check the CPU "
                      "quota, the affinity, and what else runs here.");
    return true;
}

static void add_utilization(struct finding *finding, const struct study *study)
{
    if (gpu_utilization(study) >= 0)
        buffer_printf(&finding->text, " The GPU is %s busy.",
                      finding_percent(gpu_utilization(study)).text);
}

/* A few long waits leave the GPU idle for no more than the little time between them. */
static bool is_gpu_bound(const struct inquiry *inquiry, double waiting)
{
    struct call_amounts waits = {0};
    array_each (tally, &inquiry->study->calls.tallies)
        if (tally->site.node && study_matches(inquiry->study, tally->site.thread) &&
            (stack_read(inquiry->reader, tally->site.node).marks & MARK_GPU_WAIT))
            call_amounts_add(&waits, &tally->amounts);
    return waiting >= GPU_BOUND_FROM && waits.time > waits.timed * LONG_GPU_WAIT;
}

bool find_gpu_sync(const struct inquiry *inquiry, struct finding *finding)
{
    /* To wait for a GPU that is never idle is what a healthy job does. */
    if (gpu_utilization(inquiry->study) >= GPU_BUSY_FROM || inquiry->ranks->late ||
        !find_spending(inquiry, finding, (struct criteria){.any_marks = MARK_GPU_WAIT, ITS_OWN},
                       GPU_WAIT_FROM, "waiting for the GPU",
                       "fewer calls of .item(), .cpu() and synchronize() in the loop, which leave "
                       "the GPU nothing queued.") ||
        is_gpu_bound(inquiry, finding->share))
        return false;
    add_utilization(finding, inquiry->study);
    return true;
}

bool find_launch(const struct inquiry *inquiry, struct finding *finding)
{
    const struct study *study = inquiry->study;
    struct call_amounts launches = {0};
    array_each (tally, &study->calls.tallies)
        if (!tally->site.node && (tally->site.flags & RING_CALL_LAUNCHES) &&
            study_matches(study, tally->site.thread))
            call_amounts_add(&launches, &tally->amounts);
    uint64_t gpu_wait = 0;
    array_each (trainer, &inquiry->training->trainers)
        gpu_wait += stacks_select(inquiry->reader, &trainer->gist,
                                  (struct criteria){.any_marks = MARK_GPU_WAIT}, NULL);
    double rate = share_of(launches.calls, inquiry->training->total) * SECOND;
    /* Slow launches are waiting for room in the queue of a GPU that is behind. */
    if (gpu_utilization(study) >= GPU_BUSY_FROM ||
        share_of(gpu_wait, inquiry->training->total) >= GPU_WAIT_FROM ||
        launches.time > launches.timed * TINY_LAUNCH ||
        !suspect(inquiry, finding, (struct criteria){.any_marks = MARK_LAUNCH, ITS_OWN},
                 rate >= MANY_LAUNCHES ? MANY_LAUNCHING_FROM : LAUNCHING_FROM))
        return false;
    buffer_add_string(&finding->text, " is bound by launches:");
    if (launches.calls)
        buffer_printf(&finding->text, " it makes about %s a second, and",
                      text_count((uint64_t)rate / 100 * 100).text);
    buffer_printf(&finding->text, " the driver alone takes %s of its time",
                  finding_percent(finding->share).text);
    finding_place(finding, inquiry, &finding->evidence, ", mostly at");
    buffer_add_string(&finding->text, ".");
    add_utilization(finding, study);

    buffer_add_string(&finding->advice,
                      "larger batches, fused operators, torch.compile or CUDA graphs.");
    return true;
}

bool find_checkpoint(const struct inquiry *inquiry, struct finding *finding)
{
    return find_spending(inquiry, finding,
                         (struct criteria){.phases = BIT(PHASE_CHECKPOINT), ITS_OWN},
                         CHECKPOINT_FROM, "saving checkpoints",
                         "saving less often, to a faster disk, or in the background.");
}

bool find_communication(const struct inquiry *inquiry, struct finding *finding)
{
    return !inquiry->ranks->late &&
           find_spending(inquiry, finding,
                         (struct criteria){.phases = BIT(PHASE_COMMUNICATION), ITS_OWN},
                         COMMUNICATION_FROM, "in collectives",
                         "larger batches or gradient accumulation; and looking for a late rank on "
                         "other machines.");
}

bool find_validation(const struct inquiry *inquiry, struct finding *finding)
{
    return find_spending(inquiry, finding,
                         (struct criteria){.phases = BIT(PHASE_VALIDATION), ITS_OWN},
                         VALIDATION_FROM, "validating", "validating less often, or on less data.");
}

bool find_logging(const struct inquiry *inquiry, struct finding *finding)
{
    return find_spending(
        inquiry, finding,
        (struct criteria){.phases = BIT(PHASE_LOGGING), .no_marks = MARK_GPU_WAIT, ITS_OWN},
        LOGGING_FROM, "logging", "logging every so many steps.");
}

bool find_compile(const struct inquiry *inquiry, struct finding *finding)
{
    return find_spending(inquiry, finding, (struct criteria){.phases = BIT(PHASE_COMPILE), ITS_OWN},
                         COMPILE_FROM, "compiling",
                         "TORCH_LOGS=recompiles, if this goes on past the first steps.");
}

bool find_stall(const struct inquiry *inquiry, struct finding *finding)
{
    return !inquiry->ranks->late &&
           find_spending(inquiry, finding, STALLED, STALL_FROM,
                         "asleep within the model or the optimizer",
                         "doing that waiting ahead of the step, or beside it.");
}

bool find_other(const struct inquiry *inquiry, struct finding *finding)
{
    struct criteria outside = {
        .phases = BIT(PHASE_OTHER), .no_marks = MARK_OPERATOR | MARK_DRIVER, ITS_OWN};
    bool is_found = !inquiry->ranks->late &&
                    find_spending(inquiry, finding, outside, OTHER_FROM,
                                  "outside the model, the optimizer and the data loader",
                                  "moving that work out of the loop.");
    finding->weight /= 2; /* any finding that knows the cause is worth more */
    return is_found;
}
