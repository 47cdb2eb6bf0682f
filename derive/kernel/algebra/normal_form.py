"""The normal form: a flat sum of products, with expectations linear. Each rewrite keeps a defined term's value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product
from typing import Any

import sympy

from ..syntax.building import absolute, applied, confirmed, exp, log, rebuild
from ..syntax.laws import Gibbs, LawOfCopy, with_originals
from ..syntax.nodes import CACHE_SIZE, Refused, Term, key, ordered
from ..syntax.symbols import Law, Param
from ..syntax.terms import (
    Alias,
    Call,
    Density,
    Divergence,
    LawComparison,
    LogRatio,
    Mean,
    Pick,
    Sup,
    depends,
    is_call,
    is_closed,
    subterms,
)
from .expectations import simplify_chain
from .polynomials import HIGHEST_POWER, as_expression, as_fraction, factorise, generators
from .signs import is_nonnegative, is_positive, orientation

MOST_TERMS = 4096


@lru_cache(CACHE_SIZE, typed=True)
def same(a: Term, b: Term) -> bool:
    """Whether two terms are provably equal."""
    return _is_zero(a - b) or (unfolded(a - b) != a - b and _is_zero(unfolded(a - b)))


def _is_zero(term: Term) -> bool:
    term = normal(term)
    if not term.is_Add:
        return bool(term == 0)
    if _has_lone_factor(term):  # only a shortcut, since False is always an allowed answer
        return False
    unknowns, numerator, _ = as_fraction(term)
    return bool(normal(as_expression(numerator, unknowns)) == 0)


def _has_lone_factor(total: Term) -> bool:
    """Whether a factor of one summand is a symbol that occurs nowhere else, so that nothing can cancel it."""
    factors = [factor for monomial in total.args for factor in sympy.Mul.make_args(monomial)]
    counts = Counter(symbol for factor in factors for symbol in _symbols(factor))
    return any(counts[factor] == 1 for factor in factors)


@lru_cache(CACHE_SIZE, typed=True)
def _symbols(term: Term) -> frozenset[Term]:
    return frozenset(term.free_symbols)


@lru_cache(CACHE_SIZE, typed=True)
def unfolded(term: Term) -> Term:
    """The term with each alias replaced by what it stands for."""
    if isinstance(term, Alias):
        return unfolded(term.term)
    return (
        rebuild(term, lambda part: unfolded(part) if isinstance(part, sympy.Expr) else part) if subterms(term) else term
    )


def expanded(term: Term) -> Term:
    """The term over one denominator, with the powers of sums above it multiplied out."""
    unknowns, numerator, denominator = as_fraction(normal(term))
    return normal(as_expression(numerator, unknowns)) / as_expression(denominator, unknowns)


def split(monomial: Term, belongs: Callable[[Term], object]) -> tuple[Term, Term]:
    """The product of the factors that belong, and that of the others."""
    factors = sympy.Mul.make_args(monomial)
    inside = tuple(f for f in factors if belongs(f))
    if len(inside) in (0, len(factors)):  # sympy is slow to multiply
        return (monomial, sympy.S.One) if inside else (sympy.S.One, monomial)
    return sympy.Mul(*inside), sympy.Mul(*(f for f in factors if f not in inside))


def summands(term: Term) -> tuple[Term, ...]:
    return tuple(sympy.Add.make_args(term))


def collect(term: Term, belongs: Callable[[Term], object]) -> dict[Term, Term]:
    """A sum as {product of the factors that belong: its whole coefficient}."""
    found: dict[Term, list[Term]] = {}
    for monomial in sorted(summands(term), key=key):
        shape, coefficient = split(monomial, belongs)
        found.setdefault(shape, []).append(coefficient)
    return {shape: sympy.Add(*coefficients) for shape, coefficients in found.items()}


@lru_cache(CACHE_SIZE, typed=True)
def normal(term: Term) -> Term:
    for _ in range(8):  # one rewrite can expose another; stopping early would cost a proof, not soundness
        term, before = _rewrite(term), term
        if term == before:
            break
    return term


@lru_cache(CACHE_SIZE, typed=True)
def _rewrite(term: Term) -> Term:
    if term.is_Add:
        parts = tuple(map(normal, term.args))
        return _cancel(term if parts == term.args else sympy.Add(*parts))
    if term.is_Mul:
        factors = tuple(map(normal, term.args))
        is_flat = factors == term.args and not any(factor.is_Add for factor in factors)
        return _cancel(_merge_exponentials(term) if is_flat else distribute(factors))
    if term.is_Pow:
        return _power(normal(term.base), normal(term.exp))
    if isinstance(term, sympy.exp):
        return _exp(normal(term.args[0]))
    if isinstance(term, sympy.log):
        return _log(normal(term.args[0]))
    if isinstance(term, sympy.Abs):
        inner = normal(term.args[0])
        if orientation(inner):
            return orientation(inner) * inner
        known, unknown = split(inner, orientation)
        return sympy.Mul(*(orientation(x) * x for x in sympy.Mul.make_args(known)), absolute(unknown))
    if isinstance(term, Mean):
        body = normal(term.body)
        for law in map(_normal_law, reversed(term.laws)):
            body = sympy.Add(*(monomial_mean(law, monomial) for monomial in summands(body)))
        return body
    if isinstance(term, Sup):
        body = normal(term.body)
        return Sup(term.variable, body) if depends(body, term.variable) else body
    if isinstance(term, Alias):
        return Alias(term.label, normal(term.term), term.accepts)
    if isinstance(term, Pick):
        heads, tails = map(normal, term.sides)
        return heads if heads == tails else Pick(term.coin, heads, tails)
    if isinstance(term, Call):
        return _call(term.function, *map(normal, term.arguments))
    return _comparison(term) if isinstance(term, LawComparison) else term


def _normal_law(law: Any) -> Any:
    if isinstance(law, Gibbs):
        return Gibbs(law.out, (), _normal_law(law.base), normal(law.exponent))
    return rebuild(law, _normal_law) if isinstance(law, LawOfCopy) else law


def _comparison(term: LawComparison) -> Term:
    term = rebuild(term, _normal_law)
    if term.p == term.q:
        return sympy.S.One if isinstance(term, Density) else sympy.S.Zero
    if isinstance(term, LogRatio) and isinstance(term.p, Gibbs) and term.p.base == term.q:  # the law's definition
        return term.p.exponent - log(term.p.normaliser)
    return (with_originals(term) if isinstance(term, Divergence) else None) or term


def distribute(factors: Iterable[Term]) -> Term:
    choices = [summands(factor) for factor in factors]
    if (size := sympy.prod(map(len, choices))) > MOST_TERMS:
        raise Refused(f"a product expands to {size} terms, and the kernel handles {MOST_TERMS}; derive it in parts")
    return sympy.Add(*(_merge_exponentials(sympy.Mul(*choice)) for choice in product(*choices)))


@lru_cache(CACHE_SIZE, typed=True)
def _merge_exponentials(monomial: Term) -> Term:
    random, rest = split(monomial, lambda factor: isinstance(factor, sympy.exp) and not is_closed(factor))
    return rest * exp(sympy.Add(*(factor.args[0] for factor in random.args))) if random.is_Mul else monomial


def _exp(exponent: Term) -> Term:
    """Constants leave the exponential, so that they can leave an expectation too."""
    parts = summands(exponent)
    random = sympy.Add(*(part for part in parts if not is_closed(part)))
    return sympy.Mul(exp(random), *(exp(part) for part in parts if is_closed(part)))


@lru_cache(CACHE_SIZE, typed=True)
def _oriented(term: Term) -> tuple[Term, tuple[tuple[Term, int], ...]]:
    """Factorise, turning each factor of known sign to be nonnegative."""
    constant, factors = factorise(term)
    turned = [(factor, orientation(factor) or 1, power) for factor, power in factors]
    constant *= sympy.prod(sign ** abs(power) for _, sign, power in turned)
    return constant, tuple((sign * factor, power) for factor, sign, power in turned)


def _nonnegative_factors(term: Term) -> list[tuple[Term, int]] | None:
    """The term as a product of powers of nonnegative factors, if it is one."""
    constant, factors = _oriented(term)
    if constant <= 0 or not all(is_nonnegative(factor) for factor, _ in factors):
        return None
    return [*factors] if constant == 1 else [(constant, 1), *factors]


def _power(base: Term, exponent: Term) -> Term:
    if is_call(base, "step") and is_positive(exponent):
        return base
    if not exponent.is_Integer:
        base, exponent = confirmed(base), confirmed(exponent)
    if not exponent.is_Rational:
        if is_positive(base):
            return exp(exponent * log(base))
        # Where a base is 0 the term is defined only for a positive exponent, so these keep its value.
        if base.is_Pow and is_nonnegative(base.base):
            return base.base ** (base.exp * exponent)
        if base.is_Mul and all(map(is_nonnegative, base.args)):
            return sympy.Mul(*(applied(sympy.Pow, (factor, exponent)) for factor in base.args))
        return applied(sympy.Pow, (base, exponent))
    if exponent.is_Integer:
        if 0 < exponent <= HIGHEST_POWER and is_closed(base) and all(isinstance(x, Param) for x in generators(base)):
            return sympy.expand_multinomial(base**exponent, deep=False)
        # Any other power of a sum stays whole: Jensen's inequality and the sign of a square both need it so.
        constant, factors = _oriented(base)
        return sympy.Mul(constant**exponent, *(factor ** (power * exponent) for factor, power in factors))
    if (parts := _nonnegative_factors(base)) is None:
        return applied(sympy.Pow, (base, exponent))
    return sympy.Mul(*(_root(factor, power * exponent) for factor, power in parts))


def _root(base: Term, exponent: Term) -> Term:
    return exp(exponent * base.args[0]) if isinstance(base, sympy.exp) else applied(sympy.Pow, (base, exponent))


def _log(argument: Term) -> Term:
    if argument.is_Rational and argument > 0:
        powers = sympy.factorrat(argument, limit=1000) if max(argument.p, argument.q) < 2**64 else {argument: 1}
        return sympy.Add(*(power * log(prime) for prime, power in powers.items()))
    if isinstance(argument, sympy.exp):
        return argument.args[0]
    if argument.is_Pow and is_nonnegative(argument.base):
        return argument.exp * log(argument.base)
    if (parts := _nonnegative_factors(argument)) is None:
        return log(argument)
    return sympy.Add(*(power * log(factor) for factor, power in parts))


def _cancel(total: Term) -> Term:
    """Put like terms over their common denominator where that shortens them: n/(n - 1) - 1/(n - 1) is 1."""
    if not total.is_Add:
        return total
    factors = {factor for monomial in total.args for factor in sympy.Mul.make_args(monomial)}
    below = [f for f in factors if f.is_Pow and f.base.is_Add and f.exp.is_Rational and f.exp < 0]
    if not below:
        return total
    involved = frozenset().union(*map(generators, below))
    groups = collect(total, lambda factor: not generators(factor) <= involved)
    return sympy.Add(*(distribute((_lowest_terms(coefficient), rest)) for rest, coefficient in groups.items()))


def _lowest_terms(total: Term) -> Term:
    if not total.is_Add:
        return total
    # Factorising is slow. Among plain symbols, the result would have a summand for each one of the numerator.
    unknowns, numerator, _ = as_fraction(total)
    if all(x.is_Symbol for x in unknowns) and len(numerator) >= len(total.args):
        return total
    constant, factors = _oriented(total)
    above = [factor for factor, power in factors for _ in range(power)]
    reduced = distribute((constant, *above, *(factor**power for factor, power in factors if power < 0)))
    return reduced if len(summands(reduced)) < len(total.args) else total


@lru_cache(CACHE_SIZE, typed=True)
def monomial_mean(law: Law, monomial: Term) -> Term:
    """The one step by which the normal form takes a mean apart. It is right only if the pieces exist."""
    body, constant = split(monomial, lambda factor: depends(factor, law.out))
    if body == 1:
        return monomial
    laws, body = ((law, *body.laws), body.body) if isinstance(body, Mean) else ((law,), body)
    return distribute((constant, simplify_chain(laws, body)))


def _call(function: str, *arguments: Term) -> Term:
    if function in ("max", "min"):
        a, b = ordered(arguments) if arguments[0] != arguments[1] else arguments
        if order := orientation(normal(a - b)):
            return a if (order > 0) == (function == "max") else b
        return Call(function, a, b)
    if function == "ceiling" and arguments[0].is_Rational:
        return sympy.ceiling(arguments[0])
    if function == "step" and arguments[0].is_Rational:
        return sympy.Integer(bool(arguments[0] > 0))
    return Call(function, *arguments)
