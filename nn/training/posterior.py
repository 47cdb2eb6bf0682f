"""Posteriors: trained on the bound itself, and compared by it.

A PAC-Bayes bound holds for all posteriors at once, so nothing here costs any δ, as long as the draws of the final
estimate are made afterwards.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...catalog.planning import Plan
from ..data.examples import Examples
from ..estimation.risk import mean_loss
from ..laws.divergence import kl
from ..laws.gaussian import Gaussian, placement, private_copy
from ..losses.base import BoundedLoss
from ..losses.classes import ZERO_ONE
from ..runtime.devices import evaluating
from ..runtime.randomness import Stream
from .loop import StageCheckpoint, train_epochs, zero_non_finite_gradients
from .objective import PlannedObjective
from .run_identity import stored_as


@stored_as("PosteriorTraining", "epochs", "batch_size", "learning_rate")
@dataclass(frozen=True)
class PosteriorTraining:
    """One cycle of Adam. The learning rate is in units of the prior's std, the scale on which the KL charges."""

    epochs: int = 5
    batch_size: int = 128
    learning_rate: float = 0.01


@dataclass(frozen=True)
class PosteriorCandidate:
    """A posterior and its prior, with rough values of the risk and the bound that serve only to choose."""

    q: Gaussian
    p: Gaussian
    risk: float
    bound: float


def train_posterior(
    p: Gaussian,
    examples: Examples,
    plan: Plan,
    settings: PosteriorTraining,
    stream: Stream,
    stage: str | None,
    *,
    loss: BoundedLoss = ZERO_ONE,
    checkpoint: StageCheckpoint | None = None,
) -> Gaussian:
    """Start from the prior and descend the bound."""
    q = private_copy(p)
    device, _ = placement(q)
    objective = PlannedObjective(plan, q, p, len(examples), loss)
    groups = [
        {"params": [mean], "lr": settings.learning_rate * float(p.log_std[name].detach().mean().exp())}
        for name, mean in q.mean.items()
    ]
    optimiser = torch.optim.Adam(
        [*groups, {"params": list(q.log_std.values()), "lr": settings.learning_rate}], eps=1e-12, fused=True
    )

    def backward(x: Any, y: Tensor) -> None:
        objective(x, y).backward()
        zero_non_finite_gradients(q)

    train_epochs(
        q,
        [optimiser],
        backward,
        lambda shuffle: examples.batches(settings.batch_size, device, shuffle),
        epochs=settings.epochs,
        steps_per_epoch=examples.count_batches(settings.batch_size),
        stream=stream,
        stage=stage,
        checkpoint=checkpoint,
    )
    return q


def rate_posterior(
    q: Gaussian, p: Gaussian, examples: Examples, plan: Plan, stream: Stream, loss: BoundedLoss = ZERO_ONE
) -> PosteriorCandidate:
    """Estimate the bound cheaply, with one draw a batch. On one stream, candidates share their noise."""
    device, _ = placement(q)
    generator = stream.generator(device)
    batch_size = max(2, min(128, len(examples) // 32))
    with evaluating(device):
        risk = mean_loss(lambda x: q(x, generator=generator), examples, loss, batch_size, device)
        return PosteriorCandidate(q, p, risk, float(plan.bound(n=len(examples), kl=float(kl(q, p)), train_loss=risk)))
