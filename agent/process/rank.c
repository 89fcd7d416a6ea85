#include "agent/process/rank.h"

#include "agent/os/environment.h"
#include "agent/os/procfs.h"
#include "common/alloc.h"
#include "common/idmap.h"
#include "common/text.h"

#define ANCESTORS_MAX 8

enum {
    GLOBAL,
    LOCAL,
    COUNT,
    COLUMNS
};

/* Lowest authority first. */
static const char *const variables[][COLUMNS] = {
    {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"},
    {"PMIX_RANK", "SLURM_LOCALID", "SLURM_NTASKS"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PADDLE_TRAINER_ID", "PADDLE_RANK_IN_NODE", "PADDLE_TRAINERS_NUM"},
    {"RANK", "LOCAL_RANK", "WORLD_SIZE"},
};

#define ROWS COUNT_OF(variables)
#define TORCH_ROW (ROWS - 1)

struct noted {
    uint64_t values[ROWS][COLUMNS]; /* plus one */
    bool has_slurm_job, has_slurm_step, has_node_rank, is_from_torchrun;
};

static void note_variable(void *context, const char *name, const char *value)
{
    struct noted *noted = context;
    noted->has_slurm_job |= strcmp(name, "SLURM_JOB_ID") == 0;
    noted->has_slurm_step |= strcmp(name, "SLURM_STEP_ID") == 0;
    noted->has_node_rank |= strcmp(name, "NODE_RANK") == 0;
    noted->is_from_torchrun |= strcmp(name, "TORCHELASTIC_RUN_ID") == 0;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t k = 0; k < COLUMNS; k++) {
            uint64_t number;
            struct error ignored;
            if (strcmp(name, variables[i][k]) == 0 &&
                text_parse_number(value, 0, INT32_MAX - 1, &number, &ignored) == 0)
                noted->values[i][k] = number + 1;
        }
    }
}

static struct noted read_variables(pid_t pid)
{
    struct noted noted = {0};
    environment_each(pid, note_variable, &noted);
    if (noted.has_slurm_job && !noted.has_slurm_step) /* all that a batch script starts has a 0 */
        noted.values[0][GLOBAL] = 0;
    return noted;
}

/* The highest row whose number is not simply handed down from `above`, counted from one; or zero.
 */
static unsigned highest_new_row(const struct noted *own, const struct noted *above)
{
    for (size_t i = ROWS; i-- > 0;)
        if (own->values[i][GLOBAL] &&
            (own->values[i][GLOBAL] != above->values[i][GLOBAL] ||
             (i == TORCH_ROW && own->is_from_torchrun && !above->is_from_torchrun)))
            return i + 1;
    return 0;
}

/* Of several launchers, the one that came last is right: mpirun in a pod that has RANK=0, but
 * torchrun under mpirun. */
static unsigned choose_row(pid_t pid, const struct noted *own)
{
    unsigned highest = highest_new_row(own, &(struct noted){0}), latest = 0;
    bool has_several = false;
    for (size_t i = 0; i + 1 < highest; i++)
        has_several |= own->values[i][GLOBAL] != 0;
    struct task_status status;
    for (int i = 0; has_several && !latest && i < ANCESTORS_MAX && procfs_status(pid, &status);
         i++) {
        pid = status.parent;
        struct noted above = read_variables(pid);
        latest = highest_new_row(own, &above);
    }
    return latest ? latest : highest;
}

struct rank rank_read(pid_t pid)
{
    struct noted noted = read_variables(pid);
    struct rank rank = RANK_NONE;
    rank.authority = choose_row(pid, &noted);
    rank.is_from_torchrun = noted.is_from_torchrun;
    if (noted.has_node_rank)
        rank.lightning_local = (int32_t)noted.values[TORCH_ROW][LOCAL] - 1;
    if (rank.authority || rank.lightning_local >= 0)
        rank.digest = hash_span(noted.is_from_torchrun,
                                (struct span){(const uint8_t *)noted.values, sizeof(noted.values)});
    if (!rank.authority)
        return rank;
    const uint64_t *values = noted.values[rank.authority - 1];
    rank.global = (int32_t)values[GLOBAL] - 1;
    rank.local = (int32_t)values[LOCAL] - 1;
    rank.count = values[COUNT] > values[GLOBAL] ? values[COUNT] - 1 : 0;
    return rank;
}
