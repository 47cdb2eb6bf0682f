"""The complexity of a ball in the feature space of a kernel, and the margin bound that follows from it."""

from functools import cache

from ....derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    cite,
    contraction,
    indicator,
    jensen,
    maximum,
    named,
    rademacher_signs,
    sqrt,
    sup,
    suppose,
    total,
    uniform,
)
from ....derive.kernel import Term
from .bounded_differences import correlation, empirical_bound

s = Standard("zero-one")
h, delta, margin = s.hypothesis(), s.probability(), s.param("margin")
score = s.statistic("yf", h, s.Z.i)  # y f(x), with labels ±1
slack_sum = named("slack_sum", total(maximum(margin - score, 0), s.Z))


def diagonal(s: Standard) -> Term:
    """k(x, x), the squared length of an example's features."""
    return s.statistic("k", s.Z.i, low=0)


def kernel_trace(s: Standard) -> Term:
    return named("kernel_trace", total(diagonal(s), s.Z))


def ball_complexity(s: Standard, f: Term, radius: Term) -> Fact:
    """Rad(f) ≤ radius √(kernel_trace)/n, where f is the inner product of the features with h, and ‖h‖ ≤ radius."""
    signs = rademacher_signs(s.Z)
    norm = s.statistic("norm", signs, s.Z, low=0)
    # The kernel has no vectors, so the two steps of linear algebra are cited.
    aligned = cite(correlation(s, f), radius * norm / s.n, "Cauchy-Schwarz; norm is that of the signed sum of features")
    orthogonal = cite(E(norm**2, P(signs)), kernel_trace(s), "independent signs make the features orthogonal")
    # The complexity is at most radius × E norm/n, and E norm ≤ √(E norm²).
    complexity = aligned.apply(lambda x: sup(x, s.hypothesis())).average(P(signs))
    mean_norm = jensen(norm**2, (P(signs),)).using(orthogonal).apply(sqrt)
    return complexity.using(mean_norm)


def ramp(width: Term) -> Term:
    """1 where the score is at most 0, 0 where it is at least the width, and linear in between."""
    return maximum(1 - maximum(score, 0) / width, 0)


@cache
def ramp_bound() -> Fact:
    """The risk is at most the ramp's, which contraction bounds by the complexity of the unit ball."""
    f = ramp(margin)
    error = suppose(s.loss_of(h), 1 - indicator(score, 0), "only an example with y f(x) ≤ 0 counts as an error")
    risk = error.weaken(f).average(P(s.Z.i))
    by_complexity = risk.using(empirical_bound(s, f))
    # The ramp has a slope of at most 1/margin, so its complexity is at most that of the scores over the margin.
    by_scores = by_complexity.using(contraction(f, score, h, s.Z))
    return by_scores.using(ball_complexity(s, score, 1))


def by_slack(fact: Fact) -> Fact:
    """The ramp is at most the hinge, whose sum is the machine's total slack."""
    hinge = algebra(ramp(margin), maximum(margin - score, 0) / margin).average(uniform(s.Z))
    return fact.using(hinge.weaken(slack_sum / (s.n * margin)))
