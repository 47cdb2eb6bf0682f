import math

import numpy as np
import pytest

from genbounds import catalog, derive, numeric

POINT = {"n": 30_000, "delta": 0.05, "train_loss": 0.02, "kl": 80}


def without(name, point=POINT):
    return {other: x for other, x in point.items() if other != name}


@pytest.mark.parametrize(
    ("id", "inputs", "target"),
    [
        ("pac_bayes_kl", without("n"), 0.05),
        ("pac_bayes_lambda", without("n"), 0.021),
        ("holdout_pac_bayes_kl", without("n") | {"n_prior": 5000}, 0.05),
        ("clopper_pearson", {"delta": 0.05, "errors": 30}, 0.01),
        ("vc_sauer", {"delta": 0.05, "train_loss": 0, "vc_dim": 50}, 0.1),
    ],
)
def test_the_least_n(id, inputs, target):
    bound = catalog.get(id)
    n = bound.solve("n", target, **inputs)
    assert type(n) is int
    assert bound(n=n, **inputs) <= target < bound(n=n - 1, **inputs)


def test_closed_forms():
    n = catalog.get("single_function").solve("n", target=0.01, delta=0.05, train_loss=0)
    assert n == math.ceil(math.log(20) / (2 * 0.01**2))
    kl = catalog.get("pac_bayes_mcallester").solve("kl", 0.1, **without("kl"))
    assert kl == pytest.approx(2 * 30_000 * 0.08**2 - math.log(2 * math.sqrt(30_000) / 0.05), rel=1e-11)


@pytest.mark.filterwarnings("ignore::genbounds.numeric.FixedParameterWarning")
@pytest.mark.parametrize(("name", "harder"), [("kl", 1 + 1e-9), ("train_loss", 1 + 1e-9), ("delta", 1 - 1e-6)])
def test_a_real_solution_is_on_the_safe_side_of_the_edge(name, harder):
    bound = catalog.get("pac_bayes_kl")
    x = bound.solve(name, 0.035, **without(name))
    assert bound(**POINT | {name: x}) <= 0.035 < bound(**POINT | {name: x * harder})


def test_a_lower_bound_must_reach_the_target():
    bound = catalog.get("vc_lower")
    n = bound.solve("n", 0.011, vc_dim=10)
    assert bound(n=n, vc_dim=10) >= 0.011 > bound(n=n + 1, vc_dim=10)


def test_a_range_of_solutions_needs_an_extreme():
    bound, tuned = catalog.get("pac_bayes_lambda"), catalog.get("pac_bayes_lambda")(**POINT)
    with pytest.raises(ValueError, match="only for lam in a range"):
        bound.solve("lam", 0.05, **POINT)
    target = tuned * (1 + 1e-9)  # so narrow a range lies between the points of the first scan
    low, high = (bound.solve("lam", target, extreme=end, **POINT) for end in ("least", "largest"))
    assert low < bound.best(**POINT)["lam"] < high < low + 1e-3


def test_a_target_that_every_value_attains():
    assert catalog.get("pac_bayes_kl").solve("kl", 1, **without("kl")) == math.inf
    assert catalog.get("pac_bayes_subgaussian").solve("n", 1e9, sigma=1, **without("n")) == 2


def test_a_bound_of_ones_own_and_a_grid():
    s = derive.Standard("unit")
    own = numeric.compile(derive.chernoff_kl(s.loss_of(s.hypothesis()), s.Z, s.probability()), names={"n": "size"})
    assert own.solve("size", 0.01, delta=0.05, train_loss=0) == math.ceil(math.log(0.05) / math.log(0.99))
    grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.2, 0.8])
    n = grid.solve("n", 0.05, **without("n"))
    assert grid(**POINT | {"n": n}) <= 0.05 < grid(**POINT | {"n": n - 1})


@pytest.mark.parametrize(
    ("name", "target", "inputs", "error", "message"),
    [
        ("n", 0.01, without("n"), ValueError, "no value of n up to 2⁵³ brings the bound down to 0.01"),
        ("kl", 0.02, without("kl"), ValueError, r"the nearest found is 0\.023\d*, at kl = 0"),
        ("n", 0.05, POINT, TypeError, "cannot also be given"),
        ("KL", 0.05, without("kl"), TypeError, "did you mean kl"),
        ("n", 0.05, {"delta": 0.05}, TypeError, "missing input: train_loss"),
        ("n", math.nan, without("n"), ValueError, "one finite number"),
        ("n", "0.05", without("n"), TypeError, "target must be a real number"),
        ("n", 0.05, without("n") | {"kl": [1, 2]}, TypeError, "one point at a time"),
        ("n", 0.05, without("n") | {"extreme": "most"}, ValueError, "'least' or 'largest'"),
    ],
)
def test_errors(name, target, inputs, error, message):
    with pytest.raises(error, match=message):
        catalog.get("pac_bayes_kl").solve(name, target, **inputs)


def test_a_list_is_an_input_but_no_unknown():
    bound = catalog.get("mi_samplewise")
    assert bound.solve("sigma", 0.3, train_loss=0.1, mi_list=[0.02, 0.08]) == pytest.approx(2 / 3)
    with pytest.raises(TypeError, match="mi_list is a list"):
        bound.solve("mi_list", 0.3, train_loss=0.1, sigma=1)


def test_where_defined_leaves_out_the_points_that_break_a_condition():
    bound, inputs = catalog.get("holdout_pac_bayes_kl"), {"delta": 0.05, "train_loss": 0.1, "n_prior": 10}
    values = bound.where_defined(n=[5, 10, 50], kl=[[1], [math.inf]], **inputs)
    np.testing.assert_array_equal(values, [[math.nan, math.nan, bound(n=50, kl=1, **inputs)], [math.nan, math.nan, 1]])
    assert math.isnan(bound.where_defined(n=5, kl=1, **inputs))
    with pytest.raises(ValueError, match="kl is -1"):
        bound.where_defined(n=50, kl=-1, **inputs)


def test_solving_for_a_parameter_that_must_be_fixed_says_so():
    point = {"n": 1000, "train_loss": 0.02, "kl": 5}
    catoni = catalog.get("pac_bayes_catoni")
    with pytest.warns(numeric.FixedParameterWarning, match="lam must be fixed before the data") as caught:
        catoni.solve("lam", 0.1, extreme="least", delta=0.05, **point)
    assert caught[0].filename == __file__
    with pytest.warns(numeric.FixedParameterWarning, match="delta must be fixed before the data"):
        catoni.over_grid(lam=[0.5, 1]).solve("delta", 0.1, **point)


@pytest.mark.filterwarnings("error")
def test_solving_for_a_size_or_a_free_parameter_needs_no_caution():
    point = {"delta": 0.05, "train_loss": 0.02, "kl": 5}
    assert catalog.get("pac_bayes_lambda").solve("lam", 0.1, extreme="least", n=1000, **point) > 0
    assert catalog.get("pac_bayes_catoni").solve("n", 0.1, lam=1, **point) > 1
