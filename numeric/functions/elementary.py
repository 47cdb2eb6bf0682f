"""The elementary functions that a compiled formula calls. None is declared, as sympy and the kernel know them."""

from __future__ import annotations

from typing import Any

from .forms import Array, Forms


def log1p_times(xp: Any, a: Array, x: Array) -> Array:
    """a log(1 + x), which is 0 where a is 0."""
    return a * xp.log1p(xp.where(a == 0, 0.0, x))


def _entropy(xp: Any, p: Array) -> Array:
    p_log_p = xp.where(p > 0, p * xp.log(xp.where(p > 0, p, 1.0)), 0.0)
    return -p_log_p - log1p_times(xp, 1 - p, -p)


def _tensor_power(xp: Any, base: Array, exponent: Array) -> Array:
    """At a base of 0 the gradient is 0. An infinite one would turn into NaN even in a branch that is not taken."""
    vanishes = (base == 0) & (exponent > 0)
    return xp.where(vanishes, 0.0, xp.where(vanishes, 1.0, base) ** exponent)


def _tensor_root(xp: Any, x: Array) -> Array:
    return xp.where(x == 0, 0.0, xp.sqrt(xp.where(x == 0, 1.0, x)))


ELEMENTARY = {
    "abs": Forms(array=lambda xp, x: xp.abs(x), interval=None),
    "exp": Forms(array=lambda xp, x: xp.exp(x), may_underflow=True, interval=None),
    "expm1": Forms(array=lambda xp, x: xp.expm1(x), interval=None),
    "log": Forms(array=lambda xp, x: xp.log(x), is_unbounded_at_edge=True, interval=None),
    "log1p": Forms(array=lambda xp, x: xp.log1p(x), is_unbounded_at_edge=True, interval=None),
    "root": Forms(array=lambda xp, x: xp.sqrt(x), tensor=_tensor_root, interval=None),
    "power": Forms(array=lambda xp, x, y: xp.power(x, y), tensor=_tensor_power, may_underflow=True, interval=None),
    "entropy": Forms(array=_entropy, interval=None),
}
