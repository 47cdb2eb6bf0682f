"""A fact that can certify one network, drawn once from a posterior."""

from __future__ import annotations

from collections.abc import Mapping

from ....derive import Fact, log_ratio
from ....derive.display import text
from ....derive.kernel import KullbackLeibler, Refused, Term
from ..admission import CertificateKind, divergence_from


class SingleDrawKind(CertificateKind):
    """A bound on the risk of the learner's one output, by its training loss and its information density."""

    kind, flavour = "single-draw", "single-draw"
    subject = "one network, drawn once from the posterior"
    needed = "a single-draw certificate needs a bound on the risk of the learner's output, such as single_draw_kl"
    further_assumptions = ("the network is the first and only draw from the final posterior",)
    fields = ("n", "n_prior", "train_loss", "info_density")

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        return "single_draw_kl"

    def measured_terms(self) -> Mapping[Term, str]:
        divergence = self.divergence_in(self.fact)
        if self.fact.lhs != self.setting.unseen_loss:
            raise Refused(f"{self.needed}, and this one bounds {text(self.fact.lhs)}")
        density = {} if divergence is None else {log_ratio(divergence.p, divergence.q): "info_density"}
        return {self.setting.train_loss: "train_loss", **density}

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        setting = cls.setting_of(fact)
        return divergence_from(setting.learner, fact, setting)
