"""Trains under torch.profiler for as many seconds as a line of input says, and prints each
operator's self time, as JSON."""

import json
import sys
import time
from itertools import pairwise
from statistics import median

import torch
from torch import nn

torch.set_num_threads(1)
model = nn.Sequential(
    nn.Linear(64, 256),
    nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True),
    nn.Linear(256, 1000),
)
optimizer = torch.optim.AdamW(model.parameters())
batch, labels = torch.randn(32, 64, 64), torch.randint(1000, (32 * 64,))


def train(seconds):
    times = [time.monotonic()]
    while times[-1] <= times[0] + seconds:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch).flatten(0, 1), labels).backward()
        optimizer.step()
        times.append(time.monotonic())
    return {"all": times[-1] - times[0], "step": median(b - a for a, b in pairwise(times))}


train(0)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    print("ready", flush=True)
    whole = train(int(sys.stdin.readline()))
    print("done", flush=True)
    sys.stdin.readline()
operators = {event.key: event.self_cpu_time_total / 1e6 for event in profiler.key_averages()}
print(json.dumps({**operators, **whole}), flush=True)
