"""Words with formulas among them, set as text, as Markdown, as LaTeX prose, or as the rows of one formula."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..kernel.theorem import Theorem
from .escaping import in_document, in_formula, in_markdown
from .lines import broken, width, words_width
from .notation import LATEX, TEXT, Notation

PAGE = 44.0  # ems: a notebook's output beside a side bar
INLINE = 20.0  # a longer formula in printed prose is cut, so that the sentence can wrap

Phrase = list[Any]  # words, and terms or records to be typeset; a fact stands for its inequality


class Formula(str):
    """Mathematics that is already typeset."""


class Keyword(str):
    """The name of an argument."""


def listed(things: Iterable[Any], notation: Notation) -> Phrase:
    """The things in alphabetical order, with commas between them."""
    phrase: Phrase = []
    for thing in sorted(things, key=notation):
        if phrase:
            phrase.append(", ")
        phrase.append(thing if isinstance(thing, str) else Formula(notation(thing)))
    return phrase


def _is_words(part: object) -> bool:
    return isinstance(part, str) and not isinstance(part, Formula)


def _formula(part: object, notation: Notation) -> str:
    if isinstance(part, Formula):
        return part
    return notation.inequality(part) if isinstance(part, Theorem) else notation(part)


def typeset(phrase: Phrase, notation: Notation) -> str:
    """The phrase on one line: plain text, or one formula with the words inside it."""
    words = in_formula if notation.is_latex else str
    return "".join(words(part) if _is_words(part) else _formula(part, notation) for part in phrase)


def phrase_text(phrase: Phrase) -> str:
    return typeset(phrase, TEXT)


def _pieces(phrase: Phrase, room: float) -> Iterator[str]:
    """The words, and the formulas in LaTeX, each cut into pieces that fit the room."""
    for part in phrase:
        if _is_words(part):
            if part:
                yield part
            continue
        first, *rest = broken(_formula(part, LATEX), room)
        yield Formula(first)
        for line in rest:
            yield " "
            yield Formula(line)


def markdown_formula(formula: str) -> str:
    is_tall = r"\frac" in formula or r"\sup" in formula
    style = r"\displaystyle " if is_tall else ""
    without_bars = formula.replace(r"\|", r"\Vert ").replace("|", r"\vert ")  # a bar would end the cell of a table
    return f"${style}{without_bars.strip()}$"


def as_markdown(phrase: Phrase) -> str:
    def piece(part: str) -> str:
        if isinstance(part, Keyword) and part.isidentifier():
            return f"`{part}`"
        return markdown_formula(part) if isinstance(part, Formula) else in_markdown(part)

    return "".join(map(piece, _pieces(phrase, PAGE - 4)))


def as_prose(phrase: Phrase) -> str:
    return "".join(f"${x}$" if isinstance(x, Formula) else in_document(x) for x in _pieces(phrase, INLINE))


def as_rows(phrase: Phrase, indent: str = "") -> list[str]:
    """The rows of an aligned formula, filled word by word."""
    rows: list[list[str]] = [[]]
    used = 0.0
    for word in _words(phrase):
        size = words_width(word) if _is_words(word) else width(word)
        is_punctuation = word.startswith((" ", ",", ";", ":", ")"))
        if used + size > PAGE - 4 and rows[-1] and not is_punctuation:
            rows.append([])
            used = 0.0
        used += size
        row = rows[-1]
        if row and _is_words(row[-1]) and _is_words(word):
            row[-1] += word
        else:
            row.append(word)
    first, *rest = (typeset(row, LATEX) for row in rows)
    return [f"& {indent}{first}", *(rf"& {indent}\quad {row}" for row in rest)]


def _words(phrase: Phrase) -> Iterator[str]:
    """Each word with the spaces after it, and each piece of a formula."""
    for piece in _pieces(phrase, PAGE - 8):
        yield from re.findall(r"\S+ *| +", piece) if _is_words(piece) else [piece]


def aligned(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
