"""The inputs of an evaluator, and the checks on their values."""

from __future__ import annotations

import difflib
import math
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...derive.display import text
from ...derive.kernel import Domain, spelled
from ..functions.kl_solver import Array
from .backends import Backend
from .lists import Axis, Scope


@dataclass(frozen=True)
class Input:
    """A number, or with `axes` a list or table of numbers, that a formula needs."""

    name: str
    meaning: str
    domain: Domain
    axes: int = 0
    may_be_infinite: bool = False
    sums_to_one: bool = False
    along: Scope = ()  # what each of the axes runs over

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest float that are allowed."""
        domain = self.domain
        low, high = float(domain.low), float(domain.high)
        if domain.low_open or low == -math.inf:
            low = math.nextafter(low, math.inf)
        if domain.high_open or (high == math.inf and not self.may_be_infinite):
            high = math.nextafter(high, -math.inf)
        return low, high

    @property
    def allowed(self) -> str:
        interval = text(self.domain)
        if self.may_be_infinite:
            interval = interval.replace("∞)", "∞]")
        return f"an integer in {interval}" if self.domain.integer else f"in {interval}"

    def read(self, value: object, backend: Backend) -> Array:
        """The value as a float64 array with at least `axes` axes, once it has passed its checks."""
        return self.inspect(value, backend)[0]

    def inspect(self, value: object, backend: Backend) -> tuple[Array, Array | None]:
        """The same, and for each element of the result whether it has an infinite value, unless none has."""
        array = backend.convert(self.name, value)
        if self.axes and 0 in array.shape[-self.axes :]:
            raise ValueError(f"{self.name} is empty; it needs at least one value")
        array = array.reshape((1,) * (self.axes - array.ndim) + tuple(array.shape))
        if 0 in array.shape:
            return array, None
        x, (low, high), infinite = backend.detached(array), self.ends, None
        if not backend.all_between(x, low, min(high, sys.float_info.max)):
            if not backend.all_between(x, low, high):
                raise self._error(x, ~((x >= low) & (x <= high)))
            infinite = (x == math.inf).reshape(*x.shape[: x.ndim - self.axes], -1).any(-1)
        if self.domain.integer and getattr(getattr(value, "dtype", None), "kind", "f") not in "iu":
            fractional = x != backend.xp.floor(x)
            if fractional.any():
                raise self._error(x, fractional)
        if self.sums_to_one and (off := abs(x.sum(-1) - 1) > 1e-6).any():
            raise ValueError(f"{self.name} sum to {number(x.sum(-1)[first(off)])}; they must sum to 1")
        return array, infinite

    def _error(self, x: Array, bad: Array) -> ValueError:
        place = first(bad)
        where = f"[{', '.join(map(str, place))}]" if place else ""
        return ValueError(f"{self.name}{where} is {number(x[place])}; it must be {self.allowed}")


def suggestion(word: object, known: Iterable[str]) -> str:
    """A question that names the known words nearest to a mistyped one, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    folded = str(word)[:100].casefold().replace("-", "_")
    near = difflib.get_close_matches("n" if folded == "m" else spelled(folded), by_folded, n=1)
    return f"did you mean {by_folded[near[0]]}?" if near else ""


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = f"{guess} The" if (guess := suggestion(name, known)) else "the"
            raise TypeError(f"unknown input {name!r:.80}; {hint} inputs are {', '.join(known) or 'none'}")


def first(mask: Array) -> tuple[int, ...]:
    """The place of the first true entry."""
    return tuple(map(int, np.unravel_index(int((1 * mask).argmax()), tuple(mask.shape))))


def number(value: Array) -> str:
    return repr(float(value)).removesuffix(".0")


def list_lengths(inputs: Mapping[str, Input], arrays: Mapping[str, Array]) -> dict[Axis, int]:
    """Indices of one size have one length. A single value stands for a constant list, except among weights."""
    found: dict[Any, list[tuple[str, int]]] = {}
    for name, x in arrays.items():
        given = inputs[name]
        for axis, length in zip(given.along, x.shape[x.ndim - given.axes :], strict=True):
            if length > 1 or given.sums_to_one:
                found.setdefault(axis.size or axis, []).append((name, length))
    for lists in found.values():
        if len({length for _, length in lists}) > 1:
            raise ValueError(f"the lists differ in length: {', '.join(f'{k} has {length}' for k, length in lists)}")
    lengths = {size: lists[0][1] for size, lists in found.items()}
    return {axis: lengths.get(axis.size or axis, 1) for name in arrays for axis in inputs[name].along}


def require_aligned(inputs: Mapping[str, Input], values: Mapping[str, Any]) -> None:
    """Elements are paired by position, so pandas objects must have the same labels along each axis that they share."""
    pandas = sys.modules.get("pandas")
    seen: dict[Any, tuple[str, Any]] = {}
    for name, value in values.items():
        if not (pandas and isinstance(value, pandas.Series | pandas.DataFrame)):
            continue
        given = inputs[name]
        # A list that no index binds, as in a recursion, is paired with the others of its length.
        lists = given.along or [("list", len(labels)) for labels in value.axes[max(value.ndim - given.axes, 0) :]]
        places = [*reversed(lists), *range(value.ndim)]  # then the axes of the result, from the last
        for place, labels in zip(places, reversed(value.axes), strict=False):
            other, others_labels = seen.setdefault(place, (name, labels))
            if not labels.equals(others_labels):
                raise ValueError(
                    f"{other} and {name} have different pandas indexes, and would be paired by position; "
                    "align them with .reindex or .align, or pass .to_numpy() if the positions do match"
                )


def common_shape(inputs: Mapping[str, Input], arrays: Mapping[str, Array]) -> tuple[int, ...]:
    """The shape of the result. A list input runs along its last axis, which is not part of it."""
    outer = {name: tuple(x.shape[: x.ndim - inputs[name].axes]) for name, x in arrays.items()}
    try:
        return np.broadcast_shapes(*outer.values())
    except ValueError:
        shapes = ", ".join(f"{name} {shape}" for name, shape in outer.items() if shape)
        raise ValueError(f"the inputs do not broadcast together: {shapes}") from None
