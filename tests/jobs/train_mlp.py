"""A model so small that each operator is over in microseconds. It says "ready", and trains on."""

import torch
from torch import nn

torch.set_num_threads(1)
model = nn.Sequential(
    nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
)
optimizer = torch.optim.Adam(model.parameters())
inputs, labels = torch.randn(32, 64), torch.randint(10, [32])


def step():
    loss = nn.functional.cross_entropy(model(inputs), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


step()
print("ready", flush=True)
while True:
    step()
