"""Checks of the values in a saved file or state. Each error names the field, and its reader adds the file."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any


def field_of(record: object, name: str, owner: str = "it") -> Any:
    if not isinstance(record, Mapping):
        raise ValueError(f"{owner} must have named fields, got {record!r:.60}")
    if name not in record:
        raise ValueError(f"{owner} lacks the field {name!r}")
    return record[name]


def number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"{name} is not a number: it is {value!r:.60}")
    stored: Any = value  # compared as it is, since a long integer has no float
    if not (abs(stored) <= 1e308 and least <= stored <= most):
        raise ValueError(f"{name} is {value!r:.60}; it must be finite and in [{least:g}, {most:g}]")
    return float(stored)


def positive(name: str, value: Any) -> float:
    if number(name, value) == 0:
        raise ValueError(f"{name} is 0; it must be positive")
    return float(value)


def count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= 2**53:
        raise ValueError(f"{name} is {value!r:.60}; it must be a whole number from 1 to 2^53")
    return int(value)
