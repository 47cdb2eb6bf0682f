"""Small models and data for the tests."""

import math

import torch
from torch.nn import Linear, Module, ReLU, Sequential


class Net(Module):
    """A module with the given parts, whose forward pass is `run(self, x)`."""

    def __init__(self, run, **parts):
        super().__init__()
        self.run = run
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.run(self, x)


def linear(weight, bias=None):
    weight = torch.as_tensor(weight, dtype=torch.float32)
    layer = Linear(weight.shape[1], weight.shape[0], bias=bias is not None)
    with torch.no_grad():
        layer.weight.copy_(weight)
        if bias is not None:
            layer.bias.copy_(torch.as_tensor(bias))
    return layer


def mlp():
    return Sequential(Linear(2, 8), ReLU(), Linear(8, 2))


def blobs(n, seed=0):
    """Two unit Gaussians at (±1.5, 0): the least possible error is Φ(−1.5) = 0.0668."""
    generator = torch.Generator().manual_seed(seed)
    y = torch.randint(2, (n,), generator=generator)
    x = torch.randn(n, 2, generator=generator)
    x[:, 0] += 3 * y - 1.5
    return x, y


def exact_risk(x, y, std):
    """Under Gaussian(linear([[-1, 0], [1, 0]]), std), the margin is normal with mean 2 x₀ and variance 2 std² |x|²."""
    return torch.special.ndtr(-(2 * y - 1) * 2 * x[:, 0] / (std * math.sqrt(2) * x.norm(dim=1))).mean().item()
