"""Check a stored certificate of a kernel machine: derive its theorem again, and compute its numbers again."""

from __future__ import annotations

import math
import os
from dataclasses import fields
from typing import Any

from .. import catalog
from ..catalog.certificates import TOLERANCE, Detail, Verdict
from ..derive import Refused
from ..numeric.files import read_json
from .arguments import integer, positive
from .certificate import FORMAT, MEASURED, VERSION, Candidate, Certificate

MOST_EXAMPLES = 2**53
MOST_BASELINE_EXAMPLES = 10**6  # its cost grows with n, and the Gram matrix of so many examples would take 8 TB
MOST_PRIORS = 10**100
MOST_NOTES = 100_000  # entries of each list

_NOTES = {"details": dict, "candidates": list, "assumptions": list, "ledger": list}
_COMPUTED = ("value", "deterministic_value", "baseline")


def load(path: str | os.PathLike[str]) -> Certificate:
    """A saved certificate, once its values are seen to follow from its measurements. It has no predictor.

    The measurements themselves are taken on trust, since the file holds neither the model nor the data.
    """
    data = _read(path)
    try:
        return _recompute(data)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise Refused(f"{path} is not a valid certificate: {error}") from error


def verify_either(path: str | os.PathLike[str], *, allow_assumed: bool = False) -> Verdict:
    """`catalog.verify`, for the certificate of a network or of a kernel machine."""
    if not _is_ours(read_json(path)):
        return catalog.verify(path, allow_assumed=allow_assumed)
    data = _read(path)
    try:
        return Verdict(_recompute(data))  # type: ignore[arg-type]  # a verdict reads only the value
    except (ValueError, TypeError, ArithmeticError) as error:
        return Verdict(None, str(error))


def _is_ours(data: Any) -> bool:
    return isinstance(data, dict) and data.get("format") == FORMAT


def _read(path: str | os.PathLike[str]) -> Any:
    if not _is_ours(data := read_json(path)):
        raise ValueError(f'{path} is not a kernel machine\'s certificate: it must have "format": "{FORMAT}"')
    if data.get("version") != VERSION or isinstance(data["version"], bool):
        raise ValueError(f"{path} has format version {data.get('version')!r:.20}, and this genbounds reads {VERSION}")
    return data


def _recompute(data: dict[str, Any]) -> Certificate:
    """The derivation is not the file's, so the work is three evaluations, on numbers that are checked first."""
    for name in (*_COMPUTED, *MEASURED, "test_error", *_NOTES):
        if name not in data:
            raise Refused(f"the field {name} is missing")
    for name, container in _NOTES.items():
        if not isinstance(data[name], container):
            raise Refused(f"the field {name} cannot be {data[name]!r:.80}")
        if len(data[name]) > MOST_NOTES:
            raise Refused(f"the field {name} has {len(data[name]):,} entries, and the limit is {MOST_NOTES:,}")
    has_baseline = data["prior_errors"] is not None
    n = _count("n", data["n"], 1, MOST_BASELINE_EXAMPLES if has_baseline else MOST_EXAMPLES)
    # A file may lack these, apart from test_error.
    test_error, gibbs_test_error, n_test = map(data.get, ("test_error", "gibbs_test_error", "n_test"))
    certificate = Certificate(
        delta=positive("delta", data["delta"], below=1),
        n=n,
        n_prior=_count("n_prior", data["n_prior"], 0, MOST_EXAMPLES),
        n_priors=_count("n_priors", data["n_priors"], 1, MOST_PRIORS),
        train_loss=_loss("train_loss", data["train_loss"]),
        kl=positive("kl", data["kl"], or_zero=True),
        prior_errors=_count("prior_errors", data["prior_errors"], 0, n) if has_baseline else None,
        test_error=None if test_error is None else _loss("test_error", test_error),
        gibbs_test_error=None if gibbs_test_error is None else _loss("gibbs_test_error", gibbs_test_error),
        n_test=None if n_test is None else _count("n_test", n_test, 1, MOST_EXAMPLES),
        details=_details(data["details"]),
        candidates=tuple(map(_candidate, data["candidates"])),
        assumptions=tuple(map(str, data["assumptions"])),
    )
    for name in _COMPUTED:
        _require_equal(name, data[name], getattr(certificate, name))
    if (charges := [line.get("delta") for line in data["ledger"] if isinstance(line, dict)]) != [certificate.delta]:
        raise Refused(f"the stored ledger is {charges!r:.80}, but the bound costs {certificate.delta}")
    return certificate


def _count(name: str, value: object, least: int, most: int) -> int:
    if (count := integer(name, value, minimum=least)) > most:
        raise Refused(f"{name} is {value!r:.80}, and the limit is {most:,.7g}")
    return count


def _loss(name: str, value: object) -> float:
    if (loss := positive(name, value, or_zero=True)) > 1:
        raise Refused(f"{name} must be in [0, 1], got {loss!r}")
    return loss


def _details(details: dict[str, Any]) -> dict[str, Detail]:
    for name, detail in details.items():
        if not isinstance(detail, Detail) or (isinstance(detail, float) and not math.isfinite(detail)):
            raise Refused(f"the detail {name!r:.80} must be text or a finite number, not {detail!r:.80}")
    return details


def _candidate(row: Any) -> Candidate:
    names = [field.name for field in fields(Candidate)]
    if not isinstance(row, dict) or row.keys() != set(names):
        raise Refused(f"a candidate must have the fields {', '.join(names)}, and one is {row!r:.80}")
    width = None if row["width"] is None else positive("a candidate's width", row["width"])
    return Candidate(width, *(positive(f"a candidate's {name}", row[name], or_zero=True) for name in names[1:]))


def _require_equal(name: str, stored: Any, computed: float | None) -> None:
    if stored is None and computed is None:
        return
    if computed is None or type(stored) not in (int, float) or not math.isclose(stored, computed, rel_tol=TOLERANCE):
        raise Refused(f"the stored {name} is {stored!r:.80}, but the measurements give {computed}")
