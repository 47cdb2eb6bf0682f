"""From the right side of a fact to a function that rounds it to the safe side."""

from .backends import NUMPY, Backend, select
from .inputs import Input, number, refuse_unknown, require_aligned, suggestion

__all__ = ["NUMPY", "Backend", "Input", "number", "refuse_unknown", "require_aligned", "select", "suggestion"]
