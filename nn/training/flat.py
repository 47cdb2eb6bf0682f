"""All the weights of a network as one vector, on which a draw and the KL take a few operations however deep it is."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from ..runtime.devices import in_widest_float


def flattened(tensors: Iterable[Tensor], like: Mapping[str, Tensor]) -> Tensor:
    """The tensors end to end, each broadcast to the shape of its weight in `like`."""
    pairs = zip(tensors, like.values(), strict=True)
    whole = (tensor if tensor.shape == weight.shape else tensor.expand_as(weight) for tensor, weight in pairs)
    return torch.cat([tensor.flatten() for tensor in whole])


def unflattened(vector: Tensor, like: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Views of the vector, with the names, shapes and types of the weights."""
    pieces = torch.split(vector, [weight.numel() for weight in like.values()])
    pairs = zip(like.items(), pieces, strict=True)
    return {name: piece.view_as(weight).to(weight.dtype) for (name, weight), piece in pairs}


def flat_kl(mean: Tensor, log_std: Tensor, prior_mean: Tensor, prior_log_std: Tensor) -> Tensor:
    """`gaussian_kl` of four vectors of one length, for training: the prior is constant, and all stays on the device."""
    kl: Tensor = _FlatKL.apply(mean, log_std, prior_mean, prior_log_std)  # type: ignore[no-untyped-call]
    return kl


class _FlatKL(torch.autograd.Function):
    """½ Σ (z² + eᵗ − 1 − t) for z = (μ − μ₀)/σ₀ and t = 2 log(σ/σ₀). Its slopes are z/σ₀ in μ, and eᵗ − 1 in log σ."""

    @staticmethod
    def forward(ctx: Any, mean: Tensor, log_std: Tensor, prior_mean: Tensor, prior_log_std: Tensor) -> Tensor:
        inputs = mean, log_std, prior_mean, prior_log_std
        minus_log_std = in_widest_float(prior_log_std).neg()
        t = (log_std + minus_log_std).mul_(2)
        per_std = minus_log_std.exp_()
        z = (in_widest_float(mean) - prior_mean).mul_(per_std)
        growth = t.expm1()
        kl = t.sub_(growth).addcmul_(z, z, value=-1).sum().div_(-2)
        ctx.save_for_backward(z.mul_(per_std).to(mean.dtype), growth.to(log_std.dtype), *inputs)
        return kl

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        per_mean, per_log_std, mean, log_std, prior_mean, prior_log_std = ctx.saved_tensors
        if torch.is_grad_enabled():  # a second derivative is wanted, so the slopes need a graph of their own
            per_mean = (mean - prior_mean) / prior_log_std.exp() / prior_log_std.exp()
            per_log_std = (2 * (log_std - prior_log_std)).expm1()
        return per_mean * gradient, per_log_std * gradient, None, None
