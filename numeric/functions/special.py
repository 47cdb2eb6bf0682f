"""ξ(n), the log of a binomial coefficient and Lambert's W, written once for numpy and torch."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from .kl_solver import Array

_SERIES_FROM = 4096


@cache
def _summed_xi(n: int) -> float:
    """ξ(n) = 1 + Σ_k Π_(j<k) (1 - j/n), whose terms are all positive."""
    return 1 + math.fsum(np.cumprod(1 - np.arange(n) / n))


def xi(n: Array) -> Array:
    """ξ(n) is 1 + Ramanujan's Q(n). From n = 4096 its asymptotic series is exact in float64."""
    n = np.asarray(n)
    root = math.sqrt(math.pi / 2) * np.sqrt(n)
    value = np.array(
        root * (1 + (1 / 12 + (1 / 288 - 139 / 51840 / n) / n) / n) + 2 / 3 + (-4 / 135 + 8 / 2835 / n) / n
    )
    small, where = np.unique(n[n < _SERIES_FROM], return_inverse=True)
    value[n < _SERIES_FROM] = np.array([_summed_xi(int(m)) for m in small])[where]
    return value


def _stirling_rest(xp: Any, x: Array, log_gamma: Any) -> Array:
    """log x! - (x log x - x), which stays small where log x! is huge."""
    large = xp.clip(x, 20.0, None)
    series = sum(float(Fraction(c)) / large ** (2 * k + 1) for k, c in enumerate(_STIRLING))
    small = xp.clip(x, 1e-300, 20.0)
    return xp.where(
        x > 20, xp.log(2 * math.pi * large) / 2 + series, log_gamma(small + 1) - small * (xp.log(small) - 1)
    )


_STIRLING = ("1/12", "-1/360", "1/1260", "-1/1680", "1/1188")


def log_ways(xp: Any, log_gamma: Any, a: Array, b: Array) -> Array:
    """log C(a + b, a). A difference of log-gammas would lose nine digits at a + b = 10⁹."""
    x, y = xp.clip(a, 1e-200, None), xp.clip(b, 1e-200, None)
    rest = _stirling_rest(xp, x + y, log_gamma) - _stirling_rest(xp, x, log_gamma) - _stirling_rest(xp, y, log_gamma)
    return xp.where(a * b > 0, x * xp.log1p(y / x) + y * xp.log1p(x / y) + rest, 0.0)


def lambert_w(xp: Any, x: Array) -> Array:
    """The solution of w exp(w) = x that is at least -1."""
    near = xp.sqrt(xp.clip(2 * (math.e * xp.clip(x, None, 1.0) + 1), 0.0, None))
    far = xp.log1p(xp.clip(x, -0.3, 1e308))
    w = xp.where(x < -0.25, near * (1 - near / 3 + 11 / 72 * near**2) - 1, far * (1 - xp.log1p(far) / (2 + far)))
    for _ in range(4):  # Halley's steps
        error, slope = w - x * xp.exp(-w), xp.clip(w + 1, 1e-5, None)
        w = xp.where(near < 1e-4, w, w - error / (slope - (w + 2) * error / (2 * slope)))
    return w


def lambert_w_lower(xp: Any, log_size: Array) -> Array:
    """The solution of w exp(w) = -exp(log_size) that is at most -1. The argument itself would often underflow."""
    c = xp.clip(-1 - log_size, 0.0, None)
    start = xp.sqrt(2 * c) + 2 * c / 3
    u = xp.where(c > 1, c + xp.log1p(c + xp.log1p(start)), start)  # u = -w - 1 solves u - log(1 + u) = c
    for _ in range(6):  # Newton's steps
        u = xp.where(c < 1e-11, start, u - (u - xp.log1p(u) - c) * (1 + u) / xp.clip(u, 1e-9, None))
    return -1 - u
