"""Estimating the loss of a randomised network."""
