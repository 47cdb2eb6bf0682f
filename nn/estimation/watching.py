"""What a trial run of a fixed network shows: its precision, its sizes, and whose weights it uses."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.overrides import TorchFunctionMode

from ...derive import Refused
from ..runtime.tensor_files import tensors_of
from ..sampling.weight_uses import leaves

_OUTSIDE = (
    "The model uses a weight that a copy of it does not hold, so later training could change the certified predictor. "
    "A lambda or hook that captured the original model does this, and so does a global layer. Use a method, and "
    "register each layer in the module."
)


class Watch(TorchFunctionMode):
    """While active, looks at every torch call. One that would touch the tensors of the user's module is not made."""

    HALF = (torch.float16, torch.bfloat16)

    def __init__(self, given: Module | None) -> None:
        super().__init__()
        self._theirs = {} if given is None else {id(tensor): tensor for tensor in tensors_of(given).values()}
        self.parameters: dict[int, Parameter] = {}  # holds each, so that its id is not reused
        self.sizes: set[int] = set()
        self.is_half = self.is_quantised = False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        for leaf in leaves((args, kwargs or {})):
            if id(leaf) in self._theirs:
                raise Refused(_OUTSIDE)
            if isinstance(leaf, Parameter):
                self.parameters[id(leaf)] = leaf
        result = func(*args, **(kwargs or {}))
        for leaf in leaves(result):
            if isinstance(leaf, Tensor) and not leaf.is_nested:
                self.sizes.add(leaf.numel())
                self.is_half |= leaf.dtype in self.HALF
                is_narrow = leaf.dtype == torch.int8 or (leaf.is_floating_point() and leaf.element_size() == 1)
                self.is_quantised |= leaf.is_quantized or is_narrow
        return result


def refuse_outside_weights(one: Watch, other: Watch) -> None:
    """A parameter that runs of two copies both use belongs to neither."""
    if one.parameters.keys() & other.parameters.keys():
        raise Refused(_OUTSIDE)
