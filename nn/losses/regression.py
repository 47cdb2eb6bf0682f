"""The error of a model that predicts numbers."""

import torch
from torch import Tensor

from ...numeric.arguments import positive
from ..data.examples import Examples
from ..runtime.devices import in_widest_float
from .base import BoundedLoss, paired_rows, read_text, require_label_for_each_output
from .scores import not_finite, without_broken


class AbsoluteError(BoundedLoss):
    """The mean of min(|output − target|, cap) over an example's outputs."""

    def __init__(self, cap: float, unit: str | None) -> None:
        name = f"absolute error capped at {repr(cap).removesuffix('.0')}"
        super().__init__(name, loss_range=(0.0, cap), unit=unit, zero_one=False)
        self.cap = cap

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self._errors(outputs, labels).clamp_max(self.cap).mean(dim=1), not_finite(outputs, may_mask=False)

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        require_label_for_each_output(self, name, examples.y, output_shape)
        return examples

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The scaled loss itself, whose slope goes on beyond the cap: a model that starts there would have none."""
        broken = not_finite(outputs, may_mask=False)
        errors = self._errors(without_broken(outputs, broken), labels) / self.cap
        beyond = errors.clamp_min(1).log()
        return (errors.clamp_max(1) + (beyond - beyond.detach())).mean(dim=1).masked_fill(broken, 1.0)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        return self._errors(outputs, labels)

    def _errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        outputs, targets = map(in_widest_float, paired_rows(self, outputs, labels))
        return (outputs - targets).abs()


def absolute_error(cap: float, *, unit: str | None = None) -> BoundedLoss:
    """The absolute error, capped at `cap`. Of several outputs it is the mean, each being capped first.

    A certificate is about the capped error. That is the plain one only if no error can exceed `cap`, as when the
    targets and the outputs both lie in [0, cap]. Training descends the error without its cap.

    Args:
        cap: the most that one error counts, in the units of the targets. Choose it without the bound's examples.
        unit: what the targets are measured in, for the certificate to print.

    Returns:
        The loss, to be given as `loss=`. Its range is [0, cap].

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if `cap` is not positive and finite, or `unit` is not one line of text.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> nn.losses.absolute_error(10, unit="years")(torch.tensor([[31.0], [70.0]]), torch.tensor([33, 40])).tolist()
        [2.0, 10.0]
    """
    return AbsoluteError(positive("cap", cap), None if unit is None else read_text("unit", unit))
