"""Where each step stands in the graph of a proof: an argument runs down one column, with its lemmas on its right.

The graph is drawn as a tree, so that no arrows cross. A step that is used again is named again, without its proof.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from .steps import ProofStep

MOST_COLUMNS = 5  # that fit across a notebook


@dataclass(frozen=True)
class Place:
    step: ProofStep
    column: int
    height: int  # above the conclusion
    is_repeat: bool
    user: Place | None


class _Use(NamedTuple):
    number: int
    is_repeat: bool


def places(steps: list[ProofStep]) -> list[Place]:
    """The proof begins at the top left, unless that is too wide. Then each column follows its longest argument."""
    uses = _uses(steps)
    in_order = _placed(steps, uses)
    if all(place.column < MOST_COLUMNS for place in in_order):
        return in_order
    return _placed(steps, _largest_first(uses))


def _placed(steps: list[ProofStep], uses: dict[int, list[_Use]]) -> list[Place]:
    found: list[Place] = []
    top: dict[int, int] = defaultdict(lambda: -1)  # the greatest height that each column has reached
    pending: list[tuple[_Use, int, Place | None]] = [(_Use(len(steps), is_repeat=False), 0, None)]
    while pending:
        use, column, user = pending.pop()
        parents = [] if use.is_repeat else uses[use.number]
        # A step stands above its user, and rises until its lemmas have room beside it.
        lowest = user.height + 1 if user else 0
        height = max([lowest, *(top[column + j] for j in range(1, len(parents)))])
        if column == 0 and not parents:  # the first step of the main argument stands highest
            height = max([height, *top.values()])
        place = Place(steps[use.number - 1], column, height, use.is_repeat, user)
        found.append(place)
        top[column] = height
        pending += [(parent, column + j, place) for j, parent in enumerate(parents)]
    return found


def _uses(steps: list[ProofStep]) -> dict[int, list[_Use]]:
    """The parents of each step, in order. The first continues the step's column."""
    uses: dict[int, list[_Use]] = {}
    drawn: set[int] = set()
    for step in steps:
        uses[step.number] = [_Use(number, is_repeat=number in drawn) for number in dict.fromkeys(step.parents)]
        drawn.update(step.parents)
    return uses


def _largest_first(uses: dict[int, list[_Use]]) -> dict[int, list[_Use]]:
    size: dict[int, int] = {}  # of the tree that is drawn above a step, itself included

    def size_of(use: _Use) -> int:
        return 0 if use.is_repeat else size[use.number]

    for number, parents in uses.items():
        size[number] = 1 + sum(map(size_of, parents))
    return {number: sorted(parents, key=size_of, reverse=True) for number, parents in uses.items()}
