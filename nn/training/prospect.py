"""What a posterior stands to gain over its prior, judged from the first few batches of its training.

A posterior that spends K nats moves √(2K) of the prior's stds, so to first order it lowers the risk by at most that
times the length of the gradient in those units. Around a well-trained prior no K pays, and training can stop at once.
"""

from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ...catalog.planning import Plan
from ..data.examples import Examples
from ..laws.gaussian import placement, private_copy
from ..losses.base import BoundedLoss
from ..runtime.randomness import Stream
from .posterior import PosteriorCandidate

_FEWEST_BATCHES, _MOST_BATCHES = 4, 16
_DOUBT = 0.5  # the share of the noise in the mean gradient that is taken for signal, to err towards training
_LEAST_GAIN, _LEAST_SHARE = 1e-4, 0.002  # a gain must exceed the first, and that share of the bound on top


def may_gain(
    prior: PosteriorCandidate, examples: Examples, plan: Plan, batch_size: int, stream: Stream, loss: BoundedLoss
) -> bool:
    """Whether to train on from `prior`. An epoch of very few batches shows too little, and is cheap to train."""
    if examples.count_batches(batch_size) < _FEWEST_BATCHES:
        return True
    slope = _slope_of_risk(prior, examples, batch_size, stream, loss)
    if not np.isfinite(slope):
        return True
    nats = np.concatenate([[0], np.geomspace(0.01, len(examples), 60)])
    risks = np.maximum(prior.risk - slope * np.sqrt(2 * nats), 0)
    bounds = plan.bound(n=len(examples), kl=nats, train_loss=risks)
    return bool(bounds[0] - bounds.min() > _LEAST_GAIN + _LEAST_SHARE * bounds[0])


def _slope_of_risk(
    prior: PosteriorCandidate, examples: Examples, batch_size: int, stream: Stream, loss: BoundedLoss
) -> float:
    """The length of the surrogate risk's gradient at the prior, in units where the KL is half a squared length."""
    q = private_copy(prior.p)
    device, _ = placement(q)
    means, log_stds = list(q.mean.values()), list(q.log_std.values())
    units: list[Tensor | float] = [log_std.detach().exp() for log_std in log_stds]
    units += [(2 * mean.numel() / log_std.numel()) ** -0.5 for mean, log_std in zip(means, log_stds, strict=True)]

    total, squares, count = torch.zeros(()), torch.zeros(()), 0
    with stream.as_global(device):
        for x, y in islice(examples.batches(batch_size, device, (stream / "order").generator()), _MOST_BATCHES):
            risk = loss.surrogate_losses(q(x), y).mean()
            slopes = torch.autograd.grad(risk, means + log_stds, materialize_grads=True)
            gradient = torch.cat([(slope * unit).flatten() for slope, unit in zip(slopes, units, strict=True)])
            total, squares, count = total + gradient, squares + gradient.square().sum(), count + 1
    square_of_total, total_of_squares = torch.stack([total.square().sum(), squares]).cpu().tolist()

    # Products of different batches hold no noise on average, whereas the squared length of their mean does.
    signal = (square_of_total - total_of_squares) / (count * (count - 1))
    noise = square_of_total / count**2 - signal
    return float(np.sqrt(np.maximum(signal + _DOUBT * noise, 0)))
