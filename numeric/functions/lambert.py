"""Lambert's W: the two real solutions of w exp(w) = x, which meet at w = -1."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
import sympy

from ...derive.kernel import Interval, iv
from .enclosures import first_proved
from .forms import Array, Forms


def _principal(xp: Any, x: Array) -> Array:
    """The solution that is at least -1."""
    distance = xp.sqrt(xp.clip(2 * (math.e * xp.clip(x, None, 1.0) + 1), 0.0, None))  # about w + 1, near x = -1/e
    near_start = distance * (1 - distance / 3 + 11 / 72 * distance**2) - 1
    log = xp.log1p(xp.clip(x, -0.3, 1e308))
    far_start = log * (1 - xp.log1p(log) / (2 + log))
    w = xp.where(x < -0.25, near_start, far_start)
    for _ in range(4):  # Halley's steps
        error, slope = w - x * xp.exp(-w), xp.clip(w + 1, 1e-5, None)
        w = xp.where(distance < 1e-4, w, w - error / (slope - (w + 2) * error / (2 * slope)))
    return w


def _lower(xp: Any, log_size: Array) -> Array:
    """The solution of w exp(w) = -exp(log_size) that is at most -1. The argument itself would often underflow."""
    c = xp.clip(-1 - log_size, 0.0, None)
    start = xp.sqrt(2 * c) + 2 * c / 3
    u = xp.where(c > 1, c + xp.log1p(c + xp.log1p(start)), start)  # u = -w - 1 solves u - log(1 + u) = c
    for _ in range(6):  # Newton's steps
        u = xp.where(c < 1e-11, start, u - (u - xp.log1p(u) - c) * (1 + u) / xp.clip(u, 1e-9, None))
    return -1 - u


def _principal_slopes(xp: Any, x: Array) -> tuple[Array]:
    w = _principal(xp, x)
    return (xp.exp(-w) / xp.clip(1 + w, 1e-150, None),)


def _lower_slopes(xp: Any, log_size: Array) -> tuple[Array]:
    w = _lower(xp, log_size)
    return (1 - 1 / xp.clip(1 + w, None, -1e-150),)


def _enclose_principal(x: Interval) -> Interval:
    with np.errstate(all="ignore"):
        guess = float(_principal(np, min(float(x.mid), sys.float_info.max)))
    return _proved_branch(x, guess, far=math.inf)


def _enclose_lower(x: Interval) -> Interval:
    with np.errstate(all="ignore"):
        guess = float(_lower(np, float(iv.log(-x).mid)))
    return _proved_branch(x, guess, far=-math.inf)


def _proved_branch(x: Interval, guess: float, far: float) -> Interval:
    """The solution on the way from -1 to `far`, along which w exp(w) rises."""
    inner = first_proved(guess, -1.0, lambda w: (w * iv.exp(w)).b <= x.a)
    outer = first_proved(guess, far, lambda w: (w * iv.exp(w)).a >= x.b)
    return iv.mpf(sorted((inner, outer)))


LAMBERT_W = Forms(array=_principal, slopes=_principal_slopes, interval=_enclose_principal)
LAMBERT_W_LOWER = Forms(
    array=_lower, array_arguments=lambda x: (sympy.log(-x),), slopes=_lower_slopes, interval=_enclose_lower
)
