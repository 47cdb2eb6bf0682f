"""Terms as ratios of polynomials. Whatever is not a sum, a product or an integer power is an unknown, a generator."""

from __future__ import annotations

from collections import Counter
from functools import cache, lru_cache
from math import prod
from typing import Any

import sympy
from sympy.polys.rings import ring

from ..syntax.nodes import CACHE_SIZE, Term, ordered

HIGHEST_POWER = 16  # a higher power stays whole, so that no expansion explodes


def _is_expanded_power(term: Term) -> bool:
    return bool(term.is_Pow and term.exp.is_Rational and abs(term.exp) <= HIGHEST_POWER)


def _root(power: Term) -> Term:
    return sympy.Pow(power.base, sympy.Rational(1, power.exp.q), evaluate=False)


@lru_cache(CACHE_SIZE, typed=True)
def generators(term: Term) -> frozenset[Term]:
    if term.is_Rational:
        return frozenset()
    if term.is_Add or term.is_Mul:
        return frozenset().union(*map(generators, term.args))
    if _is_expanded_power(term):
        whole = generators(term.base) if term.exp.p // term.exp.q else frozenset()
        return whole if term.exp.is_Integer else whole | {_root(term)}
    return frozenset({term})


@cache
def _ring(size: int) -> Any:
    return ring([f"x{j}" for j in range(size)], sympy.QQ)[0]


@lru_cache(CACHE_SIZE, typed=True)
def as_fraction(term: Term) -> tuple[tuple[Term, ...], Any, Any]:
    """The generators, and the numerator and denominator in them, in lowest terms.

    A gcd is slow, so there is just one, at the end. Until then a denominator is a count of its factors.
    """
    unknowns = ordered(generators(term))
    polynomials = _ring(max(len(unknowns), 1))
    unknown = dict(zip(unknowns, polynomials.gens, strict=False))

    def multiplied(factors: Counter[Any]) -> Any:
        return prod((factor**power for factor, power in factors.items()), start=polynomials.one)

    def added(parts: list[tuple[Any, Counter[Any]]]) -> tuple[Any, Counter[Any]]:
        """By halves, so that each numerator meets few other denominators."""
        if len(parts) == 1:
            return parts[0]
        (a, below_a), (b, below_b) = added(parts[: len(parts) // 2]), added(parts[len(parts) // 2 :])
        if below_a == below_b:
            return a + b, below_a
        return a * multiplied(below_b - below_a) + b * multiplied(below_a - below_b), below_a | below_b

    def convert(part: Term) -> tuple[Any, Counter[Any]]:
        if part in unknown:
            return unknown[part], Counter()
        if part.is_Rational:
            return polynomials(sympy.QQ(part.p, part.q)), Counter()
        if part.is_Mul:
            above, below = zip(*map(convert, part.args), strict=True)
            return prod(above), sum(below, Counter())
        if part.is_Add:
            return added([convert(argument) for argument in part.args])
        whole, rest = divmod(part.exp.p, part.exp.q)
        root = unknown[_root(part)] ** rest if rest else polynomials.one
        if not whole:
            return root, Counter()
        top, bottom = convert(part.base)
        if whole < 0:
            if not top:
                raise ZeroDivisionError("a denominator is 0")
            return root * multiplied(bottom) ** -whole, Counter({top: -whole})
        return root * top**whole, Counter({factor: power * whole for factor, power in bottom.items()})

    numerator, denominator = convert(term)
    if not denominator:
        multiple, whole = numerator.clear_denoms()
        return unknowns, whole, polynomials(multiple)
    above, below = numerator.cancel(multiplied(denominator))
    return unknowns, above, below


def as_expression(polynomial: Any, unknowns: tuple[Term, ...]) -> Term:
    return sympy.Add(
        *(
            sympy.Mul(sympy.QQ.to_sympy(coefficient), *(x**k for x, k in zip(unknowns, powers, strict=False) if k))
            for powers, coefficient in polynomial.terms()
        )
    )


@lru_cache(CACHE_SIZE, typed=True)
def factorise(term: Term) -> tuple[Term, tuple[tuple[Term, int], ...]]:
    """A rational constant and (factor, integer power) pairs, whose product is the term."""
    if term.is_Rational:
        return term, ()
    if term.is_Mul:
        constants, factors = zip(*map(factorise, term.args), strict=True)
        return sympy.Mul(*constants), sum(factors, ())
    if term.is_Pow and term.exp.is_Integer:
        constant, inner = factorise(term.base)
        return constant**term.exp, tuple((factor, power * int(term.exp)) for factor, power in inner)
    if not term.is_Add:
        return sympy.S.One, ((term, 1),)
    unknowns, numerator, denominator = as_fraction(term)
    if not numerator:
        return sympy.S.Zero, ()
    constant, found = sympy.S.One, []
    for polynomial, side in ((numerator, 1), (denominator, -1)):
        content, irreducible = _factor_list(polynomial)
        constant *= sympy.QQ.to_sympy(content) ** side
        found += [(as_expression(factor, unknowns), side * power) for factor, power in irreducible]
    return constant, tuple(found)


def _factor_list(polynomial: Any) -> tuple[Any, list[tuple[Any, int]]]:
    """sympy's factorisation, skipped in the common case that no more than a monomial can come out."""
    polynomials = polynomial.ring
    shared = tuple(map(min, zip(*polynomial.monoms(), strict=True)))
    found = [(x, power) for x, power in zip(polynomials.gens, shared, strict=True) if power]
    rest = polynomial.quo_term((shared, polynomials.domain.one))
    if rest.is_ground:
        return rest.LC, found
    columns = [sorted(column) for column in zip(*rest.monoms(), strict=True)]
    if any(column[-1] == 1 and column[-2] == 0 for column in columns):
        # Linear in an unknown that only one term has: any factor would divide that term, so it would be a monomial.
        content, primitive = rest.primitive()
        sign = 1 if primitive.LC > 0 else -1
        return content * sign, [*found, (primitive * sign, 1)]
    content, irreducible = rest.factor_list()
    return content, found + irreducible
