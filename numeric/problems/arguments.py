"""Checks on the arrays that a caller hands in."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

NumpyArray = NDArray[Any]


def numbers(name: str, value: object) -> NumpyArray:
    """A private, read-only copy, so that nothing cached can go stale."""
    try:
        if np.iscomplexobj(value):  # type: ignore[arg-type]
            raise TypeError
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of real numbers, not {value!r:.60}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds {array[~np.isfinite(array)][0]}; every entry must be a finite number")
    return frozen(array)


def table(name: str, value: object) -> NumpyArray:
    array = numbers(name, value)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            f"{name} has shape {array.shape}; it needs a row for each example and a column for each hypothesis"
        )
    return array


def distribution(name: str, value: object, size: int, of: str) -> NumpyArray:
    array = numbers(name, value)
    if array.shape != (size,):
        raise ValueError(f"{name} has shape {array.shape}; it needs one probability for each of {size} {of}")
    if array.min() < 0:
        raise ValueError(f"{name} holds {array.min():g}; a probability cannot be negative")
    if abs(array.sum() - 1) > 1e-9:
        raise ValueError(f"{name} sums to {array.sum():.12g}; probabilities must sum to 1")
    return frozen(array / array.sum())


def labels_of(value: object, axis: int = 0) -> Any:
    """The labels of a pandas object along an axis. Anything else has None."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series | pandas.DataFrame):
        return value.axes[axis]
    return None


def require_labels(name: str, labels: Any, wanted: Any, of: str) -> None:
    """Entries are paired by position, so two sets of labels for the examples, or for the hypotheses, must agree."""
    if labels is None or wanted is None or labels.equals(wanted):
        return
    # pandas numbers what was given no labels. That disagrees with nothing, unless the other side has such numbers.
    is_unlabelled = list(range(len(labels))) in (list(labels), list(wanted))
    if is_unlabelled and set(labels).isdisjoint(wanted):
        return
    raise ValueError(
        f"{name} labels the {of} {list(labels)!r:.80}, and loss labels them {list(wanted)!r:.80}. They would be paired "
        "by position; align them with .reindex, or pass .to_numpy() if the positions do match"
    )


def frozen(array: NumpyArray) -> NumpyArray:
    array.flags.writeable = False
    return array
