"""Says "ready"; then for each line of input trains for that many steps on the GPU. A line that
begins with "profile" does so under torch.profiler, and prints the launches that it counted."""

import sys

import torch

model = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda()
optimizer = torch.optim.AdamW(model.parameters())


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.ones(8, 64, 256).cuda()).square().mean().backward()  # @step
        optimizer.step()
    torch.cuda.synchronize()


def count_kernels(steps):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        train(steps)
    on_gpu = (e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA)
    return sum(not event.name.startswith(("Memcpy", "Memset")) for event in on_gpu)


train(3)
print("ready", flush=True)
for line in sys.stdin:
    work = count_kernels if line.startswith("profile") else train
    print(work(int(line.split()[-1])), flush=True)
