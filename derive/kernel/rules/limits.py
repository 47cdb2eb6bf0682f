"""Passing to an end of a parameter's domain."""

from __future__ import annotations

from ..algebra.conditions import applicable
from ..algebra.normal_form import normal, summands
from ..inference import Sides, rule
from ..ledger import Choice, choices
from ..step import Step
from ..syntax.building import applied
from ..syntax.nodes import Refused, Term, ordered
from ..syntax.printing import show
from ..syntax.symbols import Param
from ..syntax.terms import mentions
from ..theorem import Theorem
from .structural import quantify, require_no_index


@rule("limit", structural=True, extended=("fact",))
def limit(step: Step, fact: Theorem, p: Param, end: Term) -> Sides:
    """A fact for each p holds at an end of the domain of p, if both sides are continuous there.

    For a tail bound this is Fatou's lemma: where the limit fails, all late enough members of a sequence fail.
    """
    quantify(step, fact, p)
    if p.domain.integer or end not in (p.domain.low, p.domain.high) or mentions(fact.delta, p):
        raise Refused(f"a limit needs a finite end of the interval {p.domain}, and a δ that does not depend on {p}")

    def at_end(term: Term) -> Term:
        if term == p or not mentions(term, p):
            return end if term == p else term
        if not term.args:
            raise Refused(f"{show(term)} is not known to be continuous in {p}; move {p} out of it first")
        arguments = tuple(normal(at_end(argument)) for argument in term.args)
        step.needs(applicable(term, arguments))  # before sympy can cancel 0 × log 0
        return applied(term.func, arguments)

    # p·∞ does not tend to 0.
    step.needs_finite(*(x for side in (fact.lhs, fact.rhs) for x in summands(side) if mentions(x, p)))
    lhs, rhs = normal(at_end(fact.lhs)), normal(at_end(fact.rhs))
    if p in fact.fixed:
        require_no_index(lhs)
        require_no_index(rhs)
        assumed = {x for premise in fact.premises for x in premise.claim.choices if isinstance(x, Param)}
        unfixed = choices((fact.conditions, fact.finite, fact.obligations)) - fact.fixed - assumed
        step.restate(lhs, rhs, ordered(x for x in fact.uniform | unfixed if isinstance(x, Choice)))
    return lhs, rhs
