"""Check a stored certificate: replay its steps through the kernel, and compute its numbers again."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...derive.kernel import MOST_WORK, Refused, TooMuchWork, limited
from ...numeric.files import read_json
from . import kernel_machine, record
from .formats import general, study, svm
from .formats.fields import require_version
from .record import Certificate

# For each format, its versions and its reader.
_FORMATS: dict[str, tuple[tuple[int, ...], Callable[[dict[str, Any]], Certificate]]] = {
    record.FORMAT: (general.VERSIONS, general.read),
    kernel_machine.FORMAT: (svm.VERSIONS, svm.read),
    study.FORMAT: (study.VERSIONS, study.read),
}


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true if the certificate is valid, and it refuses nothing.

    Attributes:
        certificate: The certificate, if it is valid.
        reason: What does not add up, if it is not.

    Example:
        >>> from genbounds import catalog, svm
        >>> svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0).save("svm.json")
        >>> verdict = catalog.verify("svm.json")
        >>> bool(verdict), round(verdict.value, 3), verdict.reason
        (True, 0.156, None)
    """

    certificate: Certificate | None
    reason: str | None = None

    @property
    def valid(self) -> bool:
        """Whether the value follows from the measurements."""
        return self.certificate is not None

    @property
    def value(self) -> float | None:
        """The certified value, or None if the certificate is not valid."""
        return None if self.certificate is None else self.certificate.value

    @property
    def contradiction(self) -> str | None:
        """A message if the value follows from the measurements, and yet the test data in the file contradicts it."""
        return None if self.certificate is None else self.certificate.contradiction

    def __bool__(self) -> bool:
        return self.valid


def verify(path: str | os.PathLike[str], *, allow_assumed: bool = False, work: int | None = MOST_WORK) -> Verdict:
    """Check that the value of a saved certificate follows from its measurements.

    The measurements themselves are taken on trust, since the file holds neither the model nor the data.

    Args:
        path: The JSON file of a network's certificate, of an SVM's, or of a random-subset study.
        allow_assumed: Whether to accept a certificate that rests on an assumed lemma, which can state anything.
        work: The limit on work, in about one unit for each call of a function. None sets no limit.

    Returns:
        The verdict. A certificate that takes more than `work` to check is not valid.

    Raises:
        ValueError: If the file cannot be read, is no certificate, or has a version that is not known.

    Example:
        >>> import json, pathlib
        >>> from genbounds import catalog, svm
        >>> stored = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0).to_dict()
        >>> _ = pathlib.Path("altered.json").write_text(json.dumps(stored | {"value": 0.1}))
        >>> catalog.verify("altered.json").reason
        'the stored value is 0.1, but the steps and measurements give 0.15...'
    """
    data = read_json(path)
    name = data.get("format") if isinstance(data, dict) else None
    if not isinstance(name, str) or name not in _FORMATS:
        known = " or ".join(f'"{format}"' for format in _FORMATS)
        raise ValueError(f'{path} is not a certificate: it must be a JSON object whose "format" is {known}')
    versions, read = _FORMATS[name]
    require_version(path, data, versions)
    try:
        with limited(work):
            return _verdict(data, read, allow_assumed)
    except TooMuchWork as error:
        return Verdict(None, f"{error}. The command takes --work")


def _verdict(data: dict[str, Any], read: Callable[[dict[str, Any]], Certificate], allow_assumed: bool) -> Verdict:
    try:
        certificate = read(data)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        return Verdict(None, str(error))
    listed = data.get("assumed", [])
    if listed != list(certificate.assumed):
        return Verdict(None, f"it lists {listed!r:.80} as assumed, but its steps assume {list(certificate.assumed)}")
    if certificate.assumed and not allow_assumed:
        lemmas = "; ".join(certificate.assumed_statements)
        way_on = "If you accept that, verify it with allow_assumed=True, or --allow-assumed"
        return Verdict(None, f"its value follows only by assuming {lemmas}. {way_on}")
    return Verdict(certificate)


def load(path: str | os.PathLike[str], *, work: int | None = MOST_WORK) -> Certificate:
    """Open a saved certificate, once it has been verified.

    Args:
        path: The JSON file of a network's certificate, of an SVM's, or of a random-subset study.
        work: The limit on work, as in `verify`.

    Returns:
        The certificate. It has no predictor, and it prints any lemma that it assumes.

    Raises:
        ValueError: If the file cannot be read, is no certificate, or has a version that is not known.
        Refused: If the certificate is not valid.

    Example:
        >>> from genbounds import catalog, svm
        >>> svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0).save("svm.json")
        >>> catalog.load("svm.json")
        <Certificate: Gibbs risk ≤ 0.15... with probability at least 0.95>
    """
    verdict = verify(path, allow_assumed=True, work=work)
    if verdict.certificate is None:
        raise Refused(f"{path} is not a valid certificate: {verdict.reason}")
    return verdict.certificate
