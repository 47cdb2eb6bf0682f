"""The Kullback-Leibler divergence between two Gaussians over the weights of one network."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from ...derive import Refused
from ..runtime.devices import float64_device, in_float64
from .gaussian import Gaussian, require_gaussian
from .unpriced_state import differences

_DENSITY_ROUNDING = 1e-12  # for each weight: the two log densities cancel, so their error in float64 is absolute


def kl(q: Gaussian, p: Gaussian) -> Tensor:
    """Compute KL(q ‖ p) in nats, from the parameters as they stand.

    It sums over the distinct stochastic weights. That is the divergence between the two predictors only if they
    agree on all the rest.

    Args:
        q: the posterior.
        p: the prior.

    Returns:
        A differentiable float64 scalar.

    Raises:
        TypeError: if either is not a `Gaussian`.
        ValueError: if a mean or a std is not finite.
        Refused: if the two differ in a buffer, a frozen parameter or an attribute.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> model = torch.nn.Linear(1, 1, bias=False)
        >>> round(nn.kl(nn.Gaussian(model, std=1.0), nn.Gaussian(model, std=2.0)).item(), 4)
        0.3181
    """
    require_comparable(q, p)
    prior_mean, prior_log_std, log_std = p.mean, p.log_std, q.log_std
    terms = {
        name: gaussian_kl(mean, log_std[name], prior_mean[name], prior_log_std[name]) for name, mean in q.mean.items()
    }
    return _finite_sum("KL", terms)


def log_ratio(q: Gaussian, p: Gaussian, weights: Mapping[str, Tensor]) -> Tensor:
    """log dq/dp at one value of the stochastic weights, as a float64 scalar. It refuses what `kl` refuses."""
    require_comparable(q, p)
    if weights.keys() != q.mean.keys() or any(weights[name].shape != mean.shape for name, mean in q.mean.items()):
        raise ValueError(f"weights must have the names and shapes of q.mean, got {sorted(weights)!r:.200}")
    of_q, of_p = ({name: (mean, law.log_std[name]) for name, mean in law.mean.items()} for law in (q, p))
    terms = {name: (log_density(w, *of_q[name]) - log_density(w, *of_p[name])).sum() for name, w in weights.items()}
    return _finite_sum("density", terms)


def upper_log_ratio(q: Gaussian, p: Gaussian, weights: Mapping[str, Tensor]) -> float:
    """At least log Q(cell)/P(cell), where the cell holds the real vectors that round to `weights`.

    A rounded draw comes from the law of these cells, so that is its information density. The density at the rounded
    weights is no stand-in: where a std is near the step between floats, it is too low by a share of a nat a weight.
    """
    with torch.no_grad():
        centre = float(log_ratio(q, p, weights))
        of_q, of_p = ({name: (mean, law.log_std[name]) for name, mean in law.mean.items()} for law in (q, p))
        corrections = {name: _cell_correction(weight, of_q[name], of_p[name]) for name, weight in weights.items()}
        correction = float(_finite_sum("density", corrections))
    count = sum(weight.numel() for weight in weights.values())
    return centre + correction + 1e-9 * (abs(centre) + abs(correction)) + _DENSITY_ROUNDING * count


def _cell_correction(weight: Tensor, q: tuple[Tensor, Tensor], p: tuple[Tensor, Tensor]) -> Tensor:
    """At least how far the log ratio of the cells' masses lies above the log ratio of the densities at `weight`."""
    q_z, q_shift, q_radius = _rounding_cell(weight, *q)
    p_z, p_shift, p_radius = _rounding_cell(weight, *p)
    to_middle = p_shift * (p_z - p_shift / 2) - q_shift * (q_z - q_shift / 2)
    # The ratio of the masses is at most the largest ratio of the densities, whose logarithm is a quadratic.
    curvature = (p_radius - q_radius) * (p_radius + q_radius)
    by_maximum = (p_z * p_radius - q_z * q_radius).abs() + curvature.clamp_min(0) / 2
    # Against the density at the middle, Q's mean is at most sinh(zr)/zr ≤ exp(z²r²/6), and P's at least exp(-r²/6).
    by_means = ((q_z * q_radius) ** 2 + p_radius**2) / 6
    return (to_middle + torch.minimum(by_maximum, by_means)).sum()


def _rounding_cell(weight: Tensor, mean: Tensor, log_std: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """In stds: the middle of the interval that rounds to `weight`, from the mean and from `weight`; and its radius."""
    weight = weight.to(float64_device(weight.device))
    mean, log_std = (in_float64(part).to(weight.device) for part in (mean, log_std))
    scale, infinity = torch.exp(-log_std), torch.full_like(weight, torch.inf)
    up = (weight.nextafter(infinity) - weight).double() * scale
    down = (weight - weight.nextafter(-infinity)).double() * scale
    shift = (up - down) / 4  # 0, except at a power of two
    return (weight.double() - mean) * scale + shift, shift, (up + down) / 4


def log_density(value: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    """Of each weight, in float64 and never through the density itself, which underflows."""
    value = in_float64(value)
    mean, log_std = (in_float64(part).to(value.device) for part in (mean, log_std))
    return -(((value - mean) * torch.exp(-log_std)) ** 2) / 2 - log_std - math.log(2 * math.pi) / 2


def require_comparable(q: Gaussian, p: Gaussian) -> None:
    require_gaussian("q", q)
    require_gaussian("p", p)
    if names := differences(q, p):
        raise Refused(
            f"q and p differ in state that their divergence does not price: {', '.join(names)}. It could have been "
            "fitted to the bound's data for free. Build both from one model and train only q.mean and q.log_std, or "
            "make that state a parameter that requires gradients in both."
        )


def gaussian_kl(mean: Tensor, log_std: Tensor, prior_mean: Tensor, prior_log_std: Tensor) -> Tensor:
    """½ Σ (z² + eᵗ − 1 − t), where z is the shift in units of the prior's std and t the log of the variance ratio.

    Each part is non-negative and free of the scale of σ, so nothing cancels however small σ is.
    """
    mean, log_std = in_float64(mean), in_float64(log_std)
    prior_mean, prior_log_std = (in_float64(part).to(mean.device) for part in (prior_mean, prior_log_std))
    z = (mean - prior_mean) * torch.exp(-prior_log_std)
    t = 2 * (log_std - prior_log_std)
    spread = torch.where(t.abs() < 1e-4, t**2 / 2 * (1 + t / 3 + t**2 / 12), torch.expm1(t) - t)
    return (z**2 + spread).sum() / 2


def _finite_sum(what: str, terms: Mapping[str, Tensor]) -> Tensor:
    total = torch.stack(list(terms.values())).sum()
    if not total.isfinite():
        broken = ", ".join(name for name, term in terms.items() if not term.isfinite())
        raise ValueError(f"q and p must have finite means and log_stds, but the {what} of {broken} is not finite")
    return total
