"""PAC-Bayes bounds that hold at every length of one stream of examples, so that the data may decide when to stop."""

from ...derive import Fact, Standard, donsker_varadhan, gaussian, gaussian_integral, hoeffding, let, sqrt, ville
from ...derive.kernel import Law, Term
from ...derive.tactics import exponent
from ..registry import entry


def supermartingale(s: Standard, lam: Term, *mixing: Law) -> Fact:
    """With probability 1 - δ, at every n: the mean of exp(n (λ gap - λ²σ²/2)) over the prior and λ is at most 1/δ."""
    moment = hoeffding(s.loss, s.Z.i, lam)
    return ville(moment, lam * (s.risk - s.loss), s.Z, (s.prior(), *mixing), s.probability())


def normal_mixture(s: Standard, rho: Term) -> Fact:
    """The squared gap of every posterior, so both its signs, at every n: λ is drawn from N(0, 1/(rho σ²))."""
    noise, spread, r = s.noise(), 1 / (s.sigma * sqrt(rho)), let("r", s.n / rho)
    g, normal = gaussian(noise)
    integral = gaussian_integral(s.n * spread * s.gap, r, noise).average(s.prior())
    mixed = integral.using(supermartingale(s, spread * g, normal)).rearrange(sqrt(1 + r))
    return donsker_varadhan(exponent(mixed), s.posterior("μ"), s.prior()).using(mixed).jensen()


@entry("Chugg, Wang & Ramdas 2023")
def pac_bayes_anytime() -> Fact:
    """The linear PAC-Bayes bound, for all n at once at no extra cost. The prior and λ may not depend on n."""
    s = Standard()
    lam = s.param("λ")
    return donsker_varadhan(s.n * lam * s.gap, s.posterior(), s.prior()).using(supermartingale(s, lam)).isolate()


@entry("Robbins's normal mixture")
def pac_bayes_anytime_mixture() -> Fact:
    """A PAC-Bayes bound for all n at once whose width tends to 0. The prior and rho may not depend on n."""
    s = Standard()
    return normal_mixture(s, s.param("rho")).isolate()
