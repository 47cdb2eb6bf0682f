import copy
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
import torch

from genbounds import catalog, derive, numeric
from genbounds.derive import E, Refused, exp, log, sqrt

s = derive.Standard("unit")
POINT = {"n": 1000, "delta": 0.05, "train_loss": 0.02, "kl": 5.0}
BACKENDS = pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])


def formula(term):
    """The evaluator of a term, by way of the fact term ≤ term."""
    return numeric.compile(derive.algebra(term, term))


def fixed_rate():
    return derive.to_pac_bayes(derive.hoeffding(s.loss, s.Z, s.param("λ")), s.posterior(), s.prior(), s.probability())


# Inputs that break other libraries.


@BACKENDS
def test_constants_meet_arrays(wrap):
    x, k = s.param("x"), s.param("K")
    assert formula(sympy.Min(1, x))(x=wrap([0.5, 2])).tolist() == pytest.approx([0.5, 1], rel=1e-14)
    assert float(formula(sqrt(k / (2 * s.n)))(K=wrap(10), n=1000)) == pytest.approx(0.0707106781)
    assert float(formula(sqrt(2) * log(2) * x)(x=wrap(1))) == pytest.approx(math.sqrt(2) * math.log(2))


@BACKENDS
def test_a_constant_result_keeps_its_shape(wrap):
    x = s.param("x")
    bound = numeric.compile(derive.algebra(0, sympy.Min(1, x + 1)), names={x: "x"})
    assert bound(x=wrap([1, 2, 3])).tolist() == [1, 1, 1]


def test_a_branch_that_is_not_taken_leaks_no_gradient():
    q, quarter = s.param("q", low=None), Fraction(1, 4)
    above = derive.indicator(q, quarter)
    bound = formula(above * sqrt(sympy.Max(q - quarter, 0)) + (1 - above) * q)
    x = torch.tensor([0.0, 0.5], requires_grad=True)
    bound(q=x).sum().backward()
    assert x.grad.tolist() == pytest.approx([1, 1])


def test_names_that_sympy_or_python_reserve_are_ordinary():
    names = ["I", "N", "E", "lambda", "gamma", "self", "x0", "f_log", "a b); import os"]
    bound = formula(sum((j + 1) * log(s.param(name)) for j, name in enumerate(names)))
    assert bound(**{name: math.e**j for j, name in enumerate(names)}) == pytest.approx(
        sum(j * (j + 1) for j in range(9))
    )


@BACKENDS
def test_integers_do_not_overflow(wrap):
    value = formula(log(s.n ** s.param("d", integer=True) + 1))(n=wrap([1000]), d=wrap([7]))
    assert float(value[0]) == pytest.approx(48.354287)


@BACKENDS
def test_small_differences_do_not_cancel(wrap):
    lam, x = s.param("λ"), s.param("x")
    assert float(formula((1 - exp(-lam * x)) / (1 - exp(-lam)))(lam=wrap(1e-15), x=0.03)) == pytest.approx(0.03, 1e-13)
    assert float(formula(log(1 + x))(x=wrap(2.0**-60))) == pytest.approx(2.0**-60, rel=1e-13, abs=0)
    assert float(formula(log((s.n + 1) / s.n))(n=wrap(10**9))) == pytest.approx(math.log1p(1e-9), rel=1e-13, abs=0)
    assert float(formula(log(s.n / (s.n + 1)))(n=wrap(10**9))) == pytest.approx(-math.log1p(1e-9), rel=1e-13, abs=0)


def test_a_count_that_rounding_took_below_its_integer_is_not_rounded_down():
    fact = catalog.get("clopper_pearson").fact
    by_mean = numeric.compile(fact, names={fact.rhs.arguments[0] / fact.setting.n: "test_loss"})
    exact = catalog.get("clopper_pearson")(n=100, delta=0.05, errors=29)
    assert 100 * 0.29 < 29
    assert by_mean(n=100, delta=0.05, test_loss=0.29) == exact
    assert by_mean.rigorous(n=100, delta=0.05, test_loss=0.29) == pytest.approx(exact, rel=1e-12)


# What is compiled.


def test_an_implicit_bound_is_solved():
    implicit = derive.to_pac_bayes(derive.maurer(s.loss, s.Z), s.posterior(), s.prior(), s.probability()).jensen()
    bound = numeric.compile(implicit)
    assert bound.inputs == ("n", "delta", "train_loss", "kl")
    assert bound(**POINT) == pytest.approx(numeric.kl_up(0.02, (5 + math.log(2 * math.sqrt(1000) / 0.05)) / 1000))


def test_a_lower_bound_rounds_downward():
    implicit = derive.to_pac_bayes(derive.maurer(s.loss, s.Z), s.posterior(), s.prior(), s.probability()).jensen()
    risk = E(s.risk, s.posterior())
    bound = numeric.compile(derive.invert(implicit.rearrange(1 / s.n), risk, lower=True))
    expected = numeric.kl_low(0.02, (5 + math.log(2 * math.sqrt(1000) / 0.05)) / 1000)
    assert not bound.is_upper
    assert expected * (1 - 1e-13) < bound(**POINT) <= bound.rigorous(**POINT) < expected * (1 + 1e-13)
    assert bound(**POINT | {"kl": math.inf}) == 0


def test_another_target():
    bound = numeric.compile(fixed_rate(), target=E(s.gap, s.posterior()))
    assert bound.inputs == ("n", "delta", "kl", "lam")
    assert pickle.loads(pickle.dumps(bound))(n=100, delta=0.5, kl=1, lam=10) == pytest.approx(
        (1 + math.log(2)) / 10 + 10 / 800
    )


def test_a_term_without_a_name_must_be_given_one():
    square = E(s.loss**2, s.posterior(), derive.uniform(s.Z))
    fact = derive.algebra(0, 2 * square)
    with pytest.raises(Refused, match="has no standard name"):
        numeric.compile(fact)
    assert numeric.compile(fact, names={square: "second_moment"})(second_moment=0.25) == pytest.approx(0.5)


def test_two_divergences_cannot_share_an_input():
    first, second = (derive.KL(s.posterior(), s.prior(name)) for name in "QR")
    fact = derive.algebra(0, first + 2 * second)
    with pytest.raises(Refused, match="would both be the input kl"):
        numeric.compile(fact)
    assert numeric.compile(fact, names={second: "kl_2"})(kl=1, kl_2=10) == pytest.approx(21)


def test_only_a_fact_compiles():
    with pytest.raises(TypeError, match="must be a Fact"):
        numeric.compile(s.n)


def test_copies_work():
    bound = numeric.compile(fixed_rate())
    assert copy.deepcopy(bound)(**POINT, lam=50) == bound(**POINT, lam=50)
    assert pickle.loads(pickle.dumps(catalog.get("chernoff_kl"))).id == "chernoff_kl"


# Inputs.


@pytest.mark.parametrize(
    ("id", "inputs", "error", "message"),
    [
        ("pac_bayes_kl", {"n": 10, "delta": 0.05}, TypeError, r"missing input: train_loss \(.*\); kl \("),
        ("pac_bayes_kl", POINT | {"train_los": 1}, TypeError, "unknown input 'train_los'; did you mean train_loss"),
        ("pac_bayes_kl", POINT | {"delta": 1}, ValueError, r"delta is 1; it must be in \(0, 1\)"),
        ("pac_bayes_kl", POINT | {"delta": 0}, ValueError, "delta is 0"),
        ("pac_bayes_kl", POINT | {"n": 10.5}, ValueError, r"n is 10.5; it must be an integer in \[1, ∞\)"),
        ("pac_bayes_kl", POINT | {"n": math.inf}, ValueError, "n is inf"),
        ("pac_bayes_kl", POINT | {"n": 10**400}, ValueError, "n is too large"),
        ("pac_bayes_kl", POINT | {"kl": [1, -1]}, ValueError, r"kl\[1\] is -1"),
        ("pac_bayes_kl", POINT | {"train_loss": 2}, ValueError, "train_loss is 2"),
        ("pac_bayes_kl", POINT | {"kl": "5"}, TypeError, "kl must be a real number"),
        ("pac_bayes_kl", POINT | {"kl": torch.tensor(True)}, TypeError, "kl must hold real numbers"),
        ("pac_bayes_lambda", POINT | {"lam": 2}, ValueError, r"lam is 2; it must be in \(0, 2\)"),
        ("pac_bayes_catoni", POINT, TypeError, "lam, which must be fixed before the data.*union"),
        ("pac_bayes_subgaussian", POINT | {"n": [5, 1], "sigma": 1}, ValueError, "n - 1 > 0, which fails at n = 1"),
        ("holdout_pac_bayes_kl", POINT | {"n_prior": 1000}, ValueError, "fails at n = 1000, n_prior = 1000"),
        ("clopper_pearson", {"n": 10, "delta": 0.1, "errors": 11}, ValueError, "fails at .*errors = 11"),
        ("clopper_pearson", {"n": 10, "delta": 0.1, "errors": 0.3}, ValueError, "errors is 0.3; it must be an integer"),
        ("pac_bayes_monte_carlo", POINT | {"n_draws": 9, "delta_mc": 0.96}, ValueError, "1 - δ - δ_mc > 0"),
        ("mi_samplewise", {"train_loss": 0, "sigma": 1, "mi_list": []}, ValueError, "mi_list is empty"),
    ],
)
def test_a_bad_input_is_named(id, inputs, error, message):
    with pytest.raises(error, match=message):
        catalog.get(id)(**inputs)


def test_exact_numbers_are_accepted():
    bound = catalog.get("finite_class")
    assert bound(n=sympy.Integer(100), delta=Fraction(1, 20), train_loss=0, class_size=2**100) == pytest.approx(
        math.sqrt((100 * math.log(2) + math.log(20)) / 200)
    )


def test_a_list_runs_along_the_last_axis():
    values = catalog.get("mi_samplewise")(train_loss=[0, 1], sigma=[[1], [2]], mi_list=[[0, 2], [8, 8]])
    np.testing.assert_allclose(values, [[1, 5], [2, 9]])
    assert catalog.get("mi_samplewise")(train_loss=0, sigma=1, mi_list=2) == pytest.approx(2)


@BACKENDS
def test_an_infinite_divergence_gives_the_trivial_bound(wrap):
    point = POINT | {"kl": wrap([5, math.inf])}
    assert catalog.get("pac_bayes_kl")(**point)[1] == 1
    assert catalog.get("pac_bayes_lambda")(**point)[1] == math.inf
    assert catalog.get("mi_samplewise")(train_loss=0, sigma=1, mi_list=wrap([[1, 1], [1, math.inf]]))[1] == math.inf
    # This formula has a limit below 1, but the fact assumes a finite divergence.
    kl = derive.KL(s.posterior(), s.prior())
    assert numeric.compile(derive.algebra(-s.n, exp(-kl)))(kl=wrap(math.inf)) >= 0


def test_a_negative_budget_counts_as_zero():
    value = catalog.get("single_draw_kl")(n=100, delta=0.05, train_loss=0.1, info_density=-50)
    assert value == pytest.approx(0.1, rel=1e-14)


def test_the_total_failure_probability():
    assert catalog.get("pac_bayes_monte_carlo").total_delta(**POINT, n_draws=9, delta_mc=0.01) == pytest.approx(0.06)
    assert catalog.get("cmi_average").total_delta(n=10, train_loss=0, cmi=1) == 0


def test_polarity():
    assert catalog.get("pac_bayes_catoni").increases_in("kl")
    assert not catalog.get("pac_bayes_catoni").increases_in("lam")
    assert not numeric.compile(derive.algebra(0, exp(-derive.KL(s.posterior(), s.prior())))).increases_in("kl")


# Parameters.


@BACKENDS
def test_a_free_parameter_is_optimised_for_each_element(wrap):
    loss, kl = np.array([[0], [0.02], [0.5]]), np.array([0, 5, 5000.0])
    half = (kl + math.log(2 * math.sqrt(1000) / 0.05)) / 2000
    values = catalog.get("pac_bayes_lambda")(n=1000, delta=0.05, train_loss=wrap(loss), kl=wrap(kl))
    np.testing.assert_allclose(values, (np.sqrt(loss + half) + np.sqrt(half)) ** 2, rtol=1e-12)


def test_the_gradient_passes_through_the_optimum():
    kl = torch.tensor([1.0, 50.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: catalog.get("pac_bayes_lambda")(**POINT | {"kl": x}), kl)


def test_the_index_of_a_union_is_optimised():
    k, lam, delta = s.param("k", integer=True), s.param("λ"), s.probability()
    bound = numeric.compile(fixed_rate().isolate().union(k, lam, 2**k, delta, 1 / (k * (k + 1))))
    point = {"n": 10_000, "delta": 0.05, "train_loss": 0, "kl": [1, 100, 5000]}
    assert bound(**point) == pytest.approx([0.0213, 0.0776, 0.5105], abs=5e-5)
    np.testing.assert_array_equal(bound(**point), bound(**point, k=np.arange(1, 40)[:, None]).min(0))
    assert bound.best(**point)["k"].tolist() == [10, 12, 14]


def test_the_search_respects_open_conditions():
    x, y = s.param("x"), s.param("y")
    bound = numeric.compile(derive.algebra(s.n, x * y).using(derive.algebra(x * y, (x**2 + y**2) / 2)))
    assert bound(n=9) == pytest.approx(9, rel=1e-9)
    assert bound(n=9) >= 9
    with pytest.raises(ValueError, match="fails at"):
        bound(n=9, x=1, y=1)


def test_a_listed_parameter_is_not_optimised():
    listed = s.param("μ", among=s.size("grid_size"))
    bound = numeric.compile(fixed_rate().isolate().at(s.param("λ"), listed).union_over(listed, s.probability()))
    with pytest.raises(TypeError, match="mu, which must be one of the grid_size values"):
        bound(**POINT, grid_size=4)


# torch.


def test_tensors_are_computed_in_float64_and_differentiated():
    loss = torch.tensor([0.02, 0.1], requires_grad=True)
    value = catalog.get("pac_bayes_catoni")(**POINT | {"train_loss": loss}, lam=1e-8)
    value.sum().backward()
    assert value.dtype == torch.float64
    assert value.tolist() == pytest.approx(
        catalog.get("pac_bayes_catoni")(**POINT | {"train_loss": [0.02, 0.1]}, lam=1e-8)
    )
    assert loss.grad.tolist() == pytest.approx([1, 1], rel=0.01)


def test_the_binomial_inverse_is_differentiable_in_delta():
    delta = torch.tensor([0.05, 0.3], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: catalog.get("clopper_pearson")(n=50, errors=4, delta=x), delta)


def test_a_device_without_float64_computes_on_the_cpu():
    from genbounds.numeric.compiler.torch_backend import TorchBackend

    class OnApple:
        device, ndim = torch.device("mps"), 1

    assert TorchBackend([OnApple()]).device == torch.device("cpu")


@pytest.mark.gpu
def test_tensors_stay_on_their_device():
    loss = torch.tensor([0.02, 0.1], device="cuda", requires_grad=True)
    value = catalog.get("pac_bayes_lambda")(**POINT | {"train_loss": loss})
    value.sum().backward()
    assert value.is_cuda
    assert (loss.grad > 0).all()
