#include "viewer/analysis/counters.h"

static bool is_named(const struct analysis *analysis, const struct counter *counter,
                     const char *name)
{
    return strcmp(profile_text(&analysis->feed->profile, counter->name), name) == 0;
}

const struct counter *counter_find(const struct analysis *analysis, const char *name,
                                   const struct counter *beside, uint32_t process)
{
    array_each (counter, &analysis->calls.counters)
        if (counter->run == beside->run && counter->device == beside->device &&
            counter->process == process && is_named(analysis, counter, name))
            return counter;
    return NULL;
}

double driver_overhead(const struct analysis *analysis)
{
    double most = -1;
    array_each (counter, &analysis->calls.counters) {
        double share = counter_mean(counter) / RING_COUNTER_WHOLE;
        if (counter->device < 0 && !counter->process && share > most &&
            is_named(analysis, counter, RING_COUNTER_OVERHEAD))
            most = share;
    }
    return most;
}

bool probes_were_off(const struct analysis *analysis)
{
    array_each (counter, &analysis->calls.counters)
        if (counter->span && is_named(analysis, counter, RING_COUNTER_PROBES_OFF))
            return true;
    return false;
}

double gpu_utilization(const struct analysis *analysis)
{
    const struct counter *counters = analysis->calls.counters.items;
    struct idmap busy_by_device = {0}, runs = {0};
    array_each (counter, &analysis->calls.counters) {
        if (counter->process || !is_named(analysis, counter, RING_COUNTER_GPU_BUSY))
            continue;
        idmap_put(&busy_by_device, key_of_pair(counter->run, counter->device),
                  counter - counters + 1);
        idmap_put(&runs, counter->run, 1);
    }
    double sums[2] = {0};
    unsigned counts[2] = {0};
    array_each (counter, &analysis->calls.counters) {
        uint32_t busy = idmap_get(&busy_by_device, key_of_pair(counter->run, counter->device));
        if (!busy || !is_named(analysis, counter, RING_COUNTER_GPU_MEMORY))
            continue;
        sums[counter->process != 0] += counter_mean(&counters[busy - 1]) / RING_COUNTER_WHOLE;
        counts[counter->process != 0]++;
    }
    /* Without NVML's word on who uses which, only a machine's one GPU is sure to be the job's. */
    bool are_alone = counts[0] && busy_by_device.count == runs.count;
    idmap_deinit(&busy_by_device);
    idmap_deinit(&runs);
    return counts[1] ? sums[1] / counts[1] : are_alone ? sums[0] / counts[0] : -1;
}
