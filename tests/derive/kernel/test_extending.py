"""A user's own setting, assumption on the loss, and lemma."""

import json
import math
import pickle
from pathlib import Path

import pytest

from genbounds import catalog, derive, numeric
from genbounds.derive import KL, E, P, Refused, exp, log, sqrt, text, uniform
from genbounds.derive.meaning.scope import status

transfer = derive.declare_setting("Transfer", "unit", samples={"U": "u"}, outputs={"W0": "U", "W": ["W0", "Z"]})
s, wild = derive.Standard("unit"), derive.Standard("unbounded")
t, v, c = map(wild.param, "tvc")


def kl_bound(setting, **laws):
    return derive.to_pac_bayes(derive.maurer(setting.loss, setting.Z), **laws).jensen().isolate()


def test_a_prior_of_a_declared_setting_sees_all_that_has_not_seen_the_sample():
    fact = kl_bound(transfer)
    assert set(transfer.prior().given) == {transfer.U, transfer.W0}
    assert "W0 is computed from U alone" in fact.text()
    inputs = {"n": 500, "delta": 0.05, "train_loss": 0.1, "kl": 3}
    assert numeric.compile(fact)(**inputs) == catalog.get("pac_bayes_kl")(**inputs)
    assert not derive.check(fact, worlds=8).untested


def test_a_prior_may_not_see_an_output_that_has_seen_the_sample():
    staged = derive.declare_setting("Staged", "unit", outputs={"W1": "Z", "W": "W1"})
    assert staged.prior().given == ()
    with pytest.raises(Refused, match="prior may not see"):
        kl_bound(staged, prior=staged.prior(given=(staged.W1,)))


def test_data_processing_follows_the_declared_graph():
    chain = derive.declare_setting("Chain", "unit", outputs={"W1": "Z", "W": "W1"})
    assert text(derive.data_processing(chain.W, chain.Z, chain.W1).rhs) == "I(W1;Z)"
    leaky = derive.declare_setting("Leaky", "unit", outputs={"W1": "Z"})
    with pytest.raises(Refused, match="Markov chain"):
        derive.data_processing(leaky.W, leaky.Z, leaky.W1)


def test_the_average_bound_is_conditional_on_the_side_data():
    lam = transfer.param("λ")
    fact = derive.to_average(derive.hoeffding(transfer.loss, transfer.Z, lam)).minimize(lam)
    assert text(fact.rhs) == "E[L̂] + √(I(W;Z|W0)/(2n))"
    assert not derive.check(fact, worlds=8).untested


def test_a_declared_setting_is_stored_with_its_facts():
    fact = kl_bound(transfer)
    for copy in (derive.replay(derive.record(fact)), pickle.loads(pickle.dumps(fact))):
        assert (copy.setting, copy.text()) == (transfer, fact.text())
    assert derive.replay(derive.record(fact), losses="zero-one").setting.W0.label == "W0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": {"W": "U"}}, "'U', which is not declared before it"),
        ({"outputs": {"A": "B", "B": "A"}}, "not declared before"),
        ({"samples": {"Z": "m"}}, "'Z' is taken"),
        ({"samples": {"loss": "m"}}, "'loss' is taken"),
        ({"samples": {"U": "U"}}, "'U' is taken"),
        ({"samples": {"n": "m"}}, "'n' is taken"),
        ({"samples": {"my data": "m"}}, "no Python name"),
        ({"samples": {"W": "m"}}, "'W' is taken"),
        ({"samples": ["U"]}, "must be a dictionary"),
        ({"samples": {"U": 100}}, "the name of the size of U"),
        ({"outputs": {"W0": None}}, "the inputs of W0"),
        ({"losses": "bounded"}, "losses is 'bounded'"),
    ],
)
def test_a_bad_declaration_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        derive.declare_setting("Mine", **arguments)


def test_two_declared_settings_do_not_mix():
    other = derive.declare_setting("Transfer", "unit", samples={"U": "u"})
    with pytest.raises(Refused, match="mixes"):
        derive.algebra(transfer.risk, other.risk + 1)
    with pytest.raises(AttributeError, match="it declares U, W0, W"):
        _ = transfer.V


def sub_gamma():
    return derive.cumulant_bound(wild.loss, wild.Z, t, v * t**2 / (2 * (1 - c * t)), "the loss is sub-gamma")


def test_a_quadratic_cumulant_bound_gives_xu_and_raginsky():
    moment = derive.cumulant_bound(wild.loss, wild.Z, t, v * t**2 / 2, "the loss is sub-Gaussian")
    fact = derive.to_average(moment).minimize(t)
    assert numeric.compile(fact)(n=50, v=4, mi=1, train_loss=0) == pytest.approx(math.sqrt(8 / 50))
    assert "the loss is sub-Gaussian" in fact.text(proof=False)


def test_a_cumulant_bound_is_supposed_only_where_it_is_defined():
    fact = derive.to_average(sub_gamma()).isolate()
    assert list(map(text, fact.premises[0].claim.provided)) == ["1 - c t > 0"]
    assert numeric.compile(fact)(n=100, v=3, c=2, mi=2, train_loss=0) == pytest.approx(math.sqrt(0.12) + 0.04)
    assert not derive.check(fact, worlds=20).untested
    with pytest.raises(Refused, match="1 - c t|false|no point"):
        fact.at(t, 2 / c)


@pytest.mark.parametrize("rewritten", [E, lambda x: derive.let("ψ", x), lambda x: derive.maximum(x, 0)])
def test_an_assumption_is_never_made_on_the_far_side_of_a_pole_by_a_guess(rewritten):
    psi = rewritten(v * t**2 / (2 * (1 - c * t)))
    with pytest.raises(Refused, match="on which side"):
        derive.cumulant_bound(wild.loss, wild.Z, t, psi, "sub-gamma")
    moment = derive.cumulant_bound(wild.loss, wild.Z, t, psi, "sub-gamma", provided=(1 - c * t,))
    bound = numeric.compile(derive.to_average(moment).isolate())
    assert bound(n=100, train_loss=0.5, mi=2, v=1, c=1) == pytest.approx(0.72)


def test_a_law_in_a_premise_is_still_said_to_see_no_data():
    lam, prior = s.param("λ"), s.prior()
    budget = derive.suppose(E(KL(s.learner, prior)), s.param("c"), "a budget")
    fact = derive.to_average(derive.hoeffding(s.loss, s.Z, lam), prior=prior).isolate().using(budget)
    assert "Q(W) sees no data" in repr(fact)


def test_a_further_output_is_printed_with_its_inputs():
    assert "X is computed from W alone" in repr(derive.data_processing(s.output("X", s.W), s.Z, s.W))


def test_a_training_loss_is_not_printed_as_averaged_over_a_sample_that_the_learner_has_not_seen():
    blind = derive.declare_setting("Blind", "unit", outputs={"W": []})
    assert text(E(blind.train_loss, blind.learner)) == "E_{P(W)}[L̂(W)]"


def test_a_validation_set_bounds_the_risk():
    validated = derive.declare_setting("Validated", "unit", samples={"U": "u"}, outputs={"W": "U"})
    fact = derive.chernoff_kl(validated.loss, validated.Z, validated.probability())
    assert fact.lhs == validated.risk
    assert not derive.check(fact, worlds=8).untested


def test_the_constants_of_a_cumulant_bound_are_not_tuned():
    fact = derive.to_pac_bayes(sub_gamma()).isolate()
    assert numeric.compile(fact).tunable == ()
    with pytest.raises(Refused):
        derive.to_average(sub_gamma()).isolate().limit(v, 0)


@pytest.mark.parametrize(("rate", "psi"), [(wild.n, t), (t, v)])
def test_a_cumulant_bound_needs_a_rate_and_a_formula_in_it(rate, psi):
    with pytest.raises(Refused, match="rate|formula in t"):
        derive.cumulant_bound(wild.loss, wild.Z, rate, psi, "a reason")


def test_a_divisor_keeps_the_sign_that_it_was_given():
    for divisor in (1 - c * t, c * t - 1):
        fact = derive.tangent(v / divisor).rearrange(2).apply(exp)
        assert [condition.term for condition in fact.conditions] == [divisor]
    with pytest.raises(Refused, match="no point"):
        derive.tangent(v / (1 - c * t)).rearrange(1, log(c * t - 1))


def test_tensorizing_moves_a_bound_that_varies_into_the_exponent():
    lam = s.param("λ", high=2)
    one = derive.bennett(-lam * s.loss, 0).weaken(1 - lam * (1 - lam / 2) * s.loss).average(P(s.Z.i))
    moment = one.using(derive.tangent(-lam * (1 - lam / 2) * s.risk)).tensorize()
    assert moment.rhs == 1
    assert not derive.check(moment, worlds=10).untested
    assert derive.hoeffding(s.loss, s.Z.i, lam).tensorize().rhs == exp(lam**2 * s.n / 8)
    assert derive.hoeffding(s.loss, s.Z.i, lam).rearrange(exp(-(lam**2))).tensorize().rhs == exp(lam**2 * s.n / 8)
    with pytest.raises(Refused, match="not over one example"):
        moment.tensorize()


@derive.lemma("a book")
def variational(f, p, q):
    return E(f, p), KL(p, q) + log(E(exp(f), q))


@derive.lemma("wishful thinking")
def too_good(f, sample):
    n = sample.index.size
    return E(exp(n * derive.kl(E(f, uniform(sample)), E(f, P(sample.i)))), P(sample)), 1


def on_a_lemma():
    start = variational(s.n * derive.kl(s.train_loss, s.risk), s.posterior(), s.prior())
    return start.markov(s.probability()).using(derive.maurer(s.loss, s.Z)).jensen().isolate()


def test_an_assumed_lemma_stays_on_all_that_follows():
    fact = derive.replay(derive.record(on_a_lemma().at(s.posterior(), s.learner)))
    assert "the lemma variational, not proved here (a book)" in repr(fact)
    assert status(fact) == "premises"


def test_a_lemma_holds_for_every_law_and_parameter_in_its_arguments():
    assert "for all at once: ρ(W|Z)" in repr(on_a_lemma())
    lam = s.param("λ")
    start = variational(lam * s.gap, s.learner, s.marginal).average().jensen()
    assert lam not in start.using(derive.hoeffding(s.loss, s.Z, lam)).minimize(lam).rhs.free_symbols


def test_a_constant_of_the_lemma_itself_is_not_general():
    constant = s.param("C")
    fact = derive.lemma("a paper")(lambda f: (E(f), constant / sqrt(s.n)))(s.gap)
    assert numeric.compile(fact.isolate()).tunable == ()


def test_a_false_lemma_is_refuted_and_not_skipped():
    assert not derive.check(on_a_lemma(), worlds=8).untested
    with pytest.raises(derive.Counterexample, match="too_good"):
        derive.check(too_good(s.loss, s.Z))
    assert numeric.search_counterexample(too_good(s.loss, s.Z), steps=20).status == "refuted"


def test_a_lemma_may_have_conditions():
    fact = derive.lemma("a paper")(lambda x: (x, x**2, x - 1))(t)
    assert list(map(text, fact.conditions)) == ["t - 1 ≥ 0"]
    assert not derive.check(fact).untested


def test_a_lemma_can_state_a_tail_bound():
    h, delta = s.hypothesis(), s.probability()
    sides = s.gap_of(h), sqrt(log(1 / delta) / (2 * s.n))
    stated = derive.lemma("Hoeffding 1963")(lambda level: (E(derive.indicator(*sides)), level))(delta)
    fact = derive.from_probability(stated, *sides)
    assert (fact.delta, fact.premises) == (delta, stated.premises)
    assert not derive.check(fact, worlds=8).untested


def test_the_stored_sample_of_a_derivation_replays():
    stored = json.loads((Path(__file__).parents[2] / "data" / "derivation_v1.json").read_text(encoding="utf-8"))
    fact = derive.replay(stored)
    assert fact.setting.W.inputs == (fact.setting.W0, fact.setting.Z)
    assert [premise.reason for premise in fact.premises] == ["the loss is sub-gamma"]
    assert numeric.compile(fact)(n=100, train_loss=0.5, cmi=2, v=1, c=1) == pytest.approx(0.72)


def test_a_lemma_that_returns_a_fact_assumes_nothing():
    assert derive.lemma("proved")(lambda x: derive.tangent(x))(t).premises == ()


def test_a_lemma_needs_a_source_and_two_sides():
    with pytest.raises(TypeError, match="needs its source"):
        derive.lemma(lambda: None)
    with pytest.raises(TypeError, match="must return a pair"):
        derive.lemma("a paper")(lambda x: x)(t)
