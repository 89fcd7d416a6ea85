"""Trains under torch.profiler for as many seconds as a line of input says, and prints each
operator's self time, as JSON."""

import json
import sys
import time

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
    began = now = time.monotonic()
    while now <= began + seconds:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch).flatten(0, 1), labels).backward()
        optimizer.step()
        now = time.monotonic()
    return {"all": now - began}


train(0)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    print("ready", flush=True)
    whole = train(int(sys.stdin.readline()))
    print("done", flush=True)
    sys.stdin.readline()
operators = {event.key: event.self_cpu_time_total / 1e6 for event in profiler.key_averages()}
print(json.dumps({**operators, **whole}), flush=True)
