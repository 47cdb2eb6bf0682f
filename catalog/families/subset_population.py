"""From the loss on the points of a random subset that were not picked, to the population loss."""

from collections.abc import Callable

from ...derive import (
    Fact,
    RandomSubset,
    algebra,
    chernoff,
    chernoff_kl,
    from_probability,
    held_out,
    hoeffding,
    minimum,
    named,
    to_probability,
)
from ...derive.kernel import Loss, Sample, Term, setting_of
from ..registry import entry

TestSetBound = Callable[[Term, Sample, Term], Fact]


def hoeffding_tail(loss: Term, sample: Sample, delta: Term) -> Fact:
    """Hoeffding's test-set bound."""
    lam = setting_of(sample).param("λ")
    return chernoff(hoeffding(loss, sample, lam), delta).minimize(lam)


def on_unpicked(s: RandomSubset, test_set_bound: TestSetBound, delta: Term) -> Fact:
    """A test-set bound holds for W on the points that were not picked, with T as the test loss.

    Chained by `.using` with any single-draw bound on T, the two failure probabilities add. For kl_up, cap that bound
    at 1 first.
    """
    h = s.hypothesis()
    failure = to_probability(test_set_bound(Loss(h, s.Z0.i), s.Z0, delta)).at(h, s.W)
    unpicked = held_out(failure.lhs.body, reverse=True).using(failure.average())
    (excess,) = unpicked.lhs.body.arguments
    return from_probability(unpicked, s.risk, s.risk - excess)


def _test_bound(s: RandomSubset, low: int | None) -> Term:
    """A bound on T, where it holds: T and any nonnegative slack. Unlike T it may exceed 1."""
    return named("test_bound", s.test_loss + s.statistic("slack", s.W, *s.data, low=0), low)


@entry("Hellström & Durisi 2020")
def subset_to_population() -> Fact:
    """Turns any tail bound on T into one on the risk, and that bound's δ adds to this one. The learner may see only the
    picked points. For a PAC-Bayes bound, let W be the posterior itself and ℓ its mean loss."""
    s = RandomSubset()
    fact = on_unpicked(s, hoeffding_tail, s.probability())
    return fact.using(algebra(s.test_loss, _test_bound(s, low=None)))


@entry("follows from Hoeffding 1963")
def subset_to_population_kl() -> Fact:
    """As subset_to_population, but it keeps a fast rate fast. The δ of test_bound adds to this one."""
    s = RandomSubset()
    fact = on_unpicked(s, chernoff_kl, s.probability())
    return fact.using(algebra(s.test_loss, minimum(_test_bound(s, low=0), 1)))
