"""Where floats cancel, a bound must lose tightness and not validity. A search for a minimum would find such places."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genbounds import catalog, derive, numeric
from genbounds.derive import exp, log, sqrt

s = derive.Standard()
x = s.param("x")
BOUNDS = [
    numeric.compile(derive.algebra(term, term))
    for term in (
        (exp(x) - 1 - x) / x**2,
        (x - log(1 + x)) / x**2,
        (log(1 + x) - x) / x**2,
        sqrt(x) * (sqrt(x + 1) - sqrt(x)),
        (exp(x) + exp(-x) - 2) / x**2,
        (sqrt(1 + x**2) - x) ** 2 * x**2,
    )
]


@pytest.mark.parametrize("bound", BOUNDS, ids=lambda bound: derive.text(bound.formula))
@given(st.floats(-18, 2.5))
def test_a_formula_that_cancels_is_never_below_its_proved_value(bound, decade):
    proved = bound.rigorous(x=10**decade)
    assert bound(x=10**decade) >= proved - 1e-9 * abs(proved)
    assert bound(x=torch.tensor(10**decade, dtype=torch.float64)) >= proved - 1e-9 * abs(proved)
    assert bound(x=1.5) == pytest.approx(bound.rigorous(x=1.5), rel=1e-13)


def test_the_search_does_not_exploit_cancellation():
    value = numeric.compile(derive.bennett(-s.statistic("y", low=0), s.param("b")))(y=1)
    assert 0.5 <= value < 0.5001


def test_a_learner_that_ignores_the_data_gets_its_training_loss():
    assert 0.3 <= catalog.get("subset_fast_average")(n=100, train_loss=0.3, cmi=0) < 0.3001
    assert 0.3 <= catalog.get("subset_fast_samplewise")(train_loss=0.3, mi_list=[0, 0]) < 0.3001


def test_a_condition_is_checked_where_its_terms_cancel():
    with pytest.raises(ValueError, match="fails at"):
        catalog.get("subset_fast_average")(n=100, train_loss=0.3, cmi=0, lam=1e-17, gamma=0.1)


def test_the_unexpected_bernstein_bound_keeps_its_variance_term():
    inputs = {"n": 10_000, "delta": 0.05, "train_loss": -0.5, "kl": 1, "train_sq_loss": 0.5, "lam": 0.3, "grid_size": 1}
    limit = -0.5 + 0.3 * 0.5 / 2 + (1 + math.log(20)) / 3000
    assert (catalog.get("pac_bayes_unexpected_bernstein")(loss_max=np.geomspace(1e-20, 1e-3), **inputs) >= limit).all()


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: torch.tensor(x, dtype=torch.float64)])
class TestTheEndsOfFloat64:
    x, y = (derive.Standard().param(name) for name in "xy")

    @staticmethod
    def value(term, wrap, **inputs):
        bound = numeric.compile(derive.algebra(term, term))
        return float(bound(**{name: wrap(x) for name, x in inputs.items()}))

    def test_an_overflow_in_a_divisor_does_not_give_0(self, wrap):
        term = self.x / derive.log(1 + derive.exp(self.y))
        assert self.value(term, wrap, x=400.0, y=800.0) == pytest.approx(0.5)
        assert self.value(self.x / (self.x + self.y), wrap, x=1e308, y=1e308) == pytest.approx(0.5)

    def test_an_underflow_does_not_lower_the_value(self, wrap):
        term = derive.log(derive.exp(-self.x) + derive.exp(-self.y))
        for x in (744.0, 800.0):
            assert self.value(term, wrap, x=x, y=x) >= -x + math.log(2)
        assert self.value(derive.sqrt(self.x**2 + self.y**2), wrap, x=3e-200, y=4e-200) >= 5e-200

    def test_the_divergence_of_a_tiny_mean_is_not_0(self, wrap):
        p, q = (derive.Standard().probability(name) for name in "pq")
        assert self.value(derive.kl(p, q), wrap, p=1e-20, q=0.5) == pytest.approx(math.log(2))
