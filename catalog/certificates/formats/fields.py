"""What the readers ask of a file's fields."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ....derive.kernel import Refused
from ..budget import Charge

TOLERANCE = 1e-12  # machines differ in the last digits of a solver's first guess


def require_version(path: str | os.PathLike[str], data: Mapping[str, Any], versions: Sequence[int]) -> None:
    version = data.get("version")
    if version not in versions or isinstance(version, bool):
        readable = " and ".join(map(str, versions))
        raise ValueError(f"{path} has format version {version!r:.20}, and this genbounds reads {readable}")


def require_fields(data: Mapping[str, Any], names: Collection[str], containers: Mapping[str, Any]) -> None:
    """All of these are there, and each of the `containers` has its type."""
    for name in (*names, *containers):
        if name not in data:
            raise Refused(f"the field {name} is missing")
        if not isinstance(data[name], containers.get(name, object)):
            raise Refused(f"the field {name} cannot be {data[name]!r:.80}")


def require_equal(name: str, stored: Any, computed: float | None, origin: float = 0) -> None:
    """A number that is a sum with `origin` may have lost its leading digits, and keeps the error of that term."""
    if stored is None and computed is None:
        return
    tolerances = {"rel_tol": TOLERANCE, "abs_tol": TOLERANCE * abs(origin)}
    if computed is None or type(stored) not in (int, float) or not math.isclose(stored, computed, **tolerances):
        raise Refused(f"the stored {name} is {stored!r:.80}, but the steps and measurements give {computed}")


def require_same_ledger(lines: Sequence[Any], ledger: Sequence[Charge]) -> None:
    """Only the amounts are compared, so that the wording of a line can change between releases."""
    stored: list[Any] = [line.get("delta") if isinstance(line, dict) else None for line in lines]
    computed = sorted(charge.delta for charge in ledger)
    if len(stored) != len(computed) or not all(isinstance(amount, float) for amount in stored):
        raise Refused(f"the stored ledger is {stored!r:.80}, but the steps cost {computed!r:.200}")
    for amount, cost in zip(sorted(stored), computed, strict=True):
        require_equal("ledger's charge", amount, cost)
