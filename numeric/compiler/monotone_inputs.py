"""Whether an upper bound on an input may stand in for it."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import sympy

from ...derive.kernel import (
    DECREASING,
    HOLE,
    INCREASING,
    NEITHER,
    Alias,
    Condition,
    Monotonicity,
    Refused,
    Step,
    Term,
    Theorem,
    mentions,
    rebuild,
)


def increases(formula: Term, node: Term, inputs: Container[Term], fact: Theorem) -> bool:
    """The formula must grow with the node, and a condition that holds at a larger value must hold at the true one."""

    def with_hole(part: Any) -> Any:
        if part == node:
            return HOLE
        if not isinstance(part, sympy.Expr) or part in inputs or not mentions(part, node):
            return part
        return with_hole(part.term) if isinstance(part, Alias) else rebuild(part, with_hole)

    # A strict condition gives the weak one too.
    known = {*fact.conditions, *(Condition(condition.term, False) for condition in fact.conditions)}

    def direction(term: Term) -> int:
        """How the term moves with the node, if the fact's own conditions suffice to show it."""
        comparison = Monotonicity(node, node)
        try:
            found = comparison.direction(with_hole(term))
        except Refused:
            return NEITHER
        needed = Step(inherited_conditions=set(known))
        needed.needs(frozenset(comparison.conditions))
        return found if needed.conditions <= known else NEITHER

    conditions = (condition.term for condition in fact.conditions if mentions(condition, node))
    return direction(formula) == INCREASING and all(direction(term) == DECREASING for term in conditions)
