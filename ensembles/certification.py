"""From a fitted ensemble and its training data to the certificate of its weighted vote."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from ..catalog import Certificate
from ..catalog.certificates import (
    CertificateKind,
    Detail,
    FirstOrderVoteKind,
    SecondOrderVoteKind,
    VoteKind,
    admitted,
    best_of,
    equal_share,
    issue,
)
from ..numeric.arguments import probability
from ..numeric.columns import Names, column_names
from .bags import FORESTS, Bag, bags_of, require_bagged
from .members import ClassIndices, Voter, refitted, require_row_by_row
from .rates import OutOfBagRates, out_of_bag_rates
from .tables import read_inputs, read_labels
from .theorems import first_order, second_order
from .voting import WeightedVote
from .weighting import ParameterRanges, Votes, best_weights, measured

EVENTS = 3  # one for the members' errors, and two for the pairs'
TANDEM, CHEBYSHEV_CANTELLI = {"mu": (0.0, 0.0)}, {"mu": (0.0, 0.49)}  # the range of the offset in each bound


def certify_vote(ensemble: Any, data: tuple[Any, Any], delta: float = 0.05) -> Certificate:
    """Certify the weighted vote of a forest or a bagging ensemble on its out-of-bag examples, with no hold-out.

    The weights are optimised on the first-order, the tandem and the Chebyshev–Cantelli bound, and δ pays for taking
    the smallest. Each member is fitted again on its bag alone, so the call takes a few times as long as `fit`. The
    ensemble is left as it is. Its settings must not have been tuned on these examples, which no check can see.

    Args:
        ensemble: A fitted `RandomForestClassifier`, `ExtraTreesClassifier` or `BaggingClassifier` of at most 2,000
            members. Half-size bags, as from `max_samples=0.5`, leave more examples to score it on.
        data: The pair (X, y) that it was fitted on, in the same order.
        delta: The probability with which the certificate may fail.

    Returns:
        The certificate. Its `predictor` is the `WeightedVote` whose error rate is at most its `value`. Its two `parts`
        are those of the first and of the second order, which hold at once and each have a predictor.

    Raises:
        Refused: If the model is not fitted or not of those types, if its bags depend on the labels, if a member has
            seen more than its bag, if some pair of members has no out-of-bag example in common, if (X, y) are not its
            training rows, or if members times examples exceed 200 million. The message gives a repair.
        TypeError: If `ensemble` is no scikit-learn model, or `data` is no pair of a table and labels.
        ValueError: If `delta` is not in (0, 1), or X or y has another shape, other columns or other classes.

    Example:
        >>> import genbounds
        >>> from sklearn.datasets import load_breast_cancer
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> forest = RandomForestClassifier(20, max_samples=0.5, random_state=0).fit(X, y)
        >>> genbounds.certify_vote(forest, (X, y), delta=0.05)
        <Certificate: risk of the vote ≤ 0.2... with probability at least 0.95>
    """
    delta = probability("delta", delta)
    require_bagged(ensemble)
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"data must be the pair (X, y) that the ensemble was fitted on, not {type(data).__name__}")
    columns, width, classes = _columns(ensemble, data[0]), ensemble.n_features_in_, np.array(ensemble.classes_)
    dtype = np.float32 if isinstance(ensemble, FORESTS) else None  # as its own fit reads the table
    X = read_inputs(data[0], columns, width, dtype)
    y = read_labels(data[1], classes, X.shape[0], ensemble._n_samples)

    members, is_out, is_wrong = _score_members(bags_of(ensemble), X, y, ensemble.n_jobs)
    of_members, of_pairs = out_of_bag_rates(is_out, is_wrong)

    details: dict[str, Detail] = {
        "loss": "0-1 loss",
        "model": f"the weighted vote of a {type(ensemble).__name__} of {len(members):,} members",
        "data": f"its {len(y):,} training examples, of {width:,} features and {len(classes):,} classes",
    }
    vote = partial(WeightedVote, classes, columns, width, dtype, members)
    certified = partial(_optimised, vote=vote, delta=equal_share(delta, EVENTS), details=details)
    first = certified(admitted(FirstOrderVoteKind, first_order(), True), of_members, [{}])
    second = certified(admitted(SecondOrderVoteKind, second_order(), True), of_pairs, [TANDEM, CHEBYSHEV_CANTELLI])
    return best_of([first, second], delta, VoteKind)


def _columns(ensemble: Any, X: Any) -> Names | None:
    """The names that the ensemble was fitted with, or failing those, the ones that it is certified with."""
    return tuple(ensemble.feature_names_in_) if hasattr(ensemble, "feature_names_in_") else column_names(X)


def _score_members(
    bags: list[Bag], X: Any, y: ClassIndices, n_jobs: int | None
) -> tuple[tuple[Voter, ...], NDArray[np.bool_], NDArray[np.bool_]]:
    """The refitted members, and for each the examples that are out of its bag, and those that it gets wrong."""
    members = []
    is_out, is_wrong = np.ones((2, len(bags), len(y)), dtype=bool)
    fits = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")(delayed(refitted)(x, X, y) for x in bags)
    for j, (member, predictions) in enumerate(fits):
        require_row_by_row(member, X, predictions)
        members.append(member)
        is_out[j, bags[j].rows] = False
        is_wrong[j] = predictions != y
    return tuple(members), is_out, is_wrong


def _optimised(
    kind: CertificateKind,
    rates: OutOfBagRates,
    searches: Sequence[ParameterRanges],
    *,
    vote: Callable[[Votes], WeightedVote],
    delta: float,
    details: Mapping[str, Detail],
) -> Certificate:
    """The certificate of the best weights that the searches find. Each event of the kind's theorem costs `delta`.

    That theorem holds for all weights and parameters at once, so the choice among the searches costs nothing more.
    """
    found = (best_weights(kind, rates, delta, ranges) for ranges in searches)
    _, votes, parameters = min(found, key=lambda weighting: weighting.value)
    certificate = issue(
        kind, delta=None, measured=measured(rates, votes), parameters={"delta": delta, **parameters}, details=details
    )
    return replace(certificate, predictor=vote(votes))
