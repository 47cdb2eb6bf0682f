"""A bound of the catalogue at given inputs, as the commands report it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...derive import text
from ..certificates import rounded_up
from ..registry import NamedBound


@dataclass(frozen=True)
class Evaluation:
    """The value of one entry at one set of inputs. It is a plain record, and refuses nothing.

    Attributes:
        id: The entry.
        inputs: The inputs that it was given, with the values of the parameters that were tuned.
        value: The bound: a float, or nested lists of floats if the inputs are lists.
        bounds: The bounded quantity, as text.
        total_delta: The probability with which the bound may fail.

    Example:
        >>> from genbounds import catalog
        >>> comparison = catalog.compare(n=1000, train_loss=0.1, class_size=8)
        >>> evaluation = comparison["finite_class"]
        >>> evaluation.bounds, round(evaluation.value, 4), evaluation.total_delta
        ('L(h)', 0.1504, 0.05)
    """

    id: str
    inputs: dict[str, Any]
    value: Any
    bounds: str
    total_delta: Any

    @classmethod
    def of(cls, bound: NamedBound, given: Mapping[str, Any]) -> Evaluation:
        """Evaluate an entry, and tune the parameters that are left out.

        Args:
            bound: The entry.
            given: Its inputs by name.

        Returns:
            The record, which holds plain numbers and lists.

        Raises:
            TypeError: If an input is unknown or missing.
            ValueError: If a value is out of range, or breaks a condition of the bound.

        Example:
            >>> from genbounds import catalog
            >>> given = {"n": 1000, "delta": 0.05, "test_loss": 0.02}
            >>> round(catalog.Evaluation.of(catalog.get("chernoff_kl"), given).value, 3)
            0.033
        """
        tuned = {name: _plain(value) for name, value in bound.best(**given).items()}
        inputs = dict(given) | tuned
        value = _plain(bound(**inputs))
        total_delta = _plain(bound.total_delta(**inputs))
        return cls(bound.id, inputs, value, text(bound.quantity), total_delta)

    def to_dict(self) -> dict[str, Any]:
        """Convert the record to plain data.

        Returns:
            The attributes by name, ready for `json.dumps`.

        Example:
            >>> from genbounds import catalog
            >>> comparison = catalog.compare(n=1000, train_loss=0.1, class_size=8)
            >>> comparison["finite_class"].to_dict()["inputs"]
            {'n': 1000, 'delta': 0.05, 'train_loss': 0.1, 'class_size': 8}
        """
        return asdict(self)


def _plain(array: Any) -> Any:
    return np.asarray(array).tolist()


def rounded_outward(value: float, is_upper: bool, digits: int = 6) -> str:
    """An upper bound is rounded up, and a lower bound down."""
    if is_upper or value == 0 or not math.isfinite(value):
        return rounded_up(value + 0.0, digits)  # adding 0.0 drops the sign of -0.0
    # To round down is to round the opposite up, and to change the sign back.
    opposite = rounded_up(-value, digits)
    return f"-{opposite}" if value < 0 else opposite.removeprefix("-")
