"""Gaussian laws over a module's weights, and their divergences."""
