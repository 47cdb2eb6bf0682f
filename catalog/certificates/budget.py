"""The one budget of δ: every division of it, and every sum of its shares. Shares round down, and sums are exact."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import sympy

from ...derive.display import text
from ...derive.kernel import (
    PROBABILITY,
    Alias,
    Call,
    Interval,
    Param,
    Refused,
    Term,
    choices,
    collect,
    enclose,
    iv,
    ordered,
)
from ...numeric.functions import float_above, forms_of

MONTE_CARLO_SHARE = sympy.Rational(1, 5)  # near the best split when there are 10 to 100 draws for each example
_WEIGHT_ALLOWANCE = 1e-10  # ten floats 0.1 sum to more than 1


@dataclass(frozen=True)
class Charge:
    """One line of a ledger: a share of δ, and in words what it pays for."""

    purpose: str
    delta: float

    @property
    def exact(self) -> Fraction:
        return Fraction(self.delta)


@dataclass(frozen=True)
class UnionCharge(Charge):
    """A line that pays `each` for every one of `count` events. Its `delta` is their product, rounded upward."""

    each: float
    count: int

    @property
    def exact(self) -> Fraction:
        return Fraction(self.each) * self.count


def for_each_of(count: int, charge: Charge) -> UnionCharge:
    """The union bound over `count` events that each cost the same."""
    return UnionCharge(charge.purpose, rounded_above(charge.exact * count), charge.delta, count)


def under_heading(heading: str, ledger: Iterable[Charge]) -> tuple[Charge, ...]:
    return tuple(replace(charge, purpose=f"{heading}: {charge.purpose}") for charge in ledger)


def cost_at(cost: Term, parameters: Mapping[str, float]) -> float:
    """The cost of an event at these values of its parameters, rounded upward."""

    def value(node: Term) -> Interval:
        if isinstance(node, Alias):  # its label is no parameter, even if one has that name
            return enclose(node.term, value)
        if isinstance(node, Call) and (interval := forms_of(node.function).interval):
            return interval(*(enclose(argument, value) for argument in node.arguments))
        if not isinstance(node, Param) or node.label not in parameters:
            raise Refused(f"the failure probability depends on {text(node)}, which is not among the parameters")
        return iv.mpf(parameters[node.label])

    return float_above(enclose(cost, value))


def exact_sum(ledger: Iterable[Charge]) -> Fraction:
    return sum((charge.exact for charge in ledger), Fraction())


def rounded_above(exact: Fraction) -> float:
    nearest = float(exact)
    return math.nextafter(nearest, math.inf) if nearest < exact else nearest


def require_covered(ledger: Sequence[Charge], delta: float) -> None:
    if not exact_sum(ledger) <= Fraction(delta) < 1:
        raise Refused(f"delta is {delta}; it must be below 1, and cover the ledger's {float(exact_sum(ledger))}")


def equal_share(total: float, count: int) -> float:
    """One float below the quotient, so that `count` of them fit. Stored files hold these shares to the last bit."""
    return math.nextafter(total / count, 0)


def exact_share(total: float, count: int) -> float:
    """The largest float of which `count` fit into the total."""
    share = total / count
    return math.nextafter(share, 0) if Fraction(share) * count > Fraction(total) else share


def total_of(share: float, count: int) -> float:
    """A total into which `count` of these shares fit."""
    return math.nextafter(count * share, 1)


def fitted_weights(weights: Sequence[float]) -> list[float]:
    """The weights of a union, lowered by so much that neither their sum nor a product with δ rounds too high."""
    total = math.fsum(weights)
    if total > 1 + _WEIGHT_ALLOWANCE / 2:
        raise Refused(f"the weights sum to {total:g}, which spends more than δ; divide them by their sum")
    return [weight * (1 - _WEIGHT_ALLOWANCE) for weight in weights]


def share_out(total: float, cost: Term, parameters: Mapping[str, float]) -> dict[str, float]:
    """Values for the probabilities that the caller left open, so that the cost comes to just under the total."""
    given = {p: sympy.Rational(parameters[p.label]) for p in cost.atoms(Param) if p.label in parameters}
    multiples = collect(cost.xreplace(given), lambda factor: factor in choices(cost))
    left = sympy.Rational(total) - multiples.pop(sympy.S.One, 0)
    for p, multiple in multiples.items():
        if not (isinstance(p, Param) and p.domain == PROBABILITY and multiple.is_number and multiple > 0):
            raise Refused(f"cannot share out δ for a bound that fails with probability {text(cost)}; set it in params")
    if not left.is_number or left < 0 or (multiples and left == 0):
        raise Refused(f"the bound and its Monte Carlo estimate cost {text(cost)}, which must fit into delta = {total}")
    weights = {p: MONTE_CARLO_SHARE if p.label == "delta_mc" else 1 - MONTE_CARLO_SHARE for p in ordered(multiples)}
    shares = {p.label: float(left * weights[p] / sum(weights.values()) / multiples[p]) for p in weights}
    return {name: share - 4 * math.ulp(share) for name, share in shares.items()}
