"""One stage of a recursive certificate: a posterior's risk, by its excess over the posterior of the stage before.

That earlier posterior is learnt on Z_prior. It meets each example with a draw of its own, whose noise counts as a part
of the example. So its loss is a fixed function of Z_prior and the example, and the mean of that function is its risk.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....derive import E, P, maximum, minimum, named, uniform
from ....derive.display import Remarks
from ....derive.kernel import Batch, DeclaredLaw, Refused, Setting, Term
from ..admission import inserted
from ..budget import Charge, under_heading
from ..digits import rounded_up
from ..record import Certificate
from .pac_bayes import PacBayesKind

PREVIOUS = "previous_risk"


def _previous_loss(s: Setting) -> Term:
    return s.statistic("previous_loss", s.Z.i, *s.side_data, low=0, high=1)


def stage_scores(s: Setting, posterior: DeclaredLaw) -> dict[str, Term]:
    """For a 0-1 loss: whether a draw is no better than the previous posterior's, is wrong, and is worse."""
    draws = s.draws(posterior)
    loss, was_right = s.loss_of(draws.i), 1 - _previous_loss(s)
    events = {"no_better": maximum(loss, was_right), "train_loss": loss, "worse": minimum(loss, was_right)}
    return {name: E(event, Batch(s.index, (draws.index,))) for name, event in events.items()}


def stage_statistics(s: Setting, posterior: DeclaredLaw) -> dict[str, Term]:
    means = {name: E(score, uniform(s.draws(posterior))) for name, score in stage_scores(s, posterior).items()}
    means[PREVIOUS] = E(_previous_loss(s), P(s.Z.i))
    return {name: named(name, mean, high=1) for name, mean in means.items() if name != "train_loss"}


class RecursiveKind(PacBayesKind):
    """A bound on a posterior's risk that may also use the risk of the previous one, and how the two compare."""

    kind = "recursive"
    subject = "a randomised predictor, learnt in stages"
    needed = "a recursive certificate needs a PAC-Bayes bound on the risk of any posterior"
    settings = "the HoldOut setting"
    further_assumptions = ("no stage's posterior has seen the examples of a later stage",)
    is_later_stage = True

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return setting.split_off_sample is not None

    def statistic_terms(self) -> Mapping[Term, str]:
        return {term: name for name, term in stage_statistics(self.setting, self.posterior_of(self.fact)).items()}

    def given_statistics(self) -> tuple[str, ...]:
        return tuple(name for name in self.statistics if name != PREVIOUS)

    def inherited(self, parts: Sequence[Certificate], measured: Mapping[str, float]) -> dict[str, float]:
        if len(parts) != 1:
            raise Refused("a recursive certificate builds on the certificate of the stage before, and on no other")
        (previous,) = parts
        if not issubclass(previous.definition, PacBayesKind) or previous.zero_one != self.zero_one:
            raise Refused(f"a stage builds on a certificate of a posterior, with the same loss, not on {previous.kind}")
        if previous.n + previous.n_prior != measured["n"] + measured["n_prior"] or previous.n <= measured["n"]:
            raise Refused(
                f"a stage is evaluated on fewer examples than the one before, and its prior on all the rest, but "
                f"{measured['n']} and {measured['n_prior']} follow {previous.n} and {previous.n_prior}"
            )
        return {PREVIOUS: previous.value}

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        own = super().ledger(parameters)
        if not parts:
            return own
        (previous,) = parts
        stage = len(previous.stages) + 1
        earlier = previous.ledger if stage > 2 else under_heading("stage 1", previous.ledger)
        return *earlier, *under_heading(f"stage {stage}", own)

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        stages = [f"{rounded_up(s.value)} on {s.n:,} examples, with KL {s.kl:.4g}" for s in certificate.stages]
        return inserted(remarks, "bound", {"stages": [[stage] for stage in stages]})
