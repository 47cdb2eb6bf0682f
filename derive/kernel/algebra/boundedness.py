"""Whether a term stays bounded as some of its variables run through all their values, with the rest held fixed.

"No" is always an allowed answer. A term is taken to be defined, and its parts that do not vary to be finite.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import sympy

from ..syntax.functions import FUNCTIONS
from ..syntax.nodes import CACHE_SIZE, Term
from ..syntax.symbols import COIN, Coordinate, Hypothesis, Index, Sample, Variable, touched
from ..syntax.terms import Alias, Call, Mean, Pick, Sup, binders, free, is_call, subterms
from .normal_form import collect, split
from .polynomials import generators
from .signs import domain_of, is_nonnegative, is_positive, orientation

Variables = frozenset[Variable]


class Bounded(NamedTuple):
    below: bool
    above: bool


BOTH, NEITHER = Bounded(True, True), Bounded(False, False)


def has_finitely_many_values(variable: Variable) -> bool:
    whole = variable.sample if isinstance(variable, Coordinate) else variable
    is_coin = isinstance(whole, Sample) and whole.source == COIN
    is_listed = isinstance(whole, Hypothesis) and whole.among is not None
    return is_coin or is_listed or isinstance(whole, Index)


def ranging_in(node: Term) -> Variables:
    """The variables that a mean or a supremum binds, less those over which every real function is bounded."""
    return frozenset(v.family for v in binders(node) if not has_finitely_many_values(v))


def _varies(term: Term, variables: Variables) -> bool:
    return not variables.isdisjoint(touched(free(term)))


@lru_cache(CACHE_SIZE, typed=True)
def bounded(term: Term, variables: Variables) -> Bounded:
    if not _varies(term, variables):
        return BOTH
    found = _by_structure(term, variables)
    return Bounded(found.below or is_nonnegative(term), found.above or is_nonnegative(-term))


def _by_structure(term: Term, variables: Variables) -> Bounded:
    if isinstance(term, Mean | Sup):
        return bounded(term.body, variables | ranging_in(term))
    if term.is_Add or term.is_Mul:
        groups = collect(term, lambda factor: _varies(factor, variables))
        return _all(_product(coefficient, shape, variables) for shape, coefficient in groups.items())
    parts = [bounded(part, variables) for part in subterms(term)]
    together = _all(parts)
    if isinstance(term, Pick | Alias):
        return together
    if term.is_Pow:
        return _power(term.base, term.exp, variables)
    if isinstance(term, sympy.exp):
        return Bounded(True, together.above)
    if isinstance(term, sympy.log):
        return Bounded(_is_apart_from_zero(term.args[0], variables), together.above)
    if isinstance(term, sympy.Abs):
        return Bounded(True, together == BOTH)
    if isinstance(term, Call):
        return _call(term, parts, variables)
    domain = domain_of(term)
    return Bounded(not domain.low.is_infinite, not domain.high.is_infinite)


def _all(parts: Iterable[Bounded]) -> Bounded:
    below, above = zip(BOTH, *parts, strict=True)
    return Bounded(all(below), all(above))


def _product(coefficient: Term, shape: Term, variables: Variables) -> Bounded:
    """A bounded scale of known sign keeps or exchanges the ends of one further factor."""
    scale, unbounded = split(shape, lambda factor: bounded(factor, variables) == BOTH)
    if unbounded == 1:
        return BOTH
    below, above = Bounded(is_nonnegative(unbounded), False) if unbounded.is_Mul else bounded(unbounded, variables)
    sign = orientation(coefficient) * orientation(scale)
    return {1: Bounded(below, above), -1: Bounded(above, below), 0: NEITHER}[sign]


def _power(base: Term, exponent: Term, variables: Variables) -> Bounded:
    if bounded(exponent, variables) != BOTH:
        return NEITHER
    is_never_huge = is_nonnegative(-exponent) or bounded(base, variables) == BOTH
    is_never_tiny = is_nonnegative(exponent) or _is_apart_from_zero(base, variables)
    return BOTH if is_never_huge and is_never_tiny else NEITHER


def _call(call: Term, parts: list[Bounded], variables: Variables) -> Bounded:
    if call.function == "kl":
        q = call.arguments[1]
        return Bounded(True, all(is_positive(x) and _is_apart_from_zero(x, variables) for x in (q, 1 - q)))
    below, above = zip(*parts, strict=True)
    if call.function == "max":
        return Bounded(any(below), all(above))
    if call.function == "min":
        return Bounded(all(below), any(above))
    declared = FUNCTIONS[call.function]
    # A function that is monotone up to the closed ends of its domain is bounded where its arguments are.
    has_no_pole = not any(domain.low_open or domain.high_open for domain in declared.domains)
    if all(below + above) and has_no_pole:
        return BOTH
    return Bounded(not declared.range.low.is_infinite, not declared.range.high.is_infinite)


def _is_apart_from_zero(term: Term, variables: Variables) -> bool:
    """Whether a term that is nowhere 0 does not come arbitrarily close to 0 either."""
    if not _varies(term, variables):
        return True
    if isinstance(term, sympy.exp):
        return bounded(term.args[0], variables).below
    if term.is_Mul or isinstance(term, Alias):
        return all(_is_apart_from_zero(part, variables) for part in subterms(term))
    if term.is_Pow:
        return _power(term.base, -term.exp, variables) == BOTH and _is_apart_from_zero(term.base, variables)
    if isinstance(term, Mean | Sup):
        return is_positive(term.body) and _is_apart_from_zero(term.body, variables | ranging_in(term))
    if any(is_positive(x) and _is_apart_from_zero(x, variables) for x in _lower_bounds(term, variables)):
        return True
    return _is_nonzero_on_a_closed_box(term, variables)


def _lower_bounds(term: Term, variables: Variables) -> tuple[Term, ...]:
    """A maximum is at least each of its arguments, and a sum of nonnegative terms is at least each of those."""
    if not term.is_Add:
        return subterms(term) if is_call(term, "max") else ()
    groups = collect(term, lambda factor: _varies(factor, variables))
    parts = tuple(coefficient * shape for shape, coefficient in groups.items())
    return parts if all(map(is_nonnegative, parts)) else ()


def _is_nonzero_on_a_closed_box(term: Term, variables: Variables) -> bool:
    """The sign prover takes each generator through its whole domain. Where that is compact, |term| has a minimum."""
    domains = [domain_of(x) for x in generators(term) if _varies(x, variables)]
    is_compact = not any(d.low_open or d.high_open or d.low.is_infinite or d.high.is_infinite for d in domains)
    return is_compact and bounded(term, variables) == BOTH and (is_positive(term) or is_positive(-term))
