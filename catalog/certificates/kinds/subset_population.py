"""A fact that takes bounds on the loss of the unpicked half to one on the risk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....derive import named
from ....derive.display import Remarks, text
from ....derive.kernel import IID, LOSS, PICKED_ONLY, Refused, Term
from ..admission import inserted
from ..budget import Charge, for_each_of
from ..digits import rounded_up
from ..record import Certificate
from .subset_tail import SCALES, STDS, RandomSubsetKind, SubsetTailKind

TEST_BOUND = "test_bound"


class SubsetPopulationKind(RandomSubsetKind):
    """A bound on a risk by the smallest of its parts, which all bound the same predictor's loss on the unpicked half.

    For a posterior, the fact's W is that posterior itself, and its loss is the mean over the draws.
    """

    kind, flavour = "subset-population", "single-draw"
    subject = "a predictor that was learnt on the picked half"
    needed = "a subset-population certificate needs a bound on the risk by test_bound"
    fields = ("n", "n_prior", "train_loss")
    met_assumptions = (IID, LOSS, PICKED_ONLY)

    def measured_terms(self) -> Mapping[Term, str]:
        if self.fact.lhs != self.setting.risk:
            raise Refused(f"{self.needed}, and this one bounds {text(self.fact.lhs)}")
        if self.zero_one:
            raise Refused("a subset-population certificate is about a loss in [0, 1], as a posterior's mean loss is")
        self.divergence_in(self.fact)
        return {}

    def statistic_terms(self) -> Mapping[Term, str]:
        s = self.setting
        return {named(TEST_BOUND, s.unseen_loss + s.statistic("slack", s.W, *s.data, low=0)): TEST_BOUND}

    def given_statistics(self) -> tuple[str, ...]:
        return ()

    def inherited(self, parts: Sequence[Certificate], measured: Mapping[str, float]) -> dict[str, float]:
        if not parts or not all(issubclass(part.definition, SubsetTailKind) for part in parts):
            raise Refused("a subset-population certificate builds on one or more bounds on the unpicked half")
        is_measured_alike = all(getattr(parts[0], name) == measured[name] for name in self.fields)
        if len({_predictor_of(part) for part in parts}) > 1 or not is_measured_alike:
            raise Refused("a subset-population certificate and its parts must have the same measurements")
        return {TEST_BOUND: min(part.value for part in parts)}

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        if unlisted := sorted(set(parameters) - {"delta"}):
            raise Refused(f"a study pays for no choice of the parameter {unlisted[0]!s:.80}")
        return super().inputs(measured, parameters)

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        """The std is chosen by looking at the prior, and so at the unpicked half. So every std is paid for."""
        purpose = f"the step to the population, for each of {len(STDS)} stds"
        own = [for_each_of(len(STDS), Charge(purpose, charge.delta)) for charge in super().ledger(parameters)]
        shared = parts[0].definition.measuring_charges(parts[0].parameters)
        tails = [charge for part in parts for charge in part.ledger[: len(part.ledger) - len(shared)]]
        return *tails, *own, *shared

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        tails = [[f"{rounded_up(part.value)} by ", part.fact] for part in certificate.parts]
        rows = inserted(remarks, "bound", {"unpicked half": tails})
        return rows | {"kind": [[f"{cls.kind}: {certificate.parts[0].definition.subject}"]]}


def _predictor_of(part: Certificate) -> tuple[object, ...]:
    """All that tells one measured predictor from another."""
    chosen = (part.parameters.get(name) for name in (*SCALES, "delta_mc"))
    return part.kind, part.zero_one, part.n, part.n_prior, part.train_loss, part.kl, part.info_density, *chosen
