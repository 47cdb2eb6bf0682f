"""What the searches over two real parameters share: positions in a plane, a scan of it, and derivatives there."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..compiler.backends import Point
from ..compiler.inputs import Input
from ..functions.forms import Array
from .landscape import Landscape
from .minimise import in_domain

_BLOCK = 2**17  # values in one call of the scan


@dataclass(frozen=True)
class Derivatives:
    """A function's value, slopes and curvatures, by differences, in units of their spacing."""

    value: Array
    x: Array
    y: Array
    xx: Array
    xy: Array
    yy: Array

    def slope(self, u: Array, v: Array) -> Array:
        return u * self.x + v * self.y

    def curvature(self, u: Array, v: Array) -> Array:
        return u * u * self.xx + 2 * u * v * self.xy + v * v * self.yy


@dataclass(frozen=True, eq=False)
class Plane:
    """A landscape over positions (x, y) on the real line, which `in_domain` maps to the values of two parameters."""

    landscape: Landscape
    parameters: Sequence[Input]

    def point(self, x: Array, y: Array) -> Point:
        backend = self.landscape.backend
        return {p.name: in_domain(p, t, backend) for p, t in zip(self.parameters, (x, y), strict=True)}

    def evaluate(self, function: Callable[[Point], Array], x: Array, y: Array) -> Array:
        """The function at each position and for each element, even if it ignores some of them."""
        xp = self.landscape.backend.xp
        return xp.broadcast_to(
            function(self.point(x, y)), xp.broadcast_shapes(x.shape, y.shape, (self.landscape.size,))
        )

    def height(self, x: Array, y: Array) -> Array:
        return self.evaluate(self.landscape, x, y)

    def derivatives(self, function: Callable[[Point], Array], x: Array, y: Array, spacing: float) -> Derivatives:
        around = self.landscape.column((-spacing, 0, spacing))
        f = self.evaluate(function, (x + around)[:, None], (y + around)[None])
        return Derivatives(
            value=f[1, 1],
            x=(f[2, 1] - f[0, 1]) / 2,
            y=(f[1, 2] - f[1, 0]) / 2,
            xx=f[2, 1] - 2 * f[1, 1] + f[0, 1],
            xy=(f[2, 2] - f[2, 0] - f[0, 2] + f[0, 0]) / 4,
            yy=f[1, 2] - 2 * f[1, 1] + f[1, 0],
        )

    def scan(self, positions: Sequence[float]) -> tuple[Array, Array, Array]:
        """The best (x, y) of a grid, and its height. Each has its own axis, so a term in one is computed once."""
        landscape, backend = self.landscape, self.landscape.backend
        xp, size, ts = backend.xp, landscape.size, landscape.column(positions)
        x, y, least = backend.full((size,), 0.0), backend.full((size,), 0.0), backend.full((size,), math.inf)
        rows = max(1, _BLOCK // (len(ts) * size))
        for start in range(0, len(ts), rows):
            heights = self.height(ts[start : start + rows, None], ts[None]).reshape(-1, size)
            best = heights.argmin(0)
            value = heights[best, landscape.numbers()]
            better = value < least
            x, y = xp.where(better, ts[start + best // len(ts), 0], x), xp.where(better, ts[best % len(ts), 0], y)
            least = xp.minimum(value, least)
        return x, y, least

    def lowest(self, xs: Array, ys: Array, heights: Array) -> tuple[Array, Array, Array]:
        """For each element, the best of the positions along the first axis, and its height."""
        best = heights.argmin(0), self.landscape.numbers()
        return xs[best], ys[best], heights[best]
