"""A proof as numbered steps, in a notebook and in a terminal."""

from __future__ import annotations

from dataclasses import dataclass

from ..kernel.theorem import Theorem
from .cards import lemmas_of, warning
from .lines import stacked
from .notation import LATEX, TEXT
from .phrases import PAGE, aligned, as_markdown, as_rows, markdown_formula, phrase_text
from .statement import definitions
from .steps import ProofStep, numbered

MOST_ROWS = 30  # KaTeX limits the macros in one formula
COLUMN = 38.0  # ems, beside the reasons and the costs


@dataclass(frozen=True, repr=False)
class Proof:
    """Each step with the lemma or the rule behind it, and the probability with which it may fail."""

    fact: Theorem

    def __repr__(self) -> str:
        steps = numbered(self.fact)
        digits = len(str(len(steps)))
        lines = []
        for step in steps:
            reason = phrase_text(step.reason(TEXT))
            if step.fact.events:
                reason += f"   [{'spends' if step.spends else 'fails w.p. ≤'} {TEXT(step.fact.delta)}]"
            lines.append(f"{step.number:{digits}}. {TEXT.inequality(step.fact)}")
            lines.append(" " * (digits + 6) + reason)
        lines += [f"where {definition}" for definition in definitions(self.fact, TEXT, proof=True)]
        return "\n".join(lines)

    def _repr_markdown_(self) -> str:
        steps = numbered(self.fact)
        table = [["", "step", "reason", "cost"], ["--:", ":--", ":--", ":--"], *map(_table_row, steps)]
        if not any(step.fact.events for step in steps):
            table = [row[:-1] for row in table]
        blocks = [warning(*lemma) for lemma in lemmas_of([self.fact])]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in table))
        blocks += [as_markdown(["where ", definition]) for definition in definitions(self.fact, LATEX, proof=True)]
        return "\n\n".join(blocks)

    def _repr_latex_(self) -> str:
        rows = []
        for step in numbered(self.fact):
            heading = [f"{step.number}. ", *step.reason(LATEX)]
            if step.fact.events:
                heading += ["; spends " if step.spends else "; fails with probability at most ", step.fact.delta]
            rows += as_rows(heading)
            rows.append(rf"& \qquad {stacked(LATEX.inequality(step.fact), PAGE - 2)}")
        for definition in definitions(self.fact, LATEX, proof=True):
            rows += as_rows(["where ", definition])
        return "\n\n".join(f"$${aligned(rows[j : j + MOST_ROWS])}$$" for j in range(0, len(rows), MOST_ROWS))


def _table_row(step: ProofStep) -> list[str]:
    formula = markdown_formula(stacked(LATEX.inequality(step.fact), COLUMN))
    reason = as_markdown(step.reason(LATEX))
    if step.kind != "structural":
        reason = f"**{reason}**"
    if step.is_unproved:
        reason = f"⚠ {reason}"
    cost = as_markdown([step.fact.delta]) if step.fact.events else ""
    if step.spends:
        cost = f"spends\N{NO-BREAK SPACE}{cost}"
    return [str(step.number), formula, reason, cost]
