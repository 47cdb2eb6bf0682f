"""Minimise over parameters, for every element of an array at once: a scan, then finer scans or golden sections.

The search may miss the best value of a formula with several minima. Any value that it finds gives a valid bound.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from ...derive.kernel import Domain
from ..compiler.backends import Backend, Point
from ..compiler.inputs import Input
from ..functions.forms import Array

GOLDEN = (math.sqrt(5) - 1) / 2
SECTIONS = 64
FEW = 64  # up to so many elements, zooming is quicker than golden sections
FEW_FOR_TWO = 16  # the same for two parameters, where a call tries a whole square of values
SIDE, ZOOMS = 16, 12  # each zoom narrows the bracket by the factor SIDE
ROUGH_ZOOMS = 4
MOST_PARAMETERS = 2  # the searches nest, so each further one costs a factor of about 100
# The first values of t, the position on the real line that `in_domain` maps to a value of the parameter.
SCAN = sorted({*range(-12, 13), *range(-36, 37, 4), -100, -70, -50, 50, 70, 100})
_INTEGER_SCAN = [math.log(j) for j in range(1, 65)] + list(range(5, 37))


def minimise(
    objective: Callable[[Point], Array], parameters: Sequence[Input], shape: tuple[int, ...], backend: Backend
) -> tuple[Point, Array]:
    """The best point found, and the objective there. The objective is infinite where a point is not allowed."""
    if not parameters:
        return {}, objective({})
    parameter, *others = parameters
    if math.prod(shape) <= (FEW_FOR_TWO if others else FEW):
        return _zoom(objective, parameters, shape, backend)
    xp, scan = backend.xp, _scan(parameter)
    best: Point = {}
    least, best_t = backend.full(shape, math.inf), backend.full(shape, 0.0)

    def trial(t: Array) -> Array:
        """The least value over the other parameters at t. The best point so far is kept."""
        nonlocal best, least, best_t
        here = {parameter.name: in_domain(parameter, t, backend)}
        inner, value = minimise(lambda point: objective(here | point), others, shape, backend)
        better = value < least
        best = {name: xp.where(better, x, best.get(name, x)) for name, x in (here | inner).items()}
        least, best_t = xp.where(better, value, least), xp.where(better, t, best_t)
        return value

    # The scan brackets the best point by its two neighbours, and golden sections narrow the bracket.
    low, high = backend.full(shape, scan[0]), backend.full(shape, scan[1])
    for j, t in enumerate(scan):
        before = least
        trial(backend.full((), t))
        low = xp.where(least < before, scan[max(j - 1, 0)], low)
        high = xp.where(least < before, scan[min(j + 1, len(scan) - 1)], high)
    for _ in range(SECTIONS):
        centre, before = best_t, least
        rightward = high - centre > centre - low
        t = centre + (1 - GOLDEN) * (xp.where(rightward, high, low) - centre)
        better = trial(t) < before
        end = xp.where(better, centre, t)  # the worse of the two points becomes an end of the bracket
        low, high = xp.where(better == rightward, end, low), xp.where(better == rightward, high, end)
    return best, least


def minimise_roughly(
    objective: Callable[[Point], Array], parameters: Sequence[Input], shape: tuple[int, ...], backend: Backend
) -> tuple[Point, Array]:
    """As `minimise`, in a few calls and to about four digits, which is enough for a value that is to be rounded."""
    return _zoom(objective, parameters, shape, backend, ROUGH_ZOOMS)


def _scan(parameter: Input) -> Sequence[float]:
    return _INTEGER_SCAN if parameter.domain.integer else SCAN


def _zoom(
    objective: Callable[[Point], Array],
    parameters: Sequence[Input],
    shape: tuple[int, ...],
    backend: Backend,
    zooms: int = ZOOMS,
) -> tuple[Point, Array]:
    """For a few elements a call costs more than its arithmetic, so each call tries a whole row of values."""
    if not parameters:
        return {}, objective({})
    xp, (parameter, *others) = backend.xp, parameters

    def over_others(t: Array, shape: tuple[int, ...]) -> tuple[Point, Array]:
        here = {parameter.name: in_domain(parameter, t, backend)}
        inner, value = _zoom(lambda point: objective(here | point), others, shape, backend, zooms)
        return here | inner, value + backend.full(shape, 0.0)

    def column(values: Sequence[float]) -> Array:
        """The values along a first axis, before those of the result."""
        return backend.convert("t", values).reshape(-1, *(1 for _ in shape))

    def at_row(table: Array, row: Array) -> Array:
        """For each element, the entry in its own row of the table."""
        return xp.where(rows == xp.clip(row, 0, len(table) - 1), table, 0.0).sum(0)

    t, fractions = column(_scan(parameter)), column([j / SIDE for j in range(SIDE)])
    for _ in range(zooms):
        _, value = over_others(t, (len(t), *shape))
        rows, best = column(list(range(len(t)))), value.argmin(0)
        low, centre, high = at_row(t, best - 1), at_row(t, best), at_row(t, best + 1)
        least = at_row(value, best)
        t = xp.concatenate([low + fractions * (centre - low), centre + fractions * (high - centre), high[None]])
    return over_others(centre, shape) if others else ({parameter.name: in_domain(parameter, centre, backend)}, least)


def in_domain(parameter: Input, t: Array, backend: Backend) -> Array:
    """Maps the real line onto the parameter's domain, on a log scale near its ends."""
    xp, domain = backend.xp, parameter.domain
    low, high = _limits(domain)
    if domain.integer:
        value = low + xp.round(xp.expm1(t))
    elif math.isfinite(low) and math.isfinite(high):
        value = low + (high - low) / (1 + xp.exp(-t))
    elif math.isfinite(low):
        value = low + xp.exp(t)
    elif math.isfinite(high):
        value = high - xp.exp(-t)
    else:
        value = xp.sinh(t)
    return xp.clip(value, *parameter.ends)


@lru_cache(256)
def _limits(domain: Domain) -> tuple[float, float]:
    """sympy takes longer to give a float than numpy takes for a thousand values."""
    return float(domain.low), float(domain.high)
