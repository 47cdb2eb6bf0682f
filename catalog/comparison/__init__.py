"""Which entries apply to a user's numbers, and how they rank."""

from .evaluation import Evaluation
from .profiles import is_interpolating
from .result import Comparison, Group
from .unmet import UnmetRequirement

__all__ = ["Comparison", "Evaluation", "Group", "UnmetRequirement", "is_interpolating"]
