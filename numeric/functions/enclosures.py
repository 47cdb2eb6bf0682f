"""What the interval forms share. A solver only proposes an inverse; intervals then prove it."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...derive.kernel import Interval, iv


def float_above(x: Interval) -> float:
    """The least float that no point of the interval exceeds."""
    nearest = float(x.b)
    return nearest if nearest >= x.b else math.nextafter(nearest, math.inf)


def float_below(x: Interval) -> float:
    """The greatest float that exceeds no point of the interval."""
    return -float_above(-x) + 0.0  # which turns -0 into 0


def exact_integer(n: Interval) -> int:
    if n.a != n.b:
        raise ArithmeticError("the number of trials is not an exact integer")
    return int(n.a)


def first_proved(guess: float, limit: float, holds: Callable[[Interval], object]) -> float:
    """The first point, from the guess towards the limit, that is proved to hold. The limit needs no proof."""
    if not math.isfinite(guess):  # no step leads away from it
        return limit
    step = math.ulp(guess)
    while guess != limit and not holds(iv.mpf(guess)):
        guess = min(guess + step, limit) if guess < limit else max(guess - step, limit)
        step *= 4
    return guess
