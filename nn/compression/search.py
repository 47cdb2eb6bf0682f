"""The search for the message with the smallest bound. Every choice that it makes is written in that message."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from ...catalog.certificates import MOST_BITS
from ..data.calling import run_model
from ..estimation.risk import mean_loss
from ..runtime.devices import evaluating
from ..runtime.randomness import Stream
from ..training.loop import StageCheckpoint
from ..training.run_identity import identity_hash, stored_as
from .descent import CompressionGoal, descend
from .message import Message
from .subspace import Decoder

_USUAL_STEPS = 3000
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 60
_MOST_DIMENSIONS = MOST_BITS // 8
_LEAST_GAIN = 0.01  # of the bound, for which one more dimension is tried


@stored_as("CompressionTraining", "epochs", "dimension", "variant")
@dataclass(frozen=True)
class CompressionTraining:
    """By default the epochs come to about 3,000 steps, and the dimension is searched for. See `Message.variant`."""

    epochs: int | None = None
    dimension: int | None = None
    variant: int = 0


def best_message(
    decoder: Decoder,
    goal: CompressionGoal,
    settings: CompressionTraining,
    stream: Stream,
    *,
    progress: bool,
    checkpoints: Callable[[str], StageCheckpoint | None],
) -> str:
    """The bits of the best of the starting network itself, and of one that is trained in each of some dimensions."""
    examples, n = goal.examples, len(goal.examples)
    batch_size = min(max(n // 16, 16), 128)
    usual_epochs = min(max(math.ceil(_USUAL_STEPS / examples.count_batches(batch_size)), _FEWEST_EPOCHS), _MOST_EPOCHS)
    epochs = usual_epochs if settings.epochs is None else settings.epochs
    untrained = Message(variant=settings.variant).bits()
    if not epochs:
        return untrained
    bounds = {untrained: _bound_of(untrained, decoder, goal)}

    @cache
    def bound_in(dimension: int) -> float:
        # A checkpoint's stage has the settings in its name, so that one with other settings is never resumed.
        name = f"compression of {n} in {dimension} by {identity_hash(settings, version=2)[:8]}"
        message = descend(
            decoder,
            goal,
            dimension,
            epochs=epochs,
            batch_size=batch_size,
            stream=stream / str(dimension),
            stage=f"Training in {dimension:,} dimensions" if progress else None,
            checkpoint=checkpoints(name),
        )
        bits = replace(message, variant=settings.variant).bits()
        if len(bits) > MOST_BITS:
            return math.inf
        return bounds.setdefault(bits, _bound_of(bits, decoder, goal))

    if settings.dimension is None:
        most = max(1, min(decoder.size, n // 4, _MOST_DIMENSIONS))  # beyond n/4, the bits alone spoil any bound
        walk_dimensions(bound_in, first=min(round(2 * math.sqrt(n)), most), most=most)
    else:
        bound_in(min(settings.dimension, decoder.size))
    return min(bounds, key=bounds.__getitem__)


def walk_dimensions(bound_in: Callable[[int], float], first: int, most: int) -> None:
    """Halve the dimension for as long as the bound falls, or else double it."""

    def walk(onward: Callable[[int], int]) -> int:
        here = first
        while bound_in(here) * (1 - _LEAST_GAIN) > bound_in(onward(here)):
            here = onward(here)
        return here

    if walk(lambda dimension: max(dimension // 2, 1)) == first:
        walk(lambda dimension: min(2 * dimension, most))


def _bound_of(bits: str, decoder: Decoder, goal: CompressionGoal) -> float:
    network = decoder.network(bits)
    device = next(network.parameters()).device
    with evaluating(device):
        loss = mean_loss(partial(run_model, network), goal.examples, goal.certified, 256, device)
    return goal.bound(loss, len(bits))
