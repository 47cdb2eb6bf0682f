"""The command svm: certify a kernel machine on a table."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..catalog.certificates import rounded_up
from ..numeric.files import figure_format, require_writable
from ..svm import Certificate, CrossValidation, cross_validate, select
from ..svm.kernels import require_room
from ..svm.plots import plot_search
from .console import say
from .formats import Encoding, JsonFlag, KeepRows, print_json
from .tables.cells import MARKS, as_indicator, is_missing, is_number, read_number
from .tables.identifiers import without_identifiers
from .tables.reading import CsvTable, read_table

_GRID = "repeat it for each value to try."


def svm(
    file: Annotated[Path, Argument(help="A CSV file with a row for each example.")],
    label: Annotated[str | None, Option(metavar="COLUMN", help="A name or a number; by default the last.")] = None,
    positive: Annotated[list[str] | None, Option(help="A label to set against the rest; may be repeated.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to leave out; may be repeated.")] = None,
    delta: Annotated[float, Option(help="The probability with which the certificate may fail.")] = 0.05,
    prior_fraction: Annotated[float, Option(help="The share of the rows that the prior is learnt on, or 0.")] = 0.5,
    scaling: Annotated[str, Option(help="standard, log or none.")] = "standard",
    cost: Annotated[list[float] | None, Option("--cost", "-C", help=f"The SVM's C; {_GRID}")] = None,
    width: Annotated[list[float] | None, Option(help=f"The kernel's, over the median distance; {_GRID}")] = None,
    folds: Annotated[int | None, Option(min=2, help="Also cross-validate the grid, with so many folds.")] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the split.")] = 0,
    decimal: Annotated[str | None, Option(help="The decimal mark, where the cells do not show it.")] = None,
    header_row: Annotated[int | None, Option(min=0, help="The row of the column names, or 0 for none.")] = None,
    max_memory: Annotated[float, Option(help="GiB that the Gram matrices may take.")] = 4.0,
    out: Annotated[Path | None, Option(help="Save the certificate to this file.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the search in this PNG, PDF or SVG file.")] = None,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that is a feature, and no id; may be repeated.")
    ] = None,
    keep_row: KeepRows = None,
) -> None:
    """Train an SVM with a Gaussian kernel on a table, choose it by its bound, and certify its risk."""

    files = [file.expanduser().resolve(), *(require_writable(path) for path in (out, plot) if path is not None)]
    if len(set(files)) < len(files):
        raise ValueError("the table, --out and --plot must be different files")
    if plot is not None:
        figure_format(plot)
    table = read_table(
        file,
        header_row,
        decimal=decimal,
        encoding=encoding,
        keep_rows=keep_row or (),
        require_room=lambda rows: require_room(rows, max_memory),
    )
    try:
        data = _examples(table, label, positive or [], drop or [], keep or [], decimal)
    finally:  # what was passed over may explain an error
        for note in table.notes:
            say(note)
    if folds is not None and folds > len(table.rows):
        raise ValueError(f"--folds is {folds}, and there are only {len(table.rows)} rows")
    shared: dict[str, Any] = {"widths": width or None, "scaling": scaling, "seed": seed, "max_memory": max_memory}
    shared |= {"prior_fraction": prior_fraction, "progress": say} | ({"C": cost} if cost else {})
    certificate = select(data, delta=delta, **shared)
    if out is not None:
        certificate.save(out)
    validation = None if folds is None else cross_validate(data, folds=folds, **shared)
    try:
        if as_json:
            print_json(certificate.to_dict() | ({} if validation is None else {"cross_validation": asdict(validation)}))
        else:
            print(f"{certificate}\n\n{_search_table(certificate, validation)}")
    finally:  # a failure to print must not cost the file
        if plot is not None:
            plot_search(plot, certificate, validation, file.name)


def _examples(
    table: CsvTable, label: str | None, positive: list[str], drop: list[str], keep: list[str], decimal: str | None
) -> tuple[list[tuple[float, ...]], list[bool]]:
    dropped = {table.find(name) for name in drop}
    kept = {table.find(name) for name in keep}
    if both := dropped & kept:
        raise ValueError(f"{table.name(min(both))} is named by both --drop and --keep")
    columns = [j for j in range(len(table.header)) if j not in dropped]
    if len(columns) < 2:
        raise ValueError(f"{table.path} needs a column of labels and one of features, and has {len(columns)} in all")
    target = columns[-1] if label is None else table.find(label)
    features = without_identifiers(table, [j for j in columns if j != target], kept, decimal)
    if not features:
        raise ValueError(f"{table.path} has no column of features")
    for row in table.rows:
        for j in features:
            row.cells[j] = as_indicator(row.cells[j])
    for j in features:
        if not any(is_number(row.cells[j]) or is_missing(row.cells[j]) for row in table.rows):
            advice = "name the column with --label if it holds the labels, or leave it out with --drop"
            raise table.fault(table.rows[0], j, f"{table.rows[0].cells[j]!r:.60} is not a number; {advice}")
    values = table.numbers(features, decimal)
    return list(zip(*values, strict=True)), _labels(table, target, positive, len(features))


def _canonical(label: str) -> str:
    """1, 1.0 and 1,0 are one label, and so are Yes and yes."""
    numbers = {x for mark in MARKS if (x := read_number(label, mark)) == x}
    return repr(numbers.pop() + 0.0) if len(numbers) == 1 else " ".join(label.casefold().split())


def _labels(table: CsvTable, column: int, positive: list[str], features: int) -> list[bool]:
    cells = table.text(column)
    key = {cell: _canonical(cell) for cell in set(cells)}
    labels = [key[cell] for cell in cells]
    counts, first = Counter(labels), dict(zip(reversed(labels), reversed(table.rows), strict=True))
    wanted = {_canonical(name.strip()): name for name in positive}
    for found, row in first.items():
        if len(row.cells[column].splitlines()) > 1:
            raise table.fault(row, column, "runs over several lines; is a quotation mark left open?")
        if is_missing(found) and found not in (*wanted, "none", "-"):  # these two are common names of classes
            raise table.fault(row, column, f"is missing ({row.cells[column]!r}); fill it in, or remove the row")
    shown = [f"{first[x].cells[column]!r:.40} ({n:,}, from row {first[x].line})" for x, n in counts.most_common(6)]
    where, listed = f"{table.path}, {table.name(column)}", ", ".join([*shown, "…"] if len(counts) > 6 else shown)
    if absent := [name for found, name in wanted.items() if found not in counts]:
        raise ValueError(f"{where} has no label {absent[0]!r}; it has {listed}")
    if not wanted and len(counts) != 2:
        raise ValueError(
            f"{where} must have two labels, and has {len(counts):,}: {listed}; name another column with --label, "
            "or set some labels against the rest with --positive"
        )
    if len(wanted) == len(counts):
        raise ValueError(f"--positive names every label of {where}; leave some for the other class")
    y = [found in (wanted or [max(counts)]) for found in labels]
    classes = f"{table.name(column)} has classes of {sum(y)} and {y.count(False)}"
    table.notes.append(f"{len(y):,} rows, {features:,} features; {classes}")
    return y


def _search_table(certificate: Certificate, validation: CrossValidation | None) -> str:

    header = ["width", "C", "training loss", "KL", "Gibbs bound"]
    rows = [
        [f"{x.width:g}", f"{x.C:g}", f"{x.train_loss:.4f}", f"{x.kl:.1f}", rounded_up(x.value)]
        for x in certificate.candidates
    ]
    if validation is not None:
        header.append(f"{validation.folds}-fold error")
        for row, error in zip(rows, validation.errors, strict=True):
            row.append(f"{error:.4f}")
    return "\n".join("".join(f"{cell:>15}" for cell in line) for line in (header, *rows))
