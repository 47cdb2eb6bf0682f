"""Searches over the inputs of a compiled function."""
