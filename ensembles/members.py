"""The members of the certified vote. Each is fitted again, in a way that shows it nothing outside its bag.

scikit-learn hands most members every example, with the weight 0 on those outside the bag, and not every estimator
ignores them. A refitted member cannot have seen them. That it also behaves as the original does shows that (X, y) are
the training rows, and that the vote is one of the user's own members.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..derive import Refused
from .bags import HOLD_OUT, Bag
from .tables import NOT_TRAINING_ROWS

ClassIndices = NDArray[np.intp]  # places among the ensemble's classes
_SCORE_TOLERANCE = 1e-6  # for the order of a sum; the certificate does not rest on it
_PROBED_ROWS = 64


@dataclass(frozen=True)
class Voter:
    """An estimator, the columns that it reads, and the class that each of its own labels stands for."""

    estimator: Any
    features: NDArray[np.integer[Any]]
    codes: ClassIndices

    def predict(self, X: Any) -> ClassIndices:
        return np.asarray(self.codes[self.estimator.predict(_columns(X, self.features)).astype(np.intp)])


def refitted(bag: Bag, X: Any, y: ClassIndices) -> tuple[Voter, ClassIndices]:
    """The member, as its bag alone makes it, and its predictions on all of X. Refuses one unlike the original."""
    X = _columns(X, bag.features)
    counts = np.bincount(bag.rows, minlength=len(y))
    is_weighted = has_fit_parameter(bag.estimator, "sample_weight")
    # Rows of weight 0 keep their places, since a share of the rows or a shuffle counts them, but show a row of the bag.
    rows = np.where(counts > 0, np.arange(len(y)), bag.rows[0]) if is_weighted else bag.rows
    weights = {"sample_weight": counts} if is_weighted else {}
    codes, labels = np.unique(y[rows], return_inverse=True)  # not even the list of classes comes from outside
    try:
        estimator = clone(bag.estimator).fit(X[rows], labels, **weights)
        predictions = codes[estimator.predict(X).astype(np.intp)]
        is_same = np.array_equal(predictions, bag.estimator.predict(X)) and _scores_agree(estimator, bag.estimator, X)
    except ValueError as error:
        raise Refused(
            f"a member cannot be fitted again on its bag alone, and run on X: {error!s:.200}\n"
            "Check that (X, y) are the training rows, and use larger bags if one lacks a class"
        ) from error
    if not is_same:
        sees_more = is_weighted and _scores_agree(clone(bag.estimator).fit(X, y, **weights), bag.estimator, X)
        raise Refused(_why_it_differs(bag.estimator, sees_more))
    return Voter(estimator, bag.features, codes), predictions


def require_row_by_row(member: Voter, X: Any, predictions: ClassIndices) -> None:
    """A member must be a function of one row. This tries some rows in another order and company."""
    rows = np.arange(len(predictions))[::-2][:_PROBED_ROWS]
    if not np.array_equal(member.predict(X[rows]), predictions[rows]):
        raise Refused(
            f"what a {type(member.estimator).__name__} predicts for a row depends on chance or on the other rows; "
            "bag a classifier that predicts from one row alone"
        )


def _columns(X: Any, features: NDArray[np.integer[Any]]) -> Any:
    return X if np.array_equal(features, np.arange(X.shape[1])) else X[:, features]


def _scores_agree(refit: Any, original: Any, X: Any) -> bool:
    """Scores tell two fits apart where their classes do not. A bag that lacks a class has fewer of them."""
    method = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(original, name))
    ours, theirs = getattr(refit, method)(X), getattr(original, method)(X)
    return ours.shape != theirs.shape or bool(np.allclose(ours, theirs, rtol=_SCORE_TOLERANCE, atol=_SCORE_TOLERANCE))


def _why_it_differs(original: Any, sees_more: bool) -> str:
    name = type(original).__name__
    if sees_more:
        return (
            f"the fit of this {name} depends on rows outside its bag, although their weight is 0, as it does with "
            f'class_weight="balanced" or gamma="scale". Fix such settings to numbers, or bag make_pipeline({name}(…)), '
            f"which is handed the rows of its bag alone, or {HOLD_OUT}"
        )
    return (
        "(X, y) are not the examples that the ensemble was fitted on: a member that is fitted again on its bag comes "
        f"out differently. {NOT_TRAINING_ROWS}"
    )
