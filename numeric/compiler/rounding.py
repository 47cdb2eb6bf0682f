"""Floats with a running bound on their rounding error, for formulas whose terms can cancel."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..functions.kl_solver import EPSILON, Array
from .backends import Backend, Functions

_SMALLEST, _SMALLEST_NORMAL = math.ulp(0.0), sys.float_info.min
_JUMPS = ("step", "ceiling")  # they follow the value, as they do in plain floats


def _underflow(xp: Any, value: Array, is_nonzero: Array) -> Array:
    """Below the normal floats, a result that is not truly 0 has an absolute error."""
    return xp.where((abs(value) < _SMALLEST_NORMAL) & is_nonzero, xp.full_like(value, _SMALLEST), 0.0)


@dataclass(frozen=True)
class Ball:
    """The true number lies within `radius` of `value`."""

    value: Array
    radius: Array
    xp: Any

    @property
    def may_be_nonzero(self) -> Array:
        return (self.value != 0) | (self.radius != 0)

    def _like(self, other: Ball | float) -> Ball:
        if isinstance(other, Ball):
            return other
        return Ball(other, 0.0 if float(other).is_integer() else EPSILON * abs(other), self.xp)

    def _rounded(self, value: Array, radius: Array) -> Ball:
        return Ball(value, radius + EPSILON * abs(value), self.xp)

    def __neg__(self) -> Ball:
        return Ball(-self.value, self.radius, self.xp)

    def __add__(self, other: Ball | float) -> Ball:
        b = self._like(other)
        return self._rounded(self.value + b.value, self.radius + b.radius)

    def __mul__(self, other: Ball | float) -> Ball:
        b = self._like(other)
        value = self.value * b.value
        inherited = (abs(self.value) + self.radius) * b.radius + self.radius * abs(b.value)
        return self._rounded(value, inherited + _underflow(self.xp, value, self.may_be_nonzero & b.may_be_nonzero))

    def __truediv__(self, other: Ball | float) -> Ball:
        return self * (other**-1 if isinstance(other, Ball) else 1 / other)

    def __pow__(self, exponent: float) -> Ball:
        """For a whole exponent."""
        size = abs(self.value)
        worst = self.xp.clip(size + math.copysign(1, exponent) * self.radius, 0.0, None) ** exponent
        value = self.value**exponent
        return self._rounded(
            value, worst * (1 + 2 * EPSILON) - size**exponent + _underflow(self.xp, value, self.may_be_nonzero)
        )

    def mean(self, axis: int, keepdims: bool) -> Ball:
        radius = self.radius + self.value.shape[axis] * EPSILON * abs(self.value)
        return Ball(self.value.mean(axis, keepdims=keepdims), radius.mean(axis, keepdims=keepdims), self.xp)

    def __sub__(self, other: Ball | float) -> Ball:
        return self + -other

    def __rsub__(self, other: float) -> Ball:
        return -self + other

    def __rtruediv__(self, other: float) -> Ball:
        return self**-1 * other

    __radd__, __rmul__ = __add__, __mul__


def ball_functions(backend: Backend) -> Functions:
    """Each function, with the error that it inherits taken from its values at the ends of each argument."""
    xp = backend.xp

    def lifted(name: str, function: Callable[..., Array]) -> Callable[..., Ball]:
        def apply(*arguments: Ball | float) -> Ball:
            balls = [Ball(xp.asarray(0.0), 0.0, xp)._like(x) for x in arguments]
            values = [backend.convert(name, x.value) for x in balls]
            value = function(*values)
            radius = 0 * abs(value) if name in _JUMPS else 2 * EPSILON * abs(value)
            if name in ("exp", "power"):
                radius = radius + _underflow(xp, value, balls[0].may_be_nonzero)
            for ball in balls:
                radius = radius + 0 * ball.radius  # an argument of which nothing is known leaves a NaN
            for j, ball in enumerate([] if name in _JUMPS else balls):
                ends = (
                    function(*values[:j], values[j] + step, *values[j + 1 :]) for step in (-ball.radius, ball.radius)
                )
                # An end outside the domain says nothing, except that a log is unbounded on the way there.
                outside = math.inf if name.startswith("log") else 0.0
                radius = radius + xp.maximum(
                    *(xp.nan_to_num(abs(x - value), nan=outside, posinf=math.inf) for x in ends)
                )
            return Ball(value, radius, xp)

        return apply

    return {name: lifted(name, function) for name, function in backend.functions().items()}
