"""Bounds on a weighted vote whose members are each scored on their own out-of-bag examples.

The settings are described with the kinds of certificate that admit these facts. Nothing here is cited or supposed.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache

from ..catalog.certificates import FirstOrderVoteKind, OutOfBag, SecondOrderVoteKind
from ..derive import (
    E,
    Fact,
    P,
    Term,
    algebra,
    donsker_varadhan,
    exp,
    jensen,
    kl,
    let,
    markov,
    maurer,
    uniform,
    vote_loss,
)

HALF = Fraction(1, 2)


@cache
def first_order() -> Fact:
    """A vote errs at most twice as often as a member that is drawn by its weights."""
    bags, terms = FirstOrderVoteKind.bags, FirstOrderVoteKind.terms()
    s, (rho,) = bags.setting, bags.weights
    twice = algebra(vote_loss(rho, s.Z.i), 2 * E(s.loss, rho)).average(P(s.Z.i))
    return twice.using(_out_of_bag_kl(bags, s.loss, terms["oob_loss"], "M"))


@cache
def second_order() -> Fact:
    """The Chebyshev–Cantelli bound, for all μ in [0, 1/2) at once. At μ = 0 it is the tandem bound.

    Where the vote errs, the mean loss m of its members is at least 1/2, and so (m - μ)² is at least (1/2 - μ)². For two
    members, (ℓ - μ)(ℓ′ - μ) is μ² - μ + (1 - 2μ) both_err + μ agree, and each of those two rates has an event.
    """
    bags, terms = SecondOrderVoteKind.bags, SecondOrderVoteKind.terms()
    s, (rho, partner) = bags.setting, bags.weights
    z, mu = s.Z.i, s.param("μ", high=HALF, closed=True)
    first, second = s.loss, s.loss_of(s.U)
    m, other = E(first, rho), E(second, partner)

    parabola = algebra(vote_loss(rho, z), (m**2 - 2 * mu * m + mu**2) / (HALF - mu) ** 2)
    of_two = algebra(m**2 - 2 * mu * m, m * other - mu * m - mu * other + abs(m - other))
    by_rates = algebra(
        first * second - mu * first - mu * second, (1 - 2 * mu) * terms["both_err"] + mu * terms["agree"] - mu
    )
    moment = of_two.average(P(z)).using(by_rates.average(P(z), rho, partner))

    both_err = _out_of_bag_kl(bags, terms["both_err"], terms["oob_tandem"], "M")
    agree = _out_of_bag_kl(bags, terms["agree"], terms["oob_agreement"], "N")
    fact = parabola.average(P(z)).using(moment).using(both_err).using(agree)
    return _with_name(_with_name(fact, terms["kl_partner"]), terms["mismatch"])


def _out_of_bag_kl(bags: OutOfBag, loss: Term, rate: Term, label: str) -> Fact:
    """PAC-Bayes-kl for a loss of the picked members, whose prior is their true law given the ensemble."""
    s = bags.setting
    f = s.n * kl(E(loss, uniform(s.Z)), E(loss, P(s.Z.i)))
    change = donsker_varadhan(E(f, bags.rows), bags.weights, bags.picks).using(jensen(exp(f), bags.rows))

    # The moment is a function of the ensemble. Over that too, its mean is under the joint law, in which Z is
    # independent of the members. The label holds the moment together until the kernel has written that mean.
    moment = E(exp(f), *bags.picks, bags.rows)
    labelled = let(label, moment)
    under_joint_law = algebra(labelled, moment).average(P(s.F))
    tail = markov(labelled, s.probability()).using(under_joint_law).using(maurer(loss, s.Z, exact=True))

    bounded = change.using(algebra(moment, labelled).using(tail)).jensen()
    return _with_name(bounded.isolate(E(loss, *bags.weights, P(s.Z.i))), rate)


def _with_name(fact: Fact, name: Term) -> Fact:
    """The fact with a named term of the kind's wherever the plain term stands."""
    return fact.named(name.label, name.term, high=None if name.accepts.high.is_infinite else 1)
