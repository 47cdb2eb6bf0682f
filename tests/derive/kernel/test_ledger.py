"""The ledger, by direct assertion: a finite world is too small to notice an unpaid event."""

from fractions import Fraction

import pytest
import sympy
from derive_support import refused, states

from genbounds.catalog.families.pac_bayes import pac_bayes_kl, pac_bayes_monte_carlo
from genbounds.derive import (
    KL,
    E,
    HoldOut,
    Standard,
    chernoff,
    exp,
    hoeffding,
    log,
    markov,
    sqrt,
    to_pac_bayes,
)
from genbounds.derive.kernel.syntax.symbols import ClassOf

s = Standard("unit")
lam, delta, rho, Q, h = s.param("λ"), s.probability(), s.posterior(), s.prior(), s.hypothesis()
k, N = s.param("k", integer=True), s.size("N")
a, b = exp(s.train_loss), exp(-s.train_loss)


def tail(w=h, rate=lam, level=delta):
    return chernoff(hoeffding(s.loss_of(w), s.Z, rate), level).isolate(s.gap_of(w))


def test_only_a_tail_bound_opens_an_event():
    fact = hoeffding(s.loss, s.Z, lam)
    assert (fact.events, fact.delta, fact.fixed, fact.uniform) == ((), 0, set(), {lam, s.W})


def test_one_event_used_twice_costs_delta():
    fact = markov(a, delta).rearrange(1, a).using(markov(a, delta))
    states(fact, 2 * a, 2 * E(a) / delta)
    assert (len(fact.events), fact.delta) == (1, delta)


def test_two_events_at_one_level_cost_two_delta():
    fact = markov(a, delta).rearrange(1, b).using(markov(b, delta))
    assert (len(fact.events), fact.delta) == (2, 2 * delta)
    assert fact.at(delta, Fraction(1, 40)).delta == Fraction(1, 20)


def test_one_claim_over_different_randomness_is_two_events():
    fact = markov(a, delta).rearrange(1, a).using(markov(a, delta, over=s.W))
    assert fact.delta == 2 * delta


def test_events_that_become_the_same_are_paid_for_once():
    mu = s.param("μ")
    fact = markov(a**lam, delta).rearrange(1, a**mu).using(markov(a**mu, delta))
    assert (fact.delta, fact.at(mu, lam).delta) == (2 * delta, delta)


def test_a_symbol_is_fixed_exactly_when_an_event_mentions_it():
    assert (pac_bayes_kl().fixed, pac_bayes_kl().uniform) == ({Q, delta}, {rho})
    assert (tail().fixed, tail().uniform) == ({h, lam, delta}, set())
    assert pac_bayes_kl().rearrange(lam).uniform == {rho, lam}


def test_a_symbol_stays_fixed_after_it_has_cancelled():
    fact = markov(lam * a, delta).rearrange(1 / lam)
    assert not fact.rhs.has(lam)
    assert lam in fact.fixed


def test_what_replaces_a_fixed_symbol_is_fixed():
    mu, other = s.param("μ"), s.prior("R")
    assert tail().at(lam, 2 * mu).fixed == {h, mu, delta}
    assert pac_bayes_kl().at(Q, other).fixed == {other, delta}
    assert rho in pac_bayes_kl().at(delta, exp(-1 - E(KL(rho, Q)))).fixed


def test_drawing_from_a_posterior_fixes_it_and_costs_its_own_delta():
    fact, level = pac_bayes_monte_carlo(), s.probability("delta_mc")
    assert (fact.delta, fact.fixed) == (delta + level, {Q, rho, delta, level})


def test_a_fixed_parameter_may_depend_on_data_that_the_event_is_given():
    split = HoldOut()
    rate, level = split.param("λ"), split.probability()
    fact = to_pac_bayes(hoeffding(split.loss, split.Z, rate), split.posterior(), split.prior(), level)
    early = exp(E(split.risk, split.prior()))
    assert fact.at(rate, early).delta == level
    with refused("depends on Z"):
        fact.at(rate, exp(E(split.risk, split.posterior())))
    with refused("sets a failure probability"):
        fact.at(level, 1 / (1 + early))


@pytest.mark.parametrize("weight", [1 / (k * (k + 1)), 2**-k, 6 / (sympy.pi * k) ** 2], ids=str)
def test_a_union_shares_delta_out_and_frees_its_index(weight):
    fact = tail().union(k, lam, k, delta, weight)
    assert (len(fact.events), fact.delta, fact.fixed, fact.uniform) == (1, delta, {h, delta}, {k})
    states(fact, s.gap_of(h), k / (8 * s.n) + log(1 / (delta * weight)) / k)


def test_a_union_over_a_bounded_index_may_have_equal_weights():
    j = s.param("j", integer=True, high=5)
    assert tail().union(j, lam, j, delta, Fraction(1, 4)).delta == delta
    with refused("sum to at most 1"):
        tail().union(j, lam, j, delta, Fraction(1, 3))


@pytest.mark.parametrize(
    "weight",
    [1 / k, 1 / k**2, 1 / sqrt(k), 2**k, k * 2**k, exp(k), k * exp(k), 2 / (k * (k + 1)), Fraction(1, 9)],
    ids=str,
)
def test_weights_must_sum_to_at_most_one(weight):
    with refused("sum to at most 1"):
        tail().union(k, lam, k, delta, weight)


def test_the_other_conditions_of_a_union():
    weight = 2**-k
    with refused("the grid .* must be fixed before the data"):
        tail().union(k, lam, k * a, delta, weight)
    with refused("the index k already occurs"):
        tail().rearrange(k).union(k, lam, k, delta, weight)
    with refused("integer=True"):
        tail().union(s.param("x"), lam, 1, delta, Fraction(1, 2))
    with refused("the fact fails with probability 2δ"):
        tail(level=2 * delta).union(k, lam, k, delta, weight)
    with refused("a formula in k alone"):
        tail().union(k, lam, k, delta, weight / s.n)


def test_a_fixed_symbol_cannot_follow_the_index_of_a_union():
    with refused("over which a union was taken with δ held fixed"):
        tail().union(k, lam, k, delta, 2**-k).at(delta, 2**-k)


@pytest.mark.parametrize(
    ("member", "derive"),
    [
        (s.hypothesis(among=N), tail),
        (s.param("λ", among=N), lambda rate: tail(rate=rate)),
        (s.prior("R", among=N), lambda prior: pac_bayes_kl().at(Q, prior)),
    ],
    ids=["class", "values", "priors"],
)
def test_a_union_over_a_list_costs_its_length(member, derive):
    fact = derive(member)
    joined = fact.union_over(member)
    assert (joined.delta, joined.rhs) == (N * delta, fact.rhs)
    assert {x for x in joined.fixed if not isinstance(x, ClassOf)} == fact.fixed - {member}
    assert member in joined.uniform
    assert fact.union_over(member, delta).delta == delta
    with refused("already holds for all of them"):
        joined.union_over(member)


def test_a_union_over_a_list_charges_only_the_events_that_fix_the_member():
    w = s.hypothesis(among=N)
    assert tail(w).rearrange(1, a).using(markov(a, delta)).union_over(w).delta == N * delta + delta


def test_a_listed_symbol_takes_no_value_from_outside_its_list():
    rate, prior = s.param("λ", among=N), s.prior("R", among=N)
    with refused("one of a fixed list"):
        tail(rate=rate).union_over(rate).minimize(rate)
    with refused("one of a fixed list"):
        pac_bayes_kl().at(Q, prior).union_over(prior).at(prior, s.marginal)
    with refused("does not range over a finite list"):
        tail().union_over(h)
    level = s.param("ε", high=1, among=N)
    with refused("the failure probability depends on ε"):
        tail(level=level).union_over(level)


def test_release_frees_a_threshold_and_fixes_all_else():
    fact = tail().release(lam)
    assert (fact.delta, fact.fixed, fact.uniform) == (delta, {h, delta}, {lam})
    mu = s.param("μ")
    assert mu in tail().rearrange(mu).release(lam).fixed
    with refused("the failure probability depends on δ"):
        tail().release(delta)
    with refused("occurs on both sides"):
        tail().rearrange(lam).release(lam)
