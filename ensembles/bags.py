"""Which ensembles have out-of-bag examples, and which rows and columns each of their members was given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier

from ..derive import Refused

MOST_MEMBERS = 2_000  # every pair has a score
MOST_PREDICTIONS = 200_000_000  # members times examples, all of which are held at once
FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
_SUPPORTED = (*FORESTS, BaggingClassifier)
HOLD_OUT = "certify it on held-out examples with genbounds.certify_losses"


@dataclass(frozen=True)
class Bag:
    """A member as it was handed in, the rows that were drawn for it, with repeats, and the columns that it reads."""

    estimator: Any
    rows: NDArray[np.integer[Any]]
    features: NDArray[np.integer[Any]]


def require_bagged(ensemble: Any) -> None:
    """Refuses all but a fitted ensemble whose bags were drawn without a look at the examples."""
    _require_supported(ensemble)
    name = type(ensemble).__name__
    if not getattr(ensemble, "estimators_", None):
        raise Refused(f"the {name} is not fitted; call its fit(X, y) first, and pass the same (X, y)")
    if getattr(ensemble, "n_outputs_", 1) != 1:
        raise Refused(f"the {name} predicts {ensemble.n_outputs_} labels at once; fit and certify one for each")
    if isinstance(ensemble, FORESTS) and not ensemble.bootstrap:
        raise Refused(f"each tree has seen every example; fit the {name} with bootstrap=True and max_samples=0.5")
    _require_blind_bags(ensemble)
    _require_untrained_base(ensemble.estimators_[0])
    members, examples = len(ensemble.estimators_), ensemble._n_samples
    if members != ensemble.n_estimators:
        raise Refused(
            f"the {name} has {members:,} members and n_estimators={ensemble.n_estimators}, so members were added or "
            "dropped after its fit; fit it again, and leave it to the weights to drop the bad ones"
        )
    if members > MOST_MEMBERS or members * examples > MOST_PREDICTIONS:
        raise Refused(
            f"{members:,} members on {examples:,} examples are too many: the limits are {MOST_MEMBERS:,} members, and "
            f"{MOST_PREDICTIONS:,} members times examples. Fit fewer members, or {HOLD_OUT}"
        )


def _require_supported(ensemble: Any) -> None:
    name = type(ensemble).__name__
    supported = "a RandomForestClassifier, an ExtraTreesClassifier or a BaggingClassifier"
    if type(ensemble) in _SUPPORTED:
        return
    if isinstance(ensemble, _SUPPORTED):
        raise Refused(
            f"{name} is a subclass, which may draw its bags by the labels, as balanced and stratified ensembles do; "
            f"fit exactly {supported}, or {HOLD_OUT}"
        )
    if isinstance(ensemble, type) or not hasattr(ensemble, "get_params"):
        raise TypeError(f"ensemble must be a fitted scikit-learn model, {supported}, not {name}")
    if hasattr(ensemble, "steps"):
        reason = (
            "its earlier steps have seen every example. Put them inside the bags, as in BaggingClassifier(pipeline)"
        )
    elif hasattr(ensemble, "cv"):
        reason = "it was tuned on the examples. Fix the settings beforehand, and fit one forest"
    elif is_regressor(ensemble):
        reason = f"it is a regressor, and a vote is over classes. Fit {supported}"
    elif "Boost" in name:
        reason = f"each round of boosting depends on the errors of all examples. Fit {supported}"
    else:
        reason = f"it has no bags. Fit {supported}"
    raise Refused(f"a {name} has no out-of-bag certificate, as {reason}, or {HOLD_OUT}")


def _require_blind_bags(ensemble: Any) -> None:
    """scikit-learn draws the bags by the weights of the examples, which may hold anything of their labels."""
    if (class_weight := getattr(ensemble, "class_weight", None)) is not None:
        raise Refused(
            f"with class_weight={class_weight!r:.80}, the bootstrap or the members' weights depend on the labels; "
            f"fit the ensemble with class_weight=None, or {HOLD_OUT}"
        )
    if getattr(ensemble, "_sample_weight", None) is not None:
        raise Refused(
            "the bootstrap was drawn by sample_weight or class_weight, and so may have looked at the labels; "
            f"fit the ensemble without them, or {HOLD_OUT}"
        )


def _require_untrained_base(member: Any) -> None:
    if not is_classifier(member):
        raise Refused(f"the members are of the type {type(member).__name__}, which is no classifier; bag a classifier")
    for part in (member, *member.get_params(deep=True).values()):
        if hasattr(part, "get_params") and clone(part) is part:
            raise Refused(
                f"the members hold a {type(part).__name__}, which was fitted outside their bags and may have seen "
                "every example; let each member fit its own, or apply it to X first if it was fitted on other data"
            )


def bags_of(ensemble: Any) -> list[Bag]:
    """scikit-learn draws each member's rows again from its seed."""
    members, drawn = ensemble.estimators_, ensemble.estimators_samples_
    if len(drawn) != len(members):
        raise Refused("an ensemble that was grown with warm_start has lost its earlier bags; fit it in one call")
    columns = getattr(ensemble, "estimators_features_", [range(ensemble.n_features_in_)] * len(members))
    if any(len(np.unique(rows)) == ensemble._n_samples for rows in drawn):
        raise Refused("a member has seen every example, so none is out of its bag; fit with max_samples=0.5")
    return list(map(Bag, members, drawn, map(np.array, columns)))
