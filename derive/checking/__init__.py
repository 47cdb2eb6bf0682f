"""Finite worlds, in which the steps of a derivation are evaluated. They share no arithmetic with `numeric`."""
