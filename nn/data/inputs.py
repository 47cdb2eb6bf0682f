"""A batch of a model's inputs: one tensor, or a dict of tensors that have the same number of rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...numeric.columns import Names, column_names, column_order
from ..runtime.devices import to_device

TensorOrArray: TypeAlias = Tensor | NDArray[Any]
Inputs: TypeAlias = Tensor | dict[str, Tensor]
ColumnNames: TypeAlias = Mapping[str | None, Names | None]  # by the key of each part; a lone table has the key None

IGNORED = -100  # the label of a position that no loss counts, as in torch's cross-entropy
RAGGED = -1  # the length of an axis along which examples differ

_CHECKED_AT_ONCE = 2**20


@dataclass(frozen=True)
class Layout:
    """The key, shape and type of each part of one example's input. A lone tensor has the key None."""

    parts: tuple[tuple[str | None, tuple[int, ...], torch.dtype], ...]

    @classmethod
    def of(cls, x: Inputs) -> "Layout":
        named: Sequence[tuple[str | None, Tensor]] = [(None, x)] if isinstance(x, Tensor) else sorted(x.items())
        return cls(tuple((key, tuple(part.shape[1:]), part.dtype) for key, part in named))

    @property
    def shapes(self) -> list[tuple[str | None, tuple[int, ...]]]:
        return [(key, shape) for key, shape, _ in self.parts]

    @property
    def is_ragged(self) -> bool:
        return any(RAGGED in shape for _, shape, _ in self.parts)

    def free(self) -> "Layout":
        """With any length on every axis."""
        return Layout(tuple((key, (RAGGED,) * len(shape), dtype) for key, shape, dtype in self.parts))

    def joined(self, other: "Layout") -> "Layout":
        """With any length wherever the two differ. They must differ in nothing else."""
        pairs = zip(self.parts, other.shapes, strict=True)
        return Layout(tuple((key, joined_shape(a, b), dtype) for (key, a, dtype), (_, b) in pairs))

    def admits(self, other: "Layout") -> bool:
        return self == other or (self.free() == other.free() and self.joined(other) == self)

    def __str__(self) -> str:
        return ", ".join(
            f"{'' if key is None else f'{key!r} '}of shape {shape} and type {dtype}" for key, shape, dtype in self.parts
        )


def joined_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    return tuple(size if size == other else RAGGED for size, other in zip(a, b, strict=True))


def parts_of(x: Inputs) -> list[Tensor]:
    return [x] if isinstance(x, Tensor) else [x[key] for key in sorted(x)]


def map_inputs(function: Callable[[Tensor], Tensor], x: Inputs) -> Inputs:
    return function(x) if isinstance(x, Tensor) else {key: function(part) for key, part in x.items()}


def count_rows(x: Inputs) -> int:
    return len(parts_of(x)[0])


def select_rows(x: Inputs, positions: Tensor | Sequence[int]) -> Inputs:
    """A copy of these rows, so a model that writes to its input cannot change the original."""
    index = torch.as_tensor(positions)
    return map_inputs(lambda part: part.index_select(0, to_device(index, part.device)), x)


def concatenate_inputs(batches: Sequence[Any]) -> Inputs:
    if isinstance(batches[0], Tensor):
        return torch.cat(list(batches))
    return {key: torch.cat([batch[key] for batch in batches]) for key in batches[0]}


def in_batches(function: Callable[[Inputs], Any], x: Inputs, size: int | None) -> Any:
    """`function(x)`, from calls on at most `size` rows each."""
    if size is None or count_rows(x) <= size:
        return function(x)
    groups = torch.split(torch.arange(count_rows(x)), size)
    return concatenate_inputs([function(select_rows(x, rows)) for rows in groups])


def pad_rows(rows: Sequence[Tensor], fill: int) -> Tensor:
    """The rows as one tensor, each filled up at the end of every axis to the longest."""
    if all(row.shape == rows[0].shape for row in rows):
        return torch.stack(list(rows))
    shape = [max(sizes) for sizes in zip(*(row.shape for row in rows), strict=True)]
    dtype = reduce(torch.promote_types, {row.dtype for row in rows})
    if fill < 0 and not dtype.is_signed:
        dtype = torch.int64
    padded = rows[0].new_full((len(rows), *shape), fill, dtype=dtype)
    for target, row in zip(padded, rows, strict=True):
        target[unpadded(row.shape, shape)] = row
    return padded


def unpadded(shape: Sequence[int], padded: Sequence[int], at_end: bool = False) -> tuple[slice, ...]:
    """Where a value of this shape lies in a padded one: at the start of each axis, or at its end."""
    return tuple(slice(room - size, None) if at_end else slice(size) for size, room in zip(shape, padded, strict=True))


def as_inputs(x: object, dtype: torch.dtype, name: str = "the inputs", columns: ColumnNames | None = None) -> Inputs:
    """Floating-point parts take the model's `dtype`. Integers stay, since a model may use them as indices.

    A table that names its columns has them put in the order of `columns`.
    """

    def read(key: str | None, part: object) -> Tensor:
        tensor = as_table(name if key is None else f"{key!r} in {name}", part, columns.get(key) if columns else None)
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    if not isinstance(x, Mapping):
        return read(None, x)
    if not x or not all(isinstance(key, str) for key in x):
        raise TypeError(f"{name} must map one or more strings to tensors, got the keys {list(x)!r:.80}")
    return {key: read(key, part) for key, part in x.items()}


def columns_of(x: object) -> ColumnNames:
    return {key: column_names(part) for key, part in x.items()} if isinstance(x, Mapping) else {None: column_names(x)}


def as_table(name: str, values: object, columns: Names | None) -> Tensor:
    order, tensor = column_order(name, values, columns), as_tensor(name, values)
    return tensor if order is None else tensor[:, order]


def as_tensor(name: str, values: object) -> Tensor:
    if isinstance(values, Tensor):
        if values.layout != torch.strided:
            raise TypeError(f"{name} must be dense, got a tensor of layout {values.layout}; call .to_dense()")
        return values.detach()
    try:
        array = np.asarray(values)
        # torch takes neither read-only arrays, negative strides nor a foreign byte order.
        return torch.from_numpy(np.array(array, dtype=array.dtype.newbyteorder("="), order="C"))
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} must be a tensor or a numeric array, got {type(values).__name__}: {error}") from error


def require_finite(name: str, part: str, x: Inputs, first: int = 0) -> None:
    """`first` is the number of the example in row 0."""
    for values in parts_of(x):
        for start, piece in _chunks(values):
            if piece.is_floating_point() and piece.sum().isfinite():  # much quicker than a test of each value
                continue
            bad = (~piece.isfinite()).reshape(len(piece), -1).any(dim=1).nonzero()
            if len(bad):
                raise ValueError(
                    f"{name} must be finite as {values.dtype}, but the {part} of example {first + start + int(bad[0])} "
                    "has a NaN or an infinity"
                )


def _chunks(values: Tensor) -> Iterator[tuple[int, Tensor]]:
    size = max(1, _CHECKED_AT_ONCE // max(1, values[0].numel()))
    return ((start, values[start : start + size]) for start in range(0, len(values), size))
