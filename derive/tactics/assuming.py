"""What a derivation takes as given: hypotheses about the problem, cited results, and a user's own lemmas."""

from __future__ import annotations

from sympy import exp, log

from ..kernel.ledger import choices
from ..kernel.lemmas.moments import tensorize
from ..kernel.rules.premises import assume
from ..kernel.syntax.nodes import Refused, Term, expect, ordered
from ..kernel.syntax.printing import show_argument
from ..kernel.syntax.symbols import Param, Sample, generative
from ..kernel.syntax.terms import as_term, is_closed
from ..kernel.theorem import Theorem
from ..vocabulary import E
from .basic import apply


def suppose(
    lhs: Term, rhs: Term, reason: str, *, forall: tuple[Param, ...] = (), provided: tuple[Term, ...] = ()
) -> Theorem:
    """A hypothesis about the problem: lhs ≤ rhs for all values of its variables, and of the parameters in `forall`.

    It applies where each term in `provided` is nonnegative, and is printed with every fact that follows from it.
    """
    return assume(lhs, rhs, reason, False, forall, provided)


def cite(
    lhs: Term, rhs: Term, source: str, *, forall: tuple[Param, ...] = (), provided: tuple[Term, ...] = ()
) -> Theorem:
    """A result that is quoted, not proved. It applies where each term in `provided` is nonnegative.

    It is printed with every fact that follows from it, and their status is no longer `derived`.
    """
    return assume(lhs, rhs, source, True, forall, provided)


def cumulant_bound(
    f: Term, over: Sample, t: Param, psi: Term, reason: str, *, provided: tuple[Term, ...] = ()
) -> Theorem:
    """Suppose ln E exp(t (E f - f)) ≤ ψ on one example, and conclude E exp(n t (q - f̂)) ≤ exp(n ψ) on the sample.

    It is supposed of every hypothesis, and of every t at which ψ is defined and the terms in `provided` are
    nonnegative. The conclusion can stand wherever `hoeffding` does. For the other tail, give -f.
    """
    expect(over, Sample, "over of cumulant_bound")
    expect(t, Param, "t of cumulant_bound")
    if t.structural:
        raise Refused(f"{t} describes the setting and cannot be the rate; declare one with setting.param")
    f, psi, example = as_term(f), as_term(psi), generative(over.i)
    if t in choices(f) or (is_closed(psi) and psi != 0 and t not in choices(psi)):
        raise Refused(f"ψ must be a formula in {t}, such as {t}²/8, and the loss must be free of {t}")
    deviation = t * (E(f, example) - f)
    supposed = suppose(log(E(exp(deviation), example)), psi, reason, forall=(t,), provided=provided)
    return tensorize(apply(supposed, exp), deviation, over)


def assume_lemma(name: str, source: str, stated: object, arguments: tuple[object, ...]) -> Theorem:
    """Assume what a user's lemma has returned, for every value of the parameters and laws among its arguments."""
    if isinstance(stated, Theorem):
        return stated
    if not isinstance(stated, tuple) or len(stated) < 2:
        raise TypeError(f"{name} must return a pair (lhs, rhs) or a Fact, not {show_argument(stated):.80}")
    lhs, rhs, *provided = terms = tuple(map(as_term, stated))
    general = ordered(choices(_hashable(arguments)) & choices(terms))
    return assume(lhs, rhs, source, True, general, tuple(provided), name)


def _hashable(arguments: tuple[object, ...] | list[object]) -> tuple[object, ...]:
    nested = (_hashable(x) if isinstance(x, list | tuple) else x for x in arguments)
    return tuple(x for x in nested if x.__hash__ is not None)
