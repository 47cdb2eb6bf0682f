"""Facts in a notebook and in a paper. Nothing here is trusted."""

from .cards import Card, Shown, described, of_certificate, of_fact
from .notation import text
from .statement import assumed_lemmas, assumptions, inequality, labelled_steps, lemma_name

__all__ = [
    "Card",
    "Shown",
    "assumed_lemmas",
    "assumptions",
    "described",
    "inequality",
    "labelled_steps",
    "lemma_name",
    "of_certificate",
    "of_fact",
    "text",
]
