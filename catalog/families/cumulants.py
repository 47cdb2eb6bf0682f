"""Average bounds by mutual information, for a loss that is known by its cumulant generating function."""

from ...derive import (
    E,
    Fact,
    P,
    Standard,
    bernoulli_moment,
    donsker_varadhan,
    exp,
    kl_variational,
    let,
    log,
    sup,
    suppose,
    supremum,
    tensorize,
    to_average,
)
from ...derive.kernel import Term
from ..registry import entry


def cumulant(s: Standard, t: Term) -> Term:
    """ln E exp(t (L - ℓ)) over one example, for each hypothesis."""
    return log(E(exp(t * (s.risk - s.loss)), P(s.Z.i)))


def legendre_bound(s: Standard, t: Term, bounded: Fact) -> Fact:
    """From cumulant(s, t) ≤ ψ for each hypothesis: E gap ≤ (ψ + I(W; Z)/n)/t."""
    return to_average(tensorize(bounded.apply(exp), t * (s.risk - s.loss), s.Z)).isolate()


def mixed_cumulant(s: Standard, t: Term) -> Term:
    """ln E exp(t (E L - ℓ)) over the hypothesis and an independent example. It needs no bound for each hypothesis."""
    return log(E(exp(t * (E(s.risk) - s.loss)), P(s.Z.i), s.marginal))


def samplewise_legendre_bound(s: Standard, t: Term, bounded: Fact) -> Fact:
    """From mixed_cumulant(s, t) ≤ ψ: E[L - ℓ(W, Z_i)] ≤ (ψ + I(W; Z_i))/t. Each i may then get its own t."""
    change = donsker_varadhan(t * (E(s.risk) - s.loss), P(s.W, s.Z.i), s.marginal)
    return change.average().jensen().using(bounded).rearrange(1 / t)


@entry("Bu, Zou & Veeravalli 2019", symbolic=True)
def mi_legendre() -> Fact:
    """The expected gap for any loss with a finite cumulant generating function ψ. The least value over t is the
    inverse of the Legendre dual of ψ, at I(W; Z)/n."""
    s = Standard("unbounded")
    t = s.param("t")
    worst = supremum(cumulant(s, t), s.W)
    return legendre_bound(s, t, worst.weaken(let("ψ", sup(cumulant(s, t), s.W))))


@entry("follows from Bu, Zou & Veeravalli 2019")
def mi_sub_gamma() -> Fact:
    """The expected gap for a loss whose lower tail is sub-gamma, with variance factor σ² and the given scale."""
    s = Standard("unbounded")
    sigma, scale, u = s.param("σ"), s.param("scale", closed=True), s.param("u")
    t = 1 / (u + scale)  # runs through (0, 1/scale), and makes the bound a·u + b/u + c
    sub_gamma = suppose(cumulant(s, t), (t * sigma) ** 2 / (2 * (1 - scale * t)), "the loss is sub-gamma", forall=(u,))
    return legendre_bound(s, t, sub_gamma).minimize(u)


@entry("follows from Donsker-Varadhan and the moments of a coin")
def mi_binary_kl() -> Fact:
    """The kl form of the mutual information bound, for a loss in [0, 1]. It is fast when the training loss is small."""
    s = Standard("unit")
    t = s.param("t")
    linear = to_average(bernoulli_moment(s.loss, s.Z, -t)).rearrange(1 / s.n)
    return kl_variational(linear, t, E(s.train_loss), E(s.risk))
