"""The networks and the training of the recipes for a compression certificate."""

from collections import OrderedDict

from torch.nn import AvgPool2d, Conv2d, Flatten, GroupNorm, Linear, MaxPool2d, Module, ReLU, Sequential

from ..compression.search import CompressionTraining
from ..pipeline.job import Recipe
from ..training.posterior import PosteriorTraining
from ..training.prior import PriorTraining

# The network and the decoder were picked from fewer than 63 trials on MNIST's training set. The last place in a list of
# that many takes 11 bits of the message.
_VARIANT = 62


def small_cnn(*, is_halved: bool = True) -> Module:
    """For images of 28×28 pixels, which it first halves, or else of 8×8.

    It has no biases, and its normalisation has no parameters and no statistics, so no bit is spent on any of them.
    """
    padding = 0 if is_halved else 1
    features = Sequential(
        *([AvgPool2d(2)] if is_halved else []),
        *(Conv2d(1, 8, 3, padding=padding, bias=False), GroupNorm(8, 8, affine=False), ReLU()),
        *(Conv2d(8, 12, 3, bias=False), MaxPool2d(2), GroupNorm(12, 12, affine=False), ReLU()),
        *(Conv2d(12, 16, 3, padding=padding, bias=False), GroupNorm(1, 16, affine=False), ReLU()),
        Flatten(),
    )
    return Sequential(OrderedDict(features=features, head=Linear(16 * 3 * 3, 10, bias=False)))


def compression_recipe(epochs: int | None = None, dimension: int | None = None) -> Recipe:
    """The prior's training serves only if a share of the data is given to it, and no posterior is trained."""
    training = CompressionTraining(epochs, dimension, _VARIANT)
    return Recipe(PriorTraining(epochs=10), PosteriorTraining(), scales=(1.0,), compression=training)
