"""ξ(n) = Σ_k C(n, k) (k/n)^k (1 - k/n)^(n - k), the exact exponential moment behind the PAC-Bayes-kl bound."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ...derive.kernel import Interval, iv
from .enclosures import exact_integer
from .forms import Array, Forms, through_numpy

_SERIES_FROM = 4096  # from this n on, the asymptotic series is exact in float64
LARGEST_SUMMED = 10**5  # in intervals; the sum has about 11 √n terms that matter


def _xi(n: Array) -> Array:
    """ξ(n) is 1 + Ramanujan's Q(n), whose asymptotic series this is."""
    n = np.asarray(n)
    root = math.sqrt(math.pi / 2) * np.sqrt(n)
    correction = 1 + (1 / 12 + (1 / 288 - 139 / 51840 / n) / n) / n
    value = np.array(root * correction + 2 / 3 + (-4 / 135 + 8 / 2835 / n) / n)
    is_small = n < _SERIES_FROM
    sizes, places = np.unique(n[is_small], return_inverse=True)
    value[is_small] = np.array([_summed_xi(int(size)) for size in sizes])[places]
    return value


@cache
def _summed_xi(n: int) -> float:
    """ξ(n) = 1 + Σ_k Π_(j<k) (1 - j/n), whose terms are all positive."""
    return 1 + math.fsum(np.cumprod(1 - np.arange(n) / n))


def _enclose_xi(n: Interval) -> Interval:
    """The sum of `_summed_xi`, until a geometric series bounds the rest."""
    size = exact_integer(n)
    if size > LARGEST_SUMMED:
        return _xi_by_stirling(size)
    total, term = iv.mpf(2), iv.mpf(1)
    for j in range(1, size):
        term *= 1 - iv.mpf(j) / size
        rest = term * size / j
        if rest.b < 1e-25:
            return total + iv.mpf([0, rest.b])
        total += term
    return total


def _xi_by_stirling(n: int) -> Interval:
    """Ramanujan's form, with 2/21 ≤ k ≤ 8/45 as proved by Flajolet, Grabner, Kirschenhofer and Prodinger (1995)."""
    k = iv.mpf([(iv.mpf(2) / 21).a, (iv.mpf(8) / 45).b])
    return iv.exp(iv.loggamma(n + 1) + n - n * iv.log(n)) / 2 + iv.mpf(2) / 3 - 4 / (135 * (n + k))


XI = Forms(array=through_numpy(_xi), slopes=lambda xp, n: (0.0,), interval=_enclose_xi)
