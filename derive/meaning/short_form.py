"""The short form of a term, as a person would write it: common factors out, and one log, exp or root per product.

sympy would undo this at once, so the result uses inert functions in place of sympy's own.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import sympy

from ..kernel.algebra.normal_form import normal, split
from ..kernel.algebra.signs import is_nonnegative, is_positive
from ..kernel.syntax.nodes import CACHE_SIZE, Term, key, ordered

Group, Root, Log, Exp, Abs, Entropy = map(sympy.Function, ("Group", "Root", "Log", "Exp", "Absolute", "Entropy"))
MOST_TERMS = 10  # longer sums are not searched


@lru_cache(CACHE_SIZE, typed=True)
def length(form: Term) -> float:
    """Roughly the number of characters that a short form prints as."""
    if form.is_Rational:
        return len(str(abs(form.p))) + (0 if form.q == 1 else 1 + len(str(form.q)))
    if not form.args:
        return 2.25  # a little more than brackets, so that a shared symbol comes out
    if form.is_Add:
        negative = all(part.could_extract_minus_sign() for part in form.args)
        return sum(map(length, form.args)) + len(form.args) - 1 + negative
    if form.is_Mul:
        coefficient, factors = form.as_coeff_mul()
        below = [f for f in factors if f.is_Pow and f.exp.could_extract_minus_sign()]
        count = len(below) + (coefficient.q != 1)
        digits = sum(len(str(x)) for x in (abs(coefficient.p), coefficient.q) if x != 1)
        above = sum(length(f) for f in factors if f not in below) + sum(length(1 / f) for f in below)
        return digits + above + (0, 1, 3)[min(count, 2)] + (0.5 if coefficient < 0 else 0)
    if form.is_Pow:
        return 2 + length(1 / form) if form.exp == -1 else length(form.base) + 1
    squares = form.func == Log and any(abs(f.as_base_exp()[1]) != 1 for f in sympy.Mul.make_args(form.args[0]))
    return {Group: 2, Entropy: 3}.get(form.func, 4) + length(form.args[0]) + 6 * squares  # nobody writes log(n/δ²)


def tidy(term: Term) -> Term:
    """The short form of a term in normal form. Its nodes are left as they are."""
    # log(1/δ) shows the sign that log δ hides.
    small = [log for log in term.atoms(sympy.log) if log.args[0].is_Symbol and is_positive(-log)]
    return _shortest(term.xreplace({log: -sympy.log(1 / log.args[0]) for log in small}))


def flip_negative_divisors(term: Term, positive: frozenset[Term]) -> Term:
    """The normal form may write x/(1 - c) as -x/(c - 1). Turn such a divisor back, for reading.

    It is turned if it is known to be negative, or, where nothing is known of it, if that saves every minus sign.
    """
    turned = {}
    for power in term.atoms(sympy.Pow):
        divisor, exponent = power.args
        if not (divisor.is_Add and exponent.is_Integer and exponent < 0) or divisor in positive:
            continue
        products = [product for product in term.atoms(sympy.Mul) if power in product.args]
        saves_signs = exponent.is_odd and products and all(product.as_coeff_Mul()[0] < 0 for product in products)
        is_difference = any(part.could_extract_minus_sign() for part in divisor.args)
        if is_difference and (
            -divisor in positive or is_nonnegative(-divisor) or (saves_signs and not is_nonnegative(divisor))
        ):
            turned[power] = (-1) ** -exponent * (-divisor) ** exponent
    return term.xreplace(turned)


@lru_cache(CACHE_SIZE, typed=True)
def _shortest(term: Term) -> Term:
    if term.is_Add:
        return min(_sums(term), key=lambda form: (length(form), key(form)))
    return _product(term)


def _product(monomial: Term) -> Term:
    roots, rest = split(monomial, lambda f: f.is_Pow and f.exp.is_Rational and f.exp.q == 2)
    exponentials, rest = split(rest, lambda f: isinstance(f, sympy.exp))
    form = sympy.Mul(*map(_factor, sympy.Mul.make_args(rest)))
    if exponentials != 1:
        form *= _exponential(sympy.Add(*(f.args[0] for f in sympy.Mul.make_args(exponentials))))
    if roots == 1:
        return form
    radicands = [f.base ** (2 * f.exp) for f in sympy.Mul.make_args(roots)]
    # √(2x)/2 reads better as √(x/2).
    coefficient = abs(form.as_coeff_Mul()[0])
    inside = [Root(_radicand([*radicands, scale**2])) * (form / scale) for scale in (coefficient, sympy.S.One)]
    return inside[length(inside[0]) > length(inside[1]) + (1 if coefficient.p == 1 else -1)]


def _radicand(factors: list[Term]) -> Term:
    sums = [f for f in factors if f.is_Add]
    rest = sympy.Mul(*(f for f in factors if not f.is_Add))
    if len(sums) == 1:
        return _shortest(sympy.Add(*(rest * monomial for monomial in sums[0].args)))
    return sympy.Mul(_product(rest), *map(_grouped, map(_shortest, sums)))


def _exponential(exponent: Term) -> Term:
    bases, power = split(exponent, lambda f: isinstance(f, sympy.log) and f.args[0].is_Integer)
    if isinstance(bases, sympy.log) and power != 1:  # exp(k log 2) is 2^k
        return sympy.Pow(Group(bases.args[0]), _shortest(power))
    return 1 / Group(sympy.E) if exponent == -1 else Exp(_shortest(exponent))


def _factor(factor: Term) -> Term:
    if factor.is_Add:
        return _grouped(_shortest(factor))
    if factor.is_Pow:
        return sympy.Pow(_grouped(_shortest(factor.base)), _shortest(factor.exp))
    if isinstance(factor, sympy.log):
        return Log(_shortest(factor.args[0]))
    if isinstance(factor, sympy.Abs):
        inside = factor.args[0]  # of its two orientations, the one that reads with fewer or later minus signs
        return Abs(_shortest(-inside if inside.could_extract_minus_sign() else inside))
    return factor


def _grouped(form: Term) -> Term:
    return Group(form) if form.is_Add else form


def _sums(total: Term) -> Iterator[Term]:
    terms = ordered(total.args)
    yield _flat(terms)
    if len(terms) > MOST_TERMS:
        return
    yield from _with_entropy(total)
    factors = [set(sympy.Mul.make_args(monomial.as_coeff_Mul()[1])) - {1} for monomial in terms]
    groups = {tuple(j for j in range(len(terms)) if factor in factors[j]) for factor in set().union(*factors)}
    for group in sorted({g for g in groups if len(g) > 1} | {tuple(range(len(terms)))}):
        shared = set.intersection(*(factors[j] for j in group))
        common = sympy.Mul(*shared)
        inner = [split(terms[j], shared.__contains__)[1] for j in group]  # sympy does not cancel exp(a - b) by division
        others = _shortest(sympy.Add(*(monomial for j, monomial in enumerate(terms) if j not in group)))
        scales = {abs(monomial.as_coeff_Mul()[0]) for monomial in inner} | {sympy.S.One}
        sign = -1 if all(monomial.could_extract_minus_sign() for monomial in inner) else 1
        for scale in scales:
            scaled = ordered(monomial / (sign * scale) for monomial in inner)
            body = _shortest(sympy.Add(*scaled)) if common != 1 else _flat(scaled)
            yield others + _product(sign * scale * common) * _grouped(body)


def _flat(terms: tuple[Term, ...]) -> Term:
    """The terms one by one, except that logs with small coefficients merge: log 2 + log(n)/2 is log(2√n)."""
    plain = sympy.Add(*map(_product, terms))
    logs = [
        (monomial, *monomial.as_coeff_Mul())
        for monomial in terms
        if isinstance(monomial.as_coeff_Mul()[1], sympy.log) and monomial.as_coeff_Mul()[0].q <= 2
    ]
    if len(logs) < 2 or any(abs(power) > 4 for _, power, _ in logs):
        return plain
    rest = sympy.Add(*(_product(monomial) for monomial in terms if all(monomial != log[0] for log in logs)))
    argument = sympy.Mul(*(_power_inside_log(log.args[0], power) for _, power, log in logs))
    merged = rest + Log(argument.args[0] if argument.func == Group else argument)
    return min((merged, plain), key=length)


def _power_inside_log(base: Term, power: Term) -> Term:
    base, sign = (1 / base, -1) if base.is_Pow and base.exp == -1 else (base, 1)
    return (_grouped if power.q == 1 else Root)(_shortest(base)) ** (sign * power.p)


def _with_entropy(total: Term) -> Iterator[Term]:
    """Write -x log x - (1 - x) log(1 - x) as h(x)."""
    for log in ordered(total.atoms(sympy.log)):
        x = 1 - log.args[0]
        if x.is_Symbol and is_nonnegative(x) and total.has(sympy.log(1 / x)):
            entropy = sympy.Dummy(real=True)
            folded = sympy.expand_mul(total.xreplace({sympy.log(1 / x): (entropy + (1 - x) * log) / x}))
            if not folded.has(log):
                yield _shortest(folded).xreplace({entropy: Entropy(x)})


def expand(form: Term) -> Term:
    """The term that a short form stands for, in normal form."""
    meanings = {Group: lambda x: x, Root: sympy.sqrt, Log: sympy.log, Exp: sympy.exp, Abs: sympy.Abs}
    meanings[Entropy] = lambda x: -x * sympy.log(x) - (1 - x) * sympy.log(1 - x)

    def visit(part: Term) -> Term:
        return meanings.get(part.func, part.func)(*map(visit, part.args)) if part.args else part

    return normal(visit(form))
