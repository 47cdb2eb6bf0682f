"""Examples that a Dataset lists more than once.

Equal rows prove nothing, since independent examples can be equal. So each item is traced through torch's own wrappers
to where it is kept: a row of a tensor in memory, a dict in a list, a row of the table behind a `datasets.Dataset`, or
an index of any other Dataset.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, StackDataset, Subset, TensorDataset

from ...derive import Refused
from .calling import is_from


def require_distinct(name: str, dataset: Any, bound: Tensor, prior: Tensor | None = None) -> None:
    """Each of the `bound`'s items must be an example of its own. Those of the `prior` may repeat among themselves."""
    items = bound if prior is None else torch.cat([bound, prior])
    places, indices = _OriginTracer(name).origins(dataset, items)
    _, examples, counts = torch.unique(places, return_inverse=True, return_counts=True)
    repeated = (counts[examples[: len(bound)]] > 1).nonzero().flatten()
    if not len(repeated):
        return
    first, second = items[places == places[repeated[0]]][:2].tolist()
    raise Refused(
        f"{name} lists examples {indices[repeated].unique()[:5].tolist()} more than once, so its items are not "
        f"independent: items {first} and {second} are the same example. List each example once, across all the parts "
        "of a Subset or a ConcatDataset."
    )


def largest_multiplicity(name: str, dataset: Any, items: Tensor) -> int:
    """How often the example that is listed most often stands among these items."""
    places, _ = _OriginTracer(name).origins(dataset, items)
    return int(torch.unique(places, return_counts=True)[1].max())


class _OriginTracer:
    """The place of a tensor's row or a dict is its address. Items of other sources are numbered downward from -1."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._starts: dict[int, int] = {}  # by the id of a source
        self._numbered = 0

    def origins(self, dataset: Any, indices: Tensor) -> Tensor:
        """Two rows: the place of each item, and its index in its source."""
        size = len(dataset)
        if len(outside := indices[(indices < -size) | (indices >= size)]):
            raise IndexError(f"{self._name} has a Subset that lists item {int(outside[0])} of a Dataset of {size}")
        indices = indices % size
        if isinstance(dataset, Subset):
            listed = dataset.indices.cpu().numpy() if isinstance(dataset.indices, Tensor) else dataset.indices
            return self.origins(dataset.dataset, torch.from_numpy(np.array(listed, dtype=np.int64))[indices])
        if isinstance(dataset, ConcatDataset) and size == dataset.cumulative_sizes[-1]:
            return self._in_parts(dataset, indices)
        if isinstance(dataset, list | tuple) and all(isinstance(item, Mapping) for item in dataset):
            return torch.stack([torch.tensor([id(item) for item in dataset])[indices], indices])
        if is_from("datasets", dataset) and getattr(dataset, "_indices", None) is not None:  # after select or shuffle
            rows = torch.from_numpy(np.array(dataset._indices.column(0), dtype=np.int64))
            return self.origins(dataset.data, rows[indices])
        inputs = _inputs_of(dataset)
        if inputs is not None and len(inputs) == size:
            return self.origins(inputs, indices)
        if isinstance(dataset, Tensor) and dataset.layout == torch.strided and dataset.numel() and dataset.stride(0):
            return torch.stack([dataset.data_ptr() + indices * dataset.stride(0) * dataset.element_size(), indices])
        if id(dataset) not in self._starts:
            self._starts[id(dataset)] = self._numbered
            self._numbered += size
        return torch.stack([-1 - self._starts[id(dataset)] - indices, indices])

    def _in_parts(self, dataset: ConcatDataset[Any], indices: Tensor) -> Tensor:
        edges = torch.tensor([0, *dataset.cumulative_sizes])
        ordered, order = indices.sort()
        groups = order.tensor_split(torch.searchsorted(ordered, edges[1:-1]))
        origins = indices.new_empty((2, len(indices)))
        for part, start, group in zip(dataset.datasets, edges[:-1], groups, strict=True):
            if len(group):
                origins[:, group] = self.origins(part, indices[group] - start)
        return origins


def _inputs_of(dataset: Any) -> Any:
    """What holds the inputs of a Dataset that only pairs them with their labels."""
    if isinstance(dataset, TensorDataset):
        return next(iter(getattr(dataset, "tensors", ())), None)  # a subclass need not have set them
    if isinstance(dataset, StackDataset):
        return next(iter(dataset.datasets.values() if isinstance(dataset.datasets, dict) else dataset.datasets))
    return None
