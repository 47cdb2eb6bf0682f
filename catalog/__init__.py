"""The named bounds, each a short derivation; comparisons and plots of them; the certificate record."""

from . import reporting
from .audit import Audit, audit
from .certificates.contradiction import ContradictionWarning
from .certificates.record import Certificate
from .certificates.verification import Verdict, load, verify
from .comparison import Comparison, Evaluation, Group, UnmetRequirement
from .comparison.ranking import compare
from .holdout import certify_losses
from .plotting.plots import plot_bounds, plot_gaps, plot_winner
from .registry import NamedBound, get, ids

__all__ = [
    "Audit",
    "Certificate",
    "Comparison",
    "ContradictionWarning",
    "Evaluation",
    "Group",
    "NamedBound",
    "UnmetRequirement",
    "Verdict",
    "audit",
    "certify_losses",
    "compare",
    "get",
    "ids",
    "load",
    "plot_bounds",
    "plot_gaps",
    "plot_winner",
    "verify",
]

reporting.install()
