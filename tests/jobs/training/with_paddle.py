"""Trains under paddle.profiler for as many seconds as a line of input says, and prints the seconds
that it measured, as JSON."""

import collections
import json
import sys
import time

import numpy
import paddle
from paddle import nn


class Noise(paddle.io.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        return numpy.sort(numpy.random.rand(8, 1024)).mean(0, "float32"), index % 10


class Head(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(1024, 1024), nn.Linear(1024, 10)

    def forward(self, x):
        return self.second(nn.functional.gelu(self.first(x)))


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(1024, 1024), Head()

    def forward(self, x):
        return self.head(self.body(x))


def add_up(node, spent):
    kind = node.type.name
    if kind in ("Dataloader", "Forward", "Backward", "Optimization"):
        spent[kind] += (node.end_ns - node.start_ns) / 1e9
        return
    for child in node.children_node:
        add_up(child, spent)


def train(seconds):
    began = time.monotonic()
    for x, y in paddle.io.DataLoader(Noise(), batch_size=128, use_buffer_reader=False):
        loss = criterion(net(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if time.monotonic() > began + seconds:
            break
    return time.monotonic() - began


net, criterion = Net(), nn.CrossEntropyLoss()
optimizer = paddle.optimizer.Adam(parameters=net.parameters())
train(0)
with paddle.profiler.Profiler(
    targets=[paddle.profiler.ProfilerTarget.CPU], on_trace_ready=lambda _: None
) as profiler:
    print("ready", flush=True)
    whole = train(int(sys.stdin.readline()))
    print("done", flush=True)
    sys.stdin.readline()
spent = collections.Counter(all=whole)
for root in profiler.profiler_result.get_data().values():
    add_up(root, spent)
print(json.dumps(spent), flush=True)
