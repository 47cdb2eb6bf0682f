"""Certificates, complexity estimates and model selection for kernel machines."""

from .certificate import Certificate, load
from .complexity import Rademacher, Structure, rademacher, srm
from .fitted import certify, margin_bounds
from .machine import KernelPredictor
from .selection import CrossValidation, cross_validate, select

__all__ = [
    "Certificate",
    "CrossValidation",
    "KernelPredictor",
    "Rademacher",
    "Structure",
    "certify",
    "cross_validate",
    "load",
    "margin_bounds",
    "rademacher",
    "select",
    "srm",
]
