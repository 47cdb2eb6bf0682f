"""log C(a + b, a), the log of a binomial coefficient, for real a and b."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...derive.kernel import Interval, iv
from .forms import Array, Forms

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)  # the coefficients of 1/x, 1/x³, 1/x⁵, …
_SERIES_FROM = 20.0


def _log_ways(xp: Any, a: Array, b: Array) -> Array:
    """A difference of log-gammas would lose nine digits at a + b = 10⁹."""
    x, y = xp.clip(a, 1e-200, None), xp.clip(b, 1e-200, None)
    rest = _stirling_rest(xp, x + y) - _stirling_rest(xp, x) - _stirling_rest(xp, y)
    return xp.where(a * b > 0, x * xp.log1p(y / x) + y * xp.log1p(x / y) + rest, 0.0)


def _stirling_rest(xp: Any, x: Array) -> Array:
    """log x! - (x log x - x), which stays small where log x! is huge."""
    large = xp.clip(x, _SERIES_FROM, None)
    series = sum(coefficient / large ** (2 * k + 1) for k, coefficient in enumerate(_STIRLING))
    by_series = xp.log(2 * math.pi * large) / 2 + series
    small = xp.clip(x, 1e-300, _SERIES_FROM)
    direct = _log_gamma(xp, small + 1) - small * (xp.log(small) - 1)
    return xp.where(x > _SERIES_FROM, by_series, direct)


def _log_gamma(xp: Any, x: Array) -> Array:
    if xp is not np:
        return xp.lgamma(x)
    if np.size(x) < 100:  # too few to be worth the import of scipy
        return np.vectorize(math.lgamma)(x)
    from scipy.special import gammaln

    return gammaln(x)


def _enclose_log_ways(a: Interval, b: Interval) -> Interval:
    return iv.loggamma(a + b + 1) - iv.loggamma(a + 1) - iv.loggamma(b + 1)


LOG_WAYS = Forms(array=_log_ways, is_unbounded_at_edge=True, interval=_enclose_log_ways)
