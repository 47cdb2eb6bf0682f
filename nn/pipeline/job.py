"""What every step of a certification shares, and the checks that come before any training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.certificates import Detail
from ..data.examples import Examples, LabelledData, Split, read_examples, with_class_labels
from ..data.inputs import TensorOrArray, as_tensor
from ..estimation.losses import LossFunction, count_classes, require_loss, validate_for_loss, zero_one
from ..laws.gaussian import Gaussian, placement, private_copy
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from ..training.checkpoint import Checkpoint
from ..training.loop import StageCheckpoint
from ..training.prior import prior_around

Indices: TypeAlias = Sequence[int] | TensorOrArray


@dataclass(frozen=True, eq=False)
class Job:
    """`loss` is None for the 0-1 loss."""

    parts: Split
    test: Examples | None
    loss: LossFunction | None
    stream: Stream
    progress: bool
    has_baseline: bool
    checkpoint: Checkpoint | None = None
    details: Mapping[str, Detail] = field(default_factory=dict)

    @property
    def scored(self) -> LossFunction:
        return self.loss or zero_one

    def stage(self, title: str) -> str | None:
        return title if self.progress else None

    def memory(self, name: str) -> StageCheckpoint | None:
        return None if self.checkpoint is None else self.checkpoint.stage(name)


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """What is measured, once it is final: the prior and each posterior, or one network, or both for a single draw."""

    laws: tuple[Gaussian, ...] = ()
    network: Module | None = None
    sizes: tuple[int, ...] = ()  # in a recursion: how many of the bound's examples, from the end, each stage has
    slack: float = 0.005
    details: Mapping[str, Detail] = field(default_factory=dict)


def probe(network: Module, examples: Examples, stream: Stream) -> Sampler:
    """Whatever a randomised network is refused for, such as outputs that mix examples, one network is refused for."""
    return Sampler(_any_law(network), examples, stream)


def validate_inputs(
    trial: Module,
    data: LabelledData,
    test_data: LabelledData | None,
    loss: LossFunction | None,
    stream: Stream,
    *,
    has_split: bool,
) -> tuple[Examples, Examples | None, Sampler]:
    """Refuse now, on a copy that is thrown away, whatever would be refused after training."""
    require_loss(loss)
    law = trial if isinstance(trial, Gaussian) else _any_law(trial)
    dtype = placement(law)[1]
    examples = read_examples("data", data, dtype, may_repeat=has_split)
    test = None if test_data is None else read_examples("test_data", test_data, dtype, like=examples)
    if test is not None and test.layout != examples.layout:
        raise ValueError(f"test_data must have inputs like those of data, {examples.layout}, got {test.layout}")
    sampler = Sampler(law, examples, stream / "probe")
    examples = validate_for_loss(loss, sampler, examples, "data", stream / "loss")
    return (
        examples,
        None if test is None else validate_for_loss(loss, sampler, test, "test_data", stream / "loss"),
        sampler,
    )


def training_loss(
    loss: LossFunction | None, sampler: Sampler, examples: Examples, stream: Stream
) -> tuple[bool, LossFunction | None]:
    """Whether there is a loss to descend, and which. None is the cross-entropy, for a loss without a gradient too."""
    if loss is None:
        return True, None
    x, y = examples.draw(2, stream.generator()).load(sampler.device)
    if loss(sampler(x, stream.generator(sampler.device)).clone().requires_grad_(), y).requires_grad:
        return True, loss
    try:
        with_class_labels("data", examples, count_classes(sampler.output_shape))
    except ValueError:
        return False, None
    return examples.y.dtype == torch.int64, None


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
    if len(outside := indices[(indices < 0) | (indices >= count)]):
        raise ValueError(f"the {part}'s indices in split must be from 0 to {count - 1}, got {int(outside[0])}")
    return indices


def _any_law(network: Module) -> Gaussian:
    if not any(weight.requires_grad for weight in network.parameters()):
        network = private_copy(network)
        for weight in network.parameters():
            weight.requires_grad_(weight.is_floating_point())
    return prior_around(network, 0.01)
