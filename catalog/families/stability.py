"""Bounds for a deterministic learner whose loss hardly depends on any one training example."""

from ...derive import Fact, Standard, algebra, cite, named, stability
from ..registry import entry
from .proofs.bounded_differences import stable_learner


@entry("follows from McDiarmid's inequality", flavour="single-draw")
def stability_replace_one() -> Fact:
    """For a deterministic learner whose loss on any example moves by at most β if one training example is replaced.

    For a randomised learner, β and both losses are means over its own randomness.
    """
    s = Standard("interval")
    beta = named("β", stability(s.learner))
    return stable_learner(s).using(algebra(beta.term, beta))


@entry("Bousquet & Elisseeff 2002", flavour="single-draw")
def stability_leave_one_out() -> Fact:
    """For a deterministic learner whose loss on any example moves by at most β if one training example is removed."""
    s = Standard("interval")
    reason = "to replace an example is to remove it and add another, and each moves the loss by at most β"
    two_removals = cite(stability(s.learner), 2 * s.statistic("β", low=0), reason)
    return stable_learner(s).using(two_removals)
