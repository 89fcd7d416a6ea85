"""Imports PyTorch once, and forks a job for each request on the socket that is its input.

A request is JSON, a script with its arguments and variables, and comes with the job's input and
output. The job prints its PID first. None is reaped before the end, so a PID stays its job's own.
"""

import json
import os
import runpy
import socket
import sys
import traceback

import torch._dynamo  # which the first optimizer would import
import torch.distributed.run  # noqa: F401


def become(arguments, variables, streams):
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    print(os.getpid(), flush=True)
    os.environ.update(variables)
    sys.argv, sys.path[0] = arguments, os.path.dirname(arguments[0])
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


requests, jobs = socket.socket(fileno=0), []
while True:
    request, streams, *_ = socket.recv_fds(requests, 1 << 16, 2)
    if not request:
        break
    jobs.append(os.fork() or become(*json.loads(request), streams))
    for stream in streams:
        os.close(stream)
for job in jobs:
    os.waitpid(job, 0)
os._exit(0)  # unloading PyTorch would take a second
