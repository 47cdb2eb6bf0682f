"""The search behind `Fact.minimize`. sympy proposes a value, and the kernel decides whether it may be used."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import sympy

from ..kernel.algebra.normal_form import collect, normal, same
from ..kernel.algebra.signs import is_nonnegative, is_positive, orientation
from ..kernel.rules.structural import (
    REPAIRS,
    algebra,
    as_tradeoff,
    at,
    infimum,
    monotone,
    rearrange,
    release,
    require_choosable,
    using,
)
from ..kernel.syntax.nodes import Node, Refused, Term, expect
from ..kernel.syntax.printing import show
from ..kernel.syntax.symbols import POSITIVE, Param
from ..kernel.syntax.terms import HOLE, Call, is_closed, mentions
from ..kernel.theorem import Theorem
from .basic import isolate


def minimize(fact: Theorem, p: Param) -> Theorem:
    expect(p, Param, "the parameter to minimize over")
    require_choosable(p)
    if mentions(fact.lhs, p):
        fact = isolate(fact)
    if not mentions(fact.rhs, p):
        raise Refused(f"the right side {show(fact.rhs)} does not depend on {p}; there is nothing to tune")
    if (parts := as_tradeoff(fact.rhs, p)) is not None and p.domain == POSITIVE:
        return _balance(fact, p, *parts)
    constant = collect(fact.rhs, lambda factor: mentions(factor, p)).get(sympy.S.One, 0)
    _require_known_in_advance(fact, p, fact.rhs - constant)
    reasons, conditional = [], []
    for value, least in chain(_minima(fact.rhs, p, 1), _minima(fact.rhs, p, 2)):
        try:
            tuned = at(fact, p, value)
            if tuned.rhs != least and same(tuned.rhs, least):
                tuned = using(tuned, algebra(tuned.rhs, least), HOLE)
        except Refused as reason:
            reasons.append(f" At {p} = {show(value)}: {reason}.")
            continue
        if len(tuned.conditions) <= len(fact.conditions):
            return tuned
        conditional.append(tuned)
    if conditional:
        return conditional[0]
    way_on = "choose it with .at" if p in fact.fixed else "leave it free, and the compiled bound will optimise it"
    raise Refused(
        f"no closed form for the best {p} was found that the kernel accepts; {way_on}." + "".join(reasons[:1])
    )


def _require_known_in_advance(fact: Theorem, p: Param, best: Term, is_square: bool = False) -> None:
    """`best` has the randomness of the best value of p. It may be the square of that value."""
    if seen := [v for event in fact.events if p in event.fixed for v in event.randomness_in(best)]:
        described = f" {show(sympy.sqrt(best))}" if is_square else ""
        raise Refused(
            f"{p} was fixed before the data when Markov's inequality was applied, but its best value{described} "
            f"depends on {seen[0]}. {REPAIRS}"
        )


def _balance(fact: Theorem, p: Param, a: Term, b: Term, c: Term) -> Theorem:
    """The least value of a·p + b/p + c."""
    if a != 0:
        _require_known_in_advance(fact, p, b / a, is_square=True)
    if p in fact.fixed and not (is_positive(a) and is_positive(b)):
        # No finite p is best where a or b vanishes, so free p and take the infimum.
        released = release(rearrange(fact, 1, -c), p)
        return rearrange(infimum(released, p), 1, c)
    return infimum(_with_positive_part(_with_positive_part(fact, a, p), b, 1 / p), p)


def _with_positive_part(fact: Theorem, coefficient: Term, shape: Term) -> Theorem:
    """Raise a coefficient on the right to its positive part, if its sign is unknown and cannot stay open."""
    if is_closed(coefficient) or is_nonnegative(coefficient):
        return fact
    context = normal(fact.rhs - coefficient * shape) + shape * HOLE
    return using(fact, monotone(algebra(coefficient, Call("max", coefficient, sympy.S.Zero)), context), HOLE)


def _minima(term: Term, p: Param, degree: int) -> Iterator[tuple[Term, Term]]:
    """The local minima that sympy finds in the parameter's domain, each with the term's value there.

    With degree 2 each coefficient is a square, so that a root reads √a/(√a + √b) and not (a - √(ab))/(a - b).
    """
    if any(isinstance(node, Node) and node != p and mentions(node, p) for node in term.free_symbols):
        return
    if any(mentions(power.exp, p) for power in term.atoms(sympy.Pow)):  # Hölder's order, on which sympy can hang
        return
    # sympy sees each whole coefficient as one positive unknown, which keeps its answers short.
    coefficients, masked = {}, sympy.S.Zero
    x = sympy.Dummy(positive=True)
    for shape, coefficient in collect(term, lambda factor: mentions(factor, p)).items():
        unknown, sign = sympy.Dummy(positive=True), orientation(coefficient) or 1
        coefficients[unknown] = sympy.root(sign * coefficient, degree)
        masked += sign * unknown**degree * shape.xreplace({p: x})
    trial = {symbol: sympy.Rational(1, 7 + j) for j, symbol in enumerate(sorted(masked.free_symbols - {x}, key=str))}
    # The same root can divide by a coefficient that may be 0, or not, as it is solved for p or for 1/p.
    for power in (1, -1):
        curve = masked.xreplace({x: x**power})
        try:
            roots = sympy.solve(sympy.together(curve.diff(x)), x, cubics=False, quartics=False, simplify=False)
        except Exception:  # besides NotImplementedError, sympy gives up with errors from its internals
            return
        for root in roots:
            point = (root**power).xreplace(trial).evalf()
            curvature = curve.diff(x, 2).subs(x, root).xreplace(trial).evalf()
            if point.is_real and p.domain.low < point < p.domain.high and curvature.is_positive:
                least = _rationalised(curve.subs(x, root))
                yield (root**power).xreplace(coefficients), normal(least.xreplace(coefficients))


def _rationalised(term: Term) -> Term:
    """The term with no square root in its denominator."""
    roots = {power.base: sympy.Dummy() for power in term.atoms(sympy.Pow) if power.exp.is_Rational and power.exp.q == 2}
    term = term.replace(
        lambda x: x.is_Pow and x.base in roots and not x.exp.is_Integer, lambda x: roots[x.base] ** (2 * x.exp)
    )
    numerator, denominator = sympy.fraction(sympy.cancel(term))
    for base, root in roots.items():
        conjugate = denominator.xreplace({root: -root})
        numerator = sympy.rem(sympy.expand(numerator * conjugate), root**2 - base, root)
        denominator = sympy.rem(sympy.expand(denominator * conjugate), root**2 - base, root)
    return sympy.cancel(numerator / denominator).xreplace({root: sympy.sqrt(base) for base, root in roots.items()})
