"""What a certificate is about, in a form that can be saved: its distributions, its network and its split."""

import os
import warnings
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Self

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.holdout import Keys
from ..compression.subspace import CompressedNetwork
from ..data.examples import Examples, Split
from ..laws.gaussian import Gaussian
from ..runtime.devices import placed
from ..runtime.packed_state import packed_tensors
from ..runtime.snapshots import snapshot
from ..runtime.tensor_files import (
    cpu_copy,
    digest,
    overwrite_tensors,
    read_versioned_tensors,
    with_prefix,
    without_prefix,
    write_tensors,
)
from .base_model import BaseModel, base_of, ordinary_tensors, read_digests, require_base, written_digests
from .grouping import Grouping

VERSION = 3  # of a file with a message. Any other is of version 2 if it leaves tensors out, and else of version 1


class Weights:
    """What a certificate is about, in a form that can be saved. Each property gives a new copy, on the CPU.

    Take one from `certificate.weights` or from `Weights.load`. The constructor is for genbounds itself.

    Args:
        model: the network at the prior's mean.
        tensors: the split, the distributions and the single draw, under the names that they have in a file.
        data: the fingerprint of the sample that the split's indices refer to.
        base: which of the network's tensors the model that was handed in has too.

    Raises:
        TypeError: if `model` is not a module that can be copied.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> certificate = nn.certify(model, (x, y), prior_fraction=0, kind="held-out", progress=False)
        >>> [len(indices) for indices in certificate.weights.split]
        [0, 100]
    """

    _base = BaseModel()  # an older pickle has none

    def __init__(self, model: Module, tensors: Mapping[str, Tensor], data: str, base: BaseModel = _base) -> None:
        self._model, self._data, self._base = snapshot(model, is_ours=True).cpu(), data, base
        self._tensors = {name: cpu_copy(tensor) for name, tensor in tensors.items()}

    def save(self, path: str | os.PathLike[str], *, complete: bool | None = None) -> None:
        """Write the weights as a versioned safetensors file, which appears whole or not at all.

        The file may leave out tensors that are still those of the model that was handed in, and records their digests.

        Args:
            path: the name of the file.
            complete: True keeps every tensor, and False only those that differ. By default the file leaves out the
                frozen parameters of a `transformers` or `peft` model, and all of a `transformers` model with a
                held-out certificate that trained nothing. Any other model is kept whole.

        Raises:
            TypeError: if `complete` is not True, False or None.
            ValueError: if the file cannot be written, or is to be complete and the model has packed weights.

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
            >>> y = (x[:, 0] > 0).long()
            >>> model = torch.nn.Linear(1, 2, bias=False)
            >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
            >>> certificate = nn.certify(model, (x, y), prior_fraction=0, kind="held-out", progress=False)
            >>> certificate.weights.save("weights.safetensors")
            >>> nn.Weights.load("weights.safetensors", model).posterior is None
            True
        """
        if not isinstance(complete, bool | None):
            raise TypeError(f"complete must be True, False or None, got {complete!r:.80}")
        ordinary, packed = ordinary_tensors(self._model), packed_tensors(self._model)
        if complete and packed:
            raise ValueError(
                "a file cannot restore quantised weights or the constants of TorchScript, such as "
                f"{next(iter(packed))}. Leave complete=True out, and keep the model in a file of its own."
            )
        if self._base.unsaved:
            warnings.warn(
                f"Training changed {', '.join(self._base.unsaved[:8])}, which a file cannot hold, so the loaded "
                "network may not be the certified one. Keep what is fitted in a parameter, or use register_buffer.",
                stacklevel=2,
            )
        names = {None: self._base.left_out, False: self._base.unchanged, True: frozenset[str]()}[complete]
        left_out = {name: ordinary.pop(name) for name in names} | packed
        notes = {"data": self._data} | ({"left_out": written_digests(left_out)} if left_out else {})
        tensors = with_prefix("model", ordinary) | self._tensors
        version = VERSION if compressed_of(self) else 2 if left_out else 1
        write_tensors(path, "weights", tensors, notes, version=version)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Module) -> Self:
        """Read weights that `save` wrote.

        Args:
            path: the name of the file.
            model: gives the code and the structure, and is left untouched. It also gives the tensors that the file
                leaves out, which must be those of the model that was handed to `certify`.

        Returns:
            The weights.

        Raises:
            ValueError: if the file is missing or damaged, or the model has other names, shapes or types, or other
                values than those that the file leaves out.

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
            >>> y = (x[:, 0] > 0).long()
            >>> model = torch.nn.Linear(1, 2, bias=False)
            >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
            >>> certificate = nn.certify(model, (x, y), prior_fraction=0, kind="held-out", progress=False)
            >>> certificate.weights.save("weights.safetensors")
            >>> nn.Weights.load("weights.safetensors", torch.nn.Linear(1, 2, bias=False)).network.weight.tolist()
            [[-1.0], [1.0]]
        """
        network = snapshot(model)
        tensors, notes, version = read_versioned_tensors(path, "weights", newest=VERSION)
        if "data" not in notes or not {"split/prior", "split/bound"} <= tensors.keys():
            raise ValueError(f"{path} is damaged: it does not say which data it was split from")
        digests = read_digests(path, notes.get("left_out", "")) if version == 2 or "left_out" in notes else {}
        ordinary, packed = ordinary_tensors(network), packed_tensors(network)
        require_base(path, digests, ordinary | packed)
        restored = {name: tensor for name, tensor in (ordinary | packed).items() if name not in digests}
        overwrite_tensors(restored, without_prefix("model", tensors))
        left_out = frozenset(digests.keys() & ordinary.keys())
        others = {name: tensor for name, tensor in tensors.items() if not name.startswith("model/")}
        return cls(network, others, notes["data"], BaseModel(left_out, left_out))

    @property
    def prior(self) -> Gaussian | None:
        """The distribution that the divergence is measured from. A held-out certificate has none."""
        return self._law(self._n_laws - 2) if self._n_laws else None

    @property
    def posterior(self) -> Gaussian | None:
        """The certified distribution, or the one that a single draw came from. A held-out certificate has none."""
        return self._law(self._n_laws - 1) if self._n_laws else None

    @property
    def network(self) -> Module | None:
        """The one network of a single-draw, a held-out or a compression certificate. The last is decoded anew."""
        if compressed := compressed_of(self):
            return compressed.network()
        drawn = without_prefix("draw", self._tensors)
        return self._network_with(drawn) if drawn or not self._n_laws else None

    @property
    def split(self) -> tuple[Tensor, Tensor]:
        """The indices of the prior's examples, and of the bound's."""
        return self._tensors["split/prior"].clone(), self._tensors["split/bound"].clone()

    @property
    def _n_laws(self) -> int:
        return len(list(takewhile(lambda k: without_prefix(f"law {k}/log_std", self._tensors), count())))

    def _all_tensors(self) -> dict[str, Tensor]:
        return with_prefix("model", ordinary_tensors(self._model) | packed_tensors(self._model)) | self._tensors

    def _network_with(self, values: Mapping[str, Tensor]) -> Module:
        network = snapshot(self._model, is_ours=True)
        overwrite_tensors({name: weight for name, weight in network.named_parameters() if name in values}, values)
        return network

    def _law(self, k: int) -> Gaussian:
        """Law 0 is the prior, and the others are the posteriors in turn."""
        network = self._network_with(without_prefix(f"law {k}/mean", self._tensors))
        log_std = without_prefix(f"law {k}/log_std", self._tensors)
        for name, weight in network.named_parameters():
            weight.requires_grad_(name in log_std)
        law = Gaussian(network, {name: torch.ones_like(value) for name, value in log_std.items()})
        overwrite_tensors(law.log_std, log_std)
        return law


def weights_of(
    laws: Sequence[Gaussian],
    network: Module | None,
    parts: Split,
    data: str,
    given: Module | Weights | None = None,
    grouping: Grouping | None = None,
    compressed: CompressedNetwork | None = None,
) -> Weights:
    """`laws` is the prior and each posterior in turn, and `network` the last one's draw, or all that there is.

    `given` is the model that was handed in, or the weights that are being measured again.
    """
    tensors = {"split/prior": parts.prior.indices, "split/bound": parts.bound.indices}
    tensors |= with_prefix("split", grouping.codes if grouping else {})
    for k, law in enumerate(laws):
        tensors |= with_prefix(f"law {k}/log_std", law.log_std)
        if k > 0:  # the prior's mean is the model itself
            tensors |= with_prefix(f"law {k}/mean", law.mean)
    if laws and network is not None:
        tensors |= with_prefix("draw", {name: network.get_parameter(name) for name in laws[-1].mean})
    model, trained = (laws[0].model, tuple(laws[0].mean)) if laws else (network, ())
    if compressed is not None:  # the network itself is not kept, so that only the message can give it
        model, trained = compressed.decoder.start, compressed.decoder.names
        tensors |= compressed.stored()
    assert model is not None
    if not isinstance(given, Module):
        return Weights(model, tensors, data, BaseModel() if given is None else given._base)
    base = base_of(model, given.model if isinstance(given, Gaussian) else given, trained)
    return Weights(model, tensors, data, base)


def laws_of(weights: Weights) -> list[Gaussian]:
    return [weights._law(k) for k in range(weights._n_laws)]


def compressed_of(weights: Weights, device: torch.device | None = None) -> CompressedNetwork | None:
    """The message and its decoder, if these are the weights of a compression certificate."""
    start = weights._model if device is None else placed(snapshot(weights._model, is_ours=True), device)
    return CompressedNetwork.from_stored(start, weights._tensors)


def checksum(weights: Weights) -> str:
    """What a certificate records of its weights."""
    return digest(weights._all_tensors(), {"data": weights._data})


def grouping_of(weights: Weights, subgroups: Sequence[str | float]) -> Grouping:
    """That of the bound's examples. `subgroups` has the names that the certificate gives them."""
    groups, by = (weights._tensors.get(f"split/{name}") for name in ("groups", "by"))
    if by is not None and len(subgroups) != int(by.max()) + 1:
        raise ValueError("weights must be those of this certificate, but they have other subgroups")
    return Grouping(
        None if groups is None else Keys(groups.numpy(), tuple(range(int(groups.max()) + 1))),
        None if by is None else Keys(by.numpy(), tuple(subgroups)),
    )


def split_of(weights: Weights, examples: Examples) -> Split:
    if examples.fingerprint() != weights._data:
        raise ValueError(
            "data must be the examples that were certified, in the same order, since the split is kept as their indices"
        )
    return Split(*map(examples.take, weights.split))
