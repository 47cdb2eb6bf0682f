"""The user's data, checked once, and its split into the prior's part and the bound's."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset, default_collate
from torch.utils.data.sampler import RandomSampler, SequentialSampler

from ...derive import Refused
from ...numeric.columns import Names, column_names
from ..runtime.devices import to_device
from ..runtime.randomness import CPU, Stream
from ..runtime.tensor_files import as_bytes
from .inputs import (
    ColumnNames,
    Inputs,
    Layout,
    TensorOrArray,
    as_inputs,
    as_table,
    columns_of,
    map_inputs,
    parts_of,
    require_finite,
    select_rows,
)
from .repeats import largest_multiplicity, require_distinct
from .streaming import StreamedInputs, checksums, stream_dataset

LabelledData: TypeAlias = (
    tuple[TensorOrArray | Mapping[str, TensorOrArray], TensorOrArray] | Dataset[Any] | DataLoader[Any]
)
LabelledBatch: TypeAlias = tuple[Any, Tensor]  # the inputs, in whichever form the model takes, and the labels


@dataclass(frozen=True, eq=False)
class Examples:
    """The rows `indices` of a sample (x, y). Its size is counted from the indices and stated nowhere else."""

    x: Inputs | StreamedInputs
    y: Tensor
    indices: Tensor
    columns: ColumnNames | None = None  # the names of the inputs' columns, if they came as a table
    label_columns: Names | None = None

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def layout(self) -> Layout:
        return self.x.layout if isinstance(self.x, StreamedInputs) else Layout.of(self.x)

    def take(self, positions: Tensor | slice) -> "Examples":
        return replace(self, indices=self.indices[positions])

    def draw(self, count: int, generator: torch.Generator) -> "Examples":
        """`count` of these examples, picked with replacement."""
        return self.take(torch.randint(len(self), (count,), generator=generator))

    def load(self, device: torch.device) -> LabelledBatch:
        """A copy on `device`, so a model that writes to its input cannot change the sample."""
        x = self.x.rows(self.indices) if isinstance(self.x, StreamedInputs) else select_rows(self.x, self.indices)
        return self._with_labels(device, x, self.indices)

    def load_each(self, positions: Sequence[Tensor | slice], device: torch.device) -> Iterator[LabelledBatch]:
        """A batch for each group of positions. A DataLoader's workers read ahead."""
        groups = [self.indices[group] for group in positions]
        source = self.x
        inputs = (
            source.batches(groups)
            if isinstance(source, StreamedInputs)
            else (select_rows(source, group) for group in groups)
        )
        for x, group in zip(inputs, groups, strict=True):
            yield self._with_labels(device, x, group)

    def count_batches(self, size: int) -> int:
        return -(-len(self) // size)

    def batches(
        self, size: int, device: torch.device, shuffle: torch.Generator | None = None
    ) -> Iterator[LabelledBatch]:
        """One pass in batches of at most `size`, as even as can be: BatchNorm cannot train on a last batch of one."""
        order = torch.arange(len(self)) if shuffle is None else torch.randperm(len(self), generator=shuffle)
        return self.load_each(order.tensor_split(self.count_batches(size)), device)

    def fingerprint(self) -> str:
        """A hash of the labels and of each input's checksum, in order. Tensors and a Dataset of them have the same."""
        digest = hashlib.sha256(str(self.layout).encode())
        digest.update(as_bytes(self.y[self.indices].cpu().double()).data)
        if isinstance(self.x, StreamedInputs):
            digest.update(as_bytes(self.x.checksums[self.indices]).data)
        elif len(self):
            for x, _ in self.batches(256, CPU):
                digest.update(as_bytes(checksums(x)).data)
        return digest.hexdigest()

    def _with_labels(self, device: torch.device, x: Inputs, indices: Tensor) -> LabelledBatch:
        y = self.y[indices]
        if device.type == "mps" and y.dtype == torch.float64:
            y = y.float()
        return map_inputs(lambda part: to_device(part, device), x), to_device(y, device)


@dataclass(frozen=True, eq=False)
class Split:
    """Two disjoint parts of one sample: the prior may see the first, and the bound is evaluated on the second."""

    prior: Examples
    bound: Examples

    def __post_init__(self) -> None:
        repeated = _repeated(torch.cat([self.prior.indices, self.bound.indices]))
        if repeated:
            raise Refused(
                f"The split uses examples {repeated} more than once, so the bound's data would not be independent of "
                "the prior and of each other. Put each example in one part, once."
            )
        if isinstance(source := self.bound.x, StreamedInputs):
            require_distinct(source.items.name, source.items.dataset, self.bound.indices, self.prior.indices)


def random_split(examples: Examples, prior_fraction: float, stream: Stream) -> Split:
    """Split at random, without looking at the examples."""
    n_prior = round(prior_fraction * len(examples))
    if n_prior == len(examples) or (n_prior == 0 and prior_fraction > 0):
        raise ValueError(
            f"prior_fraction={prior_fraction} of {len(examples)} examples leaves none for the "
            f"{'bound' if n_prior else 'prior'}; each part needs at least one, unless prior_fraction=0"
        )
    order = torch.randperm(len(examples), generator=stream.generator())
    return Split(prior=examples.take(order[:n_prior]), bound=examples.take(order[n_prior:]))


def read_examples(
    name: str, data: LabelledData, dtype: torch.dtype, *, like: Examples | None = None, may_repeat: bool = False
) -> Examples:
    """Check the argument `name`, and cast floating-point inputs to the model's `dtype`.

    Named columns take the order that they have in `like`. A Dataset that lists an example twice is refused, unless
    it `may_repeat`: a mean over its items is still right, and a Split judges the repeats for itself.
    """
    columns, label_columns = (None, None) if like is None else (like.columns, like.label_columns)
    source, workers = (_dataset_of(name, data), data.num_workers) if isinstance(data, DataLoader) else (data, 0)
    if type(source) is TensorDataset and len(source.tensors) == 2:
        source = source.tensors
    x: Inputs | StreamedInputs
    if isinstance(source, tuple | list) and len(source) == 2:
        x = as_inputs(source[0], dtype, f"the inputs of {name}", columns)
        y = as_table(f"the labels of {name}", source[1], label_columns)
        if like is None:
            columns, label_columns = columns_of(source[0]), column_names(source[1])
        for part in parts_of(x):
            if part.ndim == 0 or y.ndim == 0 or len(part) != len(y):
                shapes = f"{tuple(part.shape)} and {tuple(y.shape)}"
                raise ValueError(f"{name} must have one label for each input, got shapes {shapes}")
        _require_examples(name, len(y))
        require_finite(name, "input", x)
    elif isinstance(source, Dataset) and hasattr(source, "__len__") and not isinstance(source, IterableDataset):
        _require_examples(name, len(source))
        if not may_repeat:
            require_distinct(name, source, torch.arange(len(source)))
        x, y = stream_dataset(name, source, dtype, workers)
    else:
        raise TypeError(
            f"{name} must be a pair (X, y) of tensors or arrays, where X may be a dict of them, or a Dataset of "
            f"(input, label) pairs that has a length and takes an index, got {type(source).__name__}"
        )
    require_finite(name, "label", y)
    return Examples(x, y, torch.arange(len(y)), columns, label_columns)


def count_independent(examples: Examples) -> int:
    """A number m such that the mean over these items concentrates at least as well as one over m independent examples.

    If no example has more than the weight 1/m in the mean, then by the convexity of the cumulant generating function
    the Chernoff bound for m examples holds for it.
    """
    if not isinstance(examples.x, StreamedInputs):
        return len(examples)
    items = examples.x.items
    return len(examples) // largest_multiplicity(items.name, items.dataset, examples.indices)


def with_class_labels(name: str, examples: Examples, classes: int) -> Examples:
    """The same examples, once their labels are known to be class indices."""
    y = examples.y
    if y.ndim != 1:
        raise ValueError(
            f"the labels of {name} must be class indices of shape ({len(y)},), got shape {tuple(y.shape)}; "
            "flatten a column, or take the argmax of one-hot labels"
        )
    labels = y.long()
    bad = ((labels != y) | (labels < 0) | (labels >= classes)).nonzero()
    if len(bad):
        raise ValueError(
            f"the labels of {name} must be whole numbers from 0 to {classes - 1}, as the model has {classes} outputs, "
            f"but example {int(bad[0])} has label {y[bad[0]].item()}"
        )
    return replace(examples, y=labels)


def _dataset_of(name: str, loader: DataLoader[Any]) -> Any:
    """Its order and batch size do not matter, but a sampler or a collate_fn could make it stand for other data."""
    sampler = getattr(loader.batch_sampler, "sampler", None)
    is_whole = type(sampler) is SequentialSampler or (
        type(sampler) is RandomSampler and not sampler.replacement and len(sampler) == len(sampler.data_source)
    )
    if not is_whole or loader.collate_fn is not default_collate:
        raise TypeError(
            f"{name} must be a DataLoader over a whole Dataset that takes an index, with the default sampler and "
            "collate_fn; select examples with a Subset, and pad or transform them in the Dataset"
        )
    return loader.dataset


def _require_examples(name: str, count: int) -> None:
    if count == 0:
        raise ValueError(f"{name} is empty; it needs at least one example")


def _repeated(indices: Tensor) -> list[int]:
    """The first few indices that occur more than once."""
    values, counts = torch.unique(indices, return_counts=True)
    return [int(index) for index in values[counts > 1][:5]]
