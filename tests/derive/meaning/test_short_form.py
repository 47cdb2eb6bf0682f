"""The short form has the value of its term, whatever its symbols are called and however they print."""

from itertools import permutations

import pytest
import sympy
from sympy import Rational, exp, log, sqrt

from genbounds.derive import Standard
from genbounds.derive.kernel import normal
from genbounds.derive.meaning.short_form import Abs, Entropy, Exp, Group, Log, Root, flip_negative_divisors, tidy

# Written apart from `expand`, which the compiler relies on.
MEANINGS = {
    Group: lambda x: x,
    Root: lambda x: x ** Rational(1, 2),
    Log: log,
    Exp: exp,
    Abs: abs,
    Entropy: lambda x: x * log(1 / x) + (1 - x) * log(1 / (1 - x)),
}
POINTS = list(permutations([Rational(1, 7), Rational(2, 5), Rational(8, 9)]))
# Each has a choice that turns on a sign or on the order of a sum.
TERMS = {
    "an absolute difference": lambda a, b, c: abs(a - b) * c - abs(c - a),
    "a shared factor": lambda a, b, c: -2 * a * b - 4 * a * c + b * (a - c),
    "a difference in a divisor": lambda a, b, c: a / (1 - b * c) - c / (a - b) ** 3 - 1 / (b - c) ** 2,
    "a difference in an exponent": lambda a, b, c: a ** (b - c) * c + exp(a - b) * exp(c) - b * exp(a - b),
    "a power of a number": lambda a, b, c: exp((a - b) * log(2)) + c * exp(-1),
    "logs that merge": lambda a, b, c: log(2) + log(a) / 2 - log(b) - 3 * log(c) / 2,
    "a root with a coefficient": lambda a, b, c: -sqrt(2 * (a + b)) / (2 * sqrt(c)) + 3 * sqrt(a * b),
    "an entropy": lambda a, b, c: c * (-a * log(a) - (1 - a) * log(1 - a)) - b,
}


def value(form, at):
    if not form.args:
        return at.get(form, form)
    return MEANINGS.get(form.func, form.func)(*(value(part, at) for part in form.args))


@pytest.mark.parametrize("name", TERMS)
def test_the_short_form_equals_its_term_under_every_order_of_the_names(name):
    s = Standard("unit")
    for symbols in permutations(s.param(label, high=1) for label in "abc"):
        term = TERMS[name](*symbols)
        forms = tidy(normal(term)), tidy(flip_negative_divisors(normal(term), frozenset()))
        for point in POINTS:
            at = dict(zip(symbols, (sympy.Float(x, 30) for x in point), strict=True))
            for form in forms:
                assert abs(value(form, at) - term.xreplace(at)) < 1e-20, form


def test_the_cases_reach_every_inert_function():
    s = Standard("unit")
    forms = [tidy(normal(build(*(s.param(label, high=1) for label in "abc")))) for build in TERMS.values()]
    assert [function for function in MEANINGS if not any(form.has(function) for form in forms)] == []
