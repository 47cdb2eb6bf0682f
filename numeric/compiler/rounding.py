"""Floats with a running bound on their rounding error, for formulas whose terms can cancel."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..functions.forms import EPSILON, Array, Forms
from ..functions.table import all_forms
from .backends import Backend, Functions

_SMALLEST, _SMALLEST_NORMAL = math.ulp(0.0), sys.float_info.min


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

    def _rounded(self, value: Array, radius: Array) -> Ball:
        return Ball(value, radius + EPSILON * abs(value), self.xp)

    def __neg__(self) -> Ball:
        return Ball(-self.value, self.radius, self.xp)

    def __add__(self, other: Ball | float) -> Ball:
        b = _as_ball(other, self.xp)
        return self._rounded(self.value + b.value, self.radius + b.radius)

    def __mul__(self, other: Ball | float) -> Ball:
        b = _as_ball(other, self.xp)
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
        inherited = worst * (1 + 2 * EPSILON) - size**exponent
        return self._rounded(value, inherited + _underflow(self.xp, value, self.may_be_nonzero))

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


def _as_ball(x: Ball | float, xp: Any) -> Ball:
    """A constant of the formula has been rounded once, unless it is whole."""
    if isinstance(x, Ball):
        return x
    return Ball(x, 0.0 if float(x).is_integer() else EPSILON * abs(x), xp)


def ball_functions(backend: Backend) -> Functions:
    """Each function that a formula may call, on balls."""
    return {name: partial(_apply, forms, backend) for name, forms in all_forms().items()}


def _apply(forms: Forms, backend: Backend, *arguments: Ball | float) -> Ball:
    """A function's own error, and what it inherits, which is taken from its values at the ends of each argument."""
    xp, function = backend.xp, backend.function(forms)
    balls = [_as_ball(x, xp) for x in arguments]
    centres = [backend.convert("an argument", ball.value) for ball in balls]
    value = function(*centres)

    radius = (0 if forms.is_piecewise_constant else 2 * EPSILON) * abs(value)
    if forms.may_underflow:
        radius = radius + _underflow(xp, value, balls[0].may_be_nonzero)
    for ball in balls:
        radius = radius + 0 * ball.radius  # an argument of which nothing is known leaves a NaN
    if forms.is_piecewise_constant:
        return Ball(value, radius, xp)

    # An end outside the domain says nothing, unless the function is unbounded on the way there.
    outside = math.inf if forms.is_unbounded_at_edge else 0.0
    for j, ball in enumerate(balls):
        ends = [function(*centres[:j], centres[j] + step, *centres[j + 1 :]) for step in (-ball.radius, ball.radius)]
        changes = [xp.nan_to_num(abs(end - value), nan=outside, posinf=math.inf) for end in ends]
        radius = radius + xp.maximum(*changes)
    return Ball(value, radius, xp)
