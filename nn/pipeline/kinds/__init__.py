"""For each kind of certificate, one class that says how to learn and how to measure."""

from collections.abc import Mapping, Sequence

from ....catalog.certificates import CertificateKind, HeldOutKind, PacBayesKind, RecursiveKind, SingleDrawKind
from ....catalog.planning import Plan
from .base import KindProcedure
from .one_network import HeldOutProcedure, SingleDrawProcedure
from .pac_bayes import PacBayesProcedure
from .recursive import RecursiveProcedure

__all__ = ["KindProcedure", "is_pac_bayes_or_best", "procedure_for"]

_PROCEDURES: Mapping[type[CertificateKind], type[KindProcedure]] = {
    PacBayesKind: PacBayesProcedure,
    SingleDrawKind: SingleDrawProcedure,
    HeldOutKind: HeldOutProcedure,
    RecursiveKind: RecursiveProcedure,
}


def procedure_for(plans: Sequence[Plan]) -> KindProcedure:
    """The procedure of a candidate with these stages, whose kind is that of its last stage."""
    return _PROCEDURES[plans[-1].definition](plans)


def is_pac_bayes_or_best(kind: object) -> bool:
    """Whether the argument `kind` asks for a PAC-Bayes certificate, by name, by default or as a part of "best"."""
    return kind in (None, PacBayesKind.kind, "best")
