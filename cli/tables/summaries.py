"""Rows such as "Total" or "Mean", which sum up other rows and are no data."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from .cells import MARKS, is_missing, is_number, read_number
from .rows import CsvRow, listed

Aggregate = Callable[[list[float]], float]

_TOTALS = (
    *("total", "totals", "grand total", "subtotal", "gesamt", "gesamtergebnis", "summe", "total général"),
    *("total general", "totale", "totaal", "合计", "总计", "合計", "итого"),
)
_MEANS = ("mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "media", "promedio", "平均")
# One row often has the sum of the sizes beside the mean of the losses.
_SUM_OR_MEAN: tuple[Aggregate, ...] = (math.fsum, statistics.fmean)
_STATISTICS: dict[str, tuple[Aggregate, ...]] = {
    **dict.fromkeys((*_TOTALS, *_MEANS, "sum", "somme", "suma", "all", "overall", "summary"), _SUM_OR_MEAN),
    **dict.fromkeys(("min", "minimum"), (min,)),
    **dict.fromkeys(("max", "maximum"), (max,)),
    **dict.fromkeys(("std", "stdev", "stddev", "sd"), (statistics.stdev, statistics.pstdev)),
    "median": (statistics.median,),
    "count": (len,),
}


class _Label(NamedTuple):
    text: str  # in lower case
    statistics: tuple[Aggregate, ...]
    is_total: bool  # the row's first word is "Total" alone, whereas "max" or "mean" may well name a run


class _Section:
    """Rows that another row may sum up."""

    def __init__(self, rows: list[CsvRow]) -> None:
        self.rows = rows
        self._summaries: dict[tuple[int, Aggregate], list[tuple[str, float]]] = {}

    @cached_property
    def columns(self) -> dict[int, dict[str, list[float]]]:
        """The columns of numbers, under each decimal mark that fits them."""
        found: dict[int, dict[str, list[float]]] = defaultdict(dict)
        for j in range(min((len(row.cells) for row in self.rows), default=0)):
            cells = {row.cells[j] for row in self.rows}
            for mark in MARKS:
                values = {cell: read_number(cell, mark) for cell in cells}
                if all(abs(x) < 1e100 for x in values.values()):  # neither NaN, nor so large that its square overflows
                    found[j][mark] = [values[row.cells[j]] for row in self.rows]
        return dict(found)

    @cached_property
    def constants(self) -> dict[int, str]:
        first = self.rows[0].cells
        return {j: first[j] for j in self.columns if all(row.cells[j] == first[j] for row in self.rows)}

    def is_summed_up_by(self, row: CsvRow, kinds: tuple[Aggregate, ...], *, wholly: bool = False) -> bool:
        """Whether most of the row's numbers, or all, are such statistics of their columns. Constants show nothing."""
        if len(self.rows) < 2:
            return False
        agree = [
            any(_rounds_to(x, read_number(cell, mark)) for kind in kinds for mark, x in self._summary(j, kind))
            for j, cell in enumerate(row.cells)
            if j in self.columns and is_number(cell) and cell != self.constants.get(j)
        ]
        if wholly:
            return bool(agree) and all(agree)
        return 2 * sum(agree) > len(agree)

    def _summary(self, column: int, kind: Aggregate) -> list[tuple[str, float]]:
        if (column, kind) not in self._summaries:
            self._summaries[column, kind] = [(mark, kind(values)) for mark, values in self.columns[column].items()]
        return self._summaries[column, kind]


def without_summaries(body: list[CsvRow], keep_rows: Collection[int], notes: list[str]) -> list[CsvRow]:
    """A summary is known by its label and its numbers together, since either alone may be a coincidence."""
    if len(body) < 2:
        return body
    labels = {row.line: label for row in body if row.line not in keep_rows and (label := _label(row))}
    if len(labels) == len(body):  # then such words are values of a column
        labels = {body[-1].line: labels[body[-1].line]}
    data = _Section([row for row in body if row.line not in labels])
    names = _names_of_data(body, labels, data)
    summaries = {line: f"{line} ({label.text!r:.30})" for line, label in labels.items() if label.text not in names}
    last = data.rows[-1]
    if last.line not in keep_rows and _is_bare_summary(last, data.rows[:-1]):
        summaries[last.line] = str(last.line)

    if summaries:
        shown = listed([summaries[line] for line in sorted(summaries)])
        notes.append(f"summaries of other rows are left out: row {shown}; if one is data, give --keep-row N")
    doubtful = [
        line for line, label in labels.items() if line not in summaries and (label.is_total or line > last.line)
    ]
    if doubtful:
        notes.append(f"named like a summary, but kept, as the numbers are not those of one: row {listed(doubtful)}")
    return [row for row in body if row.line not in summaries]


def _names_of_data(body: list[CsvRow], labels: dict[int, _Label], data: _Section) -> set[str]:
    """The labels of rows that sum up nothing. Such a label is a name, wherever else it stands."""
    names: set[str] = set()
    counts = Counter(label.text for label in labels.values())
    above: list[CsvRow] = []
    section = data  # the rows since the last summary, which a subtotal covers
    for row in body:
        if row.line not in labels:
            above.append(row)
            continue
        if above:
            section = data if len(above) == len(data.rows) else _Section(above)
            above = []
        label = labels[row.line]
        is_last_total = label.is_total and row.line > data.rows[-1].line and counts[label.text] == 1
        if label.text in names or is_last_total:
            continue
        is_copy = label.is_total and len(section.rows) == 1 and _numbers(row) == _numbers(section.rows[0])
        wholly = not label.is_total and row.line < data.rows[-1].line  # among the data, a coincidence is likelier
        is_statistic = any(group.is_summed_up_by(row, label.statistics, wholly=wholly) for group in (section, data))
        if not (is_copy or is_statistic):
            names.add(label.text)
    return names


def _numbers(row: CsvRow) -> list[str]:
    return list(filter(is_number, row.cells))


def _label(row: CsvRow) -> _Label | None:
    """The first cell that reads like "Total:", "Mean of 5" or "ResNet total"."""
    texts = (cell for cell in row.cells if cell and (cell[0] not in "0123456789+-." or " " in cell))
    for place, cell in enumerate(texts):
        words = [word.strip("*:.()") for word in cell.casefold().split()]
        if kinds := _STATISTICS.get(words[0]) or _STATISTICS.get(words[-1]):
            text = " ".join(words).strip()
            return _Label(text, kinds, is_total=place == 0 and text in _TOTALS)
    return None


def _is_bare_summary(last: CsvRow, above: list[CsvRow]) -> bool:
    """A last row without a label: its name is blank, or else each of its numbers is the sum of three or more."""
    if len(above) < 2 or not all(is_number(cell) or is_missing(cell) for cell in last.cells):
        return False
    width = min(len(row.cells) for row in above)
    blanks = [j for j in range(width) if j >= len(last.cells) or is_missing(last.cells[j])]
    if any(all(not is_missing(row.cells[j]) for row in above) for j in blanks):
        return _Section(above).is_summed_up_by(last, _SUM_OR_MEAN)
    numeric = [j for j in range(width) if j not in blanks]
    if len(above) < 3 or not all(_is_sum(last, above, j) for j in numeric):
        return False
    # A sum that another row has too, such as 0 or 1, is likely by chance.
    return sum(all(row.cells[j] != last.cells[j] for row in above) for j in numeric) > 1


def _is_sum(last: CsvRow, above: list[CsvRow], column: int) -> bool:
    sums = {mark: sum(read_number(row.cells[column], mark) for row in above) for mark in MARKS}
    return any(math.isclose(sums[mark], read_number(last.cells[column], mark)) for mark in MARKS)


def _rounds_to(exact: float, shown: float) -> bool:
    if not math.isfinite(shown):
        return False
    last_place = 10.0 ** min(0, int(Decimal(repr(shown)).normalize().as_tuple().exponent))
    # With a single digit, nearly anything would round to it.
    return abs(exact - shown) <= min(last_place / 2, abs(exact) / 20) + 1e-9 * abs(exact)
