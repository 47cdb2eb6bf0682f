"""Certificates for any predictor, from its losses on examples that it has not seen."""

from ..certificates.kinds.subgroups import MOST_SUBGROUPS
from .certifying import certify_held_out, certify_losses
from .columns import Keys, read_keys, require_aligned

__all__ = ["MOST_SUBGROUPS", "Keys", "certify_held_out", "certify_losses", "read_keys", "require_aligned"]
