"""The check that a machine rebuilt from an SVC's attributes is the classifier that the SVC runs."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ..derive import Refused
from ..numeric.functions import Floats

_NEIGHBOURS = 64


def require_same_classifier(model: Any, inputs: Floats, scores: Floats, allowance: Floats | float) -> None:
    """The rebuilt machine has these `scores` on the `inputs`, and rounding explains an `allowance` on each."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # the columns are in its order
        model_scores, model_labels = np.asarray(model.decision_function(inputs)), np.asarray(model.predict(inputs))
    gaps = abs(model_scores - scores)
    if not (gaps <= allowance).all():
        raise Refused(
            f"the model's decision_function differs by up to {gaps.max():.3g} from the machine that its attributes "
            "describe, so a bound would be about another classifier. Fit it again if gamma or a fitted attribute was "
            "set after fit. A kernel function needs the X of the fit, and must compute each value from its two rows"
        )
    is_clear = abs(scores) > 2 * allowance
    if (model_labels != model.classes_[(scores > 0).astype(int)])[is_clear].any():
        raise Refused("the model's predict does not follow the sign of its decision_function, which the bounds are for")


def neighbours(points: Floats, distance: float) -> Floats:
    """Inputs at this distance from some of the points. Two narrow kernels agree on the examples, and differ here."""
    some = points[:: -(-len(points) // _NEIGHBOURS)]
    steps = np.random.default_rng(0).normal(size=some.shape)
    return np.asarray(some + distance * steps / np.linalg.norm(steps, axis=1, keepdims=True))
