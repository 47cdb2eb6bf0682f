"""A fact that can certify a predictor that has not seen the examples."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import ClassVar

from ....derive import E, named, uniform
from ....derive.display import Remarks, text
from ....derive.kernel import Hypothesis, Param, Refused, Setting, Term, log
from ..admission import IS_IID, IS_NOT_PICKED, CertificateKind, inserted
from ..digits import printable
from ..record import SUBGROUP as SUBGROUP
from ..record import Certificate

STAKE = "stake"
IS_RULE_FIXED = "the rule that gives an example its subgroup was chosen without these examples"
_ALLOWANCE = 1e-9  # for rounding, in a check that no value rests on


def stake_of(setting: Setting) -> Param:
    return setting.param(STAKE, high=1)


def log_cost(setting: Setting, h: Hypothesis) -> Term:
    """What an example costs a gambler in the logarithm of wealth, on average, if the stake is lost with the loss."""
    return named("log_cost", E(-log(1 - stake_of(setting) * setting.loss_of(h)), uniform(setting.Z)))


def least_log_cost(mean_loss: float, stake: float) -> float:
    """The cost is convex in the loss, so it is least if all losses are equal."""
    return -math.log1p(-stake * mean_loss)


class HeldOutKind(CertificateKind):
    """A bound on the risk of one hypothesis that is fixed before the data, by its losses on them."""

    kind, flavour = "held-out", "uniform"
    subject = "one predictor that has not seen the examples"
    needed = "a held-out certificate needs a bound on the risk of one fixed hypothesis, such as clopper_pearson"
    learnt_apart = "predictor"
    fields = ("n", "n_prior", "train_loss")
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"log_cost": (0, math.inf)}
    has_posterior = False

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        return "clopper_pearson" if zero_one else "chernoff_kl"

    def measured_terms(self) -> Mapping[Term, str]:
        h = self._hypothesis()
        self.divergence_in(self.fact)
        return {self.setting.train_loss_of(h): "train_loss"}

    def statistic_terms(self) -> Mapping[Term, str]:
        """The stake is chosen from the losses, so there is no cost to measure if the fact fixes it before them."""
        is_free = stake_of(self.setting) not in self.fact.fixed
        return {log_cost(self.setting, self._hypothesis()): "log_cost"} if is_free else {}

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        """A bet's bound does not read the mean loss, so the two measurements are checked against each other."""
        if "log_cost" in measured:
            mean, cost, stake = measured["train_loss"], measured["log_cost"], parameters.get(STAKE, math.nan)
            if not 0 < stake < 1:
                raise Refused(f"log_cost is measured at a {STAKE} in (0, 1), which must be among the parameters")
            least, most = least_log_cost(mean, stake), mean * least_log_cost(1, stake)
            if not least * (1 - _ALLOWANCE) <= cost <= most * 1.001 + _ALLOWANCE:  # the cost is rounded upward
                raise Refused(f"log_cost is {cost}, but at this mean loss it must be from {least:.6g} to {most:.6g}")
        return super().inputs(measured, parameters)

    def _hypothesis(self) -> Hypothesis:
        fact, setting = self.fact, self.setting
        h = next((v for v in fact.fixed if isinstance(v, Hypothesis) and fact.lhs == setting.risk_of(v)), None)
        if h is None or h.among is not None:
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}, or covers a whole class")
        return h

    @classmethod
    def assumptions(cls, n: int) -> tuple[str, ...]:
        unseen = f"the predictor, the loss, its range and any fixed parameter have not seen the {n:,} examples"
        return IS_IID, unseen, IS_NOT_PICKED

    @classmethod
    def assumptions_of(cls, certificate: Certificate) -> tuple[str, ...]:
        """A rule that is fitted to the examples can sort them by their losses, without ever reading one."""
        *first, last = cls.assumptions(certificate.n)
        has_subgroups = SUBGROUP in certificate.details or certificate.definition.is_mean
        return (*first, IS_RULE_FIXED, last) if has_subgroups else (*first, last)

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        """It is its own baseline."""
        rows: Remarks = {"risk": [], "subgroup": []}
        if SUBGROUP in certificate.details:
            rows["risk"] = [["that within the subgroup; the bounds of all the subgroups hold at once"]]
            rows["subgroup"] = [[printable(certificate.details[SUBGROUP])]]
        return inserted(remarks, "kind", rows) | {"held-out baseline": []}
