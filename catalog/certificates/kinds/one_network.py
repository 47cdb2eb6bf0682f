"""Facts that can certify one deterministic network: a single draw, or a network that has not seen the data."""

from __future__ import annotations

from ....derive import Fact, Refused, log_ratio, text
from ....derive.kernel import Hypothesis, KullbackLeibler
from ..admission import CertificateKind, divergence_from


class SingleDrawKind(CertificateKind):
    """A bound on the risk of the learner's one output, by its training loss and its information density."""

    kind, flavour = "single-draw", "single-draw"
    needed = "a single-draw certificate needs a bound on the risk of the learner's output, such as single_draw_kl"
    fields = ("n", "n_prior", "train_loss", "info_density")

    def __init__(self, fact: Fact, zero_one: bool) -> None:
        setting, divergence = self.setting_of(fact), self.divergence_in(fact)
        if fact.lhs != setting.risk:
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}")
        density = {} if divergence is None else {log_ratio(divergence.p, divergence.q): "info_density"}
        super().__init__(fact, zero_one, {setting.train_loss: "train_loss", **density})

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        setting = cls.setting_of(fact)
        return divergence_from(setting.learner, fact, setting)


class HeldOutKind(CertificateKind):
    """A bound on the risk of one hypothesis that is fixed before the data, by its loss on them."""

    kind, flavour = "held-out", "uniform"
    needed = "a held-out certificate needs a bound on the risk of one fixed hypothesis, such as clopper_pearson"
    fields = ("n", "n_prior", "train_loss")
    has_posterior = False

    def __init__(self, fact: Fact, zero_one: bool) -> None:
        setting = self.setting_of(fact)
        h = next((v for v in fact.fixed if isinstance(v, Hypothesis) and fact.lhs == setting.risk_of(v)), None)
        if h is None or h.among is not None:
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}, or covers a whole class")
        if fact.finite:
            raise Refused(f"a held-out certificate has no divergence, and cannot assume {text(fact.finite[0])} finite")
        super().__init__(fact, zero_one, {setting.train_loss_of(h): "train_loss"})

    @classmethod
    def divergence_in(cls, fact: Fact) -> None:
        return None
