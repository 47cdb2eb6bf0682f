"""A divergence is one class, and all that reads a term follows from it."""

import numpy as np
import pytest

from genbounds import derive, numeric
from genbounds.derive.kernel.syntax.terms import DIVERGENCES, Divergence, KullbackLeibler

s = derive.Standard("unit")
rho, prior = s.posterior(), s.prior()


@pytest.fixture
def chi_square():
    class ChiSquare(Divergence):
        symbol, input_name = "χ²", "chi_square"

        @staticmethod
        def f(ratio):
            return (ratio - 1) ** 2

    yield ChiSquare(rho, prior)
    del DIVERGENCES["ChiSquare"]


def test_a_new_divergence_prints_replays_and_compiles(chi_square):
    fact = derive.algebra(derive.E(s.risk, rho), 1 + derive.sqrt(chi_square / s.n))
    assert fact.finite == (chi_square,)
    assert "assuming χ²(ρ‖Q) < ∞" in repr(fact)
    assert derive.replay(derive.record(fact)).rhs == fact.rhs
    assert numeric.compile(fact)(n=100, chi_square=4) == pytest.approx(1.2)


def test_a_new_divergence_has_its_value_in_a_finite_world(chi_square):
    values = {s.n: 1, rho: [[1, 0], [0.25, 0.75]], prior: [0.5, 0.5]}
    world = derive.World(s, data=[0.5, 0.5], loss=np.eye(2), values=values)
    assert world(chi_square).values.tolist() == pytest.approx([1, 0.25])


def test_only_the_kl_of_two_true_laws_is_an_information(chi_square):
    assert derive.text(derive.E(KullbackLeibler(s.learner, s.marginal))) == "I(W;Z)"
    assert derive.text(derive.E(type(chi_square)(s.learner, s.marginal))) == "E[χ²(P(W|Z)‖P(W))]"
