"""A bound of the catalogue at given inputs, as the commands report it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...derive import text
from ..certificates.record import rounded_up
from ..registry import NamedBound


@dataclass(frozen=True)
class Evaluation:
    """`inputs` includes the parameters that were tuned, and `bounds` names the bounded quantity."""

    id: str
    inputs: dict[str, Any]
    value: Any  # a float, or nested lists of them if the inputs are
    bounds: str
    total_delta: Any

    @classmethod
    def of(cls, bound: NamedBound, given: Mapping[str, Any]) -> Evaluation:
        inputs = dict(given) | {name: np.asarray(x).tolist() for name, x in bound.best(**given).items()}
        value, delta = (np.asarray(x).tolist() for x in (bound(**inputs), bound.total_delta(**inputs)))
        return cls(bound.id, inputs, value, text(bound.quantity), delta)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def rounded_outward(value: float, is_upper: bool, digits: int = 6) -> str:
    """An upper bound is rounded up, and a lower bound down."""
    if is_upper or not (value and math.isfinite(value)):
        return rounded_up(value + 0.0, digits)
    return f"-{rounded_up(-value, digits)}".removeprefix("--")
