"""What the pipeline knows of a loss: its name and range, how to score with it, and what to train on in its place."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor

from ...catalog.certificates import Detail
from ..data.examples import Examples
from ..runtime.devices import in_float64, in_widest_float

LossFunction = Callable[[Tensor, Tensor], Tensor]


class BoundedLoss(ABC):
    """A loss with one value for each example, in `loss_range`.

    The name, the unit, the range and `zero_one` are all that a certificate records, so a name must tell its loss from
    every other, parameters included.
    """

    is_users: ClassVar[bool] = False  # then nothing is known of it, and it is tried on a batch
    label_padding: ClassVar[int | None] = None  # the label of a position that is not scored

    def __init__(
        self, name: str, *, loss_range: tuple[float, float] = (0.0, 1.0), unit: str | None = None, zero_one: bool
    ) -> None:
        self.name, self.loss_range, self.unit, self.zero_one = name, loss_range, unit, zero_one

    def __call__(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The loss of each example, in its own units. It is the top of the range where an output is not finite."""
        values, broken = self.score(outputs, labels)
        return torch.where(broken, self.loss_range[1], in_widest_float(values))

    def __repr__(self) -> str:
        low, high = self.loss_range
        return f"<{self.name}, from {low:g} to {high:g}{'' if self.unit is None else f' {self.unit}'}>"

    @abstractmethod
    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """For each example its loss, and whether its outputs are not finite, in which case the loss means nothing."""

    @abstractmethod
    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        """The examples of the argument `name`, once their labels and one example's outputs suit this loss."""

    @abstractmethod
    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """A differentiable stand-in for the scaled loss of each example, in [0, 1], to train on a bound with."""

    @abstractmethod
    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        """What ordinary training descends the mean of. It need not be bounded."""

    def scaled(self, values: Tensor) -> Tensor:
        """Values of this loss, moved from its range to [0, 1], where the bounds are stated."""
        if self.loss_range == (0, 1):
            return in_widest_float(values)
        low, high = self.loss_range
        # A float32 value at an end of the range may lie just beyond it in float64.
        return ((in_float64(values) - low) / (high - low)).clamp(0, 1)

    @property
    def details(self) -> dict[str, Detail]:
        """What a certificate says of it, beside the range."""
        return {"loss": self.name} if self.unit is None else {"loss": self.name, "unit": self.unit}

    @property
    def identity(self) -> object:
        """What a checkpoint knows it by."""
        return self.name, self.loss_range, self.unit, self.zero_one


def require_labels(name: str, labels: Tensor, is_valid: Tensor, wanted: str) -> None:
    if not is_valid.all():
        place = tuple((~is_valid).nonzero()[0].tolist())
        raise ValueError(
            f"the labels of {name} must be {wanted}, but example {place[0]} has label {labels[place].item()}"
        )


def require_label_for_each_output(loss: BoundedLoss, name: str, labels: Tensor, output_shape: torch.Size) -> None:
    """Axes of length one may differ. Any other difference would be broadcast, or paired wrongly, in silence."""
    if [size for size in labels.shape[1:] if size != 1] != [size for size in output_shape if size != 1]:
        raise ValueError(
            f"the {loss.name} needs a label for each of the model's outputs, but an example of {name} has outputs of "
            f"shape {tuple(output_shape)} and labels of shape {tuple(labels.shape[1:])}"
        )


def as_rows(values: Tensor) -> Tensor:
    """One row for each example."""
    return values.reshape(len(values), -1)


def paired_rows(loss: BoundedLoss, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Both with a row for each example. Their shapes are checked in every batch, as they may change."""
    require_label_for_each_output(loss, "the batch", labels, outputs.shape[1:])
    return as_rows(outputs), as_rows(labels)


def read_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, got {value!r:.80}")
    if not (value.strip() and value.isprintable() and len(value) <= 200):
        raise ValueError(f"{name} must be one line of 1 to 200 printable characters, got {value!r:.80}")
    return value
