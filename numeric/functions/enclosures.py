"""The declared functions in interval arithmetic. A solver only proposes an inverse; intervals then prove it."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...derive.kernel import Interval, iv
from . import binomial, kl_solver, special

LARGEST_SUMMED = 10**5  # for ξ(n), whose sum has about 11 √n terms that matter
LARGEST_COUNT = 10**10  # the cdf sums about 20 √n terms


def float_above(x: Interval) -> float:
    nearest = float(x.b)
    return nearest if nearest >= x.b else math.nextafter(nearest, math.inf)


def float_below(x: Interval) -> float:
    return -float_above(-x) + 0.0


def _kl(p: Interval, q: Interval) -> Interval:
    def part(a: Interval, b: Interval) -> Interval:
        if a.b <= 0:
            return iv.mpf(0)
        return a * iv.log(a / b) if a.a > 0 and b.a > 0 else iv.mpf([-1, iv.inf])

    return part(p, q) + part(1 - p, 1 - q)


def _proved(guess: float, limit: float, holds: Callable[[Interval], object]) -> float:
    """The first point, from the guess towards the limit, that is proved to hold. The limit needs no proof."""
    step = math.ulp(guess)
    while guess != limit and not holds(iv.mpf(guess)):
        guess = min(guess + step, limit) if guess < limit else max(guess - step, limit)
        step *= 4
    return guess


def _kl_end(p: float, b: float, end: float, outward: bool) -> float:
    """Where kl(p, ·) reaches b on the way to `end`, rounded towards `end` or towards p."""
    if b <= 0:
        return p
    with np.errstate(all="ignore"):
        guess = float((kl_solver.upper_end if end else kl_solver.lower_end)(np, np.float64(p), np.float64(b)))
    if outward:
        return _proved(guess, end, lambda q: _kl(iv.mpf(p), q).a >= b)
    return _proved(guess, p, lambda q: _kl(iv.mpf(p), q).b <= b)


def _unit(x: Interval) -> tuple[float, float]:
    return max(float_below(x), 0.0), min(float_above(x), 1.0)


def _kl_up(p: Interval, b: Interval) -> Interval:
    low, high = _unit(p)
    return iv.mpf([_kl_end(low, float_below(b), 1.0, False), _kl_end(high, float_above(b), 1.0, True)])


def _kl_low(p: Interval, b: Interval) -> Interval:
    low, high = _unit(p)
    return iv.mpf([_kl_end(low, float_above(b), 0.0, True), _kl_end(high, float_below(b), 0.0, False)])


def _cdf(k: int, n: int, q: Interval) -> Interval:
    """P(Binomial(n, q) ≤ k), summed from k away from the mode until a geometric series bounds the rest."""
    if n > LARGEST_COUNT:
        raise ArithmeticError(f"a binomial cdf is proved only up to n = {LARGEST_COUNT:,}")
    if k < 0 or k >= n:
        return iv.mpf(int(k >= n))
    if not 0 < q.a <= q.b < 1:
        return iv.mpf([0, 1])
    if k > n * q.b:
        return 1 - _cdf(n - k - 1, n, 1 - q)
    ways = iv.loggamma(n + 1) - iv.loggamma(k + 1) - iv.loggamma(n - k + 1)
    total = term = iv.exp(ways + k * iv.log(q) + (n - k) * iv.log(1 - q))
    odds = (1 - q) / q
    for j in range(k, 0, -1):
        ratio = odds * j / (n - j + 1)
        if j % 16 == 0 and ratio.b < 1 and (rest := term * ratio / (1 - ratio)).b < total.a * 1e-25:
            return total + iv.mpf([0, rest.b])
        term *= ratio
        total += term
    return total


def _integer(n: Interval) -> int:
    if n.a != n.b:
        raise ArithmeticError("the number of trials is not an exact integer")
    return int(n.a)


def _binomial_up(k: Interval, n: Interval, delta: Interval) -> Interval:
    fewest, most = math.floor(float_below(k)), int(binomial.count(float_above(k)))
    low, high = _binomial_root(most, _integer(n), delta)
    return iv.mpf([low if fewest == most else _binomial_root(fewest, _integer(n), delta)[0], high])


def _binomial_root(k: int, n: int, delta: Interval) -> tuple[float, float]:
    """Two floats around the q at which the cdf is δ. They are narrowed, so a bad guess costs time and nothing else."""
    if k >= n:
        return 1.0, 1.0

    def is_above(q: Interval) -> object:
        return _cdf(k, n, q).b <= delta.a

    def is_below(q: Interval) -> object:
        return _cdf(k, n, q).a >= delta.b

    with np.errstate(all="ignore"):
        guess = float(binomial.binomial_up(k, n, float_below(delta)))
    low, high = _proved(guess * (1 - 2 * binomial.MARGIN), 0.0, is_below), _proved(guess, 1.0, is_above)
    while high - low > 2.5 * binomial.MARGIN * high and low < (middle := (low + high) / 2) < high:
        if is_above(iv.mpf(middle)):
            high = middle
        elif is_below(iv.mpf(middle)):
            low = middle
        else:
            break
    return low, high


def _binomial_cdf(k: Interval, n: Interval, q: Interval) -> Interval:
    low, high = math.floor(float_below(k)), math.floor(float_above(k))
    return iv.mpf([_cdf(low, _integer(n), q.b).a, _cdf(high, _integer(n), q.a).b])


def _increasing(function: Callable[..., object]) -> Callable[..., Interval]:
    return lambda *x: iv.mpf([function(*(part.a for part in x)), function(*(part.b for part in x))])


def _ceiling(x: Interval) -> object:
    # So large a number has no digits after the point.
    return x if abs(x) >= 2**iv.prec else int(x) + (int(x) < x)


def _xi(n: Interval) -> Interval:
    """The sum of `special.xi`, until a geometric series bounds the rest."""
    size = _integer(n)
    if size > LARGEST_SUMMED:
        return _xi_by_stirling(size)
    total, term = iv.mpf(2), iv.mpf(1)
    for j in range(1, size):
        term *= 1 - iv.mpf(j) / size
        if (rest := term * size / j).b < 1e-25:
            return total + iv.mpf([0, rest.b])
        total += term
    return total


def _xi_by_stirling(n: int) -> Interval:
    """Ramanujan's form, with 2/21 ≤ k ≤ 8/45 as proved by Flajolet, Grabner, Kirschenhofer and Prodinger (1995)."""
    k = iv.mpf([(iv.mpf(2) / 21).a, (iv.mpf(8) / 45).b])
    return iv.exp(iv.loggamma(n + 1) + n - n * iv.log(n)) / 2 + iv.mpf(2) / 3 - 4 / (135 * (n + k))


def _log_ways(a: Interval, b: Interval) -> Interval:
    return iv.loggamma(a + b + 1) - iv.loggamma(a + 1) - iv.loggamma(b + 1)


def _lambert(x: Interval, far: float) -> Interval:
    """The branch between -1 and `far`, along which w exp(w) rises."""
    log_size = float(iv.log(-x).mid) if far < 0 else 0.0
    with np.errstate(all="ignore"):
        guess = float(special.lambert_w_lower(np, log_size) if far < 0 else special.lambert_w(np, float(x.mid)))
    inner = _proved(guess, -1.0, lambda w: (w * iv.exp(w)).b <= x.a)
    return iv.mpf(sorted((inner, _proved(guess, far, lambda w: (w * iv.exp(w)).a >= x.b))))


ENCLOSURES: dict[str, Callable[..., Interval]] = {
    "kl": _kl,
    "kl_up": _kl_up,
    "kl_low": _kl_low,
    "binomial_cdf": _binomial_cdf,
    "binomial_up": _binomial_up,
    "step": _increasing(lambda x: int(x > 0)),
    "max": _increasing(max),
    "min": _increasing(min),
    "ceiling": _increasing(_ceiling),
    "xi": _xi,
    "log_ways": _log_ways,
    "lambert_w": lambda x: _lambert(x, math.inf),
    "lambert_w_lower": lambda x: _lambert(x, -math.inf),
}
