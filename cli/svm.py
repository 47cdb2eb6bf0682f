"""The command svm: certify a kernel machine on a table."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, replace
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
from .tables.cells import canonical, names_no_class
from .tables.features import categorical_columns, complete_rows, read_features
from .tables.identifiers import without_identifiers
from .tables.reading import CsvTable, read_table

_GRID = "repeat it for each value to try."
_ONLY_COMPLETE = (
    "the risk is that on examples with no missing cell in the label or a feature, since the other rows were skipped; "
    "a gap in a column that is left out, or that --categorical names, does not count"
)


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
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of categories, even if numbers; may be repeated.")
    ] = None,
    skip_missing: Annotated[bool, Option("--skip-missing", help="Leave out the rows with a missing cell.")] = False,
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
        declared = {table.find(name) for name in categorical or []}
        columns, target = _columns(table, label, drop or [], keep or [], declared, decimal)
        of_categories = categorical_columns(table, columns, declared)
        numeric = [j for j in columns if j not in of_categories]
        if skip_missing:
            table = complete_rows(table, numeric, [j for j in (*of_categories, target) if j not in declared])
        features = read_features(table, numeric, of_categories, declared, decimal)
        data = features.rows, _labels(table, target, positive or [], len(columns))
    finally:  # what was passed over may explain an error
        for note in table.notes:
            say(note)
    if folds is not None and folds > len(table.rows):
        raise ValueError(f"--folds is {folds}, and there are only {len(table.rows)} rows")
    shared: dict[str, Any] = {"widths": width or None, "scaling": scaling, "seed": seed, "max_memory": max_memory}
    shared |= {"prior_fraction": prior_fraction, "progress": say} | ({"C": cost} if cost else {})
    shared["indicators"] = features.indicators
    certificate = select(data, delta=delta, **shared)
    if skip_missing:
        certificate = replace(certificate, assumptions=(_ONLY_COMPLETE, *certificate.assumptions))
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


def _columns(
    table: CsvTable, label: str | None, drop: list[str], keep: list[str], declared: set[int], decimal: str | None
) -> tuple[list[int], int]:
    """The places of the features, and that of the labels."""
    dropped, kept = {table.find(name) for name in drop}, {table.find(name) for name in keep}
    for option, named in (("--keep", kept), ("--categorical", declared)):
        if both := dropped & named:
            raise ValueError(f"{table.name(min(both))} is named by both --drop and {option}")
    columns = [j for j in range(len(table.header)) if j not in dropped]
    if len(columns) < 2:
        raise ValueError(f"{table.path} needs a column of labels and one of features, and has {len(columns)} in all")
    target = columns[-1] if label is None else table.find(label)
    if target in declared:
        raise ValueError(f"{table.name(target)} holds the labels, so --categorical cannot make it a feature")
    features = without_identifiers(table, [j for j in columns if j != target], kept | declared, decimal)
    if not features:
        raise ValueError(f"{table.path} has no column of features")
    return features, target


def _labels(table: CsvTable, column: int, positive: list[str], features: int) -> list[bool]:
    cells = [row.cells[column] for row in table.rows]
    key = {cell: canonical(cell) for cell in set(cells)}
    labels = [key[cell] for cell in cells]
    counts, first = Counter(labels), dict(zip(reversed(labels), reversed(table.rows), strict=True))
    wanted = {canonical(name.strip()): name for name in positive}
    for found, row in first.items():
        if len(row.cells[column].splitlines()) > 1:
            raise table.fault(row, column, "runs over several lines; is a quotation mark left open?")
        if names_no_class(found) and found not in wanted:
            ways = "fill it in, or skip such rows with --skip-missing"
            raise table.fault(row, column, f"is missing ({row.cells[column]!r}); {ways}")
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
