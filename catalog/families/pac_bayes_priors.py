"""PAC-Bayes bounds whose prior is chosen so that the KL term can be bounded or written out."""

from ...derive import (
    KL,
    E,
    Fact,
    P,
    Standard,
    algebra,
    cite,
    exp,
    invert,
    jensen,
    log,
    log_ratio,
    mcdiarmid,
    pinsker,
    sensitivity,
    sqrt,
    suppose,
)
from ..registry import entry
from .proofs.kl_inequalities import kl_inequality, mean_losses, seeger_bound


@entry("Shawe-Taylor & Rivasplata 2018, slide 37", flavour="uniform")
def pac_bayes_svm() -> Fact:
    """The error of any linear classifier w with no offset, in a fixed feature space, scaled to any length μ.

    train_loss is the error of ρ = N(w, I): the mean of Φ(-μ m) over the normalised margins m. The value can reach 2.
    """
    s = Standard("zero-one")
    w = s.output("w", s.Z)
    rho, mu = s.prior("ρ", given=(w,)), s.statistic("μ", w, low=0)
    # PAC-Bayes-kl bounds the risk of a classifier that is drawn around w.
    divergence = cite(KL(rho, s.prior()), mu**2 / 2, "the KL of ρ = N(w, I) from Q = N(0, I), where μ = ‖w‖")
    gibbs_risk = seeger_bound(s, rho).using(divergence)
    # w is their majority vote, whose risk is at most twice that.
    majority = cite(s.loss_of(w), 2 * E(s.loss, rho), "ρ is symmetric about w, so half of it errs where w does")
    return majority.average(P(s.Z.i)).using(gibbs_risk)


@entry("Shawe-Taylor & Rivasplata 2018, slide 45, with other constants")
def pac_bayes_gibbs_prior() -> Fact:
    """A bound with no KL term, for the posterior that is exactly proportional to exp(-inv_temp × training loss).

    Its base measure and inv_temp are fixed before the data. The prior Q, proportional to exp(-inv_temp × risk), is
    never computed.
    """
    s = Standard("unit")
    rho, prior, inv_temp = s.learner, s.prior(), s.param("inv_temp", closed=True)

    # 1. The two laws differ by the gap, so KL ≤ inv_temp × (the gap of the posterior - the gap of the prior).
    odds = exp(inv_temp * s.gap)
    gibbs = suppose(log_ratio(rho, prior), log(odds / E(odds, prior)), "the Gibbs laws of the training loss and risk")
    kl_by_gaps = gibbs.average(rho).using(jensen(odds, (prior,)))

    # 2. One event bounds the gap of the posterior by x from above, and that of the prior by -y from below.
    p, q = mean_losses(s)
    small_kl = kl_inequality(s)
    squared_gap = pinsker(p, q).using(small_kl).apply(lambda twice: twice / 2)
    above = invert(squared_gap, q - p).at(s.posterior(), rho)
    below = invert(squared_gap, p - q).at(s.posterior(), prior)
    x, y = above.rhs, below.rhs

    # 3. The KL term is 2n(x² - y²) and is at most inv_temp (x + y). Dividing by x + y bounds x.
    divided = kl_by_gaps.using(above).using(below).rearrange(1 / (2 * s.n * (x + y)), y)
    bound_on_x = algebra(x, divided.lhs).using(divided)

    # 4. The right side of PAC-Bayes-kl is 2n x².
    complexity = bound_on_x.apply(lambda root: 2 * s.n * root**2)
    return small_kl.at(s.posterior(), rho).using(complexity).isolate()


@entry("Shawe-Taylor & Rivasplata 2018, slide 46, whose δ is half of this one")
def pac_bayes_stability() -> Fact:
    """A bound for a Gaussian of fixed noise_std around a learnt vector, which one example moves by at most β.

    The prior Q is the same Gaussian around the mean vector, and is never computed.
    """
    s = Standard("unit")
    delta, beta, std = s.probability(), s.param("β", closed=True), s.param("noise_std")
    distance = s.statistic("distance", s.Z, low=0)
    # By McDiarmid's inequality, the learnt vector is near its mean.
    stable = suppose(sensitivity(distance, s.Z), beta, "one example moves the learnt vector by at most β")
    mean = cite(E(distance), beta * sqrt(s.n), "Efron-Stein, for the distance of that vector from its mean")
    near = mcdiarmid(distance, s.Z, delta).using(stable).using(mean)
    # So the KL term is small.
    divergence = cite(KL(s.learner, s.prior()), distance**2 / (2 * std**2), "the KL of two Gaussians that far apart")
    bound = seeger_bound(s, s.learner).using(divergence.using(near))
    # The two events get half of δ each.
    return bound.at(delta, delta / 2)
