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
        self, function: Callable[..., Array], arrays: Mapping[str, Array], shape: tuple[int, ...], chunked: bool = True
    ) -> Array:
        """An elementwise function of the arrays, with the given shape."""
        size = math.prod(shape)
        with np.errstate(all="ignore"):
            if size <= 2 * CHUNK or not chunked:
                return np.array(np.broadcast_to(function(arrays), shape))
            flat = {name: np.broadcast_to(x, shape).reshape(-1) for name, x in arrays.items() if x.ndim}
            result = np.empty(size)
            for start in range(0, size, CHUNK):
                part = slice(start, start + CHUNK)
                result[part] = function({**arrays, **{name: x[part] for name, x in flat.items()}})
        return result.reshape(shape)

    def output(self, array: Array) -> Array:
        """A result as the caller gets it."""
        return array if array.ndim else float(array)


NUMPY = Backend()
