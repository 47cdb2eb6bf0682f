"""A plan's bound and its slopes as plain numbers, so that a step of training waits for its device only once.

On tensors the kl inverse and the checks of its inputs are hundreds of operations on single numbers, and each check
makes the host wait. Nothing here is part of a certificate.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...catalog.planning import Plan
from ..estimation.losses import require_unit_range
from ..runtime.devices import float64_device

_LEAST_LOSS = 1e-12  # bounds such as the kl inverse have an infinite slope at a loss of zero
_STEP = 1e-5  # of a difference quotient, against the size of the input


class Tangent(NamedTuple):
    """The bound at one point, and its derivatives in the training loss and in the KL."""

    value: float
    per_loss: float
    per_nat: float


def tangent_of(plan: Plan, n: int, loss: float, kl: float) -> Tangent:
    """One call of the bound, at the point and on each side of it. At the end of a range the quotient is one-sided."""
    loss, kl = min(max(loss, _LEAST_LOSS), 1.0), max(kl, 0.0)
    if kl == np.inf:
        return Tangent(float(plan.bound(n=n, kl=kl, train_loss=loss)), 0.0, 0.0)
    loss_step, kl_step = _STEP * (loss + 1e-3), _STEP * (kl + 1)
    less_loss, more_loss = max(loss - loss_step, _LEAST_LOSS), min(loss + loss_step, 1.0)
    less_kl, more_kl = max(kl - kl_step, 0.0), kl + kl_step
    losses, kls = np.array([loss, less_loss, more_loss, loss, loss]), np.array([kl, kl, kl, less_kl, more_kl])
    value, *around = plan.bound(n=n, kl=kls, train_loss=losses).tolist()
    per_loss = (around[1] - around[0]) / (more_loss - less_loss)
    return Tangent(value, per_loss, (around[3] - around[2]) / (more_kl - less_kl))


def bound_on_host(plan: Plan, n: int, losses: Tensor, kl: Tensor) -> Tensor:
    """The bound at the mean of `losses`, as a differentiable float64 scalar. Losses outside [0, 1] are refused."""
    value: Tensor = _BoundOnHost.apply(losses, kl, plan, n)  # type: ignore[no-untyped-call]
    return value


class _BoundOnHost(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, losses: Tensor, kl: Tensor, plan: Plan, n: int) -> Tensor:
        numbers = torch.stack([losses.mean(), *losses.aminmax(), kl.to(losses.device)])
        loss, lowest, highest, divergence = numbers.cpu().tolist()  # the one transfer
        require_unit_range(lowest, highest)
        ctx.tangent, ctx.bound = tangent_of(plan, n, loss, divergence), partial(plan.bound, n=n)
        ctx.save_for_backward(losses, kl)
        return torch.full((), ctx.tangent.value, dtype=torch.float64, device=float64_device(losses.device))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        losses, kl = ctx.saved_tensors
        if torch.is_grad_enabled():  # a second derivative is wanted, which takes the bound on tensors
            value = ctx.bound(kl=kl, train_loss=losses.mean().clamp_min(_LEAST_LOSS))
            moving = [x for x in (losses, kl) if x.requires_grad]
            slopes = iter(torch.autograd.grad(value, moving, gradient, create_graph=True, allow_unused=True))
            return *(next(slopes) if x.requires_grad else None for x in (losses, kl)), None, None
        # The type changes before the device does, since that may have no float64.
        of_each_loss = (gradient * (ctx.tangent.per_loss / losses.numel())).to(losses.dtype).to(losses.device)
        of_kl = (gradient * ctx.tangent.per_nat).to(kl.dtype).to(kl.device)
        return of_each_loss.expand_as(losses), of_kl, None, None
