"""Checks of scalar arguments, in one wording for all packages: the argument, what is allowed, and what was given.

A value of the wrong type raises `TypeError`, and one outside its range `ValueError`. A boolean is not a number.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

__all__ = ["integer", "number", "one_of", "positive", "probability"]

_T = TypeVar("_T")


def number(
    name: str,
    value: object,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    allow_low: bool = False,
    allow_high: bool = False,
) -> float:
    """A real number between `low` and `high`, which are excluded unless allowed. By default, any finite number."""
    opening, closing = "[" if allow_low else "(", "]" if allow_high else ")"
    allowed = f"{opening}{_end(low)}, {_end(high)}{closing}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number in {allowed}, got {value!r:.80}")
    try:
        result = float(value)
    except OverflowError:
        raise ValueError(f"{name} must be in {allowed}, got a number too large for a float") from None
    is_allowed_end = (allow_low and result == low) or (allow_high and result == high)
    if not (low < result < high or is_allowed_end):
        raise ValueError(f"{name} must be in {allowed}, got {value!r:.80}")
    return result


def _end(x: float) -> str:
    return {math.inf: "∞", -math.inf: "-∞"}.get(x, f"{x:g}")


def positive(name: str, value: object, *, allow_zero: bool = False) -> float:
    """A finite number above zero."""
    return number(name, value, low=0, allow_low=allow_zero)


def probability(name: str, value: object, *, allow_zero: bool = False, allow_one: bool = False) -> float:
    """A number in (0, 1), with either end where it is allowed."""
    return number(name, value, low=0, high=1, allow_low=allow_zero, allow_high=allow_one)


def integer(name: str, value: object, *, minimum: int = 1, maximum: int | None = None) -> int:
    """A whole number from `minimum` to `maximum`. A float is refused even if it is whole."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer of at least {minimum}, got {value!r:.80}")
    result = int(value)
    if result < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value!r:.80}")
    if maximum is not None and result > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {value!r:.80}")
    return result


def one_of(name: str, value: object, choices: Collection[_T]) -> _T:
    """The one among `choices` that equals `value`. The keys of a mapping are its choices."""
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, got {value!r:.80}")
