"""Linear functions of bounded norm in the feature space of a fixed kernel, without an offset."""

from functools import cache

from ...derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    ceiling,
    cite,
    contraction,
    indicator,
    jensen,
    let,
    log,
    maximum,
    named,
    rademacher_signs,
    sqrt,
    sup,
    suppose,
    total,
    uniform,
)
from ...derive.kernel import Term
from ..registry import entry
from .classical import SLIDES
from .rademacher import correlation, empirical_bound, with_textbook_confidence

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
    aligned = cite(correlation(s, f), radius * norm / s.n, "Cauchy-Schwarz; norm is that of the signed sum of features")
    orthogonal = cite(E(norm**2, P(signs)), kernel_trace(s), "independent signs make the features orthogonal")
    mean_norm = jensen(norm**2, (P(signs),)).using(orthogonal).apply(sqrt)
    return aligned.apply(lambda x: sup(x, s.hypothesis())).average(P(signs)).using(mean_norm)


def ramp(width: Term) -> Term:
    """1 where the score is at most 0, 0 where it is at least the width, and linear in between."""
    return maximum(1 - maximum(score, 0) / width, 0)


@cache
def ramp_bound() -> Fact:
    """The risk is at most the ramp's, which contraction bounds by the complexity of the unit ball."""
    f = ramp(margin)
    error = suppose(s.loss_of(h), 1 - indicator(score, 0), "only an example with y f(x) ≤ 0 counts as an error")
    risk = error.weaken(f).average(P(s.Z.i)).using(empirical_bound(s, f))
    return risk.using(contraction(f, score, h, s.Z)).using(ball_complexity(s, score, 1))


def by_slack(fact: Fact) -> Fact:
    """The ramp is at most the hinge, whose sum is the machine's total slack."""
    hinge = algebra(ramp(margin), maximum(margin - score, 0) / margin).average(uniform(s.Z))
    return fact.using(hinge.weaken(slack_sum / (s.n * margin)))


@entry(f"{SLIDES}, slide 33, as an upper bound")
def kernel_rademacher() -> Fact:
    """The empirical Rademacher complexity of the linear functions of norm at most `radius`, with no offset."""
    s = Standard("unbounded")
    ball = ball_complexity(s, s.statistic("f", s.hypothesis(), s.Z.i), s.param("radius", closed=True))
    return algebra(let("Rad", ball.lhs), ball.lhs).using(ball)


@entry(f"{SLIDES}, slide 34, with the confidence term outside the root")
def svm_margin() -> Fact:
    """The classical bound for f of norm at most 1, with no offset. The kernel and the margin must be fixed before the
    data. `svm_margin_sharp` is always smaller.
    """
    root = sqrt(kernel_trace(s))
    return with_textbook_confidence(s, svm_margin_sharp()).using(algebra(root, 2 * root))


@entry(f"{SLIDES}, slide 34, with the margin outside the root")
def svm_margin_gaussian() -> Fact:
    """`svm_margin` for a kernel with k(x, x) = 1, such as the Gaussian."""
    trace = suppose(diagonal(s), 1, "the kernel is normalised").average(uniform(s.Z)).rearrange(s.n)
    return svm_margin().using(algebra(kernel_trace(s), trace.lhs).using(trace))


@entry("follows from the Rademacher bound for the ramp loss")
def svm_margin_sharp() -> Fact:
    """For f of norm at most 1, with no offset. The kernel and the margin must be fixed before the data."""
    return by_slack(ramp_bound())


@entry("follows from a union over margins that halve")
def svm_margin_adaptive() -> Fact:
    """`svm_margin_sharp` for a margin that may be picked from the data, as an SVM's 1/‖w‖ is.

    A margin above `margin_max` is allowed, but pays the complexity term of `margin_max`.
    """
    largest, k = s.param("margin_max"), s.param("level", integer=True, closed=True)
    halvings = log(largest / margin) / log(2)
    j = let("j", ceiling(maximum(halvings, 0)))
    grid = ramp_bound().union(k, margin, largest / 2**k, delta, 1 / ((k + 1) * (k + 2))).at(k, j)
    # The jth margin of the grid is at most the one that was picked, so its ramp is lower.
    lower = algebra(halvings, j).apply(lambda x: largest / 2**x).apply(ramp)
    return by_slack(grid.using(lower))
