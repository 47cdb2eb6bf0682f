"""Where a table's header and footnotes are, and which name belongs to which column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from .cells import is_missing, is_number
from .rows import SAMPLE_ROWS, CsvRow, listed


def column_name(names: Sequence[str], column: int) -> str:
    return f"column {column + 1} ({names[column]!r:.60})" if names[column] else f"column {column + 1}"


def find_header(top: list[CsvRow], delimiter: str) -> CsvRow | None:
    """The row of words that is most like the data in length. The data starts at a nearly full row with numbers."""
    numeric = [row for row in top if row.has_numbers and not row.is_comment(delimiter)]
    if not numeric:
        return max(top, key=lambda row: row.filled)
    usual = Counter(row.filled for row in numeric).most_common(1)[0][0]
    nearly_full = usual - 1 if usual > 3 else usual
    first = next(row for row in numeric if row.filled >= nearly_full)

    def length(row: CsvRow) -> int:
        return row.filled - 1 if delimiter == " " and row.cells[0] == "#" else row.filled

    def distance(row: CsvRow) -> tuple[int, bool, int, int]:
        """Of several comments the last names the columns, as `numpy.savetxt` writes them."""
        if row.is_comment(delimiter):
            return min(abs(length(row) - usual), abs(row.filled - usual)), True, 0, -row.line
        return abs(row.filled - usual), False, abs(len(row.cells) - len(first.cells)), row.line

    named = min((row for row in top if row.line < first.line and not row.has_numbers), key=distance, default=None)
    if named is not None and 2 * named.filled > usual:
        # Between spaces any sentence splits into cells, so a comment is the header only if it fits exactly.
        is_remark = delimiter == " " and named.is_comment(delimiter) and usual not in (length(named), named.filled)
        if not is_remark:
            return named

    below = [row for row in top if row.line > first.line and not row.is_comment(delimiter)]
    return first if below and _is_header_of_numbers(first, below) else None


def _is_header_of_numbers(first: CsvRow, below: list[CsvRow]) -> bool:
    """Names may be numbers themselves: pandas' 0, 1, 2, …, or years and wavelengths beside a word."""
    counted = [cell for cell in first.cells if cell][:-1]
    is_counting = len(counted) > 2 and counted == [str(j) for j in range(len(counted))]
    has_word = any(
        not (is_number(cell) or is_missing(cell))
        and all(j < len(row.cells) and is_number(row.cells[j]) for row in below)
        for j, cell in enumerate(first.cells)
    )
    return is_counting or has_word


def without_footnotes(body: list[CsvRow], keep_rows: Collection[int], notes: list[str]) -> list[CsvRow]:
    """Footnotes are single cells of text at the end of a table with several columns, below a blank row."""

    def is_lone_text(row: CsvRow) -> bool:
        return row.filled == 1 and not row.has_numbers and row.line not in keep_rows

    end = len(body)
    while end and is_lone_text(body[end - 1]):
        end -= 1
    if not 0 < end < len(body):
        return body
    last_data, first_footnote = body[end - 1], body[end]
    if last_data.filled == 1 or first_footnote.line == last_data.line + 1:
        return body
    notes.append(f"text below the table is passed over: row {listed([row.line for row in body[end:]])}")
    return body[:end]


def rectangular(
    path: Path, header: CsvRow | None, body: list[CsvRow], delimiter: str, notes: list[str]
) -> tuple[list[str], list[CsvRow]]:
    """The names and the rows at one length, without the columns that are empty throughout and have no name."""
    if delimiter == " ":  # a space at the end of a line makes no cell
        body = [CsvRow(row.line, row.cells[: row.extent]) for row in body]
    usual = Counter(row.extent for row in body).most_common(1)[0][0]
    names = [""] * usual if header is None else _names(header, body, usual, delimiter, notes)
    width = len(names)
    if long := next((row for row in body if row.extent > width), None):
        raise ValueError(
            f"{path}, row {long.line} has {long.extent:,} cells, and the table has {width:,} columns; "
            "a cell that holds the delimiter needs quotation marks"
        )
    if short := [row for row in body if len(row.cells) < width]:
        _require_unshifted(path, names, body, short, delimiter)
        lines = listed([row.line for row in short])
        notes.append(f"rows end before {column_name(names, width - 1)}, and the rest is taken as empty: row {lines}")
        for row in short:
            row.cells.extend([""] * (width - len(row.cells)))
    kept = [j for j in range(width) if names[j] or any(row.cells[j] for row in body)]
    return [names[j] for j in kept], [CsvRow(row.line, [row.cells[j] for j in kept]) for row in body]


def _names(header: CsvRow, body: list[CsvRow], usual: int, delimiter: str, notes: list[str]) -> list[str]:
    """A name for each column, where the `usual` row has so many cells."""
    names = header.cells[: header.extent]
    if names[0] == "#" and delimiter == " ":
        if len(names) != usual:
            return names[1:]  # it marks the line as a comment
        notes.append(f"the # in row {header.line} is taken as the name of column 1, since the rows have {usual} cells")
    if len(header.cells) >= usual:
        return names + [""] * (usual - len(names))
    firsts = [row.cells[0] for row in body]
    is_numbered = any(firsts == [str(j) for j in range(start, start + len(body))] for start in (0, 1))
    if len(names) == usual - 1 and is_numbered and (firsts[0] == "1" or delimiter == " "):  # as R and pandas print
        notes.append("the header is one name short, so column 1 is taken as the numbers of the rows")
        return ["", *names]
    return names


def _require_unshifted(path: Path, names: list[str], body: list[CsvRow], short: list[CsvRow], delimiter: str) -> None:
    """A row may stop before remarks at its end. If it lacks a number, nobody can tell which, so it is refused."""
    width = len(names)
    needed = (width + 1) // 2
    for row in body:
        needed = next((j + 1 for j in reversed(range(needed, row.extent)) if is_number(row.cells[j])), needed)
    if delimiter == " " and len(short) == len(body):  # a name with a space in it shifts all that follow
        needed = width
    full = [row for row in body if len(row.cells) >= width][:SAMPLE_ROWS]
    numeric = [j for j in range(needed) if full and all(is_number(row.cells[j]) for row in full)]

    def is_shifted(row: CsvRow) -> bool:
        """Whether it lacks a number, or a remark has moved up into a column of numbers."""
        return len(row.cells) < needed or not all(is_number(row.cells[j]) or is_missing(row.cells[j]) for j in numeric)

    if shifted := next(filter(is_shifted, short), None):
        problem = (
            f"{path}, row {shifted.line}, {column_name(names, len(shifted.cells))}: the cell is missing, "
            f"or an earlier one is; the row ends after {len(shifted.cells):,} of the table's {width:,} columns"
        )
        if shifted == body[0] and not any(names):
            problem += "; if it is a title, give the row of the names with --header-row"
            if delimiter == "," and width == 2:
                problem += ", and if it names one column of numbers with commas, give the mark with --decimal"
        raise ValueError(problem)
