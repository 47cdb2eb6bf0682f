"""Minimise over two real parameters where a condition holds with equality: Newton's method along that edge.

Each step goes downhill along the tangent, and then back to the edge. The search settles only where the formula rises
inward and along the edge, so neither at a minimum inside nor where two conditions meet.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ..compiler.inputs import Input
from ..functions.forms import Array
from .landscape import Found, Landscape
from .minimise import SCAN
from .newton import MOST_STEPS, NARROW, ROUNDING
from .plane import Plane

_COARSE_SCAN = (-24, -12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 12, 24)
_LONGEST = 1.0  # of the steps
_LAST_GAIN = 2.0**-40  # relative to the value
_LEAPS = (0, -16, -2, 2, 16)  # along the edge, where rounding hides a slope towards the end of a range
_ON_EDGE = 2.0**-30  # a step towards the edge squares the distance, so after one so short only rounding is left
_NUDGES = (2.0**-51, 2.0**-49, 2.0**-45, 2.0**-36)  # inward, until the condition holds despite rounding


def along_edge(landscape: Landscape, parameters: Sequence[Input]) -> Found:
    xp, plane = landscape.backend.xp, Plane(landscape, parameters)
    x, y, least = plane.scan(_COARSE_SCAN)
    x, y, _ = _onto_edge(plane, x, y, *_inward(plane, x, y), steps=4)
    is_settled, moving = xp.zeros_like(x, dtype=bool), landscape.numbers()
    for _ in range(MOST_STEPS):
        part = replace(plane, landscape=landscape.at(moving))
        x[moving], y[moving], has_arrived, is_minimum = _step(part, x[moving], y[moving])
        is_settled[moving] = has_arrived & is_minimum
        moving = moving[~has_arrived]
        if not len(moving):
            break
    x, y, value = _just_inside(plane, x, y)
    return Found(plane.point(x, y), value, is_settled & (value <= least + _LAST_GAIN * abs(value)) & (value < math.inf))


def _step(plane: Plane, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
    """The next position, whether it is the last, and whether it is then a minimum."""
    landscape, xp = plane.landscape, plane.landscape.backend.xp
    f, g = (plane.derivatives(function, x, y, NARROW) for function in (landscape.formula, landscape.margin))
    steepness = xp.hypot(g.x, g.y)
    u, v = g.x / steepness, g.y / steepness  # inward, so that (-v, u) is the tangent
    rise = f.slope(u, v)
    # The curvature of the Lagrangian, which counts the bend of the edge too.
    slope, curvature = f.slope(-v, u), f.curvature(-v, u) - rise / steepness * g.curvature(-v, u)
    noise = ROUNDING * (abs(f.value) + abs(rise) / NARROW)
    length = -slope / (abs(curvature) + noise + math.ulp(0.0))
    change = abs(rise * g.value / steepness) + abs(slope * length)
    has_arrived = ~(change > _LAST_GAIN * abs(f.value))  # a NaN ends the search too
    # Differences across a kink give a curvature that is as large as a slope, and not smaller by the spacing.
    is_smooth = abs(curvature) <= math.sqrt(NARROW) * abs(rise) + noise
    is_minimum = (rise >= 0) & (curvature >= -noise) & is_smooth
    length = xp.clip(NARROW * length, -_LONGEST, _LONGEST)
    x, y, _ = _onto_edge(plane, x - length * v, y + length * u, u, v, steps=2)
    return x, y, has_arrived, is_minimum


def _inward(plane: Plane, x: Array, y: Array) -> tuple[Array, Array]:
    """The direction in which the tightest condition gains most."""
    g = plane.derivatives(plane.landscape.margin, x, y, NARROW)
    steepness = plane.landscape.backend.xp.hypot(g.x, g.y)
    return g.x / steepness, g.y / steepness


def _onto_edge(plane: Plane, x: Array, y: Array, u: Array, v: Array, steps: int) -> tuple[Array, Array, Array]:
    """Newton's method for the edge, along the direction (u, v). It gives the position, and its last step."""
    landscape, spacing = plane.landscape, NARROW**2
    for _ in range(steps):
        here = plane.evaluate(landscape.margin, x, y)
        further = plane.evaluate(landscape.margin, x + spacing * u, y + spacing * v)
        step = landscape.backend.xp.clip(spacing * here / (here - further), -_LONGEST, _LONGEST)
        x, y = x + step * u, y + step * v
    return x, y, step


def _just_inside(plane: Plane, x: Array, y: Array) -> tuple[Array, Array, Array]:
    """The best allowed position at the edge, here or a leap away, and its height. That is infinite if none is found."""
    landscape, xp = plane.landscape, plane.landscape.backend.xp
    (u, v), leaps = _inward(plane, x, y), landscape.column(_LEAPS)
    xs, ys = xp.clip(x - leaps * v, SCAN[0], SCAN[-1]), xp.clip(y + leaps * u, SCAN[0], SCAN[-1])
    xs, ys, step = _onto_edge(plane, xs, ys, u, v, steps=2)
    heights = plane.evaluate(landscape.formula, xs, ys)
    x, y, on_edge = plane.lowest(xs, ys, xp.where((abs(step) <= _ON_EDGE) & xp.isfinite(heights), heights, math.inf))
    nudges = landscape.column(_NUDGES)
    xs, ys = x + nudges * u, y + nudges * v
    return plane.lowest(xs, ys, xp.where(on_edge < math.inf, plane.height(xs, ys), math.inf))
