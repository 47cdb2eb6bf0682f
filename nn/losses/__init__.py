"""Bounded losses with a name, a range, a unit and a smooth stand-in for training, to be given as `loss=`."""

from . import classes
from .binary import hamming, one_logit
from .classes import top_k
from .own import custom
from .regression import absolute_error
from .tokens import next_token_error, smoothed_log_loss

__all__ = ["absolute_error", "custom", "hamming", "next_token_error", "one_logit", "smoothed_log_loss", "top_k"]

# Release 0.1.0 had a private module of this name, and a pickle may name these two of its functions.
zero_one, surrogate = classes.ZERO_ONE, classes.class_surrogate
