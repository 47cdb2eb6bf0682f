"""List inputs, and inputs with labels."""

import numpy as np
import pandas as pd
import pytest
import torch

from genbounds import catalog, derive, numeric
from genbounds.derive import E, Refused, log, sqrt, uniform
from genbounds.derive.kernel.syntax.symbols import NONNEGATIVE
from genbounds.derive.kernel.syntax.terms import Alias, Call

s = derive.Standard("unit")
t, u = s.positions("t", "n_steps"), s.positions("u", "n_groups")
x, a, b = (s.statistic(name, variable, low=0) for name, variable in (("x", s.Z.i), ("a", t), ("b", u)))
variance = E((x - E(x, uniform(s.Z))) ** 2, uniform(s.Z))


def formula(term, **options):
    return numeric.compile(derive.algebra(term, term), **options)


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])
def test_a_sample_variance(wrap):
    assert formula(variance)(x=wrap([[0.0, 1, 0, 1], [0, 0, 0, 2]])).tolist() == pytest.approx([0.25, 0.75])


def test_a_variance_that_cancels_is_not_too_small():
    values = 1e9 + np.array([0.0, 1, 0, 1])
    assert formula(variance)(x=values) >= 0.25
    assert formula(variance).rigorous(x=values) == 0.25


def test_each_size_is_the_length_of_its_own_lists():
    bound = formula(t.size * E(a, uniform(t)) + u.size * E(b, uniform(u)))
    assert bound.inputs == ("a", "b")
    assert bound(a=[1, 2, 3], b=[10, 20]) == pytest.approx(36)
    assert bound(a=1, b=[10, 20]) == pytest.approx(31)


def test_the_size_of_a_list_that_is_not_an_input_is_asked_for():
    bound = formula(t.size * E(a, uniform(t)), names={E(a, uniform(t)): "mean"})
    assert bound(n_steps=100, mean=2) == pytest.approx(200)


def test_a_list_has_the_length_that_its_size_says():
    bound = formula(E(x, uniform(s.Z)) + 1 / s.n)
    assert bound(n=2, x=[0, 1]) == pytest.approx(1)
    with pytest.raises(ValueError, match="x has 2 values, and needs one for each of n = 1000"):
        bound(n=1000, x=[0, 1])


def test_lists_over_one_index_have_one_length():
    with pytest.raises(ValueError, match="differ in length: a has 2, c has 3"):
        formula(E(a * s.statistic("c", t), uniform(t)))(a=[1, 2], c=[1, 2, 3])
    with pytest.raises(ValueError, match="differ in length"):
        catalog.get("cmi_samplewise")(train_loss=0, mi_table=[[0.1], [0.2]], weights=[1])


def test_a_number_inside_a_mean_is_no_list():
    bound = formula(E(sqrt(x + derive.KL(s.posterior(), s.prior())), uniform(s.Z)))
    assert bound(x=[0, 0], kl=[1, 9]).tolist() == pytest.approx([1, 3])


def test_a_table_says_the_order_of_its_axes():
    assert "with axes for t and u" in formula(E(s.statistic("c", u, t), uniform(t), uniform(u))).describe()["c"]


def test_one_input_cannot_be_both_an_entry_and_a_list():
    with pytest.raises(Refused, match="both for one entry and for a whole list"):
        formula(x - E(x, uniform(s.Z)))


def test_the_range_of_an_argument_is_checked_at_every_entry():
    y = Alias("y", s.statistic("share", t, low=0, high=1), NONNEGATIVE)
    bound = formula(E(Call("kl_up", y, 0), uniform(t)))
    np.testing.assert_allclose(bound.where_defined(y=[[0.1, 0.3, 0.5], [0, 2, 0]]), [0.3, np.nan])
    with pytest.raises(ValueError, match="the bound needs"):
        bound(y=[0, 2])


def test_a_rigorous_value_has_a_limit_on_its_lists():
    with pytest.raises(ValueError, match="160,000 positions, and the limit is 100,000"):
        formula(E(log(1 + a + b), uniform(t), uniform(u))).rigorous(a=np.ones(400), b=np.ones(400))


LOSS, KL = pd.Series({"small": 0.3, "large": 0.01}), pd.Series({"large": 500.0, "small": 1.0})


@pytest.mark.parametrize(
    "call",
    [
        lambda loss, kl: catalog.get("pac_bayes_kl")(n=1000, delta=0.05, train_loss=loss, kl=kl),
        lambda loss, kl: catalog.get("pac_bayes_kl").where_defined(n=1000, delta=0.05, train_loss=loss, kl=kl),
        lambda loss, kl: catalog.get("pac_bayes_catoni").over_grid(lam=[1, 2])(n=99, delta=0.1, train_loss=loss, kl=kl),
        lambda loss, kl: catalog.get("mi_samplewise")(sigma=1, train_loss=loss, mi_list=_table(kl)),
        lambda loss, kl: catalog.get("sgld_residual")(
            sigma=1, train_loss=0, n_eval=9, step_sizes=loss, noise_stds=1, residuals=kl
        ),
        lambda loss, kl: catalog.get("cmi_samplewise")(train_loss=0, weights=loss / loss.sum(), mi_table=_table(kl)),
        numeric.kl_up,
    ],
)
def test_pandas_objects_are_not_paired_across_different_indexes(call):
    with pytest.raises(ValueError, match="different pandas indexes"):
        call(LOSS, KL)
    aligned = KL.reindex(LOSS.index)
    np.testing.assert_array_equal(call(LOSS, aligned), call(LOSS.to_numpy(), aligned.to_numpy()))


def _table(column):
    return pd.DataFrame({"first": column / 1000, "second": column / 2000})


def test_a_comparison_does_not_pair_lists_across_different_indexes():
    with pytest.raises(ValueError, match="step_sizes and residuals have different pandas indexes"):
        catalog.compare(n=100, train_loss=0, step_sizes=LOSS, residuals=KL)
