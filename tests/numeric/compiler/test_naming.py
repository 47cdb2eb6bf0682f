"""Each input stands for exactly one term."""

import pytest

from genbounds import catalog, derive, numeric
from genbounds.derive.kernel.syntax.terms import Call

s = derive.Standard("zero-one")
train, delta = s.train_loss_of(s.hypothesis()), s.probability()


def formula(term, **options):
    return numeric.compile(derive.algebra(term, term), **options)


def test_errors_is_the_sample_size_times_the_training_loss():
    bound = catalog.get("clopper_pearson")
    assert bound.term("errors") == bound.formula.arguments[0] == s.n * train
    assert bound.increases_in("errors")
    assert not bound.increases_in("n")


def test_another_multiple_of_the_training_loss_is_no_count_of_errors():
    bound = formula(derive.minimum(Call("binomial_up", s.param("K") * train, s.n, delta), train + delta))
    assert "errors" not in bound.inputs
    assert bound.term("train_loss") == train
    assert bound(n=1000, delta=0.05, train_loss=0.5, K=1000) > 0.5


def test_the_count_of_errors_is_read_rightly_beside_another_multiple():
    exact, doubled = (Call("binomial_up", size * train, s.n, delta) for size in (s.n, s.param("K")))
    single = catalog.get("clopper_pearson")
    expected = single(n=100, delta=0.05, errors=10) + single(n=100, delta=0.05, errors=20)
    assert formula(exact + doubled)(n=100, delta=0.05, errors=10, K=200) == pytest.approx(expected)


def test_the_n_of_a_hold_out_bound_is_the_whole_sample():
    bound = catalog.get("holdout_pac_bayes_kl")
    assert bound.term("n") == bound.fact.setting.n + bound.term("n_prior")


def test_a_larger_n_prior_is_no_stand_in_where_it_shrinks_the_rest():
    split = derive.HoldOut("unit")
    assert not formula(split.Z_prior.index.size + 2 * split.n).increases_in("n_prior")


def test_a_renamed_input_keeps_its_term():
    assert formula(2 * train, names={"train_loss": "kl"}).term("kl") == train
