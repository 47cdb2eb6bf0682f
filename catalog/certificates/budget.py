"""How a total δ is shared out among the events of a fact."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

import sympy

from ...derive import Refused, text
from ...derive.kernel import PROBABILITY, Param, Term, choices, collect, ordered

MONTE_CARLO_SHARE = sympy.Rational(1, 5)  # near the best split when there are 10 to 100 draws for each example


def equal_share(total: float, count: int) -> float:
    """Rounded down, so that `count` of them fit into the total."""
    return math.nextafter(total / count, 0)


def exact_share(total: float, count: int) -> float:
    """The largest float of which `count` fit into the total."""
    share = total / count
    return math.nextafter(share, 0) if Fraction(share) * count > Fraction(total) else share


def share_out(total: float, cost: Term, parameters: Mapping[str, float]) -> dict[str, float]:
    """Values for the probabilities that the caller left open, so that the cost comes to just under the total."""
    given = {p: sympy.Rational(parameters[p.label]) for p in cost.atoms(Param) if p.label in parameters}
    parts = collect(cost.xreplace(given), lambda factor: factor in choices(cost))
    left = sympy.Rational(total) - parts.pop(sympy.S.One, 0)
    for p, weight in parts.items():
        if not (isinstance(p, Param) and p.domain == PROBABILITY and weight.is_number and weight > 0):
            raise Refused(f"cannot share out δ for a bound that fails with probability {text(cost)}; set it in params")
    if not left.is_number or left < 0 or (parts and left == 0):
        raise Refused(f"the bound and its Monte Carlo estimate cost {text(cost)}, which must fit into delta = {total}")
    is_mc = {p: p.label == "delta_mc" for p in ordered(parts)}
    weights = {p: MONTE_CARLO_SHARE if mc else 1 - MONTE_CARLO_SHARE for p, mc in is_mc.items()}
    shares = {p.label: float(left * weights[p] / sum(weights.values()) / parts[p]) for p in weights}
    return {name: share - 4 * math.ulp(share) for name, share in shares.items()}
