"""A forward pass for training, in which linear layers give each example noise of its own.

With one draw for a whole batch, the noise of the gradient does not fall as the batch grows. Nothing here is measured:
a model that uses a layer's weights in a way that the hooks miss is trained less well, and is still certified rightly.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Linear, Module

from ...data.calling import run_model
from ...data.inputs import Inputs, count_rows
from ...laws.gaussian import call_with, stochastic_parameters

_LEAST_VARIANCE = 1e-30  # its square root has an infinite slope at zero


@dataclass(frozen=True)
class NoisyOutputs:
    """The outputs under a draw. If they come straight from a linear layer, also their law given that layer's input."""

    drawn: Any
    mean: Tensor | None = None
    variance: Tensor | None = None


class LocalNoise:
    """Runs `network` at given means and stds. The trial batch x shows which layers see one vector an example, once."""

    def __init__(self, network: Module, x: Inputs) -> None:
        self._network = network
        self._weights = stochastic_parameters(network)
        names = {id(weight): name for name, weight in self._weights.items()}
        owners = Counter(id(weight) for layer in network.modules() for weight in layer.parameters(recurse=False))
        linear = [layer for layer in network.modules() if type(layer) is Linear and id(layer.weight) in names]
        shapes: dict[Module, list[torch.Size]] = {layer: [] for layer in linear}

        def note(layer: Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            shapes[layer] += [part.shape[:-1] for part in inputs]

        with torch.no_grad(), _hooked(dict.fromkeys(linear, note)):
            run_model(network, x)
        self._layers = {
            layer: (names[id(layer.weight)], names.get(id(layer.bias)))
            for layer in linear
            if shapes[layer] == [(count_rows(x),)] and all(owners[id(weight)] == 1 for weight in layer.parameters())
        }
        self.local = {name for pair in self._layers.values() for name in pair if name}

    def __call__(self, means: Mapping[str, Tensor], stds: Mapping[str, Tensor], x: Inputs) -> NoisyOutputs:
        latest: list[tuple[NoisyOutputs, int]] = []

        def add_noise(weight: str, bias: str | None, _: Module, inputs: tuple[Tensor, ...], mean: Tensor) -> Tensor:
            variance = _output_variance(inputs[0], stds[weight], None if bias is None else stds[bias])
            drawn = torch.addcmul(mean, variance.sqrt(), torch.randn_like(mean))
            latest[:] = [(NoisyOutputs(drawn, mean, variance), drawn._version)]
            return drawn

        values = {
            id(self._weights[name]): mean if name in self.local else mean.addcmul(stds[name], torch.randn_like(mean))
            for name, mean in means.items()
        }
        with _hooked({layer: partial(add_noise, *names) for layer, names in self._layers.items()}):
            outputs = call_with(self._network, values, x)
        for last, version in latest:
            if outputs is last.drawn and outputs._version == version:  # the version counts changes in place
                return last
        return NoisyOutputs(outputs)


def _output_variance(x: Tensor, std: Tensor, bias_std: Tensor | None) -> Tensor:
    """Σⱼ σᵢⱼ² xⱼ², and the bias's variance. With one std for each row it needs no product of matrices."""
    floor = _LEAST_VARIANCE if bias_std is None else bias_std * bias_std + _LEAST_VARIANCE
    if std.shape[1] == 1:
        return (x * x).sum(dim=-1, keepdim=True) * (std * std).T + floor
    return F.linear(x * x, std * std) + floor


@contextmanager
def _hooked(hooks: Mapping[Any, Callable[..., Any]]) -> Iterator[None]:
    with ExitStack() as stack:
        for layer, hook in hooks.items():
            stack.enter_context(layer.register_forward_hook(hook, prepend=True))
        yield


def error_probability(mean: Tensor, variance: Tensor, labels: Tensor) -> Tensor:
    """An unbiased and differentiable estimate of each example's chance of an error, for independent Gaussian scores.

    It is exact for two classes. With more, the true class's score is drawn, and the others are integrated out.
    """
    true, variance = labels.unsqueeze(1), variance.expand_as(mean)
    if mean.shape[1] == 2:
        margin = (mean[:, 1] - mean[:, 0]) * (2 * labels - 1)
        error: Tensor = torch.special.ndtr(-margin * variance.sum(dim=1).rsqrt())
        return error
    std = variance.sqrt()
    true_mean = mean.gather(1, true)
    true_score = torch.addcmul(true_mean, std.gather(1, true), torch.randn_like(true_mean))
    is_below: Tensor = torch.special.ndtr((true_score - mean) / std)
    return 1 - is_below.scatter(1, true, 1.0).clamp_min(1e-6).log().sum(dim=1).exp()
