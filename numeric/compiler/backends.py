"""The array library that an evaluation runs in, and the functions that a compiled formula may call in it."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from numbers import Number
from typing import Any

import numpy as np

from ..functions import binomial, kl_solver, special
from ..functions.kl_solver import Array

CHUNK = 16_384  # so many points, with their temporaries, stay in the processor's cache
Functions = dict[str, Callable[..., Array]]


def shared_functions(xp: Any, log1p_times: Callable[[Array, Array], Array]) -> Functions:
    """Those that read the same in both libraries. `log1p_times(a, x)` is a log(1 + x), and 0 where a is 0."""

    def log_ratio_times(a: Array, b: Array, difference: Array) -> Array:
        """a log(a/b). Where a is far below b, (a - b)/b would round to -1."""
        far = (a > 0) & (a < b / 2)
        direct = a * xp.log(xp.where(far, a, 1.0) / xp.where(far, b, 1.0))
        return xp.where(far, direct, log1p_times(a, xp.where(far, 0.0, difference) / b))

    def kl(p: Array, q: Array) -> Array:
        return xp.clip(log_ratio_times(p, q, p - q) + log_ratio_times(1 - p, 1 - q, q - p), 0.0, None)

    def entropy(p: Array) -> Array:
        return -xp.where(p > 0, p * xp.log(xp.where(p > 0, p, 1.0)), 0.0) - log1p_times(1 - p, -p)

    return {name: getattr(xp, name) for name in ("log", "log1p", "exp", "expm1", "abs")} | {
        "kl": kl,
        "entropy": entropy,
        "ceiling": xp.ceil,
        "max": xp.maximum,
        "min": xp.minimum,
        "step": lambda x: xp.where(x > 0, xp.ones_like(x), 0.0),
    }


def _log_gamma(x: Array) -> Array:
    return np.vectorize(math.lgamma)(x) if np.size(x) < 100 else import_module("scipy.special").gammaln(x)


class Backend:
    """numpy, in float64."""

    name = "numpy"
    xp: Any = np

    def functions(self) -> Functions:
        return shared_functions(np, lambda a, x: np.where(a == 0, 0.0, a * np.log1p(x))) | {
            "root": np.sqrt,
            "power": np.power,
            "kl_up": partial(kl_solver.upper_end, np),
            "kl_low": partial(kl_solver.lower_end, np),
            "binomial_cdf": binomial.binomial_cdf,
            "binomial_up": binomial.binomial_up,
            "xi": special.xi,
            "log_ways": partial(special.log_ways, np, _log_gamma),
            "lambert_w": partial(special.lambert_w, np),
            "lambert_w_lower": partial(special.lambert_w_lower, np),
        }

    def convert(self, name: str, value: object) -> Array:
        try:
            array = np.asarray(value)
            numbers = array.dtype.kind == "O" and all(isinstance(x, Number) for x in array.flat)
            if (numbers or array.dtype.kind in "iuf") and not np.ma.is_masked(value):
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
            long = {name: np.broadcast_to(x, shape).reshape(-1) for name, x in arrays.items() if x.ndim}
            result = np.empty(size)
            for start in range(0, size, CHUNK):
                part = slice(start, start + CHUNK)
                result[part] = function({**arrays, **{name: x[part] for name, x in long.items()}})
        return result.reshape(shape)

    def output(self, array: Array) -> Array:
        return array if array.ndim else float(array)


NUMPY = Backend()


def select(values: Iterable[object]) -> Backend:
    """torch if any value is a tensor, which it cannot be unless the caller has imported torch."""
    torch = sys.modules.get("torch")
    if tensors := [value for value in values if torch and isinstance(value, torch.Tensor)]:
        from .torch_backend import TorchBackend

        return TorchBackend(tensors)
    return NUMPY
