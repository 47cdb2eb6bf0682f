"""Recursive PAC-Bayes. One stage is derived, and the evaluator folds it over the stages."""

from ...derive import E, Fact, HoldOut, P, algebra, cite, maximum, minimum
from ..recursion import FREQUENCIES, RecursiveBound
from ..registry import entry
from .proofs.kl_inequalities import kl_end


@entry("Wu, Zhang, Chérief-Abdellatif & Seldin 2024", compiled=RecursiveBound)
def pac_bayes_recursive() -> Fact:
    """The sample is cut in advance into T chunks. Posterior t < T sees chunks 1 to t, and is the prior of stage t + 1,
    which is evaluated on the rest. F1, F2 and F3 are how often loss - γ previous_loss is at least 0, 1 - γ and 1, with
    the previous posterior drawn afresh for each example. The fact is one stage; a call runs all T, at δ/T each."""
    s = HoldOut("zero-one")
    gamma, delta, fresh_example = s.param("γ", high=1), s.probability(), P(s.Z.i)
    # The seed of the draw counts as a part of the example.
    previous = s.statistic("previous_loss", s.Z.i, s.Z_prior, low=0, high=1)

    # The excess loss - γ previous is one of -γ, 0, 1 - γ and 1. It is -γ and a step for each threshold that it reaches.
    reaches = maximum(s.loss, 1 - previous), s.loss, minimum(s.loss, 1 - previous)
    excess = gamma * (reaches[0] + reaches[2] - 1) + (1 - gamma) * reaches[1]
    risk = algebra(s.loss, gamma * previous + excess).average(s.posterior(), fresh_example)

    # PAC-Bayes-kl bounds the probability of reaching each threshold, for a third of δ.
    for name, event in zip(FREQUENCIES, reaches, strict=True):
        risk = risk.using(kl_end(s, event, name, delta / 3))

    # What is left is γ times the risk of the previous posterior.
    previous_bound = s.statistic("previous_bound", *s.data)
    previous_stage = cite(
        E(previous, fresh_example), previous_bound, "the previous stage, on the event on which it holds"
    )
    return risk.using(previous_stage)
