"""The quick searches: as tight as the slow search by brackets, and with that search to fall back on."""

import numpy as np
import pytest

from genbounds import catalog, derive, numeric
from genbounds.numeric.tuning import searches


@pytest.fixture
def slow_searches(monkeypatch):
    """The shapes for which the slow search has been called."""
    shapes, search = [], searches.minimise
    monkeypatch.setattr(searches, "minimise", lambda *given: shapes.append(given[2]) or search(*given))
    return shapes


def test_the_best_tangent_is_the_kl_bound_without_the_slow_search(slow_searches):
    inputs = {
        "n": np.array([10, 1000, 10**6])[:, None, None],
        "train_loss": np.array([0, 1e-4, 0.1, 0.5, 0.99, 1])[:, None],
        "kl": np.array([0, 5, 500]),
        "delta": 0.05,
    }
    exact = catalog.get("pac_bayes_kl_exact")(**inputs)
    assert catalog.get("pac_bayes_fast_tangent")(**inputs) == pytest.approx(exact, rel=1e-12, abs=4e-15)
    assert slow_searches == []


def test_a_tuned_value_is_above_the_exact_value_at_its_parameters():
    bound, inputs = catalog.get("pac_bayes_fast_tangent"), {"n": 1000, "delta": 0.05, "train_loss": 0.1, "kl": 5}
    assert bound(**inputs) >= bound.rigorous(**inputs, **bound.best(**inputs))


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_minima_on_an_edge_and_inside_need_no_slow_search(slow_searches, library):
    s = derive.Standard("unit")
    a, b, level = s.param("a"), s.param("b"), s.statistic("level", low=0)
    # Under a b ≥ 1, which stays open, the least value is on the edge for a level below 1.
    fact = derive.algebra(0, a * b - 1)
    cost = a + b + level**2 / a + level**2 / b
    bound = numeric.compile(fact.apply(lambda x: derive.minimum(x, 0)).weaken(cost))
    levels = pytest.importorskip(library).asarray([0.5, 2.0, 3.0])
    assert bound(level=levels).tolist() == pytest.approx([2.5, 8, 12], rel=1e-12)
    assert slow_searches == []


def test_a_minimum_on_a_kink_is_found_as_closely_as_by_the_nested_search():
    s = derive.Standard("unit")
    a, b, level = s.param("a"), s.param("b"), s.statistic("level", low=0)
    bound = numeric.compile(derive.algebra(0, derive.maximum(level * a, 1 / (a * b)) + b))
    levels = np.geomspace(0.1, 10, 7)
    assert bound(level=levels) == pytest.approx(3 * (levels / 4) ** (1 / 3), rel=1e-12)


def test_a_minimum_where_two_conditions_meet_is_found():
    s = derive.Standard("unit")
    a, b, level = s.param("a"), s.param("b"), s.statistic("level", low=0)
    fact = derive.algebra(0, derive.minimum(a * b - 1, a - 2))
    bound = numeric.compile(fact.apply(lambda x: derive.minimum(x, 0)).weaken(level * a + b))
    levels = np.array([1.0, 3.0])
    assert bound(level=levels) == pytest.approx(2 * levels + 0.5, rel=1e-11)


def awkward_points(count):
    """Losses and divergences over many orders of magnitude, with the ends of their ranges."""
    rng = np.random.default_rng(0)
    loss = np.append([0, 0, 1, 1], 10 ** rng.uniform(-8, 0, count - 4))
    divergence = np.append([0, 5, 0, 5], 10 ** rng.uniform(-3, 4, count - 4))
    return np.round(10 ** rng.uniform(1, 8, count)), loss, divergence


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_one_smooth_parameter_reaches_its_closed_form_without_the_slow_search(slow_searches, library):
    n, loss, kl = awkward_points(200)
    cost = (kl + np.log(2 * np.sqrt(n) / 0.05)) / n
    exact = (np.sqrt(loss + cost / 2) + np.sqrt(cost / 2)) ** 2
    xp = pytest.importorskip(library)
    tuned = catalog.get("pac_bayes_lambda")(n=n, delta=0.05, train_loss=xp.asarray(loss), kl=kl)
    assert tuned.tolist() == pytest.approx(exact, rel=1e-14)
    assert sum(size for (size,) in slow_searches) < 10


def test_one_parameter_on_a_kink_or_at_an_edge_is_left_to_the_slow_search(slow_searches):
    s = derive.Standard("unit")
    a, level = s.param("a"), s.statistic("level", low=0)
    levels = np.geomspace(0.1, 10, 100)
    kinked = numeric.compile(derive.algebra(0, derive.maximum(level * a, 1 / a)))
    assert kinked(level=levels) == pytest.approx(np.sqrt(levels), rel=1e-12)
    assert slow_searches == [(100,)]
    cut_off = numeric.compile(derive.algebra(0, a - 1).apply(lambda x: derive.minimum(x, 0)).weaken(a + level / a))
    assert cut_off(level=levels) == pytest.approx(np.where(levels < 1, 1 + levels, 2 * np.sqrt(levels)), rel=1e-12)


def test_the_search_along_an_edge_is_as_tight_as_the_slow_one(slow_searches, monkeypatch):
    n, loss, cmi = awkward_points(24)
    bound, inputs = catalog.get("subset_fast_average"), {"n": n, "train_loss": loss, "cmi": cmi}
    quick = bound(**inputs)
    assert slow_searches == []
    monkeypatch.setattr(searches, "_searches", lambda *_: [searches.by_brackets])
    assert quick == pytest.approx(bound(**inputs), rel=1e-11)


def test_tuning_keeps_the_shape_of_broadcast_inputs_across_chunks(monkeypatch):
    bound = catalog.get("pac_bayes_lambda")
    inputs = {"n": 1000, "delta": 0.05, "train_loss": np.linspace(0, 1, 30)[:, None], "kl": np.arange(7.0)}
    whole = bound(**inputs)
    monkeypatch.setattr(searches, "CHUNK", 64)
    assert np.array_equal(bound(**inputs), whole)
    assert bound.best(**inputs)["lam"].shape == (30, 7)
    assert bound(**inputs | {"kl": np.empty(0)}).shape == (30, 0)
