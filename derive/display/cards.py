"""What a notebook shows of a fact, a bound or a certificate: a formula, and labelled remarks under it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from ..kernel.syntax.nodes import Term
from ..kernel.theorem import Theorem
from ..meaning.scope import fixed
from . import statement
from .escaping import in_formula, in_markdown
from .lines import stacked
from .notation import LATEX, TEXT
from .phrases import PAGE, Formula, Keyword, Phrase, aligned, as_markdown, as_rows, listed, markdown_formula

Remarks = dict[str, list[Phrase]]


@dataclass(frozen=True)
class Card:
    """A formula in LaTeX with what is said about it. A remark with no phrases is not shown."""

    formula: str
    confidence: Phrase = field(default_factory=list)
    remarks: Remarks = field(default_factory=dict)
    lemmas: Sequence[tuple[str, Phrase]] = ()  # assumed by a user, so they stand above the remarks
    title: str = ""
    summary: str = ""

    def markdown(self) -> str:
        blocks = [f"**{in_markdown(self.title)}**: {in_markdown(self.summary)}"] if self.title else []
        formula = markdown_formula(stacked(self.formula, PAGE))
        blocks += [formula, as_markdown(self.confidence), *(warning(*lemma) for lemma in self.lemmas)]
        items = []
        for label, phrases in self.remarks.items():
            lines = list(map(as_markdown, phrases))
            heading = f"- **{in_markdown(label)}:**"
            if len(lines) == 1:
                items.append(f"{heading} {lines[0]}")
            elif lines:
                items += [heading, *(f"    - {line}" for line in lines)]
        return "\n\n".join(filter(None, [*blocks, "\n".join(items)]))

    def rows(self) -> list[str]:
        rows = as_rows([f"{self.title}: {self.summary}"]) if self.title else []
        rows.append(f"& {stacked(self.formula, PAGE)}")
        if self.confidence:
            rows += as_rows(self.confidence, r"\quad ")
        for name, claim in self.lemmas:
            heading = Formula(rf"\textbf{{Assumed, not proved: }}{in_formula(f'the lemma {name} ')}")
            rows += as_rows([heading, *claim], r"\quad ")
        for label, phrases in self.remarks.items():
            if len(phrases) == 1:
                rows += as_rows([f"{label}: ", *phrases[0]], r"\quad ")
            elif phrases:
                rows += as_rows([f"{label}:"], r"\quad ")
                rows += [row for phrase in phrases for row in as_rows(phrase, r"\qquad ")]
        return rows

    def latex(self) -> str:
        return f"$${aligned(self.rows())}$$"

    def adding(self, remarks: Remarks) -> Card:
        return replace(self, remarks=self.remarks | remarks)


class Shown:
    """Something that a notebook shows as a card. Markdown wraps to the page; LaTeX is for viewers without it."""

    def _card(self) -> Card:
        raise NotImplementedError

    def _repr_markdown_(self) -> str:
        return self._card().markdown()

    def _repr_latex_(self) -> str:
        return self._card().latex()


def warning(name: str, claim: Phrase) -> str:
    return f"> ⚠ **Assumed, not proved:** the lemma {as_markdown([name, ' ', *claim])}"


def lemmas_of(facts: Iterable[Theorem]) -> list[tuple[str, Phrase]]:
    """The name of each lemma that a user assumed, with its source and its claim."""
    premises = dict.fromkeys(premise for fact in facts for premise in fact.premises if premise.lemma)
    return [(p.lemma, [f"({p.reason}): ", *statement.claimed(p, LATEX)]) for p in premises]


def of_fact(fact: Theorem) -> Card:
    early = listed(fixed(fact), LATEX)
    late = listed(statement.chosen_late(fact), LATEX)
    for_all = "for all at once" if fact.events else "for all"
    remarks = {
        "where": [[definition] for definition in statement.definitions(fact, LATEX)],
        "fixed before the data": [early] if early else [],
        for_all: [late] if late else [],
        "assuming": statement.assumed(fact, LATEX, lemmas=False),
    }
    return Card(statement.inequality(fact, LATEX), statement.confidence(fact, LATEX), remarks, lemmas_of([fact]))


def input_phrase(name: str, term: Term | None, remark: str) -> Phrase:
    """An input by its name, with the term that it stands for, unless that would only repeat the name."""
    if term is None or TEXT(term) == name:
        return [Keyword(name), f": {remark}"]
    return [Keyword(name), ": ", term, f", {remark}"]


def certificate_card(risk: str, value: Decimal, confidence: str, facts: Sequence[Theorem], remarks: Remarks) -> Card:
    """The claim that a `risk` is at most a `value`, which is rounded already. `facts` are all that it rests on."""
    # An assumed lemma stands in a warning of its own, and so is not repeated among the remarks.
    in_warnings = [[claim] for fact in facts for _, claim in statement.assumed_lemmas(fact)]
    others = {label: [x for x in phrases if x not in in_warnings] for label, phrases in remarks.items()}
    claim = rf"{in_formula(risk)} \le {_number(value)} \quad {in_formula(f'with probability at least {confidence}')}"
    return Card(claim, [], others, lemmas_of(facts))


def _number(value: Decimal) -> str:
    """It has a power of ten where Python's general format would have an exponent."""
    if value.is_infinite():
        return r"\infty"
    has_all_its_digits = int(value.as_tuple().exponent) <= 0
    if has_all_its_digits and value.adjusted() >= -6:
        return f"{value:f}"
    return rf"{value.scaleb(-value.adjusted())} \times 10^{{{value.adjusted()}}}"
