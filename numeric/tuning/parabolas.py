"""Minimise over one real parameter, for many elements at once: a scan, then the vertices of a few parabolas.

That reaches a smooth minimum in a fifth of the evaluations of golden sections. Elsewhere the search does not settle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..compiler.inputs import Input
from ..functions.forms import Array
from .landscape import Found, Landscape
from .minimise import SCAN, in_domain

_SPACINGS = (2.0**-2, 2.0**-7, 2.0**-13, 2.0**-13)  # of the three points of each parabola in turn
_LAST_GAIN = 2.0**-30  # each step squares the error, so after one that gains so little only rounding is left
_ROUNDING = 2.0**-50
_KINK = 8  # across a kink, the curvature grows as the spacing shrinks; at a smooth minimum by less than this factor


def by_parabolas(landscape: Landscape, parameters: Sequence[Input]) -> Found:
    backend, (parameter,) = landscape.backend, parameters
    xp, shape = backend.xp, (landscape.size,)

    def height(t: Array) -> Array:
        return landscape({parameter.name: in_domain(parameter, t, backend)})

    t, least = backend.full(shape, 0.0), backend.full(shape, math.inf)
    for position, x in zip(SCAN, in_domain(parameter, landscape.column(SCAN), backend), strict=True):
        value = landscape({parameter.name: x[0]})
        if (better := value < least).any():
            t, least = xp.where(better, position, t), xp.minimum(value, least)

    centre, curvatures = least, []
    for spacing in _SPACINGS:
        left, right = height(t - spacing), height(t + spacing)
        slope, curvature = (right - left) / (2 * spacing), (left + right - 2 * centre) / spacing**2
        # Beside a forbidden point the step is NaN, which fmin replaces.
        step = xp.clip(xp.fmin(-slope / curvature, backend.full((), 1.0)), -1.0, None)
        t, least = t + step, xp.minimum(centre, least)
        centre = height(t)
        curvatures.append(curvature)

    is_smooth = (curvature > 0) & (curvature < _KINK * curvatures[0])
    has_arrived = slope * slope <= _LAST_GAIN * curvature * xp.minimum(abs(centre), curvature)
    is_lowest = centre <= least + _ROUNDING * abs(centre)
    return Found({parameter.name: in_domain(parameter, t, backend)}, centre, is_smooth & has_arrived & is_lowest)
