"""A fact that can certify a network that has not seen the examples."""

from __future__ import annotations

from collections.abc import Mapping

from ....derive.display import Remarks, text
from ....derive.kernel import Hypothesis, Refused, Term
from ..admission import CertificateKind
from ..record import Certificate


class HeldOutKind(CertificateKind):
    """A bound on the risk of one hypothesis that is fixed before the data, by its loss on them."""

    kind, flavour = "held-out", "uniform"
    subject = "one network that has not seen the examples"
    needed = "a held-out certificate needs a bound on the risk of one fixed hypothesis, such as clopper_pearson"
    learnt_apart = "network"
    fields = ("n", "n_prior", "train_loss")
    has_posterior = False

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        return "clopper_pearson" if zero_one else "chernoff_kl"

    def measured_terms(self) -> Mapping[Term, str]:
        fact, setting = self.fact, self.setting
        h = next((v for v in fact.fixed if isinstance(v, Hypothesis) and fact.lhs == setting.risk_of(v)), None)
        if h is None or h.among is not None:
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}, or covers a whole class")
        self.divergence_in(fact)
        return {setting.train_loss_of(h): "train_loss"}

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        """It is its own baseline."""
        return remarks | {"held-out baseline": []}
