"""Learning problems so small that their losses and information measures are found by enumeration."""

from .problem import FiniteProblem
from .subset import SubsetProblem

__all__ = ["FiniteProblem", "SubsetProblem"]
