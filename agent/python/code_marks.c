#include "agent/python/code_marks.h"

#include "common/python_path.h"
#include "common/text.h"

/* Patterns for a file's path within its library, and for a function's name without its class. */
static const struct {
    const char *modules, *names;
    enum code_mark mark;
} marked[] = {
    {"threading.py", "_bootstrap", CODE_STARTS_THREAD},
    {"torch/utils/data/_utils/worker.py|torchdata/*/worker.py|paddle/*/worker.py", "_worker_loop",
     CODE_LOADS_DATA},
    {"torch/distributed/launcher/api.py", "launch_agent", CODE_LAUNCHES},
    {"torch/multiprocessing/spawn.py|paddle/distributed/spawn.py", "join", CODE_LAUNCHES},
    {"accelerate/commands/launch.py", "launch_command", CODE_LAUNCHES},
    {"paddle/distributed/launch/main.py", "launch", CODE_LAUNCHES},
    {"deepspeed/launcher/launch.py|deepspeed/launcher/runner.py", "main", CODE_LAUNCHES},
    {"torch/multiprocessing/spawn.py|paddle/distributed/spawn.py", "_wrap|_func_wrapper",
     CODE_RUNS_RANK},
    {"torch/autograd/__init__.py|paddle/*/tensor_patch_methods.py", "backward", CODE_TRAINS},
    {"torch/distributed/distributed_c10d.py|paddle/distributed/communication/*",
     "init_process_group|barrier|broadcast|all_reduce|all_gather*|reduce_scatter*",
     CODE_COMMUNICATES},
};

unsigned code_marks_of(const struct stack_code *code)
{
    /* From 3.13, it checks what `__init__` returns. */
    if (strcmp(code->name, "__init__") == 0 && strcmp(code->file, "__init__") == 0)
        return CODE_HIDDEN;
    struct python_path path = python_path_split(code->file, code->library_folder);
    const char *dot = strrchr(code->name, '.');
    for (size_t i = 0; *path.module && i < COUNT_OF(marked); i++)
        if (python_path_is(path, marked[i].modules) &&
            text_matches_any_glob(dot ? dot + 1 : code->name, marked[i].names))
            return marked[i].mark;
    return 0;
}
