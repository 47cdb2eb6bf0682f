"""A bound's formula as a function of its parameters, for a row of elements at once. It is itself no bound."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from ..compiler.backends import NUMPY, Backend, Point
from ..compiler.program import Program
from ..compiler.requirements import Requirement
from ..functions.forms import Array

WORST = 1e308  # an allowed point is better than any other, even where its value is infinite


class Found(NamedTuple):
    """For each element: a search's best point, the landscape there, and whether no slower search need be tried."""

    point: Point
    value: Array
    is_settled: Array


@dataclass(frozen=True, eq=False)
class Landscape:
    """The inputs in `own` have the `size` elements along their first axis, and those in `shared` serve them all."""

    program: Program
    constraints: Sequence[Requirement]
    backend: Backend
    shared: Point
    own: Point
    size: int

    @cached_property
    def _worst(self) -> Array:
        return self.backend.full((), WORST)

    def __call__(self, trial: Point) -> Array:
        """The formula with its rounding error. It is infinite where the trial breaks a condition."""
        xp, point = self.backend.xp, self.shared | self.own | trial
        value = self.formula(trial)
        if self.program.cancels:
            value = value + self.program.error(point, self.backend)
        value = xp.fmin(value, self._worst)  # which replaces a NaN too
        for constraint in self.constraints:
            value = xp.where(constraint.met(point, self.backend), value, math.inf)
        return value

    def formula(self, trial: Point) -> Array:
        """The plain formula, which goes on smoothly beyond the conditions."""
        if not self.program.names:
            return self.backend.full((), self.program({}, NUMPY))
        return self.program(self.shared | self.own | trial, self.backend)

    def margin(self, trial: Point) -> Array:
        """By how much the tightest condition is met, apart from rounding."""
        xp, point = self.backend.xp, self.shared | self.own | trial

        def least(program: Program) -> Array:
            value = program(point, self.backend)
            return xp.amin(value, tuple(range(-program.open_axes, 0))) if program.open_axes else value

        return reduce(xp.minimum, (least(constraint.program) for constraint in self.constraints))

    def in_a_row(self, shape: tuple[int, ...], list_axes: Mapping[str, int]) -> Landscape:
        """From a landscape whose inputs are all `shared` and broadcast to `shape`, one with its elements in a row."""
        shared, own, size = {}, {}, math.prod(shape)
        for name, x in self.shared.items():
            outer = x.ndim - list_axes.get(name, 0)
            lists = tuple(x.shape[outer:])
            if math.prod(x.shape[:outer]) == 1:
                shared[name] = x.reshape(lists)
            else:
                own[name] = self.backend.xp.broadcast_to(x, (*shape, *lists)).reshape(size, *lists)
        return replace(self, shared=shared, own=own, size=size)

    def at(self, elements: Array) -> Landscape:
        """The same for the elements with these numbers."""
        return replace(self, own={name: x[elements] for name, x in self.own.items()}, size=len(elements))

    def numbers(self) -> Array:
        """The number of each element, for `at`."""
        return self.backend.xp.arange(self.size, device=self.backend.full((), 0.0).device)

    def column(self, values: Sequence[float]) -> Array:
        """The values along a first axis, before that of the elements."""
        return self.backend.convert("t", values)[:, None]
