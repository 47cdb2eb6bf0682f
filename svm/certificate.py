"""The certificate of a kernel machine, whose record and checks stand with those of every other certificate."""

from __future__ import annotations

import os

from .. import catalog
from ..catalog.certificates import SVM_FORMAT, Detail, GridPoint, LinearGibbsKind, admitted, standard_fact
from ..catalog.certificates.kernel_machine import Certificate as Certificate
from ..derive.kernel import MOST_WORK
from ..numeric.compiler import Evaluator
from ..numeric.files import read_json

Candidate = GridPoint  # its name in the pickles of release 0.1.0


def names(examples: int) -> dict[str, Detail]:
    """What a certificate calls its loss, its model and its data."""
    return {"loss": "0-1 loss", "model": "a support vector machine", "data": f"a table of {examples:,} examples"}


def gibbs_bound() -> Evaluator:
    """The theorem behind a certificate's value, to compare candidates by."""
    return admitted(LinearGibbsKind, standard_fact("linear_gibbs"), True).bound


def load(path: str | os.PathLike[str], *, work: int | None = MOST_WORK) -> Certificate:
    """Open the saved certificate of a kernel machine, once it has been verified as by `catalog.load`.

    Args:
        path: The JSON file.
        work: The limit on work, as in `catalog.verify`.

    Returns:
        The certificate. It has no predictor.

    Raises:
        ValueError: If the file cannot be read, or is not a kernel machine's certificate.
        Refused: If its values do not follow from its measurements.

    Example:
        >>> from genbounds import svm
        >>> certificate = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
        >>> certificate.save("svm.json")
        >>> svm.load("svm.json") == certificate
        True
    """
    data = read_json(path)
    if not isinstance(data, dict) or data.get("format") != SVM_FORMAT:
        raise ValueError(f'{path} is not a kernel machine\'s certificate: it must have "format": "{SVM_FORMAT}"')
    certificate = catalog.load(path, work=work)
    assert isinstance(certificate, Certificate)
    return certificate
