"""Two plain children that learn their ranks after they have started, as Ray Train's workers do.
With `joined` they make a process group and each forks a helper. Otherwise they wait for a third
rank that never comes, with their numbers as `arguments` or as `variables`."""

import json
import os
import socket
import sys
import time

import torch.distributed as dist

case, meeting = sys.argv[1:]


def tell(rank, local_rank):
    os.write(1, f"{json.dumps([os.getpid(), rank, local_rank])}\n".encode())


def work(rank):
    if case == "joined":
        dist.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
        os.environ.update(RANK=str(rank), LOCAL_RANK="0")
        if os.fork():
            tell(rank, 0)
        time.sleep(3600)
    elif case == "arguments":
        tell(rank + 1, None)
        dist.init_process_group("gloo", f"file://{meeting}", rank=rank + 1, world_size=3)
    else:
        os.environ.update(RANK=str(rank + 1), WORLD_SIZE="3")
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(silent.getsockname()[1]))
        tell(rank + 1, None)
        dist.init_process_group("gloo")


silent = socket.create_server(("127.0.0.1", 0))  # in place of rank 0
print("ready", flush=True)
for number in (1, 0):
    if not os.fork():
        work(number)
        os._exit(1)
time.sleep(3600)
