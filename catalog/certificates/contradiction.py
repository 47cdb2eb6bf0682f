"""The warning that a test set contradicts a certificate."""

from __future__ import annotations

import warnings

from .record import Certificate


class ContradictionWarning(UserWarning):
    """The test error is too high for the certified value to be true.

    One of the certificate's assumptions is then likely broken. The message names the usual causes.

    Example:
        >>> import warnings
        >>> from genbounds import catalog
        >>> with warnings.catch_warnings():
        ...     warnings.simplefilter("error", catalog.ContradictionWarning)  # stop, in place of a warning
        ...     warnings.filters[0][2].__name__
        'ContradictionWarning'
    """


def warn_if_contradicted(certificate: Certificate, stacklevel: int = 2) -> None:
    """`stacklevel` counts from the caller, so that by default the warning points at whoever called that."""
    if message := certificate.contradiction:
        warnings.warn(message, ContradictionWarning, stacklevel=stacklevel + 1)
