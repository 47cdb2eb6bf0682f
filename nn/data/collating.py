"""From a list of items to a batch: the user's collate_fn or the default padding, and then inputs apart from labels."""

import copy
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from .calling import LABEL_KEYS, Forward, configured, forward_of, is_from, trial_outputs
from .inputs import IGNORED, Inputs, as_inputs, as_tensor, pad_rows

CollateFunction: TypeAlias = Callable[[list[Any]], Any]
Labels: TypeAlias = Tensor | list[str]

RANDOM_COLLATOR = (
    "Masking at random, mixup and statistics of the batch do this. Apply them to each example beforehand, or in the "
    "Dataset, and let collate_fn only pad and stack."
)
_LONE = "input"  # the key of an input that came with none
_FOR_COLLATORS = ("input_ids", "attention_mask", "special_tokens_mask")  # those of transformers read them


@dataclass(frozen=True)
class Collation:
    """Maps a list of items to inputs and labels. It holds nothing of the model but facts, so workers can have it."""

    name: str
    collate_fn: CollateFunction | None
    forward: Forward
    pad_token: int
    dtype: torch.dtype
    keys: tuple[str, ...] = ()  # the fields of a batch that are inputs
    label_key: str | None = None  # the field of a batch that holds the labels; None, if only the items do
    is_tensor: bool = False  # whether the model gets the one input itself, and not a dict

    def __call__(self, items: Sequence[Any]) -> tuple[Inputs, Labels]:
        fields = self.fields(items)
        if missing := [key for key in (*self.keys, self.label_key) if key is not None and key not in fields]:
            raise ValueError(f"the items of {self.name} must all have the same fields, but some lack {missing}")
        x = as_inputs({key: fields[key] for key in self.keys}, self.dtype, f"a batch of {self.name}")
        assert isinstance(x, dict)
        y = self._labels(items, fields)
        for key, part in (*x.items(), ("labels", y)):
            if (isinstance(part, Tensor) and part.ndim == 0) or len(part) != len(items):
                rows = 0 if isinstance(part, Tensor) and part.ndim == 0 else len(part)
                raise Refused(
                    f"collate_fn makes {rows} rows of {key!r} from {len(items)} of the items of {self.name}, so the "
                    "rows are not the examples. It must keep one row for each item: filter the Dataset beforehand, and "
                    "pad in place of packing."
                )
        return (x[self.keys[0]] if self.is_tensor else x), y

    @property
    def takes_raw_items(self) -> bool:
        """A collator of the user's own may tokenise. Those of transformers fail on text, as does the default."""
        return self.collate_fn is not None and not is_from("transformers", self.collate_fn)

    def prepared(self, item: Any, class_index: int = 0) -> Any:
        """The item as the collator gets it. `class_index` stands in for a label that is a string."""
        if self.takes_raw_items:
            return dict(item) if isinstance(item, Mapping) else item  # a collator may pop its label
        label = label_of(item)
        if isinstance(label, list | tuple) and label and _is_text(label):
            raise TypeError(
                f"a label of {self.name} is a list of strings, {label!r:.60}; give each token the index of its class, "
                f"or {IGNORED} if it has none"
            )
        label = class_index if isinstance(label, str) else label
        if not isinstance(item, Mapping):
            return item if label is None else (item[0], label)
        fields = {key: value for key, value in item.items() if not is_label(key) and _is_numeric(value)}
        if self.forward.takes_keywords(fields):
            fields = {key: value for key, value in fields.items() if self.forward.accepts(key) or key in _FOR_COLLATORS}
        key = label_key(item)
        return fields if key is None else fields | {key: label}

    def fields(self, items: Sequence[Any]) -> dict[str, Any]:
        """All that the collator gives, by name."""
        prepared = [self.prepared(item) for item in items]
        if self.collate_fn is None:
            return self._padded([self._named(item, "an item") for item in prepared])
        return self._named(self.collate_fn(prepared), "collate_fn's batch")

    def _named(self, value: Any, what: str) -> dict[str, Any]:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, tuple | list) and len(value) == 2:
            inputs = dict(value[0]) if isinstance(value[0], Mapping) else {_LONE: value[0]}
            return inputs | {"labels": value[1]}
        # The inputs of a longer tuple, such as (tokens, lengths, labels), are the arguments of forward in their order.
        if isinstance(value, tuple | list) and 2 < len(value) <= len(self.forward.named) + 1:
            return dict(zip(self.forward.named, value[:-1], strict=False)) | {"labels": value[-1]}
        raise TypeError(
            f"{what} of {self.name} must be a dict with a 'label' or 'labels' field, or a pair (inputs, labels), got "
            f"{type(value).__name__}" + (f" of length {len(value)}" if isinstance(value, tuple | list) else "")
        )

    def _padded(self, items: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Each field as one tensor, padded on the right. A model that takes a mask of its tokens is given one."""
        own_label = label_key(items[0])
        wanted = [key for key in items[0] if not self.keys or key in self.keys or key == own_label]
        columns = {
            key: [as_tensor(f"{key!r} in an item of {self.name}", item[key]) for item in items]
            for key in wanted
            if all(key in item for item in items)
        }
        if "input_ids" in columns and "attention_mask" not in items[0] and "attention_mask" in self.forward.named:
            columns["attention_mask"] = [torch.ones_like(tokens) for tokens in columns["input_ids"]]
        fills = {"input_ids": self.pad_token, own_label: IGNORED}
        return {key: pad_rows(rows, fills.get(key, 0)) for key, rows in columns.items()}

    def _labels(self, items: Sequence[Any], fields: Mapping[str, Any]) -> Labels:
        is_hidden = not self.takes_raw_items and isinstance(label_of(items[0]), str)
        labels = [label_of(item) for item in items] if is_hidden or self.label_key is None else fields[self.label_key]
        if isinstance(labels, list | tuple | np.ndarray) and len(labels) and all(isinstance(y, str) for y in labels):
            return [str(label) for label in labels]
        if isinstance(labels, list | tuple) and len(labels):
            return pad_rows([as_tensor(f"a label of {self.name}", label) for label in labels], IGNORED).cpu()
        return as_tensor(f"the labels of {self.name}", labels).cpu()


def collation_for(
    name: str,
    items: Sequence[Any],
    collate_fn: CollateFunction | None,
    model: Module,
    dtype: torch.dtype,
    reseed: Callable[[], None],
) -> Collation:
    """Find out, on some `items`, which fields of a batch are the labels and which the model gets."""
    pad_token = configured(model, "pad_token_id")
    forward = forward_of(model)
    collation = Collation(name, collate_fn, forward, max(pad_token, 0) if isinstance(pad_token, int) else 0, dtype)

    def alone(item: Any) -> dict[str, Any]:
        reseed()
        return collation.fields([item])

    _require_inputs(collation, items[0])
    fields = alone(items[0])
    if changed := _differing(fields, alone(items[0])):
        raise Refused(f"collate_fn gives another {changed[0]!r} for the same item of {name}. {RANDOM_COLLATOR}")
    from_labels = [] if collate_fn is None else _made_from_labels(alone, items)
    numeric = [key for key, value in fields.items() if not is_label(key) and _is_numeric(value)]
    is_spread = forward.takes_keywords(numeric)
    keys = [key for key in numeric if not is_spread or forward.accepts(key)]
    if needed := [key for key in from_labels if key in keys and (key == _LONE or (is_spread and key in forward.named))]:
        raise Refused(
            f"collate_fn makes {needed[0]!r} from the labels, so the model would see what it is to predict. Make the "
            "inputs from the rest of each item."
        )
    keys = [key for key in keys if key not in from_labels]
    if not keys:
        raise ValueError(f"a batch of {name} has no numeric input besides its labels; its fields are {list(fields)}")

    found = label_key(fields) or (from_labels[0] if len(from_labels) == 1 else None)
    if found is None and label_of(items[0]) is None:
        raise ValueError(
            f"the items of {name}, or the batches of collate_fn, must have a 'label' or 'labels' field, got the fields "
            f"{list(items[0] if isinstance(items[0], Mapping) else fields)}; rename the column of labels, and for a "
            "language model copy 'input_ids' to 'labels'"
        )
    collation = replace(collation, keys=tuple(keys), label_key=found)
    return collation if is_spread and keys != [_LONE] else _with_lone_input(collation, items[0], model)


def label_of(item: Any) -> Any:
    """The label of a dict or a pair, or None."""
    if isinstance(item, Mapping):
        return item.get(label_key(item))
    return item[1] if isinstance(item, tuple | list) and len(item) == 2 else None


def _require_inputs(collation: Collation, item: Any) -> None:
    """Before a collator fails on an item that is all text, in words of its own."""
    if collation.takes_raw_items:
        return
    inputs = item[0] if isinstance(item, tuple | list) and item else item
    values = [x for key, x in inputs.items() if not is_label(key)] if isinstance(inputs, Mapping) else [inputs]
    fields = list(inputs) if isinstance(inputs, Mapping) else []
    lacks_tokens = collation.forward.is_transformers and fields and not collation.forward.takes_keywords(fields)
    if any(isinstance(value, str) for value in values) and (lacks_tokens or not any(map(_is_numeric, values))):
        raise ValueError(
            f"the items of {collation.name} have text, but no input that the model takes; tokenise them first, as with "
            "dataset.map(lambda item: tokenizer(item['text'], truncation=True)), or give a collate_fn that does"
        )


def _with_lone_input(collation: Collation, item: Any, model: Module) -> Collation:
    """A `forward` with one parameter may want a dict or the one tensor in it, and only a trial can tell."""
    keys = collation.keys
    lone = keys if len(keys) == 1 else tuple(key for key in collation.forward.named[:1] if key in keys)
    if not lone:
        return collation
    as_lone = replace(collation, keys=lone, is_tensor=True)

    def runs(candidate: Collation) -> bool:
        x, _ = candidate([item])
        try:
            with warnings.catch_warnings(action="ignore"):
                trial_outputs(model, x)
        except Exception:  # the user's code, on an input that it may not expect
            return False
        return True

    # If it takes neither, its error on the tensor is the one to report.
    return as_lone if keys == (_LONE,) or runs(as_lone) or not runs(collation) else collation


def _made_from_labels(alone: Callable[[Any], dict[str, Any]], items: Sequence[Any]) -> list[str]:
    """The fields of a batch that change when an item is given another label, whatever they are called."""
    labels = [label_of(item) for item in items]
    found: dict[str, None] = {}
    for position, (item, label) in enumerate(zip(items, labels, strict=True)):
        if label is None:
            continue
        other = _another_label(label, labels[position:] + labels[:position])
        relabelled = {**item, label_key(item): other} if isinstance(item, Mapping) else (item[0], other)
        fields = alone(item)
        try:
            found |= dict.fromkeys(_differing(fields, alone(relabelled)))
        except (LookupError, ValueError, RuntimeError, AssertionError):
            continue  # the label that was made up is not one that the collator knows
    return list(found)


def _another_label(label: Any, others: Sequence[Any]) -> Any:
    """One of the same shape. If all the others are equal to it, a number is changed and a sequence is reversed."""
    for other in others:
        if np.shape(other) == np.shape(label) and not _are_equal(other, label):
            return other
    if np.ndim(label):
        return label.flip(0) if isinstance(label, Tensor) else copy.copy(label[::-1])
    return label * 0 + (label == 0) if _is_numeric(label) else label


def _differing(a: Mapping[str, Any], b: Mapping[str, Any]) -> list[str]:
    return [key for key, value in a.items() if key not in b or not _are_equal(value, b[key])]


def _are_equal(a: Any, b: Any) -> bool:
    if _is_numeric(a) and _is_numeric(b):
        a, b = (as_tensor("a field", value).cpu().double() for value in (a, b))
        return a.shape == b.shape and torch.allclose(a, b, rtol=0, atol=0, equal_nan=True)
    return type(a) is type(b) and (not _is_text(a) or list(a) == list(b))


def label_key(fields: Collection[str]) -> str | None:
    return next((key for key in LABEL_KEYS if key in fields), None)


def is_label(key: object) -> bool:
    """Also the columns that go with one, such as "label_text"."""
    return str(key).startswith("label")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and all(isinstance(x, str) for x in value))


def _is_numeric(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, Tensor | int | float | list | tuple)
