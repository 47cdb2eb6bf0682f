"""The values, in a finite world, of the terms that look at a whole table: counts, sensitivities and information."""

from __future__ import annotations

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernel.syntax.dependence import joint_law
from ..kernel.syntax.nodes import Term, ordered
from ..kernel.syntax.primitives import Growth, Information, Sensitivity, VCDimension
from ..kernel.syntax.symbols import Index, Variable
from .labelled_arrays import Table, combine, require_enumerable
from .tabulation import Tabulation


def table_measure(term: Term, world: Tabulation) -> Table:
    """The value of an information, a growth function, a VC dimension or a sensitivity."""
    if isinstance(term, Information):
        return _information(term, world)
    compute: dict[type, Any] = {Growth: _growth, VCDimension: _vc_dimension, Sensitivity: _sensitivity}
    return Table.constant(compute[type(term)](world, *term.parts))


def _broadcast(table: Table, axes: tuple[Variable, ...], world: Tabulation) -> NDArray[Any]:
    shape = [world.size(axis) for axis in axes]
    require_enumerable(math.prod(shape))
    return np.broadcast_to(table.along(axes), shape)


def _growth(world: Tabulation, seen: tuple[Term, ...], h: Variable) -> float:
    tables = [world(term) for term in seen]
    axes = ordered(axis for table in tables for axis in table.axes)
    indices = tuple(axis for axis in axes if isinstance(axis, Index))
    frozen = tuple(axis for axis in axes if axis != h and axis not in indices)
    values = np.stack([_broadcast(table, (*frozen, h, *indices), world) for table in tables], -1)
    patterns = values.reshape(-1, world.size(h), len(seen) * int(np.prod([world.size(i) for i in indices])))
    repeats = np.tril((patterns[:, :, None] == patterns[:, None]).all(-1), -1).any(-1)
    return float((~repeats).sum(-1).max())


def _vc_dimension(world: Tabulation, h: Variable) -> float:
    rows = world.loss[:, : world.size(h)]
    subsets = (subset for d in range(1, world.size(h).bit_length()) for subset in combinations(rows, d))
    return max((len(s) for s in subsets if len(set(zip(*s, strict=True))) == 2 ** len(s)), default=1)


def _sensitivity(world: Tabulation, term: Term, sample: Any) -> float:
    table = world(term)
    values = _broadcast(table, (sample, *(axis for axis in table.axes if axis != sample)), world)
    n = world.size(sample.index)
    by_entry = values.reshape(*[world.size(sample.i)] * n, -1)
    return float(max((np.ptp(by_entry, axis=i).max() for i in range(n)), default=0))


def _information(term: Information, world: Tabulation) -> Table:
    seen, x, given = term.parts
    tables = [*map(world, seen), *map(world.identity, given), world.entries(x.sample)]
    laws = [world.law(law) for law in joint_law(axis for table in tables for axis in table.axes)]
    joint = combine(lambda *factors: np.prod(np.broadcast_arrays(*factors), 0), *laws)
    indices = ordered(term.variables)
    columns = [_broadcast(table, (*indices, *joint.axes), world) for table in tables]

    def entropy(*chosen: NDArray[Any]) -> float:
        _, cell = np.unique(
            np.stack([np.zeros(joint.values.size), *map(np.ravel, chosen)]), axis=1, return_inverse=True
        )
        mass = np.bincount(cell.ravel(), joint.values.ravel())
        return float(-np.sum(mass[mass > 0] * np.log(mass[mass > 0])))

    result = np.empty([world.size(index) for index in indices])
    for place in np.ndindex(result.shape):
        *rest, entry = (column[place] for column in columns)
        view, known = rest[: len(seen)], rest[len(seen) :]
        result[place] = entropy(*view, *known) + entropy(entry, *known) - entropy(*rest, entry) - entropy(*known)
    return Table(indices, np.where(result < 1e-14, 0.0, result))
