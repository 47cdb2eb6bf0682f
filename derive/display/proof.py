"""A proof as numbered steps, in a notebook and in a terminal."""

from __future__ import annotations

from dataclasses import dataclass

from ..kernel.theorem import Theorem
from . import statement
from .cards import lemmas_of, warning
from .lines import stacked
from .notation import LATEX, TEXT
from .phrases import PAGE, aligned, as_markdown, as_rows, markdown_formula
from .steps import numbered

MOST_ROWS = 30  # KaTeX limits the macros in one formula
COLUMN = 38.0  # ems, beside the reasons and the costs


@dataclass(frozen=True, repr=False)
class Proof:
    """Each step with the lemma or the rule behind it, and the probability with which it may fail."""

    fact: Theorem

    def __repr__(self) -> str:
        steps, lines = numbered(self.fact), []
        digits = len(str(len(steps)))
        for step in steps:
            cost = f"   [{'spends' if step.spends else 'fails w.p. ≤'} {TEXT(step.fact.delta)}]"
            reason = statement.typeset(step.reason(TEXT), TEXT) + cost * bool(step.fact.events)
            lines += [f"{step.number:{digits}}. {statement.inequality(step.fact)}", " " * (digits + 6) + reason]
        return "\n".join([*lines, *(f"where {x}" for x in statement.definitions(self.fact, TEXT, proof=True))])

    def _repr_markdown_(self) -> str:
        steps = numbered(self.fact)
        table = [["", "step", "reason", "cost"], ["--:", ":--", ":--", ":--"]]
        for step in steps:
            formula = markdown_formula(stacked(statement.inequality(step.fact, LATEX), COLUMN))
            reason = as_markdown(step.reason(LATEX))
            if step.kind != "structural":
                reason = "⚠ " * step.is_unproved + f"**{reason}**"
            cost = as_markdown(["spends\N{NO-BREAK SPACE}" * step.spends, step.fact.delta]) if step.fact.events else ""
            table.append([str(step.number), formula, reason, cost])
        columns = 4 if any(step.fact.events for step in steps) else 3
        blocks = [warning(*lemma) for lemma in lemmas_of([self.fact])]
        blocks.append("\n".join(f"| {' | '.join(row[:columns])} |" for row in table))
        blocks += [as_markdown(["where ", x]) for x in statement.definitions(self.fact, LATEX, proof=True)]
        return "\n\n".join(blocks)

    def _repr_latex_(self) -> str:
        rows = []
        for step in numbered(self.fact):
            cost = ["; spends " if step.spends else "; fails with probability at most ", step.fact.delta]
            rows += as_rows([f"{step.number}. ", *step.reason(LATEX), *(cost if step.fact.events else [])])
            rows.append(rf"& \qquad {stacked(statement.inequality(step.fact, LATEX), PAGE - 2)}")
        rows += [row for x in statement.definitions(self.fact, LATEX, proof=True) for row in as_rows(["where ", x])]
        return "\n\n".join(f"$${aligned(rows[j : j + MOST_ROWS])}$$" for j in range(0, len(rows), MOST_ROWS))
