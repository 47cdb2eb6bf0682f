"""Between a loss's own units, in which a certificate speaks, and [0, 1], in which its theorem does.

A loss in [low, high] is low + (high - low)·ℓ for a loss ℓ in [0, 1], and its risk is the same function of ℓ's risk.
Both directions are exact and then round upward, since a bound increases with the loss that it is given.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, TypeAlias

from ...numeric.arguments import number
from .budget import rounded_above

LossRange: TypeAlias = tuple[float, float]
UNIT_RANGE: LossRange = (0.0, 1.0)


def read_range(loss_range: Any) -> LossRange:
    if not isinstance(loss_range, tuple | list) or len(loss_range) != 2:
        raise TypeError(f"loss_range must be a pair (low, high), got {loss_range!r:.80}")
    low, high = (number("each end of loss_range", end) for end in loss_range)
    if not 0 < high - low < math.inf:
        raise ValueError(f"loss_range must have low below high, by a finite amount, got ({low:g}, {high:g})")
    return low, high


def loss_within(name: str, value: Any, loss_range: LossRange) -> float:
    return number(name, value, low=loss_range[0], high=loss_range[1], allow_low=True, allow_high=True)


def to_unit(loss: float, loss_range: LossRange) -> float:
    low, high = map(Fraction, loss_range)
    return rounded_above((Fraction(loss) - low) / (high - low))


def from_unit(loss: float, loss_range: LossRange) -> float:
    low, high = map(Fraction, loss_range)
    return rounded_above(low + (high - low) * Fraction(loss))
