"""Versioned safetensors files, which appear whole or not at all."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.nn import Module

from ...numeric.files import write_bytes

_VALUES_AT_ONCE = 2**18


def write_tensors(
    path: str | os.PathLike[str], what: str, tensors: Mapping[str, Tensor], notes: Mapping[str, str], version: int = 1
) -> None:
    plain = {name: cpu_copy(tensor) for name, tensor in tensors.items()}
    header = {"format": f"genbounds-{what}", "version": str(version), "sha256": digest(plain, notes)}
    write_bytes(path, save(plain, header | dict(notes)))


def read_tensors(path: str | os.PathLike[str], what: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the notes of a file that `write_tensors` wrote, in a format that has only version 1."""
    tensors, notes, _ = read_versioned_tensors(path, what, newest=1)
    return tensors, notes


def read_versioned_tensors(
    path: str | os.PathLike[str], what: str, newest: int
) -> tuple[dict[str, Tensor], dict[str, str], int]:
    """The tensors, the notes and the format version of a file that `write_tensors` wrote."""
    readable = [str(version) for version in range(1, newest + 1)]
    try:
        with safe_open(Path(path).expanduser(), framework="pt") as file:
            notes = dict(file.metadata() or {})
            if notes.pop("format", None) != f"genbounds-{what}":
                raise ValueError(f"{path} is a safetensors file, but not a genbounds {what} file")
            version = notes.pop("version", None)
            if version not in readable:
                raise ValueError(
                    f"{path} has format version {version!r:.20}, and this genbounds reads {' and '.join(readable)}"
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ValueError(f"cannot read {path} as a genbounds {what} file: {error}") from error
    if notes.pop("sha256", None) != digest(tensors, notes):
        raise ValueError(f"{path} is damaged: its content does not match its checksum")
    return tensors, notes, int(version)


def digest(tensors: Mapping[str, Tensor], notes: Mapping[str, str] | None = None) -> str:
    hashed = hashlib.sha256(repr(sorted((notes or {}).items())).encode())
    for name, tensor in sorted(tensors.items()):
        hashed.update(f"{name!r} {tensor.dtype} {tuple(tensor.shape)}".encode())
        for piece in _pieces(tensor):
            hashed.update(piece.data)
    return hashed.hexdigest()


def have_same_bits(a: Tensor, b: Tensor) -> bool:
    """A NaN equals itself, and 0 differs from −0. Copies that still share their memory are not even read."""
    if (a.dtype, a.shape, a.layout) != (b.dtype, b.shape, b.layout):
        return False
    if a.layout == torch.strided and _place(a) == _place(b):
        return True
    return all(map(np.array_equal, _pieces(a), _pieces(b)))


def _place(tensor: Tensor) -> tuple[object, ...]:
    address = torch._C._data_address(tensor)  # type: ignore[attr-defined]  # data_ptr would end the sharing
    return tensor.device, address, tensor.storage_offset(), tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _pieces(tensor: Tensor) -> Iterator[NDArray[np.uint8]]:
    """Its bytes, without a second copy of all of them."""
    return map(as_bytes, tensor.detach().to_dense().flatten().split(_VALUES_AT_ONCE))  # type: ignore[no-untyped-call]


def as_bytes(tensor: Tensor) -> NDArray[np.uint8]:
    """The values in row-major order, whatever their strides and device."""
    flat = tensor.detach().cpu().to_dense().flatten().clone(memory_format=torch.contiguous_format)
    return flat.view(torch.uint8).numpy()


def cpu_copy(tensor: Tensor) -> Tensor:
    """A dense copy on the CPU that shares nothing."""
    return tensor.detach().cpu().to_dense().clone(memory_format=torch.contiguous_format)


def tensors_of(model: Module) -> dict[str, Tensor]:
    """Unlike a state_dict, this has a tied weight once, and the buffers that are not persistent too."""
    return dict(chain(model.named_parameters(), model.named_buffers()))


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def without_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Undo `with_prefix`."""
    return {name[len(prefix) + 1 :]: tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")}


@torch.no_grad()
def overwrite_tensors(targets: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
    """Overwrite tensors with stored ones, which must have the same names, shapes and types."""
    wanted, found = ({name: (t.shape, t.dtype) for name, t in tensors.items()} for tensors in (targets, values))
    if different := [name for name in wanted | found if wanted.get(name) != found.get(name)]:
        raise ValueError(
            f"model must have the names, shapes and types of the saved one, but differs in {different[:8]}"
        )
    for name, target in targets.items():
        target.copy_(values[name] if target.layout == torch.strided else values[name].to_sparse(layout=target.layout))
