/* DeepSpeed. Its phases are those of the PyTorch code that it runs. */
{ROW_PACKAGE, .package = {"deepspeed", "runtime/engine.py"}},
{ROW_ROLE, IN_PYTHON, "deepspeed/launcher/launch.py|deepspeed/launcher/runner.py", "main",
 .marks = CODE_LAUNCHES},
{ROW_LAUNCHER, .launcher = {"deepspeed|deepspeed.launcher.runner|deepspeed.launcher.launch",
                            "--no[-_]local[-_]rank|--no[-_]ssh|--no[-_]ssh[-_]check|"
                            "--force[-_]multi|--bind[-_]cores[-_]to[-_]rank"}},
