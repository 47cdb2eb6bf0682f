"""`compile` against the finite worlds' own evaluator, which shares no code with it, on seeded random terms."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
import torch

from genbounds import derive, numeric
from genbounds.derive import E, P, exp, log, sqrt, uniform
from genbounds.derive.checking.world import World
from genbounds.derive.kernel.syntax.symbols import UNIT, Uniform
from genbounds.derive.kernel.syntax.terms import Alias, Call, Mean, free

s = derive.Standard("unit")
i, t, u = s.index, s.positions("t", "n_steps"), s.positions("u", "n_groups")
INDICES = (i, t, u)
ARGUMENTS = {"x": (s.Z.i,), "y": (i,), "a": (t,), "b": (u,), "c": (i, t), "d": (u, t), "f": (t, s.Z.i, u), "g": (s.Z,)}
STATISTICS = [s.statistic(name, *arguments, low=0, high=1) for name, arguments in ARGUMENTS.items()]
SCALARS = [s.param("p", high=1), s.n, t.size, u.size, sympy.Rational(1, 3), sympy.Integer(2)]


def squashed(x):
    return 1 / (2 + x**2)


# Each is defined for all real arguments, so no term needs a condition.
OPERATIONS = [
    lambda x, y: x + y,
    lambda x, y: x - y,
    lambda x, y: x * y,
    lambda x, y: (x - y) ** 2,
    lambda x, y: x / (1 + y**2),
    lambda x, y: sqrt(1 + x**2) - y,
    lambda x, y: log(1 + x**2) + y,
    lambda x, y: log(squashed(x) / squashed(y)),
    lambda x, y: x * (1 - exp(-squashed(y))),
    lambda x, y: sympy.Abs(x - y),
    lambda x, y: Call("max", x, y),
    lambda x, y: Call("min", x, y),
    lambda x, y: Call("kl", squashed(x), squashed(y)),
    lambda x, y: Call("kl_up", squashed(x), squashed(y)),
    lambda x, y: Call("kl_low", squashed(x), squashed(y)),
    lambda x, y: Call("lambert_w", squashed(x)) * y,
    lambda x, y: Call("log_ways", squashed(x), 1 / squashed(y)),
    lambda x, y: Call("binomial_cdf", 1, s.n, squashed(x)) - y,
    lambda x, y: Call("binomial_up", 1, s.n, squashed(x)) - y,
]


def random_term(rng, bound, depth):
    """A term under means over the indices in `bound`. A mean inside it often binds one of those indices again."""
    if len(bound) < 3 and rng.random() < 0.35:
        return random_mean(rng, bound, depth)
    if depth:
        return rng.choice(OPERATIONS)(random_term(rng, bound, depth - 1), random_term(rng, bound, rng.randrange(depth)))
    readable = [x for x in STATISTICS if all(index in bound for index in INDICES if depends(x, index))]
    varying = [x for x in readable if bound and depends(x, bound[-1])]
    return rng.choice(varying if varying and rng.random() < 0.7 else readable + SCALARS)


def random_mean(rng, bound, depth):
    index = rng.choice([*INDICES, *bound, *bound])
    return Mean((Uniform(index),), random_term(rng, [*bound, index], depth))


def depends(term, index):
    return any(index in variable.touches for variable in free(term))


def values_in(world, term, axes):
    """The term's values along the axes, with a leading axis for the sample."""
    axes = (s.Z, *axes)
    return np.broadcast_to(world(term).along(axes), [world.size(axis) for axis in axes]).copy()


def assert_agrees(values, expected):
    """Never below the reference by more than the reference's own rounding, and not far above."""
    scale = 1 + np.abs(expected)
    assert np.all(values >= expected - 1e-12 * scale), (values, expected)
    assert np.all(values <= expected + 1e-6 * scale), (values, expected)


@pytest.mark.parametrize("seed", range(150))
def test_every_back_end_agrees_with_a_finite_world(seed):
    rng = random.Random(seed)
    term = random_mean(rng, [], 2) + random_term(rng, [], 1)
    lengths = rng.choice([(2, 3, 4), (3, 4, 2), (3, 3, 3), (2, 1, 3)])
    world = World(s, seed, data=[0.5, 0.5], values={x.size: k for x, k in zip(INDICES, lengths, strict=True)})
    bound = numeric.compile(derive.algebra(term, term))
    inputs = {
        name: values_in(world, bound.term(name), [axis.laws[0].out for axis in bound.input(name).along])
        for name in bound.inputs
    }
    expected = values_in(world, term, [])

    assert_agrees(bound(**inputs), expected)
    assert_agrees(np.asarray(bound(**{name: torch.tensor(x) for name, x in inputs.items()})), expected)
    one = rng.randrange(len(expected))
    point = {name: x[one] for name, x in inputs.items()}
    assert_agrees(bound(**point), expected[one])
    assert bound.rigorous(**point) == pytest.approx(expected[one], rel=1e-10, abs=1e-11)


@pytest.mark.parametrize("seed", range(6))
def test_a_weighted_table_agrees_with_a_finite_world(seed):
    rng, world = random.Random(seed), World(s, seed, values={s.n: 3})
    entry, scale = Alias("table", STATISTICS[0] * STATISTICS[-1], UNIT), Alias("scale", STATISTICS[1], UNIT)
    term = E(sqrt(1 + OPERATIONS[rng.randrange(5)](entry, scale) ** 2), P(s.Z), uniform(s.Z))
    bound = numeric.compile(derive.algebra(term, term))
    inputs = {
        "table": values_in(world, entry, [i]),
        "scale": world(scale).values,
        "weights": world.law(P(s.Z)).values,
    }
    expected = float(world(term))
    assert_agrees(bound(**inputs), expected)
    assert_agrees(float(bound(**{name: torch.tensor(x.copy()) for name, x in inputs.items()})), expected)
    assert bound.rigorous(**inputs) == pytest.approx(expected, rel=1e-12)


def test_rigorous_does_not_round_an_exact_input():
    x = s.param("x")
    bound = numeric.compile(derive.algebra(sympy.ceiling(10 * x), sympy.ceiling(10 * x)))
    assert bound.rigorous(x=Fraction(1, 10)) == 1
    assert bound.rigorous(x=Fraction(3, 10) + Fraction(1, 10**30)) == 4
