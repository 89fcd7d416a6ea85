/* A Slurm job's id as squeue prints it: 123, an array's task 123_4, or a component 123+1. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum slurm_id_kind {
    SLURM_ID_PLAIN,
    SLURM_ID_ARRAY_TASK,
    SLURM_ID_COMPONENT,
};

struct slurm_id {
    const char *text; /* borrowed; NULL when there is none */
    enum slurm_id_kind kind;
    uint32_t number, part;
};

int slurm_id_parse(struct slurm_id *id, const char *text, struct error *error);
