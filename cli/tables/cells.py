"""Numbers as spreadsheets write them in a cell, and text as they may safely read it."""

from __future__ import annotations

import math
import re
import unicodedata

MARKS = (".", ",")
_PLAIN = {0xFF01 + j: 0x21 + j for j in range(94)} | {ord("−"): ord("-")}  # full-width forms, and the minus sign
_MISSING = {"", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none"}
_TRUTH_VALUES = {"true": "1", "false": "0", "wahr": "1", "falsch": "0", "vrai": "1", "faux": "0"}
# A spreadsheet that expects another delimiter starts a new cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\n])""")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other}'’ \u00a0\u202f\u2009])\d{{3}}(?:(?P=gap)\d{{3}})*"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"(?P<number>[-+]?(?:{digits})(?:[eE][-+]?\d+)?)\s?(?P<percent>%)?", re.ASCII)


_NUMBERS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def cleaned(cell: str) -> str:
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell.replace("\u200b", "")).strip()


def read_number(cell: str, mark: str) -> float:
    """The value under this decimal mark, or NaN. Thousands may be grouped, and 5% is 0.05."""
    plain = cell.translate(_PLAIN).replace("\u00a0%", "%")
    found = _NUMBERS[mark].fullmatch(plain)
    if found is None:
        return math.nan
    digits = found["number"].replace(found["gap"], "") if found["gap"] else found["number"]
    return float(digits.replace(mark, ".")) / (100 if found["percent"] else 1)


def is_number(cell: str) -> bool:
    return any(not math.isnan(read_number(cell, mark)) for mark in MARKS)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def names_no_class(cell: str) -> bool:
    """Whether a label or a category is missing. "none" and "-" are common names of classes."""
    return is_missing(cell) and cell.casefold() not in ("none", "-")


def canonical(label: str) -> str:
    """1, 1.0 and 1,0 are one label, and so are Yes and yes."""
    numbers = {x for mark in MARKS if (x := read_number(label, mark)) == x}
    return repr(numbers.pop() + 0.0) if len(numbers) == 1 else " ".join(label.casefold().split())


def as_indicator(cell: str) -> str:
    """1 for True and 0 for False, as pandas, R and spreadsheets write them. Any other cell stays as it is."""
    return _TRUTH_VALUES.get(cell.casefold(), cell)


def neutralised(cell: str) -> str:
    """An apostrophe goes before whatever a spreadsheet would run as a formula. A signed number is left as it is."""
    return cell if is_number(cell) else _FORMULA.sub("'", re.sub(r"\r\n?", "\n", cell))
