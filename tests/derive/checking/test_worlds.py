"""Values of terms in a world that is small enough to work out by hand."""

from math import log

import numpy as np
import pytest
import sympy

from genbounds import derive as d
from genbounds.derive import KL, E, P, Standard, World
from genbounds.derive.checking.refuting import failure_probability
from genbounds.derive.kernel.syntax.terms import Call

s = Standard("zero-one")
Q, h, half = s.prior(), s.hypothesis(), sympy.S.Half


def entropy(p):
    return -p * log(p) - (1 - p) * log(1 - p)


@pytest.fixture
def world():
    """Two flips of a coin that shows 1 with probability 1/4. W copies the first, and errs on a flip unlike itself."""
    learner = [[1, 0], [1, 0], [0, 1], [0, 1]]
    return World(s, data=[0.75, 0.25], loss=[[0, 1], [1, 0]], values={s.n: 2, s.learner: learner, Q: [0.5, 0.5]})


VALUES = [
    (E(s.risk), 3 / 8),
    (E(s.train_loss), 3 / 16),
    (E(s.gap), 3 / 16),
    (E(s.gap, P(s.Z), s.marginal), 0),
    (E(s.risk, Q), 1 / 2),
    (E(s.train_loss**2), 3 / 32),
    (d.information(s.W, s.Z), entropy(1 / 4)),
    (E(d.information(s.W, s.Z.i), d.uniform(s.Z)), entropy(1 / 4) / 2),
    (E(KL(s.learner, Q)), log(2)),
    (KL(s.marginal, Q), log(2) - entropy(1 / 4)),
    (E(d.log_ratio(s.learner, s.marginal)), entropy(1 / 4)),
    (d.sup(s.risk_of(h), h), 3 / 4),
    (E(d.sup(s.gap_of(h), h)), 9 / 32),
    (E(d.rademacher(s.loss_of(h), h, s.Z)), 1 / 4),
    (E(d.indicator(s.train_loss, 0)), 3 / 8),
    (d.kl(half / 2, half), log(2) - entropy(1 / 4)),
    (Call("kl_up", 0, sympy.log(4)), 3 / 4),
    (Call("kl_low", 1, sympy.log(4)), 1 / 4),
    (d.binomial_cdf(1, s.n, half / 2), 15 / 16),
    (Call("binomial_up", 0, s.n, half / 2), 1 / 2),
]


@pytest.mark.parametrize(("term", "value"), VALUES, ids=[str(term) for term, _ in VALUES])
def test_a_closed_term_has_its_value(world, term, value):
    assert float(world(term)) == pytest.approx(value, abs=1e-12)


def test_an_open_term_has_an_axis_for_each_variable(world):
    assert world(s.risk).values.tolist() == [0.25, 0.75]
    assert world(s.train_loss).along((s.Z, s.W)).tolist() == [[0, 1], [0.5, 0.5], [0.5, 0.5], [1, 0]]
    assert world(d.information(s.W, s.Z.i)).values == pytest.approx([entropy(1 / 4), 0])
    with pytest.raises(ValueError, match="depends on W; take a mean first"):
        float(world(s.risk))


def test_a_failure_probability_is_taken_under_the_joint_law(world):
    assert failure_probability(s.gap, sympy.S.Zero, world) == pytest.approx(13 / 16)


def test_a_seed_fixes_a_world():
    first, again, other = (World(s, seed)(E(s.gap, s.posterior())).values for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_bad_worlds_are_refused():
    with pytest.raises(ValueError, match="data must hold probabilities"):
        World(s, data=[0.5, 0.6])
    with pytest.raises(ValueError, match="a row for each of 3 examples"):
        World(s, data=[0.5, 0.25, 0.25], loss=np.eye(2))
    with pytest.raises(ValueError, match="lower n"):
        World(s, values={s.n: 100})(s.train_loss)
    with pytest.raises(ValueError, match="at least 1"):
        d.check(d.tangent(s.gap), worlds=0)
