"""The array library that an evaluation runs in, and the functions that a compiled formula may call in it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from ..functions.forms import Array, Forms
from ..functions.table import all_forms

CHUNK = 16_384  # so many points, with their temporaries, stay in the processor's cache
Functions = dict[str, Callable[..., Array]]
Point = dict[str, Array]  # a value for each of some inputs, by name
ListAxes = Mapping[str, int]  # for some inputs, how many of the last axes belong to one element
NO_LISTS: ListAxes = {}


class Backend:
    """numpy, in float64. The backend for torch is a subclass."""

    name = "numpy"
    xp: Any = np

    def function(self, forms: Forms) -> Callable[..., Array]:
        return partial(forms.array, np)

    def functions(self) -> Functions:
        return {name: self.function(forms) for name, forms in all_forms().items()}

    def convert(self, name: str, value: object) -> Array:
        """A caller's value as an array of float64. `name` is for the refusal."""
        try:
            array = np.asarray(value)
            holds_numbers = array.dtype.kind == "O" and all(isinstance(x, Number) for x in array.flat)
            if (holds_numbers or array.dtype.kind in "iuf") and not np.ma.is_masked(value):
                return array.astype(np.float64, copy=False)
        except OverflowError:
            raise ValueError(f"{name} is too large for float64, whose limit is 1.8e308") from None
        except (TypeError, ValueError, RuntimeError):
            pass
        raise TypeError(f"{name} must be a real number, or an array or tensor of them, not {value!r:.80}")

    def all_between(self, x: Array, low: float, high: float) -> bool:
        """False if there is a NaN."""
        if not x.ndim:  # a reduction of one number would cost as much as one of thousands
            return bool(low <= float(x) <= high)
        # Read as integers, negative floats and NaNs lie above all others, so one pass checks both ends.
        if low == 0 and x.view(np.uint64).max() <= np.float64(high).view(np.uint64):
            return True
        return bool(low <= x.min() and x.max() <= high)

    def detached(self, array: Array) -> Array:
        return array

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def full(self, shape: tuple[int, ...], value: float) -> Array:
        return np.full(shape, value)

    def map(
        self, function: Callable[..., Array], arrays: Point, shape: tuple[int, ...], list_axes: ListAxes = NO_LISTS
    ) -> Array:
        """An elementwise function of the arrays, with the given shape. An element has the whole of each list."""
        outer = {name: x.ndim - list_axes.get(name, 0) for name, x in arrays.items()}
        width = max((math.prod(x.shape[outer[name] :]) for name, x in arrays.items()), default=1)
        size = math.prod(shape) * width
        with np.errstate(all="ignore"):
            if size <= 2 * CHUNK or not shape:
                return np.array(np.broadcast_to(function(arrays), shape))
            # The longest axis is cut. An array lines up with the last axes, and may lack that one or have length 1.
            axis = int(np.argmax(shape))
            places = {name: axis - len(shape) + outer[name] for name in arrays}
            cut = {name: place for name, place in places.items() if place >= 0 and arrays[name].shape[place] > 1}
            result, step = np.empty(shape), max(1, CHUNK * shape[axis] // size)
            for start in range(0, shape[axis], step):
                part = slice(start, start + step)
                parts = {name: arrays[name][_along(place, part)] for name, place in cut.items()}
                result[_along(axis, part)] = function(arrays | parts)
        return result

    def output(self, array: Array) -> Array:
        """A result as the caller gets it."""
        return array if array.ndim else float(array)


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return *[slice(None)] * axis, part


NUMPY = Backend()
