"""Standard output and standard error, on a console that lacks the notation or a pipe that closes early."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
_SPELLINGS = {
    **{"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "−": "-", "·": "*", "×": "x", "‖": "||", "′": "'"},
    **{"→": "->", "←": "<-", "⇒": "=>", "↦": "|->", "⟨": "<", "⟩": ">", "½": "1/2", "□": "QED", "⚠": "!"},
    **{"√": "sqrt", "∞": "inf", "∑": "sum", "Σ": "sum", "∏": "prod", "∫": "integral", "∂": "d", "∇": "grad"},
    **{"∈": "in", "⊂": "subset", "⊆": "subset", "∪": "union", "∩": "intersect", "∀": "for all", "∃": "exists"},
    **{"⌈": "ceil(", "⌉": ")", "⌊": "floor(", "⌋": ")", "λ": "lambda", "Λ": "Lambda", "ℓ": "loss"},
    **{"\u0302": "_hat", "\u0303": "_tilde", "\u0304": "_bar", "§": "section", "ß": "ss"},
    **{"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--"},
}
_SCRIPTS = {"<super>": "^", "<sub>": "_"}
_NOTATION = re.compile(r"[⁰¹²³⁴-⁻]+|[₀-₋]+|[^\x00-\x7f]")  # an exponent or an index is spelt as a whole


class Console(io.TextIOBase):
    """A stream that spells out what its encoding lacks, and drops what nobody is left to read.

    A command thus runs to its end behind a closed pipe: its files are written, and its exit status is its own.
    """

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self.stream.encoding or "utf-8"

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.stream.isatty()

    def fileno(self) -> int:
        return self.stream.fileno()

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # Typer tells text streams from binary ones by this error
            raise TypeError(f"a console takes text, not {type(text).__name__}")
        with self._until_closed():
            self.stream.write(spelt_out(text, self.encoding))
            self.stream.flush()
        return len(text)

    @contextmanager
    def _until_closed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is still buffered would fail again when Python exits, and change the exit status.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if error.errno not in _CLOSED_PIPE:
                raise


@contextmanager
def consoles() -> Iterator[None]:
    """Within this block, both standard streams are a `Console`."""
    with ExitStack() as stack:
        if sys.stdout is not None:
            stack.enter_context(redirect_stdout(Console(sys.stdout)))
        if sys.stderr is not None:
            stack.enter_context(redirect_stderr(Console(sys.stderr)))
        yield


def print_file(content: str) -> None:
    """Into a pipe or a file it goes as UTF-8, so that a table's text survives any locale."""
    stream = sys.stdout.stream if isinstance(sys.stdout, Console) else sys.stdout
    if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
        stream.reconfigure(encoding="utf-8")
    print(content, end="")


def say(words: str) -> None:
    """A note or a line of progress, which is no part of the result."""
    print(words, file=sys.stderr, flush=True)


def spelt_out(text: str, encoding: str) -> str:
    """The text with each character that the encoding lacks in ASCII, as in `sqrt(lambda sigma^2) <= delta`."""
    if not _can_encode("√", encoding):  # sqrt needs the brackets that √n does without
        text = re.sub(r"√(\d+(?:\.\d+)?|\w+)", r"√(\1)", text)

    def replace(match: re.Match[str]) -> str:
        found = match[0]
        if _can_encode(found, encoding):
            return found
        if mark := _script_mark(found[0]):
            return mark + "".join(map(_spelling, found))
        spelling = _spelling(found)
        if not _is_word(found):
            return spelling
        # λσ is a product, and no one name, so a word is set apart from the letters beside it.
        before = text[match.start() - 1 : match.start()]
        after = text[match.end() : match.end() + 1]
        follows_a_spelt_word = _is_word(before) and not _can_encode(before, encoding)  # which has its own space
        if before.isalpha() and not follows_a_spelt_word:
            spelling = f" {spelling}"
        if after.isalnum() and not _script_mark(after):
            spelling = f"{spelling} "
        return spelling

    return _NOTATION.sub(replace, text)


def _can_encode(text: str, encoding: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text


def _script_mark(character: str) -> str | None:
    return _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])


def _is_word(character: str) -> bool:
    """Whether it is spelt as a word of its own, as δ is and ö is not."""
    spelling = _spelling(character)
    return len(spelling) > 1 and spelling.isalpha() and character != "ß"


def _spelling(character: str) -> str:
    if character.isascii() or character in _SPELLINGS:
        return _SPELLINGS.get(character, character)
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        return "".join(_spelling(part) for part in parts if not unicodedata.combining(part))
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and "LETTER" in name:
        letter = name.split()[-1]
        return letter.capitalize() if character.isupper() else letter.lower()
    return character.encode("ascii", "backslashreplace").decode("ascii")
