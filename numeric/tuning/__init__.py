"""Searches over the inputs of a compiled function."""

from .grid import Grid
from .minimise import Point

__all__ = ["Grid", "Point"]
