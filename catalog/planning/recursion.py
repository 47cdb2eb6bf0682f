"""The derivation of a later stage of a recursive certificate."""

from __future__ import annotations

from functools import cache

from ...derive import Fact, HoldOut, algebra, chernoff_kl, record, replay
from ...derive.kernel import Alias
from ...derive.meaning import atoms
from ..certificates.kinds.recursive import stage_scores, stage_statistics
from ..families.pac_bayes_recursive import pac_bayes_recursive


@cache
def stage_fact() -> Fact:
    """The stage of pac_bayes_recursive, for any loss in [0, 1], with each frequency estimated from fresh draws."""
    # Its last step cites the stage before. A certificate does not cite it, but holds it and pays for it.
    uncited = next(step for step in reversed(pac_bayes_recursive().steps) if not step.premises)
    s, fact = HoldOut("unit"), replay(record(uncited), losses="unit", work=None)
    for frequency in sorted(
        {node for node in atoms(fact.rhs) if isinstance(node, Alias)}, key=lambda alias: alias.label
    ):
        fact = fact.using(algebra(frequency, frequency.term))
    for score in stage_scores(s, s.posterior()).values():
        fact = fact.using(chernoff_kl(score, s.draws(s.posterior()), s.probability("delta_mc") / 3))
    for statistic in stage_statistics(s, s.posterior()).values():
        fact = fact.using(algebra(statistic.term, statistic))
    return fact
