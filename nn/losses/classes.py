"""Errors of a classifier that gives a score to each class, and the default loss, which takes one logit too."""

import torch
from torch import Tensor

from ...numeric.arguments import integer
from ..data.examples import Examples, with_class_labels
from ..runtime.devices import in_widest_float
from .base import BoundedLoss
from .binary import ZERO_ONE_NAME, Decisions, one_logit
from .scores import (
    as_logits,
    at_label,
    capped_surprise,
    cross_entropy,
    in_pieces,
    misses_top,
    not_finite,
    standardised,
    without_broken,
)


class TopK(BoundedLoss):
    """1 unless the true class is among the k best, however ties are broken."""

    def __init__(self, k: int) -> None:
        super().__init__(ZERO_ONE_NAME if k == 1 else f"top-{k} error", zero_one=True)
        self.k = k

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        missed = in_pieces(lambda scores, y: misses_top(scores, y, self.k), outputs, labels)
        return missed, not_finite(outputs, may_mask=True)

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        if self.k > 1 and (len(output_shape) != 1 or output_shape[0] <= self.k):
            raise ValueError(
                f"the {self.name} needs a model with one score for each of more than {self.k} classes, but its output "
                f"for an example has shape {tuple(output_shape)}"
            )
        return with_class_labels(name, examples, count_classes(output_shape))

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        broken = not_finite(outputs, may_mask=True)
        return class_surrogate(without_broken(outputs, broken), labels, self.k).masked_fill(broken, 1.0)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        return cross_entropy(as_logits(outputs), labels, label_smoothing)


class ClassError(BoundedLoss):
    """What `loss=None` means: the error of the top class, or of the sign if there is only one output."""

    def __init__(self) -> None:
        super().__init__(ZERO_ONE_NAME, zero_one=True)
        self._of_classes, self._of_logit = TopK(1), one_logit()

    def __reduce__(self) -> str:
        return "ZERO_ONE"  # there is only one

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.for_shape(outputs.shape[1:]).score(outputs, labels)

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        return self.for_shape(output_shape).checked(name, examples, output_shape)

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self.for_shape(outputs.shape[1:]).surrogate_losses(outputs, labels)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        return self.for_shape(outputs.shape[1:]).fitting_loss(outputs, labels, label_smoothing)

    @property
    def identity(self) -> object:
        return None  # as in every stored checkpoint

    def for_shape(self, output_shape: torch.Size) -> BoundedLoss:
        return self._of_logit if output_shape.numel() == 1 else self._of_classes


ZERO_ONE = ClassError()


def as_decisions(loss: BoundedLoss, outputs: Tensor) -> Decisions | None:
    """The loss, if it compares these outputs with a threshold."""
    loss = loss.for_shape(outputs.shape[1:]) if isinstance(loss, ClassError) else loss
    return loss if isinstance(loss, Decisions) else None


def class_surrogate(outputs: Tensor, labels: Tensor, k: int = 1) -> Tensor:
    """A smooth stand-in for the top-k error: a capped cross-entropy of standardised scores, in [0, 1]."""
    scores = standardised(in_widest_float(outputs))
    if k > 1:  # the true class need not beat its k − 1 best rivals
        rivals = scores.detach().scatter(-1, labels.long().unsqueeze(-1), -torch.inf)
        scores = scores.scatter(-1, rivals.topk(k - 1).indices, -1e30)
    return capped_surprise(at_label(scores.softmax(dim=-1), labels))


def count_classes(output_shape: torch.Size) -> int:
    if len(output_shape) != 1 or output_shape[0] < 2:
        raise ValueError(
            f"the 0-1 loss needs a model with one score for each of two or more classes, but its output for an "
            f"example has shape {tuple(output_shape)}; flatten it, or choose a loss from nn.losses, such as "
            "next_token_error() for a language model"
        )
    return output_shape[0]


def top_k(k: int) -> BoundedLoss:
    """The top-k error, which is 1 if k other classes score at least as high as the true one, and otherwise 0.

    So a tie counts against the model. A score of −inf masks its class. Training descends the cross-entropy.

    Args:
        k: how many guesses the model has. It needs more classes than that.

    Returns:
        The loss, to be given as `loss=`.

    Raises:
        TypeError: if `k` is not an integer.
        ValueError: if `k` is less than 1.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> nn.losses.top_k(2)(torch.tensor([[3.0, 2.0, 1.0], [3.0, 2.0, 1.0]]), torch.tensor([1, 2])).tolist()
        [0.0, 1.0]
    """
    return TopK(integer("k", k, minimum=1))
