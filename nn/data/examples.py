"""The user's data, checked once, and its split into the prior's part and the bound's."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeGuard

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset, default_collate
from torch.utils.data.sampler import RandomSampler, SequentialSampler

from ...derive import Refused
from ...numeric.arguments import integer
from ...numeric.columns import Names, column_names
from ..runtime.devices import to_device
from ..runtime.randomness import CPU, Stream
from ..runtime.tensor_files import as_bytes
from .class_names import ClassNames, as_strings, class_indices, class_names, warn_of_another_order
from .collated import CollatedInputs, collate_dataset
from .collating import CollateFunction, Labels, is_label, label_key, label_of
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
from .streaming import StreamedBatch, StreamedInputs, checksums, generators_restored, seed_item, stream_dataset

LabelledData: TypeAlias = (
    tuple[TensorOrArray | Mapping[str, Any] | Sequence[Any], TensorOrArray | Sequence[Any]]
    | Sequence[Mapping[str, Any] | tuple[Any, ...]]
    | Mapping[str, Any]
    | Dataset[Any]
    | DataLoader[Any]
)
LabelledBatch: TypeAlias = tuple[Any, Tensor]  # the inputs, in whichever form the model takes, and the labels
_Streamed: TypeAlias = StreamedInputs | CollatedInputs


@dataclass(frozen=True)
class Batching:
    """The user's arguments `collate_fn` and `batch_size`."""

    collate_fn: CollateFunction | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if self.collate_fn is not None and not callable(self.collate_fn):
            raise TypeError(f"collate_fn must be a function of a list of items, got {self.collate_fn!r:.80}")
        if self.batch_size is not None:
            object.__setattr__(self, "batch_size", integer("batch_size", self.batch_size, minimum=1))

    def or_those_of(self, loader: DataLoader[Any]) -> "Batching":
        own = None if loader.collate_fn is default_collate else loader.collate_fn
        size = self.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        return Batching(own if self.collate_fn is None else self.collate_fn, size)


AS_GIVEN = Batching()


@dataclass(frozen=True, eq=False)
class Examples:
    """The rows `indices` of a sample (x, y). Its size is counted from the indices and stated nowhere else."""

    x: Inputs | StreamedInputs | CollatedInputs
    y: Tensor  # labels of several lengths are padded on the right
    indices: Tensor
    columns: ColumnNames | None = None  # the names of the inputs' columns, if they came as a table
    label_columns: Names | None = None
    batch_size: int | None = None  # the user's: no forward pass may have more rows
    classes: ClassNames | None = None  # what the labels stand for, if they came as strings

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def layout(self) -> Layout:
        return self.x.layout if isinstance(self.x, _Streamed) else Layout.of(self.x)

    @property
    def is_collated(self) -> bool:
        return isinstance(self.x, CollatedInputs)

    @property
    def has_ragged_labels(self) -> bool:
        return isinstance(self.x, CollatedInputs) and self.x.label_shapes is not None

    @property
    def is_ragged(self) -> bool:
        """Whether the examples differ in length, so that each batch is padded to its longest."""
        return self.layout.is_ragged or self.has_ragged_labels

    @property
    def sizes(self) -> Tensor:
        """For each of these collated examples a row, with the number of values in each of its parts."""
        assert isinstance(self.x, CollatedInputs)
        return self.x.sizes[self.indices]

    @property
    def details(self) -> dict[str, str]:
        """What a certificate records of how they were read."""
        return {"classes": json.dumps(self.classes, ensure_ascii=False)} if self.classes else {}

    def take(self, positions: Tensor | slice) -> "Examples":
        return replace(self, indices=self.indices[positions])

    def draw(self, count: int, generator: torch.Generator) -> "Examples":
        """`count` of these examples, picked with replacement."""
        return self.take(torch.randint(len(self), (count,), generator=generator))

    def by_length(self) -> "Examples":
        """The same examples, longest first, so that batches need little padding."""
        if not self.is_ragged:
            return self
        return self.take(self.sizes.sum(dim=1).argsort(descending=True, stable=True))

    def capped(self, size: int) -> int:
        """The size, or the user's batch size if that is smaller."""
        return min(size, self.batch_size or size)

    def load(self, device: torch.device) -> LabelledBatch:
        """A copy on `device`, so a model that writes to its input cannot change the sample."""
        source, rows = self.x, self.indices
        batch = source.rows(rows) if isinstance(source, _Streamed) else (select_rows(source, rows), None)
        return self._with_labels(device, batch, rows)

    def load_each(self, positions: Sequence[Tensor | slice], device: torch.device) -> Iterator[LabelledBatch]:
        """A batch for each group of positions. A DataLoader's workers read ahead."""
        groups = [self.indices[group] for group in positions]
        source = self.x
        batches = (
            source.batches(groups)
            if isinstance(source, _Streamed)
            else ((select_rows(source, group), None) for group in groups)
        )
        for batch, group in zip(batches, groups, strict=True):
            yield self._with_labels(device, batch, group)

    def item(self, position: int) -> Any:
        """One example on the CPU: as its collator gets it, or else as a pair (input, label)."""
        one = self.take(torch.tensor([range(len(self))[position]]))
        if isinstance(self.x, CollatedInputs):
            return self.x.item(int(one.indices), int(self.y[one.indices]) if self.classes else 0)
        x, y = one.load(CPU)
        return map_inputs(lambda part: part[0], x), y[0]

    def count_batches(self, size: int) -> int:
        return -(-len(self) // self.capped(size))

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
        if self.is_ragged:
            digest.update(as_bytes(self.sizes).data)
        if isinstance(self.x, _Streamed):
            digest.update(as_bytes(self.x.checksums[self.indices]).data)
        elif len(self):
            for x, _ in replace(self, batch_size=None).batches(256, CPU):
                digest.update(as_bytes(checksums(x)).data)
        return digest.hexdigest()

    def _with_labels(self, device: torch.device, batch: StreamedBatch, indices: Tensor) -> LabelledBatch:
        x, padded = batch
        y = self.y[to_device(indices, self.y.device)] if padded is None else padded.to(self.y.dtype)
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
        if isinstance(source := self.bound.x, _Streamed):
            require_distinct(source.items.name, source.items.dataset, self.bound.indices, self.prior.indices)


def count_for_prior(prior_fraction: float, count: int, units: str) -> int:
    """How many of `count` examples or groups the prior gets."""
    n_prior = round(prior_fraction * count)
    if n_prior == count or (n_prior == 0 and prior_fraction > 0):
        raise ValueError(
            f"prior_fraction={prior_fraction} of {count} {units} leaves none for the "
            f"{'bound' if n_prior else 'prior'}; each part needs at least one, unless prior_fraction=0"
        )
    return n_prior


def random_split(examples: Examples, prior_fraction: float, stream: Stream) -> Split:
    """Split at random, without looking at the examples."""
    n_prior = count_for_prior(prior_fraction, len(examples), "examples")
    order = torch.randperm(len(examples), generator=stream.generator())
    return Split(prior=examples.take(order[:n_prior]), bound=examples.take(order[n_prior:]))


def read_examples(
    name: str,
    data: LabelledData,
    dtype: torch.dtype,
    *,
    like: Examples | None = None,
    may_repeat: bool = False,
    reading: Batching = AS_GIVEN,
    model: Module | None = None,
) -> Examples:
    """Check the argument `name`, and cast floating-point inputs to the model's `dtype`.

    Named columns and classes take the order that they have in `like`. A Dataset that lists an example twice is refused,
    unless it `may_repeat`: a mean over its items is still right, and a Split judges the repeats for itself. Only with
    the `model`, which is not changed, can items be collated or dicts, and labels be strings.
    """
    source: Any = data
    workers = 0
    if isinstance(data, DataLoader):
        source, workers = _dataset_of(name, data, may_collate=model is not None), data.num_workers
        reading = reading if model is None else reading.or_those_of(data)
    collate_fn, batch_size = reading.collate_fn, reading.batch_size or (None if like is None else like.batch_size)
    if type(source) is TensorDataset and len(source.tensors) == 2 and collate_fn is None:
        source = source.tensors
    if model is not None and isinstance(source, Mapping) and (key := label_key(source)):  # as a tokenizer gives them
        source = {field: part for field, part in source.items() if not is_label(field)}, source[key]
    if model is not None and _is_pair(source) and (collate_fn is not None or any(map(_has_several_lengths, source))):
        source = _PairedItems(name, *source)

    x: Inputs | StreamedInputs | CollatedInputs
    y: Labels
    columns, label_columns = (None, None) if like is None else (like.columns, like.label_columns)
    categories = None
    if _is_pair(source):
        x = as_inputs(source[0], dtype, f"the inputs of {name}", columns)
        strings = None if model is None else as_strings(source[1])
        y = strings or as_table(f"the labels of {name}", source[1], label_columns)
        categories = getattr(getattr(source[1], "dtype", None), "categories", None)  # of a pandas Categorical
        if like is None:
            columns, label_columns = columns_of(source[0]), column_names(source[1])
        _require_one_label_each(name, x, y)
        require_finite(name, "input", x)
    elif _takes_an_index(source):
        _require_examples(name, len(source))
        if not may_repeat:
            require_distinct(name, source, torch.arange(len(source)))
        if collate_fn is None and like is not None and isinstance(like.x, CollatedInputs):
            collate_fn = None if isinstance(data, DataLoader) else like.x.items.collation.collate_fn
        if model is not None and (collate_fn is not None or _needs_collation(name, source)):
            warn_of_another_order(name, source, model)
            x, y = collate_dataset(name, source, collate_fn, model, dtype, workers, batch_size)
        else:
            x, y = stream_dataset(name, source, dtype, workers)
    else:
        splits = f"; choose one of its splits, {list(source)}" if type(source).__name__ == "DatasetDict" else ""
        raise TypeError(
            f"{name} must be a pair (X, y) of tensors or arrays, where X may be a dict of them, or a Dataset or a list "
            "that has a length and takes an index, of (input, label) pairs or of dicts with a 'label' field, got "
            f"{type(source).__name__}{splits}"
        )

    indices = torch.arange(len(y))
    examples = Examples(x, indices, indices, columns, label_columns, batch_size)
    if isinstance(y, Tensor):
        require_finite(name, "label", y)
        return replace(examples, y=y)
    assert model is not None
    classes = None if like is None else like.classes
    classes = classes or class_names(name, y, model, lambda: examples.take(slice(1)).load(CPU)[0], categories)
    return replace(examples, y=class_indices(name, y, classes), classes=classes)


def read_test_examples(
    data: LabelledData, like: Examples, dtype: torch.dtype, reading: Batching, model: Module
) -> Examples:
    """The argument `test_data`, read as `like` was. Collated examples may have other lengths."""
    test = read_examples("test_data", data, dtype, like=like, may_repeat=True, reading=reading, model=model)
    if not (like.layout.free() if like.is_collated else like.layout).admits(test.layout):
        raise ValueError(f"test_data must have inputs like those of data, {like.layout}, got {test.layout}")
    return test


def count_independent(examples: Examples) -> int:
    """A number m such that the mean over these items concentrates at least as well as one over m independent examples.

    If no example has more than the weight 1/m in the mean, then by the convexity of the cumulant generating function
    the Chernoff bound for m examples holds for it.
    """
    if not isinstance(examples.x, _Streamed):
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


class _PairedItems:
    """The items of a pair (X, y), to be collated. Where X is a dict, they are dicts with a label."""

    def __init__(self, name: str, x: Any, y: Any) -> None:
        def by_position(values: Any) -> Any:
            return values.to_numpy() if hasattr(values, "iloc") else values  # a table's own index is by label

        self._x = {key: by_position(part) for key, part in x.items()} if isinstance(x, Mapping) else by_position(x)
        self._y = by_position(y)
        counts = [len(part) for part in (self._x.values() if isinstance(x, Mapping) else [self._x])]
        if set(counts) != {len(y)}:
            raise ValueError(f"{name} must have one label for each input, got {counts} inputs and {len(y)} labels")

    def __len__(self) -> int:
        return len(self._y)

    def __getitem__(self, index: int) -> Any:
        if isinstance(self._x, dict):
            inputs = {key: part[index] for key, part in self._x.items() if not is_label(key)}
            return inputs | {"label": self._y[index]}
        return self._x[index], self._y[index]


def _dataset_of(name: str, loader: DataLoader[Any], may_collate: bool) -> Any:
    """Its order does not matter, but a sampler could make it stand for other data."""
    sampler = getattr(loader.batch_sampler, "sampler", None)
    is_whole = type(sampler) is SequentialSampler or (
        type(sampler) is RandomSampler and not sampler.replacement and len(sampler) == len(sampler.data_source)
    )
    if not is_whole:
        raise TypeError(
            f"{name} must be a DataLoader over a whole Dataset that takes an index, with the default sampler; select "
            "examples with a Subset"
        )
    if loader.collate_fn is not default_collate and not may_collate:
        raise TypeError(f"{name} must have the default collate_fn here; pad or transform the examples in the Dataset")
    return loader.dataset


def _is_pair(source: object) -> TypeGuard[Sequence[Any]]:
    """Two dicts are two examples, as labels are never a dict."""
    return isinstance(source, tuple | list) and len(source) == 2 and not isinstance(source[1], Mapping)


def _has_several_lengths(values: object) -> bool:
    """Whether this is a list of sequences that no tensor could hold, or a dict with such a list."""
    if isinstance(values, Mapping):
        return any(map(_has_several_lengths, values.values()))
    if not isinstance(values, list):
        return False
    return len({len(row) for row in values if isinstance(row, list | tuple) or getattr(row, "ndim", 0) > 0}) > 1


def _takes_an_index(source: object) -> TypeGuard[Sequence[Any]]:
    if isinstance(source, tuple | list):
        return all(isinstance(item, Mapping | tuple) for item in source[:1])
    is_table = isinstance(source, Mapping | str | bytes) or hasattr(source, "__array__")
    has_items = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    return has_items and not is_table and not isinstance(source, IterableDataset)


def _needs_collation(name: str, dataset: Any) -> bool:
    """A Dataset's pairs of numbers are only stacked, which is quicker."""
    if isinstance(dataset, _PairedItems):
        return True
    with generators_restored():
        seed_item(name, 0)
        item = dataset[0]
    return isinstance(item, Mapping) or isinstance(label_of(item), str)


def _require_one_label_each(name: str, x: Inputs, y: Labels) -> None:
    shape = (len(y),) if isinstance(y, list) else tuple(y.shape)
    for part in parts_of(x):
        if part.ndim == 0 or part.shape[:1] != shape[:1]:
            raise ValueError(f"{name} must have one label for each input, got shapes {tuple(part.shape)} and {shape}")
    _require_examples(name, len(y))


def _require_examples(name: str, count: int) -> None:
    if count == 0:
        raise ValueError(f"{name} is empty; it needs at least one example")


def _repeated(indices: Tensor) -> list[int]:
    """The first few indices that occur more than once."""
    values, counts = torch.unique(indices, return_counts=True)
    return [int(index) for index in values[counts > 1][:5]]
