"""The two ends of {q: kl(p, q) ≤ b}, written once for numpy and torch. Nothing here checks its arguments.

With odds c = p/(1 - p), rate β = b/(1 - p) and v = log((1 - q)/(1 - p)), the upper end solves

    v + c log(1 + w/c) + β = 0,    where w = 1 - exp(v) and q = p + (1 - p) w.

This is nearly linear in v, so two Halley steps from a rational start leave only rounding error. The lower end is
the same problem for 1 - p.
"""

from __future__ import annotations

from typing import Any

from .forms import EPSILON, Array

TINY = 1e-300
_LIFT = 2.0**500  # its square keeps a product of two tiny numbers from underflowing


def _solve(xp: Any, p: Array, s: Array, b: Array) -> tuple[Array, Array]:
    """(v, c), where s = 1 - p. Each clip moves the answer outward, or by far less than an ulp.

    The arithmetic can cost more than the logarithms, so it is done in place.
    """
    s = xp.clip(s, TINY, None)
    c = xp.clip(p / s, TINY, 1e100)
    # Below this floor q is within a few ulps of p, and rounding would swamp the steps.
    rate = xp.clip(b / s + (1e-30 * p + TINY), None, 800.0)
    w = xp.sqrt(2 * _LIFT**2 * p * rate)
    w *= 1 / _LIFT
    w += (2 / 3) * rate
    w /= 1 + 0.6 * w
    minus_c, half_c, slope = -c, 0.5 * c, 1 + c
    v = xp.log1p(xp.clip(w, None, 1.0) / c)
    v *= minus_c
    v -= rate
    for _ in range(2):
        minus_w = xp.expm1(v)
        miss = xp.log1p(minus_w / minus_c)
        miss *= c
        miss += v
        miss += rate
        # Halley's step is miss (c + w)/divisor, where the divisor is -(1 + c) w - c (1 - w) miss/(2w).
        divisor = miss / minus_w
        divisor *= half_c
        divisor *= 1 + minus_w
        divisor += slope * minus_w
        miss /= divisor
        miss *= c - minus_w
        v += miss
    return v, c


def upper_end(xp: Any, p: Array, b: Array) -> Array:
    s = 1 - p
    v, _ = _solve(xp, p, s, b)
    q = (p - s * xp.expm1(v)) * (1 + 6 * EPSILON)
    return xp.where(b <= 0, p, xp.clip(q, None, 1.0))


def lower_end(xp: Any, p: Array, b: Array) -> Array:
    v, _ = _solve(xp, 1 - p, p, b)
    q = p * xp.exp(v) * (1 - 6 * EPSILON * (1 - v))
    return xp.where(b <= 0, p, xp.where(q < 1e10 * TINY, 0.0, q))


def slopes(xp: Any, p: Array, b: Array, upper: bool) -> tuple[Array, Array]:
    """(∂q/∂p, ∂q/∂b), by the implicit function theorem. At p = 0 or b = 0 they are large, not infinite."""
    p, s = (p, 1 - p) if upper else (1 - p, p)
    v, c = _solve(xp, p, s, xp.clip(b, 0.0, None))
    w = -xp.expm1(v)
    by_budget = (p + s * w) * xp.exp(v) / w
    by_p = (xp.log1p(w / c) - v) * by_budget
    return xp.where(b <= 0, 1.0, by_p), xp.where(b < 0, 0.0, by_budget if upper else -by_budget)
