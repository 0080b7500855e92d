#!/usr/bin/env python3
"""Compares the training speed of thumbnet and PyTorch, on one thread each.

    python against_pytorch.py zip.train.gz [path/to/thumbnet]

Both use Adam with weight decay, batches of 64 and an affine warp of half the images, or of 90% for
cnn. The figures are CPU time for each example, so other work on the machine disturbs them little.
"""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time

import torch
from torch import nn
from torch.nn import functional as F

BATCH = 64


class Halving(nn.Module):
    """Stride 2 and same padding, with a bias for each unit and shared or local weights."""

    def __init__(self, channels, side, maps, size, local):
        super().__init__()
        self.size, self.local, self.shape = size, local, (maps, side // 2, side // 2)
        self.padding = ((size - 2) // 2, (size - 1) // 2) * 2
        taps = channels * size * size
        weights = (taps, (side // 2) ** 2) if local else (maps, channels, size, size)
        self.weights = nn.Parameter(torch.randn(weights) / taps**0.5)
        self.bias = nn.Parameter(torch.zeros(self.shape))

    def forward(self, x):
        x = F.pad(x, self.padding)
        if self.local:
            x = (F.unfold(x, self.size, stride=2) * self.weights).sum(1).view(-1, *self.shape)
        else:
            x = F.conv2d(x, self.weights, stride=2)
        return torch.tanh(x + self.bias)


def networks():
    def stage(channels, maps):
        return nn.Conv2d(channels, maps, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()

    def output(inputs):
        return nn.Flatten(), nn.Linear(inputs, 10)

    return {
        "net1": output(256),
        "net2": (nn.Flatten(), nn.Linear(256, 12), nn.Tanh(), *output(12)),
        "net3": (Halving(1, 16, 1, 3, True), Halving(1, 8, 1, 5, True), *output(16)),
        "net4": (Halving(1, 16, 2, 3, False), Halving(2, 8, 1, 5, True), *output(16)),
        "net5": (Halving(1, 16, 2, 3, False), Halving(2, 8, 4, 5, False), *output(64)),
        "cnn": (*stage(1, 8), *stage(8, 32), *stage(32, 48), nn.Dropout(0.2), *output(192)),
    }


def warp(images, share):
    """Varies a share of an epoch's images in one call, which is faster than one for each batch."""
    chosen = torch.rand(len(images)) < share
    matrices = torch.eye(2, 3) + (torch.rand(int(chosen.sum()), 2, 3) - 0.5) * 0.3
    grid = F.affine_grid(matrices, (len(matrices), 1, 16, 16), align_corners=False)
    varied = images.clone()
    varied[chosen] = F.grid_sample(images[chosen] + 1, grid, align_corners=False) - 1
    return varied


def pytorch_epoch(layers, images, labels, share):
    """The seconds of the best epoch, in the better memory layout."""
    times = []
    for layout in (torch.contiguous_format, torch.channels_last):
        net = nn.Sequential(*layers).to(memory_format=layout)
        adam = torch.optim.Adam(net.parameters(), 0.005, weight_decay=1e-4, fused=True)
        for _ in range(3):
            start = time.process_time()
            varied = warp(images, share)
            for batch in torch.randperm(len(images)).split(BATCH):
                adam.zero_grad()
                inputs = varied[batch].to(memory_format=layout)
                F.cross_entropy(net(inputs), labels[batch]).backward()
                adam.step()
            times.append(time.process_time() - start)
    return min(times)


def thumbnet_epoch(thumbnet, name, data):
    """The seconds of a mean epoch, without reading the data and saving the model."""

    def seconds(epochs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with tempfile.TemporaryDirectory() as folder:
            options = f"--epochs {epochs} --batch {BATCH} --augment affine --validation 0".split()
            subprocess.run(
                [thumbnet, "train", name, data, "--out", f"{folder}/model.safetensors", *options],
                env={**os.environ, "RAYON_NUM_THREADS": "1"},
                capture_output=True,
                check=True,
            )
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    epochs = 10 if name == "cnn" else 100
    return (seconds(1 + epochs) - seconds(1)) / epochs


def main(data, thumbnet="thumbnet"):
    torch.set_num_threads(1)
    with gzip.open(data, "rt") as lines:
        rows = torch.tensor([[float(cell) for cell in line.split()] for line in lines])
    images, labels = rows[:, 1:].reshape(-1, 1, 16, 16), rows[:, 0].long()
    print(f"Microseconds for each example, against PyTorch {torch.__version__}")
    for name, layers in networks().items():
        ours = thumbnet_epoch(thumbnet, name, data) / len(rows) * 1e6
        share = 0.9 if name == "cnn" else 0.5
        theirs = pytorch_epoch(layers, images, labels, share) / len(rows) * 1e6
        print(f"{name:4}  thumbnet {ours:6.2f}  PyTorch {theirs:6.2f}  {theirs / ours:4.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
