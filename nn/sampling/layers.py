"""Ways to run a torch function with different weights for each example, which have the batch as an extra first axis.

The common layers have the form `f(x, weight) + bias`, and a way of their own. `for_each_example` serves the rest.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import most_groups
from .weight_uses import WeightUse, leaves, name_of, with_leaves

TorchFunction = Callable[..., Tensor]

_LEAST_STD = 256  # for the local reparameterisation, in steps between the floats near the weight


@dataclass(frozen=True)
class LayerRule:
    """`weighted(function, x, weights, options)` is the function's output with per-example weights and no bias."""

    arguments: tuple[str, ...]
    weighted: Callable[[TorchFunction, Tensor, Tensor, Mapping[str, Any]], Tensor]
    features_last: bool  # whether a bias runs along the last axes, or along the channels
    least_axes: int = 2  # of an input that has an axis for the batch

    def align(self, values: Tensor, output: Tensor) -> Tensor:
        """Shape a per-example bias or gain to broadcast over the positions of `output`."""
        return _along_features(values, output) if self.features_last else _along_channels(values, output)


def local_moments(
    x: Tensor, mean: Tensor, variance: Tensor, bias: Tensor | None, bias_variance: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The mean and std of W x + b, from which it can be drawn without drawing W (the local reparameterisation).

    For one vector x, the units of W x are independent Gaussians with variances Σⱼ σᵢⱼ² xⱼ². Two vectors through one W
    are correlated, so this is wrong for a weight that is reused or shared across positions. The std broadcasts to the
    mean: where all the units have the same variances, it is one column.
    """
    if bias_variance is not None:
        spread = _output_variance(x, variance)
        spread = spread.add_(bias_variance) if spread.shape[1] > 1 else spread + bias_variance
        return F.linear(x, mean, bias), spread.sqrt_()
    # With no bias to drown it, the square of a tiny input would underflow, and leave the mean without its noise.
    magnitudes = x.abs()
    size = magnitudes.amax(dim=1, keepdim=True).clamp_min_(torch.finfo(x.dtype).tiny)
    return F.linear(x, mean, bias), _output_variance(magnitudes.div_(size), variance).sqrt_().mul_(size)


def compacted(std: Tensor) -> Tensor:
    """With length one on each axis along which its values are all the same, so that it broadcasts to what it was.

    A std that was given as one number is stored for each weight, to be trained. Only its values tell whether it was.
    """
    for axis in range(std.ndim):
        first = std.narrow(axis, 0, min(1, std.shape[axis]))
        if std.shape[axis] > 1 and torch.equal(std, first.expand_as(std)):
            std = first
    return std


def has_local_moments(mean: Tensor, std: Tensor) -> bool:
    """Whether `local_moments` is faithful to these weights in their own precision.

    The variances must stay well within the range of the type, and the noise well above the rounding error of W x.
    """
    precision = torch.finfo(mean.dtype)
    least = precision.tiny ** (1 / 3)
    return bool(((std >= least) & (std <= 1 / least) & (std >= _LEAST_STD * precision.eps * mean.abs())).all())


def _output_variance(x: Tensor, variance: Tensor) -> Tensor:
    """Σⱼ σᵢⱼ² xⱼ², with a column for each row of `variance`. If σᵢⱼ is the same for all j, it takes no product."""
    if variance.shape[1] == 1:
        spread: Tensor = torch.linalg.vector_norm(x, dim=1, keepdim=True).square_() * variance.T
        return spread
    return F.linear(x.square(), variance)


def sampled_embedding(
    indices: Tensor, axis: int, batch: int, mean: Tensor, std: Tensor, generator: torch.Generator
) -> Tensor:
    """An embedding with a fresh table for each example, of which only the rows that it looks up are drawn.

    A token that occurs twice in one example must get the same row, so it takes the noise of its first occurrence.
    """
    by_example = torch.unflatten(indices, axis, (batch, -1)).movedim(axis, 0)
    tokens = by_example.reshape(batch, -1).contiguous()
    first = torch.searchsorted(tokens.sort(dim=1).values, tokens)
    first += tokens.shape[1] * torch.arange(batch, device=tokens.device).unsqueeze(1)
    noise = mean.new_empty(tokens.numel(), mean.shape[1]).normal_(generator=generator)
    rows = F.embedding(tokens, mean).addcmul_(F.embedding(tokens, std.expand_as(mean)), F.embedding(first, noise))
    return _merged(rows.reshape(*by_example.shape, -1), axis)


def for_each_example(use: WeightUse, call: tuple[Any, Any], values: Sequence[Any], batch: int) -> tuple[Any, list[Any]]:
    """The call on each example as a batch of one, with that example's value of every stochastic argument.

    Gives the form of the result, and its leaves. One without an axis for the batch gets an extra first axis.
    """
    fixed = [value if slot.size is None else slot.size for slot, value in zip(use.arguments, values, strict=True)]
    mapped = {
        index: value if slot.axis is None else value.unflatten(slot.axis, (batch, -1)).movedim(slot.axis, 0)
        for index, (slot, value) in enumerate(zip(use.arguments, values, strict=True))
        if slot.name is not None or slot.axis is not None
    }
    forms = []

    def on_one(example_values: dict[int, Tensor]) -> list[Tensor]:
        args, kwargs = with_leaves(call, (example_values.get(index, value) for index, value in enumerate(fixed)))
        forms.append(use.function(*args, **kwargs))
        return [leaf for leaf in leaves(forms[0]) if leaf is not None]

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "There is a performance drop")  # vmap loops over one kernel, which is exact
        tensors = iter(torch.vmap(on_one, chunk_size=_most_at_once(use, next(iter(mapped.values())).device))(mapped))
    results = [None if slot.shape is None else next(tensors) for slot in use.results]
    pairs = zip(results, use.results, strict=True)
    return forms[0], [x if x is None or slot.axis is None else _merged(x, slot.axis) for x, slot in pairs]


def _most_at_once(use: WeightUse, device: torch.device) -> int | None:
    """vmap runs a convolution with a group for each example, and a device may limit the channels of that."""
    if "conv" not in name_of(use.function):
        return None
    shapes = [slot.shape for slot in (*use.arguments, *use.results) if slot.shape]
    return most_groups(max(size for shape in shapes for size in shape[:2]), device)


def _merged(by_example: Tensor, axis: int) -> Tensor:
    """Batches of one, joined along their own `axis`. Contiguous, as the model may go on to take a view."""
    return by_example.movedim(0, axis).flatten(axis, axis + 1).contiguous()


def _linear(function: TorchFunction, x: Tensor, weights: Tensor, options: Mapping[str, Any]) -> Tensor:
    tokens = x.reshape(len(x), -1, x.shape[-1])
    return torch.bmm(tokens, weights.transpose(1, 2)).reshape(*x.shape[:-1], -1)


def _convolution(function: TorchFunction, x: Tensor, kernels: Tensor, options: Mapping[str, Any]) -> Tensor:
    """The batch as the channels of one image, with a group of kernels for each example."""
    if _has_small_patches(x, kernels, options):
        return _patch_products(x, kernels, options)
    most = most_groups(max(x.shape[1], kernels.shape[1]), x.device)
    if most is not None and len(x) > most:
        parts = zip(torch.split(x, most), torch.split(kernels, most), strict=True)
        return torch.cat([_convolution(function, *part, options) for part in parts])
    grouped = {**options, "groups": len(x) * options.get("groups", 1)}
    output = function(x.flatten(0, 1).unsqueeze(0), kernels.flatten(0, 1), None, **grouped)
    return output.reshape(len(x), -1, *output.shape[2:])


def _has_small_patches(x: Tensor, kernels: Tensor, options: Mapping[str, Any]) -> bool:
    """As in an image's first layer. A CPU's grouped convolution is slow there, and the patches take little room."""
    is_plain = options.get("groups", 1) == 1 and not isinstance(options.get("padding"), str)
    return x.device.type == "cpu" and is_plain and kernels.shape[2:].numel() <= 2 * kernels.shape[1]


def _patch_products(x: Tensor, kernels: Tensor, options: Mapping[str, Any]) -> Tensor:
    """The convolution as a matrix product for each example: of its kernels, and its patches as columns."""
    sizes = kernels.shape[3:]

    def on_each_axis(name: str, default: int) -> list[int]:
        given = options.get(name, default)
        values = list(given) if isinstance(given, Sequence) else [given]
        return values * (len(sizes) // len(values))

    patches = F.pad(x, [width for width in reversed(on_each_axis("padding", 0)) for _ in range(2)])
    steps = zip(sizes, on_each_axis("stride", 1), on_each_axis("dilation", 1), strict=True)
    for axis, (size, stride, dilation) in enumerate(steps, start=2):
        patches = patches.unfold(axis, (size - 1) * dilation + 1, stride)[..., ::dilation]
    # From (example, channel, *position, *offset) to (example, channel and offset, position).
    positions = patches.shape[2 : x.ndim]
    columns = patches.permute(0, 1, *range(x.ndim, patches.ndim), *range(2, x.ndim))
    products = torch.bmm(kernels.flatten(2), columns.reshape(len(x), -1, positions.numel()))
    return products.view(len(x), -1, *positions)


def _channel_norm(function: TorchFunction, x: Tensor, gains: Tensor, options: Mapping[str, Any]) -> Tensor:
    return function(x, **options) * _along_channels(gains, x)


def _feature_norm(function: TorchFunction, x: Tensor, gains: Tensor, options: Mapping[str, Any]) -> Tensor:
    return function(x, **options) * _along_features(gains, x)


def _along_channels(values: Tensor, output: Tensor) -> Tensor:
    return values.reshape(*values.shape, *(1,) * (output.ndim - values.ndim))


def _along_features(values: Tensor, output: Tensor) -> Tensor:
    return values.reshape(len(values), *(1,) * (output.ndim - values.ndim), *values.shape[1:])


_SLIDING = ("input", "weight", "bias", "stride", "padding", "dilation", "groups")
_RUNNING = ("input", "running_mean", "running_var", "weight", "bias")

LAYERS: Mapping[TorchFunction, LayerRule] = {
    F.linear: LayerRule(("input", "weight", "bias"), _linear, True),
    F.conv1d: LayerRule(_SLIDING, _convolution, False, least_axes=3),
    F.conv2d: LayerRule(_SLIDING, _convolution, False, least_axes=4),
    F.conv3d: LayerRule(_SLIDING, _convolution, False, least_axes=5),
    F.batch_norm: LayerRule((*_RUNNING, "training", "momentum", "eps"), _channel_norm, False),
    F.instance_norm: LayerRule((*_RUNNING, "use_input_stats", "momentum", "eps"), _channel_norm, False),
    F.group_norm: LayerRule(("input", "num_groups", "weight", "bias", "eps"), _channel_norm, False),
    F.layer_norm: LayerRule(("input", "normalized_shape", "weight", "bias", "eps"), _feature_norm, True),
    F.rms_norm: LayerRule(("input", "normalized_shape", "weight", "eps"), _feature_norm, True),
}
