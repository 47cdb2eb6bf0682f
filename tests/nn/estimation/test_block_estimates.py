"""The betting bound on a Monte Carlo estimate: its formula, its coverage, and its place in a PAC-Bayes bound."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from genbounds import catalog, derive, numeric
from genbounds.catalog.planning.monte_carlo import Estimate, training_loss_bound, with_betting


def published(mean, terms, bet, spread, delta):
    """The empirical Bernstein supermartingale of Fan, Grama and Liu, with one bet throughout."""
    return min(1, mean + (spread * (-bet - math.log1p(-bet)) + math.log(1 / delta) / terms) / bet)


@pytest.mark.parametrize(
    ("mean", "terms", "bet", "spread"), [(0.1, 5000, 0.5, 0.003), (0, 10, 0.99, 0), (1, 9, 0.1, 0.2)]
)
def test_the_formula(mean, terms, bet, spread):
    upper = Estimate(mean, terms, bet, 0.1, spread).upper(0.01)
    assert upper == pytest.approx(published(mean, terms, bet, spread, 0.01), rel=1e-12)


@pytest.mark.parametrize("centre", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("bet", [0.05, 0.3, 0.9])
def test_the_exact_chance_of_failure_on_coins_of_two_kinds(bet, centre):
    heads = np.arange(101)
    chances = np.convolve(binom.pmf(heads[:51], 50, 0.1), binom.pmf(heads[:51], 50, 0.6))
    mean = heads / 100
    spread = mean * (1 - centre) ** 2 + (1 - mean) * centre**2
    upper = training_loss_bound(True)(train_loss=mean, n_draws=100, bet=bet, draw_spread=spread, delta=0.1)
    assert chances[upper < 0.35].sum() <= 0.1


def test_only_the_event_about_the_draws_mentions_what_the_pilot_chose():
    plain = catalog.get("pac_bayes_kl")
    fact = derive.replay(derive.record(with_betting(plain.fact, plain.fact.setting.probability("delta_mc"))))
    (own,) = set(fact.events) - set(plain.fact.events)
    assert [str(variable) for variable in own.over] == ["V"]
    assert len(fact.events) == 2
    assert not fact.premises

    bound = numeric.compile(fact)
    assert all(bound.increases_in(name) for name in ("train_loss", "draw_spread", "kl"))
    estimate = {"train_loss": 0.1, "n_draws": 5000, "bet": 0.5, "draw_spread": 0.003}
    value = bound.rigorous(n=1000, kl=2, delta=0.04, delta_mc=0.01, **estimate)
    assert value == pytest.approx(plain(n=1000, kl=2, delta=0.04, train_loss=published(0.1, 5000, 0.5, 0.003, 0.01)))


def test_a_bound_without_a_training_loss_is_refused():
    fact = training_loss_bound(False).fact
    with pytest.raises(derive.Refused, match="training loss"):
        with_betting(fact, fact.setting.probability("delta_mc"))
