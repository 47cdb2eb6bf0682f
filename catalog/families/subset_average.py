"""Average bounds for random subsets: one pair at a time, from predictions or losses alone, and at fast rates."""

from collections.abc import Callable
from fractions import Fraction

from ...derive import (
    KL,
    E,
    Fact,
    P,
    RandomSubset,
    algebra,
    bernoulli_moment,
    decouple,
    donsker_varadhan,
    exp,
    held_out,
    hoeffding,
    information_in,
    jensen,
    kl_variational,
    log,
    minimum,
    named,
    prediction,
    to_average,
    uniform,
)
from ...derive.kernel import Term
from ..registry import entry
from .inequalities import subset_fast_moment

Decoupling = Callable[[RandomSubset, Term], Fact]


def _with_input(fact: Fact, name: str, information: Term) -> Fact:
    return fact.using(algebra(information, named(name, information)))


# Four ways to bound the mean of a function f of one pair by an information and by ln E exp(f) under a fresh coin.


def given_supersample(s: RandomSubset, f: Term) -> Fact:
    """By I(W; S_i) at each value of the supersample."""
    posterior, coin = P(s.W, s.S.i, *s.side_data), P(s.S.i)
    change = donsker_varadhan(f, posterior, s.marginal).average(coin).using(jensen(log(E(exp(f), s.marginal)), (coin,)))
    return _with_input(change, "mi_table", E(KL(posterior, s.marginal), coin))


def given_output(s: RandomSubset, f: Term) -> Fact:
    """By how far the coin is from fair, at each value of the supersample and of W."""
    informed, fair = P(s.S.i, s.W, *s.side_data), P(s.S.i)
    return _with_input(donsker_varadhan(f, informed, fair), "mi_table", KL(informed, fair))


def by_predictions(s: RandomSubset, f: Term) -> Fact:
    """By the information that the two predictions hold about the coin, given the supersample."""
    seen = prediction(s.W, s.Z0.i), prediction(s.W, s.Z1.i)
    return _with_input(decouple(f, seen, s.S.i, s.side_data), "mi_list", information_in(seen, s.S.i, *s.side_data))


def by_losses(s: RandomSubset, f: Term) -> Fact:
    """By the information that the two losses hold about the coin. No other choice is smaller on average."""
    seen = s.loss_on(s.Z0), s.loss_on(s.Z1)
    return _with_input(decouple(f, seen, s.S.i), "mi_list", information_in(seen, s.S.i))


def pair_deviation(s: RandomSubset, decoupling: Decoupling, sign: int = 1) -> Fact:
    """The mean of ±(unpicked loss - picked loss) on one pair is at most √(2 information)."""
    lam, f = s.param("λ"), sign * (s.loss - s.ghost_loss)
    return decoupling(s, -lam * f).using(hoeffding(f, s.S.i, lam)).rearrange(1 / lam).minimize(lam)


def to_risk(s: RandomSubset, fact: Fact) -> Fact:
    """A bound on the mean loss of the points that were not picked is one on the risk."""
    return fact.using(held_out(s.loss_on(s.Z0))).isolate()


def interpolating(s: RandomSubset, fast_rate: Fact) -> Fact:
    """Where the training loss is 0, γ costs nothing. So go along exp(λ) + exp(-λγ) = 2 until λ is ln 2."""
    lam, gamma, epsilon = s.param("λ"), s.param("γ"), s.probability("ε")
    on_boundary = fast_rate.at(gamma, log(1 / epsilon) / lam).at(lam, log(2 - epsilon))
    return on_boundary.guarded(E(s.train_loss)).limit(epsilon, 0)


@entry("Hellström 2020, Thm 13")
def cmi_samplewise() -> Fact:
    """The conditional bound for each pair and each supersample on its own, averaged. A row of mi_table holds
    I(W; S_i) for each i at one value of the supersample, and `weights` the probability of each row."""
    s = RandomSubset()
    return to_risk(s, pair_deviation(s, given_supersample).average().average(uniform(s.S)))


@entry("Hellström & Durisi 2021")
def cmi_samplewise_pointwise() -> Fact:
    """Never larger than cmi_samplewise. A row of mi_table belongs to one value of the supersample and of W, and holds
    the divergence of each coin's conditional law from a fair one. `weights` is the probability of each row."""
    s = RandomSubset()
    return to_risk(s, pair_deviation(s, given_output).average(P(s.Z0), P(s.Z1), s.marginal).average(uniform(s.S)))


@entry("Harutyunyan, Raginsky, Ver Steeg & Galstyan 2021")
def fcmi_samplewise() -> Fact:
    """A bound by the information in the predictions on each pair, which must determine the losses. They are listed in
    the order of the supersample, not as (picked, unpicked)."""
    s = RandomSubset()
    return to_risk(s, pair_deviation(s, by_predictions).average(uniform(s.S)))


@entry("Steinke & Zakynthinou 2020; Hellström & Durisi 2022")
def ecmi_samplewise() -> Fact:
    """A bound by the information in the two losses of each pair, in the order of the supersample, not as (picked,
    unpicked). Conditioning on the supersample can only raise that information, so either version may be given."""
    s = RandomSubset()
    return to_risk(s, pair_deviation(s, by_losses).average(uniform(s.S)))


@entry("Hellström & Durisi 2022")
def ecmi_binary_kl() -> Fact:
    """The kl form of ecmi_samplewise, with the same mi_list. It is fast when the training loss is small.

    It can fall as the training loss grows, so give that loss itself, and no upper bound on it.
    """
    s = RandomSubset()
    t, q = s.param("t"), (s.loss + s.ghost_loss) / 2
    pair = by_losses(s, -t * s.loss - log(1 - q + q * exp(-t))).using(bernoulli_moment(s.loss, s.S.i, -t))
    midpoint = kl_variational(pair.average(uniform(s.S)).jensen(), t, E(s.train_loss), E(E(q, uniform(s.S))))
    return to_risk(s, midpoint).apply(lambda risk: minimum(risk, 1))


@entry("Hellström & Durisi 2021")
def subset_fast_average() -> Fact:
    """A bound that is linear in the training loss and the information. Nothing is random, so λ and γ may be tuned."""
    s = RandomSubset()
    return to_risk(s, to_average(subset_fast_moment(s, s.param("λ"), s.param("γ"), s.S)))


@entry("Hellström 2020, Thm 12")
def cmi_fast_rate() -> Fact:
    """The fast rate with round constants."""
    s = RandomSubset()
    return subset_fast_average().at(s.param("λ"), Fraction(1, 3)).at(s.param("γ"), 2)


@entry("Hellström & Durisi 2021")
def subset_fast_samplewise() -> Fact:
    """The fast rate for each pair on its own. mi_list is as in ecmi_samplewise; the information that the predictions
    or W hold about each coin, given the supersample, is no smaller and may be given instead."""
    s = RandomSubset()
    lam, gamma = s.param("λ"), s.param("γ")
    pair = by_losses(s, lam * (s.ghost_loss - gamma * s.loss)).using(subset_fast_moment(s, lam, gamma, s.S.i))
    return to_risk(s, pair.average(uniform(s.S)))


@entry("Steinke & Zakynthinou 2020; Hellström & Durisi 2021")
def interpolating_average() -> Fact:
    """For a learner whose training loss is 0 almost surely."""
    return interpolating(RandomSubset(), subset_fast_average())


@entry("follows from Hellström & Durisi 2021")
def interpolating_samplewise() -> Fact:
    """For a learner whose training loss is 0 almost surely. mi_list is as in subset_fast_samplewise."""
    return interpolating(RandomSubset(), subset_fast_samplewise())
