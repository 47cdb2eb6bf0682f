"""The commands on the catalogue: list, show and eval."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from .. import catalog
from ..catalog.comparison import Evaluation
from ..catalog.registry import NamedBound
from ..derive import text
from ..derive.display import assumptions, inequality, labelled_steps
from ..derive.meaning import fixed, lemmas, status
from .batch import evaluate_table
from .formats import Assignments, Encoding, JsonFlag, KeepRows, print_json, read_assignments

Id = Annotated[str, Argument(help="A bound's id, from `genbounds list`.")]


def _overview(bound: NamedBound) -> dict[str, Any]:
    fact = bound.fact
    return {
        "id": bound.id,
        "flavour": bound.flavour,
        "inputs": list(bound.inputs),
        "status": status(fact),
        "steps": len(fact.steps),
        "lemmas": lemmas(fact),
    }


def list_bounds(as_json: JsonFlag = False) -> None:
    """List the bounds of the catalogue."""
    rows = [_overview(catalog.get(id)) for id in catalog.ids()]
    if as_json:
        return print_json(rows)
    width = max(len(row["id"]) for row in rows)
    print(f"{'id':{width}}  {'flavour':11}  {'status':8}  inputs")
    for row in rows:
        print(f"{row['id']:{width}}  {row['flavour']:11}  {row['status']:8}  {', '.join(row['inputs'])}")


def _details(bound: NamedBound) -> dict[str, Any]:
    fact = bound.fact
    steps = [{"step": label, "rule": step.rule, "statement": inequality(step)} for label, step in labelled_steps(fact)]
    return _overview(bound) | {
        "summary": bound.summary,
        "source": bound.source,
        "statement": inequality(fact),
        "latex": fact.latex(proof=False),
        "delta": text(fact.delta),
        "conditions": assumptions(fact),
        "fixed": sorted(map(text, fixed(fact))),
        "steps": steps,
    }


def show(id: Id, as_json: JsonFlag = False) -> None:
    """Print a bound's statement, its conditions and its proof."""
    bound = catalog.get(id)
    if as_json:
        return print_json(_details(bound))
    print(f"{id}: {bound.summary}\nSource: {bound.source}\n\n{bound.fact.text()}\ninputs:")
    width = max(map(len, bound.inputs), default=0)
    for name, meaning in bound.describe().items():
        print(f"  {name:{width}}  {meaning}")


def evaluate(
    id: Id,
    assignments: Assignments = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Evaluate each row of this CSV, and write one.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="With --table: write to this file.")] = None,
    decimal: Annotated[str | None, Option(help="With --table: the decimal mark, if the cells do not show it.")] = None,
    header_row: Annotated[int | None, Option(min=1, help="With --table: the row of the column names.")] = None,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    keep_row: KeepRows = None,
) -> None:
    """Evaluate a bound, as in: eval pac_bayes_kl n=1000 delta=0.05 train_loss=0.02 kl=5"""
    bound = catalog.get(id)
    inputs = read_assignments(assignments or [])
    if table is not None:
        return evaluate_table(bound, inputs, table, out, decimal, header_row, as_json, encoding, keep_row or ())
    if keep_row or any(option is not None for option in (out, decimal, header_row, encoding)):
        raise ValueError("--out, --decimal, --header-row, --encoding and --keep-row need --table")
    evaluation = Evaluation.of(bound, inputs)
    if as_json:
        return print_json(evaluation.to_dict())
    print_evaluation(bound, evaluation, inputs)


def print_evaluation(bound: NamedBound, evaluation: Evaluation, given: Container[str]) -> None:
    """A line for each value, with the parameters that were tuned because they were not `given`."""
    value, delta = np.asarray(evaluation.value), np.asarray(evaluation.total_delta)
    relation = "≤" if bound.is_upper else "≥"
    tuned = {name: np.asarray(x) for name, x in evaluation.inputs.items() if name not in given}
    for place in np.ndindex(value.shape):
        confidence = f" except with probability {delta[place]:.6g}" if bound.fact.events else ""
        chosen = "".join(f", at {name} = {x[place]:.6g}" for name, x in tuned.items())
        print(f"{evaluation.bounds} {relation} {float(value[place])!r}{confidence}{chosen}")
