"""Numbers as the command line reads and writes them. No text is ever evaluated."""

from __future__ import annotations

import json
import math
import re
from typing import Annotated, Any

import typer

DeviceOption = Annotated[str | None, typer.Option(help="cuda, cuda:N, cpu or mps; by default CUDA, or else the CPU.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Assignments = Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...", help="The inputs.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The table's encoding, such as cp1250 or gbk.")]
KeepRows = Annotated[
    list[int] | None, typer.Option(metavar="N", help="A row that is data, and no summary or comment; may be repeated.")
]
_SCALAR = re.compile(r"[^\[\],\s]+")
_GROUPED = re.compile(r"[0-9]+(,[0-9]+)+")  # 30,000 and 0,05 are more likely single numbers than lists


def read_assignments(assignments: list[str]) -> dict[str, Any]:
    """name=value pairs. A value is a number, a ratio such as 1/20, or a list such as 0.1,0.2 or [[1,2],[3,4]]."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals and value.strip()):
            raise ValueError(f"{assignment!r} is not of the form name=value, as in n=1000")
        if name in values:
            raise ValueError(f"{name} is given twice")
        values[name] = read_value(name, value.strip())
    return values


def read_value(name: str, value: str) -> Any:
    if _GROUPED.fullmatch(value):
        raise ValueError(f"{name} is {value!r}; write one number without commas, as in 0.05, or a list in brackets")
    try:
        numbers = _SCALAR.sub(lambda match: json.dumps(_read_number(match[0])), value)
        return json.loads(f"[{numbers}]" if "," in value and not value.startswith("[") else numbers)
    except (ValueError, ArithmeticError, RecursionError):
        raise ValueError(f"{name} is {value!r:.80}; it must be a number, or numbers separated by commas") from None


def _read_number(word: str) -> float:
    top, slash, bottom = word.partition("/")
    if slash:
        return float(top) / float(bottom)
    return int(word) if word.isdecimal() else float(word)


def print_json(data: Any) -> None:
    print(as_json_text(data))


def as_json_text(data: Any) -> str:
    return json.dumps(_portable(data), indent=2, allow_nan=False)


def _portable(data: Any) -> Any:
    """JSON has no infinity, so it becomes the string "inf"."""
    if isinstance(data, dict):
        return {name: _portable(value) for name, value in data.items()}
    if isinstance(data, list | tuple):
        return [_portable(item) for item in data]
    return str(data) if isinstance(data, float) and math.isinf(data) else data
