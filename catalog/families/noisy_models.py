"""Two models with Gaussian noise: the mean of normal data, and noisy gradient descent.

The kernel has no vectors, so what is special to each model is cited, and the rest is derived.
"""

from ...derive import E, Fact, HoldOut, Standard, cite, information, named, total, uniform
from ..registry import entry
from .holdout import holdout_average
from .information import mi_average
from .proofs.average_gaps import mixed_cumulant, samplewise_legendre_bound
from .proofs.cited import GAUSSIAN_MEAN, NOISY_STEPS, capacity, noise_schedule


@entry("Hellström 2020, (2.1)", target=lambda fact: fact.lhs)
def gaussian_mean_exact() -> Fact:
    """The expected gap of the sample mean of N(μ, σ²) data under the squared loss. The bound is an equality."""
    s = Standard("unbounded")
    variance = s.param("σ") ** 2
    risk = cite(E(s.risk), variance * (1 + 1 / s.n), GAUSSIAN_MEAN)
    training = cite(variance * (1 - 1 / s.n), E(s.train_loss), GAUSSIAN_MEAN)
    return risk.rearrange(shift=-E(s.train_loss)).using(training)


@entry("Bu, Zou & Veeravalli 2019", target=lambda fact: fact.lhs)
def gaussian_mean_samplewise() -> Fact:
    """The sample-wise bound on the same gap. The loss is not sub-Gaussian and I(W; Z) is infinite, so neither
    mi_average nor mi_samplewise applies."""
    s = Standard("unbounded")
    t, risk = s.param("t"), s.param("σ") ** 2 * (1 + 1 / s.n)
    # On a fresh example the loss is the risk times a χ² variable, whose lower tail is sub-Gaussian.
    lower_tail = cite(mixed_cumulant(s, t), (t * risk) ** 2, GAUSSIAN_MEAN, forall=(t,))
    # The mean passes on one example through a Gaussian channel, in which the other examples are the noise.
    leaked = cite(information(s.W, s.Z.i), capacity(1 / (s.n - 1)), GAUSSIAN_MEAN)
    one_example = samplewise_legendre_bound(s, t, lower_tail).using(leaked)
    return one_example.average(uniform(s.Z)).minimize(t)


@entry("Pensia, Jog & Loh 2018")
def sgld_mi() -> Fact:
    """Noisy gradient descent in `dim` dimensions, with gradients of norm at most grad_bound. The start, the schedule
    and the batches may not depend on the data. For SGLD, noise_stds² = 2 step_sizes/(inverse temperature)."""
    s = Standard()
    t, ratio = noise_schedule(s)
    dim, grad_bound = s.size("dim"), s.param("grad_bound", closed=True)
    # Each step is a Gaussian channel in `dim` dimensions, and W holds no more information than all the steps pass.
    per_step = dim * capacity(ratio * grad_bound**2 / dim)
    model = f"{NOISY_STEPS}; no gradient is longer than grad_bound"
    leaked = cite(information(s.W, s.Z), total(per_step, t), model)
    return mi_average().using(leaked)


@entry("Negrea, Haghifam, Dziugaite, Khisti & Roy 2019")
def sgld_residual() -> Fact:
    """Noisy gradient descent with no bound on the gradients. A forecast of each gradient sees the path so far and all
    but n_eval points, chosen without the data; `residuals` are its expected squared errors. train_loss is on the hidden
    points, or on all if these are uniformly random and independent of the learner and its batches."""
    s = HoldOut()
    t, ratio = noise_schedule(s)
    # Each step costs the divergence between two normal laws of one scale, around the gradient and its forecast.
    per_step = ratio * s.statistic("residuals", t, low=0) / 2
    model = f"{NOISY_STEPS}; residuals are the mean squared errors of forecasts of the gradients, made without Z"
    leaked = cite(information(s.W, s.Z, s.Z_prior), total(per_step, t), model)
    bound = holdout_average().at(s.prior(), s.marginal).using(leaked)
    # Only the number of hidden points matters, so it is an input in place of n and n_prior.
    n_eval = named("n_eval", s.n, low=1, integer=True)
    return bound.weaken(bound.rhs.xreplace({s.n: n_eval}))
