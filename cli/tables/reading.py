"""CSV files as people save them. A table is read as text; the caller says which columns must be numbers."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from .cells import MARKS, cleaned, is_missing, read_number
from .layout import column_name, find_header, rectangular, without_footnotes
from .rows import SAMPLE_ROWS, CsvRow, find_delimiter, listed, read_rows
from .summaries import without_summaries

LARGEST_TABLE = 64 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ROWS_BETWEEN_CHECKS = 10_000
_UNGROUPED = re.compile(r"[-+]?\d{4}")


@dataclass(frozen=True)
class CsvTable:
    """Every row has a cell for each name of the `header`. A name is empty where the file gives none."""

    path: Path
    header: list[str]
    rows: list[CsvRow]
    delimiter: str
    notes: list[str]  # what was passed over, for the user to see
    blanks: dict[int, bool]  # the line of each blank row below the header, and whether it is written as empty cells
    remarks: list[CsvRow]  # the comments and the repeated headers below the header
    summaries: list[CsvRow]  # the rows that were left out as sums, means or the like

    def called(self, name: str) -> list[int]:
        """The places of the columns with this name or, failing that, with it in another case or spacing, or after #."""
        wanted = cleaned(name)
        found = [j for j, given in enumerate(self.header) if given == wanted]
        return found or [j for j, given in enumerate(self.header) if _folded(given) == _folded(wanted)]

    def find(self, name: str) -> int:
        """The place of the column with this name or, failing that, with this number from 1."""
        wanted, found = cleaned(name), self.called(name)
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns called {name!r}; give the number of one, from 1")
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.header):
            return int(wanted) - 1
        guess = difflib.get_close_matches(wanted, self.header, n=1)
        hint = f"did you mean {guess[0]!r}?" if guess else f"give a name, or a number from 1 to {len(self.header)}"
        raise ValueError(f"{self.path} has no column {name!r}; {hint}")

    def name(self, column: int) -> str:
        return column_name(self.header, column)

    def text(self, column: int) -> list[str]:
        """The cells of a column, none of which may be empty."""
        if empty := next((row for row in self.rows if not row.cells[column]), None):
            raise self.fault(empty, column, "is empty; fill it in, or remove the row")
        return [row.cells[column] for row in self.rows]

    def numbers(self, columns: Sequence[int], decimal: str | None = None) -> list[list[float]]:
        """A list of finite numbers for each column. Unless it is given, the cells must show the `decimal` mark."""
        readings = [self._readings(j, [decimal] if decimal else MARKS) for j in columns]
        shown = {mark for found in readings if len(found) == 1 for mark in found}
        values, presumed = [], None
        for column, found in zip(columns, readings, strict=True):
            first, *others = found.values()
            if not others or first == others[0]:
                values.append(first)
                continue
            row = next(row for row, a, b in zip(self.rows, first, others[0], strict=True) if a != b)
            if not shown and "," not in row.cells[column]:
                presumed = presumed or self._presumed_mark(row, column)
                mark = presumed
            else:
                mark = min(shown) if len(shown) == 1 else None
            if mark is None:
                problem = "may have a decimal mark or a thousands separator; give the decimal mark with --decimal"
                raise self.fault(row, column, f"{row.cells[column]!r} {problem}")
            values.append(found[mark])
        return values

    def fault(self, row: CsvRow, column: int, problem: str) -> ValueError:
        if row == self.rows[0] and not row.has_numbers:
            problem += f"; if this row is the header, give --header-row {row.line}"
        return ValueError(f"{self.path}, row {row.line}, {self.name(column)}: the cell {problem}")

    def _readings(self, column: int, marks: Sequence[str]) -> dict[str, list[float]]:
        """The column under each decimal mark that fits all of its cells."""
        cells = [row.cells[column] for row in self.rows]
        values = {mark: {cell: read_number(cell, mark) for cell in set(cells)} for mark in marks}
        if fitting := [mark for mark in marks if all(map(math.isfinite, values[mark].values()))]:
            return {mark: [values[mark][cell] for cell in cells] for mark in fitting}
        faults = {m: [row for row in self.rows if not math.isfinite(values[m][row.cells[column]])] for m in marks}
        mark = min(marks, key=lambda m: len(faults[m]))
        row = faults[mark][0]
        cell = row.cells[column]
        if is_missing(cell):
            problem = f"is missing ({cell!r})" if cell else "is missing"
            raise self.fault(row, column, f"{problem}; fill it in, or remove the row")
        fits_other = any(math.isfinite(read_number(cell, other)) for other in MARKS)
        why = f"a number with the decimal mark {mark!r}" if fits_other else "a finite number"
        raise self.fault(row, column, f"{cell!r:.60} is not {why}")

    def _presumed_mark(self, row: CsvRow, column: int) -> str | None:
        """The mark in a cell such as 1.250, where no column that is read shows it."""
        cell = row.cells[column]
        if self.delimiter == ";":  # semicolons come from places where a point groups thousands
            return None
        if self.delimiter == ",":
            return "."
        cells = {other for row in self.rows for other in row.cells}
        with_point, with_comma = ({x for x in cells if not math.isnan(read_number(x, mark))} for mark in MARKS)
        if with_comma - with_point:
            return None
        witnesses = [other for other in with_point if other not in with_comma or _UNGROUPED.match(other)]
        if not witnesses:
            return None
        self.notes.append(
            f"{cell!r} in {self.name(column)} is read with a decimal point, since the table also has "
            f"{min(witnesses)!r:.60}; if points group thousands, give --decimal ,"
        )
        return "."


def read_table(
    path: Path,
    header_row: int | None = None,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    keep_rows: Collection[int] = (),
    require_room: Callable[[int], None] | None = None,
) -> CsvTable:
    """The table in a file.

    `header_row` is the line of the column names, or 0 if there is none; else it is found. The lines in `keep_rows` are
    data whatever they look like. `require_room` is given the number of rows as it grows, and may raise a ValueError.
    """
    if decimal is not None and decimal not in MARKS:
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    notes: list[str] = []
    text = _read_text(path, encoding, notes)
    if declared := re.match(r'"?sep=([^\r\n"])"?(?=[\r\n])', text):  # Excel's
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = find_delimiter(text, decimal)

    blanks: dict[int, bool] = {}
    rest = read_rows(text, delimiter, path, notes, blanks)
    top = list(islice(rest, max(SAMPLE_ROWS, header_row or 0)))
    if not top:
        raise ValueError(f"{path} is empty")
    if header_row is None:
        header = find_header(top, delimiter)
    else:
        header = next((row for row in top if row.line == header_row), None)
    if header_row and header is None:
        raise ValueError(f"row {header_row} of {path} is blank or does not exist, so it cannot be the header")

    body, passed = _body(path, chain(top, rest), header, delimiter, keep_rows, require_room)
    if not body:
        raise ValueError(f"{path} has no rows below its header")
    if absent := set(keep_rows) - {row.line for row in body}:
        raise ValueError(f"--keep-row is {min(absent)}, and that line of {path} is no row below the header")
    if passed:
        notes.append(
            f"titles, comments and repeated headers are passed over: row {listed([row.line for row in passed])}"
        )
    if header is None:
        notes.append(f"there is no header, so row {body[0].line} is data")
    elif header_row is None and _resembles_data(header, body):
        notes.append(f"row {header.line} is taken as the header; if it is data, give --header-row 0")

    body = without_footnotes(body, keep_rows, notes)
    data = without_summaries(body, keep_rows, notes)
    lines = {row.line for row in data}
    summaries = [row for row in body if row.line not in lines]
    names, body = rectangular(path, header, data, delimiter, notes)
    if require_room is not None:
        require_room(len(body))
    start = 0 if header is None else header.line
    blanks = {line: has_cells for line, has_cells in blanks.items() if line > start}
    return CsvTable(path, names, body, delimiter, notes, blanks, [row for row in passed if row.line > start], summaries)


def _read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(LARGEST_TABLE + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > LARGEST_TABLE:
        raise ValueError(f"{path} is larger than {LARGEST_TABLE // 2**20} MiB, the limit for a table")
    if encoding is None:
        from charset_normalizer import from_bytes  # slow to import, and most commands read no table

        # A table is no prose. With no sample of it to score, the first encoding that fits the whole file is taken.
        match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        text = None if match is None else str(match)
        if match is not None and match.encoding != "utf_8":
            notes.append(f"{path} is not UTF-8, and is read as {match.encoding}; if that is wrong, give --encoding")
    else:
        try:
            text = content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"cannot read {path} with --encoding {encoding}: {error}") from error
    if text is None or "\0" in text or content.startswith(b"PK\3\4"):
        raise ValueError(f"{path} is not a text file; save the table as CSV in UTF-8, or give its --encoding")
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _body(
    path: Path,
    rows: Iterable[CsvRow],
    header: CsvRow | None,
    delimiter: str,
    keep_rows: Collection[int],
    require_room: Callable[[int], None] | None,
) -> tuple[list[CsvRow], list[CsvRow]]:
    """The rows of data, and those of titles, comments and repeated headers."""
    header_line = 0 if header is None else header.line
    repeated = None if header is None or header.has_numbers else header.cells
    body: list[CsvRow] = []
    passed: list[CsvRow] = []
    for row in rows:
        if row.line == header_line:
            continue
        is_remark = row.cells == repeated or row.is_comment(delimiter)
        if row.line < header_line or (is_remark and row.line not in keep_rows):
            passed.append(row)
            continue
        if require_room is not None and body and len(body) % _ROWS_BETWEEN_CHECKS == 0:
            try:
                require_room(len(body))
            except ValueError as error:
                raise ValueError(f"{path}, as far as row {body[-1].line}: {error}") from None
        body.append(row)
    return body, passed


def _resembles_data(header: CsvRow, body: list[CsvRow]) -> bool:
    """Whether the header has numbers, or a name that is also a value in its column."""
    pairs = (pair for row in body[:SAMPLE_ROWS] for pair in zip(header.cells, row.cells, strict=False))
    return header.has_numbers or any(name and name == cell for name, cell in pairs)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.casefold().removeprefix("#").strip() or name)
