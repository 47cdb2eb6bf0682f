"""Facts as vectorised functions of floats, numpy arrays and torch tensors; finite problems to test them on."""

from .bound import Bound, compile
from .compiler import Input
from .estimators import plug_in_information
from .inverses import kl_low, kl_up
from .problems import FiniteProblem, SubsetProblem
from .refutation import Claim, Refutation, SearchResult, assert_no_counterexample, search_counterexample
from .tuning import Grid
from .tuning.solving import FixedParameterWarning

__all__ = [
    "Bound",
    "Claim",
    "FiniteProblem",
    "FixedParameterWarning",
    "Grid",
    "Input",
    "Refutation",
    "SearchResult",
    "SubsetProblem",
    "assert_no_counterexample",
    "compile",
    "kl_low",
    "kl_up",
    "plug_in_information",
    "search_counterexample",
]
