"""For each kind of certificate, one class that says how to learn and how to measure."""

from collections.abc import Mapping, Sequence

from ....catalog import Certificate
from ....catalog.certificates import (
    CertificateKind,
    CompressionKind,
    HeldOutKind,
    PacBayesKind,
    RecursiveKind,
    SingleDrawKind,
)
from ....catalog.planning import Plan
from .base import KindProcedure
from .compression import CompressionProcedure
from .one_network import HeldOutProcedure, SingleDrawProcedure
from .pac_bayes import PacBayesProcedure
from .recursive import RecursiveProcedure

__all__ = ["KindProcedure", "held_out_plan_of", "is_held_out", "is_pac_bayes_or_best", "procedure_for"]

_PROCEDURES: Mapping[type[CertificateKind], type[KindProcedure]] = {
    PacBayesKind: PacBayesProcedure,
    SingleDrawKind: SingleDrawProcedure,
    HeldOutKind: HeldOutProcedure,
    RecursiveKind: RecursiveProcedure,
    CompressionKind: CompressionProcedure,
}


def procedure_for(plans: Sequence[Plan]) -> KindProcedure:
    """The procedure of a candidate with these stages, whose kind is that of its last stage."""
    return _PROCEDURES[plans[-1].definition](plans)


def is_held_out(kind: str) -> bool:
    """Whether a plan or a certificate of this kind tests one network on unseen examples, groups or subgroups."""
    return kind.startswith(HeldOutKind.kind)


def held_out_plan_of(certificate: Certificate) -> Plan:
    """The plan to measure it again by. A bet's stake may follow the losses, so it is chosen anew."""
    if certificate.kind == HeldOutKind.kind and not certificate.statistics:
        return Plan.of(certificate)
    return Plan(None, certificate.delta, zero_one=certificate.zero_one, kind=HeldOutKind.kind)


def is_pac_bayes_or_best(kind: object) -> bool:
    """Whether the argument `kind` asks for a PAC-Bayes certificate, by name, by default or as a part of "best"."""
    return kind in (None, PacBayesKind.kind, "best")
