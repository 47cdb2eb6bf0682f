"""How near a problem comes to refuting a claim. A positive score is only a lead, until it has been confirmed."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...derive.kernel import Term
from ..problems.arguments import NumpyArray
from .claims import Target

MARGIN = 1e-6  # a root turns a rounding error of 1e-16 into one of 1e-8
UNDEFINED = -2.0


def excess(target: Target, value: Callable[[Term], NumpyArray]) -> NumpyArray:
    """lhs - rhs at each outcome, scaled to [-1, 1].

    Where both sides vanish it is -1, not 0. Otherwise the search would settle on problems in which nothing happens.
    """
    operands = [value(term) for term in target.right]
    left, right = value(target.lhs), target.formula(operands) if target.formula else operands[0]
    baseline, margin = value(target.baseline), MARGIN * (1 + abs(left) + abs(right))
    scaled = (left - right - margin) / (abs(left - baseline) + abs(right - baseline) + margin)
    return np.where(np.isfinite(scaled), scaled, UNDEFINED)


def conditions_met(target: Target, value: Callable[[Term], NumpyArray]) -> NumpyArray:
    met = np.array(True)
    for condition in target.conditions:
        met = met & (value(condition.term) > 0 if condition.strict else value(condition.term) >= 0)
    return met


def score(
    target: Target, excesses: NumpyArray, probabilities: NumpyArray, delta: NumpyArray, outcomes: tuple[int, ...]
) -> NumpyArray:
    """The log odds of a violation over those of δ. If there is no δ, or no violation, the largest excess.

    It is -∞ where the problem does not test the claim. The outcomes run along the axes `outcomes`.
    """
    nearest = np.where(probabilities > 1e-9, excesses, UNDEFINED).max(outcomes, keepdims=True)
    result = nearest
    if target.delta != 0:
        failure = np.minimum((probabilities * (excesses > 0)).sum(outcomes, keepdims=True), 1 - 1e-12)
        odds = np.log(failure / (1 - failure)) - np.log(delta / (1 - delta))
        result = np.where(failure > 0, odds - MARGIN, nearest - 1000)
        result = np.where((delta > 0) & (delta < 1 - MARGIN), result, -np.inf)
    return np.where(nearest > UNDEFINED, result, -np.inf)
