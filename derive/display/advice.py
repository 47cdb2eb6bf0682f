"""A refusal as advice: the step that was asked for, why it is refused, and the way on."""

from __future__ import annotations

import textwrap
import traceback
from itertools import pairwise
from types import FrameType

from .escaping import in_markdown

_RED, _PLAIN = "\x1b[1;31m", "\x1b[0m"
_LIBRARIES = ("genbounds.", "sympy.", "IPython.")


def advice(refusal: Exception) -> list[str]:
    """The lines to show. A message gives its reason first, and its ways on after a full stop or a semicolon."""
    reason, *ways_on = _clauses(str(refusal))
    lines = [f"{_RED}Refused:{_PLAIN} " + textwrap.fill(reason, 100, subsequent_indent="  ")]
    lines += [textwrap.fill(way, 100, initial_indent="  → ", subsequent_indent="    ") for way in ways_on]
    lines += getattr(refusal, "__notes__", [])
    return lines + _place(refusal)


def _place(refusal: Exception) -> list[str]:
    """The innermost line of the user's own code that led to the refusal, if there is one."""
    frames = [(frame, line) for frame, line in traceback.walk_tb(refusal.__traceback__) if not _is_library(frame)]
    if not frames:
        return []
    (call,) = traceback.StackSummary.extract(iter(frames[-1:]))
    place = f"  at line {call.lineno}"
    if call.name != "<module>":
        place += f" of {call.name}"
    return [f"{place}: {call.line}" if call.line else place]


def _is_library(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__", "")).startswith(_LIBRARIES)


def as_markdown(refusal: Exception) -> str:
    reason, *ways_on = map(in_markdown, _clauses(str(refusal)))
    return "\n\n".join([f"**Refused:** {reason}.", *(f"→ {way}" for way in ways_on)])


def _clauses(message: str) -> list[str]:
    """Where the lines of a message break: after a sentence or a semicolon, but not inside a formula's brackets."""
    clauses, depth = [""], 0
    for word, following in pairwise([*message.split(" "), ""]):
        depth += sum(map(word.count, "([{")) - sum(map(word.count, ")]}"))
        ends_a_clause = word.endswith(";") or (word.endswith(".") and following[:1].isupper())
        if ends_a_clause and following and depth <= 0:
            clauses[-1] += word[:-1]
            clauses.append("")
        else:
            clauses[-1] += f"{word} "
    return [clause.strip() for clause in clauses]
