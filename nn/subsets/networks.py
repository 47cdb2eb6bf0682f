"""The two networks of the experiment, and a number of points that each is known to shatter.

Both shatter a grid. Given I + J features that the input can switch on and off one by one, let point (i, j) have only
the i-th of the first I and the j-th of the last J on. Hidden unit i is silent unless feature i is on, and then reads
the label of the point from its weight on feature j. So any labelling of the I·J points is met.
"""

from torch import channels_last
from torch.nn import Conv2d, Flatten, Linear, MaxPool2d, Module, ReLU, Sequential, init

from ...numeric.arguments import integer
from ..runtime.randomness import Stream

_WIDTH = 600

# The convolutions can pass on the brightest and the darkest pixel of each of 7 × 7 blocks: 98 features.
LENET5_SHATTERS = 49 * 49


def mlp(inputs: int = 784, classes: int = 10, *, seed: int = 0) -> Module:
    """An untrained ReLU network with two hidden layers of 600 units. It flattens each input.

    Args:
        inputs: The number of values in one input.
        classes: The number of outputs.
        seed: Fixes the initial weights.

    Returns:
        The network.

    Raises:
        TypeError: If an argument is no integer.
        ValueError: If an argument is too small.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> tuple(subsets.mlp(64)(torch.zeros(3, 8, 8)).shape)
        (3, 10)
    """
    inputs, classes = integer("inputs", inputs, minimum=1), integer("classes", classes, minimum=2)
    with _start(seed).as_global():
        hidden = Linear(inputs, _WIDTH), ReLU(), Linear(_WIDTH, _WIDTH), ReLU()
        return _initialised(Sequential(Flatten(), *hidden, Linear(_WIDTH, classes)))


def lenet5(classes: int = 10, *, seed: int = 0) -> Module:
    """An untrained LeNet-5, with ReLU and max pooling, for images of shape (1, 28, 28).

    Args:
        classes: The number of outputs.
        seed: Fixes the initial weights.

    Returns:
        The network.

    Raises:
        TypeError: If an argument is no integer.
        ValueError: If an argument is too small.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> sum(weight.numel() for weight in subsets.lenet5().parameters())
        61706
    """
    classes = integer("classes", classes, minimum=2)
    with _start(seed).as_global():
        convolutions = Conv2d(1, 6, 5, padding=2), MaxPool2d(2), ReLU(), Conv2d(6, 16, 5), MaxPool2d(2), ReLU()
        dense = Linear(400, 120), ReLU(), Linear(120, 84), ReLU(), Linear(84, classes)
        network = _initialised(Sequential(*convolutions, Flatten(), *dense))
    for layer in network.modules():
        if isinstance(layer, Conv2d):  # pooling on a CPU is several times faster in this layout
            layer.weight.data = layer.weight.data.to(memory_format=channels_last)
    return network


def mlp_shatters(inputs: int) -> int:
    """Its features are the pixels."""
    rows = min(inputs // 2, _WIDTH)
    return rows * (inputs - rows)


def _start(seed: int) -> Stream:
    return Stream(integer("seed", seed, minimum=0)) / "initial weights"


def _initialised(network: Module) -> Module:
    """He's scale is larger than torch's, so the network bears more noise and has less far to move."""
    for layer in network.modules():
        if isinstance(layer, Linear | Conv2d):
            init.kaiming_normal_(layer.weight, nonlinearity="relu")
            if layer.bias is not None:
                init.zeros_(layer.bias)
    return network
