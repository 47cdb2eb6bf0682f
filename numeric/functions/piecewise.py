"""The step, the ceiling, and the larger and the smaller of two numbers."""

from __future__ import annotations

from collections.abc import Callable

from ...derive.kernel import Interval, iv
from .forms import Forms


def _at_both_ends(increasing: Callable[..., object]) -> Callable[..., Interval]:
    """The interval form of a function that increases in every argument."""

    def enclosure(*arguments: Interval) -> Interval:
        low = increasing(*(x.a for x in arguments))
        high = increasing(*(x.b for x in arguments))
        return iv.mpf([low, high])

    return enclosure


def _ceiling(x: Interval) -> object:
    if abs(x) >= 2**iv.prec:  # so large a number has no digits after the point
        return x
    truncated = int(x)
    return truncated + 1 if truncated < x else truncated


STEP = Forms(
    array=lambda xp, x: xp.where(x > 0, xp.ones_like(x), 0.0),
    is_piecewise_constant=True,
    interval=_at_both_ends(lambda x: int(x > 0)),
    jumps_at_integers=True,
)
CEILING = Forms(
    array=lambda xp, x: xp.ceil(x),
    is_piecewise_constant=True,
    interval=_at_both_ends(_ceiling),
    jumps_at_integers=True,
)
MAX = Forms(array=lambda xp, x, y: xp.maximum(x, y), interval=_at_both_ends(max))
MIN = Forms(array=lambda xp, x, y: xp.minimum(x, y), interval=_at_both_ends(min))
