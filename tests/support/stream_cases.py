"""Small cases for the rules about streams: the arguments to sweep, and one fact of each rule."""

from itertools import product

from kernel_names import HOLE
from sympy import Rational, exp, log

from genbounds import derive as d
from genbounds.derive import E, P
from genbounds.derive.kernel.syntax.symbols import UNIT, Argument
from genbounds.derive.kernel.syntax.terms import fill

s = d.Sequential("unit")
HALF, NEXT = Rational(1, 2), P(s.Z.i, s.past)
h, online, delta = s.hypothesis(), s.online(), s.probability()
bet, coin = s.statistic("b", s.past, low=0, high=1), s.statistic("coin", s.ghost_sample.i, low=0, high=1)
X, MU = s.statistic("X", s.Z, low=0, high=1), Argument(s, "mu", UNIT)


def surprise(w):
    """How far the loss falls short of its mean given the past."""
    return E(s.loss_of(w), NEXT) - s.loss_of(w)


def wealth(w=h, level=delta):
    gain = 1 + bet * surprise(w)
    return d.maximal_wealth(d.algebra(E(gain, NEXT), 1), gain, s.Z, level)


def steady(f=s.loss, q=None):
    """The two facts by which the mean of f given the past is q, by default its overall mean."""
    q = E(f, P(s.Z), d.uniform(s.Z)) if q is None else q
    return d.suppose(E(f, NEXT), q, "no drift"), d.suppose(q, E(f, NEXT), "no drift")


def centred(w=s.W):
    """A term in [0, 1] whose mean is 1/2 given any past, though its spread changes with the past."""
    return (1 + bet * surprise(w)) / 2


def like_coins(bound=None, f=None):
    f = centred() if f is None else f
    halves = d.algebra(E(f, NEXT), HALF), d.algebra(HALF, E(f, NEXT))
    return d.coin_comparison(bound or d.maurer(coin, s.ghost_sample, exact=True), coin, f, s.Z, *halves)


def solved():
    """The root of Markov's inequality for X², which the worlds can make nearly tight."""
    return d.solve_monotone(d.markov(X**2, delta), X)


def wealths():
    fair = d.algebra(1, 1)
    for w, scale, level in product((h, online, s.W), (-1, 0, 1, 3, X), (0, Rational(3, 8), delta, X)):
        yield fair, 1 + scale * surprise(w), s.Z, level


def roots():
    contexts = (HOLE, -HOLE, exp(HOLE), log(HOLE), HOLE**2, HOLE * (1 - HOLE), X * HOLE, 1 / (2 - HOLE))
    for context, q in product(contexts, (X, 2 * X, X - 1, s.risk_of(h))):
        try:
            yield d.algebra(fill(context, q), fill(context, q)), q, context, MU
        except d.Refused:
            continue


def comparisons():
    tosses = s.ghost_sample
    mean = E(coin, d.uniform(tosses))
    bounds = (d.maurer(coin, tosses), d.hoeffding(coin, tosses, -3), d.algebra(E(mean * (1 - mean), P(tosses)), 1))
    halves = d.algebra(HALF, HALF), d.algebra(HALF, HALF)
    for bound, f in product(bounds, (centred(), centred(online), 2 * centred() - HALF, s.loss)):
        yield bound, coin, f, s.Z, *halves
        yield bound, coin, f, s.Z, *steady(f)


iid = d.Standard("unit")
stake = iid.param("stake", high=1)


def in_hindsight():
    return d.optimized_betting(1 - iid.loss_of(iid.hypothesis()), iid.Z, stake, iid.probability())


def constant_bets():
    loss, other = iid.loss_of(iid.hypothesis()), iid.statistic("X", iid.Z, low=0, high=1)
    gains = (Rational(0), 1 - loss, 9 * loss**2, loss - HALF, stake * loss, other * loss, 1 - iid.loss)
    for g, b, level in product(gains, (stake, iid.param("λ")), (0, Rational(3, 8), iid.probability(), stake, other)):
        yield g, iid.Z, b, level


SWEEPS = {
    "maximal_wealth": wealths,
    "optimized_betting": constant_bets,
    "least_root": roots,
    "coin_comparison": comparisons,
}
FACTS = {
    "maximal_wealth": wealth,
    "optimized_betting": in_hindsight,
    "least_root": solved,
    "coin_comparison": like_coins,
}
