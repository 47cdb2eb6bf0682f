"""The declared functions on arrays, tensors and intervals: a module for each, with all its forms in one record.

A rigorous value rests on the interval forms, so this folder is trusted.
"""

from .enclosures import float_above
from .forms import Array, Floats
from .table import forms_of

__all__ = ["Array", "Floats", "float_above", "forms_of"]
