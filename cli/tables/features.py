"""The features of a table's rows: numbers as they are, and an indicator for each value of a categorical column.

A Gaussian kernel sees only distances, and a category that does not occur adds nothing to any. So the indicators of the
categories that do occur are one fixed map of the rows, and listing them costs no δ.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from .cells import as_indicator, canonical, is_missing, is_number, names_no_class
from .reading import CsvTable
from .rows import listed

MOST_INDICATORS = 2_000
MOST_UNDECLARED = 100  # more values are likelier to be names, dates or amounts than categories


class Features(NamedTuple):
    rows: list[tuple[float, ...]]
    indicators: range  # their places in a row


def categorical_columns(table: CsvTable, columns: Sequence[int], declared: Collection[int]) -> list[int]:
    """Those that are declared so, and those that hold words and no number."""

    def is_text(column: int) -> bool:
        cells = {row.cells[column] for row in table.rows}
        return not any(is_number(as_indicator(cell)) for cell in cells) and not all(map(is_missing, cells))

    return [j for j in columns if j in declared or is_text(j)]


def complete_rows(table: CsvTable, numeric: Sequence[int], of_words: Sequence[int]) -> CsvTable:
    """The table without the rows that lack a number in a `numeric` column, or a word in one of the others."""
    gaps = {j: {row.line for row in table.rows if is_missing(row.cells[j])} for j in numeric}
    gaps |= {j: {row.line for row in table.rows if names_no_class(row.cells[j])} for j in of_words}
    if not (skipped := set[int]().union(*gaps.values())):
        return table
    worst = max(gaps, key=lambda j: len(gaps[j]))
    most = f"{table.name(worst)} lacks the most, {len(gaps[worst]):,}"
    if len(skipped) == len(table.rows):
        raise ValueError(f"every row of {table.path} has a missing cell; {most}, so leave it out with --drop")
    share = f"{len(skipped):,} of {len(table.rows):,}"
    table.notes.append(f"rows with a missing cell are skipped, {share}: row {listed(sorted(skipped))}; {most}")
    return replace(table, rows=[row for row in table.rows if row.line not in skipped])


def read_features(
    table: CsvTable, numeric: Sequence[int], categorical: Sequence[int], declared: Collection[int], decimal: str | None
) -> Features:
    values = {j: _categories(table, j, j in declared) for j in categorical}
    kinds = {j: list(dict.fromkeys(cells)) for j, cells in values.items()}
    if (count := sum(map(len, kinds.values()))) > MOST_INDICATORS:
        widest = max(kinds, key=lambda j: len(kinds[j]))
        raise ValueError(
            f"the categorical columns of {table.path} have {count:,} values, and the limit is {MOST_INDICATORS:,}; "
            f"{table.name(widest)} has {len(kinds[widest]):,}, so leave it out with --drop"
        )
    for row in table.rows:
        for j in numeric:
            row.cells[j] = as_indicator(row.cells[j])
    _require_numbers(table, numeric)
    columns = table.numbers(numeric, decimal)
    for j in categorical:
        table.notes.append(f"{table.name(j)} is categorical, with {len(kinds[j]):,} values")
        columns += [[float(cell == kind) for cell in values[j]] for kind in kinds[j]]
    return Features(list(zip(*columns, strict=True)), range(len(numeric), len(columns)))


def _require_numbers(table: CsvTable, columns: Sequence[int]) -> None:
    for j in columns:
        odd = {cell for cell in {row.cells[j] for row in table.rows} if not is_number(cell)}
        if row := next((row for row in table.rows if row.cells[j] in odd), None):
            cell = row.cells[j]
            if is_missing(cell):
                problem = f"is missing ({cell!r})" if cell else "is missing"
                raise table.fault(row, j, f"{problem}; fill it in, or skip such rows with --skip-missing")
            raise table.fault(row, j, f"{cell!r:.60} is not a number; correct it, or give --categorical {j + 1}")


def _categories(table: CsvTable, column: int, is_declared: bool) -> list[str]:
    """The category of each row. In a declared column, a missing cell is a category too."""
    key = {cell: canonical(cell) for cell in {row.cells[column] for row in table.rows}}
    if not is_declared:
        declare = f"--categorical {column + 1}"
        if row := next((row for row in table.rows if names_no_class(row.cells[column])), None):
            ways = f"fill it in, skip such rows with --skip-missing, or make it a category with {declare}"
            raise table.fault(row, column, f"is missing ({row.cells[column]!r}); {ways}")
        if (count := len(set(key.values()))) > min(MOST_UNDECLARED, max(2, len(table.rows) / 2)):
            ways = f"name it with --label if it holds the labels, leave it out with --drop, or give {declare}"
            problem = f"is not a number, and the column's {count:,} values are too many to be taken for categories"
            raise table.fault(table.rows[0], column, f"{table.rows[0].cells[column]!r:.60} {problem}; {ways}")
    return [key[row.cells[column]] for row in table.rows]
