"""The bet that is chosen in hindsight: exact failure probabilities, and each side condition."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from sympy import Rational

from genbounds import derive as d
from genbounds.derive import Refused

s = d.Standard("unit")
h, b, delta = s.hypothesis(), s.param("b", high=1), s.probability()
gain = 1 - s.loss_of(h)
BETS = np.concatenate([np.linspace(0.002, 0.998, 250), 1 - np.logspace(-3, -9, 7)])


def excess(n, law, values):
    """The chance of each count of three values, and the greatest log-wealth that any bet gives it."""
    counts = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    gains = np.log((1 - BETS + BETS * values[:, None]) / (1 - BETS + BETS * (law @ values)))
    return stats.multinomial.pmf(counts, n, law), (counts @ gains).max(axis=1)


def test_it_states_the_published_inequality_and_leaves_the_bet_free():
    fact = d.optimized_betting(gain, s.Z, b, delta)
    assert str(fact.inequality) == "mean_i[ln(1 - b ℓ(h, Z_i))] ≤ ln(1 - b L(h)) + ln(1/δ)/n"
    assert (set(fact.fixed), fact.delta) == ({h, delta}, delta)
    assert fact.at(b, (1 + s.train_loss_of(h)) / 3).delta == delta


def test_no_law_of_three_values_fails_too_often_and_some_come_close():
    rng, worst = np.random.default_rng(0), 0.0
    for n, _ in product((1, 2, 3, 5, 12), range(40)):
        law, values = rng.dirichlet([0.5] * 3), rng.permutation([0, *rng.exponential(1, 2)])
        chances, log_wealth = excess(n, law, values)
        # P(wealth ≥ w)·w at every w that occurs, which is the failure probability over δ at the worst δ.
        ratios = (log_wealth[None] >= log_wealth[:, None]) @ chances * np.exp(log_wealth)
        worst = max(worst, ratios[log_wealth > 1].max(initial=0))
    assert 0.99 < worst <= 1 + 1e-9


def test_it_holds_in_the_worlds_of_other_samples():
    split, fixed = d.HoldOut("unit"), d.Transductive("unit")
    for setting, g, over in [
        (s, s.train_loss_of(s.draws(s.posterior()).i), s.draws(s.posterior())),
        (split, split.loss_of(split.output("U", split.Z_prior)), split.Z),
        (fixed, fixed.statistic("g", fixed.ghost_sample.i, low=0), fixed.ghost_sample),
    ]:
        fact = d.optimized_betting(g, over, setting.param("b", high=1), setting.probability())
        assert not d.check(fact, worlds=6).untested


def elsewhere(setting, g=None, over=None):
    over = over or setting.Z
    g = setting.statistic("g", over.i, low=0) if g is None else g
    return d.optimized_betting(g, over, setting.param("b", high=1), setting.probability())


coins = d.RandomSubset("unit")
REFUSALS = {
    "a learnt hypothesis": (lambda: d.optimized_betting(s.loss, s.Z, b, delta), "has seen more"),
    "the whole sample": (lambda: d.optimized_betting(s.train_loss_of(h), s.Z, b, delta), "has seen more"),
    "the past": (lambda: elsewhere(s, s.statistic("g", s.Z.i, s.past, low=0)), "needs independent terms"),
    "dependent entries": (lambda: elsewhere(d.Sequential("unit")), "needs independent terms"),
    "picked points": (lambda: elsewhere(d.Transductive("unit")), "without replacement"),
    "unlike terms": (lambda: elsewhere(coins, coins.statistic("g", coins.Z0.i, coins.Z1.i, low=0), coins.Z0), "index"),
    "a debt": (lambda: d.optimized_betting(Rational(-1, 9), s.Z, s.param("b", high=1), delta), "a bet needs"),
    "a wider bet": (lambda: d.optimized_betting(gain, s.Z, s.param("λ"), delta), "new parameter in"),
    "a listed bet": (lambda: d.optimized_betting(gain, s.Z, s.param("c", high=1, among=s.size("k")), delta), "list"),
    "a bet in the gain": (lambda: d.optimized_betting(b * gain, s.Z, b, delta), "new parameter in"),
    "a bet in δ": (lambda: d.optimized_betting(gain, s.Z, b, b), "new parameter in"),
    "a δ from the data": (lambda: d.optimized_betting(gain, s.Z, b, (1 + s.train_loss) / 3), "fixed before the data"),
    "a negative δ": (lambda: d.optimized_betting(gain, s.Z, b, Rational(-1, 2)), "a bet needs"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_each_side_condition_is_kept(case):
    attempt, message = REFUSALS[case]
    with pytest.raises(Refused, match=message):
        attempt()
