"""The inputs of a Dataset whose items are collated, and so padded, a batch at a time.

An example is what the collator makes of its item alone. That depends on no other item, so the examples are as
independent as the items, and their fingerprint does not depend on any batch. Every batch that is read later is checked
to hold exactly those examples, in order, each with padding at one end.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from ..runtime.tensor_files import as_bytes
from .collating import RANDOM_COLLATOR, CollateFunction, Collation, Labels, collation_for
from .inputs import IGNORED, Inputs, Layout, map_inputs, pad_rows, parts_of, require_finite, unpadded
from .streaming import StreamedBatch, checksums, generators_restored, seed_item
from .workers import WorkerPool

Shapes: TypeAlias = tuple[tuple[int, ...], ...]  # of the parts of one input, in the order of their keys

_PROBED_ITEMS, _FIRST_READ_ROWS, _TRIAL_ROWS = 16, 64, 8


class _Summary(NamedTuple):
    """What is kept of one example. It holds no tensor, as each would cost a worker an open file."""

    checksum: int
    layout: Layout
    label: NDArray[Any] | str


@dataclass(frozen=True, eq=False)
class _CollatedItems:
    name: str
    dataset: Any
    collation: Collation

    def __call__(self, request: tuple[list[int], bool]) -> Any:
        """The batch of these items, or else the summary of each."""
        indices, together = request
        with generators_restored():
            if together:
                return self.collation([_read_item(self.name, self.dataset, index) for index in indices])
            return [self._summary(index) for index in indices]

    def _summary(self, index: int) -> _Summary:
        item = _read_item(self.name, self.dataset, index)
        try:
            x, y = self.collation([item])
        except Exception as error:
            error.add_note(f"This happened in collating {self.name}[{index}].")
            raise
        if not all(part.numel() for part in parts_of(x)):
            raise ValueError(f"{self.name}[{index}] has an empty input, {Layout.of(x)}; filter out such items")
        require_finite(self.name, "input", x, index)
        label = y[0] if isinstance(y, list) else (y[0].float() if y.dtype == torch.bfloat16 else y[0]).numpy().copy()
        return _Summary(int(checksums(x)), Layout.of(x), label)


@dataclass(frozen=True, eq=False)
class CollatedInputs:
    """Stands in for all the inputs. `layout` has -1 on each axis whose length differs between examples."""

    items: _CollatedItems
    pool: WorkerPool
    checksums: Tensor
    layout: Layout
    shapes: Sequence[Shapes]
    labels: Tensor | None  # padded on the right; None, if they are strings
    label_shapes: Sequence[tuple[int, ...]] | None  # None, if they are all the same

    @cached_property
    def sizes(self) -> Tensor:
        """For each example a row, with the number of values in each part of its input, and in a ragged label."""
        columns = list(zip(*self.shapes, strict=True)) + ([self.label_shapes] if self.label_shapes else [])
        return torch.from_numpy(np.stack([np.array(shapes, dtype=np.int64).prod(axis=1) for shapes in columns], axis=1))

    def batches(self, indices: Iterable[Tensor]) -> Iterator[StreamedBatch]:
        groups = [group.tolist() for group in indices]
        for group, (x, y) in zip(groups, self.pool.answers((group, True) for group in groups), strict=True):
            yield self._verified(group, x, y)

    def rows(self, indices: Tensor) -> StreamedBatch:
        """One batch, which is read in this process."""
        return self._verified(indices.tolist(), *self.items((indices.tolist(), True)))

    def item(self, index: int, class_index: int) -> Any:
        """The item as its collator gets it."""
        with generators_restored():
            return self.items.collation.prepared(_read_item(self.items.name, self.items.dataset, index), class_index)

    def _verified(self, indices: list[int], x: Inputs, y: Labels) -> StreamedBatch:
        if not self.layout.admits(Layout.of(x)):
            raise Refused(
                f"A batch of {self.items.name} has inputs {Layout.of(x)}, but its examples alone have inputs "
                f"{self.layout}. Let collate_fn only pad and stack."
            )
        parts = [as_bytes(part).reshape(*part.shape, part.element_size()) for part in parts_of(x)]
        for row, (index, expected) in enumerate(zip(indices, self.checksums[indices].tolist(), strict=True)):
            ends = [end for end in (False, True) if _checksum(parts, row, self.shapes[index], end) == expected]
            if not ends:
                raise Refused(self._why_changed(index, "input"))
            if not any(self._has_label(y[row], index, end) for end in ends):
                raise Refused(self._why_changed(index, "label"))
        # A copy, as the collator may have returned a view of the Dataset and the model may write to its input.
        return map_inputs(torch.clone, x), y if self.label_shapes and isinstance(y, Tensor) else None

    def _has_label(self, found: Tensor | str, index: int, at_end: bool) -> bool:
        if self.labels is None or isinstance(found, str):
            return self.labels is None  # the index of a string is looked up by example, so a batch cannot change it
        label = self.labels[index]
        if self.label_shapes is None:
            return torch.equal(found.to(label.dtype), label)
        shape = self.label_shapes[index]
        if not _has_room(found.shape, shape):
            return False
        expected = torch.full(found.shape, IGNORED, dtype=label.dtype)
        expected[unpadded(shape, found.shape, at_end)] = label[unpadded(shape, label.shape)]
        return torch.equal(found.to(label.dtype), expected)

    def _why_changed(self, index: int, what: str) -> str:
        name = self.items.name
        (again,) = self.items(([index], False))
        if self.items.collation.collate_fn is None or again.checksum != self.checksums[index]:
            return (
                f"{name}[{index}] gave another {what} when it was read again, so there is no one sample to certify. "
                "Let random transforms use the global generator of torch, numpy or random, which is seeded for each "
                "item, or apply them once beforehand."
            )
        padding = f"with {IGNORED} where its input is padded" if what == "label" else "with padding at one end"
        return (
            f"In a batch, the row of {name}[{index}] does not hold the {what} that collate_fn gives it alone, "
            f"{padding}. So collate_fn reorders the rows, cuts them, mixes them or is random, and the examples would "
            f"not be independent. {RANDOM_COLLATOR}"
        )


def collate_dataset(
    name: str,
    dataset: Any,
    collate_fn: CollateFunction | None,
    model: Module,
    dtype: torch.dtype,
    workers: int,
    batch_size: int | None,
) -> tuple[CollatedInputs, Labels]:
    """Check every item of a Dataset that is not empty, and keep only its label, its shapes and a checksum."""
    n = len(dataset)
    spread = torch.linspace(0, n - 1, min(n, _PROBED_ITEMS), dtype=torch.float64).round().long()
    with generators_restored():
        probed = [_read_item(name, dataset, index) for index in spread.tolist()]
        collation = collation_for(name, probed, collate_fn, model, dtype, lambda: seed_item(name, 0))
    items = _CollatedItems(name, dataset, collation)
    pool = WorkerPool(items, workers)

    sums: list[int] = []
    labels: list[Any] = []
    shapes: list[Shapes] = []
    known: dict[Layout, Shapes] = {}  # so that examples of one shape share its record
    layout: Layout | None = None
    requests = [(group.tolist(), False) for group in torch.split(torch.arange(n), _FIRST_READ_ROWS)]
    for index, summary in enumerate(summary for answer in pool.answers(requests) for summary in answer):
        if summary.layout not in known:
            known[summary.layout] = tuple(shape for _, shape in summary.layout.shapes)
            layout = _joined(name, layout or summary.layout, summary.layout, index)
        sums.append(summary.checksum)
        labels.append(summary.label)
        shapes.append(known[summary.layout])
    assert layout is not None

    y, label_shapes = _stacked(name, labels)
    numeric = y if isinstance(y, Tensor) else None
    source = CollatedInputs(items, pool, torch.tensor(sums), layout, shapes, numeric, label_shapes)
    # Refuse now what would be refused in the middle of training. Both orders, as a collator may sort by length.
    for order in (spread, spread.flip(0)):
        for group in torch.split(order, min(batch_size or _TRIAL_ROWS, _TRIAL_ROWS)):
            source.rows(group)
    return source, y


def _read_item(name: str, dataset: Any, index: int) -> Any:
    seed_item(name, index)
    return dataset[index]


def _joined(name: str, layout: Layout, found: Layout, index: int) -> Layout:
    if layout.free() != found.free():
        raise ValueError(
            f"the items of {name} may differ only in their lengths, but item {index} has an input {found}, and an "
            f"earlier one has an input {layout}"
        )
    return layout.joined(found)


def _stacked(name: str, labels: list[Any]) -> tuple[Labels, list[tuple[int, ...]] | None]:
    """The labels, and their shapes if these differ."""
    forms = [None if isinstance(label, str) else label.ndim for label in labels]
    if len(set(forms)) > 1:
        index = next(index for index, form in enumerate(forms) if form != forms[0])
        raise ValueError(
            f"the labels of {name} must be all strings, all numbers or all sequences, but item 0 has "
            f"{labels[0]!s:.40} and item {index} has {labels[index]!s:.40}"
        )
    if forms[0] is None:
        return labels, None
    shapes = [label.shape for label in labels]
    if len(set(shapes)) == 1:
        return torch.from_numpy(np.stack(labels)), None
    return pad_rows([torch.from_numpy(label) for label in labels], IGNORED), shapes


def _checksum(parts: Sequence[NDArray[np.uint8]], row: int, shapes: Shapes, at_end: bool) -> int | None:
    """As `checksums` gives it for the example alone, if that stands at the start of its row, or else at the end."""
    crc = 0
    for part, shape in zip(parts, shapes, strict=True):
        if not _has_room(part.shape[1:-1], shape):
            return None
        crc = zlib.crc32(np.ascontiguousarray(part[row][unpadded(shape, part.shape[1:-1], at_end)]).data, crc)
    return crc


def _has_room(padded: Sequence[int], shape: Sequence[int]) -> bool:
    return len(padded) == len(shape) and all(room >= size for room, size in zip(padded, shape, strict=True))
