"""Labels that are strings, and the class index of each.

The mapping is part of the predictor, so it must not be fitted to the bound's examples. The model's own `label2id` is
not. Nor is the sorted order of all the classes, as scikit-learn has it, and the sample shows all of them if it has as
many names as the model has classes. Any other sample is refused.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from .calling import configured, trial_outputs
from .inputs import Inputs

ClassNames = tuple[str, ...]  # in the order of the model's outputs


def as_strings(labels: object) -> list[str] | None:
    """The labels as a list, if they are one string for each example."""
    if isinstance(labels, Tensor | str | Mapping) or not hasattr(labels, "__len__") or getattr(labels, "ndim", 1) != 1:
        return None
    values: Any = labels
    is_numeric = getattr(getattr(values, "dtype", None), "kind", "O") in "biufc"
    if is_numeric or not any(isinstance(label, str) for label in values):
        return None
    for index, label in enumerate(values):
        if not isinstance(label, str):
            raise ValueError(f"the labels must be all strings or all numbers, but example {index} has {label!r:.40}")
    return [str(label) for label in values]


def class_names(
    name: str, labels: Sequence[str], model: Module, example: Callable[[], Inputs], declared: Any
) -> ClassNames:
    """The model's own names, or else the `declared` categories, or else the sorted ones. `example` gives an input."""
    if own := _own_names(model):
        return own
    names = tuple(map(str, sorted(set(labels)) if declared is None else declared))
    outputs = trial_outputs(model, example())
    width = outputs.shape[-1] if isinstance(outputs, Tensor) and outputs.ndim else 1
    if len(names) != max(2, width):  # one logit tells two classes apart
        raise ValueError(
            f"the names of classes in {name} are {list(names)!r:.120}, and the model has {max(2, width)} "
            "classes, so their order cannot say which output is whose; replace each label by the index of its output"
        )
    return names


def class_indices(name: str, labels: Sequence[str], names: ClassNames) -> Tensor:
    """Upper and lower case are told apart only where they tell two classes apart."""
    indices = {label: index for index, label in enumerate(names)}
    folded = {label.casefold(): index for label, index in indices.items()}
    for label in dict.fromkeys(labels):
        if label not in indices and len(folded) == len(names) and label.casefold() in folded:
            indices[label] = folded[label.casefold()]
        if label not in indices:
            raise ValueError(
                f"example {labels.index(label)} of {name} has the label {label!r:.40}, which is not one of the classes "
                f"{list(names)!r:.120}; rename it, or replace each label by the index of its output"
            )
    return torch.from_numpy(np.array([indices[label] for label in labels], dtype=np.int64))


def warn_of_another_order(name: str, dataset: Any, model: Module) -> None:
    """The numbers of a `datasets.ClassLabel` are taken as they are, even if the model numbers them otherwise."""
    features = getattr(dataset, "features", None)
    if not isinstance(features, Mapping):
        return
    listed = getattr(features.get("labels", features.get("label")), "names", None) or ()
    theirs, own = ([label.casefold() for label in names] for names in (listed, _own_names(model)))
    if theirs != own and sorted(theirs) == sorted(own):
        warnings.warn(
            f"{name} numbers its classes as {list(listed)}, and the model's label2id as {list(_own_names(model))}. The "
            "numbers are taken as they are; if label2id is right, call align_labels_with_mapping on the Dataset.",
            stacklevel=2,
        )


def _own_names(model: Module) -> ClassNames:
    """From `config.label2id` or `id2label`, of which users often set just one. LABEL_0 and so on name nothing."""
    by_name, by_index = (configured(model, key) for key in ("label2id", "id2label"))
    tables = [{int(index): str(label) for label, index in by_name.items()}] if isinstance(by_name, Mapping) else []
    tables += [{int(index): str(label) for index, label in by_index.items()}] if isinstance(by_index, Mapping) else []
    for table in tables:
        if set(table) == set(range(len(table))) and any(label != f"LABEL_{index}" for index, label in table.items()):
            return tuple(table[index] for index in range(len(table)))
    return ()
