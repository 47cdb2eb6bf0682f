"""Two models with Gaussian noise: the mean of normal data, and noisy gradient descent.

The kernel has no vectors, so what is special to each model is cited, and the rest is derived.
"""

from ...derive import E, Fact, HoldOut, Standard, cite, information, let, log, named, total, uniform
from ...derive.kernel import Index, Setting, Term
from ..registry import entry
from .cumulants import mixed_cumulant, samplewise_legendre_bound
from .holdout import holdout_average
from .information import mi_average

GAUSSIAN_MEAN = "W is the mean of normal data of variance σ², and the loss is the squared error"
NOISY_STEPS = "each step subtracts step_sizes times a gradient, and adds normal noise of scale noise_stds"


def capacity(snr: Term) -> Term:
    """The most nats that a channel with normal noise passes in one dimension, at this ratio of signal to noise."""
    return log(1 + let("snr", snr)) / 2


def _gap(fact: Fact) -> Term:
    return fact.lhs


@entry("Hellström 2020, (2.1)", target=_gap)
def gaussian_mean_exact() -> Fact:
    """The expected gap of the sample mean of N(μ, σ²) data under the squared loss. The bound is an equality."""
    s = Standard("unbounded")
    variance = s.param("σ") ** 2
    risk = cite(E(s.risk), variance * (1 + 1 / s.n), GAUSSIAN_MEAN)
    training = cite(variance * (1 - 1 / s.n), E(s.train_loss), GAUSSIAN_MEAN)
    return risk.rearrange(shift=-E(s.train_loss)).using(training)


@entry("Bu, Zou & Veeravalli 2019", target=_gap)
def gaussian_mean_samplewise() -> Fact:
    """The sample-wise bound on the same gap. The loss is not sub-Gaussian and I(W; Z) is infinite, so neither
    mi_average nor mi_samplewise applies."""
    s = Standard("unbounded")
    t, risk = s.param("t"), s.param("σ") ** 2 * (1 + 1 / s.n)
    # On a fresh example the loss is the risk times a χ² variable, whose lower tail is sub-Gaussian.
    lower_tail = cite(mixed_cumulant(s, t), (t * risk) ** 2, GAUSSIAN_MEAN, forall=(t,))
    leaked = cite(information(s.W, s.Z.i), capacity(1 / (s.n - 1)), GAUSSIAN_MEAN)  # the other points are the noise
    return samplewise_legendre_bound(s, t, lower_tail).using(leaked).average(uniform(s.Z)).minimize(t)


def _schedule(s: Setting) -> tuple[Index, Term]:
    """The steps, and the squared ratio of each one's size to its noise."""
    t = s.positions("t", "n_steps")
    return t, (s.statistic("step_sizes", t, low=0) / s.statistic("noise_stds", t, low=0, closed=False)) ** 2


@entry("Pensia, Jog & Loh 2018")
def sgld_mi() -> Fact:
    """Noisy gradient descent in `dim` dimensions, with gradients of norm at most grad_bound. The start, the schedule
    and the batches may not depend on the data. For SGLD, noise_stds² = 2 step_sizes/(inverse temperature)."""
    s = Standard()
    (t, ratio), dim, grad_bound = _schedule(s), s.size("dim"), s.param("grad_bound", closed=True)
    per_step = dim * capacity(ratio * grad_bound**2 / dim)
    model = f"{NOISY_STEPS}; no gradient is longer than grad_bound"
    return mi_average().using(cite(information(s.W, s.Z), total(per_step, t), model))


@entry("Negrea, Haghifam, Dziugaite, Khisti & Roy 2019")
def sgld_residual() -> Fact:
    """Noisy gradient descent with no bound on the gradients. A forecast of each gradient sees the path so far and all
    but n_eval points, chosen without the data; `residuals` are its expected squared errors. train_loss is on the hidden
    points, or on all if these are uniformly random and independent of the learner and its batches."""
    s = HoldOut()
    t, ratio = _schedule(s)
    per_step = ratio * s.statistic("residuals", t, low=0) / 2  # the divergence between two normal laws of one scale
    model = f"{NOISY_STEPS}; residuals are the mean squared errors of forecasts of the gradients, made without Z"
    leaked = cite(information(s.W, s.Z, s.Z_prior), total(per_step, t), model)
    fact = holdout_average().at(s.prior(), s.marginal).using(leaked)
    return fact.weaken(fact.rhs.xreplace({s.n: named("n_eval", s.n, low=1, integer=True)}))
