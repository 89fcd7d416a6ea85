/* What a process's cgroups allow it: the CPUs of its cpuset, and the tightest CPU quota among its
 * cgroup and that one's ancestors, with how much they were throttled. The files stay open. */
#pragma once

#include "agent/os/cgroup.h"
#include "agent/surroundings/surroundings_record.h"

struct cpu_limits;

/* The cgroups are those of the "cpu" and the "cpuset" controller. It keeps neither. */
struct cpu_limits *cpu_limits_create(const struct cgroup *cpu, const struct cgroup *cpuset);
void cpu_limits_destroy(struct cpu_limits *limits);

/* Throttling is since the last call, or since it was created. */
void cpu_limits_write(struct cpu_limits *limits, const struct surroundings_reading *reading);
