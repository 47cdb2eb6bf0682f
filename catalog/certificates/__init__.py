"""The certificate: how it is planned, issued, stored and verified."""

from .admission import CertificateKind, Charge
from .budget import equal_share
from .contradiction import contradiction, warn_if_contradicted
from .issuing import best_of
from .kinds.one_network import HeldOutKind, SingleDrawKind
from .kinds.pac_bayes import PacBayesKind
from .kinds.recursive import RecursiveKind
from .record import Detail, confidence, rounded_up
from .verification import TOLERANCE, Verdict

__all__ = [
    "TOLERANCE",
    "CertificateKind",
    "Charge",
    "Detail",
    "HeldOutKind",
    "PacBayesKind",
    "RecursiveKind",
    "SingleDrawKind",
    "Verdict",
    "best_of",
    "confidence",
    "contradiction",
    "equal_share",
    "rounded_up",
    "warn_if_contradicted",
]
