/* Experiment trackers, progress bars and Python's logging. */
{ROW_PACKAGE, .package = {"tqdm", "std.py"}},
{ROW_PACKAGE, .package = {"wandb", "wandb_agent.py"}},
{ROW_PACKAGE, .package = {"mlflow", "tracking/fluent.py"}},
/* These run the whole of training. */
{ROW_PHASE, IN_PYTHON, "wandb/agents/*|wandb/wandb_agent.py|mlflow/*autolog*",
 .is_exception = true},
{ROW_PHASE, IN_PYTHON,
 "tensorboard*/*|torch/utils/tensorboard/*|wandb/*|mlflow/*|visualdl/*|logging/*", "*", PHASE_LOGGING},
{ROW_PHASE, IN_PYTHON, "tqdm/*", "*update|*refresh|*set_postfix|*set_description|*write",
 PHASE_LOGGING},
