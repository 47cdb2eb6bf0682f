"""The runs behind the checkpoints of release 0.1.0. Every number is exact, so each machine builds the same tensors."""

import torch
from torch.nn import Linear, ReLU, Sequential

from genbounds import nn

RUNS = {
    "pac_bayes": {},
    "single_draw": {"kind": "single-draw"},
    "held_out": {"kind": "held-out"},
    "recursive": {"kind": "recursive"},
    "best": {"kind": ["pac-bayes", "held-out"]},
    "own_bound": {"bound": "pac_bayes_quadratic", "stochastic": ["2.weight"]},
    "data_free": {"prior_fraction": 0},
}


def spread(count, step):
    """Multiples of 1/64 in [-1, 1]."""
    return (torch.arange(count) * step % 129 - 64) / 64


def data():
    y = torch.arange(200) % 2
    return torch.stack([spread(200, 37) + 1.5 * y - 0.75, spread(200, 53)], dim=1), y


def network():
    model = Sequential(Linear(2, 4), ReLU(), Linear(4, 2))
    for j, weight in enumerate(model.parameters()):
        weight.data = spread(weight.numel(), 29 + 6 * j).reshape(weight.shape) / 2
    return model


def certify(run, checkpoint):
    usual = {"epochs": 4, "slack": 0.05, "device": "cpu", "progress": False}
    return nn.certify(network(), data(), checkpoint=checkpoint, **usual | RUNS[run])
