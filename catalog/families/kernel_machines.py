"""Linear functions of bounded norm in the feature space of a fixed kernel, without an offset."""

from ...derive import Fact, Standard, algebra, ceiling, let, log, maximum, sqrt, suppose, uniform
from ..registry import entry
from ..sources import SLIDES
from .proofs.bounded_differences import with_textbook_confidence
from .proofs.linear_classes import ball_complexity, by_slack, delta, diagonal, kernel_trace, margin, ramp, ramp_bound, s


@entry(f"{SLIDES}, slide 33, as an upper bound")
def kernel_rademacher() -> Fact:
    """The empirical Rademacher complexity of the linear functions of norm at most `radius`, with no offset."""
    s = Standard("unbounded")
    f, radius = s.statistic("f", s.hypothesis(), s.Z.i), s.param("radius", closed=True)
    ball = ball_complexity(s, f, radius)
    # The left side gets a short name.
    return algebra(let("Rad", ball.lhs), ball.lhs).using(ball)


@entry(f"{SLIDES}, slide 34, with the confidence term outside the root")
def svm_margin() -> Fact:
    """The classical bound for f of norm at most 1, with no offset. The kernel and the margin must be fixed before the
    data. `svm_margin_sharp` is always smaller.
    """
    # Both of the sharp bound's constants are weakened: that of the confidence term, and that of the complexity.
    textbook = with_textbook_confidence(s, svm_margin_sharp())
    root = sqrt(kernel_trace(s))
    return textbook.using(algebra(root, 2 * root))


@entry(f"{SLIDES}, slide 34, with the margin outside the root")
def svm_margin_gaussian() -> Fact:
    """`svm_margin` for a kernel with k(x, x) = 1, such as the Gaussian."""
    normalised = suppose(diagonal(s), 1, "the kernel is normalised")
    # Summed over the sample, the trace is at most n.
    summed = normalised.average(uniform(s.Z)).rearrange(s.n)
    trace = algebra(kernel_trace(s), summed.lhs).using(summed)
    return svm_margin().using(trace)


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
    # The margin largest/2^k gets the share 1/((k + 1)(k + 2)) of δ. For k = 0, 1, … the shares add up to 1.
    every_level = ramp_bound().union(k, margin, largest / 2**k, delta, 1 / ((k + 1) * (k + 2)))
    # The jth margin is the first that is at most the one that was picked, so its ramp is lower.
    halvings = log(largest / margin) / log(2)
    j = let("j", ceiling(maximum(halvings, 0)))
    lower_ramp = algebra(halvings, j).apply(lambda x: largest / 2**x).apply(ramp)
    return by_slack(every_level.at(k, j).using(lower_ramp))
