"""Reading one value for each example from a list, an array, a Series or a tensor, with none of their libraries."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...numeric.functions import Floats
from ..certificates.kinds.subgroups import MOST_SUBGROUPS
from ..certificates.ranges import LossRange

Codes: TypeAlias = NDArray[np.int64]
Name: TypeAlias = str | int | float | bool


@dataclass(frozen=True)
class Keys:
    """The group or the subgroup of each example, as its place in `names`. Each name occurs, and they are sorted."""

    codes: Codes
    names: tuple[Name, ...]

    def take(self, rows: Any) -> Keys:
        """The keys of these examples alone."""
        present, codes = np.unique(self.codes[np.asarray(rows, dtype=np.int64)], return_inverse=True)
        return Keys(codes, tuple(self.names[code] for code in present))


def require_aligned(columns: Mapping[str, Any]) -> None:
    """pandas pairs rows by their index, and we pair them by position. So the two must agree."""
    indexes = [(name, column.index) for name, column in columns.items() if hasattr(column, "iloc")]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have different indexes, so their rows may not be the same examples; take "
                f"both from one table, or give {name}.to_numpy() to pair them by position"
            )


def read_losses(column: Any, loss_range: LossRange) -> tuple[Floats, bool]:
    """The losses, and whether their type is boolean."""
    entries = _entries("losses", column)
    if not entries:
        raise ValueError("losses is empty; give one loss for each held-out example")
    types = set(map(type, entries))
    if strange := {kind for kind in types if not issubclass(kind, Real)}:
        row = next(row for row, entry in enumerate(entries) if type(entry) in strange)
        raise TypeError(f"losses must be numbers or booleans, and the one at position {row} is {entries[row]!r:.60}")
    try:
        losses = np.array(entries, dtype=np.float64)
    except OverflowError:
        raise ValueError("losses holds a number that is too large for a float") from None
    low, high = loss_range
    if (missing := np.flatnonzero(np.isnan(losses))).size:
        raise ValueError(
            f"losses has {missing.size:,} NaN, the first at position {missing[0]}. To leave those examples out would "
            f"bias the bound; give each the worst loss, {high:g}"
        )
    if (outside := np.flatnonzero((losses < low) | (losses > high))).size:
        raise ValueError(
            f"losses has {outside.size:,} outside loss_range = ({low:g}, {high:g}), the first being "
            f"{entries[outside[0]]!r} at position {outside[0]}. Give the range of all that the loss can be, not only "
            "of these values, or clip the loss to a range that is chosen without looking at them"
        )
    return losses, types == {bool}


def read_keys(what: str, column: Any, n: int) -> Keys:
    """One key for each of `n` examples. `what` is the argument's name."""
    keys = column if isinstance(column, Keys) else _coded(what, _entries(what, column))
    if len(keys.codes) != n:
        raise ValueError(f"{what} must have one entry for each of the {n:,} examples, and has {len(keys.codes):,}")
    return keys


def read_subgroups(column: Any, n: int) -> Keys:
    """The argument `by`, for `n` examples."""
    by = read_keys("by", column, n)
    if len(by.names) > MOST_SUBGROUPS:
        raise ValueError(
            f"by has {len(by.names):,} different values, and the limit is {MOST_SUBGROUPS:,}. Put the examples into "
            "fewer subgroups; or, if these are independent units such as patients, give them as groups"
        )
    return by


def _coded(what: str, entries: list[Any]) -> Keys:
    try:
        distinct = list(dict.fromkeys(entries))
    except TypeError:
        raise TypeError(f"{what} must hold one name or number for each example, not a list of them") from None
    for key in filter(_is_missing, distinct):
        row = next(row for row, entry in enumerate(entries) if entry is key)
        raise ValueError(f"{what} is missing at position {row}, which holds {key!r}; give every example one")
    are_numbers = [isinstance(key, int | float) for key in distinct]
    if any(are_numbers) and not all(are_numbers):
        number, other = distinct[are_numbers.index(True)], distinct[are_numbers.index(False)]
        raise ValueError(f"{what} mixes numbers such as {number!r} with others such as {other!r:.60}; use one type")
    name_of = {key: _name(key) for key in distinct}
    names = sorted(set(name_of.values()))
    places = {name: place for place, name in enumerate(names)}
    return Keys(np.array([places[name_of[key]] for key in entries], dtype=np.int64), tuple(names))


def _name(key: Any) -> Name:
    """As a file gives it back: a whole number has no point, and a date or a tuple goes by its text."""
    if isinstance(key, float) and key.is_integer():
        return int(key)
    return key if isinstance(key, int | float) else str(key)


def _is_missing(key: Any) -> bool:
    if isinstance(key, float):
        return not math.isfinite(key)
    # The missing values of pandas are not equal to themselves, or do not say whether they are.
    return key is None or (key != key) is not False or (isinstance(key, str) and not key.strip())


def _entries(what: str, column: Any) -> list[Any]:
    """Plain Python values. A tensor would otherwise be a key of its own, even beside an equal one."""
    if isinstance(column, str | bytes | Mapping | Set) or not isinstance(column, Iterable):
        raise TypeError(f"{what} must have one entry for each example, as a list or an array has, got {column!r:.60}")
    if getattr(column, "ndim", 1) != 1:
        shape = tuple(getattr(column, "shape", ()))
        raise ValueError(f"{what} must have one entry for each example, along one axis, and has the shape {shape}")
    entries = column.tolist() if hasattr(column, "tolist") else list(column)
    if all(kind in (bool, int, float, str) for kind in set(map(type, entries))):
        return entries
    return list(map(_plain, entries))


def _plain(entry: Any) -> Any:
    if isinstance(entry, tuple):
        return tuple(map(_plain, entry))
    return entry.tolist() if hasattr(entry, "tolist") else entry
