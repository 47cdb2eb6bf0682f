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
    """With probability at least 1 - `delta` over the signs, the complexity on this sample is at most `upper`.

    It is a plain record, and refuses nothing.

    Attributes:
        mean: The Monte Carlo estimate.
        upper: Its upper confidence limit.
        delta: The probability with which that limit may fail.
        draws: The number of draws of the signs.
        trace_bound: The bound `kernel_rademacher`, which always holds. It is None without a kernel.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> ball = svm.rademacher(gram=np.eye(100))
        >>> round(ball.mean, 3), ball.mean < ball.upper
        (0.1, True)
    """

    mean: float
    upper: float
    delta: float
    draws: int
    trace_bound: float | None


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
    """Estimate the empirical Rademacher complexity of a kernel's ball, or of a finite class.

    One sign moves the supremum by at most 2 r_i/n, where r_i is the largest `|f(z_i)|`. By McDiarmid's lemma, which
    is cited here, the supremum is sub-Gaussian with σ = ‖r‖/n, and `hoeffding_subgaussian` gives the confidence
    term.

    Args:
        gram: The Gram matrix of the examples. Give either this or `values`.
        radius: The radius of the ball, by default 1.
        values: A table with a row for each function of the class and a column for each example.
        draws: The number of draws of the signs.
        delta: The probability with which the result may fail.
        seed: Fixes the random choices.
        max_memory: The GiB that Gram matrices may take.

    Returns:
        The estimate, and an upper confidence limit.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or the examples do not fit into `max_memory`.
        Refused: If a Gram matrix is not symmetric and positive semidefinite.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> ball = svm.rademacher(gram=np.eye(100))
        >>> round(ball.mean, 3), ball.mean < ball.upper
        (0.1, True)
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
    """With probability at least 1 - `delta`, the risk of every one of the `models` is at most its entry of `values`.

    It is a plain record, and refuses nothing.

    Attributes:
        models: The fitted copies.
        train_losses: The training error of each.
        values: The bound on the risk of each.
        delta: The probability with which any of the bounds may fail.
        bound: The id of the bound in the catalogue.

    Example:
        >>> from sklearn.svm import SVC
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> models = [SVC(kernel="poly", degree=d, gamma=1, coef0=1) for d in (1, 3)]
        >>> svm.srm(models, (X, y), vc_dims=[2, 4]).model.degree
        1
    """

    models: tuple[Any, ...]
    train_losses: tuple[float, ...]
    values: tuple[float, ...]
    delta: float
    bound: str

    @property
    def value(self) -> float:
        """The least of the bounds."""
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

    Args:
        models: The classifiers, which are left unfitted.
        data: A pair (X, y) with two classes.
        delta: The probability with which the result may fail.
        vc_dims: An upper bound on the VC dimension of each model's class, which is taken on trust.
        weights: Each model's share of `delta`. They are equal unless given.

    Returns:
        The fitted copies, with their bounds.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or a list has the wrong length.
        Refused: If the weights sum to more than 1, or a kernel is not fixed before the data.

    Example:
        >>> from sklearn.svm import SVC
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> models = [SVC(kernel="poly", degree=d, gamma=1, coef0=1) for d in (1, 3)]
        >>> svm.srm(models, (X, y), vc_dims=[2, 4]).model.degree
        1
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
