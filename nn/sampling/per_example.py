"""One forward pass of an unmodified module, with independent weights for each example of the batch.

The pass runs under a torch function mode that sees every call on a stochastic weight, and serves it as the route says.
Any other call on one is refused, so no weight is ever read at its mean unnoticed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module
from torch.overrides import TorchFunctionMode

from ...derive import Refused
from ..laws.gaussian import standard_normal_like
from .layers import LAYERS, LayerRule, compacted, for_each_example, local_moments, sampled_embedding
from .weight_uses import (
    DERIVED,
    METADATA,
    Route,
    Slot,
    WeightUse,
    is_affine,
    is_in_place,
    leaves,
    name_of,
    require_registered,
    shape_of,
    with_leaves,
)


class OffRoute(Refused):
    """A batch makes other calls than the trial batches did."""


class PerExampleNetwork:
    """A network whose weights `means` are drawn for each example. A draw is shared by all the uses of its weight."""

    def __init__(self, network: Module, means: Mapping[str, Tensor], stds: Mapping[str, Tensor], route: Route) -> None:
        self.network, self.means, self.stds, self.route = network, means, stds, route
        self.parameter_ids = {id(weight) for weight in network.parameters()}
        self.variances = {name: _with_axes(compacted(stds[name]).square(), means[name].ndim) for name in route.local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The parameters of a copy have ids of their own."""
        vars(self).update(state)
        self.parameter_ids = {id(weight) for weight in self.network.parameters()}


class PerExampleDraws(TorchFunctionMode):
    """While active, the network gives each of `batch` examples weights of its own.

    No draw comes before the first use of a weight, so its moments are the same whenever one batch is run again. Such
    runs may share a `moment_cache`, which starts empty.
    """

    def __init__(
        self,
        sampled: PerExampleNetwork,
        batch: int,
        generator: torch.Generator,
        moment_cache: list[Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.sampled, self.batch, self.generator, self.moment_cache = sampled, batch, generator, moment_cache
        self.names = {id(mean): name for name, mean in sampled.means.items()}
        self.drawn: dict[int, Tensor] = {}  # by the id of a stochastic tensor, its value for each example
        self.stand_ins: list[Tensor] = []  # what the model holds of derived tensors, kept so that no id is reused
        self.uses = iter(sampled.route.uses)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if name_of(func) in METADATA:
            return func(*args, **kwargs)
        arguments = list(leaves((args, kwargs)))
        require_registered(func, arguments, self.sampled.parameter_ids)
        if not any(id(leaf) in self.names for leaf in arguments):
            return func(*args, **kwargs)
        use = self._expected(func, arguments)
        if use is not self.sampled.route.uses[0]:
            self.moment_cache = None
        is_lookup = func is F.embedding and kwargs.get("max_norm") is None
        if is_lookup and (name := use.arguments[1].name) in self.sampled.route.looked_up:
            axis = use.arguments[0].axis
            assert axis is not None
            return sampled_embedding(args[0], axis, self.batch, args[1], self.sampled.stds[name], self.generator)
        if args and (layer := LAYERS.get(func)) and _rule_applies(layer, use):
            options = dict(zip(layer.arguments, args, strict=False)) | kwargs
            x, weight, bias = options.pop("input"), options.pop("weight", None), options.pop("bias", None)
            if not any(id(leaf) in self.names for leaf in leaves(options)):
                return self._layer(func, layer, x, weight, bias, options)
        return self._any_function(use, (args, kwargs), arguments)

    def _expected(self, func: Callable[..., Any], arguments: list[Any]) -> WeightUse:
        use = next(self.uses, None)
        seen = [(self.names.get(id(leaf)), shape_of(leaf)) for leaf in arguments]
        if use is None or use.function != func or not _fit(use.arguments, seen, self.batch):
            raise OffRoute(
                f"{', '.join(name for name, _ in seen if name) or 'A weight'} is used by {name_of(func)} in a way that "
                "the trial batches did not show, so the model's control flow or shapes depend on the data. Use the "
                "same layers for every batch, and select outputs with torch.where."
            )
        return use

    def _layer(
        self, func: Callable[..., Any], layer: LayerRule, x: Tensor, weight: Any, bias: Any, options: dict[str, Any]
    ) -> Tensor:
        variance, bias_variance = (self.sampled.variances.get(self.names.get(id(w), DERIVED)) for w in (weight, bias))
        if variance is not None:
            moments = [] if self.moment_cache is None else self.moment_cache
            if not moments:
                moments += local_moments(x, weight, variance, None if bias_variance is None else bias, bias_variance)
            mean, std = moments
            output = standard_normal_like(mean, self.generator)
            torch.addcmul(mean, output, std, out=output)
            if bias_variance is not None:
                return output
        elif id(weight) in self.names:
            output = layer.weighted(func, x, self._draw(weight), options)
        else:
            output = func(x, weight=weight, **options)
        if bias is None:
            return output
        return output.add_(layer.align(self._draw(bias) if id(bias) in self.names else bias.unsqueeze(0), output))

    def _any_function(self, use: WeightUse, call: tuple[Any, Any], arguments: list[Any]) -> Any:
        values = [self._draw(leaf) if id(leaf) in self.names else leaf for leaf in arguments]
        form, results = for_each_example(use, call, values, self.batch)
        if is_in_place(use.function):
            return arguments[0]
        for index, (slot, result) in enumerate(zip(use.results, results, strict=True)):
            if result is not None and slot.axis is None:
                # The model goes on with one example's value, and every call on that is served from them all.
                results[index] = stand_in = result[0]
                self.names[id(stand_in)], self.drawn[id(stand_in)] = DERIVED, result
                self.stand_ins.append(stand_in)
        return with_leaves(form, iter(results))

    def _draw(self, tensor: Tensor) -> Tensor:
        if id(tensor) not in self.drawn:
            std, values = (
                self.sampled.stds[self.names[id(tensor)]],
                standard_normal_like(tensor, self.generator, (self.batch,)),
            )
            self.drawn[id(tensor)] = torch.addcmul(tensor, values, std, out=values)
        return self.drawn[id(tensor)]


def _fit(slots: Sequence[Slot], seen: Sequence[tuple[str | None, Any]], batch: int) -> bool:
    pairs = zip(slots, seen, strict=False)
    return len(slots) == len(seen) and all(s.name == name and s.fits(shape, batch) for s, (name, shape) in pairs)


def _rule_applies(layer: LayerRule, use: WeightUse) -> bool:
    """Whether the examples are the first axis of the input, one row each, and are nowhere else."""
    x, *rest = use.arguments
    if use.function is F.linear:
        return is_affine(use) and x.shape is not None and x.shape[0] == 1
    if x.axis != 0 or not x.shape or x.shape[0] != 1 or any(slot.axis is not None or slot.size for slot in rest):
        return False
    return len(x.shape) >= layer.least_axes


def _with_axes(tensor: Tensor, count: int) -> Tensor:
    return tensor.reshape((*(1,) * (count - tensor.ndim), *tensor.shape))
