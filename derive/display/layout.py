"""Where each step stands in the graph of a proof: an argument runs down one column, with its lemmas on its right.

The graph is drawn as a tree, so that no arrows cross. A step that is used again is named again, without its proof.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from .steps import ProofStep


@dataclass(frozen=True)
class Place:
    step: ProofStep
    column: int
    height: int  # above the conclusion
    is_repeat: bool
    user: Place | None


def places(steps: list[ProofStep]) -> list[Place]:
    first_user: dict[int, int] = {}
    size: dict[int, int] = {}  # of the tree that is drawn above a step, itself included
    above: dict[int, list[tuple[int, bool]]] = {}  # its parents, and whether each is a repeat; the largest tree first
    for step in steps:
        parents = [(p, first_user.setdefault(p, step.number) != step.number) for p in dict.fromkeys(step.parents)]
        above[step.number] = sorted(parents, key=lambda parent: 0 if parent[1] else -size[parent[0]])
        size[step.number] = 1 + sum(size[p] for p, is_repeat in parents if not is_repeat)

    found: list[Place] = []
    top: dict[int, int] = defaultdict(lambda: -1)  # the greatest height that each column has reached
    pending: list[tuple[int, bool, int, Place | None]] = [(len(steps), False, 0, None)]
    while pending:
        number, is_repeat, column, user = pending.pop()
        parents = [] if is_repeat else above[number]
        # A step rises until its lemma has room beside it.
        height = max([user.height + 1 if user else 0, *(top[column + j] for j in range(1, len(parents)))])
        found.append(Place(steps[number - 1], column, height, is_repeat, user))
        top[column] = height
        pending += [(*parent, column + j, found[-1]) for j, parent in enumerate(parents)]
    return found
