#include "agent/memory/memory_watch.h"

#include "agent/memory/census_plan.h"
#include "agent/memory/memory_pools.h"
#include "agent/memory/page_census.h"
#include "agent/memory/resident.h"
#include "common/minmax.h"

/* A short run needs more readings a second than a long one to tell a leak from churn. */
#define EARLY (10 * SECOND)
#define EARLY_INTERVAL (250 * MILLISECOND)
#define INTERVAL SECOND
#define INTERVAL_PER_PROCESS (10 * MILLISECOND)
#define EARLY_POOL_INTERVAL (1400 * MILLISECOND)
#define POOL_INTERVAL (5 * SECOND)
#define FIND_INTERVAL_MIN (4 * SECOND)
#define FIND_INTERVAL_MAX (60 * SECOND)
#define FILES_KEPT_MAX 64
#define SHMEM_TO_SHARE (16 << 20) /* less is not worth a census */
#define BYTES_PER_NS 50           /* that a census gets through, until one has been timed */

struct watched {
    struct process *process; /* good only in the round that set it */
    uint32_t serial;
    struct resident resident;
    bool is_read; /* in this round */
    bool is_heir;
    bool is_counted;    /* `inherited` is known */
    uint64_t inherited; /* of what an heir maps, the bytes that others map too */
};

struct memory_watch {
    ARRAY(struct watched) processes;
    struct idmap places; /* in that array, by serial, plus one */
    struct memory_pools pools;
    uint64_t started, due, pools_due, find_due;

    struct census_plan plan;
    struct page_census *census; /* while one runs */
    bool is_of_heirs;           /* that census leaves out the other processes */
    bool heirs_drift;           /* by the last one */
    bool may_share;             /* pages, so that the processes do not simply add up */
    bool has_failed;            /* the last census, for a process that still runs */
    int64_t correction;         /* from the sum of the processes to the job's total */
};

struct memory_watch *memory_watch_create(void)
{
    return alloc_zeroed(sizeof(struct memory_watch));
}

static void end_census(struct memory_watch *watch)
{
    array_deinit(&watch->census->counts);
    free(watch->census);
    watch->census = NULL;
}

void memory_watch_destroy(struct memory_watch *watch)
{
    if (watch->census && page_census_is_done(watch->census))
        end_census(watch);
    else if (watch->census) /* it may be waiting for the job, so it keeps its memory */
        pthread_detach(watch->census->thread);
    array_each (watched, &watch->processes)
        resident_deinit(&watched->resident);
    array_deinit(&watch->processes);
    idmap_deinit(&watch->places);
    memory_pools_deinit(&watch->pools);
    free(watch);
}

static struct watched *find_watched(const struct memory_watch *watch, uint32_t serial)
{
    uint32_t place = idmap_get(&watch->places, serial);
    return place ? &watch->processes.items[place - 1] : NULL;
}

static uint64_t charge_of(const struct watched *watched)
{
    return sub_sat(resident_bytes(&watched->resident), watched->inherited);
}

static uint64_t job_bytes(const struct memory_watch *watch)
{
    int64_t sum = watch->correction;
    array_each (watched, &watch->processes)
        sum += watched->is_read ? (int64_t)charge_of(watched) : 0;
    return sum > 0 ? sum : 0;
}

/* One that we see being born starts with nothing of its own. An older one needs a census. */
static void add_process(struct memory_watch *watch, const struct job *job, struct process *process,
                        uint64_t now)
{
    struct watched new = {process, process->described.serial, .is_counted = true};
    resident_init(&new.resident, (pid_t)process->described.pid,
                  watch->processes.count < FILES_KEPT_MAX);
    new.is_read = resident_read(&new.resident, now);
    const struct process *parent = job_find(job, (pid_t)process->described.parent);
    const struct watched *from = parent ? find_watched(watch, parent->described.serial) : NULL;
    new.is_heir = new.resident.is_forked &&parent;
    if (new.is_heir && from && process->is_forked &&now > watch->started)
        new.inherited = min_u64(new.resident.anonymous + new.resident.swapped,
                                from->resident.anonymous + from->resident.swapped);
    else if (new.is_heir)
        new.is_counted = false;
    if (new.is_heir) /* it will copy pages, so an alarm is no longer put down to a neighbour */
        watch->plan.calm_for = 0;
    array_push(&watch->processes, new);
    idmap_put(&watch->places, new.serial, watch->processes.count);
}

/* Returns whether there were any. */
static bool drop_ended(struct memory_watch *watch)
{
    size_t kept = 0, count = watch->processes.count;
    array_each (watched, &watch->processes)
        if (watched->process)
            watch->processes.items[kept++] = *watched;
        else
            resident_deinit(&watched->resident);
    watch->processes.count = kept;
    if (kept == count)
        return false;
    idmap_clear(&watch->places);
    array_each (watched, &watch->processes)
        idmap_put(&watch->places, watched->serial, watched - watch->processes.items + 1);
    return true;
}

static void judge_sharing(struct memory_watch *watch, bool has_lost_some)
{
    size_t count = 0, forked = 0, with_shmem = 0, uncounted = 0;
    array_each (watched, &watch->processes) {
        if (!watched->is_read)
            continue;
        count++;
        forked += watched->resident.is_forked;
        with_shmem += watched->resident.shmem >= SHMEM_TO_SHARE;
        uncounted += !watched->is_counted;
    }
    watch->may_share = uncounted || (forked && count > 1) || with_shmem > 1;
    if (!watch->may_share) {
        watch->correction = 0;
        watch->plan.is_needed = watch->plan.is_drifting = watch->has_failed = false;
        return;
    }
    bool is_outdated = has_lost_some && (uint64_t)llabs(watch->correction) > job_bytes(watch) / 20;
    bool is_older = !watch->pools_due; /* than our first look */
    watch->plan.is_needed |= uncounted || is_outdated || is_older;
}

static void read_processes(struct memory_watch *watch, const struct job *job, uint64_t now)
{
    array_each (watched, &watch->processes)
        watched->process = NULL;
    array_each (each, &job->processes) {
        struct process *process = *each;
        if (process->ended_in_round)
            continue;
        struct watched *watched = find_watched(watch, process->described.serial);
        if (!watched) {
            add_process(watch, job, process, now);
            continue;
        }
        watched->process = process;
        watched->is_read = resident_read(&watched->resident, now);
        if (!watched->resident.is_forked) {
            watched->is_heir = false;
            watched->is_counted = true;
            watched->inherited = 0;
        }
    }
    judge_sharing(watch, drop_ended(watch));
}

/* For the whole job if `process` is NULL. */
static void write_bytes(struct encoder *encoder, struct process *process, uint64_t bytes,
                        uint64_t time)
{
    struct stack_counter counter = {RING_COUNTER_MEMORY, .device = -1, .value = bytes,
                                    .time = time};
    if (process) {
        counter.thread =
            process_thread(process, process->described.pid, process->described.name, false);
        page_notes_add_size(&process->page_notes, bytes, time);
    }
    encoder_write_counter(encoder, &counter);
}

static void write_processes(const struct memory_watch *watch, struct encoder *encoder, uint64_t now)
{
    bool holds = !watch->may_share || (census_plan_holds(&watch->plan) && !watch->has_failed);
    bool has_any = false;
    array_each (watched, &watch->processes) {
        has_any |= watched->is_read;
        if (watched->is_read && (holds || !watched->is_heir))
            write_bytes(encoder, watched->process, charge_of(watched), now);
    }
    if (holds && has_any)
        write_bytes(encoder, NULL, job_bytes(watch), now);
}

/* Those of the largest process, which is the likeliest to run into them. */
static void write_pools(struct memory_watch *watch, struct encoder *encoder, uint64_t now)
{
    const struct watched *largest = watch->processes.items;
    array_each (watched, &watch->processes)
        if (watched->is_read && (!largest->is_read || charge_of(watched) > charge_of(largest)))
            largest = watched;
    uint64_t age = now - watch->started;
    if (now >= watch->find_due) {
        memory_pools_find(&watch->pools, largest->resident.tid);
        watch->find_due = now + min_u64(max_u64(20 * age, FIND_INTERVAL_MIN), FIND_INTERVAL_MAX);
    }
    watch->pools.tid = largest->resident.tid;
    memory_pools_write(&watch->pools, encoder, now);
    watch->pools_due = now + (age < EARLY ? EARLY_POOL_INTERVAL : POOL_INTERVAL);
}

static int64_t unexplained(const struct memory_watch *watch)
{
    return (int64_t)watch->pools.held - (int64_t)job_bytes(watch);
}

/* While the heirs are copying pages, it is they alone who need to be looked at again. */
static void begin_census(struct memory_watch *watch, uint64_t now)
{
    watch->is_of_heirs = watch->plan.is_drifting && watch->heirs_drift && !watch->plan.is_needed;
    watch->census = alloc_zeroed(sizeof(*watch->census));
    array_each (watched, &watch->processes)
        if (watched->is_read && (watched->is_heir || !watch->is_of_heirs))
            array_push(&watch->census->counts,
                       (struct page_count){watched->resident.tid, .serial = watched->serial});
    census_plan_begin(&watch->plan, now, unexplained(watch));
    if (!page_census_start(watch->census))
        end_census(watch);
}

struct census_sums {
    int64_t proportional, charged;
    int64_t copied; /* by the heirs, beyond what we had assumed */
    uint64_t first_time, last_time;
    bool lacks_some; /* one that ends takes with it its part of the pages that others still hold */
};

static void take_count(struct watched *watched, const struct page_count *count,
                       struct census_sums *sums, struct encoder *encoder)
{
    if (watched->is_heir) {
        uint64_t inherited = sub_sat(count->mapped, count->exclusive);
        sums->copied += watched->is_counted ? (int64_t)watched->inherited - (int64_t)inherited : 0;
        watched->inherited = inherited;
        watched->is_counted = true;
        write_bytes(encoder, watched->process, count->exclusive, count->time);
    }
    sums->proportional += (int64_t)count->proportional;
    sums->charged += (int64_t)(watched->is_heir ? count->exclusive : count->mapped);
    sums->first_time = sums->first_time ? sums->first_time : count->time;
    sums->last_time = count->time;
}

static void take_census(struct memory_watch *watch, struct encoder *encoder)
{
    struct census_sums sums = {0};
    int64_t assumed = (int64_t)job_bytes(watch), old_correction = watch->correction;
    watch->has_failed = false;
    array_each (count, &watch->census->counts) {
        struct watched *watched = find_watched(watch, count->serial);
        bool runs = watched && watched->is_read;
        sums.lacks_some |= !runs || !count->time;
        watch->has_failed |= runs && !count->time;
        if (runs && count->time)
            take_count(watched, count, &sums, encoder);
    }
    uint64_t total = sums.charged + watch->correction;
    array_each (watched, &watch->processes)
        total += watched->is_read && !watched->is_heir ? charge_of(watched) : 0;
    if (!sums.lacks_some && !watch->is_of_heirs) {
        watch->correction = sums.proportional - sums.charged;
        total = sums.proportional;
    }
    if (!sums.lacks_some && sums.last_time)
        write_bytes(encoder, NULL, total, sums.first_time + (sums.last_time - sums.first_time) / 2);

    int64_t least = (int64_t)census_tolerance(job_bytes(watch)) / 2;
    int64_t corrected = watch->plan.has_census ? watch->correction - old_correction : 0;
    watch->heirs_drift = llabs(sums.copied) > least;
    watch->plan.unexplained -= (int64_t)job_bytes(watch) - assumed;
    census_plan_end(&watch->plan, watch->census->cost, llabs(sums.copied + corrected) > least);
    end_census(watch);
}

static void guess_cost(struct memory_watch *watch)
{
    watch->plan.cost = 0;
    array_each (watched, &watch->processes)
        watch->plan.cost += resident_bytes(&watched->resident) / BYTES_PER_NS;
}

void memory_watch_work(struct memory_watch *watch, const struct job *job, struct encoder *encoder)
{
    uint64_t now = clock_now();
    if (now < watch->due || !job->processes.count)
        return;
    if (!watch->started)
        watch->started = watch->plan.last = now;
    watch->due = now + max_u64(now < watch->started + EARLY ? EARLY_INTERVAL : INTERVAL,
                               job->processes.count * INTERVAL_PER_PROCESS);
    read_processes(watch, job, now);
    if (!watch->processes.count)
        return;
    if (watch->census && page_census_is_done(watch->census))
        take_census(watch, encoder);
    if (!watch->plan.has_census)
        guess_cost(watch);

    bool may_begin = watch->may_share && !watch->census;
    if (now >= watch->pools_due || (may_begin && census_plan_is_due(&watch->plan, now))) {
        write_pools(watch, encoder, now);
        if (!watch->may_share)
            watch->plan.unexplained = unexplained(watch);
        if (!watch->census)
            census_plan_note_pool(&watch->plan, unexplained(watch),
                                  census_tolerance(job_bytes(watch)));
    }
    if (may_begin && census_plan_is_due(&watch->plan, now))
        begin_census(watch, now);
    write_processes(watch, encoder, now);
}
