"""Estimated information: f-CMI and e-CMI from repeated trainings, and the terms of SGLD's bounds."""

from .estimates import Estimate, EstimatedBound
from .report import plot
from .sgld import SGLD, Gap
from .trainings import estimate

__all__ = ["SGLD", "Estimate", "EstimatedBound", "Gap", "estimate", "plot"]
