"""An upper value of a formula in floating point, which survives overflow and infinite inputs.

Ordinary inputs take the plain program. Where a step may cancel, overflow or underflow, a running error bound is added.
An element that is still not finite is computed in interval arithmetic, whose exponents have no limit. So is every
element of a formula that may fall as a function rises whose floating-point form errs upward.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ...derive.kernel import Call, Term, occurrences
from ..functions.forms import Array
from ..functions.table import DECLARED
from .backends import NUMPY, Backend, Point
from .monotone_inputs import never_falls_with
from .naming import Naming
from .program import Program
from .rigorous import upper_value

MARGIN = 2.0**-48  # 16 ulps, outward: more than a formula of some tens of operations loses without cancellation
EXTREME = 1e30  # a product of ten numbers between this and its reciprocal stays within the range of float64


class Outward:
    """A formula as a function of arrays, whose value is rounded upward."""

    def __init__(self, formula: Term, naming: Naming) -> None:
        self._formula, self._naming = formula, naming
        self._plain = Program(formula, naming)
        self._may_fall_short = may_fall_short(formula, naming)

    @cached_property
    def _wide(self) -> Program:
        """The program for inputs of extreme size."""
        return Program(self._formula, self._naming, split_logs=True)

    def program_for(self, arrays: Point, backend: Backend) -> Program:
        """The program that suits these inputs."""
        used = (backend.detached(arrays[name]) for name in self._plain.names if name in arrays)
        return self._wide if any(_has_extreme_size(x, backend) for x in used) else self._plain

    def __call__(self, arrays: Point, backend: Backend, infinite: Array | None) -> Array:
        """`infinite` marks the elements with an infinite input. The caller must not rely on their values."""
        xp, program = backend.xp, self.program_for(arrays, backend)
        if not program.has_gradient and any(getattr(x, "requires_grad", False) for x in arrays.values()):
            raise TypeError("a bound that holds a wealth or a root has no gradient; detach its inputs")
        unpadded = program(arrays, backend) if program.names else backend.full((), program({}, NUMPY))
        error = program.error(arrays, backend) if program.cancels or program.may_leave_range else 0.0
        value = unpadded + error
        if 0 in value.shape:
            return value
        if self._may_fall_short:
            rough = backend.detached(value)
            enclosed = self._by_intervals(rough, xp.isfinite(rough), infinite, arrays, backend)
            value = enclosed + (value - rough)  # which adds 0, and keeps the gradient
        if infinite is None and value.min() >= 0 and value.max() < math.inf:  # the usual case; a NaN fails the test
            return value * (1 + MARGIN)

        failed = ~xp.isfinite(value) if infinite is None else ~xp.isfinite(value) | infinite
        if failed.any():
            recomputed = self._by_intervals(backend.detached(unpadded), failed, infinite, arrays, backend)
            if any(getattr(x, "requires_grad", False) for x in arrays.values()) and program.names:
                value = program(self._without_gradient(arrays, failed, backend), backend) + error
            value = xp.where(failed, recomputed, value)
        return xp.where(value < 0, value * (1 - MARGIN), value * (1 + MARGIN))

    def _without_gradient(self, arrays: Point, failed: Array, backend: Backend) -> Point:
        """The inputs, with no gradient through the failed elements: there 0 · ∞ would turn a shared one into NaN."""
        cut = {}
        for name in self._plain.names:
            mask = failed.reshape((*failed.shape, *(1 for _ in self._naming.inputs[name].along)))
            cut[name] = backend.xp.where(mask, backend.detached(arrays[name]), arrays[name])
        return cut

    def _by_intervals(
        self, value: Array, failed: Array, infinite: Array | None, arrays: Point, backend: Backend
    ) -> Array:
        """The value, with each failed element computed again in interval arithmetic."""
        shape = tuple(failed.shape)
        recomputed = np.array(np.broadcast_to(backend.to_numpy(value), shape))
        full = {}
        for name in self._plain.names:
            x = backend.to_numpy(arrays[name])
            full[name] = np.broadcast_to(x, shape + x.shape[x.ndim - self._naming.inputs[name].axes :])
        with_finite_inputs = failed if infinite is None else failed & ~infinite
        for place in map(tuple, np.argwhere(backend.to_numpy(with_finite_inputs))):
            point = {name: x[place] for name, x in full.items()}
            try:
                recomputed[place] = upper_value(self._formula, (), self._naming, point)
            except ValueError:
                recomputed[place] = math.inf
        return backend.convert("the bound", np.where(np.isnan(recomputed), math.inf, recomputed))


def may_fall_short(formula: Term, naming: Naming) -> bool:
    """Whether the formula may fall as a function rises whose floating-point form errs upward."""
    inverses = (x for x in occurrences(formula, Call) if x.function in DECLARED and DECLARED[x.function].errs_upward)
    return not all(never_falls_with(formula, x, naming.values) for x in inverses)


def _has_extreme_size(x: Array, backend: Backend) -> bool:
    if 0 in x.shape or backend.all_between(x, 1 / EXTREME, EXTREME):  # the usual case, and much quicker to test
        return False
    size = abs(x)
    is_huge = (size > EXTREME) & (size < math.inf)
    is_tiny = (size < 1 / EXTREME) & (size > 0)
    return bool((is_huge | is_tiny).any())
