"""Statements that several entries cite, since the kernel cannot express what proves them."""

from ....derive import Fact, Standard, cite, let, log, maximum
from ....derive.kernel import Index, Setting, Term

GAUSSIAN_MEAN = "W is the mean of normal data of variance σ², and the loss is the squared error"
NOISY_STEPS = "each step subtracts step_sizes times a gradient, and adds normal noise of scale noise_stds"


def capacity(snr: Term) -> Term:
    """The most nats that a channel with normal noise passes in one dimension, at this ratio of signal to noise."""
    return log(1 + let("snr", snr)) / 2


def noise_schedule(s: Setting) -> tuple[Index, Term]:
    """The steps of noisy gradient descent, and the squared ratio of each one's size to its noise."""
    t = s.positions("t", "n_steps")
    step_size = s.statistic("step_sizes", t, low=0)
    noise_std = s.statistic("noise_stds", t, low=0, closed=False)
    return t, (step_size / noise_std) ** 2


def pac_parameters(s: Standard) -> tuple[Term, Term, Term]:
    """The VC dimension d, the accuracy ε and the failure probability δ for which a sample complexity is stated."""
    # Constants and not parameters: the sample size m is the one for these values, so they cannot be given others.
    return s.size("d"), _small_constant(s, "ε"), _small_constant(s, "δ")


def sample_complexity(s: Standard, lower: Term, upper: Term, source: str) -> Fact:
    """lower/C ≤ m ≤ C upper, as one inequality, provided that ε and δ are at most c, and d is at least 2."""
    d, epsilon, delta = pac_parameters(s)
    m, factor, limit = s.statistic("m", low=1), s.statistic("C", low=1), _small_constant(s, "c")
    provided = (limit - epsilon, limit - delta, d - 2)
    return cite(maximum(lower / m, m / upper), factor, f"{source}; C and c are universal", provided=provided)


def _small_constant(s: Standard, name: str) -> Term:
    return s.statistic(name, low=0, high=1, closed=False)
