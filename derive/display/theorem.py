"""A fact as a theorem and a proof for pdflatex."""

from __future__ import annotations

from ..kernel.syntax.nodes import expect
from ..kernel.theorem import Theorem
from ..meaning.scope import fixed
from . import statement
from .cards import lemmas_of
from .escaping import for_pdflatex, in_document
from .lines import stacked
from .notation import LATEX
from .phrases import as_prose
from .statement import Formula, Phrase
from .steps import ProofStep, numbered

MEASURE = 33.0  # ems: the width of the text in LaTeX's article class
PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb,amsthm}
\newtheorem{theorem}{Theorem}
"""


def theorem(fact: Theorem, name: str | None, standalone: bool) -> str:
    expect(name, str | None, "the name of a theorem")
    heading = f"[{{{in_document(' '.join(name.split()))}}}]" if name else ""
    lines = [rf"\begin{{theorem}}{heading}", r"\sloppy", *_statement(fact), r"\end{theorem}"]
    lines += [r"\begin{proof}", r"\sloppy", *_proof(fact), r"\end{proof}"]
    if standalone:
        lines = [PREAMBLE + r"\begin{document}", *lines, r"\end{document}"]
    # A name would otherwise slant in the theorem, and stand upright in the proof.
    return for_pdflatex("\n".join(lines).replace(r"\text{", r"\textup{") + "\n")


def _displayed(formula: str, room: float, stop: str) -> str:
    return rf"\[ {stacked(formula + stop, room)} \]"


def _series(listed: Phrase) -> Phrase:
    """A list with "and" for its last comma."""
    return [*listed[:-2], " and ", listed[-1]] if len(listed) > 1 else listed


def _defining(word: str, formulas: list[Formula]) -> list[str]:
    rows = [stacked(formula + ",."[formula is formulas[-1]], MEASURE) for formula in formulas]
    return [word, r"\begin{gather*}", " \\\\\n".join(rows), r"\end{gather*}"] if rows else []


def _statement(fact: Theorem) -> list[str]:
    lemmas = [
        rf"\textbf{{(assumed, not proved)}} {as_prose(['the lemma ', name, ' ', *claim])}"
        for name, claim in lemmas_of([fact])
    ]
    assumed = [*lemmas, *map(as_prose, statement.assumed(fact, LATEX, lemmas=False))]
    lines = []
    if assumed:
        items = [rf"\item[(A{j})] {item}{'.' if j == len(assumed) else ';'}" for j, item in enumerate(assumed, 1)]
        lines += ["Assume the following:", r"\begin{itemize}", *items, r"\end{itemize}"]
    early, late = (_series(statement.listed(symbols(fact), LATEX)) for symbols in (fixed, statement.chosen_late))
    if early:
        lines.append(as_prose(["Fix ", *early, " before the data."]))
    scopes = [statement.confidence(fact, LATEX), ["for all ", *late, " at once" * bool(fact.events)] if late else []]
    opening = ", ".join(["Then" if lines else "It holds that", *(as_prose(scope) for scope in scopes if scope)])
    definitions = statement.definitions(fact, LATEX)
    lines += [
        opening + "," * any(scopes),
        _displayed(statement.inequality(fact, LATEX), MEASURE, ".,"[bool(definitions)]),
    ]
    return lines + _defining("where", definitions)


def _proof(fact: Theorem) -> list[str]:
    stated = statement.definitions(fact, LATEX)
    further = [x for x in statement.definitions(fact, LATEX, proof=True) if x not in stated]
    items = [line for step in numbered(fact) for line in _item(step)]
    items[-1] = items[-1].removesuffix(r"\]") + r"\qedhere \]"
    return [*(_defining("Write", further) or [r"\leavevmode"]), r"\begin{enumerate}", *items, r"\end{enumerate}"]


def _item(step: ProofStep) -> list[str]:
    reason = as_prose(step.reason(LATEX)).removeprefix("by ")
    source = ("the " * (step.kind == "assumed"), "step ", "steps ")[min(len(step.parents), 2)]
    cost = as_prose([" with probability at least ", 1 - step.fact.delta, ","]) if step.fact.events else ""
    return [rf"\item By {source}{reason},{cost}", _displayed(statement.inequality(step.fact, LATEX), MEASURE - 3, ".")]
