"""Two ranks under torchrun, on gloo over loopback. Rank 0 says "ready".

    deadlock   rank 0 waits in an all-reduce that rank 1, stuck on a lock, never joins
    loader     both train from a DataLoader whose workers are started anew for each epoch; then
               come the start method, and how many workers each rank has

Tests find a line by the `# @name` mark on it.
"""

import multiprocessing
import sys
import threading
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset


def chatter():
    """Fills the ring."""
    while True:
        sum(range(100_000))


def synchronise_gradients():
    dist.all_reduce(torch.ones(4))  # @all_reduce


def write_metrics(lock):
    with lock:
        lock.acquire()  # @lock


def deadlock():
    dist.barrier()
    if dist.get_rank() == 0:
        threading.Timer(
            0.5, lambda: print("ready", flush=True) or (sys.argv[2:] and chatter())
        ).start()
        synchronise_gradients()
    else:
        write_metrics(threading.Lock())


class Squares(Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        until = time.thread_time() + 0.01
        while time.thread_time() < until:
            sum(range(1000))
        return torch.tensor(index * index)


def loader():
    start, workers = sys.argv[2], int(sys.argv[3])
    multiprocessing.set_forkserver_preload(["torch"])
    batches = DataLoader(Squares(), 2, num_workers=workers, multiprocessing_context=start)
    if dist.get_rank() == 0:
        print("ready", flush=True)
    while True:
        for batch in batches:
            dist.all_reduce(batch)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    globals()[sys.argv[1]]()
