#include "agent/probe/probe_programs.h"

#include "agent/bpf/libbpf_log.h"
#include "agent/bpf/skeleton.h"
#include "agent/probe/uprobe_link.h"

#include "call_programs.skel.h"

#include <bpf/bpf.h>

#define BATCH 1024 /* more than one bucket of the map will ever hold */

static int load(struct call_programs *skeleton, const struct source_maps *maps, bool is_multi)
{
    skeleton->bss->agent_pid_level = maps->pid_level;
    skeleton->bss->agent_pid_namespace = maps->pid_namespace;
    struct bpf_program *program;
    bpf_object__for_each_program(program, skeleton->obj) if (is_multi)
        bpf_program__set_expected_attach_type(program, UPROBE_LINK_MULTI_TYPE);
    int result = bpf_map__reuse_fd(skeleton->maps.records, maps->records);
    result = result ? result : bpf_map__reuse_fd(skeleton->maps.targets, maps->targets);
    result =
        result ? result : bpf_map__reuse_fd(skeleton->maps.python_threads, maps->python_threads);
    return result ? result : call_programs__load(skeleton);
}

int probe_programs_load(struct probe_programs *programs, const struct source_maps *maps,
                        struct error *error)
{
    bool is_multi = uprobe_link_can_be_multi();
    libbpf_log_start();
    struct call_programs *skeleton = call_programs__open();
    int result = skeleton ? load(skeleton, maps, is_multi) : -errno;
    if (!skeleton || result < 0) {
        call_programs__destroy(skeleton);
        libbpf_log_explain(-result, error);
        return error_set(error, "cannot load the probes: %s", error->text);
    }
    *programs =
        (struct probe_programs){skeleton,
                                &skeleton->bss->control,
                                {[SITE_RETURN] = bpf_program__fd(skeleton->progs.on_return),
                                 [SITE_COST] = bpf_program__fd(skeleton->progs.on_cost_site),
                                 [SITE_ENTRY] = bpf_program__fd(skeleton->progs.on_call)},
                                is_multi};
    return 0;
}

void probe_programs_deinit(struct probe_programs *programs)
{
    call_programs__destroy(programs->skeleton);
    *programs = (struct probe_programs){0};
}

bool probe_programs_next_request(struct probe_programs *programs, struct probe_request *request)
{
    return bpf_map_lookup_and_delete_elem(bpf_map__fd(programs->skeleton->maps.requests), NULL,
                                          request) == 0;
}

void probe_programs_confirm_site(struct probe_programs *programs,
                                 const struct probe_return_site *site, uint64_t time)
{
    bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.return_sites), site,
                        &(struct probe_return_state){.probed_since = time}, BPF_ANY);
}

void probe_programs_turn(struct probe_programs *programs)
{
    programs->control->side ^= 1;
}

void probe_programs_take(struct probe_programs *programs, struct stats_list *list)
{
    uint32_t side = !programs->control->side, place = 0;
    if (!programs->control->entries[side])
        return;
    programs->control->entries[side] = 0;
    int map =
        bpf_map__fd(side ? programs->skeleton->maps.stats_1 : programs->skeleton->maps.stats_0);
    AUTO_FREE struct probe_key *keys = alloc_zeroed(BATCH * sizeof(*keys));
    AUTO_FREE struct probe_stats *stats = alloc_zeroed(BATCH * sizeof(*stats));
    for (int result = 0; result == 0;) {
        uint32_t count = BATCH;
        result = bpf_map_lookup_and_delete_batch(map, &place, &place, keys, stats, &count, NULL);
        for (uint32_t i = 0; i < count && (result == 0 || result == -ENOENT); i++)
            array_push(&list->all, (struct call_stats){keys[i], stats[i]});
    }
}
