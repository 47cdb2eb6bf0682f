"""The search for the weights that make a bound smallest. Every bound holds for all weights, so it is not trusted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, xlogy

from ..catalog.certificates import CertificateKind
from ..numeric.functions import Floats
from .rates import OutOfBagRates

Votes = NDArray[np.int64]
ParameterRanges = Mapping[str, tuple[float, float]]
TOTAL_VOTES = 2**30  # about; whole numbers of votes are added up exactly
_STEP, _ITERATIONS = 1e-6, 200
_ROUNDING = 1e-10  # far above the error of a float64 sum over all pairs


class Weighting(NamedTuple):
    value: float  # of the bound, in floating point
    votes: Votes
    parameters: dict[str, float]


def best_weights(kind: CertificateKind, rates: OutOfBagRates, delta: float, ranges: ParameterRanges) -> Weighting:
    """The votes of each member, and the parameters within `ranges`, at a local minimum of the kind's bound.

    The search starts from equal weights, and from the lower end of each range.
    """
    members = len(next(iter(rates.tables.values())))
    limits = {**dict.fromkeys(rates.tables, (0.0, 1.0)), "kl": (0.0, np.inf), **ranges}

    def bound(point: Mapping[str, Any]) -> Any:
        parameters = {"delta": delta, **{name: point[name] for name in ranges}}
        return kind.bound(**kind.inputs({"n": rates.n, **point, **kind.inherited((), point)}, parameters))

    def objective(x: Floats) -> tuple[float, Floats]:
        log_weights = log_softmax(x[:members])
        weights, log_ratios = np.exp(log_weights), log_weights + np.log(members)
        point = rates.weighted(weights) | {"kl": weights @ log_ratios} | dict(zip(ranges, x[members:], strict=True))
        value, slopes = _value_and_slopes(bound, point, limits)
        by_weight = slopes["kl"] * log_ratios + sum(slopes[name] * g for name, g in rates.gradients(weights).items())
        by_logit = weights * (by_weight - weights @ by_weight)
        return members * value, members * np.append(by_logit, [slopes[name] for name in ranges])  # slopes of order 1

    start = np.append(np.zeros(members), [low for low, _ in ranges.values()])
    bounds = [*[(None, None)] * members, *ranges.values()]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _ITERATIONS})
    logits, parameters = np.split(found.x, [members])
    votes = np.rint(TOTAL_VOTES * np.exp(log_softmax(logits))).astype(np.int64)
    return Weighting(found.fun / members, votes, dict(zip(ranges, parameters.tolist(), strict=True)))


def _value_and_slopes(
    function: Any, point: Mapping[str, float], limits: ParameterRanges
) -> tuple[float, dict[str, float]]:
    """Central differences that stay within the limits, from one call on arrays."""
    centre, count = np.array([point[name] for name in limits]), len(limits)
    steps = _STEP * np.vstack([np.eye(count), -np.eye(count), np.zeros(count)])
    points = np.clip(centre + steps, *np.transpose(list(limits.values())))
    values = function(dict(zip(limits, points.T, strict=True)))
    widths = (points[:count] - points[count:-1]).diagonal()
    slopes = (values[:count] - values[count:-1]) / np.where(widths > 0, widths, 1)  # a range may be one point
    return float(values[-1]), dict(zip(limits, slopes.tolist(), strict=True))


def measured(rates: OutOfBagRates, votes: Votes) -> dict[str, float]:
    """What a certificate measures of these votes, rounded upward."""
    weights = votes / votes.sum()
    means = {name: min(mean * (1 + _ROUNDING), 1.0) for name, mean in rates.weighted(weights).items()}
    kl = max(float(xlogy(weights, weights * len(weights)).sum()), 0.0) + _ROUNDING
    return {"n": rates.n, "n_prior": 0, "kl": kl, **means}
