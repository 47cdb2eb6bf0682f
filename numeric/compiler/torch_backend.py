"""Evaluation in torch: float64, on the inputs' device, with gradients that stay finite at the edges."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..functions import binomial, kl_solver, special
from .backends import NUMPY, Backend, Functions, shared_functions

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


def _implicit(value: Callable[..., Tensor], slopes: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *arguments: _Implicit.apply(value, slopes, *torch.broadcast_tensors(*arguments))  # type: ignore[no-untyped-call]


def _through_numpy(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def apply(*arguments: Tensor) -> Tensor:
        return torch.as_tensor(function(*(x.detach().cpu().numpy() for x in arguments)), device=arguments[0].device)

    return apply


_binomial_up, _cdf_slope = _through_numpy(binomial.binomial_up), _through_numpy(binomial.cdf_slope)
_lambert_w, _lambert_lower = partial(special.lambert_w, torch), partial(special.lambert_w_lower, torch)


def _binomial_up_slopes(k: Tensor, n: Tensor, delta: Tensor) -> tuple[float, float, Tensor]:
    slope = _cdf_slope(_through_numpy(binomial.count)(k), n, _binomial_up(k, n, delta))
    return 0.0, 0.0, torch.where(slope < 0, 1 / slope, 0.0)


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    """At a base of 0 the gradient is 0. An infinite one would turn into NaN even in a branch that is not taken."""
    vanishes = (base == 0) & (exponent > 0)
    return torch.where(vanishes, 0.0, torch.where(vanishes, 1.0, base) ** exponent)


def _root(x: Tensor) -> Tensor:
    return torch.where(x == 0, 0.0, torch.where(x == 0, 1.0, x).sqrt())


def _log1p_times(a: Tensor, x: Tensor) -> Tensor:
    return a * torch.log1p(torch.where(a == 0, 0.0, x))


def _taking_numbers(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """torch's functions refuse the Python numbers that a formula's constants are."""

    def apply(*arguments: Any) -> Tensor:
        device = next((x.device for x in arguments if isinstance(x, Tensor)), None)
        return function(*(torch.as_tensor(x, dtype=torch.float64, device=device) for x in arguments))

    return apply


class TorchBackend(Backend):
    name = "torch"
    xp = torch

    def __init__(self, tensors: list[Any]) -> None:
        devices = {x.device for x in tensors if x.ndim or x.device.type != "cpu"} or {torch.device("cpu")}
        if len(devices) > 1:
            raise ValueError(f"the inputs lie on {' and '.join(sorted(map(str, devices)))}; move them to one device")
        (device,) = devices
        self.device = torch.device("cpu") if device.type in WITHOUT_FLOAT64 else device

    def functions(self) -> Functions:
        own: Functions = {
            "root": _root,
            "power": _power,
            "kl_up": _implicit(
                lambda p, b: kl_solver.upper_end(torch, p, b), lambda p, b: kl_solver.slopes(torch, p, b, True)
            ),
            "kl_low": _implicit(
                lambda p, b: kl_solver.lower_end(torch, p, b), lambda p, b: kl_solver.slopes(torch, p, b, False)
            ),
            "binomial_cdf": _implicit(
                _through_numpy(binomial.binomial_cdf), lambda k, n, q: (0.0, 0.0, _cdf_slope(k.floor(), n, q))
            ),
            "binomial_up": _implicit(_binomial_up, _binomial_up_slopes),
            "xi": _implicit(_through_numpy(special.xi), lambda n: (0.0,)),
            "log_ways": partial(special.log_ways, torch, torch.lgamma),
            "lambert_w": _implicit(_lambert_w, lambda x: ((-_lambert_w(x)).exp() / (1 + _lambert_w(x)).clip(1e-150),)),
            "lambert_w_lower": _implicit(
                _lambert_lower, lambda y: (1 - 1 / (1 + _lambert_lower(y)).clip(max=-1e-150),)
            ),
        }
        return {name: _taking_numbers(f) for name, f in (shared_functions(torch, _log1p_times) | own).items()}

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
        self, function: Callable[..., Any], arrays: Mapping[str, Any], shape: tuple[int, ...], chunked: bool = True
    ) -> Tensor:
        return torch.as_tensor(function(arrays), dtype=torch.float64, device=self.device).expand(shape).contiguous()

    def output(self, array: Tensor) -> Tensor:
        return array
