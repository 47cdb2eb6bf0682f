"""Which entries apply to a user's numbers, and how they rank."""

from .result import Comparison, Group

__all__ = ["Comparison", "Group"]
