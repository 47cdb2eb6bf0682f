"""The inverses of the binary divergence, with their arguments checked."""

from __future__ import annotations

from ..derive.kernel import NONNEGATIVE, UNIT
from .compiler.dispatch import select
from .compiler.inputs import Input, common_shape, require_aligned
from .functions.forms import Array, Forms
from .functions.kl import KL_LOW, KL_UP

_INPUTS = {"p": Input("p", "a mean", UNIT), "budget": Input("budget", "nats", NONNEGATIVE, may_be_infinite=True)}


def kl_up(p: Array, budget: Array) -> Array:
    """The largest q with kl(p‖q) ≤ budget, rounded upward.

    Args:
        p: A mean in [0, 1], as a float, a numpy array or a torch tensor.
        budget: The divergence that is allowed, in nats. It may be infinite, and it broadcasts with `p`.

    Returns:
        That q for each element, in float64. A tensor carries the gradients in both arguments.

    Raises:
        TypeError: If an argument does not hold real numbers.
        ValueError: If one is out of range, or the two do not broadcast together.

    Example:
        >>> from genbounds import numeric
        >>> round(numeric.kl_up(0.1, 0.05), 4)
        0.2201
    """
    return _evaluate(KL_UP, {"p": p, "budget": budget})


def kl_low(p: Array, budget: Array) -> Array:
    """The smallest q with kl(p‖q) ≤ budget, rounded downward.

    Args:
        p: A mean in [0, 1], as a float, a numpy array or a torch tensor.
        budget: The divergence that is allowed, in nats. It may be infinite, and it broadcasts with `p`.

    Returns:
        That q for each element, in float64. A tensor carries the gradients in both arguments.

    Raises:
        TypeError: If an argument does not hold real numbers.
        ValueError: If one is out of range, or the two do not broadcast together.

    Example:
        >>> from genbounds import numeric
        >>> round(numeric.kl_low(0.1, 0.05), 4)
        0.0313
    """
    return _evaluate(KL_LOW, {"p": p, "budget": budget})


def _evaluate(forms: Forms, given: dict[str, Array]) -> Array:
    require_aligned(_INPUTS, given)
    backend = select(given.values())
    arrays = {name: _INPUTS[name].read(value, backend) for name, value in given.items()}
    solve = backend.function(forms)
    return backend.output(backend.map(lambda x: solve(x["p"], x["budget"]), arrays, common_shape(_INPUTS, arrays)))
