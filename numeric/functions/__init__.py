"""The declared functions, on arrays, tensors and intervals."""

from .enclosures import float_above
from .kl_solver import Array

__all__ = ["Array", "float_above"]
