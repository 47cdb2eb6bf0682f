"""Finite worlds, in which the steps of a derivation are evaluated. They share no arithmetic with `numeric`."""

from .labelled_arrays import Inexpressible, Table, combine, weighted
from .refuting import Checks, Counterexample, check_step

__all__ = ["Checks", "Counterexample", "Inexpressible", "Table", "check_step", "combine", "weighted"]
