"""Arrays with one named axis for each variable, so that arithmetic lines them up by name."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernel.syntax.nodes import CACHE_SIZE, ordered
from ..kernel.syntax.symbols import Variable
from ..kernel.work import spend

MOST_ENTRIES = 20_000_000
ENTRIES_PER_CALL = 8  # so many cost one unit of work, which limits the memory of all tables together


@dataclass(frozen=True)
class Table:
    """The value of a term at every value of its variables."""

    axes: tuple[Variable, ...]
    values: NDArray[Any]

    @staticmethod
    def constant(value: float) -> Table:
        return Table((), np.asarray(value, dtype=float))

    def along(self, axes: tuple[Variable, ...]) -> NDArray[Any]:
        """The values, ready to broadcast over these axes, which include the table's own."""
        if axes == self.axes:
            return self.values
        order = [self.axes.index(axis) for axis in axes if axis in self.axes]
        return self.values.transpose(order)[(*(slice(None) if axis in self.axes else None for axis in axes), ...)]

    def reduce(self, function: Callable[..., Any], variables: set[Variable] | tuple[Variable, ...]) -> Table:
        """Remove the axes of these variables, by a reduction such as `np.sum`."""
        positions = tuple(j for j, axis in enumerate(self.axes) if axis in variables)
        remaining = tuple(axis for axis in self.axes if axis not in variables)
        return Table(remaining, np.asarray(function(self.values, positions)))

    def __float__(self) -> float:
        if self.axes:
            raise ValueError(f"the value depends on {', '.join(map(str, self.axes))}; take a mean first")
        return float(self.values)


def combine(function: Callable[..., Any], *tables: Table) -> Table:
    """Apply a function entry by entry. The result has the axes of all the tables."""
    if not any(table.axes for table in tables):  # most terms are single numbers
        return Table((), np.asarray(function(*(table.values for table in tables))))
    axes = _union(tuple(table.axes for table in tables))
    arrays = [table.along(axes) for table in tables]
    shape = np.broadcast_shapes(*{array.shape for array in arrays})
    require_enumerable(math.prod(shape))
    values = np.asarray(function(*arrays))
    return Table(axes, values if values.shape == shape else np.broadcast_to(values, shape))


@lru_cache(CACHE_SIZE)
def _union(axes: tuple[tuple[Variable, ...], ...]) -> tuple[Variable, ...]:
    return ordered(axis for of_one_table in axes for axis in of_one_table)


class Inexpressible(ValueError):
    """No world that can be enumerated gives the term a value."""


def require_enumerable(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise Inexpressible(
            f"this world needs a table of {entries:,} entries, and the limit is {MOST_ENTRIES:,}; lower n"
        )
    spend(entries // ENTRIES_PER_CALL)


def weighted(weights: Table, values: Table) -> Table:
    """weights × values, where a weight of 0 cancels even an infinite value."""
    return combine(lambda w, x: np.where(w > 0, w * x, 0.0), weights, values)
