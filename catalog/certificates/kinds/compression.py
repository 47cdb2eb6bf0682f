"""A fact that can certify one network by the length of the message that it is decoded from."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import ClassVar

from ....derive import named, weight
from ....derive.display import Remarks, text
from ....derive.kernel import COUNTABLE, Hypothesis, Refused, Setting, Term, log
from ....derive.meaning import atoms
from ..admission import CertificateKind, inserted
from ..formats.prefix_code import read_word
from ..record import Certificate, Detail


class CompressionKind(CertificateKind):
    """A bound on the risk of every hypothesis of a countable class, by its training loss and its weight.

    The hypotheses are the words of a prefix-free code, and each has the weight 2^-length.
    """

    kind, flavour = "compression", "uniform"
    subject = "one network, decoded from a message"
    needed = "a compression certificate needs a bound on the risk of every word of a code, such as occam_kl"
    learnt_apart = "decoder"
    settings = "the Standard setting"  # given the examples that the decoder was learnt on
    met_assumptions = (*CertificateKind.met_assumptions, COUNTABLE)
    fields = ("n", "n_prior", "train_loss")
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"code_bits": (0, math.inf)}
    has_posterior, has_message = False, True

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        return "occam_kl"

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return setting.is_one_stream

    def measured_terms(self) -> Mapping[Term, str]:
        self.divergence_in(self.fact)
        return {self.setting.train_loss_of(self._word()): "train_loss"}

    def statistic_terms(self) -> Mapping[Term, str]:
        code_bits = named("code_bits", -log(weight(self._word())) / log(2))
        if code_bits not in set(atoms(self.fact.rhs)):
            raise Refused(f"{self.needed}, and this one does not depend on code_bits")
        return {code_bits: "code_bits"}

    def _word(self) -> Hypothesis:
        """The hypothesis whose risk is bounded. The code gives weights to it and to nothing else."""
        fact = self.fact
        weighted = [assumption.subject for assumption in fact.assumptions if assumption.kind == COUNTABLE]
        h = weighted[0] if len(weighted) == 1 else None
        if not isinstance(h, Hypothesis) or h.among is not None or h in fact.fixed:
            raise Refused(f"{self.needed}, and this one is no weighted union over the hypotheses alone")
        if fact.lhs != self.setting.risk_of(h):
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}")
        return h

    def require_evidence(self, measured: Mapping[str, float], details: Mapping[str, Detail]) -> None:
        message = details.get("message")
        read_word(message)
        if measured["code_bits"] != len(str(message)):
            raise Refused(f"code_bits is {measured['code_bits']:g}, but the message has {len(str(message))} bits")

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        length = f"{certificate.statistics['code_bits']:,.0f} bits, one word of a prefix-free code"
        return inserted(remarks, "training loss", {"message": [[length]]}) | {"also measured": []}
