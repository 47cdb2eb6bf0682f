"""Average bounds by mutual information, for a loss that is known by its cumulant generating function."""

from ...derive import E, Fact, Standard, bernoulli_moment, kl_variational, let, sup, suppose, supremum, to_average
from ..registry import entry
from .proofs.average_gaps import cumulant, legendre_bound


@entry("Bu, Zou & Veeravalli 2019", symbolic=True)
def mi_legendre() -> Fact:
    """The expected gap for any loss with a finite cumulant generating function ψ. The least value over t is the
    inverse of the Legendre dual of ψ, at I(W; Z)/n."""
    s = Standard("unbounded")
    t = s.param("t")
    # ψ is the cumulant of the worst hypothesis.
    psi = let("ψ", sup(cumulant(s, t), s.W))
    at_most_psi = supremum(cumulant(s, t), s.W).weaken(psi)
    return legendre_bound(s, t, at_most_psi)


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
    # No loss in [0, 1] has larger moments than a coin of the same mean.
    moment = bernoulli_moment(s.loss, s.Z, -t)
    for_every_t = to_average(moment).rearrange(1 / s.n)
    # The supremum of the left side over t is kl(training loss, risk).
    return kl_variational(for_every_t, t, E(s.train_loss), E(s.risk))
