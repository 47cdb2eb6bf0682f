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
from ..meaning.vocabulary import E
from .basic import apply


def suppose(
    lhs: Term, rhs: Term, reason: str, *, forall: tuple[Param, ...] = (), provided: tuple[Term, ...] = ()
) -> Theorem:
    """Suppose something of the problem: that lhs ≤ rhs for all values of its variables.

    The hypothesis is printed with every fact that follows from it. Nothing checks that it is true.

    Args:
        lhs: The smaller term.
        rhs: The larger term.
        reason: One line that says what is supposed.
        forall: The parameters for all values of which it is supposed. Any other stands for one value.
        provided: Terms that must be nonnegative for it to apply.

    Returns:
        The inequality, with itself among its `premises`.

    Raises:
        Refused: If the reason is blank or not one line, or a term in `provided` is negative, or depends on the data and
            cannot be proved nonnegative.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> fact = derive.suppose(derive.stability(s.learner), 1 / s.n, "the learner is stable")
        >>> print(derive.replace_one(s.learner).using(fact).inequality)
        E[L] - E[L̂] ≤ 1/n
    """
    return assume(lhs, rhs, reason, False, forall, provided)


def cite(
    lhs: Term, rhs: Term, source: str, *, forall: tuple[Param, ...] = (), provided: tuple[Term, ...] = ()
) -> Theorem:
    """Quote a result from elsewhere, that lhs ≤ rhs for all values of its variables, without proving it.

    It is printed with every fact that follows from it, and their status is no longer `derived`.

    Args:
        lhs: The smaller term.
        rhs: The larger term.
        source: One line that says where it is proved.
        forall: The parameters for all values of which it is quoted. Any other stands for one value.
        provided: Terms that must be nonnegative for it to apply.

    Returns:
        The inequality, with itself among its `premises`.

    Raises:
        Refused: If the source is blank or not one line, or a term in `provided` is negative, or depends on the data and
            cannot be proved nonnegative.

    Example:
        >>> from genbounds import derive
        >>> x = derive.Standard().param("x")
        >>> fact = derive.cite(x / (1 + x), derive.log(1 + x), "the lower bound on the logarithm", forall=(x,))
        >>> fact.premises[0].reason
        'the lower bound on the logarithm'
    """
    return assume(lhs, rhs, source, True, forall, provided)


def cumulant_bound(
    f: Term, over: Sample, t: Param, psi: Term, reason: str, *, provided: tuple[Term, ...] = ()
) -> Theorem:
    """Suppose ln E exp(t (E f - f)) ≤ ψ on one example, and conclude E exp(n t (q - f̂)) ≤ exp(n ψ) on the sample.

    Here f̂ is the mean of f over the n entries of the sample, and q is its expectation. The bound is supposed of every
    hypothesis, and of every t at which ψ is defined and the terms in `provided` are nonnegative. The conclusion can
    stand wherever `hoeffding` does. For the other tail, give -f.

    Args:
        f: A term in one entry of the sample, such as `s.loss`.
        over: The sample.
        t: The rate, a parameter from `Setting.param`.
        psi: The bound ψ on the cumulant generating function, as a formula in t.
        reason: One line that says what is supposed.
        provided: Terms that must be nonnegative for it to apply, such as 1 - c t.

    Returns:
        The moment bound over the sample, with the supposition among its `premises`.

    Raises:
        Refused: If t describes the setting as n does, f depends on t, or ψ is a constant other than 0 that is free of
            t.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unbounded")
        >>> t, v = s.param("t"), s.param("v")
        >>> print(derive.cumulant_bound(s.loss, s.Z, t, v * t**2 / 2, "the lower tail is light").inequality)
        E_{P(Z)}[exp(t n (L(W) - L̂(W)))] ≤ exp(t² v n/2)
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
