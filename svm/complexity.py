"""Empirical Rademacher complexity by Monte Carlo, and model selection by structural risk minimisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..catalog import get
from ..catalog.certificates import fitted_weights
from ..numeric.arguments import integer, positive, probability
from ..numeric.functions import Floats
from .arguments import LabelledTable, matrix, pair, two_classes
from .fitted import margin_bounds, require_fixed_kernel
from .kernels import MAX_MEMORY, ROUNDING, checked_gram, require_room

_BLOCK = 256  # draws at a time


@dataclass(frozen=True)
class Rademacher:
    """With probability at least 1 - `delta` over the signs, the complexity on this sample is at most `upper`."""

    mean: float  # the estimate
    upper: float
    delta: float
    draws: int
    trace_bound: float | None  # `kernel_rademacher`, which always holds; None without a kernel


def rademacher(
    *,
    gram: Any = None,
    radius: float | None = None,
    values: Any = None,
    draws: int = 2000,
    delta: float = 0.01,
    seed: int = 0,
    max_memory: float = MAX_MEMORY,
) -> Rademacher:
    """Estimate E sup_f mean_i ε_i f(z_i), for the ball of a `radius` (by default 1) under a `gram` matrix, or for the
    finite class whose `values` have a row for each function and a column for each example.

    One sign moves the supremum by at most 2 r_i/n, where r_i is the largest |f(z_i)|. By McDiarmid's lemma, which is
    cited here, the supremum is sub-Gaussian with σ = ‖r‖/n, and `hoeffding_subgaussian` gives the confidence term.
    """
    draws, delta = integer("draws", draws, minimum=1), probability("delta", delta)
    rng = np.random.default_rng(integer("seed", seed, minimum=0))
    if (gram is None) == (values is None) or (gram is None and radius is not None):
        raise TypeError("give either gram=, with an optional radius=, or values=")
    scale, trace_bound = 1.0 if radius is None else positive("radius", radius), None
    if gram is not None:
        require_room(len(gram), max_memory)
        table = checked_gram(gram)
        reach = scale * np.sqrt(table.diagonal())
        trace = float(table.trace()) * (1 + ROUNDING)
        trace_bound = get("kernel_rademacher").rigorous(n=len(table), radius=scale, kernel_trace=trace)
    else:
        table = matrix("values", values)
        table = table - (table.max(0) / 2 + table.min(0) / 2)  # the same complexity, with the least r
        reach = abs(table).max(0)
    n = table.shape[1]

    def suprema(count: int) -> Floats:
        signs = rng.choice([-1.0, 1.0], size=(n, count))
        products = table @ signs
        largest = products.max(0) if gram is None else scale * np.sqrt((signs * products).sum(0).clip(0))
        return np.asarray(largest / n)

    mean = float(np.concatenate([suprema(min(_BLOCK, draws - j)) for j in range(0, draws, _BLOCK)]).mean())
    sigma = float(np.linalg.norm(reach)) / n * (1 + ROUNDING)
    if not sigma:
        return Rademacher(0.0, 0.0, delta, draws, trace_bound)
    # The root can magnify the rounding of a quadratic form that is nearly 0.
    padded = mean + math.sqrt(ROUNDING) * float(reach.mean())
    upper = get("hoeffding_subgaussian").rigorous(n=draws, delta=delta, train_loss=padded, sigma=sigma)
    return Rademacher(mean, upper, delta, draws, trace_bound)


@dataclass(frozen=True)
class Structure:
    """With probability at least 1 - `delta`, the risk of every one of the `models` is at most its entry of `values`."""

    models: tuple[Any, ...]  # fitted copies
    train_losses: tuple[float, ...]
    values: tuple[float, ...]
    delta: float
    bound: str  # its id in the catalogue

    @property
    def value(self) -> float:
        return min(self.values)

    @property
    def model(self) -> Any:
        """The one with the least bound."""
        return self.models[self.values.index(self.value)]


def srm(
    models: Sequence[Any],
    data: LabelledTable,
    *,
    delta: float = 0.05,
    vc_dims: Sequence[int] | None = None,
    weights: Sequence[float] | None = None,
) -> Structure:
    """Fit a copy of each model, and bound all their risks at once. The list must be fixed before the data.

    With `vc_dims`, a model is any scikit-learn classifier whose class has at most that VC dimension, and the bound is
    `srm`. Without, each is an SVC and the bound is `svm_margin_adaptive`. Model j gets the share `weights[j]` of δ.
    """
    from sklearn.base import clone

    delta, (inputs, labels) = probability("delta", delta), pair(data)
    two_classes(labels)
    if not isinstance(models, list | tuple) or not models:
        raise TypeError(f"models must be a list of one or more classifiers, not {models!r:.80}")
    shares = [1 / len(models)] * len(models) if weights is None else [positive("a weight", w) for w in weights]
    dims = None if vc_dims is None else [integer("a VC dimension", d, minimum=1) for d in vc_dims]
    for name, given in (("weights", shares), ("vc_dims", dims)):
        if given is not None and len(given) != len(models):
            raise ValueError(f"there are {len(models)} models, and {name} has {len(given)} entries")
    shares = fitted_weights(shares)
    if dims is None:
        for model in models:
            require_fixed_kernel(model)

    fitted = tuple(clone(model).fit(inputs, labels) for model in models)
    losses = tuple(float((model.predict(inputs) != labels).mean()) for model in fitted)
    if dims is None:
        id = "svm_margin_adaptive"
        values = [margin_bounds(model, data, delta=delta * w)[id] for model, w in zip(fitted, shares, strict=True)]
    else:
        id = "srm"
        values = [
            get(id).rigorous(n=len(labels), delta=delta, train_loss=math.nextafter(loss, 1), vc_dim=d, weight=w)
            for loss, d, w in zip(losses, dims, shares, strict=True)
        ]
    return Structure(fitted, losses, tuple(values), delta, id)
