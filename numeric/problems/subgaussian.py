"""A sub-Gaussian constant for a loss with finitely many values."""

from __future__ import annotations

import math

import numpy as np

from .arguments import NumpyArray


def subgaussian_constant(data: NumpyArray, loss: NumpyArray, ratio: float = 1.02) -> NumpyArray:
    """A σ with ψ(t) = log E exp(t (loss - E loss)) ≤ σ²t²/2 for all real t. The examples run along the first axis.

    It is an upper bound, which comes nearer to the least such σ as the ratio of the grid of t comes nearer to 1.
    """
    possible = data > 0
    deviation = np.where(possible, loss - (data * loss).sum(0), 0.0)
    reach = abs(deviation).max(0)
    x = deviation / np.where(reach > 0, reach, 1.0)
    first, last = (ratio - 1) / 8, 1 - 4 * math.log(data[possible].min())
    grid = first * ratio ** np.arange(math.ceil(math.log(last / first, ratio)) + 1)
    rates = np.concatenate([grid, -grid]).reshape(-1, *[1] * x.ndim)
    with np.errstate(over="ignore"):  # the range still gives a constant
        psi = np.log((data * np.exp(rates * x)).sum(1))
    # ψ is convex, so between two rates it lies below its chord, and a parabola's chord is this close to the parabola.
    on_grid = (2 * psi / rates[:, 0] ** 2).max(0) / (1 - (ratio - 1) ** 2 / 4)
    below_grid = (data * x**2).sum(0) * math.exp(first / 2)  # Bennett's inequality
    above_grid = 2 / grid[-1]  # ψ(t) ≤ |t|
    by_moments = reach * np.sqrt(np.maximum(np.maximum(on_grid, below_grid), above_grid)) * (1 + 1e-7)
    by_range = (np.where(possible, loss, -np.inf).max(0) - np.where(possible, loss, np.inf).min(0)) / 2
    return np.asarray(np.minimum(by_moments, by_range))
