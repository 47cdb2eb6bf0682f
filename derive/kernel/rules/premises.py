"""The one way in for what the kernel cannot prove. It stays on every fact that follows."""

from __future__ import annotations

import sympy

from ..algebra.conditions import NONE, Condition, Conditions, nonnegative
from ..algebra.normal_form import normal
from ..algebra.signs import is_positive
from ..inference import Sides, rule
from ..ledger import Inequality, Premise
from ..step import Step
from ..syntax.nodes import Refused, Term, ordered
from ..syntax.printing import show
from ..syntax.symbols import DeclaredLaw, Param, check_name
from ..syntax.terms import mentions


@rule("assumption", structural=True, extended=("lhs", "rhs"))
def assume(
    step: Step,
    lhs: Term,
    rhs: Term,
    reason: str,
    cited: bool,
    forall: tuple[Param | DeclaredLaw, ...],
    provided: tuple[Term, ...],
    lemma: str = "",
) -> Sides:
    """lhs ≤ rhs is taken as given, for all values of its variables and of the parameters and laws in `forall`.

    It is either a hypothesis about the problem or, if `cited`, a result from elsewhere, which a user may name as a
    `lemma`. It applies only where both sides are defined, and each term in `provided` is nonnegative.
    """
    if not reason.strip() or not reason.isprintable():
        raise Refused("an assumption needs a reason or a source, in one line of text")
    if lemma:
        check_name(lemma)
    stated = NONE.union(*(nonnegative(term, "this assumption") for term in provided))
    _orient_divisors(step, stated, [p for p in forall if isinstance(p, Param)])
    step.needs(stated)
    limits = ordered(c for c in step.conditions if any(mentions(c, symbol) for symbol in forall))
    step.premises.add(Premise(Inequality(lhs, rhs, ordered(forall), limits), reason, cited or bool(lemma), lemma))
    return lhs, rhs


def _orient_divisors(step: Step, stated: Conditions, forall: list[Param]) -> None:
    """On which side of a pole is the claim made? The way it is written may be lost, and a wrong guess assumes it there.

    The side is the stated one. Failing that, the guess stands only if it is the side on which the parameters start.
    """
    for guess in ordered(step.guessed):
        opposite = normal(-guess.term)
        ranging = [p for p in forall if mentions(guess, p)]
        if Condition(opposite, False) in stated:
            step.own_conditions = step.own_conditions - {guess} | {Condition(opposite, True)}
        elif ranging and Condition(guess.term, False) not in stated and not _holds_at_start(guess, ranging):
            raise Refused(
                f"the assumption divides by {show(guess.term)}, and does not say on which side of 0 that is. "
                f"Give {show(opposite)} or {show(guess.term)} as a term that it needs to be nonnegative (`provided`)"
            )


def _holds_at_start(condition: Condition, parameters: list[Param]) -> bool:
    start = condition.term.xreplace({p: p.domain.low for p in parameters})
    is_finite = not start.has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan)
    return is_finite and is_positive(normal(start))
