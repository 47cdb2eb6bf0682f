"""The command holdout: certify any predictor from a table of its predictions or its losses."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..catalog import certify_losses
from ..catalog.certificates import UNIT_RANGE, LossRange, read_range
from ..numeric.arguments import probability
from ..numeric.files import as_json as certificate_json
from ..numeric.files import require_writable
from .console import say
from .formats import Encoding, JsonFlag, KeepRows
from .tables.cells import as_indicator
from .tables.classes import errors_in, names_in
from .tables.reading import CsvTable, read_table
from .tables.rows import listed


def _column(help: str) -> object:
    return Option(metavar="COLUMN", help=help)


def holdout(
    file: Annotated[Path, Argument(help="A CSV file with a row for each example that the predictor has not seen.")],
    label: Annotated[str | None, _column("The true class, by the column's name or number.")] = None,
    prediction: Annotated[str | None, _column("The predicted class.")] = None,
    loss: Annotated[str | None, _column("The loss, in place of a label and a prediction.")] = None,
    loss_range: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="All that the loss can be; by default 0 to 1."),
    ] = None,
    zero_one: Annotated[bool, Option("--zero-one", help="Declare that the loss can only be 0 or 1.")] = False,
    group: Annotated[str | None, _column("The independent unit of each row, such as a patient.")] = None,
    by: Annotated[str | None, _column("Give a bound for each value of this column, and their mean.")] = None,
    delta: Annotated[float, Option(help="The total probability with which the certificate may fail.")] = 0.05,
    name: Annotated[str | None, Option(help="The name of the loss; by default that of its column.")] = None,
    unit: Annotated[str | None, Option(help="The unit of the loss.")] = None,
    model: Annotated[str | None, Option(help="The name of the predictor.")] = None,
    data: Annotated[str | None, Option(help="The name of the data; by default that of the file.")] = None,
    out: Annotated[Path | None, Option(help="Save the certificate to this file.")] = None,
    as_json: JsonFlag = False,
    decimal: Annotated[str | None, Option(help="The decimal mark, where the cells do not show it.")] = None,
    header_row: Annotated[int | None, Option(min=0, help="The row of the column names, or 0 for none.")] = None,
    encoding: Encoding = None,
    keep_row: KeepRows = None,
) -> None:
    """Certify the risk of any predictor, from a table of its predictions or its losses on held-out examples."""

    if (label is None, prediction is None) != (loss is not None,) * 2:
        raise ValueError("give either --label COLUMN and --prediction COLUMN, or --loss COLUMN")
    if loss_range is not None and (loss is None or zero_one):
        raise ValueError(
            "--range is for a --loss that is not 0 or 1; for a regression, put each row's loss in a column"
        )
    delta, ends = probability("--delta", delta), read_range(loss_range or UNIT_RANGE)
    if out is not None and require_writable(out) == file.expanduser().resolve():
        raise ValueError("the table and --out must be different files")
    table = read_table(file, header_row, decimal=decimal, encoding=encoding, keep_rows=keep_row or ())
    try:
        _require_no_lost_example(table, has_losses=loss is not None)
        _require_no_example_among_summaries(table, table.find(str(loss or label)))
        if loss is None:
            losses: list[bool] | list[float] = errors_in(table, table.find(str(label)), table.find(str(prediction)))
        else:
            losses = _losses_in(table, table.find(loss), ends, zero_one, decimal)
        groups, subgroups = (None if column is None else names_in(table, table.find(column)) for column in (group, by))
    finally:  # what was passed over may explain an error
        for note in table.notes:
            say(note)
    name = name or ("error" if loss is None else table.header[table.find(loss)])
    certificate = certify_losses(
        losses, delta, ends, groups, subgroups, name, zero_one=zero_one, unit=unit, model=model, data=data or file.name
    )
    try:
        print(certificate_json(certificate.to_dict()) if as_json else certificate)
    finally:  # a failure to print must not cost the file
        if out is not None:
            certificate.save(out)


def _require_no_lost_example(table: CsvTable, has_losses: bool) -> None:
    """A failed prediction leaves its cell empty, and its row may then read as a blank one or as a comment."""
    width, last = len(table.header), table.rows[-1].line
    blanks = [line for line, has_cells in table.blanks.items() if has_cells or (width == 1 and line < last)]
    if has_losses and blanks:
        raise ValueError(
            f"{table.path} is empty in row {listed(blanks)}, and to pass over a missing loss would bias the bound; "
            "give such an example the worst loss, or remove the row if it is no example"
        )
    remarks = [row.line for row in table.remarks if len(row.cells) == width and row.cells[0].startswith("#")]
    if remarks and any(row.cells[0].startswith("#") for row in table.rows):
        raise ValueError(
            f"{table.path} may have a comment or an example in row {listed(remarks)}, since its data start with # "
            "too; remove a comment, and for an example fill in the empty cells or give --keep-row N"
        )


def _require_no_example_among_summaries(table: CsvTable, column: int) -> None:
    """A patient called Max, with the worst loss, reads as the row of maxima. `column` has the losses or the labels."""
    values = {row.cells[column] for row in table.rows}
    if doubtful := [row.line for row in table.summaries if values.intersection(row.cells[column : column + 1])]:
        raise ValueError(
            f"{table.path} may have a summary or an example in row {listed(doubtful)}, since an example has the same "
            f"cell in {table.name(column)}; remove a summary, and for an example give --keep-row N"
        )


def _losses_in(
    table: CsvTable, column: int, ends: LossRange, zero_one: bool, decimal: str | None
) -> list[bool] | list[float]:
    """A column of True and False has the type of a 0-1 loss. One of the numbers 0 and 1 does not."""
    cells = [row.cells[column] for row in table.rows]
    if all(as_indicator(cell) != cell for cell in set(cells)):
        table.notes.append(f"{table.name(column)} is read as a 0-1 loss, with True for an error")
        return [as_indicator(cell) == "1" for cell in cells]
    (losses,) = table.numbers([column], decimal)
    for row, loss in zip(table.rows, losses, strict=True):
        if zero_one and loss not in (0, 1):
            raise table.fault(row, column, f"{row.cells[column]!r} is neither 0 nor 1, as --zero-one declares")
        if not ends[0] <= loss <= ends[1]:
            advice = "give all that the loss can be with --range LOW HIGH, chosen without looking at these values"
            raise table.fault(row, column, f"{row.cells[column]!r} is outside {ends[0]:g} to {ends[1]:g}; {advice}")
    if not zero_one and ends == UNIT_RANGE and set(losses) <= {0, 1}:
        table.notes.append("every loss is 0 or 1; if no other value is possible, --zero-one gives a tighter bound")
    return losses
