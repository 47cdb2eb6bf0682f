"""Break a long formula into lines. Neither MathJax nor TeX breaks a displayed formula, or anything inside brackets.

Widths are estimates, in ems. The formulas are those of `notation`, which puts a space around each operator.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

_TOKEN = re.compile(
    r"\\text\{[^{}]*\}|\\(?:left|right)(?:\\[a-z]+|.)| (?:\\le|\\ge|[-+=<>]|\\,\\\|\\,|\\,) |, |\\[A-Za-z]+|\\?."
)
_RELATIONS = (r" \le ", r" \ge ", " = ", " < ", " > ")
_BARS, _TIMES, _SLASH = r" \,\|\, ", r" \, ", r"\big/"
# What it costs to break a line at each operator, as in TeX.
_PENALTY = dict.fromkeys(_RELATIONS, 0) | {" + ": 2, " - ": 2, ", ": 3, _BARS: 3, _TIMES: 5}
_WIDTHS = dict.fromkeys(_RELATIONS, 1.35) | {" + ": 1.25, " - ": 1.25, ", ": 0.45, _TIMES: 0.17, " ": 0, r"\,": 0.17}
_WIDTHS |= dict.fromkeys((r"\mathbb", r"\mathbf", r"\mathcal", r"\hat", r"\tilde", r"\operatorname"), 0)
_WIDTHS |= dict.fromkeys("()[],;'ilt", 0.36) | {
    _BARS: 0.85,
    r"\exp": 1.6,
    r"\ln": 0.9,
    r"\mid": 0.85,
    "W": 1.08,
    r"\infty": 1,
}
_WIDTHS |= dict.fromkeys((r"\max", r"\min", r"\sup"), 1.8)
_ARGUMENTS = {r"\frac": 2, r"\binom": 2, r"\sqrt": 1, "_": 1, "^": 1}
INDENT = 2.0


@dataclass(frozen=True)
class _Box:
    """A token, a group, a pair of brackets with what they hold, or a command with its arguments."""

    head: str
    inside: tuple[_Box, ...] = ()
    tail: str = ""

    @property
    def source(self) -> str:
        return self.head + "".join(box.source for box in self.inside) + self.tail

    @property
    def width(self) -> float:
        widths = [box.width for box in self.inside]
        if self.head in (r"\frac", r"\binom"):
            return max(widths) + 0.3
        if self.head in ("_", "^"):
            return 0.8 * sum(widths)
        if self.inside or self.tail:
            brackets = 0 if self.head == "{" else 1.3
            return sum(widths) + brackets
        if self.head.startswith(r"\text{"):
            return words_width(self.head[6:-1])
        return _WIDTHS.get(self.head, 0.75 if self.head.isupper() else 0.55)


def words_width(words: str) -> float:
    return sum(0.48 if character.isascii() else 1 for character in words)


def _parse(tokens: Iterator[str]) -> _Box | None:
    head = next(tokens, None)
    if head is None:
        return None
    if head in _ARGUMENTS:
        return _Box(head, tuple(filter(None, (_parse(tokens) for _ in range(_ARGUMENTS[head])))))
    if head != "{" and not head.startswith(r"\left"):
        return _Box(head)
    inside: list[_Box] = []
    while box := _parse(tokens):
        if box.head == "}" or box.head.startswith(r"\right"):
            return _Box(head, tuple(inside), box.head)
        inside.append(box)
    return _Box(head, tuple(inside))


def _whole(formula: str) -> _Box:
    return _parse(iter(["{", *_TOKEN.findall(formula), "}"])) or _Box("")


def width(formula: str) -> float:
    return _whole(formula).width


def _bracketed(group: _Box) -> _Box:
    is_simple = not any(box.head in _PENALTY or box.head == r"\frac" for box in group.inside)
    return group if is_simple else _Box(r"\left(", group.inside, r"\right)")


def _opened(box: _Box, room: float, depth: int = 0) -> Iterator[tuple[_Box, int]]:
    """The boxes to break between, each with its depth. Whatever would not fit on a line is opened up."""
    is_derivative = box.head == r"\frac" and all(part.source.startswith("{d") for part in box.inside)
    if box.width <= room or not box.inside or box.head in ("_", "^", r"\binom") or is_derivative:
        yield box, depth
        return
    inside, before, after = box.inside, "", ""
    if box.head == r"\frac":
        inside = _bracketed(inside[0]), _Box(_TIMES), _Box(_SLASH), _bracketed(inside[1])
    elif box.head == r"\sqrt":
        inside = _Box(r"\left(", inside[0].inside, r"\right)"), _Box("^{1/2}")
    elif box.head != "{":
        size = r"\bigg" if r"\frac" in box.source else r"\Big"
        before, after = box.head.replace(r"\left", size + "l"), box.tail.replace(r"\right", size + "r")
    inner_depth = depth if box.head == "{" else depth + 1
    yield _Box(before), depth
    for part in inside:
        yield from _opened(part, room, inner_depth)
    yield _Box(after), depth


def broken(formula: str, room: float) -> list[str]:
    """The formula in few and even lines, broken at the outermost operators that will do."""
    whole = _whole(formula)
    if whole.width <= room:
        return [formula]
    boxes, depths = zip(*_opened(whole, room - 3 * INDENT), strict=True)
    cuts = _cheapest_cuts(boxes, _penalties(boxes, depths), room)
    first, *rest = (boxes[start:end] for start, end in pairwise(cuts))
    return [_source(first), *map(_continuation, rest)]


def _source(boxes: Sequence[_Box]) -> str:
    return "".join(box.source for box in boxes)


def _penalties(boxes: Sequence[_Box], depths: Sequence[int]) -> dict[int, int]:
    """The cost of each place at which a line may end. A line ends with a comma, and begins with any other operator."""
    penalties = {}
    for j, box in enumerate(boxes):
        follows_a_coefficient = box.head == _TIMES and boxes[j - 1].head.isdigit()
        if box.head in _PENALTY and not follows_a_coefficient:
            end = j + 1 if box.head == ", " else j
            penalties[end] = _PENALTY[box.head] + 2 * depths[j]
    return penalties | {len(boxes): 0}


def _cheapest_cuts(boxes: Sequence[_Box], penalties: dict[int, int], room: float) -> list[int]:
    """By dynamic programming. A line costs 3, its penalty, the square of how full it is, and much if it overflows."""
    offsets = [0, *accumulate(box.width for box in boxes)]
    best: dict[int, tuple[float, list[int]]] = {0: (0, [0])}
    for end, penalty in penalties.items():
        options = []
        for start, (cost, cuts) in best.items():
            indent = INDENT if start else 0
            fullness = (offsets[end] - offsets[start] + indent) / room
            options.append((cost + 3 + penalty + fullness**2 + 150 * max(fullness - 1, 0), [*cuts, end]))
        best[end] = min(options)
    return best[len(boxes)][1]


def _continuation(line: Sequence[_Box]) -> str:
    """The empty group keeps a leading sign binary, and a product that is cut needs a sign."""
    if line[0].head != _TIMES:
        return "{}" + _source(line)
    sign = "" if line[1].head == _SLASH else r" \times "
    return "{}" + sign + _source(line[1:])


def stacked(formula: str, room: float) -> str:
    """The formula as one block that is no wider than `room`."""
    first, *rest = broken(formula, room)
    if not rest:
        return formula
    indents = (r"\quad" if line[2:].startswith(_RELATIONS) else r"\qquad" for line in rest)
    rows = [f"& {first}", *(f"& {indent} {line}" for indent, line in zip(indents, rest, strict=True))]
    return r"\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}"
