"""Trains a small transformer on random data, on the CPU, until it is stopped."""

import argparse

import torch
from torch import nn

VOCABULARY, WIDTH, LENGTH, BATCH = 1000, 256, 64, 16


class TinyTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens):
        return self.head(self.encoder(self.embed(tokens)))


def train_step(model, optimizer):
    tokens = torch.randint(VOCABULARY, (BATCH, LENGTH))
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, help="default: PyTorch's own")
    threads = parser.parse_args().threads
    if threads:
        torch.set_num_threads(threads)
    model = TinyTransformer()
    optimizer = torch.optim.AdamW(model.parameters())
    train_step(model, optimizer)
    print("ready", flush=True)
    while True:
        train_step(model, optimizer)


if __name__ == "__main__":
    main()
