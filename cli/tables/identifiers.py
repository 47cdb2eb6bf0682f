"""Columns that number or name the rows. Where a table is sorted by label, such a column gives the labels away."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from .cells import is_number, read_number
from .reading import CsvTable

_FEWEST_ROWS = 10  # fewer may be in order by chance
_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "idx", "rowid", "rownames"}
# These also name measurements, so they mark an id only where the values hardly repeat.
_SERIAL_WORDS = {
    *("#", "index", "row", "no", "nr", "num", "number", "key", "code", "serial"),
    *("name", "record", "case", "sample", "subject", "patient", "participant", "customer", "user"),
}


def without_identifiers(table: CsvTable, columns: list[int], kept: Collection[int], decimal: str | None) -> list[int]:
    """The columns that are features. Each of the others gets a note in the table."""
    features = []
    for j in columns:
        cells = [row.cells[j] for row in table.rows]
        by_name = _by_name(table, j, cells, decimal)
        reason = by_name or _by_values(cells, decimal)
        if j in kept or reason is None:
            features.append(j)
            continue
        if by_name is None and len(columns) == 1:
            table.notes.append(f"{table.name(j)} {reason}, but is kept as the only feature")
            features.append(j)
            continue
        note = f"{table.name(j)} {reason}, so it is left out; if it is a feature, give --keep {j + 1}"
        if len(set(cells)) < len(cells) and table.header[j]:
            note += ". Its values repeat: the certificate does not hold if several rows come from one subject"
        table.notes.append(note)
    return features


def _by_name(table: CsvTable, column: int, cells: list[str], decimal: str | None) -> str | None:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table.header[column])  # as in PatientId
    words = re.findall(r"[^\W_]+", name.casefold()) or name.split()
    is_unnamed = words[:1] == ["unnamed"] or (not words and column == 0 and any(table.header))  # by pandas or R
    is_id = bool(words) and not _ID_WORDS.isdisjoint({words[0], words[-1]})
    is_serial = bool(words) and _SERIAL_WORDS.issuperset(words)
    if not (is_unnamed or is_id or is_serial):
        return None
    if _whole_numbers(cells, decimal) is None and all(map(is_number, cells)):
        return None  # fractions are measured
    distinct = len(set(cells)) / len(cells)
    if (is_unnamed or words == ["index"]) and distinct > 0.2:  # an index starts again where tables were joined
        return "numbers the rows"
    is_flag = len(set(cells)) <= 2  # as has_id is
    if (is_id and not is_flag) or (is_serial and distinct > 0.9):
        return "is named like an id"
    return None


def _by_values(cells: list[str], decimal: str | None) -> str | None:
    if len(cells) < _FEWEST_ROWS or len(set(cells)) < len(cells):
        return None
    if (values := _whole_numbers(cells, decimal)) is None:
        return None
    is_ordered = sorted(values) in (values, values[::-1])
    is_evenly_spaced = len({b - a for a, b in pairwise(sorted(values))}) == 1
    return "numbers the rows" if is_ordered or is_evenly_spaced else None


def _whole_numbers(cells: list[str], decimal: str | None) -> list[float] | None:
    if all(read_number(cell, decimal or ".").is_integer() for cell in cells):
        return [read_number(cell, decimal or ".") for cell in cells]
    return None
