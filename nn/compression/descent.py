"""Training in a subspace of a given dimension, on the loss and on the length of the message together.

The coordinates start as real numbers, shaken by noise of the size of rounding. Then they are fixed at whole numbers one
after another, and those that are still free make up for the rounding of the rest. The bound holds for all messages at
once, so nothing here can make a certificate false, and none of it is part of a file format.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter

from ...catalog.planning import Plan
from ..data.calling import with_batch_axis
from ..data.examples import Examples
from ..data.inputs import count_rows, map_inputs
from ..estimation.losses import example_losses
from ..laws.gaussian import call_with, private_copy
from ..losses.base import BoundedLoss, LossFunction
from ..losses.scores import as_logits
from ..runtime.randomness import Stream
from ..training.loop import StageCheckpoint, train_epochs, zero_non_finite_gradients
from .message import Message
from .subspace import MOST_HALF_OCTAVES, Decoder, unit_of

_FIXING = 0.4, 0.95  # the shares of training at which the first and the last coordinate are fixed
_NOISE = 0.6  # in steps. It is less than rounding adds, as the free coordinates undo some of that
_LEARNING_RATE, _SCALE_LEARNING_RATE = 0.25, 0.04  # in steps, and in half octaves
_USUAL_BITS = 2.5  # of a coordinate, once it is trained
_STEPS_BETWEEN_PRICES = 20
_FIRST_STEPS = range(-2, -41, -2)
_LARGEST_EXPONENT = MOST_HALF_OCTAVES / 2


@dataclass(frozen=True, eq=False)
class CompressionGoal:
    """What is minimised: the plan's bound on the `certified` loss, for which the smooth `fitting` loss stands in.

    A loss that `is_scale_free` ignores the size of the outputs, so training may rescale them and no bit pays for it.
    """

    plan: Plan
    examples: Examples
    certified: BoundedLoss
    fitting: LossFunction
    is_scale_free: bool

    def bound(self, loss: float, bits: float) -> float:
        n = len(self.examples)
        loss = round(loss * n) / n if self.certified.zero_one else loss  # a bound may count the errors
        return float(self.plan.bound(n=n, kl=bits * math.log(2), train_loss=min(loss, 1.0)))

    def price_of_a_bit(self, loss: float, dimension: int) -> float:
        """The certified loss that raises the bound as much as one more bit does.

        It is taken at the length that the message will have. At the present one, which starts at nothing, a bit would
        be so dear that nothing is learnt. And it is taken at a loss of at most a half, as a bound of 1 has no slope.
        """
        n = len(self.examples)
        loss, bits = min(round(loss * n), n // 2) / n, min(_USUAL_BITS * dimension, n / 2)
        here = self.bound(loss, bits)
        per_bit, per_error = self.bound(loss, bits + 1) - here, self.bound(loss + 1 / n, bits) - here
        return (per_bit / per_error if per_error > 0 else 1.0) / n


def descend(
    decoder: Decoder,
    goal: CompressionGoal,
    dimension: int,
    *,
    epochs: int,
    batch_size: int,
    stream: Stream,
    stage: str | None,
    checkpoint: StageCheckpoint | None,
) -> Message:
    """A message with this many coordinates and a small bound."""
    network, examples = _SubspaceNetwork(decoder, dimension), goal.examples
    steps_per_epoch = examples.count_batches(batch_size)
    probe = examples.draw(examples.capped(batch_size), (stream / "probe").generator())
    with torch.no_grad(), (stream / "first step").as_global(network.device):
        x, y = probe.load(network.device)
        first_step = _first_step(network, x, lambda outputs: goal.fitting(outputs, y).mean())
    draft = _DraftMessage(dimension, len(network.starts), first_step).to(network.device)
    done = 0

    def before_step(step: int) -> None:
        nonlocal done
        done = step
        draft.fix(step / (epochs * steps_per_epoch))

    def backward(x: Any, y: Tensor) -> None:
        coordinates = draft.coordinates()
        noise = _NOISE * (torch.rand_like(coordinates) - 0.5) * ~draft.is_fixed
        outputs = network(coordinates + noise, draft.exponents(), x)
        sharpened = as_logits(outputs) * 2 ** (draft.sharpness / 2) if goal.is_scale_free else outputs
        fitting = goal.fitting(sharpened, y).mean()
        with torch.no_grad():
            losses = torch.stack([example_losses(goal.certified, outputs, y).mean().float(), fitting.float()])
            draft.recent_losses.lerp_(losses.nan_to_num(1.0, 1.0, 0.0), max(0.02, 1 / (done + 1)))
            if done % _STEPS_BETWEEN_PRICES == 0:
                draft.price.fill_(_price_in_fitting_loss(goal, dimension, *draft.recent_losses.tolist()))
        bits = _estimated_bits(coordinates) + _estimated_bits(draft.offsets)
        (fitting + draft.price * bits).backward()  # type: ignore[no-untyped-call]
        zero_non_finite_gradients(draft)

    scales = [draft.step, draft.offsets, draft.fineness, draft.sharpness]
    groups = [{"params": [draft.latent], "lr": _LEARNING_RATE}, {"params": scales, "lr": _SCALE_LEARNING_RATE}]
    train_epochs(
        draft,
        [torch.optim.Adam(groups, betas=(0.9, 0.99), eps=1e-12, fused=True)],
        backward,
        lambda shuffle: examples.batches(batch_size, network.device, shuffle),
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        stream=stream,
        stage=stage,
        checkpoint=checkpoint,
        rise=0.03,
        before_step=before_step,
    )
    return draft.message()


class _SubspaceNetwork:
    """What the decoder computes, for real coordinates and steps, on the model's device and with gradients."""

    def __init__(self, decoder: Decoder, dimension: int) -> None:
        self._model = private_copy(decoder.start).eval().requires_grad_(False)
        self.starts = [self._model.get_parameter(name) for name in decoder.tensors]
        self.dimension, self.device = dimension, self.starts[0].device
        self._places, self._signs = (torch.from_numpy(part).to(self.device) for part in decoder.projection(dimension))
        self._units = torch.tensor([unit_of(start) for start in self.starts], device=self.device)

    def __call__(self, coordinates: Tensor, exponents: Tensor, x: Any) -> Tensor:
        sizes = [start.numel() for start in self.starts]
        moves = torch.split(coordinates.index_select(0, self._places) * self._signs, sizes)
        steps = _smooth_step_size(self._units + exponents).unbind()
        weights = {
            id(start): start + (step * move).view(start.shape)
            for start, step, move in zip(self.starts, steps, moves, strict=True)
        }
        return with_batch_axis(call_with(self._model, weights, x), count_rows(x))


class _DraftMessage(Module):
    """A message that is being learnt, and all else that a checkpoint must keep. Every scale is in half octaves.

    `fineness` makes the steps smaller and the coordinates larger, and so trades noise against bits while the weights
    stay. Without it, all the coordinates would have to move together, which takes them far longer.
    """

    is_fixed: Tensor
    fixed_coordinates: Tensor
    are_steps_fixed: Tensor
    fixed_scales: Tensor
    recent_losses: Tensor
    price: Tensor

    def __init__(self, dimension: int, tensors: int, step: int) -> None:
        super().__init__()
        self.latent = Parameter(torch.zeros(dimension, dtype=torch.float32))
        self.offsets = Parameter(self.latent.new_zeros(tensors))
        self.step, self.fineness, self.sharpness = (Parameter(self.latent.new_full((), x)) for x in (step, 0, 0))
        self.register_buffer("is_fixed", torch.zeros(dimension, dtype=torch.bool))
        self.register_buffer("fixed_coordinates", self.latent.new_zeros(dimension))
        self.register_buffer("are_steps_fixed", torch.tensor(False))
        self.register_buffer("fixed_scales", self.latent.new_zeros(1 + tensors))
        self.register_buffer("recent_losses", self.latent.new_zeros(2))
        self.register_buffer("price", self.latent.new_zeros(()))

    def coordinates(self) -> Tensor:
        fineness = torch.where(self.are_steps_fixed, self.fixed_scales[0], self.fineness)
        return torch.where(self.is_fixed, self.fixed_coordinates, self.latent * 2 ** (fineness / 2))

    def exponents(self) -> Tensor:
        """The step of each tensor, against its unit."""
        free = (self.step + self.offsets - self.fineness).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        return torch.where(self.are_steps_fixed, self.fixed_scales[1:], free)

    @torch.no_grad()
    def fix(self, elapsed: float) -> None:
        """Fix as much as is due after this share of training: first all the steps, then the nearest coordinates."""
        first, last = _FIXING
        if elapsed < first:
            return
        common = self.step - self.fineness
        # Rounded apart, so that offsets near zero stay there and cost nothing.
        exponents = (common.round() + self.offsets.round()).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        scales = torch.cat([self.fineness.view(1), exponents])
        self.fixed_scales.copy_(torch.where(self.are_steps_fixed, self.fixed_scales, scales))
        self.are_steps_fixed.fill_(True)
        coordinates = self.coordinates()
        distance = (coordinates - coordinates.round()).abs().masked_fill(self.is_fixed, -1)
        due = int(len(distance) * min(1.0, (elapsed - first) / (last - first)))
        self.fixed_coordinates.copy_(coordinates.round())
        self.is_fixed.index_fill_(0, distance.topk(due, largest=False, sorted=False).indices, True)

    def message(self) -> Message:
        self.fix(1.0)
        coordinates, exponents = (tuple(map(int, x.tolist())) for x in (self.fixed_coordinates, self.fixed_scales[1:]))
        step = median_low(exponents)
        offsets = tuple(exponent - step for exponent in exponents)
        return Message(coordinates, step, offsets if any(offsets) else ())


def _first_step(network: _SubspaceNetwork, x: Any, loss: Callable[[Tensor], Tensor]) -> int:
    """The largest at which a random move adds at most half to the loss. A trained network needs a small one."""
    direction = torch.randn(network.dimension, device=network.device, dtype=torch.float32)

    def loss_at(coordinates: Tensor, step: int) -> float:
        return float(loss(network(coordinates, direction.new_full((), step), map_inputs(torch.clone, x))))

    at_start = loss_at(0 * direction, 0)
    return next((k for k in _FIRST_STEPS if loss_at(direction, k) <= at_start + abs(at_start) / 2), _FIRST_STEPS[-1])


def _price_in_fitting_loss(goal: CompressionGoal, dimension: int, certified: float, fitting: float) -> float:
    """The two losses are taken to fall in proportion. One error's worth keeps their ratio finite."""
    least = 1 / len(goal.examples)
    return goal.price_of_a_bit(certified + least, dimension) * (abs(fitting) + least) / (certified + least)


def _estimated_bits(entries: Tensor) -> Tensor:
    """The entropy of rounded Gaussians of this size, smoothed so that zeros cost nothing."""
    return len(entries) / 2 * torch.log2(1 + 2 * math.pi * math.e * entries.square().mean())


def _smooth_step_size(half_octaves: Tensor) -> Tensor:
    """`step_size` at whole numbers, and linear between them."""
    octaves = (half_octaves / 2).floor()
    return 2**octaves * (1 + half_octaves / 2 - octaves)
