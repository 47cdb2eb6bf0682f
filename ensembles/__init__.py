"""Certificates for the weighted vote of a scikit-learn forest or bagging ensemble, on its out-of-bag examples."""

from .certification import certify_vote
from .voting import WeightedVote

__all__ = ["WeightedVote", "certify_vote"]
