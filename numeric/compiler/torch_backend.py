"""Evaluation in torch: float64, on the inputs' device, with gradients that stay finite at the edges."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..functions.forms import Forms
from .backends import NO_LISTS, NUMPY, Backend, ListAxes, Point

WITHOUT_FLOAT64 = {"mps"}


class _Implicit(torch.autograd.Function):
    """An elementwise function that is found by a solver. Its derivatives are given, not traced through the solver."""

    @staticmethod
    def forward(ctx: Any, value: Callable[..., Tensor], slopes: Callable[..., Any], *arguments: Tensor) -> Tensor:
        ctx.slopes = slopes
        ctx.save_for_backward(*arguments)
        return value(*arguments)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(gradient * slope for slope in ctx.slopes(*ctx.saved_tensors))


class TorchBackend(Backend):
    name = "torch"
    xp = torch

    def __init__(self, tensors: list[Any]) -> None:
        # A single number on the processor mixes with tensors on any device.
        devices = {x.device for x in tensors if x.ndim or x.device.type != "cpu"} or {torch.device("cpu")}
        if len(devices) > 1:
            raise ValueError(f"the inputs lie on {' and '.join(sorted(map(str, devices)))}; move them to one device")
        (device,) = devices
        self.device = torch.device("cpu") if device.type in WITHOUT_FLOAT64 else device

    def function(self, forms: Forms) -> Callable[..., Tensor]:
        value = partial(forms.tensor or forms.array, torch)

        def apply(*arguments: Any) -> Any:
            # torch's functions refuse the Python numbers that a formula's constants are.
            device = next((x.device for x in arguments if isinstance(x, Tensor)), None)
            tensors = [torch.as_tensor(x, dtype=torch.float64, device=device) for x in arguments]
            if forms.slopes is None:
                return value(*tensors)
            slopes = partial(forms.slopes, torch)
            return _Implicit.apply(value, slopes, *torch.broadcast_tensors(*tensors))  # type: ignore[no-untyped-call]

        return apply

    def convert(self, name: str, value: object) -> Tensor:
        if not isinstance(value, Tensor):
            return torch.tensor(NUMPY.convert(name, value).copy(), device=self.device)
        if value.is_complex() or value.dtype == torch.bool:
            raise TypeError(f"{name} must hold real numbers, not {value.dtype}")
        return value.to(self.device).to(torch.float64)

    def all_between(self, x: Tensor, low: float, high: float) -> bool:
        return bool(((x >= low) & (x <= high)).all())

    def detached(self, array: Tensor) -> Tensor:
        return array.detach()

    def to_numpy(self, array: Tensor) -> Any:
        return array.detach().cpu().numpy()

    def full(self, shape: tuple[int, ...], value: float) -> Tensor:
        return torch.full(shape, value, dtype=torch.float64, device=self.device)

    def map(
        self, function: Callable[..., Any], arrays: Point, shape: tuple[int, ...], list_axes: ListAxes = NO_LISTS
    ) -> Tensor:
        return torch.as_tensor(function(arrays), dtype=torch.float64, device=self.device).expand(shape).contiguous()

    def output(self, array: Tensor) -> Tensor:
        return array
