"""The inputs of a bound or a grid, as a description and a notebook's card show them."""

from __future__ import annotations

from collections.abc import Container

from ..derive.display import Phrase, input_phrase
from .compiler.inputs import Input
from .compiler.lists import axes_in_words


def remark_on(given: Input, tunable: Container[str]) -> str:
    """The values that an input may take, and whether it may be left out."""
    return f"{given.allowed}; optimised if left out" if given.name in tunable else given.allowed


def input_line(given: Input, tunable: Container[str]) -> Phrase:
    """An input on a card. Where its meaning is a term, that is typeset."""
    words = given.meaning if given.shown_as is None else axes_in_words(given.along)
    remark = remark_on(given, tunable)
    return input_phrase(given.name, given.shown_as, f"{words}, {remark}" if words else remark)
