"""The names of a table's columns. A model reads its features by position, so a second table must follow the first."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Integral
from typing import Any, TypeAlias

__all__ = ["Names", "column_names", "column_order"]

Names: TypeAlias = tuple[Hashable, ...]


def column_names(table: Any) -> Names | None:
    """Those of a data frame or an Arrow table. An array has none."""
    names = getattr(table, "column_names", getattr(table, "columns", None))
    return None if names is None else tuple(names)


def column_order(name: str, table: Any, wanted: Names | None) -> list[int] | None:
    """Where `table` has each of the `wanted` columns, or None if it is to be read by position."""
    given = column_names(table)
    if given is None or wanted is None or given == wanted:
        return None
    places, known = {column: place for place, column in enumerate(given)}, set(wanted)
    if places.keys() == known and len(given) == len(wanted) == len(known):
        return [places[column] for column in wanted]
    if _are_numbers(given) or _are_numbers(wanted):  # pandas numbers the columns that were given no names
        return None
    faults = []
    if missing := [column for column in wanted if column not in places]:
        faults.append(f"it lacks {missing!r:.200}")
    if unknown := [column for column in given if column not in known]:
        faults.append(f"it also has {unknown!r:.200}")
    cause = " and ".join(faults) or "a name occurs twice, so they cannot be put in order"
    raise ValueError(f"{name} must have the columns that the model was trained with, but {cause}")


def _are_numbers(names: Names) -> bool:
    return all(isinstance(column, Integral) for column in names)
