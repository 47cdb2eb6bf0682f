"""A fact holds all that it assumes, and a step that assumes its goal does not look like a proof."""

import warnings

import pytest

from genbounds import derive as d
from genbounds.derive import E, HoldOut, RandomSubset, Standard, algebra, indicator
from genbounds.derive.kernel.modelling import BLIND_SPLIT, COUNTABLE, EVEN_BATCHES, LISTED, PICKED_ONLY, Assumption

s = Standard("zero-one")
h, delta, lam = s.hypothesis(), s.probability(), s.param("λ")


def test_countability_outlives_the_weight():
    tail = d.markov(s.train_loss_of(h), delta).weighted_union(h, delta)
    fact = tail.apply(lambda x: indicator(x, 0)).weaken(indicator(s.risk_of(h), 0))
    assert Assumption(COUNTABLE, h) in fact.assumptions
    assert "h ranges over a countable set" in repr(fact)
    assert "countable" in fact.theorem()


def test_a_list_outlives_its_member():
    member = s.hypothesis("g", among=s.size("N"))
    fact = algebra(0, s.risk_of(member)).weaken(1)
    assert Assumption(LISTED, member) in fact.assumptions
    assert "g is one of N" in repr(fact)


def test_what_the_learner_sees_is_assumed_by_the_rule_that_needs_it():
    c = RandomSubset()
    assert Assumption(PICKED_ONLY) in d.held_out(c.loss_on(c.Z0)).weaken(1).assumptions
    assert Assumption(PICKED_ONLY) not in d.hoeffding(c.loss, c.S, c.param("λ")).assumptions


def test_even_batches_outlive_the_estimate():
    bound = d.to_pac_bayes(d.maurer(s.loss, s.Z)).jensen().isolate()
    assert Assumption(EVEN_BATCHES) in d.monte_carlo(bound, s.probability("δ_mc")).weaken(1).assumptions


def test_a_split_is_blind_unless_every_event_covers_all_splits():
    split = HoldOut("unit")
    loss = split.loss_of(split.output("U", split.Z_prior))
    tail = d.chernoff(d.hoeffding(loss, split.Z, split.param("λ")))
    covered = d.union_over_splits(tail, split.probability())
    joined = covered.apply(lambda x: x + tail.lhs).using(tail)
    assert [Assumption(BLIND_SPLIT) in fact.assumptions for fact in (tail, covered, joined)] == [True, False, True]


@pytest.mark.parametrize(
    "assume",
    [
        lambda: algebra(E(s.risk), E(s.train_loss)),
        lambda: algebra(0, E(s.risk)).weaken(E(s.train_loss)),
        lambda: algebra(d.information(s.W, s.Z), 1),
    ],
)
def test_algebra_that_assumes_its_goal_says_so(assume):
    with pytest.warns(UserWarning, match="is not proved") as said:
        fact = assume()
    assert said[0].filename == __file__
    for shown in (repr(fact), fact.text(), fact.latex(), fact.theorem(), repr(fact.proof()), fact._repr_markdown_()):
        assert "not proved" in shown
    assumed = next(step for step in fact.steps if step.conditions)
    assert "algebra" not in assumed.text() + assumed.theorem() + assumed.latex()


def test_a_condition_on_parameters_shows_in_the_proof_without_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fact = algebra(lam, 1)
    assert "1. assumed, not proved" in fact.text()
    assert "1. algebra" in algebra(lam, lam + 1).text()


def test_the_law_of_a_sample_of_draws_is_printed():
    draws = s.draws(s.marginal)
    fact = d.markov(E(s.train_loss_of(draws.i), d.uniform(draws)), delta)
    assert "V holds n_draws independent draws from P(W)" in repr(fact)


def test_an_entry_of_a_sample_that_may_be_empty_needs_one():
    split = HoldOut("unit")
    entry = split.Z_prior.i
    fact = d.suppose(d.loss(split.hypothesis(), entry), 0, "it fits").average(d.P(entry))
    assert "assuming n_prior > 0" in repr(fact)
