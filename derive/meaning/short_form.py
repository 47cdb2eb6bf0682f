"""The short form of a term, as a person would write it: common factors out, and one log, exp or root per product.

sympy would undo this at once, so the result uses inert functions in place of sympy's own.

Every candidate form is equal to the term, and the shortest is kept. Which one that is may depend on how a node prints,
since sympy's `could_extract_minus_sign` breaks a tie in a sum by sorting names. So a change of notation can change how
a form looks, but never its value. `expand` turns a form back into its term, which lets a caller check that.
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


def is_divisor(factor: Term) -> bool:
    return bool(factor.is_Pow and factor.exp.could_extract_minus_sign())


@lru_cache(CACHE_SIZE, typed=True)
def length(form: Term) -> float:
    """Roughly the number of characters that a short form prints as."""
    if form.is_Rational:
        return _digits(form.p) if form.q == 1 else _digits(form.p) + 1 + _digits(form.q)
    if not form.args:
        return 2.25  # a little more than brackets, so that a shared symbol comes out
    if form.is_Add:
        opens_with_minus = all(part.could_extract_minus_sign() for part in form.args)
        signs = len(form.args) if opens_with_minus else len(form.args) - 1
        return sum(map(length, form.args)) + signs
    if form.is_Mul:
        return _product_length(form)
    if form.is_Pow:
        return 2 + length(1 / form) if form.exp == -1 else length(form.base) + 1
    inner = form.args[0]
    wrapper = {Group: 2, Entropy: 3}.get(form.func, 4)
    if form.func == Log and any(abs(factor.as_base_exp()[1]) != 1 for factor in sympy.Mul.make_args(inner)):
        wrapper += 6  # nobody writes log(n/δ²)
    return wrapper + length(inner)


def _digits(integer: int) -> int:
    return len(str(abs(integer)))


def _product_length(product: Term) -> float:
    coefficient, factors = product.as_coeff_mul()
    total = sum(length(1 / factor if is_divisor(factor) else factor) for factor in factors)
    total += sum(_digits(integer) for integer in (abs(coefficient.p), coefficient.q) if integer != 1)
    divisors = sum(map(is_divisor, factors)) + (coefficient.q != 1)
    if divisors:
        total += 1 if divisors == 1 else 3  # a slash, and brackets around several divisors
    if coefficient < 0:
        total += 0.5
    return total


@lru_cache(CACHE_SIZE, typed=True)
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
        is_difference = any(part.could_extract_minus_sign() for part in divisor.args)
        if not is_difference:
            continue
        products = [product for product in term.atoms(sympy.Mul) if power in product.args]
        saves_signs = exponent.is_odd and products and all(product.as_coeff_Mul()[0] < 0 for product in products)
        is_negative = -divisor in positive or is_nonnegative(-divisor)
        if is_negative or (saves_signs and not is_nonnegative(divisor)):
            turned[power] = (-1) ** -exponent * (-divisor) ** exponent
    return term.xreplace(turned)


@lru_cache(CACHE_SIZE, typed=True)
def _shortest(term: Term) -> Term:
    if term.is_Add:
        return min(_sums(term), key=lambda form: (length(form), key(form)))
    return _product(term)


@lru_cache(CACHE_SIZE, typed=True)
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
    inside = Root(_radicand([*radicands, coefficient**2])) * (form / coefficient)
    outside = Root(_radicand(radicands)) * form
    allowance = 1 if coefficient.p == 1 else -1
    return inside if length(inside) <= length(outside) + allowance else outside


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
    """The candidates for a sum: its terms one by one, with an entropy folded, and with a common factor taken out."""
    terms = ordered(total.args)
    yield _flat(terms)
    if len(terms) > MOST_TERMS:
        return
    yield from _with_entropy(total)
    factors = [set(sympy.Mul.make_args(monomial.as_coeff_Mul()[1])) - {1} for monomial in terms]
    everything = tuple(range(len(terms)))
    sharing = {tuple(j for j in everything if factor in factors[j]) for factor in set().union(*factors)}
    for group in sorted({group for group in sharing if len(group) > 1} | {everything}):
        shared = set.intersection(*(factors[j] for j in group))
        others = _shortest(sympy.Add(*(terms[j] for j in everything if j not in group)))
        for factored in _factored([terms[j] for j in group], shared):
            yield others + factored


def _factored(monomials: list[Term], shared: set[Term]) -> Iterator[Term]:
    """Their sum with the shared factors taken out, and with each of their coefficients in turn."""
    common = sympy.Mul(*shared)
    # sympy does not cancel exp(a - b) by division.
    cofactors = [split(monomial, shared.__contains__)[1] for monomial in monomials]
    sign = -1 if all(cofactor.could_extract_minus_sign() for cofactor in cofactors) else 1
    for scale in {abs(cofactor.as_coeff_Mul()[0]) for cofactor in cofactors} | {sympy.S.One}:
        scaled = ordered(cofactor / (sign * scale) for cofactor in cofactors)
        body = _shortest(sympy.Add(*scaled)) if common != 1 else _flat(scaled)
        yield _product(sign * scale * common) * _grouped(body)


def _flat(terms: tuple[Term, ...]) -> Term:
    """The terms one by one, except that logs with small coefficients merge: log 2 + log(n)/2 is log(2√n)."""
    plain = sympy.Add(*map(_product, terms))
    logs, others = [], []
    for monomial in terms:
        power, factor = monomial.as_coeff_Mul()
        if isinstance(factor, sympy.log) and power.q <= 2:
            logs.append((factor.args[0], power))
        else:
            others.append(monomial)
    if len(logs) < 2 or any(abs(power) > 4 for _, power in logs):
        return plain
    argument = sympy.Mul(*(_power_inside_log(base, power) for base, power in logs))
    merged = sympy.Add(*map(_product, others)) + Log(argument.args[0] if argument.func == Group else argument)
    return min((merged, plain), key=length)


def _power_inside_log(base: Term, power: Term) -> Term:
    """base^power, where the power is an integer or half of one."""
    if base.is_Pow and base.exp == -1:
        base, power = 1 / base, -power
    form = _shortest(base)
    return (_grouped(form) if power.q == 1 else Root(form)) ** power.p


def _with_entropy(total: Term) -> Iterator[Term]:
    """Write -x log x - (1 - x) log(1 - x) as h(x)."""
    for log in ordered(total.atoms(sympy.log)):
        x = 1 - log.args[0]
        if x.is_Symbol and is_nonnegative(x) and total.has(sympy.log(1 / x)):
            entropy = sympy.Dummy(real=True)
            folded = sympy.expand_mul(total.xreplace({sympy.log(1 / x): (entropy + (1 - x) * log) / x}))
            if not folded.has(log):
                yield _shortest(folded).xreplace({entropy: Entropy(x)})


@lru_cache(CACHE_SIZE, typed=True)
def expand(form: Term) -> Term:
    """The term that a short form stands for, in normal form."""
    meanings = {Group: lambda x: x, Root: sympy.sqrt, Log: sympy.log, Exp: sympy.exp, Abs: sympy.Abs}
    meanings[Entropy] = lambda x: -x * sympy.log(x) - (1 - x) * sympy.log(1 - x)

    def visit(part: Term) -> Term:
        return meanings.get(part.func, part.func)(*map(visit, part.args)) if part.args else part

    return normal(visit(form))
