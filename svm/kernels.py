"""The kernels that a search tries: Gaussian ones of several widths, or the one of a given Gram matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..derive import Refused
from ..numeric.arguments import one_of, positive
from ..numeric.functions import Floats
from .arguments import matrix

__all__ = ["require_room"]

SCALINGS = ("standard", "log", "none")
MAX_MEMORY = 4.0  # GiB
ROUNDING = 1e-10  # an allowance for the error in k(x, x′), and in sums of such terms, relative to ‖φ(x)‖ ‖φ(x′)‖
_MATRICES = 3  # the distances, one kernel, and the part of it that a solver works on
_WIDTH_SAMPLE = 500
_BLOCK = 256


def require_room(rows: int, max_memory: float) -> None:
    """Call this before the first n × n matrix is made."""
    room = positive("max_memory", max_memory) * 2**30 / (_MATRICES * 8)
    if rows**2 > room:
        raise ValueError(
            f"{rows:,} examples need {max_memory * rows**2 / room:.3g} GiB for their Gram matrices, and the limit is "
            f"{max_memory:g} GiB; use at most {int(room**0.5):,} of them, drawn at random, or raise max_memory "
            "(--max-memory)"
        )


def checked_gram(values: Any) -> Floats:
    """A matrix that is no kernel's has no feature space, and its 'squared norms' could understate any complexity."""
    from scipy.linalg.lapack import dpotrf

    gram = matrix("the Gram matrix", values)
    if gram.shape[0] != gram.shape[1]:
        raise ValueError(f"the Gram matrix must be square, not of shape {gram.shape}")
    repair = "so it is not the Gram matrix of a kernel; if it should be, compute it in float64"
    lengths = np.sqrt(np.abs(gram.diagonal()))
    if any((abs(row - gram[:, i]) > ROUNDING * lengths[i] * lengths).any() for i, row in enumerate(gram)):
        raise Refused(f"the matrix is not symmetric, {repair}")
    lifted = np.array(gram.T, order="F")
    np.fill_diagonal(lifted, gram.diagonal() * (1 + ROUNDING / 2) + np.finfo(float).tiny)
    if dpotrf(lifted, overwrite_a=True, clean=False)[1]:
        raise Refused(f"the matrix is not positive semidefinite, {repair}")
    return gram


@dataclass(frozen=True)
class Scaling:
    """A map of each feature: a logarithm if there is a `knee`, and then a shift and a stretch."""

    knee: Floats | None = None
    centre: Floats | float = 0.0
    factor: Floats | float = 1.0

    def __call__(self, x: Floats) -> Floats:
        # A logarithm that takes zeros and signs, and does not depend on the unit of measurement.
        compressed = x if self.knee is None else np.arcsinh(x / self.knee)
        return (compressed - self.centre) * self.factor


def fit_scaling(scaling: str, held_out: Floats, indicators: Sequence[int] = ()) -> Scaling:
    """A map of the features that depends on the held-out examples alone."""
    one_of("scaling", scaling, SCALINGS)
    knee = None
    if scaling == "log":
        knee = np.array([np.quantile(abs(x[x != 0]), 0.05) if x.any() else 1.0 for x in held_out.T])
    with np.errstate(all="ignore"):  # an overflow is reported where the distances are taken
        compressed = Scaling(knee)(held_out)
        # A feature that is constant here has no scale to learn, so it is left out.
        varies = np.ptp(held_out, axis=0) > 0
        factor = np.ones(len(varies)) if scaling == "none" else np.where(varies, 1 / compressed.std(0), 0.0)
        # Standardised, the indicators of one column's rare categories would outweigh all other features.
        factor[list(indicators)] = 1.0
        return Scaling(knee, compressed.mean(0), factor)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    # The faster ‖a‖² + ‖b‖² - 2⟨a, b⟩ cancels for far-out points, and the result is then not a kernel.
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(a, b, "sqeuclidean"))


@dataclass(frozen=True)
class GaussianKernel:
    """k(x, x′) = exp(-gamma ‖s(x) - s(x′)‖²) after a scaling s, between new inputs and the `points`."""

    scale: Scaling
    points: Floats  # already scaled
    gamma: float

    def __call__(self, inputs: Floats) -> Floats:
        return np.exp(-self.gamma * _squared_distances(self.scale(inputs), self.points))


def unit_diagonal(inputs: Floats) -> Floats:
    """k(x, x) of a Gaussian kernel."""
    return np.ones(len(inputs))


@dataclass(frozen=True)
class PairwiseKernel:
    """A kernel that is a `function` of two tables, between new inputs and the `points`."""

    function: Callable[[Floats, Floats], Floats]
    points: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return self.function(inputs, self.points)

    def diagonal(self, inputs: Floats) -> Floats:
        blocks = (inputs[start : start + _BLOCK] for start in range(0, len(inputs), _BLOCK))
        return np.concatenate([np.diagonal(self.function(block, block)) for block in blocks])


@dataclass(frozen=True)
class PrecomputedKernel:
    """A new input is its row of kernel values with the examples, and the support vectors are at these `places`."""

    places: NDArray[np.intp]

    def __call__(self, rows: Floats) -> Floats:
        return rows[:, self.places]


class GaussianFamily:
    """Gaussian kernels on one set of examples, of which only the first `held` shape the kernels.

    A width is a multiple of the median distance between those examples.
    """

    def __init__(self, inputs: Floats, held: int, scaling: str, indicators: Sequence[int] = ()) -> None:
        self.scale = fit_scaling(scaling, inputs[:held], indicators)
        with np.errstate(all="ignore"):
            self.points = self.scale(inputs)
            if not np.isfinite(4 * (self.points**2).sum(1)).all():
                raise ValueError("the features are so large that their distances overflow; rescale them")
        sample = self.points[: min(held, _WIDTH_SAMPLE)]
        among = _squared_distances(sample, sample)
        apart = among[among > 0]
        self.unit = float(np.median(apart)) if apart.size else 1.0
        self.diagonal = np.ones(len(inputs))
        self._distances = np.empty((len(inputs), 0))

    def gamma(self, width: float) -> float:
        return 1 / (2 * width**2 * self.unit)

    def columns(self, width: float, count: int) -> Floats:
        """The first `count` columns of the Gram matrix."""
        if self._distances.shape[1] < count:
            self._distances = _squared_distances(self.points, self.points[:count])
        gram = self._distances[:, :count] * -self.gamma(width)
        return np.exp(gram, out=gram)

    def kernel(self, width: float, support: Any) -> Callable[[Floats], Floats]:
        return GaussianKernel(self.scale, self.points[support], self.gamma(width))


class GivenFamily:
    """The one kernel of a Gram matrix, with the examples taken in `order`. It has no width."""

    def __init__(self, gram: Floats, order: Any) -> None:
        self._gram, self._order, self.diagonal = gram, order, gram.diagonal()[order]

    def columns(self, width: float, count: int) -> Floats:
        return np.asarray(self._gram[np.ix_(self._order, self._order[:count])])

    def kernel(self, width: float, support: Any) -> Callable[[Floats], Floats]:
        return PrecomputedKernel(self._order[support])
