"""Muon for convolution kernels: momentum whose update is made nearly orthogonal, so weak directions move too.

`torch.optim.Muon` takes matrices only, and computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

# The quintic of torch.optim.Muon: steep at zero, at the price of singular values that settle only near 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 3


class Muon(Optimizer):
    """Nesterov momentum with decoupled weight decay. A kernel counts as a matrix with one row an output channel."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, momentum: float = 0.8, weight_decay: float = 0.03) -> None:
        super().__init__(kernels, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.mul_(group["momentum"]).add_(kernel.grad)
                update = orthogonalised(kernel.grad.add(velocity, alpha=group["momentum"]).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with the singular values pushed towards 1 by Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC), x, beta=_LINEAR)
    return x
