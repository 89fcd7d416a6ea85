"""A tree of processes that start in a moment, from a plan in JSON: [name, variables, children].

Each takes its name as that of its process. One whose name starts with "train" runs `backward` of
the `torch` that it finds, one that starts with "meet" its `barrier`, and one that starts with "sh"
is a shell. The rest only wait.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path


def command_for(plan):
    name, variables, children = plan
    words = ["env", *(f"{key}={value}" for key, value in variables.items())]
    if not name.startswith("sh"):
        return [*words, sys.executable, __file__, json.dumps([name, {}, children])]
    started = "".join(f"{shlex.join(command_for(child))} & " for child in children)
    return [*words, "sh", "-c", f"printf {name} >/proc/$$/comm; {started}wait"]


plan = name, variables, children = json.loads(sys.argv[1])
if variables or name.startswith("sh"):
    os.execvp("env", command_for(plan))
Path("/proc/self/comm").write_text(name)
for child in children:
    subprocess.Popen(command_for(child))
if name.startswith("train"):
    from torch.autograd import backward

    backward()
if name.startswith("meet"):
    from torch.distributed.distributed_c10d import barrier

    barrier()
time.sleep(3600)
