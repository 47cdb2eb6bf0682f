"""Checks of grids, tables and labels, with messages that name the argument, the value and what is allowed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..numeric.arguments import positive
from ..numeric.columns import Names, column_order
from ..numeric.functions import Floats

LabelledTable: TypeAlias = tuple[Any, Any]


def grid(name: str, values: object) -> tuple[float, ...]:
    """One positive number or several, in order and without repeats."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not (numbers := sorted({positive(name, value) for value in listed})):
        raise ValueError(f"{name} is empty; it needs at least one value")
    return tuple(numbers)


def matrix(name: str, values: Any, columns: Names | None = None) -> Floats:
    """A table of finite numbers, in float64. If it names its columns, they are put in the order of `columns`."""
    order = column_order(name, values, columns)
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind == "c":
            raise TypeError("it holds complex numbers")
        table = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a table of real numbers: {error}") from None
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{name} must have one row for each example and at least one column, not shape {table.shape}")
    if not (finite := np.isfinite(table)).all():
        row, column = np.argwhere(~finite)[0]
        raise ValueError(f"{name}[{row}, {column}] is {table[row, column]}; every entry must be finite")
    return table if order is None else table[:, order]


def pair(data: object, name: str = "data") -> tuple[Any, NDArray[Any]]:
    """Inputs, not yet read, and as many labels."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"{name} must be a pair (X, y), not {type(data).__name__}")
    inputs, labels = data[0], np.asarray(data[1])
    if labels.ndim != 1 or not labels.size:
        raise ValueError(f"y must be a list of labels, not of shape {labels.shape}")
    if (rows := np.shape(inputs)[:1]) != labels.shape:
        raise ValueError(f"X has {rows[0] if rows else 'no'} rows, and y has {len(labels)} labels")
    if (missing := np.flatnonzero(labels != labels)).size:
        raise ValueError(f"y[{missing[0]}] is NaN; every example needs a label")
    return inputs, labels


def two_classes(labels: NDArray[Any]) -> NDArray[Any]:
    if len(classes := np.unique(labels)) != 2:
        raise ValueError(f"y must have two classes, not {len(classes)}; for more, group them, as in y % 2 or y == 0")
    return classes


def signs(labels: NDArray[Any], classes: NDArray[Any]) -> Floats:
    """+1 for the second class and -1 for the first, as in scikit-learn."""
    first, second = labels == classes[0], labels == classes[1]
    if (unknown := np.flatnonzero(~(first | second))).size:
        raise ValueError(f"y[{unknown[0]}] is {labels.tolist()[unknown[0]]!r}, and the classes are {classes.tolist()}")
    return np.where(second, 1.0, -1.0)
