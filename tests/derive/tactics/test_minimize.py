"""`minimize`: the closed forms that it finds, and when it declines."""

import pytest
from derive_support import agree, holds, refused, states

from genbounds.catalog.families.information import pac_bayes_subgaussian_fixed
from genbounds.catalog.families.pac_bayes import pac_bayes_catoni, pac_bayes_lambda
from genbounds.derive import (
    KL,
    E,
    Standard,
    World,
    algebra,
    chernoff,
    exp,
    hoeffding,
    hoelder,
    information,
    log,
    mcdiarmid,
    sqrt,
    to_average,
)

s = Standard()
lam, delta, h, a, b = s.param("λ"), s.probability(), s.hypothesis(), s.param("a"), s.param("b")


def test_an_average_bound_is_tuned_on_the_information():
    fact = to_average(hoeffding(s.loss, s.Z, lam), s.learner, s.marginal).minimize(lam)
    states(fact, E(s.risk), E(s.train_loss) + sqrt(2 * s.sigma**2 * information(s.W, s.Z) / s.n))


def test_a_fixed_rate_is_tuned_where_its_best_value_ignores_the_data():
    fact = chernoff(hoeffding(s.loss_of(h), s.Z, lam), delta).minimize(lam)
    states(fact, s.risk_of(h), s.train_loss_of(h) + s.sigma * sqrt(2 * log(1 / delta) / s.n))
    assert (fact.fixed, fact.conditions) == ({h, delta}, ())


def test_mcdiarmid_has_the_published_constant():
    u = Standard("unit")
    f, level = u.train_loss_of(u.hypothesis()), u.probability()
    states(mcdiarmid(f, u.Z, level), f, E(f) + sqrt(log(1 / level) / (2 * u.n)))


@pytest.mark.parametrize(
    ("p", "curve", "least"),
    [
        (lam, lambda p: a * p + b / p + 1, 2 * sqrt(a * b) + 1),
        (lam, lambda p: p**2 + 2 * a**3 / p, 3 * a**2),
        (s.probability("p"), lambda p: a / p + b / (1 - p), a + b + 2 * sqrt(a * b)),
        (s.probability("p"), lambda p: a * p / (1 - p) + b / p, b + 2 * sqrt(a * b)),
    ],
    ids=["trade-off", "cubic", "two poles", "sub-gamma"],
)
def test_a_closed_form(p, curve, least):
    fact = algebra(0, curve(p)).minimize(p)
    assert fact.conditions == ()
    for seed in range(3):
        world = World(s, seed)
        assert float(world(fact.rhs)) == pytest.approx(float(world(least)))
    holds(fact, worlds=8)


def test_a_free_rate_is_tuned_on_the_data():
    fact, u = pac_bayes_lambda(), Standard("unit")
    rate = u.param("λ", high=2)
    tuned = fact.minimize(rate)
    p, budget = (
        E(u.train_loss, u.posterior()),
        (KL(u.posterior(), u.prior()) + log(2 * sqrt(u.n) / u.probability())) / u.n,
    )
    assert (tuned.fixed, tuned.conditions) == (fact.fixed, ())
    assert all(agree(World(u, seed), p + budget + sqrt(budget * (budget + 2 * p)), tuned.rhs) for seed in range(6))


def test_a_fixed_rate_is_not_tuned_on_the_data_whatever_the_shape():
    with refused("λ was fixed before the data .* its best value depends on Z"):
        pac_bayes_catoni().minimize(Standard("unit").param("λ"))


def test_what_cannot_be_tuned():
    with refused("does not depend on a; there is nothing to tune"):
        pac_bayes_subgaussian_fixed().minimize(a)
    with refused("no closed form for the best λ .* leave it free"):
        algebra(0, exp(lam) + exp(1 / lam) / lam).minimize(lam)
    with refused("no closed form"):
        algebra(0, lam**2).minimize(lam)
    u = Standard("unit")
    with refused("no closed form for the best α"):
        hoelder(u.risk, u.train_loss, 1 + u.param("α"), u.learner).minimize(u.param("α"))
    with refused("holds only where .* not for every λ"):
        algebra(3, lam + 1 / lam).minimize(lam)
    with pytest.raises(TypeError, match="the parameter to minimize over must be a Param"):
        algebra(0, lam).minimize("λ")
