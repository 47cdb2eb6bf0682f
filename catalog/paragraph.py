"""A certificate as a paragraph for a model card or a paper. It words the rows that the certificate prints."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..derive.display import for_pdflatex, in_document, in_markdown
from .certificates.digits import printable

# The sentence of each row, in the order of the paragraph. A row of another label is given as it is printed.
_SENTENCES = {
    "WARNING": "Warning: {}",
    "risk": "That risk is {}",
    "deterministic": "Also, {}",
    "loss": "The loss {}",
    "model": "The model is {}",
    "predictor": "What is certified is {}",
    "data": "The data are {}",
    "examples": "The number of examples behind the bound is {}",
    "training loss": "Their measured loss is {}",
    "KL": "The KL divergence is {}",
    "info density": "The information density is {}",
    "message": "The message has {}",
    "subgroups": "The subgroups have these bounds, all at once: {}",
    "stages": "The stages have these bounds: {}",
    "the best of": "The value is the best of {}, and the choice is paid for",
    "held-out baseline": "The held-out baseline is {}",
    "test error": "The test error is {}",
}
_LAST_SENTENCES = {
    "theorem": "The value was computed by genbounds from {}",
    "assuming": "It assumes that {}",
    "cited, not proved": "These steps are cited and not proved: {}",
}
# What only a reader of the whole certificate needs.
_LEFT_OUT = {"kind", "bound", "read as", "unpicked half", "parameters", "sampling", "machine", "δ ledger"}


class Paragraph(NamedTuple):
    """The words before the certified value, the value with its unit, and the words after it."""

    before: str
    value: str
    after: str

    def markdown(self) -> str:
        return self._joined(in_markdown, "**{}**")

    def latex(self) -> str:
        return for_pdflatex(self._joined(in_document, r"\textbf{{{}}}"))

    def _joined(self, escaped: Callable[[str], str], bold: str) -> str:
        before, value, after = (escaped(printable(words)) for words in self)
        return before + bold.format(value) + after


def paragraph(risk: str, value: str, confidence: str, provisos: str, rows: Mapping[str, list[str]]) -> Paragraph:
    opening = f"With probability at least {confidence}, the {risk} is at most "
    return Paragraph(opening, value, " ".join([f"{provisos}.", *_sentences(rows)]))


def _sentences(rows: Mapping[str, list[str]]) -> Iterator[str]:
    known = {*_SENTENCES, *_LAST_SENTENCES, *_LEFT_OUT}
    others = {label: f"{label.capitalize()}: {{}}" for label in rows if label not in known}
    for label, sentence in (_SENTENCES | others | _LAST_SENTENCES).items():
        if lines := rows.get(label):
            joined = ("; that " if label == "assuming" else "; ").join(lines)
            yield sentence.format(joined).removesuffix(".") + "."
