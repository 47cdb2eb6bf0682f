"""Plots of the entries against an input, or against an exact gap."""
