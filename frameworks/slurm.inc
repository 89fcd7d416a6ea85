/* Slurm's srun. Whatever a batch script starts without it has a SLURM_PROCID of 0. */
{ROW_RANK_VARIABLES, .rank_variables = {"PMIX_RANK", "SLURM_LOCALID", "SLURM_NTASKS"}},
{ROW_RANK_VARIABLES, .rank_variables = {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS",
                                        [VARIABLE_JOB_ID] = "SLURM_JOB_ID", "SLURM_STEP_ID"}},
