"""PAC-Bayes bounds for a loss in [0, 1]."""

from ...derive import (
    KL,
    E,
    Fact,
    HoldOut,
    Standard,
    algebra,
    am_gm,
    bernoulli_moment,
    invert,
    kl,
    log,
    maurer,
    monte_carlo,
    pinsker,
    refined_pinsker,
    sqrt,
    to_pac_bayes,
    to_single_draw,
)
from ...derive.kernel import Distribution, Setting, Term
from ..registry import entry
from .inequalities import fast_moment


def kl_inequality(s: Setting, f: Term | None = None, posterior: Distribution | None = None) -> Fact:
    """kl(sample mean, mean) of a term in [0, 1], by default the loss, is small for every posterior.

    Both sides of it hold on one event.
    """
    moment = maurer(s.loss if f is None else f, s.Z)
    return to_pac_bayes(moment, posterior or s.posterior(), s.prior(), s.probability()).jensen()


def seeger_bound(s: Setting, posterior: Distribution) -> Fact:
    """PAC-Bayes-kl with n + 1 in place of 2√n."""
    return kl_inequality(s, posterior=posterior).using(am_gm(s.n, 1).apply(log)).isolate()


def mean_losses(s: Setting, posterior: Distribution | None = None) -> tuple[Term, Term]:
    """A posterior's training loss and risk."""
    posterior = posterior or s.posterior()
    return E(s.train_loss, posterior), E(s.risk, posterior)


def root_of_sum(a: Term, b: Term) -> Fact:
    """√(a + b) ≤ √a + √b."""
    return algebra(a + b, (sqrt(a) + sqrt(b)) ** 2).apply(sqrt)


@entry("Maurer 2004")
def pac_bayes_kl_exact() -> Fact:
    """PAC-Bayes-kl with the exact moment ξ(n), which is about √(πn/2)."""
    s = Standard("unit")
    return to_pac_bayes(maurer(s.loss, s.Z, exact=True)).jensen().isolate()


@entry("Maurer 2004")
def pac_bayes_kl() -> Fact:
    """The PAC-Bayes-kl bound."""
    return kl_inequality(Standard("unit")).isolate()


@entry("Shawe-Taylor & Rivasplata 2018, slide 36")
def pac_bayes_kl_seeger() -> Fact:
    """The older form of PAC-Bayes-kl. It is never tighter than pac_bayes_kl."""
    s = Standard("unit")
    return seeger_bound(s, s.posterior())


@entry("McAllester 2003")
def pac_bayes_mcallester() -> Fact:
    """The square-root relaxation of PAC-Bayes-kl. It loses least where the training loss is near 1/2."""
    s = Standard("unit")
    return pinsker(*mean_losses(s)).using(kl_inequality(s)).isolate()


@entry("Rivasplata, Tankasali & Szepesvári 2019")
def pac_bayes_quadratic() -> Fact:
    """A closed-form relaxation of PAC-Bayes-kl that keeps the fast rate. It is pac_bayes_lambda at the best λ."""
    s = Standard("unit")
    (p, q), small = mean_losses(s), kl_inequality(s)
    root = sqrt(small.rhs / (2 * s.n))
    square = refined_pinsker(p, q).using(small).rearrange(1, p - 2 * root * sqrt(q) + root**2)
    return invert(square, sqrt(q) - root).rearrange(1, root).apply(lambda x: x**2)


@entry("McAllester 2003")
def pac_bayes_refined_pinsker() -> Fact:
    """A relaxation of pac_bayes_quadratic that shows the slow and the fast term apart."""
    s = Standard("unit")
    (p, _), half = mean_losses(s), kl_inequality(s).rhs / (2 * s.n)
    expanded = pac_bayes_quadratic().weaken(p + 2 * half + 2 * sqrt(half) * sqrt(p + half))
    return expanded.using(root_of_sum(p, half))


@entry("Thiemann, Igel, Wintenberger & Seldin 2017")
def pac_bayes_lambda() -> Fact:
    """A relaxation of PAC-Bayes-kl that is linear in the training loss and the KL term. λ may depend on the data."""
    s = Standard("unit")
    lam, (p, q) = s.param("λ", high=2), mean_losses(s)
    linear = refined_pinsker(p, q).using(am_gm(lam * q / 2, kl(p, q) / lam))
    return linear.using(kl_inequality(s)).isolate()


@entry("Catoni 2007")
def pac_bayes_catoni() -> Fact:
    """Catoni's bound. It saves the log n of PAC-Bayes-kl, but λ must be fixed before the data."""
    s = Standard("unit")
    moment = bernoulli_moment(s.loss, s.Z, -s.param("λ"))
    return to_pac_bayes(moment, s.posterior(), s.prior(), s.probability()).jensen().isolate()


@entry("Hellström 2020, Thm 5")
def pac_bayes_fast_rate() -> Fact:
    """A bound that falls as 1/n, at the price of a factor 1/λ on the training loss. λ must be fixed before the data."""
    s = Standard("unit")
    return to_pac_bayes(fast_moment(s, s.param("λ", high=1))).isolate()


@entry("follows from Hellström 2020, Thm 5, by the argument of Thm 8")
def pac_bayes_fast_rate_mi() -> Fact:
    """The fast rate for one learner, with the mutual information in place of the KL term."""
    s = Standard("unit")
    delta = s.probability()
    fact = pac_bayes_fast_rate().at(s.posterior(), s.learner).at(s.prior(), s.marginal).at(delta, delta / 2)
    return fact.markov(delta / 2, on=KL(s.learner, s.marginal))


@entry("Langford & Caruana 2002")
def pac_bayes_monte_carlo() -> Fact:
    """PAC-Bayes-kl for a training loss that is estimated from independent draws, made once the posterior is final."""
    return monte_carlo(pac_bayes_kl(), Standard("unit").probability("delta_mc"))


@entry("Rivasplata, Kuzborskij, Szepesvári & Shawe-Taylor 2020")
def single_draw_kl() -> Fact:
    """The kl bound for one hypothesis, drawn once from the learner's posterior."""
    s = Standard("unit")
    return to_single_draw(maurer(s.loss, s.Z), s.learner, s.prior(), s.probability()).isolate()


@entry("after Hellström 2020, Sec. 4.2")
def holdout_pac_bayes_kl() -> Fact:
    """PAC-Bayes-kl with a prior learnt on n_prior of the examples. The training loss is taken on the others."""
    return kl_inequality(HoldOut("unit")).isolate()
