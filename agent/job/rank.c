#include "agent/job/rank.h"

#include "agent/process/environment.h"
#include "common/alloc.h"
#include "common/text.h"

/* Lowest authority first. */
static const char *const variables[][2] = {
    {"SLURM_PROCID", "SLURM_LOCALID"},
    {"PMIX_RANK", "SLURM_LOCALID"},
    {"PMI_RANK", "MPI_LOCALRANKID"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PADDLE_TRAINER_ID", "PADDLE_RANK_IN_NODE"},
    {"RANK", "LOCAL_RANK"},
};

struct noted {
    uint64_t values[COUNT_OF(variables)][2]; /* plus one */
    bool has_slurm_job, has_slurm_step;
};

static void note_variable(void *context, const char *name, const char *value)
{
    struct noted *noted = context;
    noted->has_slurm_job |= strcmp(name, "SLURM_JOB_ID") == 0;
    noted->has_slurm_step |= strcmp(name, "SLURM_STEP_ID") == 0;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        for (size_t k = 0; k < 2; k++) {
            uint64_t number;
            struct error ignored;
            if (strcmp(name, variables[i][k]) == 0 &&
                text_parse_number(value, 0, INT32_MAX - 1, &number, &ignored) == 0)
                noted->values[i][k] = number + 1;
        }
    }
}

struct rank rank_read(pid_t pid)
{
    struct noted noted = {0};
    environment_each(pid, note_variable, &noted);
    /* All that a batch script starts has SLURM_PROCID=0. */
    size_t ignored = noted.has_slurm_job && !noted.has_slurm_step;
    for (size_t i = COUNT_OF(variables); i > ignored; i--) {
        const uint64_t *values = noted.values[i - 1];
        if (values[0])
            return (struct rank){(int32_t)values[0] - 1, (int32_t)values[1] - 1, i};
    }
    return (struct rank){-1, -1, 0};
}
