"""Facts as vectorised functions of floats, numpy arrays and torch tensors; finite problems to test them on."""

from .bound import Bound, compile
from .estimators import plug_in_information
from .functions.inverses import kl_low, kl_up
from .problems import FiniteProblem
from .refutation import Claim, assert_no_counterexample, search_counterexample
from .tuning.solving import FixedParameterWarning

__all__ = [
    "Bound",
    "Claim",
    "FiniteProblem",
    "FixedParameterWarning",
    "assert_no_counterexample",
    "compile",
    "kl_low",
    "kl_up",
    "plug_in_information",
    "search_counterexample",
]
