"""The format of a kernel machine. Version 2 holds its two derivations, and version 1 takes the standard ones."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from ....derive.kernel import Refused
from ....numeric.arguments import positive, probability
from ..issuing import count
from ..kernel_machine import MEASURED, TESTED, GridPoint, KernelCertificate
from ..theorems import replayed
from .fields import require_equal, require_fields, require_same_ledger

VERSIONS = (1, 2)
MOST_BASELINE_EXAMPLES = 10**6  # its cost grows with n, and the Gram matrix of so many examples would take 8 TB
MOST_NOTES = 100_000  # entries of each list
_NOTES = {"details": dict, "candidates": list, "assumptions": list, "ledger": list}
_COMPUTED = ("value", "deterministic_value", "baseline")
_DERIVATIONS = {"fact": "derivation", "deterministic_fact": "deterministic_derivation"}


def read(data: dict[str, Any]) -> KernelCertificate:
    derivations = _DERIVATIONS if data["version"] > 1 else {}
    require_fields(data, (*_COMPUTED, *MEASURED, "test_error", *derivations.values()), _NOTES)
    for name in _NOTES:
        if len(data[name]) > MOST_NOTES:
            raise Refused(f"the field {name} has {len(data[name]):,} entries, and the limit is {MOST_NOTES:,}")
    probability("delta", data["delta"])
    if data["prior_errors"] is not None:
        count("n", data["n"], maximum=MOST_BASELINE_EXAMPLES)
    arguments: dict[str, Any] = {name: data.get(name) for name in (*MEASURED, *TESTED, "details")}
    arguments["candidates"] = tuple(map(_grid_point, data["candidates"]))
    arguments["assumptions"] = tuple(map(str, data["assumptions"]))
    arguments |= {name: replayed(data[stored]) for name, stored in derivations.items()}
    certificate = KernelCertificate(**arguments)
    for name in _COMPUTED:
        require_equal(name, data[name], getattr(certificate, name))
    require_same_ledger(data["ledger"], certificate.ledger)
    return certificate


def _grid_point(row: Any) -> GridPoint:
    names = [field.name for field in fields(GridPoint)]
    if not isinstance(row, dict) or row.keys() != set(names):
        raise Refused(f"a candidate must have the fields {', '.join(names)}, and one is {row!r:.80}")
    width = None if row["width"] is None else positive("a candidate's width", row["width"])
    return GridPoint(width, *(positive(f"a candidate's {name}", row[name], allow_zero=True) for name in names[1:]))
