"""What a certificate is about, in a form that can be saved: its distributions, its network and its split."""

import os
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Self

import torch
from torch import Tensor
from torch.nn import Module

from ..data.examples import Examples, Split
from ..laws.gaussian import Gaussian, private_copy
from ..runtime.tensor_files import (
    cpu_copy,
    digest,
    overwrite_tensors,
    read_tensors,
    tensors_of,
    with_prefix,
    without_prefix,
    write_tensors,
)


class Weights:
    """`certificate.weights`. Each property gives a new copy, on the CPU."""

    def __init__(self, model: Module, tensors: Mapping[str, Tensor], data: str) -> None:
        """`model` is the prior's mean, and `data` the fingerprint of the sample that the split's indices refer to."""
        self._model, self._data = private_copy(model).cpu().eval(), data
        self._tensors = {name: cpu_copy(tensor) for name, tensor in tensors.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned safetensors. The file appears whole or not at all."""
        write_tensors(path, "weights", self._everything(), {"data": self._data})

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Module) -> Self:
        """`model` gives the code and the structure. All its parameters and buffers come from the file, into a copy."""
        network = private_copy(model)
        tensors, notes = read_tensors(path, "weights")
        if "data" not in notes or not {"split/prior", "split/bound"} <= tensors.keys():
            raise ValueError(f"{path} is damaged: it does not say which data it was split from")
        overwrite_tensors(tensors_of(network), without_prefix("model", tensors))
        return cls(network, {name: x for name, x in tensors.items() if not name.startswith("model/")}, notes["data"])

    @property
    def prior(self) -> Gaussian | None:
        """The distribution that the divergence is measured from. A held-out certificate has none."""
        return self._law(self._count - 2) if self._count else None

    @property
    def posterior(self) -> Gaussian | None:
        return self._law(self._count - 1) if self._count else None

    @property
    def network(self) -> Module | None:
        """The one network of a single-draw or a held-out certificate."""
        drawn = without_prefix("draw", self._tensors)
        return self._with(drawn) if drawn or not self._count else None

    @property
    def split(self) -> tuple[Tensor, Tensor]:
        """The indices of the prior's examples, and of the bound's."""
        return self._tensors["split/prior"].clone(), self._tensors["split/bound"].clone()

    @property
    def _count(self) -> int:
        return len(list(takewhile(lambda k: without_prefix(f"law {k}/log_std", self._tensors), count())))

    def _everything(self) -> dict[str, Tensor]:
        return with_prefix("model", tensors_of(self._model)) | self._tensors

    def _with(self, values: Mapping[str, Tensor]) -> Module:
        network = private_copy(self._model)
        overwrite_tensors({name: weight for name, weight in network.named_parameters() if name in values}, values)
        return network

    def _law(self, k: int) -> Gaussian:
        network, log_std = (
            self._with(without_prefix(f"law {k}/mean", self._tensors)),
            without_prefix(f"law {k}/log_std", self._tensors),
        )
        for name, weight in network.named_parameters():
            weight.requires_grad_(name in log_std)
        law = Gaussian(network, {name: torch.ones_like(value) for name, value in log_std.items()})
        overwrite_tensors(law.log_std, log_std)
        return law


def weights_of(laws: Sequence[Gaussian], network: Module | None, parts: Split, data: str) -> Weights:
    """`laws` is the prior and each posterior in turn, and `network` the last one's draw, or all that there is."""
    tensors = {"split/prior": parts.prior.indices, "split/bound": parts.bound.indices}
    for k, law in enumerate(laws):
        tensors |= with_prefix(f"law {k}/log_std", law.log_std) | (with_prefix(f"law {k}/mean", law.mean) if k else {})
    if not laws:
        assert network is not None
        return Weights(network, tensors, data)
    if network is not None:
        tensors |= with_prefix("draw", {name: network.get_parameter(name) for name in laws[-1].mean})
    return Weights(laws[0].model, tensors, data)


def laws_of(weights: Weights) -> list[Gaussian]:
    return [weights._law(k) for k in range(weights._count)]


def checksum(weights: Weights) -> str:
    """What a certificate records of its weights."""
    return digest(weights._everything(), {"data": weights._data})


def split_of(weights: Weights, examples: Examples) -> Split:
    if examples.fingerprint() != weights._data:
        raise ValueError(
            "data must be the examples that were certified, in the same order, since the split is kept as their indices"
        )
    return Split(*map(examples.take, weights.split))
