"""Which backend an evaluation runs in."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from .backends import NUMPY, Backend


def select(values: Iterable[object]) -> Backend:
    """torch if any value is a tensor, which it cannot be unless the caller has imported torch."""
    torch = sys.modules.get("torch")
    tensors = [value for value in values if torch and isinstance(value, torch.Tensor)]
    if not tensors:
        return NUMPY
    from .torch_backend import TorchBackend

    return TorchBackend(tensors)
