"""The bound by the best constant bet: its derivation, its one measurement, and the choice of the stake."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ...derive import Fact, Standard, optimized_betting
from ...numeric.compiler import Evaluator
from ...numeric.functions import Floats
from ..certificates.kinds.held_out import STAKE, log_cost, stake_of

_LOG_ODDS = (-14.0, 14.0)  # of the stakes that are searched. Beyond them the bound is too flat to guide a search
_ALL_IN = 1 - 2.0**-40
_ROUNDING = 1 + 2.0**-46  # 64 units in the last place, for a logarithm that is good to a few and for two roundings


@cache
def best_bet() -> Fact:
    """The risk of a fixed hypothesis, by betting on 1 - loss with the same stake on every example.

    It holds for all stakes at once, and the order of the examples plays no part in it.
    """
    s = Standard("unit")
    h = s.hypothesis()
    fact = optimized_betting(1 - s.loss_of(h), s.Z, stake_of(s), s.probability()).isolate(s.risk_of(h))
    cost = log_cost(s, h)
    return fact.weaken(fact.rhs.xreplace({-cost.term: -cost}))


def upper_log_cost(losses: Floats, stake: float) -> float:
    """The mean of -ln(1 - stake·loss) over losses in [0, 1], rounded upward."""
    lost = np.nextafter(stake * losses, 1)  # near 1 the logarithm would magnify a rounding error
    return math.fsum((-np.log1p(-lost)).tolist()) / len(losses) * _ROUNDING + math.ulp(0)


def best_stake(bound: Evaluator, losses: Floats, delta: float) -> float:
    """The stake with the least bound, which has one local minimum. Every stake is valid, so none of this is trusted."""
    from scipy.optimize import minimize_scalar  # slow to import

    values, counts = np.unique(losses, return_counts=True)

    def value_at(stake: float) -> float:
        cost = -float((counts * np.log1p(-stake * values)).sum()) / len(losses)
        return float(bound(n=len(losses), delta=delta, log_cost=cost, **{STAKE: stake}))

    def stake_at(log_odds: float) -> float:
        return 1 / (1 + math.exp(-log_odds))

    found = minimize_scalar(lambda x: value_at(stake_at(x)), bounds=_LOG_ODDS, options={"xatol": 1e-3})
    return min(stake_at(found.x), _ALL_IN, key=value_at)
