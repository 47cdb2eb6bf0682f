"""The named bounds, each a short derivation; comparisons and plots of them; the certificate record."""

from .audit import audit
from .certificates.contradiction import ContradictionWarning
from .certificates.record import Certificate
from .certificates.verification import load, verify
from .comparison.ranking import compare
from .comparison.result import Comparison
from .plotting.plots import plot_bounds, plot_gaps, plot_winner
from .registry import get, ids

__all__ = [
    "Certificate",
    "Comparison",
    "ContradictionWarning",
    "audit",
    "compare",
    "get",
    "ids",
    "load",
    "plot_bounds",
    "plot_gaps",
    "plot_winner",
    "verify",
]
