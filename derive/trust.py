"""What a fact rests on."""

from __future__ import annotations

from .kernel import assumptions, limits, rules
from .kernel.conditions import Condition, nonnegative
from .kernel.fact import RULES, Fact
from .kernel.normal import same
from .kernel.structure import Node, occurrences, ordered
from .kernel.symbols import Param
from .kernel.terms import Alias, Call

_BOOKKEEPING = ("from_probability", "to_probability", "invert", "supremum")


def is_structural(rule: str) -> bool:
    """Whether a rule only combines, restates and instantiates facts. The other rules are the lemmas."""
    return rule in _BOOKKEEPING or RULES[rule].__module__ in (rules.__name__, limits.__name__, assumptions.__name__)


def lemmas(fact: Fact) -> list[str]:
    """The trusted lemmas of its proof, in order of first use."""
    return list(dict.fromkeys(step.rule for step in fact.steps if not is_structural(step.rule)))


def left_open(step: Fact) -> tuple[Condition, ...]:
    """What a step of `algebra` could not prove, and so assumes. Together these say no less than the step does."""
    if step.rule != "algebra":
        return ()
    lhs, rhs = step.arguments
    return () if same(lhs, rhs) else ordered(nonnegative(rhs - lhs, "this inequality"))


def is_about_the_problem(condition: Condition) -> bool:
    """Whether a condition is on more than parameters, so that choosing them well does not meet it."""
    return not all(isinstance(node, Param | Call | Alias) for node in occurrences(condition, Node))


def status(fact: Fact) -> str:
    """`derived` if nothing is cited, `cited` if the whole statement is, and otherwise `premises`."""
    if not any(premise.cited for premise in fact.premises):
        return "derived"
    return "cited" if len(fact.premises) == 1 and not lemmas(fact) else "premises"
