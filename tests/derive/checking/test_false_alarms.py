"""The finite-world check raises no alarm over rounding, and still refutes what is false, however small it is."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Rational

from genbounds import derive as d
from genbounds.derive import E, P, Standard, World, exp, log, sqrt, uniform
from genbounds.derive.kernel.syntax.terms import Call

s = Standard("unit")
h, lam, delta = s.hypothesis(), s.param("λ"), s.probability()
tiny = Rational(1, 10**30)


def forged(fact, **changes):
    """What a faulty rule might have concluded."""
    other = object.__new__(d.Fact)
    vars(other).update(vars(fact) | changes)
    return other


def markov_on_tiny_values():
    u = Standard("unbounded")
    lam, g = u.param("λ"), u.statistic("g", u.W, u.Z.i, low=0)
    f = u.n * (lam * (E(g, P(u.Z.i)) - E(g, uniform(u.Z))) - lam**2 * E(g**2, P(u.Z.i)) / 2)
    return d.donsker_varadhan(f, u.posterior(), u.prior()).markov(u.probability())


def gaussian(a, b):
    return d.gaussian_integral(a, b, s.noise())


TRUE = {
    "an event between tiny values": markov_on_tiny_values,
    "an event that underflows": lambda: d.markov(exp(-2000 * s.train_loss), delta).apply(log),
    "a tiny event, scaled up": lambda: d.markov(tiny * s.train_loss, delta).rearrange(1 / tiny),
    "a power that underflows": lambda: d.hoelder(s.risk / 10, s.train_loss, 1000, s.posterior()),
    "a conjugate power that underflows": lambda: d.hoelder(s.risk, s.train_loss / 10, 1 + lam / 1000, s.posterior()),
    "a difference that cancels": lambda: d.tangent(lam / 10**9).rearrange(10**18, -(10**18) - lam * 10**9),
    "a step at a tiny value": lambda: d.to_probability(d.markov(tiny * s.train_loss, delta)),
    "a Gaussian integral beyond the nodes": lambda: gaussian(15 + lam, 0),
    "a Gaussian integral that is wide": lambda: gaussian(0, -1 + lam / 1000),
    "a Gaussian integral between the nodes": lambda: gaussian(1000, 32000 + lam),
}


@pytest.mark.parametrize("name", TRUE)
def test_rounding_raises_no_alarm(name):
    assert not d.check(TRUE[name](), worlds=25).untested


FALSE = {
    "tiny": (2 * tiny * s.risk, tiny * s.risk),
    "huge": (2 * s.risk / tiny, s.risk / tiny),
    "by a millionth": (s.risk, s.risk * (1 - Rational(1, 10**6))),
    "against zero": (tiny * s.risk, 0),
    "Jensen reversed": (sqrt(E(s.risk, s.prior())), E(sqrt(s.risk), s.prior())),
    "Hölder at a high order, halved": (E(s.risk, s.prior()), E(s.risk**200, s.prior()) ** Rational(1, 200) / 2),
    "a kl": (4 * s.gap**2, d.kl(s.train_loss, (s.risk + 2 * s.train_loss + 1) / 5) / 100),
    "an inverse": (Call("kl_up", s.risk, lam), s.risk + Rational(1, 1000)),
    "a Gaussian integral": (gaussian(lam, 0).rhs, gaussian(lam, 0).lhs * Rational(999, 1000)),
    "a negative base": ((1 - lam) ** 2, 1 - lam),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_false_fact_is_refuted(name):
    lhs, rhs = map(sympy.S, FALSE[name])
    with pytest.raises(d.Counterexample, match="is false"):
        d.check(forged(d.tangent(s.gap), lhs=lhs, rhs=rhs))


def test_a_false_conclusion_from_a_tiny_event_is_refuted():
    fact = d.markov(tiny * s.train_loss, delta)
    with pytest.raises(d.Counterexample, match="where its events hold"):
        d.check(forged(fact, rhs=fact.rhs * Rational(9, 10)))


x = Rational(1, 3)
EXACT = [
    ((1 + lam * tiny) ** 2 - 1, (1 + tiny / 2) ** 2 - 1),
    (exp(-2000 * lam) * exp(2000 * lam**2 + 500, evaluate=False), 1),
    (((lam / 1000) ** 1000 + (lam / 999) ** 1000) ** Rational(1, 1000), (1 + 0.999**1000) ** 0.001 / 1998),
    (Call("step", lam * tiny), 1),
    (Call("ceiling", 1 + lam * tiny), 2),
    (Call("kl", lam, lam * tiny), -log(tiny) / 2 - log(2) / 2 + log(1 - tiny / 2) / -2),
    (Call("kl_up", 0, lam * tiny), tiny / 2),
    (Call("binomial_up", 0, 2, lam * tiny), 1 - sqrt(tiny / 2)),
    (Call("binomial_cdf", 1, 200, lam / 100), Rational(199, 200) ** 199 * Rational(399, 200)),
    (Call("xi", 3), Fraction(26, 9)),
    (Call("lambert_w", -exp(-2 * lam)), -1),
    (1 / (x + lam * tiny - Call("max", x, lam / 2)), 2 / tiny),
    (abs(lam - Rational(1, 2)), 0),
]


@pytest.mark.parametrize(("term", "value"), EXACT, ids=range(len(EXACT)))
def test_an_enclosure_holds_the_exact_value(term, value):
    low, high = World(s, values={lam: 0.5}).enclosure(term)
    assert float(low) <= float(value) <= float(high)


@pytest.mark.parametrize("term", [E(s.gap**2), d.sup(exp(s.gap_of(h)), h), d.information(s.W, s.Z), 1 / (2 + s.gap)])
def test_an_enclosure_is_narrow_where_nothing_is_lost(term):
    for seed in range(5):
        world = World(s, seed)
        low, high, value = (table.along(world(term).axes) for table in (*world.enclosure(term), world(term)))
        assert np.all((low <= value) & (value <= high) & (high - low < 1e-10))
