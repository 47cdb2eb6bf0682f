"""No inverse from a library is believed."""

import numpy as np
import pytest
import scipy.special
import torch

from genbounds import catalog
from genbounds.numeric.functions import binomial

bound = catalog.get("clopper_pearson")


def cdf_by_summation(k, n, q):
    """Each count at its own q, by the ratios of neighbouring terms. It uses no incomplete beta function."""
    log_gamma = scipy.special.gammaln
    ways = log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)
    total = term = np.exp(ways + k * np.log(q) + (n - k) * np.log1p(-q))
    for j in range(1500):  # more than 10 standard deviations
        term = term * np.maximum(k - j, 0) * (1 - q) / ((n - k + j + 1) * q)
        total = total + term
    return total


@pytest.mark.parametrize(
    ("n", "delta"), [(10_089, 0.05), (17_538, 0.035), (20_001, 0.5), (70_081, 1e-9), (10**6, 0.01)]
)
def test_every_count_up_to_20000(n, delta):
    errors = np.arange(min(n, 20_001))
    q = bound(n=n, errors=errors, delta=delta)
    assert np.all(np.diff(q) > 0)
    excess = cdf_by_summation(errors, n, q) / delta - 1
    assert excess.max() < 1e-8  # the rounding of the log-gammas
    assert excess.min() > -1e-6


@pytest.mark.parametrize(
    ("n", "delta", "exact"), [(70_081, 0.05, 0.0150136763), (17_538, 0.035, 0.0602262302), (10_089, 0.05, 0.10404555)]
)
def test_999_errors(n, delta, exact):
    point = {"n": n, "errors": 999, "delta": delta}
    values = (
        bound(**point),
        bound.rigorous(**point),
        float(bound(**point | {"delta": torch.tensor(delta, dtype=float)})),
    )
    assert values == pytest.approx([exact] * 3, rel=1e-8)


SPOILT = [lambda q: q / 5, lambda q: np.sqrt(q), lambda q: q * (1 - 1e-10), lambda q: q * np.nan, lambda q: 0 * q]


@pytest.mark.parametrize("spoil", SPOILT)
@pytest.mark.parametrize("point", [{"n": 500, "errors": 70, "delta": 0.05}, {"n": 10**8, "errors": 3, "delta": 0.99}])
def test_a_wrong_inverse_from_scipy_changes_nothing(spoil, point, monkeypatch):
    expected, inverse = (bound(**point), bound.rigorous(**point)), scipy.special.betainccinv
    monkeypatch.setattr(scipy.special, "betainccinv", lambda *x: spoil(inverse(*x)))
    assert (bound(**point), bound.rigorous(**point)) == pytest.approx(expected, rel=3e-13, abs=0)


@pytest.mark.parametrize("spoil", SPOILT[:3])
def test_a_rigorous_value_does_not_rest_on_the_guess(spoil, monkeypatch):
    point = {"n": 500, "errors": 30, "delta": 0.05}
    expected, guess = bound.rigorous(**point), binomial.binomial_up
    monkeypatch.setattr(binomial, "binomial_up", lambda *x: spoil(guess(*x)))
    assert bound.rigorous(**point) == pytest.approx(expected, rel=5e-13, abs=0)


def test_a_level_below_the_normal_floats_is_safe():
    point = {"n": 10**6, "errors": 5000, "delta": 1e-320}
    assert bound.rigorous(**point) <= bound(**point) <= 1.01 * bound.rigorous(**point)


def test_a_huge_count_is_not_rounded_down():
    assert binomial.count(np.float64(10**15)) == 10**15
