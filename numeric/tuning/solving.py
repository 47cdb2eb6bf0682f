"""Solve a bound for one input: scan the input's whole range, then close in on the edge of the values that will do.

No monotonicity is assumed. The scan may miss a narrow range of values, but what is returned has been evaluated.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...derive.kernel import Param, mentions
from ...derive.meaning import fixed
from ..compiler.backends import NUMPY
from ..compiler.inputs import Input
from ..functions.forms import Array
from .protocol import CompiledFunction

__all__ = ["solve"]

Extreme = Literal["least", "largest"]
LARGEST_INTEGER = 2**53  # beyond it, float64 skips integers
_SECTIONS = 256  # an evaluation costs little more for so many points than for one
_RESOLUTION = 2**10  # in ulps: the last digits of a bound are rounding, and need not be monotone
_ZOOMS = 4
_OFFSETS = np.concatenate([10.0 ** np.arange(-300, 301, 10), np.logspace(-16, 16, 257)])


class FixedParameterWarning(UserWarning):
    """`solve` has chosen, from measurements, a parameter that the bound needs fixed before the data.

    Example:
        >>> import warnings
        >>> from genbounds import catalog
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always")
        ...     delta = catalog.get("single_function").solve("delta", 0.15, n=600, train_loss=0.1)
        >>> caught[0].category.__name__
        'FixedParameterWarning'
    """


@dataclass(frozen=True)
class Solution:
    """A value of the input, which end of the attaining values it is, and what the caller must be warned of."""

    value: float
    extreme: Extreme
    caution: str | None = None

    def announced(self) -> float:
        """The value, after a warning to whoever called `solve` if it comes with a caution."""
        if self.caution:
            warnings.warn(self.caution, FixedParameterWarning, stacklevel=3)
        return self.value


def _caution(bound: CompiledFunction, name: str) -> str | None:
    term, fact = bound.term(name), bound.fact
    # A list from which one value may be picked is itself fixed.
    is_fixed = isinstance(term, Param) and (term in fixed(fact) or term.among or mentions(fact.delta, term))
    if not is_fixed:
        return None
    return f"{name} must be fixed before the data, so use this value only on a sample that had no part in it."


def solve(
    bound: CompiledFunction, name: str, target: float, inputs: Mapping[str, Any], extreme: Extreme | None = None
) -> Solution:
    """The least or the largest value of an input at which an upper bound is at most the target, or a lower at least."""
    if extreme not in (None, "least", "largest"):
        raise ValueError(f"extreme is {extreme!r:.40}; it must be 'least' or 'largest'")
    equation = _Equation(bound, name, target, inputs)
    caution = _caution(bound, name)
    points, excess = equation.scan()
    attained = excess <= 0  # false where the bound is undefined
    extreme = extreme or equation.natural_extreme(points, excess)
    # From here on the search runs to the right, from values that attain the target to one that does not.
    if extreme == "least":
        points, excess, attained = points[::-1], excess[::-1], attained[::-1]
    start = int(attained.argmax())
    if attained[start:].all():
        return Solution(equation.confirmed(points[-1], points[start]), extreme, caution)
    miss = start + int(attained[start:].argmin())
    return Solution(equation.confirmed(equation.edge(points[miss - 1], points[miss]), points[start]), extreme, caution)


class _Equation:
    """bound = target, in one unknown input."""

    def __init__(self, bound: CompiledFunction, name: str, target: float, inputs: Mapping[str, Any]) -> None:
        self.bound, self.unknown, self.inputs = bound, bound.input(name), dict(inputs)
        if name in inputs:
            raise TypeError(f"{name} is the input to solve for, so it cannot also be given")
        if self.unknown.axes:
            raise TypeError(f"{name} is a list; only an input that is one number can be solved for")
        goal = NUMPY.convert("target", target)
        if goal.ndim or not math.isfinite(goal):
            raise ValueError(f"target is {target!r:.40}; it must be one finite number")
        self.target, self.sign = float(goal), 1 if bound.is_upper else -1
        self.is_integer = self.unknown.domain.integer
        bound.validate(name, **inputs)
        for other, value in inputs.items():
            if NUMPY.convert(other, value).ndim > bound.input(other).axes:
                raise TypeError(f"{other} has several values; a bound is solved at one point at a time")

    def excess(self, points: Array) -> Array:
        """By how much the bound misses the target. It is NaN where a condition fails."""
        return self.sign * (self.bound.where_defined(**self.inputs, **{self.unknown.name: points}) - self.target)

    def scan(self) -> tuple[Array, Array]:
        """Increasing values of the input, some of which attain the target, and the excess at each."""
        points = _whole_range(self.unknown)
        excess, name = self.excess(points), self.unknown.name
        if np.isnan(excess).all():
            self.bound(**self.inputs, **{name: float(points[len(points) // 2])})  # its error names the condition
            raise ValueError(f"no value of {name} meets the bound's conditions at these inputs")
        for _ in range(_ZOOMS):  # the target may be attained only close to the best value
            if (excess <= 0).any():
                break
            best = _best(excess)
            near = self.between(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)])
            points, order = np.unique(np.concatenate([points, near]), return_index=True)
            excess = np.concatenate([excess, self.excess(near)])[order]
        if not (excess <= 0).any():
            raise self._out_of_reach(points, excess)
        return points, excess

    def _out_of_reach(self, points: Array, excess: Array) -> ValueError:
        name, best = self.unknown.name, _best(excess)
        # Where the bound is flat up to an end, rounding alone has picked the best point, so name the end.
        best = next((end for end in (0, -1) if math.isclose(excess[end], excess[best])), best)
        limit = " up to 2⁵³" if self.is_integer and points[-1] == LARGEST_INTEGER else ""
        direction = "down" if self.sign > 0 else "up"
        return ValueError(
            f"no value of {name}{limit} brings the bound {direction} to {self.target:g}; "
            f"the nearest found is {self.target + self.sign * excess[best]:.6g}, at {name} = {points[best]:.6g}"
        )

    def natural_extreme(self, points: Array, excess: Array) -> Extreme:
        """The end at which the target is lost. If it never is, the end at which the bound is worse."""
        defined = ~np.isnan(excess)
        points, excess = points[defined], excess[defined]
        if excess[0] > 0 and excess[-1] > 0:
            inside = points[_best(excess)]
            raise ValueError(
                f"the target is attained only for {self.unknown.name} in a range around {inside:.4g}; "
                "ask for one extreme of it, 'least' or 'largest'"
            )
        if excess[0] <= 0 and excess[-1] <= 0 and (excess > 0).any():
            return "least"  # from which on the target is kept
        return "largest" if excess[-1] > excess[0] else "least"

    def between(self, a: float, b: float) -> Array:
        """Values from a to b, evenly spread among the integers or the floats."""
        start, end = self._rank(a), self._rank(b)
        ranks = dict.fromkeys(start + (end - start) * j // _SECTIONS for j in range(_SECTIONS + 1))
        return np.array([self._value(rank) for rank in ranks])

    def edge(self, good: float, bad: float) -> float:
        """The last value that attains the target, on the way from one that does to one that does not."""
        while abs(self._rank(good) - self._rank(bad)) > (1 if self.is_integer else _RESOLUTION):
            points = self.between(good, bad)
            miss = 1 + int(np.append(self.excess(points[1:-1]) <= 0, False).argmin())
            good, bad = points[miss - 1], points[miss]
        return good

    def confirmed(self, value: float, retreat: float) -> float:
        """The value, or one a little towards `retreat`. A call on one number may round otherwise than on an array."""
        start, distance = self._rank(value), self._rank(retreat) - self._rank(value)
        for step in (0, *(4**k for k in range(33))):
            value = self._value(start + max(-step, min(step, distance)))
            if self.excess(value) <= 0:
                return int(value) if self.is_integer else value
        raise ValueError(f"the bound attains {self.target!r} only within its rounding; loosen the target a little")

    def _rank(self, value: float) -> int:
        """Neighbouring values of the input have neighbouring ranks."""
        if self.is_integer:
            return int(value)
        return int(math.copysign(1, value)) * int(np.float64(abs(value)).view(np.int64))

    def _value(self, rank: int) -> float:
        return float(rank) if self.is_integer else math.copysign(np.int64(abs(rank)).view(np.float64), rank)


def _best(excess: Array) -> int:
    defined = np.flatnonzero(~np.isnan(excess))
    return int(defined[excess[defined].argmin()])


def _whole_range(unknown: Input) -> Array:
    """Points on a log scale around 0 and around each end, and evenly between two finite ends."""
    low, high = unknown.ends
    if unknown.domain.integer:
        low, high = max(low, -LARGEST_INTEGER), min(high, LARGEST_INTEGER)
    finite = [float(end) for end in (unknown.domain.low, unknown.domain.high) if end.is_finite]
    parts = [centre + sign * _OFFSETS for centre in (0.0, *finite) for sign in (1, -1)]
    if len(finite) == 2:
        parts.append(np.linspace(finite[0], finite[1], 129))
    points = np.concatenate([[low, 0.0, high], *parts])
    if unknown.domain.integer:
        points = np.round(points)
    is_tiny = (points != 0) & (abs(points) < _OFFSETS.min())  # a share of such a δ would be 0
    return np.unique(points[(low <= points) & (points <= high) & ~is_tiny]) + 0.0  # which turns -0 into 0
