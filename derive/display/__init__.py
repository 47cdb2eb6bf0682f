"""Facts in a notebook and in a paper. Nothing here is trusted."""

from .cards import Card, Remarks, Shown, certificate_card, input_phrase, of_fact
from .escaping import for_pdflatex, in_document, in_markdown
from .notation import text
from .phrases import Phrase, phrase_text
from .statement import assumed_lemmas, assumptions, inequality, labelled_steps, lemma_name

__all__ = [
    "Card",
    "Phrase",
    "Remarks",
    "Shown",
    "assumed_lemmas",
    "assumptions",
    "certificate_card",
    "for_pdflatex",
    "in_document",
    "in_markdown",
    "inequality",
    "input_phrase",
    "labelled_steps",
    "lemma_name",
    "of_fact",
    "phrase_text",
    "text",
]
