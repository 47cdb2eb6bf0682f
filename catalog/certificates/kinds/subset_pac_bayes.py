"""A fact that can certify the loss of a posterior on the unpicked half of a supersample."""

from __future__ import annotations

from collections.abc import Mapping

from ....derive import E
from ....derive.display import text
from ....derive.kernel import Refused, Term
from ....numeric.arguments import probability
from ..admission import divergence_from
from ..budget import Charge
from .subset_tail import SubsetTailKind


class SubsetPacBayesKind(SubsetTailKind):
    """Its `train_loss` is an upper confidence limit from Monte Carlo draws, which fails with probability `delta_mc`."""

    kind, flavour = "subset-pac-bayes", "PAC-Bayes"
    subject = "a randomised predictor, learnt on the picked half"
    needed = "a subset-pac-bayes certificate needs a bound on any posterior's loss on the unpicked half"
    fields = ("n", "n_prior", "train_loss", "kl")

    def measured_terms(self) -> Mapping[Term, str]:
        setting, posterior = self.setting, self.setting.posterior()
        if self.fact.lhs != E(setting.unseen_loss, posterior):
            raise Refused(f"{self.needed}, and this one bounds {text(self.fact.lhs)}")
        loss, divergence = E(setting.train_loss, posterior), divergence_from(posterior, self.fact, setting)
        return {loss: "train_loss"} if divergence is None else {loss: "train_loss", divergence: "kl"}

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        return super().inputs(measured, {name: x for name, x in parameters.items() if name != "delta_mc"})

    @classmethod
    def measuring_charges(cls, parameters: Mapping[str, float]) -> tuple[Charge, ...]:
        return (Charge("the risk estimate's Monte Carlo error", probability("delta_mc", parameters.get("delta_mc"))),)
