"""The search for the two stds. It may look at anything, as the budget pays for every pair that it can return."""

import math

import torch
from torch.nn import Module

from ...catalog.certificates import STDS, WIDENINGS, StudyBudget
from ..data.examples import Examples
from ..estimation.losses import LossFunction
from ..estimation.risk import mean_loss
from ..laws.divergence import gaussian_kl
from ..laws.gaussian import Gaussian, placement, stochastic_parameters
from ..runtime.devices import evaluating, in_float64
from ..runtime.randomness import Stream
from .rates import forecast

_PILOT_EXAMPLES, _PILOT_DRAWS = 1536, 12


def isotropic(network: Module, std: float) -> Gaussian:
    """With one number for all the weights, which is faster to sample than one for each."""
    return Gaussian(network, {name: w.new_tensor(std) for name, w in stochastic_parameters(network).items()})


def choose_stds(
    trained: Module, centre: Module, picked: Examples, loss: LossFunction, budget: StudyBudget, stream: Stream
) -> tuple[float, float]:
    """The stds of the posterior around `trained` and of the prior around `centre`, by a rough forecast of the bound."""
    n, weights = len(picked), stochastic_parameters(trained)
    size = sum(weight.numel() for weight in weights.values())
    with torch.no_grad():
        squares = sum(float(in_float64(w - centre.get_parameter(name)).square().sum()) for name, w in weights.items())
    shift = math.sqrt(squares / size)
    pilot = picked.take(slice(_PILOT_EXAMPLES))

    best, least = (STDS[0], STDS[0]), math.inf
    for std in reversed(STDS):
        prior_std = min((std * w for w in WIDENINGS), key=lambda wider: abs(wider - math.hypot(std, shift)))
        one_weight = torch.tensor([shift, math.log(std), 0, math.log(prior_std)], dtype=torch.float64)
        kl = size * float(gaussian_kl(*one_weight))
        if kl > n:  # vacuous at any loss
            continue
        noisy_loss = _rough_loss(isotropic(trained, std), pilot, loss, stream)
        if (value := forecast(budget, n, noisy_loss, kl)) < least:
            best, least = (std, prior_std), value
        if kl < 1 or forecast(budget, n, noisy_loss, 0.0) >= least:  # more noise has nothing left to gain
            break
    return best


def _rough_loss(q: Gaussian, pilot: Examples, loss: LossFunction, stream: Stream) -> float:
    """Every std gets the same noise, so that their comparison is steadier than each value."""
    device, _ = placement(q)
    generator = stream.generator(device)
    with evaluating(device):
        return mean_loss(lambda x: q(x, generator=generator), pilot, loss, -(-len(pilot) // _PILOT_DRAWS), device)
