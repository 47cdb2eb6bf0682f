"""The two ends of {q: kl(p, q) ≤ b}, written once for numpy and torch. Nothing here checks its arguments.

With odds c = p/(1 - p), rate β = b/(1 - p) and u = -log((1 - q)/(1 - p)), the upper end solves

    u - c log(1 + w/c) = β,    where w = 1 - exp(-u) and q = p + (1 - p) w.

This is nearly linear in u, so two Halley steps from a rational start leave only rounding error. The lower end is
the same problem for 1 - p.
"""

from __future__ import annotations

from typing import Any

from .forms import EPSILON, Array

TINY = 1e-300


def _solve(xp: Any, p: Array, s: Array, b: Array) -> tuple[Array, Array]:
    """(u, c), where s = 1 - p. Each clip moves the answer outward, or by far less than an ulp."""
    s = xp.clip(s, TINY, None)
    c = xp.clip(p / s, TINY, 1e100)
    # Below this floor q is within a few ulps of p, and rounding would swamp the steps.
    rate = xp.clip(b / s + (1e-30 * p + TINY), None, 800.0)
    guess = xp.sqrt(2 * p) * xp.sqrt(rate) + (2 / 3) * rate
    u = rate + c * xp.log1p(xp.clip(guess / (1 + 0.6 * guess), None, 1.0) / c)
    slope = 1 + c
    for _ in range(2):
        w = -xp.expm1(-u)
        x = w / c
        newton = (u - c * xp.log1p(x) - rate) * ((c + w) / w) / slope
        u = u - newton / (1 - (0.5 - 0.5 * w) * (newton / w) / (1 + x))
    return u, c


def upper_end(xp: Any, p: Array, b: Array) -> Array:
    s = 1 - p
    u, _ = _solve(xp, p, s, b)
    q = (p - s * xp.expm1(-u)) * (1 + 6 * EPSILON)
    return xp.where(b <= 0, p, xp.clip(q, None, 1.0))


def lower_end(xp: Any, p: Array, b: Array) -> Array:
    u, _ = _solve(xp, 1 - p, p, b)
    q = p * xp.exp(-u) * (1 - 6 * EPSILON * (1 + u))
    return xp.where(b <= 0, p, xp.where(q < 1e10 * TINY, 0.0, q))


def slopes(xp: Any, p: Array, b: Array, upper: bool) -> tuple[Array, Array]:
    """(∂q/∂p, ∂q/∂b), by the implicit function theorem. At p = 0 or b = 0 they are large, not infinite."""
    p, s = (p, 1 - p) if upper else (1 - p, p)
    u, c = _solve(xp, p, s, xp.clip(b, 0.0, None))
    w = -xp.expm1(-u)
    by_budget = (p + s * w) * xp.exp(-u) / w
    by_p = (u + xp.log1p(w / c)) * by_budget
    return xp.where(b <= 0, 1.0, by_p), xp.where(b < 0, 0.0, by_budget if upper else -by_budget)
