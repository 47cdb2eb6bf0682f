"""The inputs of a Dataset, read through a DataLoader whenever they are needed and never held all at once.

A certificate is about one sample, so every read of an item must give the same input. Each item is read under a seed of
its own, which fixes its random transforms, and is compared with a checksum from the first read.
"""

import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ...derive import Refused
from ..runtime.tensor_files import as_bytes
from .inputs import (
    Inputs,
    Layout,
    as_inputs,
    as_tensor,
    concatenate_inputs,
    count_rows,
    map_inputs,
    parts_of,
    require_finite,
)
from .workers import WorkerPool

StreamedBatch: TypeAlias = tuple[Inputs, Tensor | None]  # the labels too, if they are padded with the inputs

_FIRST_READ_BYTES, _FIRST_READ_ROWS = 2**22, 256
_SCATTER = 2654435761  # odd, so distinct items get distinct 32-bit seeds


@dataclass(frozen=True, eq=False)
class StreamedInputs:
    """Stands in for the tensor of all the inputs."""

    items: "_SeededItems"
    pool: WorkerPool
    checksums: Tensor
    layout: Layout

    def batches(self, indices: Iterable[Tensor]) -> Iterator[StreamedBatch]:
        for wanted, x, _ in self.pool.answers(indices):
            yield self._unchanged(wanted, x), None

    def rows(self, indices: Tensor) -> StreamedBatch:
        """One batch, which is read in this process."""
        wanted, x, _ = self.items[indices]
        return self._unchanged(wanted, x), None

    def _unchanged(self, indices: Tensor, x: Inputs) -> Inputs:
        if len(changed := indices[checksums(x) != self.checksums[indices]]):
            raise Refused(
                f"{self.items.name}[{int(changed[0])}] gave another input when it was read again, so there is no one "
                "sample to certify. Let random transforms use the global generator of torch, numpy or random, which "
                "is seeded for each item, or apply them once beforehand."
            )
        return x


def stream_dataset(name: str, dataset: Any, dtype: torch.dtype, workers: int) -> tuple[StreamedInputs, Tensor]:
    """Check every item of a Dataset that is not empty, and keep only its label and a checksum of its input."""
    items, n = _SeededItems(name, dataset, dtype), len(dataset)
    first, pool = items.pair(0), WorkerPool(items.__getitem__, workers)
    size = min(_FIRST_READ_ROWS, 1 + _FIRST_READ_BYTES // max(1, sum(part.nbytes for part in parts_of(first[0]))))
    sums, labels = torch.empty(n, dtype=torch.int64), first[1].new_empty((n, *first[1].shape[1:]))
    for indices, x, y in pool.answers(torch.split(torch.arange(n), size)):
        items.require_alike(first, (x, y), int(indices[0]))
        require_finite(name, "input", x, int(indices[0]))
        labels = labels.to(torch.promote_types(labels.dtype, y.dtype))
        sums[indices], labels[indices] = checksums(x), y.to(labels.dtype)
    streamed = StreamedInputs(items, pool, sums, Layout.of(first[0]))
    streamed.rows(torch.arange(0, n, -(-n // size)))  # refuse now what would be refused in the middle of training
    return streamed, labels


def checksums(x: Inputs) -> Tensor:
    sums = [0] * count_rows(x)
    for part in parts_of(x):
        sums = [zlib.crc32(row.data, crc) for row, crc in zip(as_bytes(part).reshape(len(sums), -1), sums, strict=True)]
    return torch.tensor(sums)


class _SeededItems(Dataset[tuple[Tensor, Inputs, Tensor]]):
    """Maps a tensor of indices to itself, the inputs and the labels."""

    def __init__(self, name: str, dataset: Any, dtype: torch.dtype) -> None:
        self.name, self.dataset, self.dtype = name, dataset, dtype

    def __getitem__(self, indices: Tensor) -> tuple[Tensor, Inputs, Tensor]:
        with generators_restored():
            pairs = [self._seeded(index) for index in indices.tolist()]
        for index, pair in zip(indices.tolist(), pairs, strict=True):
            self.require_alike(pairs[0], pair, index)
        return indices, concatenate_inputs([x for x, _ in pairs]), torch.cat([y for _, y in pairs])

    def pair(self, index: int) -> tuple[Inputs, Tensor]:
        return self[torch.tensor([index])][1:]

    def require_alike(self, reference: Sequence[Any], pair: Sequence[Any], index: int) -> None:
        forms = [(Layout.of(x), tuple(y.shape[1:])) for x, y in (reference, pair)]
        if forms[0] != forms[1]:
            expected, found = (f"an input {layout} and a label of shape {shape}" for layout, shape in forms)
            raise ValueError(
                f"the items of {self.name} must all have the same shapes: {expected}; item {index} has {found}. "
                "Give a collate_fn that pads them"
            )

    def _seeded(self, index: int) -> tuple[Inputs, Tensor]:
        """One item as a batch of one. It is copied, as a Dataset may reuse one buffer for all its items."""
        seed_item(self.name, index)
        item, name = self.dataset[index], f"{self.name}[{index}]"
        if not (isinstance(item, tuple | list) and len(item) == 2):
            raise TypeError(f"{name} must be a pair (input, label), got {type(item).__name__}")
        x, y = as_inputs(item[0], self.dtype, f"the input of {name}"), as_tensor(f"the label of {name}", item[1])
        return map_inputs(lambda part: part[None].clone(), x), y[None].to("cpu", copy=True)


def seed_item(name: str, index: int) -> None:
    seed = zlib.crc32(name.encode()) + 3 * index * _SCATTER
    torch.default_generator.manual_seed(seed % 2**32)
    np.random.seed((seed + _SCATTER) % 2**32)
    random.seed((seed + 2 * _SCATTER) % 2**32)


@contextmanager
def generators_restored() -> Iterator[None]:
    states = torch.get_rng_state(), np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        torch.set_rng_state(states[0])
        np.random.set_state(states[1])
        random.setstate(states[2])
