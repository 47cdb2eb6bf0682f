"""Yes-or-no decisions, each made by comparing one output with a threshold."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...numeric import arguments
from ..data.examples import Examples
from ..runtime.devices import in_widest_float
from .base import BoundedLoss, as_rows, paired_rows, require_label_for_each_output, require_labels
from .scores import SHARPNESS, at_least_float32, capped_surprise, root_mean_square, without_broken

ZERO_ONE_NAME = "0-1 loss"
_MASK = -1e4  # to training, a logit this low is a mask


class Decisions(BoundedLoss):
    """The share of an example's decisions that are wrong. An output above the threshold says yes, as does a label 1."""

    def __init__(self, name: str, threshold: float | None, probability: bool, *, zero_one: bool) -> None:
        if not isinstance(probability, bool):
            raise TypeError(f"probability must be True or False, got {probability!r:.80}")
        read = arguments.probability if probability else arguments.number
        usual = 0.5 if probability else 0.0
        self.threshold, self.probability = usual if threshold is None else read("threshold", threshold), probability
        if probability or self.threshold != usual:
            name += f" at a {'probability' if probability else 'logit'} of {self.threshold!r}"
        super().__init__(name, zero_one=zero_one)

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        self._require_outputs(outputs.shape[1:])
        outputs, labels = paired_rows(self, outputs.detach(), labels)
        outputs = in_widest_float(outputs)  # or the threshold would be rounded to their type
        # An output at the threshold is wrong for either label, so the loss holds for any way of breaking ties.
        is_wrong = torch.where(labels > 0, outputs <= self.threshold, outputs >= self.threshold)
        return in_widest_float(is_wrong).mean(dim=1), _not_finite(outputs)

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        self._require_outputs(output_shape)
        y = examples.y
        require_label_for_each_output(self, name, y, output_shape)
        no = -1 if y.dtype.is_signed and (y == -1).any() else 0
        wanted = "0 and 1, or −1 and 1, as each output of the model is the logit of one yes-or-no decision"
        wanted += " (for a regression, give a loss such as nn.losses.absolute_error)"
        require_labels(name, y, (y == no) | (y == 1), wanted)
        return examples

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        outputs, labels = paired_rows(self, outputs, labels)
        broken = _not_finite(outputs)
        logits = in_widest_float(self._logits(without_broken(outputs, broken)))
        is_yes, is_masked = labels > 0, logits == _MASK
        boundary = math.log(self.threshold / (1 - self.threshold)) if self.probability else self.threshold
        margins = (torch.where(is_yes, 1, -1) * (logits - boundary)).masked_fill(is_masked, 0)
        # This is the surrogate of two classes that score ±margin/2.
        right = (2 * SHARPNESS * margins / root_mean_square(margins)).sigmoid()
        return capped_surprise(torch.where(is_masked, ~is_yes, right)).mean(dim=1).masked_fill(broken, 1.0)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        # Smoothing would move probabilities across any threshold but the usual one.
        smoothing = label_smoothing if self.threshold == (0.5 if self.probability else 0.0) else 0.0
        logits = self._logits(outputs)
        targets = (1 - smoothing) * (as_rows(labels) > 0).to(logits.dtype) + smoothing / 2
        return F.binary_cross_entropy_with_logits(logits, targets)

    @property
    def is_sign(self) -> bool:
        """Whether each decision is the sign of a logit."""
        return not self.probability and self.threshold == 0

    @property
    def maker(self) -> str:
        """The function of `nn.losses` that gives it, for a message."""
        return "one_logit" if self.zero_one else "hamming"

    def doubt(self, lowest: float, highest: float) -> str | None:
        """A warning, if outputs that span this range look like the other kind: probabilities, or logits."""
        span = f"The model's outputs go from {lowest:.3g} to {highest:.3g}"
        if self.is_sign and 0 <= lowest <= highest <= 1:
            return (
                f"{span}, and are taken for logits, so it never says no. If they are probabilities, give "
                f"loss=nn.losses.{self.maker}(probability=True)."
            )
        if self.probability and (lowest < 0 or highest > 1):
            return f"{span}, but are taken for probabilities. If they are logits, leave out probability=True."
        return None

    def _require_outputs(self, output_shape: torch.Size) -> None:
        """A mean over several decisions would not be 0 or 1."""
        if self.zero_one and output_shape.numel() != 1:
            raise ValueError(
                f"one_logit needs a model with one output, but its output for an example has shape "
                f"{tuple(output_shape)}; leave out loss for a score a class, or use nn.losses.hamming() for many labels"
            )

    def _logits(self, outputs: Tensor) -> Tensor:
        outputs = at_least_float32(as_rows(outputs))
        return outputs.logit(eps=1e-7) if self.probability else outputs.clamp_min(_MASK)


def _not_finite(outputs: Tensor) -> Tensor:
    """A logit of −inf is a mask, which says no."""
    return ~(as_rows(outputs.detach()).amax(dim=1) < torch.inf)


def one_logit(threshold: float | None = None, *, probability: bool = False) -> BoundedLoss:
    """The 0-1 loss of a binary classifier with one output, which says yes if that is above `threshold`.

    The labels are 0 and 1, −1 and 1, or Booleans. An output at the threshold is an error. With its defaults, this is
    what `loss=None` means for such a model. Training descends the binary cross-entropy.

    Args:
        threshold: by default 0 for a logit, and 0.5 for a probability. Choose it without the bound's examples.
        probability: whether the output is a probability, as after a sigmoid.

    Returns:
        The loss, to be given as `loss=`.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the threshold is not finite, or is not between 0 and 1 for a probability.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> nn.losses.one_logit(probability=True)(torch.tensor([0.9, 0.2, 0.5]), torch.tensor([1, 1, 0])).tolist()
        [0.0, 1.0, 1.0]
    """
    return Decisions(ZERO_ONE_NAME, threshold, probability, zero_one=True)


def hamming(threshold: float | None = None, *, probability: bool = False) -> BoundedLoss:
    """The share of an example's labels that are decided wrongly, where each output is the logit of one label.

    The labels have the shape of the outputs, and are 0 and 1, −1 and 1, or Booleans. An output above `threshold` says
    yes, and one at the threshold is an error. Training descends the binary cross-entropy.

    Args:
        threshold: by default 0 for logits, and 0.5 for probabilities. Choose it without the bound's examples.
        probability: whether the outputs are probabilities, as after a sigmoid.

    Returns:
        The loss, to be given as `loss=`.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the threshold is not finite, or is not between 0 and 1 for probabilities.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> nn.losses.hamming()(torch.tensor([[2.0, -1.0, 3.0, 1.0]]), torch.tensor([[1, 0, 0, 1]])).tolist()
        [0.25]
    """
    return Decisions("Hamming loss", threshold, probability, zero_one=False)
