"""The divergence between two coins, kl(p‖q), and its two inverses in q."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...derive.kernel import Interval, iv
from . import kl_solver
from .elementary import log1p_times
from .enclosures import first_proved, float_above, float_below
from .forms import Array, Forms


def _kl(xp: Any, p: Array, q: Array) -> Array:
    heads = _log_ratio_times(xp, p, q, p - q)
    tails = _log_ratio_times(xp, 1 - p, 1 - q, q - p)
    return xp.clip(heads + tails, 0.0, None)


def _log_ratio_times(xp: Any, a: Array, b: Array, difference: Array) -> Array:
    """a log(a/b), given a - b. Where a is far below b, (a - b)/b would round to -1."""
    far = (a > 0) & (a < b / 2)
    direct = a * xp.log(xp.where(far, a, 1.0) / xp.where(far, b, 1.0))
    return xp.where(far, direct, log1p_times(xp, a, xp.where(far, 0.0, difference) / b))


def _enclose_kl(p: Interval, q: Interval) -> Interval:
    def summand(a: Interval, b: Interval) -> Interval:
        if a.b <= 0:
            return iv.mpf(0)
        if a.a > 0 and b.a > 0:
            return a * iv.log(a / b)
        return iv.mpf([-1, iv.inf])  # a log(a/b) ≥ a - b

    return summand(p, q) + summand(1 - p, 1 - q)


def _enclose_kl_up(p: Interval, budget: Interval) -> Interval:
    least_p, largest_p = _ends_in_unit(p)
    low = _proved_root(least_p, float_below(budget), end=1.0, outward=False)
    high = _proved_root(largest_p, float_above(budget), end=1.0, outward=True)
    return iv.mpf([low, high])


def _enclose_kl_low(p: Interval, budget: Interval) -> Interval:
    least_p, largest_p = _ends_in_unit(p)
    low = _proved_root(least_p, float_above(budget), end=0.0, outward=True)
    high = _proved_root(largest_p, float_below(budget), end=0.0, outward=False)
    return iv.mpf([low, high])


def _ends_in_unit(x: Interval) -> tuple[float, float]:
    return max(float_below(x), 0.0), min(float_above(x), 1.0)


def _proved_root(p: float, budget: float, *, end: float, outward: bool) -> float:
    """Where kl(p, ·) reaches the budget on the way to `end`, rounded towards `end` if `outward`, or else towards p."""
    if budget <= 0:
        return p
    solve = kl_solver.upper_end if end == 1 else kl_solver.lower_end
    with np.errstate(all="ignore"):
        guess = float(solve(np, np.float64(p), np.float64(budget)))
    if outward:
        return first_proved(guess, end, lambda q: _enclose_kl(iv.mpf(p), q).a >= budget)
    return first_proved(guess, p, lambda q: _enclose_kl(iv.mpf(p), q).b <= budget)


KL = Forms(array=_kl, interval=_enclose_kl)
KL_UP = Forms(array=kl_solver.upper_end, slopes=partial(kl_solver.slopes, upper=True), interval=_enclose_kl_up)
KL_LOW = Forms(array=kl_solver.lower_end, slopes=partial(kl_solver.slopes, upper=False), interval=_enclose_kl_low)
