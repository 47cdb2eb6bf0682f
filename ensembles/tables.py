"""Reading the user's table and labels as the ensemble's members take them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..derive import Refused
from ..numeric.columns import Names, column_order
from .bags import HOLD_OUT

NOT_TRAINING_ROWS = (
    "Pass the same rows, in the same order, as fit was given. If these are fresh examples that the ensemble has not "
    f"seen, {HOLD_OUT}"
)


def read_inputs(X: Any, columns: Names | None, width: int, dtype: type | None) -> Any:
    """An array, or a sparse matrix by rows. If X names its columns, they are put in the order of `columns`."""
    order = column_order("X", X, columns)
    try:
        table = X.tocsr().astype(dtype or X.dtype, copy=False) if issparse(X) else np.asarray(X, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise TypeError(f"X must be a table such as the ensemble was fitted on: {error}") from None
    if table.ndim != 2 or table.shape[1] != width:
        raise ValueError(f"X must have a row for each example and {width} columns, not the shape {table.shape}")
    return table if order is None else table[:, order]


def read_labels(y: Any, classes: NDArray[Any], rows: int, fitted_rows: int) -> NDArray[np.intp]:
    """The place of each label among the classes, which is what the members predict."""
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.shape != (rows,):
        raise ValueError(f"y must have one label for each of the {rows:,} rows of X, not the shape {labels.shape}")
    if rows != fitted_rows:
        raise Refused(f"the ensemble was fitted on {fitted_rows:,} examples, and X has {rows:,}. {NOT_TRAINING_ROWS}")
    places = {label: place for place, label in enumerate(classes.tolist())}
    codes = np.array([places.get(label, -1) for label in labels.tolist()], dtype=np.intp)
    if (unknown := np.flatnonzero(codes < 0)).size:
        label = labels.tolist()[unknown[0]]
        raise ValueError(f"y[{unknown[0]}] is {label!r:.80}, and the ensemble's classes are {classes.tolist()!r:.200}")
    return codes
