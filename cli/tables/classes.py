"""Columns of names, such as classes or patients, and when two cells name the same thing."""

from __future__ import annotations

import re
from collections import Counter
from decimal import Decimal

from .cells import as_indicator, is_number
from .reading import CsvTable

_NO_NAME = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}  # whereas "none", "-" and "." are common names of classes
# A leading zero makes a code, and three digits after a mark may be thousands.
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,29})([.,](?!\d{3}$)\d{1,30})?([eE][-+]?\d{1,2})?", re.ASCII)


def names_in(table: CsvTable, column: int) -> list[str]:
    """The cells of a column, none of which may be missing."""
    (names,) = _read(table, [column])
    _require_present(table, column)
    return names


def errors_in(table: CsvTable, label: int, prediction: int) -> list[bool]:
    """For each row, whether the prediction differs from the label. A missing prediction does."""
    if label == prediction:
        raise ValueError(f"--label and --prediction both name {table.name(label)}")
    labels, predictions = _read(table, [label, prediction])
    _require_present(table, label)
    classes = set(labels)
    strange = Counter(name for name in predictions if name not in classes)
    if score := next((name for name in strange if is_number(name) and not re.fullmatch(r"-?\d+", name)), None):
        advice = "give the predicted class, or put each row's loss in a column and give --loss"
        raise table.fault(table.rows[predictions.index(score)], prediction, f"{score!r} is no label; {advice}")
    if strange.total() == len(predictions):
        raise ValueError(
            f"{table.path}: no prediction is one of the labels. {table.name(label)} has {labels[0]!r:.40}, and "
            f"{table.name(prediction)} has {predictions[0]!r:.40}; write the classes in the same way in both"
        )
    if strange:
        shown = ", ".join(f"{name!r:.40}" for name, _ in strange.most_common(3))
        table.notes.append(f"predictions that are no label, such as {shown}, count as errors: {strange.total():,} rows")
    return [truth != guess for truth, guess in zip(labels, predictions, strict=True)]


def _read(table: CsvTable, columns: list[int]) -> list[list[str]]:
    """With one spelling for each name, and a note on whatever is joined, or is kept apart though it looks alike."""
    name_of = {cell: _spelling(cell) for cell in dict.fromkeys(row.cells[j] for j in columns for row in table.rows)}
    where = " and ".join(map(table.name, columns))
    if pair := _first_pair(name_of):
        table.notes.append(f"in {where}, cells such as {pair} are read as the same")
    if pair := _first_pair({name: " ".join(name.casefold().split()) for name in name_of.values()}):
        table.notes.append(f"in {where}, cells such as {pair} are read as different")
    return [[name_of[row.cells[j]] for row in table.rows] for j in columns]


def _spelling(cell: str) -> str:
    """1, 1.0, 1.000e+00 and True are one class. Nothing else is joined, since to join two classes would hide errors:
    A and a may be two letters, and 250.1 and 250.10 two codes."""
    cell = as_indicator(cell)
    if _NUMBER.fullmatch(cell) and (number := Decimal(cell.replace(",", "."))) == int(number):
        return str(int(number))
    return cell


def _first_pair(keys: dict[str, str]) -> str | None:
    """Two cells that have the same key."""
    first: dict[str, str] = {}
    for cell, key in keys.items():
        if first.setdefault(key, cell) != cell:
            return f"{first[key]!r:.40} and {cell!r:.40}"
    return None


def _require_present(table: CsvTable, column: int) -> None:
    for row in table.rows:
        cell = row.cells[column]
        if cell.casefold() in _NO_NAME:
            raise table.fault(row, column, f"is missing ({cell!r}); fill it in, or if that is a name, change the name")
        if "\n" in cell or "\r" in cell:
            raise table.fault(row, column, "runs over several lines; is a quotation mark left open?")
