#include "agent/job/rank.h"

#include "agent/process/procfs.h"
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

static void note_variable(void *context, char *assignment)
{
    uint64_t(*values)[2] = context; /* plus one */
    const char *name = strsep(&assignment, "=");
    for (size_t i = 0; assignment && i < COUNT_OF(variables); i++) {
        for (size_t k = 0; k < 2; k++) {
            uint64_t number;
            struct error ignored;
            if (strcmp(name, variables[i][k]) == 0 &&
                text_parse_number(assignment, 0, INT32_MAX - 1, &number, &ignored) == 0)
                values[i][k] = number + 1;
        }
    }
}

struct rank rank_read(pid_t pid)
{
    uint64_t values[COUNT_OF(variables)][2] = {0};
    AUTO_FREE char *path = alloc_printf("/proc/%d/environ", pid);
    procfs_each_piece(path, '\0', note_variable, values);
    for (size_t i = COUNT_OF(variables); i > 0; i--)
        if (values[i - 1][0])
            return (struct rank){(int32_t)values[i - 1][0] - 1, (int32_t)values[i - 1][1] - 1, i};
    return (struct rank){-1, -1, 0};
}
