"""The checks that come before any training, so that no training is lost to a refusal."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ..data.examples import (
    AS_GIVEN,
    Batching,
    Examples,
    LabelledData,
    Split,
    read_examples,
    read_test_examples,
)
from ..data.inputs import as_tensor
from ..estimation.losses import validate_for_loss
from ..laws.gaussian import Gaussian, placement, private_copy
from ..losses.base import BoundedLoss
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from ..training.prior import prior_around


def validate_inputs(
    trial: Module,
    data: LabelledData,
    test_data: LabelledData | None,
    loss: BoundedLoss,
    stream: Stream,
    *,
    has_split: bool,
    reading: Batching = AS_GIVEN,
) -> tuple[Examples, Examples | None, Sampler]:
    """The examples, the test examples and a trial sampler, from a copy of the model that is then thrown away."""
    law = trial if isinstance(trial, Gaussian) else trial_law(trial)
    _, dtype = placement(law)
    examples = read_examples("data", data, dtype, may_repeat=has_split, reading=reading, model=law.model)
    test = None
    if test_data is not None:
        test = read_test_examples(test_data, examples, dtype, reading, law.model)
    sampler = Sampler(law, examples, stream / "probe")
    examples = validate_for_loss(loss, sampler, examples, "data", stream / "loss")
    if test is not None:
        test = validate_for_loss(loss, sampler, test, "test_data", stream / "loss")
    return examples, test, sampler


def given_split(examples: Examples, split: Any, stream: Stream) -> Split:
    """The user's two lists of indices. The bound's are shuffled, since a recursion cuts them into chunks."""
    if not isinstance(split, tuple | list) or len(split) != 2:
        raise TypeError(f"split must be a pair (the prior's indices, the bound's indices), got {split!r:.80}")
    prior, bound = (_indices(name, part, len(examples)) for name, part in zip(("prior", "bound"), split, strict=True))
    if not len(bound):
        raise ValueError("split leaves no examples for the bound; its second part needs at least one index")
    return Split(examples.take(prior), examples.take(bound[torch.randperm(len(bound), generator=stream.generator())]))


def _indices(part: str, values: object, count: int) -> Tensor:
    indices = as_tensor(f"the {part}'s indices in split", values).cpu()
    if indices.ndim != 1 or (len(indices) and (indices.is_floating_point() or indices.dtype == torch.bool)):
        raise TypeError(
            f"the {part}'s indices in split must be a list of integers, got shape {tuple(indices.shape)} and type "
            f"{indices.dtype}; for a mask, take .nonzero().flatten()"
        )
    indices = indices.long()
    outside = indices[(indices < 0) | (indices >= count)]
    if len(outside):
        raise ValueError(f"the {part}'s indices in split must be from 0 to {count - 1}, got {int(outside[0])}")
    return indices


def trial_law(network: Module) -> Gaussian:
    """Some Gaussian around the network, even a frozen one, on which to run the checks of a Sampler."""
    if not any(weight.requires_grad for weight in network.parameters()):
        network = private_copy(network)
        for weight in network.parameters():
            weight.requires_grad_(weight.is_floating_point())
    return prior_around(network, 0.01)
