/* Sentences are written as templates, in which:
 *   {share}         is the field of that name: see add_field and number_named;
 *   {waits|wait}    is one or the other, to go with {who};
 *   [, at {line}]   is left out if a field in it is empty. */
#include "viewer/verdict/finding_text.h"

#include "viewer/analysis/waits.h"
#include "viewer/names/labels.h"

#include <ctype.h>
#include <stdio.h>

struct writer {
    const struct finding *finding;
    const struct profile *profile;
    struct names *names;
    const struct process_set *who; /* these two are the finding's, or those of one of its groups */
    uint32_t line;
    struct buffer text;
};

static void say(struct writer *out, const char *template);

void silent_ranks_add_text(const struct absent_ranks *absent, const struct profile *profile,
                           struct buffer *out)
{
    if (!absent->silent.count)
        return;
    buffer_printf(out, "%sNo data from ", out->size ? " " : "");
    process_set_add_text(&absent->silent, profile, ANY_WIDTH, out);
    buffer_printf(out, " for the last %s.", text_duration(absent->silence).text);
}

void missing_ranks_add_text(const struct absent_ranks *absent, struct buffer *out)
{
    if (!absent->missing.count)
        return;
    buffer_printf(out, "%sNo data from ", out->size ? " " : "");
    rank_ranges_add_text(&absent->missing, out);
    buffer_add_string(out, ".");
}

static struct short_text percent_or_none(double share)
{
    return share < 0 ? (struct short_text){""} : text_whole_percent(share);
}

static struct short_text decimal(double number, int places)
{
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.*f", places, number);
    return out;
}

static struct short_text number_named(const struct finding *finding, const char *name)
{
    const struct short_text none = {""};
    const struct {
        const char *name;
        struct short_text text;
    } numbers[] = {
        {"share", percent_or_none(finding->share)},
        {"gpu_busy", percent_or_none(finding->gpu_busy)},
        {"worst_share", percent_or_none(finding->worst_share)},
        {"source_share", percent_or_none(finding->source_share)},
        {"operator_share", percent_or_none(finding->operator_share)},
        {"unknown_share", finding->unknown_share ? percent_or_none(finding->unknown_share) : none},
        {"running", percent_or_none(finding->running)},
        {"waiting", percent_or_none(1 - finding->running)},
        {"length", text_duration(finding->length)},
        {"hertz", decimal(finding->rate, 0)},
        {"launches", finding->rate ? text_count((uint64_t)finding->rate / 100 * 100) : none},
        {"cores_wanted", decimal(finding->cores_wanted, 1)},
        {"cores_got", decimal(finding->cores_got, 1)},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(numbers[i].name, name) == 0)
            return numbers[i].text;
    return none;
}

/* With a capital where it begins a sentence. */
static void add_ranks(struct writer *out, const struct process_set *ranks)
{
    size_t start = out->text.size;
    process_set_add_text(ranks, out->profile, ANY_WIDTH, &out->text);
    if (process_set_has_ranks(ranks, out->profile) &&
        (start < 2 || out->text.data[start - 2] == '.'))
        out->text.data[start] = (char)toupper(out->text.data[start]);
}

/* "reading /data/a.tar (nfs), at load (data.py:12)." */
static void add_stuck_thread(struct writer *out, const struct stuck_thread *thread, bool is_mixed)
{
    bool has_state = thread->call || !is_mixed || !thread->frame;
    if (thread->call && thread->wait.by_frames != CODE_WAIT_RENDEZVOUS) {
        buffer_printf(&out->text, "in %s", names_frame(out->names, thread->call));
    } else if (has_state) {
        wait_add_text(out->profile, &thread->wait, thread->activity, &out->text);
        say(out, thread->activity.flags & RING_HOLDS_GIL ? ", holding the GIL" : "");
    }
    out->line = thread->frame == thread->call ? 0 : thread->frame;
    say(out, has_state ? "[, at {line}]." : "at {line}.");
}

static void add_stuck_ranks(struct writer *out, const struct named_ranks *group)
{
    say(out, group->is_silent ? ": {it was|they were} " : ": {it is|they are} ");
    add_stuck_thread(out, &group->thread, group->is_mixed);
    if (!group->worker.frame)
        return;
    say(out, group->ranks.count > 1 ? " The first" : " It");
    say(out, " waits for a worker, which is ");
    add_stuck_thread(out, &group->worker, false);
}

static void add_hang(struct writer *out)
{
    const struct finding *finding = out->finding;
    bool are_outside = finding->cause == CAUSE_RANK_OUTSIDE || finding->cause == CAUSE_RANK_ENDED;
    array_each (group, &finding->groups) {
        out->who = &group->ranks;
        if (group == finding->groups.items) {
            say(out, group->ranks.count ? "{who} {has|have} not moved " : "");
            say(out, finding->is_older ? "since before attach ({length})" : "for {length}");
        } else if (group->thread.activity.state == RING_THREAD_GONE) {
            say(out, " {who} {has|have} ended without joining the collective.");
            continue;
        } else {
            say(out, group->is_silent ? " {who} {was|were} last seen " : " {who} {is|are} ");
            say(out, are_outside ? "outside the collective" : "stuck elsewhere");
        }
        add_stuck_ranks(out, group);
    }
    out->who = &finding->unnamed;
    say(out, out->who->count ? " The stacks view also has {who}, at other lines." : "");
    silent_ranks_add_text(&finding->absent, out->profile, &out->text);
    missing_ranks_add_text(&finding->absent, &out->text);
}

static void add_stragglers(struct writer *out)
{
    array_each (group, &out->finding->groups) {
        out->who = &group->ranks;
        say(out, group->ranks.count == out->finding->processes.count ? " {It|They}" : " {who}");
        say(out, group->frame ? " {spends|spend} "
                              : " {does|do} the same work as the others, more slowly.");
        if (group->frame)
            buffer_printf(&out->text, "%s in %s.",
                          text_percent_range(group->least_share, group->most_share).text,
                          names_frame(out->names, group->frame));
    }
}

/* ": data 19%, other 12%" */
static void add_phases(struct writer *out)
{
    const double *shares = out->finding->by_phase;
    for (size_t i = 1, named = 0; i <= PHASES; i++)
        if (shares[i % PHASES] > 0)
            buffer_printf(&out->text, "%s %s %s", named++ ? "," : ":", phases[i % PHASES].name,
                          text_whole_percent(shares[i % PHASES]).text);
}

static void add_field(struct writer *out, const char *name)
{
    const struct finding *finding = out->finding;
    const struct profile *profile = out->profile;
    uint32_t worst = finding->worst_process, waiter = finding->waiter;
    bool is_alone = finding->trainer_count == 1 && !profile_has_hosts(profile);
    if (strcmp(name, "who") == 0) {
        if (!out->who->count ||
            (is_alone && profile->processes.items[out->who->items[0]].rank <= 0))
            buffer_add_string(&out->text, "The job");
        else
            add_ranks(out, out->who);
    } else if (strcmp(name, "whose") == 0) {
        bool is_all = is_alone || (!out->who->count && !profile_has_hosts(profile));
        buffer_add_string(&out->text, is_all ? "Its" : "The job's");
    } else if (strcmp(name, "line") == 0 && out->line) {
        buffer_add_string(&out->text, names_frame(out->names, out->line));
    } else if (strcmp(name, "worst") == 0 ||
               (strcmp(name, "worst_of_many") == 0 && out->who->count != 1)) {
        add_ranks(out, &(struct process_set){&worst, 1, 1});
    } else if (strcmp(name, "waiters_wait") == 0) {
        if (waiter)
            add_ranks(out, &(struct process_set){&waiter, 1, 1});
        say(out, waiter ? " waits" : "the others wait");
    } else if (strcmp(name, "hang") == 0) {
        add_hang(out);
    } else if (strcmp(name, "stragglers") == 0) {
        add_stragglers(out);
    } else if (strcmp(name, "phases") == 0) {
        add_phases(out);
    } else if (strcmp(name, "on_host") == 0) {
        label_add_host(profile, worst, &out->text);
    } else if (strcmp(name, "gil_holder") == 0 && finding->gil_holder) {
        AUTO_FREE char *label = label_of_thread(profile, finding->gil_holder);
        buffer_add_string(&out->text, label);
    } else if (strcmp(name, "operator") == 0) {
        text_add_clean(&out->text, profile->strings.items[finding->operator_name]);
    } else {
        buffer_add_string(&out->text, number_named(finding, name).text);
    }
}

/* Reads to the template's end, or past the bracket that closes the part that it is in. Returns
 * whether no field was empty. */
static bool expand(struct writer *out, const char **template)
{
    bool is_whole = true;
    for (char next; **template && (next = *(*template)++) != ']';) {
        size_t start = out->text.size;
        if (next == '[') {
            if (!expand(out, template))
                buffer_truncate(&out->text, start);
        } else if (next == '{') {
            AUTO_FREE char *field = alloc_copy(*template, strcspn(*template, "}"));
            *template += strlen(field) + 1;
            char *many = field, *one = strsep(&many, "|");
            bool is_one = !out->who->count || process_set_is_singular(out->who, out->profile);
            if (many)
                buffer_add_string(&out->text, is_one ? one : many);
            else
                add_field(out, field);
            is_whole &= out->text.size > start;
        } else {
            buffer_add(&out->text, &next, 1);
        }
    }
    return is_whole;
}

static void say(struct writer *out, const char *template)
{
    expand(out, &template);
}

// clang-format off
#define TOO_FEW "There are too few samples to judge by: {length} of them, at {hertz} Hz."
#define SUMMARY "[ Its threads run {running} of the time, and wait {waiting}.]" \
    "[ Most time goes to {line}: {share}.]"
#define STRAGGLER \
    "{who} {holds|hold} the job back: {waiters_wait} for {it|them} {share} of the time.{stragglers}"
#define STARVED \
    "{who} {is|are} starved of data: {it waits|they wait} {share} of the time for the next batch. "
#define SPENDS "{who} {spends|spend} {share} of {its|their} time "
#define OUTSIDE SPENDS "outside the model, the optimizer and the data loader[, at {line}]."

static const struct {
    const char *text, *advice; /* only the former is a template */
} wordings[CAUSES] = {
    [CAUSE_SHORT_WINDOW] = {TOO_FEW, "a longer window."},
    [CAUSE_SHORT_RUN] = {TOO_FEW, "a longer run, or a higher --rate."},
    [CAUSE_JUST_STARTED] = {TOO_FEW, "waiting a moment."},
    [CAUSE_CPU_TIME_ONLY] = {"CPU time alone cannot tell what a job waits for." SUMMARY, NULL},
    [CAUSE_MATCHES_ONLY] =
        {"Only the stacks that match are counted, so the job is not judged." SUMMARY, NULL},
    [CAUSE_NOT_TRAINING] = {"This does not look like a training job." SUMMARY, NULL},
    [CAUSE_STUCK] = {"{hang}",
        "the stacks view, to see what the other threads and processes are doing."},
    [CAUSE_STUCK_IN_COLLECTIVE] = {"{hang}",
        "comparing the ranks' stacks, here and on other machines: their collectives must match."},
    [CAUSE_RANK_OUTSIDE] = {"{hang}",
        "finding what that rank waits for; every rank must reach the same collectives."},
    [CAUSE_RANK_ENDED] = {"{hang}",
        "that rank's log; and giving every rank the same number of steps."},
    [CAUSE_RANKS_ABSENT] = {"{hang}",
        "the nodes and logs of the ranks without data: the others may be waiting for them."},
    [CAUSE_AGENTS_EXPIRED] = {"{hang}", "when every node was still being recorded."},
    [CAUSE_NO_THREAD_MOVES] = {"No thread is doing anything. The main thread has not moved {hang}",
        "the stacks view, to see what it waits for. An idle program looks the same."},
    [CAUSE_EXTRA_WORK] = {STRAGGLER,
        "sharing that work out evenly, or moving it off the training thread."},
    [CAUSE_SLOWER_RANK] = {STRAGGLER, "checking that rank's batch sizes, cores and device."},
    [CAUSE_SLOW_HOST] = {STRAGGLER,
        "another node, since all ranks of this one are late; check its disks and devices."},
    [CAUSE_LOADS_ITSELF] = {SPENDS "loading data on the training thread[, chiefly in {line}].",
        "DataLoader workers (num_workers), so that loading overlaps with training."},
    [CAUSE_SLOW_WORKERS] = {STARVED "The workers spend {source_share} of theirs[ in {line}].",
        "more workers, or doing that work once, ahead of training."},
    [CAUSE_SLOW_PRODUCERS] =
        {STARVED "{Its|Their} other threads spend {source_share} of theirs[ in {line}].",
        "more workers, or doing that work once, ahead of training."},
    [CAUSE_EMPTY_QUEUE] = {"{who} {waits|wait} {share} of the time for a queue[, at {line}].",
        "the threads view, to see what should fill it."},
    [CAUSE_OUTSIDE_PHASES] = {OUTSIDE, "moving that work out of the loop."},
    [CAUSE_OUTSIDE_PHASES_OR_OPERATORS] =
        {OUTSIDE " Without native frames, it is unknown how much of that is operators.",
        "moving that work out of the loop."},
    [CAUSE_GIL] = {"{who} {waits|wait} for the GIL {share} of the time."
        "[ Thread {gil_holder}[ of {worst_of_many}] holds it {source_share}[, in {line}].]",
        "moving that thread's work to another process, or into code that releases the GIL."},
    [CAUSE_TOO_FEW_CORES] = {"{who} {waits|wait} for a CPU {share} of the time. "
        "{whose} threads{on_host} want {cores_wanted} cores, and get {cores_got}.",
        "fewer threads (OMP_NUM_THREADS, num_workers) or more cores; check the CPU quota, the "
        "affinity, and what else runs here."},
    [CAUSE_CHECKPOINTS] = {SPENDS "saving checkpoints[, at {line}].",
        "saving less often, to a faster disk, or in the background."},
    [CAUSE_GPU_WAITS] = {SPENDS "waiting for the GPU[, at {line}].[ The GPU is {gpu_busy} busy.]",
        "fewer calls of .item(), .cpu() and synchronize() in the loop, which leave the GPU nothing "
        "queued."},
    [CAUSE_LAUNCHES] = {"{who} {is|are} bound by launches:"
        "[ {it|each} makes about {launches} a second, and] the driver alone takes {share} of "
        "{its|their} time[, mostly at {line}].[ The GPU is {gpu_busy} busy.]",
        "larger batches, fused operators, torch.compile or CUDA graphs."},
    [CAUSE_COLLECTIVES] = {SPENDS "in collectives[, at {line}].",
        "larger batches or gradient accumulation; and looking for a late rank on other machines."},
    [CAUSE_VALIDATION] = {SPENDS "validating[, at {line}].",
        "validating less often, or on less data."},
    [CAUSE_LOGGING] = {SPENDS "logging[, at {line}].", "logging every so many steps."},
    [CAUSE_COMPILING] = {SPENDS "compiling[, at {line}].",
        "TORCH_LOGS=recompiles, if this goes on past the first steps."},
    [CAUSE_SLEEPS_IN_MODEL] = {SPENDS "asleep within the model or the optimizer[, at {line}].",
        "doing that waiting ahead of the step, or beside it."},
    [CAUSE_BRIEF_THREADS] = {"{share} of the CPU time went to threads or processes too brief to be "
        "sampled, so what it was spent on is unknown.",
        "a pool that keeps its threads or processes, or the bpf source, which sees them all."},
    [CAUSE_MANY_SMALL_LOSSES] =
        {"The job computes only {running} of the time, for no single reason{phases}.",
        "the phases view, which gives the line behind each."},
    [CAUSE_COMPUTING] = {"Nothing holds the job back: it computes {share} of the time"
        "[, and keeps the GPU {gpu_busy} busy]."
        "[ But {unknown_share} has no native frames, which would show operators and waits for a "
        "GPU.][ The largest operator is {operator}, at {operator_share}.]",
        "mixed precision or a compiler; the ops and modules views show where they would pay."},
};
// clang-format on

char *finding_text(const struct finding *finding, const struct profile *profile,
                   struct names *names)
{
    struct writer out = {finding, profile, names, &finding->processes, .line = finding->frame};
    say(&out, wordings[finding->cause].text);
    say(&out, finding->worst_share > 0 ? " {worst} is worst off, at {worst_share}." : "");
    return buffer_release(&out.text);
}

char *finding_advice(const struct finding *finding)
{
    const char *advice = wordings[finding->cause].advice;
    if (finding->cause == CAUSE_AGENTS_EXPIRED)
        return alloc_printf("--to %lu, %s", finding->recorded_until / SECOND, advice);
    return advice ? alloc_string(advice) : NULL;
}
