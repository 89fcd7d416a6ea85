"""A stand-in for a training job that needs nothing but Python: it loads, computes and saves."""

import hashlib
import math
import os
import random
import time
import zlib

FEATURES, BATCH, LONGEST_RUN = 48, 64, 3600


class Dataset:
    def __init__(self):
        self.shard = zlib.compress(bytes(random.getrandbits(4) for _ in range(400_000)))

    def decode(self):
        return zlib.decompress(self.shard)

    def augment(self, row):
        noise = os.urandom(8192)
        return [value / 16 + (noise[i] - 128) / 4096 for i, value in enumerate(row)]

    def next_batch(self):
        data = self.decode()
        starts = random.sample(range(len(data) - FEATURES), BATCH)
        rows = [self.augment(data[start : start + FEATURES]) for start in starts]
        return [(row, float(row[0] > row[1])) for row in rows]


class Model:
    def __init__(self):
        self.weights = [0.0] * FEATURES

    def forward(self, row):
        return 1 / (1 + math.exp(-sum(w * x for w, x in zip(self.weights, row))))

    def backward(self, row, error):
        self.weights = [w - 0.01 * error * x for w, x in zip(self.weights, row)]


def save_checkpoint(model):
    return hashlib.sha256(zlib.compress(repr(model.weights).encode() * 100, 9)).digest()


def train():
    dataset, model = Dataset(), Model()
    deadline = time.monotonic() + LONGEST_RUN
    while time.monotonic() < deadline:
        for row, label in dataset.next_batch() * 6:
            model.backward(row, model.forward(row) - label)
        save_checkpoint(model)


train()
