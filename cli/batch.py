"""`eval --table`: a bound at each row of a table. Every row is evaluated before anything is written."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..catalog.comparison import Evaluation, is_interpolating
from ..catalog.registry import NamedBound
from ..derive import text
from ..numeric.compiler import NUMPY, Input, number, suggestion
from ..numeric.files import require_writable, write_bytes
from .console import print_file, say
from .formats import as_json_text, read_value
from .tables.cells import neutralised
from .tables.reading import CsvTable, read_table

MOST_ROWS = 100_000
MOST_ROWS_WITH_LISTS = 10_000  # which are evaluated one by one

ColumnValues = dict[str, list[Any]]  # for each name, its value in each row


def evaluate_table(
    bound: NamedBound,
    constants: Mapping[str, Any],
    path: Path,
    out: Path | None,
    decimal: str | None,
    header_row: int | None,
    as_json: bool,
    encoding: str | None = None,
    keep_rows: Collection[int] = (),
) -> None:
    if out is not None and require_writable(out) == path.expanduser().resolve():
        raise ValueError("--table and --out must be different files")
    bound.validate(*bound.inputs, **constants)
    for name, value in constants.items():
        if np.ndim(value) > bound.input(name).axes:
            raise ValueError(f"{name} has several values; with --table it is one for all rows, or else a column")
    table = read_table(
        path, header_row, decimal=decimal, encoding=encoding, keep_rows=keep_rows, require_room=_require_room
    )
    places = _input_columns(bound, table, constants)
    if any(bound.input(name).axes for name in places) and len(table.rows) > MOST_ROWS_WITH_LISTS:
        raise ValueError(f"{path} has {len(table.rows):,} rows, and the limit is {MOST_ROWS_WITH_LISTS:,} with lists")
    columns = _read_columns(bound, table, places, decimal)
    _check_unread(bound, table, decimal)
    results = _results(bound, table, columns, constants)
    written = _records(bound, constants, columns | results) if as_json else _csv(table, places, columns, results)
    for note in table.notes:
        say(note)
    if out is None:
        print_file(written)
    else:
        write_bytes(out, written.encode("utf-8"))


def _require_room(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(f"the table has {rows:,} rows, and the limit is {MOST_ROWS:,}")


def _input_columns(bound: NamedBound, table: CsvTable, constants: Mapping[str, Any]) -> dict[str, int]:
    """The column of each input that the table supplies."""
    if not any(table.header):
        inputs = ", ".join(bound.inputs)
        raise ValueError(f"{table.path} has no header that names the inputs ({inputs}); add one, or give --header-row")
    places: dict[str, int] = {}
    for name in bound.inputs:
        found = table.called(name)
        if len(found) > 1:
            raise ValueError(f"{table.path} has {len(found)} columns called {name!r}; rename all but one")
        if found and name in constants:
            raise ValueError(f"{name} is given twice: as an argument, and as {table.name(found[0])} of {table.path}")
        if found:
            places[name] = found[0]
    spare = [name for j, name in enumerate(table.header) if j not in places.values()]
    for name in bound.inputs:
        if name not in (*places, *constants, *bound.tunable):
            near = next((column for column in spare if suggestion(column, [name])), None)
            fix = f"is it the column {near!r:.60}? Rename that," if near else "add one,"
            raise ValueError(f"{table.path} has no column {name!r}; {fix} or give {name}=VALUE for all rows")
    if not places:
        raise ValueError(f"no column of {table.path} is an input of {bound.id}: {', '.join(bound.inputs)}")
    return places


def _read_columns(bound: NamedBound, table: CsvTable, places: Mapping[str, int], decimal: str | None) -> ColumnValues:
    plain = {name: j for name, j in places.items() if not bound.input(name).axes}
    columns: ColumnValues = dict(zip(plain, table.numbers(list(plain.values()), decimal), strict=True))
    for name, j in plain.items():
        _check_range(bound.input(name), table, j, columns[name])
        if bound.input(name).domain.integer:
            columns[name] = [int(x) for x in columns[name]]
    lists = {name: _read_lists(bound.input(name), table, j) for name, j in places.items() if name not in plain}
    return columns | lists


def _check_range(expected: Input, table: CsvTable, column: int, values: list[float]) -> None:
    low, high = expected.ends
    for row, value in zip(table.rows, values, strict=True):
        if not low <= value <= high or (expected.domain.integer and not value.is_integer()):
            raise table.fault(row, column, f"is {row.cells[column]!r:.60}; it must be {expected.allowed}")


def _read_lists(expected: Input, table: CsvTable, column: int) -> list[Any]:
    """A cell holds a list as the command line writes it. Without brackets, 0,5 could be one number or two."""
    lists = []
    for row, cell in zip(table.rows, table.text(column), strict=True):
        try:
            if not cell.startswith("["):
                raise ValueError("write it in brackets, as in [0.1, 0.2]")
            if values := read_value(expected.name, cell):
                expected.read(values, NUMPY)
        except (TypeError, ValueError) as error:
            raise table.fault(row, column, f"is no valid list: {error}") from None
        lists.append(values)
    return lists


def _check_unread(bound: NamedBound, table: CsvTable, decimal: str | None) -> None:
    """A bound that does not read these columns holds only where they are 0, yet its value would stand beside them."""
    must_be_zero = {}
    if is_interpolating(bound):
        must_be_zero["train_loss"] = f"; {bound.id} holds only where it is 0"
    if "n_prior" not in bound.inputs:
        way_on = "use a hold-out bound, or rename the column if n already leaves those examples out"
        must_be_zero["n_prior"] = f", and {bound.id} has no n_prior; {way_on}"
    for name, why in must_be_zero.items():
        for column in table.called(name):
            for row, value in zip(table.rows, table.numbers([column], decimal)[0], strict=True):
                if value != 0:
                    raise table.fault(row, column, f"is {row.cells[column]!r:.60}{why}")


def _results(bound: NamedBound, table: CsvTable, columns: ColumnValues, constants: Mapping[str, Any]) -> ColumnValues:
    """The tuned parameters, the value and the failure probability."""

    def at_row(j: int) -> Evaluation:
        try:
            return Evaluation.of(bound, {**constants, **{name: values[j] for name, values in columns.items()}})
        except ValueError as error:
            raise ValueError(f"{table.path}, row {table.rows[j].line}: {error}") from None

    tuned = [name for name in bound.tunable if name not in (*columns, *constants)]
    if any(bound.input(name).axes for name in columns):  # the lists of two rows may differ in length
        rows = [at_row(j) for j in range(len(table.rows))]
        chosen = {name: [row.inputs[name] for row in rows] for name in tuned}
        return chosen | {"value": [row.value for row in rows], "total_delta": [row.total_delta for row in rows]}
    arrays = {**constants, **{name: np.array(values, float) for name, values in columns.items()}}
    try:
        whole = Evaluation.of(bound, arrays)
    except ValueError:
        first_undefined = int(np.isnan(bound.where_defined(**arrays)).argmax())
        at_row(first_undefined)  # which raises with the number of the row
        raise
    return {name: whole.inputs[name] for name in tuned} | {"value": whole.value, "total_delta": whole.total_delta}


def _records(bound: NamedBound, constants: Mapping[str, Any], columns: ColumnValues) -> str:
    quantity = text(bound.quantity)
    records = []
    for values in zip(*columns.values(), strict=True):
        row = {**constants, **dict(zip(columns, values, strict=True))}
        inputs = {name: row[name] for name in bound.inputs}
        records.append(vars(Evaluation(bound.id, inputs, row["value"], quantity, row["total_delta"])))
    return as_json_text(records) + "\n"


def _csv(table: CsvTable, places: Mapping[str, int], columns: ColumnValues, results: ColumnValues) -> str:
    """The inputs are written as they were understood, and every other column as it was read."""
    understood = {j: columns[name] for name, j in places.items()}
    header = [name.removeprefix("#").strip() if j in understood else name for j, name in enumerate(table.header)]
    for name in results:
        while name in header:
            name += "_"
        header.append(name)
    written = io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    writer.writerow(map(neutralised, header))
    for i, row in enumerate(table.rows):
        cells = [_cell(understood[j][i]) if j in understood else cell for j, cell in enumerate(row.cells)]
        writer.writerow(map(neutralised, [*cells, *(_cell(values[i]) for values in results.values())]))
    return written.getvalue()


def _cell(value: Any) -> str:
    return str(value) if isinstance(value, list) else number(value)
