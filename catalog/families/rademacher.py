"""Uniform bounds by Rademacher complexity, which has no absolute value inside its supremum."""

from fractions import Fraction

from ...derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    let,
    log,
    mcdiarmid,
    rademacher,
    rademacher_signs,
    sign,
    sqrt,
    sup,
    supremum,
    symmetrization,
    uniform,
)
from ...derive.kernel import Term
from ..registry import entry
from .classical import SLIDES, with_half_delta


def correlation(s: Standard, f: Term) -> Term:
    """The sample mean of f times fair signs."""
    return E(sign(s.Z) * f, uniform(s.Z))


def empirical_bound(s: Standard, f: Term) -> Fact:
    """For all h at once, the mean of a bounded f(h, Z_i) exceeds its sample mean by at most 2 Rad(f) and a root."""
    h, expected = s.hypothesis(), E(f, P(s.Z.i))
    gap = expected - E(f, uniform(s.Z))
    # The supremum and the complexity concentrate together, so one event pays for both.
    concentrated = mcdiarmid(sup(gap, h) - 2 * rademacher(f, h, s.Z), s.Z, s.probability())
    return supremum(gap, h).using(concentrated.using(symmetrization(f, h, s.Z))).isolate(expected)


def with_textbook_confidence(s: Standard, fact: Fact) -> Fact:
    """Weaken the term √(2 ln(1/δ)/n) of `empirical_bound` to the usual 3√(ln(2/δ)/(2n))."""
    root = sqrt(log(2 / s.probability()))
    return with_half_delta(s, fact).using(algebra(root, Fraction(3, 2) * root))


@entry(f"{SLIDES}, slide 32")
def rademacher_expected() -> Fact:
    """A uniform bound by the expected Rademacher complexity of the losses of a fixed class."""
    s = Standard("interval")
    h = s.hypothesis()
    concentrated = mcdiarmid(sup(s.gap_of(h), h), s.Z, s.probability())
    return supremum(s.gap_of(h), h).using(concentrated).using(symmetrization(s.loss_of(h), h, s.Z)).isolate()


@entry(f"{SLIDES}, slide 32")
def rademacher_empirical() -> Fact:
    """The textbook bound by the complexity on the observed sample. `rademacher_empirical_sharp` is always smaller."""
    return with_textbook_confidence(Standard("interval"), rademacher_empirical_sharp())


@entry("follows from McDiarmid's inequality and symmetrization")
def rademacher_empirical_sharp() -> Fact:
    """A uniform bound by the Rademacher complexity of the losses of a fixed class on the observed sample."""
    s = Standard("interval")
    return empirical_bound(s, s.loss_of(s.hypothesis()))


@entry("Hellström 2020, Thm 3")
def rademacher_nonnegative() -> Fact:
    """The empirical bound as it is stated for a loss in [0, loss_range]. If only |loss| ≤ c, take loss_range = 2c."""
    return with_half_delta(Standard("interval"), rademacher_empirical_sharp())


@entry(f"{SLIDES}, slide 35", symbolic=True)
def rademacher_convex_hull() -> Fact:
    """The convex hull of a class of real predictors f has the complexity of the class: a mixture ρ that sees the signs
    does no better than the best member, which is itself a mixture. Apply `contraction` afterwards to reach a loss.
    """
    s = Standard("unbounded")
    signs = rademacher_signs(s.Z)
    best = supremum(correlation(s, s.statistic("f", s.W, s.Z.i)), s.W)
    mixed = best.average(P(signs), s.prior("ρ", given=(s.Z, signs)))
    return algebra(let("Rad_ρ", mixed.lhs), mixed.lhs).using(mixed).weaken(let("Rad", mixed.rhs))
