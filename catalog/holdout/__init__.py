"""Certificates for any predictor, from its losses on examples that it has not seen."""

from .certifying import certify_held_out, certify_losses
from .columns import Keys, read_keys, read_subgroups, require_aligned

__all__ = ["Keys", "certify_held_out", "certify_losses", "read_keys", "read_subgroups", "require_aligned"]
