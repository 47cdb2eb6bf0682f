"""Ordinary SGD on one half of a supersample, and the prior's guess at where it ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import torch
from torch.nn import Module

from ...derive import Refused
from ..data.calling import with_batch_axis
from ..data.examples import Examples, LabelledBatch
from ..laws.gaussian import Gaussian, private_copy, stochastic_parameters
from ..laws.unpriced_state import differences
from ..losses.base import BoundedLoss
from ..runtime.randomness import Stream
from .supersample import Supersample

_STEPS_IN_EPOCH, _SMALLEST_BATCH = 100, 10


@dataclass(frozen=True)
class SGD:
    learning_rate: float
    momentum: float
    batch_size: int | None  # None: a hundredth of the half, so that a step is the same share of an epoch at any n
    loss: BoundedLoss

    def batch_size_for(self, n: int) -> int:
        return min(n, self.batch_size or max(_SMALLEST_BATCH, -(-n // _STEPS_IN_EPOCH)))


class Descent:
    """A copy of `model` in training on `half`, which is all the data that it is given.

    Descents with the same stream visit the pairs in the same order and share their dropout masks. They then differ
    only through the coins, which keeps the divergence small.
    """

    def __init__(self, model: Module, half: Examples, sgd: SGD, stream: Stream) -> None:
        self.network, self.steps = private_copy(model), 0
        self._sgd, self._stream = sgd, stream
        self._weights = list(stochastic_parameters(self.network).values())
        self._device = self._weights[0].device
        self._optimiser = torch.optim.SGD(self._weights, sgd.learning_rate, sgd.momentum)
        self._batches = self._epochs(half)

    @torch.enable_grad()
    def advance_to(self, steps: int) -> None:
        loss = self._sgd.loss.fitting_loss
        for x, y in islice(self._batches, steps - self.steps):
            with (self._stream / f"step {self.steps}").as_global(self._device):
                value = loss(with_batch_axis(self.network(x), len(y)), y).mean()
            if not value.requires_grad:
                raise ValueError("loss must be differentiable in the outputs, as SGD trains on it")
            value.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.steps += 1
        if not all(weight.isfinite().all() for weight in self._weights):
            raise ValueError(f"SGD diverged within {steps} steps; lower learning_rate={self._sgd.learning_rate}")

    def _epochs(self, half: Examples) -> Iterator[LabelledBatch]:
        size = self._sgd.batch_size_for(len(half))
        for epoch in count():
            yield from half.batches(size, self._device, (self._stream / f"epoch {epoch}").generator())


def other_halves(supersample: Supersample, tosses: int, stream: Stream) -> list[Examples]:
    """Both halves of each of some tosses of the prior's own coins.

    To first order a network moves by a sum over the pairs, so the mean over a half and its complement is already the
    mean over all halves. Independent halves would approach that only as one over their number.
    """
    return [half for k in range(tosses) for half in supersample.halves(supersample.toss(stream / f"toss {k}"))]


@torch.no_grad()
def average(model: Module, networks: Sequence[Module]) -> Module:
    """A copy of `model` with the mean of their trained weights."""
    mean = private_copy(model)
    for name, weight in stochastic_parameters(mean).items():
        weight.copy_(torch.stack([network.get_parameter(name) for network in networks]).mean(dim=0))
    return mean


def require_only_weights_learn(model: Module, examples: Examples, sgd: SGD, stream: Stream) -> None:
    """Refuse, after one trial step, what the divergence would refuse after all of them."""
    trial = Descent(model, examples, sgd, stream)
    trial.advance_to(1)
    if names := differences(Gaussian(trial.network, 1.0), Gaussian(model, 1.0)):
        raise Refused(
            f"Training changes {', '.join(names)}, which the divergence does not price, so the picked half could be "
            "stored there for free. Use GroupNorm or LayerNorm in place of BatchNorm, or call .eval() on those layers."
        )
