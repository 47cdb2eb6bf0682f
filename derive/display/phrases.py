"""Words with formulas among them, set as Markdown, as LaTeX prose, or as the rows of one formula."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..kernel.theorem import Theorem
from .escaping import in_document, in_formula, in_markdown
from .lines import broken, width, words_width
from .notation import LATEX, TEXT
from .statement import Formula, Phrase, inequality, typeset

PAGE = 44.0  # ems: a notebook's output beside a side bar
INLINE = 20.0  # a longer formula in printed prose is cut, so that the sentence can wrap


class Keyword(str):
    """The name of an argument."""


def _pieces(phrase: Phrase, room: float) -> Iterator[str]:
    for part in phrase:
        if isinstance(part, Theorem):
            part = Formula(inequality(part, LATEX))
        if isinstance(part, str) and not isinstance(part, Formula):
            yield from filter(None, [part])
            continue
        first, *rest = map(Formula, broken(part if isinstance(part, Formula) else LATEX(part), room))
        yield from (first, *(piece for line in rest for piece in (" ", line)))


def markdown_formula(formula: str) -> str:
    """A bar would end the cell of a table."""
    size = r"\displaystyle " * (r"\frac" in formula or r"\sup" in formula)
    return "$" + size + formula.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip() + "$"


def as_markdown(phrase: Phrase) -> str:
    def piece(part: str) -> str:
        if isinstance(part, Keyword) and part.isidentifier():
            return f"`{part}`"
        return markdown_formula(part) if isinstance(part, Formula) else in_markdown(part)

    return "".join(map(piece, _pieces(phrase, PAGE - 4)))


def phrase_text(phrase: Phrase) -> str:
    return typeset([inequality(part) if isinstance(part, Theorem) else part for part in phrase], TEXT)


def as_prose(phrase: Phrase) -> str:
    return "".join(f"${x}$" if isinstance(x, Formula) else in_document(x) for x in _pieces(phrase, INLINE))


def as_rows(phrase: Phrase, indent: str = "") -> list[str]:
    """The rows of an aligned formula, filled word by word."""
    rows: list[list[str]] = [[]]
    used = 0.0
    for piece in _pieces(phrase, PAGE - 8):
        for word in [piece] if isinstance(piece, Formula) else re.findall(r"\S+ *| +", piece):
            size = width(word) if isinstance(word, Formula) else words_width(word)
            if used + size > PAGE - 4 and rows[-1] and word[0] not in " ,;:)":
                rows, used = [*rows, []], 0.0
            used += size
            if rows[-1] and not isinstance(word, Formula) and not isinstance(rows[-1][-1], Formula):
                word = rows[-1].pop() + word
            rows[-1].append(word)
    set_rows = ("".join(x if isinstance(x, Formula) else in_formula(x) for x in row) for row in rows)
    return [f"& {indent}" + r"\quad " * bool(j) + row for j, row in enumerate(set_rows)]


def aligned(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
