"""The Gaussian posterior around a machine: its exact Gibbs risk, its KL term, and the length μ that suits the bound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..numeric.functions import Floats
from .certificate import gibbs_bound
from .kernels import ROUNDING
from .machine import Machine

_STEPS, _KNOTS = 256, 40


@dataclass(frozen=True)
class Posterior:
    """N(mean, I), with the prior N(eta × the prior's machine, I). `value` is the bound before it is made rigorous."""

    value: float
    train_loss: float
    kl: float
    mu: float
    eta: float
    offset: float
    mean: Machine


@dataclass(frozen=True)
class PosteriorSearch:
    """The bound on all but the first `held` examples, with a union over `n_priors` priors."""

    y: Floats
    diagonal: Floats
    held: int
    delta: float
    n_priors: int

    @property
    def n(self) -> int:
        return len(self.y) - self.held

    def best(self, machine: Machine, offsets: Sequence[float], prior: Machine, etas: Sequence[float]) -> Posterior:
        """The multiple of the machine, the offset and the multiple of the prior that give the least bound."""
        found = (self._measure(machine, prior, *self._tune(machine, prior, etas, c), c) for c in offsets)
        return min(found, key=lambda posterior: posterior.value)

    def certified_value(self, posterior: Posterior) -> float:
        """By interval arithmetic, as its certificate would have it."""
        known = {"n": self.n, "delta": self.delta, "n_priors": self.n_priors}
        return gibbs_bound().rigorous(train_loss=posterior.train_loss, kl=posterior.kl, **known)

    def _bound(self, train_loss: Floats | float, kl: Floats | float) -> Floats:
        known = {"n": self.n, "delta": self.delta, "n_priors": self.n_priors}
        return np.asarray(gibbs_bound()(train_loss=train_loss, kl=kl, **known))

    def _margins(self, machine: Machine, offset: float) -> Floats:
        return (self.y * machine.scores / np.sqrt(self.diagonal + offset))[self.held :]

    def _tune(self, machine: Machine, prior: Machine, etas: Sequence[float], offset: float) -> tuple[float, float]:
        """A factor for the machine, and eta. The bound holds for every factor, so the search may approximate."""
        from scipy.interpolate import CubicSpline
        from scipy.special import ndtr

        if (square := machine.inner(machine, offset)) <= 0:
            return 0.0, etas[0]
        length, eta = math.sqrt(square), np.array(etas)[:, None]
        # On the machine's ray, the KL is least at the foot of the prior's mean, and is vacuous √(2n) beyond it.
        along = machine.inner(prior, offset) / length
        mu = np.maximum(eta * along, 0) + np.geomspace(0.01, 2 * math.sqrt(self.n), _STEPS)
        kl = np.maximum(mu**2 - 2 * mu * eta * along + eta**2 * prior.inner(prior, offset), 0) / 2
        knots = np.geomspace(mu.min(), mu.max(), _KNOTS)
        risks = ndtr(np.outer(-knots / length, self._margins(machine, offset))).mean(1)
        values = self._bound(CubicSpline(np.log(knots), risks)(np.log(mu)).clip(0, 1), kl)
        row, column = np.unravel_index(values.argmin(), values.shape)
        return float(mu[row, column] / length), etas[int(row)]

    def _measure(self, machine: Machine, prior: Machine, factor: float, eta: float, offset: float) -> Posterior:
        """Both measurements are moved upward by what rounding can have cost them."""
        from scipy.special import ndtr

        mean = Machine.zero(len(self.y)).plus(factor, machine)
        step, size = mean.plus(-eta, prior), size_of(mean, self.diagonal, offset)
        error = ROUNDING * size_of(step, self.diagonal, offset) * (size + eta * size_of(prior, self.diagonal, offset))
        kl = (max(step.inner(step, offset), 0) + error) / 2
        risk = min(float(ndtr(ROUNDING * size - self._margins(mean, offset)).mean()) * (1 + ROUNDING), 1.0)
        mu = math.sqrt(max(mean.inner(mean, offset), 0))
        return Posterior(float(self._bound(risk, kl)), risk, kl, mu, eta, offset, mean)


def size_of(machine: Machine, diagonal: Floats, offset: float) -> float:
    """The length that the vector would have if none of its terms cancelled. Rounding errors scale with it."""
    return float(abs(machine.coef) @ np.sqrt(diagonal) + abs(machine.intercept) / math.sqrt(offset))
