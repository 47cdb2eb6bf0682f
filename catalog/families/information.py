"""Bounds by mutual information and by the KL divergence, for a sub-Gaussian loss and for random subsets."""

from ...derive import (
    KL,
    Fact,
    P,
    RandomSubset,
    Standard,
    algebra,
    donsker_varadhan,
    exp,
    held_out,
    hoeffding,
    log,
    markov,
    to_average,
    to_pac_bayes,
    uniform,
)
from ...derive.kernel import Coordinate, DeclaredLaw, Sample, Setting, Term
from ..registry import entry
from .inequalities import linear_moment, square_moment_of


def information_bound(s: Setting, f: Term, over: Sample | Coordinate, prior: DeclaredLaw | None = None) -> Fact:
    """The mean of a sub-Gaussian f moves by at most √(2σ² I/n) when W holds I nats about the sample.

    With a prior, I is the expected divergence from it. The other side is the same bound for -f.
    """
    lam, posterior = s.param("λ"), P(s.W, over, *s.side_data)
    deviation = to_average(hoeffding(f, over, lam), posterior, prior or s.marginal)
    return deviation.rearrange(1 / lam).minimize(lam)


@entry("Hellström 2020, Thm 6")
def mi_average() -> Fact:
    """The expected gap is bounded by the information that the hypothesis holds about the sample."""
    s = Standard()
    return information_bound(s, s.loss, s.Z).isolate()


@entry("Hellström 2020, Thm 7")
def mi_samplewise() -> Fact:
    """The same bound for each example on its own, averaged. It can be finite where I(W; Z) is not."""
    s = Standard()
    return information_bound(s, s.loss, s.Z.i).average(uniform(s.Z)).isolate()


@entry("Hellström 2020, Thm 11")
def cmi_average() -> Fact:
    """The expected gap is bounded by the information that the hypothesis holds about which half was picked."""
    s = RandomSubset()
    return information_bound(s, s.loss - s.ghost_loss, s.S).using(held_out(s.loss_on(s.Z0))).isolate()


@entry("what the proof of Hellström 2020, Thm 4 establishes")
def pac_bayes_subgaussian_fixed() -> Fact:
    """A PAC-Bayes bound for a sub-Gaussian loss. λ must be fixed before the data."""
    s = Standard()
    return to_pac_bayes(linear_moment(s, s.param("λ"))).isolate()


@entry("replaces Hellström 2020, Thm 4, which is false")
def pac_bayes_subgaussian() -> Fact:
    """A PAC-Bayes bound for a sub-Gaussian loss with nothing to tune."""
    return to_pac_bayes(square_moment_of(Standard())).jensen().isolate()


@entry("Hellström 2020, Thm 8")
def pac_bayes_mi() -> Fact:
    """A PAC-Bayes bound for one learner. Bounding the KL term first makes it sound to tune λ."""
    s = Standard()
    delta = s.probability()
    fact = pac_bayes_subgaussian_fixed().at(s.posterior(), s.learner).at(s.prior(), s.marginal).at(delta, delta / 2)
    return fact.markov(delta / 2, on=KL(s.learner, s.marginal)).minimize(s.param("λ"))


@entry("Hellström 2020, Thm 9")
def single_draw_mi() -> Fact:
    """A bound for one drawn hypothesis by the mutual information, at the price of 1/δ."""
    s = Standard()
    lam, delta = s.param("λ"), s.probability()
    moment = hoeffding(s.loss, s.Z, lam)
    odds = delta / (1 - delta) * exp(lam * s.gap) / moment.rhs
    # log(1 + odds) is a smooth stand-in for the bad event: it is nonnegative, and its mean is at most I - log(1 - δ).
    mean = donsker_varadhan(log(1 + odds), s.learner, s.marginal).average().jensen().using(moment)
    tail = markov(log(1 + odds), delta).using(mean)
    return algebra(odds, 1 + odds).apply(log).using(tail).minimize(lam)
