"""Bounds for a scikit-learn SVC that the caller has trained."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..catalog import get
from ..catalog.certificates import LinearGibbsKind
from ..derive import Refused
from ..numeric.arguments import integer, positive, probability
from ..numeric.columns import column_names
from ..numeric.functions import Floats
from .agreement import neighbours, require_same_classifier
from .arguments import LabelledTable, grid, matrix, pair, signs
from .certificate import Certificate, names
from .kernels import (
    MAX_MEMORY,
    ROUNDING,
    GaussianKernel,
    PairwiseKernel,
    PrecomputedKernel,
    Scaling,
    checked_gram,
    require_room,
    unit_diagonal,
)
from .machine import KernelPredictor, Machine
from .posterior import PosteriorSearch, size_of
from .selection import OFFSETS, GridValues
from .testing import with_test

_HALVINGS, _STEPS = 30, 8  # the margins that are tried: so many halvings of margin_max, in so many steps each


@dataclass(frozen=True)
class _RebuiltSVC:
    """An SVC on the examples. Its support vectors come first among the machine's points, and the examples follow."""

    machine: Machine
    y: Floats
    diagonal: Floats
    supports: int
    predictor: KernelPredictor


def require_fixed_kernel(model: Any) -> None:
    from sklearn.svm import SVC, NuSVC

    if hasattr(model, "steps"):
        raise Refused(
            "a Pipeline's scaling is part of the kernel, and it has seen the examples; fit the scaler on other "
            "examples and pass the SVC with the scaled X, or let svm.select do so"
        )
    if hasattr(model, "cv"):
        raise Refused("a search must be paid for; pass its best_estimator_, with kernels_tried= the number of kernels")
    if not isinstance(model, SVC | NuSVC):
        raise TypeError(f"the model must be a scikit-learn SVC or NuSVC, not {type(model).__name__}")
    if model.kernel == "sigmoid" or (model.kernel == "poly" and model.coef0 < 0):
        raise Refused(
            f"this {model.kernel} kernel is not positive semidefinite, so it has no feature space; "
            "use rbf, linear, or poly with coef0 ≥ 0"
        )
    if model.kernel in ("rbf", "poly") and model.gamma == "scale":
        raise Refused(
            'gamma="scale", the default, is computed from the examples, and the kernel must be fixed before them; '
            "give gamma a number, or let svm.select choose one and pay for it"
        )


def _read(model: Any, data: LabelledTable, max_memory: float) -> _RebuiltSVC:
    """Rebuild the SVC from its attributes, and see that it is the classifier which the SVC runs."""
    require_fixed_kernel(model)
    if not hasattr(model, "support_"):
        raise ValueError("the model is not fitted; call its fit first, or use svm.select")
    if len(model.classes_) != 2:
        raise ValueError(f"the model has {len(model.classes_)} classes, and the bounds are for two")
    inputs, labels = pair(data)
    y, coef = signs(labels, model.classes_), matrix("dual_coef_", model.dual_coef_)[0]
    names = tuple(model.feature_names_in_) if hasattr(model, "feature_names_in_") else column_names(inputs)
    kernel: Any
    diagonal: Any
    if model.kernel == "precomputed" or callable(model.kernel):
        require_room(len(y), max_memory)
        if len(y) != model.shape_fit_[0]:
            raise ValueError(f"the model was fitted on {model.shape_fit_[0]} examples; pass those, not {len(y)} others")
        x, support = matrix("X", inputs, names), np.array(model.support_)
        if callable(model.kernel):
            gram, kernel = checked_gram(model.kernel(x, x)), PairwiseKernel(model.kernel, x[support])
            diagonal = kernel.diagonal
        else:
            gram, kernel, diagonal = checked_gram(x), PrecomputedKernel(support), None
        lengths, points = gram.diagonal(), x[support]
        lengths = np.concatenate([lengths[support], lengths])
    else:
        x, points = matrix("X", inputs, names), matrix("support_vectors_", model.support_vectors_).copy()
        if x.shape[1] != points.shape[1]:
            raise ValueError(f"X has {x.shape[1]} columns, and the machine was trained with {points.shape[1]}")
        kernel = _built_in_kernel(model, points)
        diagonal = unit_diagonal if isinstance(kernel, GaussianKernel) else kernel.diagonal
        lengths = np.concatenate([diagonal(points), diagonal(x)])
    intercept = float(model.intercept_[0])
    plain = KernelPredictor(model.classes_, kernel, diagonal, points.shape[1], coef, 0.0, 1.0, names)
    expansion = np.concatenate([plain.decision_function(points), plain.decision_function(x)])
    machine = Machine(np.pad(coef, (0, len(y))), intercept, expansion)

    allowance = ROUNDING * size_of(machine, lengths, 1.0) * np.sqrt(lengths + 1)
    require_same_classifier(model, np.concatenate([points, x]), machine.scores, allowance)
    if isinstance(kernel, GaussianKernel) and kernel.gamma > 0:
        near = neighbours(points, 1 / math.sqrt(kernel.gamma))
        require_same_classifier(model, near, plain.decision_function(near) + intercept, allowance.max())
    return _RebuiltSVC(machine, np.concatenate([np.sign(coef), y]), lengths, len(coef), plain)


def _built_in_kernel(model: Any, points: Floats) -> GaussianKernel | PairwiseKernel:
    from sklearn.metrics.pairwise import pairwise_kernels

    gamma = 1 / points.shape[1] if model.gamma in ("auto", "scale") else float(model.gamma)
    if model.kernel == "rbf":
        return GaussianKernel(Scaling(), points, gamma)
    options = {"metric": model.kernel, "gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    return PairwiseKernel(partial(pairwise_kernels, filter_params=True, **options), points)


def certify(
    model: Any,
    data: LabelledTable,
    *,
    delta: float = 0.05,
    kernels_tried: int = 1,
    offsets: GridValues = OFFSETS,
    test: LabelledTable | None = None,
    max_memory: float = MAX_MEMORY,
) -> Certificate:
    """The PAC-Bayes certificate of a fitted SVC on (X, y), where X is the Gram matrix if its kernel is precomputed.

    The kernel, with any scaling of X, must be one of `kernels_tried` that were fixed before the examples were seen.
    C may have been chosen in any way. A `test` pair gives the test errors, and a warning if they contradict the values.

    Args:
        model: A fitted scikit-learn `SVC` or `NuSVC`.
        data: A pair (X, y) with two classes.
        delta: The probability with which the result may fail.
        kernels_tried: The number of kernels that the model's was chosen from.
        offsets: The squares of the constant feature to try, which stands for the intercept.
        test: A pair (X, y) on which to report the test errors.
        max_memory: The GiB that Gram matrices may take.

    Returns:
        The certificate, whose predictor has the model's own decision boundary.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or the examples do not fit into `max_memory`.
        Refused: If the kernel depends on the examples or is no kernel, or the model does not match its attributes.

    Example:
        >>> from sklearn.svm import SVC
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> svm.certify(SVC(gamma=0.5).fit(X, y), (X, y)).value < 0.15
        True
    """
    delta, offsets = probability("delta", delta), grid("offsets", offsets)
    n_priors = integer("kernels_tried", kernels_tried, minimum=1) * len(offsets)
    fitted = _read(model, data, max_memory)
    posteriors = PosteriorSearch(fitted.y, fitted.diagonal, fitted.supports, delta, n_priors)
    best = posteriors.best(fitted.machine, offsets, Machine.zero(len(fitted.y)), [0.0])
    kernels = "the kernel" if kernels_tried == 1 else f"the {kernels_tried:,} kernels"
    certificate = Certificate(
        delta=delta,
        n=posteriors.n,
        n_prior=0,
        n_priors=n_priors,
        train_loss=best.train_loss,
        kl=best.kl,
        details=names(len(fitted.y)) | {"offset": best.offset, "mu": best.mu},
        assumptions=LinearGibbsKind.assumptions(
            posteriors.n, f"{kernels}, any scaling of the features and the offsets"
        ),
        predictor=fitted.predictor._around(best.mean.coef[: fitted.supports], best.mean.intercept, best.offset),
    )
    return with_test(certificate, test)


def margin_bounds(
    model: Any,
    data: LabelledTable,
    *,
    delta: float = 0.05,
    margin: float | None = None,
    margin_max: float = 1.0,
    offset: float = 1.0,
    max_memory: float = MAX_MEMORY,
) -> dict[str, float]:
    """The catalogue's margin bounds on the risk of a fitted SVC, by id. Each costs its own δ.

    `svm_margin_adaptive` picks its margin from the data. The others need a `margin` that was fixed before the data, as
    the kernel, `margin_max` and the `offset` must be. A margin is that of the weight vector scaled to length 1.

    Args:
        model: A fitted scikit-learn `SVC` or `NuSVC`.
        data: A pair (X, y) with two classes.
        delta: The probability with which the result may fail.
        margin: A margin that was fixed before the data.
        margin_max: The largest margin of the grid that the adaptive bound pays for.
        offset: The square of the constant feature, which stands for the intercept.
        max_memory: The GiB that Gram matrices may take.

    Returns:
        The value of each bound, by its id.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or the examples do not fit into `max_memory`.
        Refused: If the kernel depends on the examples or is no kernel, or the model does not match its attributes.

    Example:
        >>> from sklearn.svm import SVC
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> sorted(svm.margin_bounds(SVC(gamma=0.5).fit(X, y), (X, y), margin=0.5))
        ['svm_margin', 'svm_margin_adaptive', 'svm_margin_sharp']
    """
    delta, offset = probability("delta", delta), positive("offset", offset)
    margin_max = positive("margin_max", margin_max)
    fixed = None if margin is None else positive("margin", margin)
    fitted = _read(model, data, max_memory)
    machine, examples = fitted.machine, slice(fitted.supports, None)
    size, lengths = size_of(machine, fitted.diagonal, offset), fitted.diagonal[examples] + offset
    # Rounding is charged to the bound: the vector is taken as longer, and its scores as lower, than computed.
    norm = math.sqrt(max(machine.inner(machine, offset), 0) + ROUNDING * size**2) or 1.0
    scores = ((fitted.y * machine.scores)[examples] - ROUNDING * size * np.sqrt(lengths)) / norm
    known = {"n": len(scores), "delta": delta, "kernel_trace": float(lengths.sum()) * (1 + ROUNDING)}

    def slack(width: float) -> float:
        return float(np.maximum(width - scores, 0).sum()) * (1 + ROUNDING)

    adaptive, margins = get("svm_margin_adaptive"), margin_max / 2 ** (np.arange(_HALVINGS * _STEPS) / _STEPS)
    values = adaptive(slack_sum=[slack(m) for m in margins], margin=margins, margin_max=margin_max, **known)
    best = float(margins[np.argmin(values)])
    found = {adaptive.id: adaptive.rigorous(slack_sum=slack(best), margin=best, margin_max=margin_max, **known)}
    if fixed is None:
        return found
    return found | {
        id: get(id).rigorous(slack_sum=slack(fixed), margin=fixed, **known) for id in ("svm_margin_sharp", "svm_margin")
    }
