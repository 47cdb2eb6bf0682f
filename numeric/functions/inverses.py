"""The inverses of the binary divergence, with their arguments checked."""

from __future__ import annotations

from ...derive.kernel import NONNEGATIVE, UNIT
from ..compiler.backends import select
from ..compiler.inputs import Input, common_shape, require_aligned
from .kl_solver import Array

_INPUTS = {"p": Input("p", "a mean", UNIT), "budget": Input("budget", "nats", NONNEGATIVE, may_be_infinite=True)}


def kl_up(p: Array, budget: Array) -> Array:
    """The largest q with kl(p‖q) ≤ budget, rounded upward. Takes floats, arrays or tensors, and broadcasts."""
    return _end("kl_up", {"p": p, "budget": budget})


def kl_low(p: Array, budget: Array) -> Array:
    """The smallest q with kl(p‖q) ≤ budget, rounded downward. Takes floats, arrays or tensors, and broadcasts."""
    return _end("kl_low", {"p": p, "budget": budget})


def _end(function: str, given: dict[str, Array]) -> Array:
    require_aligned(_INPUTS, given)
    backend = select(given.values())
    arrays = {name: _INPUTS[name].read(value, backend) for name, value in given.items()}
    solve = backend.functions()[function]
    return backend.output(backend.map(lambda x: solve(x["p"], x["budget"]), arrays, common_shape(_INPUTS, arrays)))
