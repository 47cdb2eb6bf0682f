"""The user's own function as a loss, with or without a name, and the reading of the argument `loss`."""

import math
from types import FunctionType

import torch
from torch import Tensor

from ...catalog import Certificate
from ...derive import Refused
from ...numeric.arguments import number
from ..data.examples import Examples
from ..runtime.devices import in_widest_float
from .base import BoundedLoss, LossFunction, read_text
from .binary import hamming, one_logit
from .classes import ZERO_ONE, top_k
from .regression import absolute_error
from .scores import not_finite, without_broken
from .tokens import next_token_error, smoothed_log_loss

_UNNAMED = "loss of the user's own"


class PlainLoss(BoundedLoss):
    """A bare function with values in [0, 1]. Their range is checked where they are added up."""

    is_users = True
    may_mask = False

    def __init__(self, function: LossFunction) -> None:
        super().__init__(_UNNAMED, zero_one=False)
        self.function = function

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self._apply(self.function, "loss", outputs, labels)

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        return examples

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return self(outputs, labels)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        return self.function(outputs, labels)

    @property
    def identity(self) -> object:
        return self.function  # as in every stored checkpoint

    def _apply(self, function: LossFunction, role: str, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        broken = not_finite(outputs, may_mask=self.may_mask)
        values = function(without_broken(outputs, broken), labels)
        if not isinstance(values, Tensor) or values.shape != (len(outputs),):
            got = f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else type(values).__name__
            raise ValueError(
                f"{role} must return a tensor with one value an example, of shape ({len(outputs)},), got {got}; "
                'use reduction="none"'
            )
        return values, broken


class CustomLoss(PlainLoss):
    """A function that the user has described. Every value is checked against that description."""

    def __init__(
        self,
        function: LossFunction,
        name: str,
        loss_range: tuple[float, float],
        unit: str | None,
        zero_one: bool,
        surrogate: LossFunction | None,
        may_mask: bool,
    ) -> None:
        BoundedLoss.__init__(self, name, loss_range=loss_range, unit=unit, zero_one=zero_one)
        self.function, self.surrogate, self.may_mask = function, surrogate, may_mask

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        values, broken = self._in_range(self.function, "loss", outputs, labels)
        if self.zero_one and (stray := (values != 0) & (values != 1) & ~broken).any():
            raise Refused(
                f"The loss {self.name!r} is declared to be 0 or 1, but gave {values[stray][0].item():.9g}, so a bound "
                "for a count of errors would be false. Leave out zero_one=True."
            )
        return values, broken

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        role, function = ("loss", self.function) if self.surrogate is None else ("surrogate", self.surrogate)
        values, broken = self._in_range(function, role, outputs, labels)
        return self.scaled(values.masked_fill(broken, self.loss_range[1]))

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        return self.surrogate_losses(outputs, labels)

    @property
    def identity(self) -> object:
        return self.name, self.loss_range, self.unit, self.zero_one, self.may_mask, self.function, self.surrogate

    def _in_range(self, function: LossFunction, role: str, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        values, broken = self._apply(function, role, outputs, labels)
        if values.dtype not in (torch.float32, torch.float64):  # the ends are rounded to the type of the values
            values = in_widest_float(values)
        low, high = self.loss_range
        if (stray := ~((values >= low) & (values <= high) | broken)).any():
            raise Refused(
                f"The bound needs {self.name!r} in [{low:g}, {high:g}], but its {role} gave "
                f"{values[stray][0].item():.9g}. Widen loss_range, or clamp it; the result is then about that loss."
            )
        return values, broken


def custom(
    function: LossFunction,
    name: str,
    *,
    loss_range: tuple[float, float] = (0.0, 1.0),
    unit: str | None = None,
    zero_one: bool = False,
    surrogate: LossFunction | None = None,
    logits: bool = False,
) -> BoundedLoss:
    """Give your own loss a name, a range and a unit, which its certificates then carry.

    Args:
        function: gives one value for each example from (outputs, labels).
        name: what a certificate calls it. `remeasure` knows the loss by its name, range, unit and `zero_one`.
        loss_range: the least and the greatest value, chosen without the bound's examples. Every value is checked.
        unit: what the values are measured in.
        zero_one: whether every value is 0 or 1, which is checked too, and allows tighter bounds.
        surrogate: what training descends in its place: a differentiable function with the same range. Without it,
            a function that has no gradient is trained on the cross-entropy if the labels are classes.
        logits: whether the last axis of the outputs holds scores, where −inf only masks a class and is passed on
            to `function`. Any other output that is not finite counts as the top of the range.

    Returns:
        The loss, to be given as `loss=`. It can be pickled if the two functions can.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the range is empty or not finite, or is not (0, 1) with `zero_one`, or a name is not one line.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> costs = torch.tensor([[0.0, 1.0], [5.0, 0.0]])  # a row for each true class
        >>> cost = nn.losses.custom(lambda out, y: costs[y, out.argmax(1)], "cost", loss_range=(0, 5), unit="euros")
        >>> cost, cost(torch.tensor([[2.0, 1.0]]), torch.tensor([1])).tolist()
        (<cost, from 0 to 5 euros>, [5.0])
    """
    if not callable(function):
        raise TypeError(f"function must be a function of (outputs, labels), got {function!r:.80}")
    if surrogate is not None and not callable(surrogate):
        raise TypeError(f"surrogate must be a function of (outputs, labels), or None, got {surrogate!r:.80}")
    for flag, value in {"zero_one": zero_one, "logits": logits}.items():
        if not isinstance(value, bool):
            raise TypeError(f"{flag} must be True or False, got {value!r:.80}")
    if not isinstance(loss_range, tuple | list) or len(loss_range) != 2:
        raise TypeError(f"loss_range must be a pair (least, greatest), got {loss_range!r:.80}")
    low, high = (number("each end of loss_range", end) for end in loss_range)
    if not 0 < high - low < math.inf:
        raise ValueError(f"loss_range must go from a smaller number to a larger one, got {loss_range!r:.80}")
    if zero_one and (low, high) != (0, 1):
        raise ValueError(f"a loss that is 0 or 1 has the range (0, 1), got {loss_range!r:.80}; leave out one of them")
    unit = None if unit is None else read_text("unit", unit)
    return CustomLoss(function, read_text("name", name), (low, high), unit, zero_one, surrogate, logits)


def as_loss(loss: object) -> BoundedLoss:
    """The argument `loss`, which may be None for the 0-1 loss, or a bare function."""
    if loss is None:
        return ZERO_ONE
    if isinstance(loss, BoundedLoss):
        return loss
    if not callable(loss):
        raise TypeError(
            f"loss must be a function of (outputs, labels), one of nn.losses, or None for classification, got {loss!r}"
        )
    makers = absolute_error, custom, hamming, next_token_error, one_logit, smoothed_log_loss, top_k
    if isinstance(loss, FunctionType) and loss in makers:
        raise TypeError(f"loss must be the result of a call, as in nn.losses.{loss.__name__}(…)")
    return PlainLoss(loss)


def require_unit_range(lowest: float, highest: float) -> None:
    if not 0 <= lowest <= highest <= 1:
        raise Refused(
            f"The bound needs a loss in [0, 1], but loss gave values from {lowest:.6g} to {highest:.6g}. Clamp or "
            "rescale it; the result is then about that bounded loss. Or declare its range with nn.losses.custom."
        )


def require_certified(loss: BoundedLoss, certificate: Certificate) -> None:
    """Refuse a loss other than the certificate's. One of release 0.1.0 says only whether it is the 0-1 loss."""
    unnamed = ZERO_ONE.name if certificate.zero_one else _UNNAMED
    name, unit = certificate.details.get("loss", unnamed), certificate.details.get("unit")
    is_mean = "groups" in certificate.details  # the mean loss of a group is not 0 or 1, whatever that of an example is
    certified = name, unit, certificate.loss_range, loss.zero_one if is_mean else certificate.zero_one
    if certified == (loss.name, loss.unit, loss.loss_range, loss.zero_one):
        return
    low, high = certificate.loss_range
    repair = "left out" if name == ZERO_ONE.name else "given"
    raise ValueError(
        f"loss must be {repair}, as it was for this certificate, which is about <{name}, from {low:g} to {high:g}"
        f"{'' if unit is None else f' {unit}'}>, and not {loss!r}"
    )
