"""From the text of a table to its rows: the delimiter, and quotation marks."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from .cells import cleaned, is_number, read_number

SAMPLE_ROWS = 200  # the rows that show the delimiter and the header
MOST_LINES = 2**21  # blank ones included: twice those of a spreadsheet
MOST_COLUMNS = 2**20
_DELIMITERS = "\t;|, "  # a tie goes to the first, since a comma may be a decimal mark
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")


class CsvRow(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return next(j for j in range(len(self.cells), 0, -1) if self.cells[j - 1])

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    def is_comment(self, delimiter: str) -> bool:
        """A row of data may start with # too, as in #1 or #N/A."""
        first = self.cells[0]
        if not first.startswith("#") or _SPREADSHEET_ERROR.fullmatch(first):
            return False
        if self.filled == 1 or (first == "#" and delimiter == " "):
            return True
        return (first.startswith("# ") or delimiter == " ") and not self.has_numbers


def listed(lines: Sequence[int | str]) -> str:
    """The first few numbers of rows, for a note."""
    shown = ", ".join(map(str, lines[:10]))
    return shown if len(lines) <= 10 else f"{shown} and {len(lines) - 10:,} more"


def find_delimiter(text: str, decimal: str | None) -> str:
    start = text[: 2**22]
    samples = {delimiter: _sample(start, delimiter) for delimiter in _DELIMITERS}
    if _is_one_column(samples["\t"], decimal):
        return "\t"
    candidates = sorted(_DELIMITERS, key=lambda delimiter: delimiter == decimal)
    return max(candidates, key=lambda delimiter: _regularity(samples[delimiter], delimiter))


def read_rows(text: str, delimiter: str, path: Path, notes: list[str], blanks: dict[int, bool]) -> Iterator[CsvRow]:
    """The rows that are not blank, one at a time. Doubts about quotation marks are added to the `notes`.

    The line of each blank row is added to `blanks`, with whether it is written as empty cells.
    """
    lines: list[str] = []  # those of the row that is being read
    line = 1
    is_exhausted = has_noted = False

    def feed() -> Iterator[str]:
        nonlocal is_exhausted
        for count, found in enumerate(_LINE.finditer(text), 1):
            if count > MOST_LINES:
                raise ValueError(f"{path} has more than {MOST_LINES:,} lines, the limit for a table")
            if found[0].count(delimiter) >= MOST_COLUMNS:
                raise ValueError(f"{path}, row {count} has more than {MOST_COLUMNS:,} cells, the limit for a row")
            lines.append(found[0])
            yield found[0]
        is_exhausted = True

    try:
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            row = CsvRow(line, [cleaned(cell) for cell in cells] if any(cells) else [])
            spans_lines = any(later.strip() for later in lines[1:])
            # Only within quotation marks does the reader look beyond the last line before it gives a row.
            if spans_lines and (is_exhausted or _holds_rows(row, lines, delimiter)):
                raise ValueError(
                    f"{path}, row {line}: a quotation mark is left open, and takes in the rows down to "
                    f"{line + len(lines) - 1}; close it, or remove it"
                )
            if is_exhausted:
                notes.append(f"row {line} leaves a quotation mark open; is the file cut short?")
            elif spans_lines and not has_noted:
                notes.append(f"row {line} is the first with a quoted cell that runs over several lines")
                has_noted = True
            if any(row.cells):
                yield row
            else:
                blanks[line] = len(cells) > 1 or '"' in lines[0]
            line += len(lines)
            lines.clear()
    except csv.Error as error:
        raise ValueError(f"{path}, row {line}: {error}; is a quotation mark left open?") from error


def _holds_rows(row: CsvRow, lines: list[str], delimiter: str) -> bool:
    """Whether two of a row's lines are rows themselves. A second stray quotation mark closes the first."""
    numeric = [j for j, cell in enumerate(row.cells) if is_number(cell)]
    alike = 0
    for line in lines:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, quoting=csv.QUOTE_NONE))
        is_as_long = bool(numeric) and len(cells) >= len(row.cells) - 1 and len(cells) > numeric[-1]
        if is_as_long and all(is_number(cells[j].strip('" ')) for j in numeric):
            alike += 1
    return alike > 1


def _sample(text: str, delimiter: str) -> list[list[str]]:
    """The first rows, as this delimiter would split them."""
    lines = (found[0] for found in _LINE.finditer(text) if not found[0].isspace())
    rows = (list(map(cleaned, cells)) for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    sample = []
    with suppress(csv.Error):  # which is reported if the delimiter is chosen
        for cells in islice(filter(any, rows), SAMPLE_ROWS):
            sample.append(cells[:10_000])
    return sample


def _is_one_column(rows: list[list[str]], decimal: str | None) -> bool:
    """Whether a name stands over single numbers. 80,5 is one only if the user has given the decimal mark."""
    if any(len(cells) > 1 for cells in rows):
        return False
    lines = [cells[0] for cells in rows]
    numbers = list(dropwhile(lambda line: not is_number(line), lines))
    if not 0 < len(numbers) < len(lines) or any(math.isnan(read_number(x, decimal or ".")) for x in numbers):
        return False
    name = lines[-len(numbers) - 1]
    separators = [mark for mark in ", " if any(mark in number for number in numbers)]
    return not separators or (decimal is not None and not any(mark in name for mark in separators))


def _regularity(rows: list[list[str]], delimiter: str) -> tuple[bool, bool, float]:
    """Whether most rows split alike, and into some numbers; and the share of the cells that are whole values."""
    rows = [cells for cells in rows if not cells[0].startswith("# ") or len(cells) > 1]  # without comments
    if not rows:
        return False, False, 0.0
    cells = [cell for row in rows for cell in row]
    splits = 2 * sum(len(row) > 1 for row in rows) >= len(rows)
    whole = sum(not re.search(r"[\t;|,]", cell) or is_number(cell) for cell in cells) / len(cells)
    if delimiter == " " and whole <= 0.9:  # spaces split any sentence, so they must leave no other delimiter behind
        splits = False
    return splits, any(map(is_number, cells)), round(whole, 1)
