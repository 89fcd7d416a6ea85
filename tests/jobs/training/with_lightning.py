"""Trains under Lightning's SimpleProfiler for as many seconds as a line of input says, and prints
the seconds that it measured, as JSON."""

import json
import sys
import tempfile
import time

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.profilers import SimpleProfiler
from torch import nn


class Noise(torch.utils.data.Dataset):
    def __init__(self, length):
        self.length = length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return torch.randn(8, 1024).sort().values.mean(0), index % 10


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 1024), nn.Linear(1024, 10)
        )

    def training_step(self, batch, _):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch, _):
        self.log("loss", nn.functional.cross_entropy(self.net(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


torch.set_num_threads(1)
with tempfile.TemporaryDirectory() as folder:
    profiler = SimpleProfiler(folder, "report")
    model = Classifier()
    loaders = [torch.utils.data.DataLoader(Noise(64 * steps), batch_size=64) for steps in (24, 6)]
    torch.optim.AdamW(model.parameters())  # the first one imports a great deal
    print("ready", flush=True)
    trainer = lightning.Trainer(
        max_time={"seconds": int(sys.stdin.readline())},
        max_epochs=-1,
        profiler=profiler,
        callbacks=[ModelCheckpoint(folder)],
        default_root_dir=folder,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
        enable_model_summary=False,
        logger=False,
    )
    began = time.monotonic()
    trainer.fit(model, *loaders)
    spent = {name: sum(each) for name, each in profiler.recorded_durations.items()}
    spent["all"] = time.monotonic() - began
    print("done", flush=True)
    sys.stdin.readline()
    print(json.dumps(spent), flush=True)
