"""The networks of the recipes: ordinary modules, each a linear `head` on some `features`."""

from collections import OrderedDict
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import BatchNorm1d, BatchNorm2d, Conv2d, Flatten, Linear, MaxPool2d, Module, ReLU, Sequential, init

from ..training.run_identity import stored_as
from .image_features import EdgeSpectrum, Upright

_CLASSES = 10


class _Averaged(Sequential):
    """In eval mode, the mean of the layers' outputs over several views of an image. Training sees the image alone."""

    def views(self, images: Tensor) -> list[Tensor]:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        layers: Callable[[Tensor], Tensor] = super().forward
        if self.training:
            return layers(images)
        return torch.stack([layers(view) for view in self.views(images)]).mean(dim=0)


@stored_as("Mirrored")
class Mirrored(_Averaged):
    def views(self, images: Tensor) -> list[Tensor]:
        return [images, images.flip(-1)]


@stored_as("Shifted")
class Shifted(_Averaged):
    def views(self, images: Tensor) -> list[Tensor]:
        return [F.pad(images, (x, -x, y, -y)) for x, y in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]]


def cnn_for_digits() -> Module:
    return _classifier(Sequential(*_block(1, 16), *_block(16, 32, pool=True), *_dense(32 * 4 * 4, 64)), Linear(64, 10))


def cnn_for_mnist() -> Module:
    features = Shifted(
        *_block(1, 24, kernel=5, stride=2),
        *_block(24, 32, pool=True),
        *_block(32, 48),
        *_block(48, 64, padding=0),
        *_dense(64 * 5 * 5, 128),
    )
    return _classifier(features, Linear(128, _CLASSES))


def cnn_for_fashion() -> Module:
    features = Mirrored(
        *_block(1, 32, kernel=4, stride=2, padding=1),
        *_block(32, 48, pool=True),
        *_block(48, 64),
        *_block(64, 96, stride=2),
        *_dense(96 * 4 * 4, 128),
    )
    return _classifier(features, Linear(128, _CLASSES))


def linear_for_handwriting() -> Module:
    spectrum = EdgeSpectrum(shaded=False)
    return _classifier(Sequential(Upright(), spectrum), _zero_head(spectrum.out_features))


def linear_for_fashion() -> Module:
    spectrum = EdgeSpectrum(shaded=True)
    return _classifier(spectrum, _zero_head(spectrum.out_features))


def _classifier(features: Module, head: Module) -> Module:
    return Sequential(OrderedDict(features=features, head=head))


def _zero_head(inputs: int) -> Module:
    """The centre of a prior that has seen nothing: from any other, the KL would pay for undoing it."""
    head = Linear(inputs, _CLASSES, bias=False)
    init.zeros_(head.weight)
    return head


def _block(
    inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1, padding: int | None = None, pool: bool = False
) -> list[Module]:
    convolution = Conv2d(inputs, outputs, kernel, stride, kernel // 2 if padding is None else padding, bias=False)
    # Pooling comes first, which leaves a quarter of the values to normalise.
    return [convolution, *([MaxPool2d(2)] if pool else []), BatchNorm2d(outputs), ReLU(inplace=True)]


def _dense(inputs: int, outputs: int) -> list[Module]:
    return [Flatten(), Linear(inputs, outputs, bias=False), BatchNorm1d(outputs), ReLU()]
