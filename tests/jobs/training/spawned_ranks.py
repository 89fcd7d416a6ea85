"""Two ranks that torch.multiprocessing starts. They meet through the file that is the argument."""

import sys

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def train(rank):
    dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
    model = torch.nn.Linear(512, 512)
    for step in range(10**9):
        model(torch.ones(512, 512)).sum().backward()
        dist.all_reduce(model.bias.grad)
        if (step, rank) == (0, 0):
            print("ready", flush=True)


if __name__ == "__main__":
    mp.start_processes(train, nprocs=2, start_method="fork")
