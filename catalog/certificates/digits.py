"""Numbers as a certificate prints them, rounded so that what is printed holds too."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def confidence(delta: float) -> str:
    """Rounded down, so that a tiny δ does not print as certainty."""
    return f"{Context(rounding=ROUND_FLOOR).subtract(1, Decimal(repr(delta))):f}"


def printable(name: object) -> str:
    """A name is the user's text, which must not pass for a further row."""
    return "".join(x if x.isprintable() else " " for x in str(name))


def rounded_up(value: float, digits: int = 4, *, exactly: bool = False) -> str:
    """A printed bound must be a bound too. Unless `exactly`, a float counts as the shortest decimal that names it."""
    written = Decimal(value) if exactly else repr(value)
    return f"{Context(digits, ROUND_CEILING).create_decimal(written):g}" if math.isfinite(value) else str(value)
