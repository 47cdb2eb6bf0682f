"""One stage of a recursive certificate: a posterior's risk, by its excess over the posterior of the stage before.

That earlier posterior is learnt on Z_prior. It meets each example with a draw of its own, whose noise counts as a part
of the example. So its loss is a fixed function of Z_prior and the example, and the mean of that function is its risk.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from ....derive import (
    E,
    Fact,
    HoldOut,
    P,
    Refused,
    algebra,
    chernoff_kl,
    maximum,
    minimum,
    named,
    record,
    replay,
    uniform,
)
from ....derive.kernel import Alias, Batch, DeclaredLaw, Setting, Term
from ....derive.meaning import atoms
from ...families.pac_bayes_recursive import pac_bayes_recursive
from .pac_bayes import PacBayesKind

PREVIOUS = "previous_risk"


def _previous_loss(s: Setting) -> Term:
    return s.statistic("previous_loss", s.Z.i, *s.side_data, low=0, high=1)


def _scores(s: Setting, posterior: DeclaredLaw) -> dict[str, Term]:
    """For a 0-1 loss: whether a draw is no better than the previous posterior's, is wrong, and is worse."""
    draws = s.draws(posterior)
    loss, was_right = s.loss_of(draws.i), 1 - _previous_loss(s)
    events = {"no_better": maximum(loss, was_right), "train_loss": loss, "worse": minimum(loss, was_right)}
    return {name: E(event, Batch(s.index, (draws.index,))) for name, event in events.items()}


def _statistics(s: Setting, posterior: DeclaredLaw) -> dict[str, Term]:
    means = {name: E(score, uniform(s.draws(posterior))) for name, score in _scores(s, posterior).items()}
    means[PREVIOUS] = E(_previous_loss(s), P(s.Z.i))
    return {name: named(name, mean, high=1) for name, mean in means.items() if name != "train_loss"}


@cache
def stage_fact() -> Fact:
    """The stage of pac_bayes_recursive, for any loss in [0, 1], with each frequency estimated from fresh draws."""
    # Its last step cites the stage before. A certificate does not cite it, but holds it and pays for it.
    uncited = next(step for step in reversed(pac_bayes_recursive().steps) if not step.premises)
    s, fact = HoldOut("unit"), replay(record(uncited), losses="unit", work=None)
    for frequency in sorted({node for node in atoms(fact.rhs) if isinstance(node, Alias)}, key=str):
        fact = fact.using(algebra(frequency, frequency.term))
    for score in _scores(s, s.posterior()).values():
        fact = fact.using(chernoff_kl(score, s.draws(s.posterior()), s.probability("delta_mc") / 3))
    for statistic in _statistics(s, s.posterior()).values():
        fact = fact.using(algebra(statistic.term, statistic))
    return fact


class RecursiveKind(PacBayesKind):
    """A bound on a posterior's risk that may also use the risk of the previous one, and how the two compare."""

    kind = "recursive"
    needed = "a recursive certificate needs a PAC-Bayes bound on the risk of any posterior, in the HoldOut setting"
    is_later_stage = True

    @classmethod
    def statistics_of(cls, fact: Fact) -> Mapping[Term, str]:
        setting = cls.setting_of(fact)
        if not isinstance(setting, HoldOut):
            raise Refused(f"{cls.needed}, not in {setting}")
        return {term: name for name, term in _statistics(setting, cls.posterior_of(fact)).items()}
