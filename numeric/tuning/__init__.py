"""Searches over the inputs of a compiled function. Whatever they find is evaluated and checked, so none is trusted."""

from ..compiler import Point
from .grid import Grid

__all__ = ["Grid", "Point"]
