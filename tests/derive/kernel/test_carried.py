"""What a step records stays on the fact: its conditions, obligations, assumptions and events.

Each case is built so that the record shows nowhere in the two sides, where it could be found again.
"""

from __future__ import annotations

from dataclasses import replace

import pytest
from derive_support import refused
from kernel_names import COUNTABLE, FACT_RULES, HOLE, LISTED, RULES, Assumption, Call, Condition, Finite, lifted, rule
from small_cases import HALF, G, Q, X, Y, a, algebra, delta, eps, h, lam, listed, mixture, normal, rho, s, u, x
from sympy import exp, log

from genbounds import derive as d
from genbounds.derive import E, Fact, markov

using, infimum = FACT_RULES["using"], FACT_RULES["infimum"]
K, OTHER = d.kl(HALF, u), d.kl(HALF, a)  # each is +∞ at 0 and 1
KL = d.KL(rho, Q)


def owing(fact, term):
    """The same fact, obliged to a finite term."""
    return fact.rearrange(1, term).rearrange(1, -term)


def hiding(tail):
    """0 ≤ 0, on the events of a tail bound whose sides are nonnegative."""
    return tail.apply(lambda side: Call("min", side, 0))


def supposed(lhs, rhs, **options):
    return d.suppose(lhs, rhs, "a reason", **options)


def careless(parent, sides=None, change=lambda step: None):
    """The step of a rule that checks nothing, so that only what surrounds every rule is left."""

    def unchecked(step, fact: Fact):
        change(step)
        return sides or (0, 0)

    try:
        return lifted(rule("unchecked")(unchecked))(parent)
    finally:
        del RULES["unchecked"]


def concluding(lhs, rhs):
    return careless(algebra(0, 0), (lhs, rhs))


def twice_reversed(side):
    return -log(1 / side)


OBLIGED_TO_K = {
    "a parent's obligation": lambda: owing(algebra(0, 1), K).rearrange(2),
    "a shift that cancels": lambda: algebra(K, K + 1).rearrange(1, -K),
    "a scale": lambda: algebra(0, 0).rearrange(1 + K),
    "a value for a parameter": lambda: d.tangent(lam).at(lam, 1 + K),
    "a factor of a vanishing parameter": lambda: algebra(0, eps * K).limit(eps, 0),
    "the slope of an infimum": lambda: infimum(algebra(0, K * lam + 1 / lam), lam),
    "the price of an infimum": lambda: infimum(algebra(0, lam + K / lam), lam),
    "both sides of a tail bound": lambda: d.to_probability(markov(X, delta).rearrange(1, K)),
    "a part of a context that cancels": lambda: algebra(K, K + 1).apply(lambda side: side - K),
    "an argument beside the hole": lambda: algebra(0, 1).apply(lambda side: Call("max", side, K)),
    "a part of a falling context": lambda: algebra(0, 1).apply(lambda side: K - side),
    "a left side that is reversed twice": lambda: supposed(exp(K), 2).apply(twice_reversed),
    "a right side that is reversed twice": lambda: algebra(1, exp(K)).apply(twice_reversed),
    "the middle of a chain, from below": lambda: using(algebra(0, K), supposed(K, 2), abs(HOLE)),
    "the middle of a chain, from above": lambda: using(algebra(K, K + 1), algebra(0, K), abs(HOLE)),
    "the left side of a parent": lambda: careless(supposed(K, 2)),
    "the right side of a parent": lambda: careless(algebra(0, K)),
    "a left side in which it cancels": lambda: concluding(a * (1 - K) + a * K, 1),
    "a right side in which it cancels": lambda: concluding(0, a * (1 - K) + a * K),
}


@pytest.mark.parametrize("name", OBLIGED_TO_K)
def test_a_term_that_may_be_infinite_is_named(name):
    assert OBLIGED_TO_K[name]().obligations == (Finite(K),)


def test_an_obligation_names_the_term_as_the_fact_states_it():
    written, stated = Call("kl", HALF, u * (1 - a)), d.kl(HALF, u * (1 - a))
    assert written != stated
    assert Finite(stated) in concluding(-written, 0).obligations
    assert Finite(stated) in concluding(0, -written).obligations


def test_an_obligation_follows_a_substitution():
    assert owing(algebra(0, 1), K).at(u, a).obligations == (Finite(OTHER),)
    of_h, of_w = d.kl(HALF, s.risk_of(h)), d.kl(HALF, s.risk)
    assert owing(algebra(0, 1), of_h).at(h, s.W).obligations == (Finite(of_w),)


def test_a_value_that_mentions_its_own_parameter_is_obliged_as_it_stands():
    moment = E(exp(lam * G**2), normal)
    assert Finite(moment) in d.tangent(lam).at(lam, 1 + moment).obligations


def test_a_fact_that_is_used_at_every_value_is_obliged_at_every_value():
    assert owing(algebra(0, u), K).limit(u, 0).obligations == (Finite(K, (u,)),)

    moment = E(exp(delta * G**2), normal)
    union = owing(markov(s.train_loss_of(h), delta), moment).weighted_union(h, delta)
    assert union.obligations == (Finite(moment, (delta,)),)

    by_size = d.kl(HALF, 1 / s.n)
    entry = owing(d.hoeffding(s.loss, s.Z.i, 1), by_size)
    assert d.ville(entry, s.risk - s.loss, s.Z, (Q,), delta).obligations == (Finite(by_size, (s.n,)),)


def test_a_union_over_splits_is_about_every_size_of_each_part():
    split = d.HoldOut("unit")
    level, by_size = split.probability(), d.kl(HALF, 1 / split.n)
    union = d.union_over_splits(owing(markov(split.train_loss, level), by_size), level)
    assert union.obligations == (Finite(by_size, (split.n,)),)
    assert {*union.events[0].claims[0].forall} == {split.n, split.Z_prior.index.size}


def test_a_divergence_is_listed_wherever_it_was_used():
    scaled = algebra(0, 0).rearrange(1 + KL)
    assert scaled.finite == scaled.rearrange(2).finite == concluding(0, KL).finite == (KL,)
    assert d.tangent(KL).at(rho, Q).finite == ()


def test_an_assumption_outlasts_the_symbol_that_brought_it():
    scaled = algebra(0, 0).rearrange(1 + listed)
    assert Assumption(LISTED, listed) in scaled.assumptions
    assert Assumption(LISTED, listed) in scaled.rearrange(2).assumptions
    assert Assumption(COUNTABLE, h) in concluding(d.weight(h), 1).assumptions
    assert Assumption(COUNTABLE, h) in hiding(markov(s.train_loss_of(h), delta)).weighted_union(h, delta).assumptions


CONDITIONS = {
    "the sign of a factor of the hole": (lambda: algebra(0, 1).apply(lambda side: x * side), [Condition(x, False)]),
    "what an assumption is provided": (lambda: supposed(0, X, provided=(x,)), [Condition(x, False)]),
    "the stated side of a pole": (
        lambda: supposed(1 / x, 0, provided=(-x,)),
        [Condition(-x, True), Condition(-x, False)],
    ),
    "the side of a pole that a log settles": (
        lambda: supposed(1 / (lam - 1), log(lam - 1), forall=(lam,)),
        [Condition(lam - 1, True)],
    ),
    "the side of a pole in a value for its own parameter": (
        lambda: algebra(0, 0).rearrange(-x).at(x, -1 - 1 / x**2),
        [Condition(-x, True)],
    ),
    "two examples, for a sample variance": (lambda: d.variance_moment(s.loss, s.Z, 1), [Condition(s.n - 1, True)]),
    "a log on the left": (lambda: concluding(log(x), 0), [Condition(x, True)]),
    "a log on the right": (lambda: concluding(0, log(x)), [Condition(x, True)]),
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_stays_open(name):
    build, conditions = CONDITIONS[name]
    assert set(build().conditions) == set(conditions)


def test_a_probability_and_an_event_are_exchanged():
    probability = d.to_probability(markov(X, delta))
    assert (probability.delta, probability.rhs) == (0, delta)
    assert d.from_probability(probability, X, E(X) / delta).delta == delta


def test_a_limit_or_a_release_leaves_an_event_that_does_not_hold_the_parameter():
    tail = markov(X + eps, delta).rearrange(1, -eps)
    assert tail.limit(eps, 0).fixed == tail.release(eps).fixed == {delta}
    assert tail.release(eps).events[0].claims[0].held == ()


def test_a_union_frees_its_member():
    tail = markov(mixture(listed), delta)
    beside_another = using(tail.rearrange(1, Y), markov(Y, delta), tail.rhs + HOLE)
    assert listed not in beside_another.union_over(listed).fixed
    (event,) = markov(s.train_loss_of(h), delta).weighted_union(h, delta).events
    assert (event.claims[0].forall, event.claims[0].held) == ((h,), ())


class TestTheAuditOfEveryRule:
    tail = markov(mixture(u), delta)

    def test_a_rule_cannot_lower_the_cost(self):
        def halve(step):
            step.events = [replace(event, cost=event.cost / 2) for event in step.events]

        with refused("would pay δ/2 for events that cost δ"):
            careless(self.tail, change=halve)

    def test_only_a_union_frees_a_symbol(self):
        def free(step):
            step.events = [replace(event, claims=(event.claims[0].for_all(u),)) for event in step.events]
            step.freed.add(u)

        with refused("only a union or `release` can free u"):
            careless(self.tail, change=free)
