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

from ...derive.kernel import Domain, Term, show, spelled
from ..functions.forms import Array
from .backends import NUMPY, Backend
from .lists import Axis, Scope


@dataclass(frozen=True)
class Input:
    """A number, or a list or table of numbers, that a formula needs. `Bound.input` returns one.

    The record itself refuses nothing.

    Attributes:
        name: The keyword under which it is passed.
        meaning: What it stands for, as text.
        domain: The range of each of its values.
        axes: How many of its last axes belong to one point: 0 for a number, 1 for a list and 2 for a table.
        may_be_infinite: Whether it may be `inf`, as a divergence may.
        sums_to_one: Whether it is a list of probabilities.
        along: What each of those axes runs over.
        shown_as: The term that a notebook typesets for `meaning`, or None where the meaning is in words.

    Example:
        >>> from genbounds import catalog
        >>> kl = catalog.get("pac_bayes_kl").input("kl")
        >>> kl.meaning, kl.allowed, kl.axes
        ('KL(ρ‖Q)', 'in [0, ∞]', 0)
    """

    name: str
    meaning: str
    domain: Domain
    axes: int = 0
    may_be_infinite: bool = False
    sums_to_one: bool = False
    along: Scope = ()
    shown_as: Term | None = None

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
        """The values that are allowed, as text."""
        domain = self.domain
        opening = "(" if domain.low_open or domain.low.is_infinite else "["
        includes_high = self.may_be_infinite if domain.high.is_infinite else not domain.high_open
        interval = f"{opening}{show(domain.low)}, {show(domain.high)}{']' if includes_high else ')'}"
        return f"an integer in {interval}" if domain.integer else f"in {interval}"

    def read(self, value: object, backend: Backend = NUMPY) -> Array:
        """Check a value of this input, and convert it.

        Args:
            value: A number, or an array or tensor of them.
            backend: The array library to convert it for.

        Returns:
            An array of float64 with at least `axes` axes.

        Raises:
            TypeError: If the value does not hold real numbers.
            ValueError: If an entry is outside the domain, or a list is empty.

        Example:
            >>> from genbounds import catalog
            >>> catalog.get("pac_bayes_kl").input("delta").read([0.05, 2])
            Traceback (most recent call last):
            ValueError: delta[1] is 2; it must be in (0, 1)
        """
        return read_marking_infinite(self, value, backend)[0]


def read_marking_infinite(given: Input, value: object, backend: Backend) -> tuple[Array, Array | None]:
    """As `Input.read`, with a mask of the elements of the result that have an infinite value, or None if none has."""
    array = backend.convert(given.name, value)
    if given.axes and 0 in array.shape[-given.axes :]:
        raise ValueError(f"{given.name} is empty; it needs at least one value")
    array = array.reshape((1,) * (given.axes - array.ndim) + tuple(array.shape))
    if 0 in array.shape:
        return array, None

    x, infinite = backend.detached(array), None
    low, high = given.ends
    if not backend.all_between(x, low, min(high, sys.float_info.max)):
        if not backend.all_between(x, low, high):
            raise _outside_domain(given, x, ~((x >= low) & (x <= high)))
        infinite = (x == math.inf).reshape(*x.shape[: x.ndim - given.axes], -1).any(-1)
    if given.domain.integer and not _has_integer_dtype(value):
        fractional = x != backend.xp.floor(x)
        if fractional.any():
            raise _outside_domain(given, x, fractional)
    if given.sums_to_one:
        totals = x.sum(-1)
        wrong = abs(totals - 1) > 1e-6
        if wrong.any():
            raise ValueError(f"{given.name} sum to {number(totals[first_true(wrong)])}; they must sum to 1")
    return array, infinite


def _has_integer_dtype(value: object) -> bool:
    dtype = getattr(value, "dtype", None)
    return getattr(dtype, "kind", None) in ("i", "u")


def _outside_domain(given: Input, x: Array, wrong: Array) -> ValueError:
    place = first_true(wrong)
    where = f"[{', '.join(map(str, place))}]" if place else ""
    return ValueError(f"{given.name}{where} is {number(x[place])}; it must be {given.allowed}")


def suggestion(word: object, known: Iterable[str]) -> str:
    """A question that names the known words nearest to a mistyped one, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    folded = str(word)[:100].casefold().replace("-", "_")
    near = difflib.get_close_matches("n" if folded == "m" else spelled(folded), by_folded, n=1)
    return f"did you mean {by_folded[near[0]]}?" if near else ""


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            guess = suggestion(name, known)
            hint = f"{guess} The" if guess else "the"
            raise TypeError(f"unknown input {name!r:.80}; {hint} inputs are {', '.join(known) or 'none'}")


def first_true(mask: Array) -> tuple[int, ...]:
    """The place of the first true entry."""
    return tuple(map(int, np.unravel_index(int((1 * mask).argmax()), tuple(mask.shape))))


def number(value: Array) -> str:
    """A number as a message shows it."""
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
