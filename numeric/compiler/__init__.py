"""From the right side of a theorem to a function that rounds it to the safe side.

A verified number rests on this folder, so it imports no tactic, no printer and no search.
"""

from .backends import NUMPY, Backend, Point
from .dispatch import select
from .evaluator import Evaluator
from .inputs import Input, number, refuse_unknown, require_aligned, suggestion

__all__ = [
    "NUMPY",
    "Backend",
    "Evaluator",
    "Input",
    "Point",
    "number",
    "refuse_unknown",
    "require_aligned",
    "select",
    "suggestion",
]
