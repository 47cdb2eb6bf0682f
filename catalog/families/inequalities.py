"""The exponential inequalities: moment bounds for one hypothesis in any setting, and their tilted forms."""

from ...derive import (
    Fact,
    HoldOut,
    P,
    RandomSubset,
    Standard,
    algebra,
    bennett,
    coin_fast_rate,
    exp,
    guard,
    hoeffding,
    log,
    log_ratio,
    square_moment,
    tangent,
    tensorize,
    tilt,
)
from ...derive.kernel import Coordinate, Param, Sample, Setting, Term
from ..registry import entry

SLOW_RATES = "Hellström & Durisi, arXiv 2005.08044"
CORRECTED = f"{SLOW_RATES}, as corrected in 2021"
FAST_RATES = "Hellström & Durisi, arXiv 2010.11552"


def evaluation_sample(s: Setting) -> Sample:
    """What a prior may not see, and a moment is taken over."""
    return s.S if isinstance(s, RandomSubset) else s.Z


def _summand(s: Setting) -> Term:
    """The term whose sample mean falls short of its expectation by the gap.

    With random subsets, the gap is from the training loss to the loss T on the points that were not picked.
    """
    return s.loss - s.ghost_loss if isinstance(s, RandomSubset) else s.loss


def linear_moment(s: Setting, lam: Term) -> Fact:
    """E exp(nλ gap) ≤ exp(nλ²σ²/2), for any real λ. With random subsets σ is 1."""
    return hoeffding(_summand(s), evaluation_sample(s), s.n * lam)


def square_moment_of(s: Setting) -> Fact:
    """E exp((n - 1) gap²/(2σ²)) ≤ √n. With random subsets σ is 1."""
    return square_moment(_summand(s), evaluation_sample(s))


def fast_moment(s: Setting, lam: Term) -> Fact:
    """E exp(2n(1 - λ)(λ risk - training loss)) ≤ 1, for a loss in [0, 1] and 0 < λ < 1."""
    rate = 2 * (1 - lam)
    drift = rate * lam * s.risk
    # The square of a loss in [0, 1] is at most the loss, which is what makes the rate fast.
    linear = bennett(-rate * s.loss, 0).weaken(1 - rate * lam * s.loss)
    one = linear.rearrange(exp(drift)).average(P(s.Z.i)).using(tangent(-drift).rearrange(exp(drift)))
    return tensorize(one, drift - rate * s.loss, s.Z)


def subset_fast_moment(s: RandomSubset, lam: Term, gamma: Term, over: Sample | Coordinate) -> Fact:
    """E exp(nλ(T - γ training loss)) ≤ 1 over all the coins, or the same for one pair over its coin.

    It needs exp(λ) + exp(-λγ) ≤ 2. The mean over one coin is written out, as half the sum of its two cases.
    """
    f = lam * (s.ghost_loss - gamma * s.loss)
    pair = coin_fast_rate(s.loss_on(s.Z0), s.loss_on(s.Z1), lam, gamma)
    one = pair.apply(lambda both: both / 2)
    return tensorize(one, f, over) if isinstance(over, Sample) else one


def near_interpolation(s: RandomSubset) -> tuple[Param, Term, Term]:
    """(ε, λ, γ) with exp(λ) + exp(-λγ) = 2. As ε tends to 0, λ tends to log 2 and γ to infinity."""
    epsilon = s.param("ε", high=1)
    return epsilon, log(2 - epsilon), log(1 / epsilon) / log(2 - epsilon)


@entry(SLOW_RATES, symbolic=True)
def exp_inequality_linear() -> Fact:
    """The source of the bounds that are linear in the gap, for any real λ that is fixed before the data."""
    s = Standard()
    return tilt(linear_moment(s, s.param("λ", low=None)))


@entry(CORRECTED, symbolic=True)
def exp_inequality_square() -> Fact:
    """The source of the two-sided bounds that have no parameter to fix. It says nothing at n = 1."""
    return tilt(square_moment_of(Standard()))


@entry(SLOW_RATES, symbolic=True)
def subset_exp_inequality_linear() -> Fact:
    """The linear inequality for random subsets. The prior may see both halves, but not which one was picked."""
    s = RandomSubset()
    return tilt(linear_moment(s, s.param("λ", low=None)))


@entry(CORRECTED, symbolic=True)
def subset_exp_inequality_square() -> Fact:
    """The square inequality for random subsets. It says nothing at n = 1."""
    return tilt(square_moment_of(RandomSubset()))


@entry(FAST_RATES, symbolic=True)
def subset_exp_inequality_fast() -> Fact:
    """The source of the fast rates for random subsets. No weaker condition on λ and γ serves every loss."""
    s = RandomSubset()
    return tilt(subset_fast_moment(s, s.param("λ"), s.param("γ"), s.S))


@entry(FAST_RATES, symbolic=True)
def subset_exp_inequality_interpolating() -> Fact:
    """The limit of the fast inequality in which a hypothesis with any training loss counts for nothing.

    Its integrand is no exponential, so bounds are derived from the fast inequality, and the limit is taken last.
    """
    s = RandomSubset()
    epsilon, lam, gamma = near_interpolation(s)
    ratio, fits = log_ratio(s.learner, s.prior()), guard(s.train_loss)
    # No limit can be taken under a mean, so λ is raised to log 2 first, at a cost that vanishes with ε.
    raised = algebra(2 - epsilon, 2).apply(log).apply(lambda x: s.n * (1 - s.test_loss) * x)
    raised = raised.rearrange(1, s.n * (s.test_loss * log(2) - (1 - s.test_loss) * lam) - ratio)
    fast = exp(s.n * lam * (s.test_loss - gamma * s.train_loss) - ratio)
    pointwise = raised.apply(lambda x: fits * exp(x)).weaken(exp(s.n * (log(2) - lam)) * fast)
    return pointwise.average().using(tilt(subset_fast_moment(s, lam, gamma, s.S))).limit(epsilon, 0)


@entry("after Hellström 2020, Sec. 4.2", symbolic=True)
def holdout_exp_inequality() -> Fact:
    """The linear inequality on m held-out examples. The prior is learnt on the rest, by a split that ignores the data.

    Any other moment bound of the HoldOut setting can be tilted in the same way.
    """
    s = HoldOut()
    return tilt(linear_moment(s, s.param("λ", low=None)))
