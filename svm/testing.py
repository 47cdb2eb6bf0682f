"""What a test set says about a predictor. These are estimates, and no part of a certificate's theorem."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..catalog.certificates import warn_if_contradicted
from .arguments import LabelledTable, pair, signs
from .certificate import Certificate
from .machine import KernelPredictor


def error_on(predictor: KernelPredictor, test: LabelledTable) -> float:
    """Of the deterministic classifier."""
    inputs, labels = pair(test, "test")
    return float(((predictor.decision_function(inputs) > 0) != (signs(labels, predictor.classes) > 0)).mean())


def with_test(certificate: Certificate, test: LabelledTable | None) -> Certificate:
    """The certificate with its predictor's losses on `test`, and a warning if they contradict it."""
    predictor = certificate.predictor
    if test is None or predictor is None:
        return certificate
    inputs, labels = pair(test, "test")
    gibbs_loss = None
    if predictor._diagonal is not None:  # the rows of a Gram matrix lack k(x, x)
        chance = predictor.probability(inputs)
        gibbs_loss = float(np.where(signs(labels, predictor.classes) > 0, 1 - chance, chance).mean())
    tested = replace(certificate, test_error=error_on(predictor, test), gibbs_test_error=gibbs_loss, n_test=len(labels))
    warn_if_contradicted(tested, stacklevel=3)
    return tested
