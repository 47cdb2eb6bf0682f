"""The named bounds, each a short derivation; comparisons and plots of them; the certificate record."""

from .audit import audit
from .certificate import Certificate
from .comparing import compare
from .comparison import Comparison
from .contradiction import ContradictionWarning
from .plots import plot_bounds, plot_gaps, plot_winner
from .registry import get, ids
from .verification import load, verify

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
