"""Uniform bounds by the growth function and the VC dimension."""

from functools import cache

from ...derive import (
    Fact,
    algebra,
    class_of,
    growth,
    indicator,
    let,
    log,
    maximum,
    named,
    sauer,
    sup,
    supremum,
    vc_dimension,
)
from ..registry import entry
from .classical import SLIDES, two_sided, with_half_delta
from .proofs.double_sample import classical_constants, delta, fast_rate, h, losses, s, slow_rate


@cache
def deviation() -> Fact:
    """|gap| is small for the whole class at once, in terms of its growth function at 2n."""
    return classical_constants(two_sided(lambda sign: slow_rate(s.loss_of(h), level=delta / 2, sign=sign)))


def by_dimension(fact: Fact) -> Fact:
    """Replace the log of the growth function at 2n by Sauer's bound g."""
    m, d = 2 * s.n, vc_dimension(h)
    # The maximum changes nothing, but lets the kernel see that g is never negative.
    g = let("g", indicator(d, m) * m * log(2) + (1 - indicator(d, m)) * d * maximum(1 + log(m / d), 0))
    return fact.using(sauer(h, (s.Z, s.ghost_sample)).weaken(g))


@entry(f"{SLIDES}, slide 18")
def vc_growth() -> Fact:
    """The Vapnik-Chervonenkis bound. `log_growth` is at least the log of the number of loss patterns on 2n examples.

    The lower end holds on the same event.
    """
    patterns = log(growth(losses, h))
    return deviation().using(algebra(patterns, named("log_growth", patterns))).isolate()


@entry(f"{SLIDES}, slide 18, with the case 2n < vc_dim repaired")
def vc_sauer() -> Fact:
    """The Vapnik-Chervonenkis bound by the VC dimension. The lower end holds on the same event."""
    return by_dimension(deviation()).isolate()


@entry("an explicit form of Hellström 2020, Thm 1, larger by a logarithm")
def vc_erm() -> Fact:
    """The risk of any minimiser of the training loss, against `best_loss`, the least risk in the class."""
    gap, risk, train = s.gap_of(h), s.risk_of(h), s.train_loss_of(h)
    above, below = (algebra(sign * gap, abs(gap)).using(by_dimension(deviation())) for sign in (1, -1))
    best, excess = named("best_loss", -sup(-risk, h), high=1), train + sup(-train, h)
    # The least training loss is at most the least risk and one deviation.
    least = below.isolate(-risk).using(supremum(-train, h)).apply(lambda x: sup(x, h))
    least = least.isolate(train - excess).using(algebra(-sup(-risk, h), best))
    return above.isolate().using(least.rearrange(1, excess)).guarded(excess, best + 2 * above.rhs)


@entry("an explicit form of Hellström 2020, Thm 2")
def vc_realizable() -> Fact:
    """A fast rate for every hypothesis of the class that makes no training error."""
    return by_dimension(with_half_delta(s, fast_rate(s.loss_of(h)))).guarded(s.train_loss_of(h))


@entry(f"{SLIDES}, slide 26")
def srm() -> Fact:
    """Structural risk minimisation over countably many fixed classes. `vc_dim` and `weight` are those of any class
    that holds the hypothesis. The lower end holds on the same event.
    """
    return vc_sauer().weighted_union(class_of(h), delta)
