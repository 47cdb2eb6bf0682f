"""Margin bounds by covering numbers, for the classifier sign(f) with a margin that is fixed before the data."""

from ...derive import E, Fact, algebra, cite, growth, indicator, let, log, maximum, named, suppose, uniform
from ..registry import entry
from .classical import with_half_delta
from .proofs.double_sample import classical_constants, fast_rate, h, losses, s, slow_rate

samples = s.Z, s.ghost_sample
# Whether y f(x) falls short of the margin, and whether the nearest member of the cover falls short of half of it.
short = [indicator(s.param("margin"), s.statistic("yf", h, sample.i)) for sample in samples]
cover = tuple(s.statistic("cover", h, sample.i, *samples, low=0, high=1) for sample in samples)
train_loss = named("train_loss", E(short[0], uniform(s.Z)), high=1)
log_cover = named("log_cover", log(growth(cover, h)))


def _links() -> tuple[Fact, ...]:
    """What it means to be within half the margin of f, on each example of both samples.

    The training side comes first: once the cover stands for the loss, the same link would rewrite that as well.
    """
    errs = "cover is 1 where the nearest member of the cover is below half the margin, as it is if y f(x) ≤ 0"
    clears = "cover is 0 if y f(x) reaches the margin"
    return (
        *(suppose(pattern, error, clears) for pattern, error in zip(cover, short, strict=True)),
        *(suppose(loss, pattern, errs) for loss, pattern in zip(losses, cover, strict=True)),
    )


def _by_name(fact: Fact) -> Fact:
    return fact.using(algebra(train_loss.term, train_loss)).using(algebra(log_cover.term, log_cover))


@entry("follows the outline of Shawe-Taylor & Rivasplata 2018, slide 30")
def margin_covering() -> Fact:
    """L is the probability that y f(x) ≤ 0. On any 2n inputs, at most exp(`log_cover`) functions must suffice to come
    strictly within margin/2 of each f of the class, once f is clipped to [-margin, margin].
    """
    return _by_name(classical_constants(slow_rate(short[0], cover, _links())).isolate())


@entry("follows from the covering argument at a fast rate")
def margin_covering_realizable() -> Fact:
    """A fast rate for every f that reaches the margin on all training examples. The cover is `margin_covering`'s."""
    return _by_name(with_half_delta(s, fast_rate(short[0], cover, _links()))).guarded(train_loss)


@entry("Anthony & Bartlett 1999, Ch. 12")
def margin_fat_shattering() -> Fact:
    """`margin_covering` for a class whose fat-shattering dimension at the scale margin/8 is `fat_dim`."""
    n, d = s.n, s.size("fat_dim")
    # The maximum changes nothing, but lets the kernel see that the root is defined.
    size = let("log_size", log(2) + d * maximum(1 + log(32 * n / d), 0) / log(2) * log(128 * n))
    return margin_covering().using(cite(log_cover, size, "Anthony & Bartlett 1999, Ch. 12", provided=(2 * n - d,)))
