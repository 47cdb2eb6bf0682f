"""Minimise over two real parameters, for every element at once: a scan of the plane, then Newton's method.

Derivatives are differences of values, so any objective will do. Where the least value lies on a kink or on the edge of
what is allowed, the method does not settle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..compiler.inputs import Input
from ..functions.forms import Array
from .landscape import Found, Landscape
from .minimise import SCAN
from .plane import Plane

MOST_STEPS = 40
# Of the differences. The wide one misplaces a minimum slightly, and the narrow one can drown in rounding.
NARROW, WIDE = 2.0**-11, 2.0**-5
ROUNDING = 2.0**-50  # relative to the value, a smaller gain is no gain
TOLERANCE = 2.0**-30  # a larger gain that is promised and not found is due to a kink, and not to rounding
_STRETCHES = (0, 1 / 32, 1 / 4, 1, 3)  # of Newton's step
_LEAPS = (-8, -1, 1, 8)  # along one axis, since Newton's method crawls towards a minimum at the end of a range
_CLOSE_BY = (0, *(sign * NARROW / k for sign in (1, -1) for k in (2**3, 2**9, 2**15)))
_LONGEST = 2.0  # of the steps, before it is stretched


def by_newton(landscape: Landscape, parameters: Sequence[Input]) -> Found:
    xp, plane = landscape.backend.xp, Plane(landscape, parameters)
    stretches, leaps = landscape.column(_STRETCHES), landscape.column(_LEAPS)
    x, y, least = plane.scan(SCAN)
    for _ in range(MOST_STEPS):
        dxs, dys, gains = zip(*(_newton_step(plane, x, y, spacing) for spacing in (NARROW, WIDE)), strict=True)
        xs = xp.concatenate([*(x + stretches * dx for dx in dxs), x + leaps, x + 0 * leaps])
        ys = xp.concatenate([*(y + stretches * dy for dy in dys), y + 0 * leaps, y + leaps])
        xs, ys = xp.clip(xs, SCAN[0], SCAN[-1]), xp.clip(ys, SCAN[0], SCAN[-1])
        before = least
        x, y, least = plane.lowest(xs, ys, plane.height(xs, ys))
        is_moving = before - least > ROUNDING * abs(least)
        if not is_moving.any():
            break
    # Differences smooth a kink over, and may so place a minimum beside it. A point close by is then lower.
    around = landscape.column(_CLOSE_BY)
    lowest = xp.amin(plane.height((x + around)[:, None], (y + around)[None]), (0, 1))
    # A small value may be what is left of terms near 1, and then has their rounding.
    tolerance = TOLERANCE * xp.maximum(abs(least), xp.clip(2**12 * abs(least), None, 2**-16))
    is_settled = ~is_moving & (xp.maximum(xp.minimum(*gains), least - lowest) <= tolerance)
    return Found(plane.point(x, y), least, is_settled)


def _newton_step(plane: Plane, x: Array, y: Array, spacing: float) -> tuple[Array, Array, Array]:
    """A step downhill, and the gain that it promises. That is NaN beside a forbidden point."""
    xp, f = plane.landscape.backend.xp, plane.derivatives(plane.landscape, x, y, spacing)
    # Along each principal axis the step is slope/|curvature|, which leads downhill from a saddle too.
    angle = xp.arctan2(2 * f.xy, f.xx - f.yy) / 2
    dx = dy = gain = 0.0
    for u, v in ((xp.cos(angle), xp.sin(angle)), (-xp.sin(angle), xp.cos(angle))):
        length = -f.slope(u, v) / (abs(f.curvature(u, v)) + ROUNDING * abs(f.value) + math.ulp(0.0))
        gain = gain + abs(f.slope(u, v) * length) / 2
        length = xp.clip(xp.nan_to_num(length * spacing), -_LONGEST, _LONGEST)
        dx, dy = dx + xp.nan_to_num(u) * length, dy + xp.nan_to_num(v) * length
    return dx, dy, gain
