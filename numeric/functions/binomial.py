"""The binomial cdf and its inverse in q, on numpy arrays. scipy is slow to import, so it is imported on use.

scipy's inverse is only a guess: it can be far off, as at a shape of exactly 1000. The cdf accepts it or replaces it.
"""

from __future__ import annotations

import numpy as np

from . import kl_solver
from .kl_solver import Array

MARGIN = 2.0**-42  # covers the error of the cdf, as the tests measure it against interval arithmetic
_FEW = 64
_SMALLEST_LEVEL = 1e-300  # near the end of float64 the cdf loses its digits


def _slack(k: Array) -> Array:
    """How far from its integer rounding may have taken a count that was computed as n × a mean."""
    return np.minimum(1e-13 * k, 0.25)


def count(k: Array) -> Array:
    """Rounding 28.999… down would make a bound too small, so a count that is not whole is rounded up."""
    return np.ceil(k - _slack(k))


def binomial_cdf(k: Array, n: Array, q: Array) -> Array:
    from scipy.special import betaincc

    k, n, q = np.broadcast_arrays(np.floor(k + _slack(k)), n, q)
    cdf = np.where(k >= n, 1.0, betaincc(k + 1, np.maximum(n - k, 1), q))
    # For few errors scipy forms 1 - q, and so is off by an ulp of 1.
    if (few := (k < _FEW) & (k < n) & (q < 0.01) & (n * q < 2000)).any():
        cdf[few] = _summed_cdf(k[few], n[few], q[few])
    return cdf


def _summed_cdf(k: Array, n: Array, q: Array) -> Array:
    total = term = np.ones_like(q)  # in units of the probability of no error, which may underflow
    for j in range(int(k.max())):
        term = np.where(j < k, term * ((n - j) * q) / ((j + 1) * (1 - q)), 0.0)
        total = total + term
    return np.minimum(np.exp(n * np.log1p(-q) + np.log(total)), 1.0)


def binomial_up(k: Array, n: Array, delta: Array) -> Array:
    """The largest q at which the cdf is at least δ, rounded upward."""
    k, n, delta = np.broadcast_arrays(count(k), n, delta)
    q = np.ones(k.shape)
    if (usual := (k < n) & (delta >= _SMALLEST_LEVEL)).any():
        q[usual] = _checked_inverse(k[usual], n[usual], delta[usual])
    if (tiny := (k < n) & (delta > 0) & (delta < _SMALLEST_LEVEL)).any():  # Chernoff's bound on the cdf
        q[tiny] = kl_solver.upper_end(np, k[tiny] / n[tiny], -np.log(delta[tiny]) / n[tiny])
    return np.minimum(q * (1 + MARGIN), 1.0)


def _checked_inverse(k: Array, n: Array, delta: Array) -> Array:
    from scipy.special import betainccinv

    q = betainccinv(k + 1, n - k, delta)
    is_high_enough = _is_past_root(k, n, delta, np.minimum(q * (1 + MARGIN / 2), 1.0))
    is_too_high = _is_past_root(k, n, delta, q * (1 - MARGIN / 2))
    if (wrong := ~is_high_enough | is_too_high).any():
        q[wrong] = _bisected(k[wrong], n[wrong], delta[wrong])
    return q


def _is_past_root(k: Array, n: Array, delta: Array, q: Array) -> Array:
    """Whether the cdf at q is at most δ. It is False at a NaN."""
    from scipy.special import betainc

    past = binomial_cdf(k, n, q) <= delta
    high = delta > 0.9  # a cdf near 1 has its digits in the other tail
    past[high] = betainc(k[high] + 1, n[high] - k[high], q[high]) >= 1 - delta[high]
    return past


def _bisected(k: Array, n: Array, delta: Array) -> Array:
    """The first float that is past the root. Read as integers, the floats of [0, 1] keep their order."""
    low, high = np.zeros(k.shape).view(np.int64), np.ones(k.shape).view(np.int64)
    while (high - low > 1).any():
        middle = low + (high - low) // 2
        past = _is_past_root(k, n, delta, middle.view(np.float64))
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return high.view(np.float64)


def cdf_slope(k: Array, n: Array, q: Array) -> Array:
    """The derivative of the cdf in q."""
    from scipy.stats import binom

    return -n * binom.pmf(k, n - 1, q)
