"""The normal form's shortcuts skip slow work, and must not change what it finds."""

import pytest
import sympy

from genbounds import derive
from genbounds.derive.kernel.algebra import polynomials
from genbounds.derive.kernel.algebra.normal_form import normal, same
from genbounds.derive.kernel.syntax.building import exp

s = derive.Standard("unit")
n, a, b = s.n, s.param("a"), s.param("b")


def test_a_long_sum_of_fractions_is_not_factorised(monkeypatch):
    total = sum(normal(1 / (n + j)) for j in range(101, 121))
    monkeypatch.setattr(polynomials, "_factor_list", lambda _: pytest.fail("the numerator was factorised"))
    assert normal(total) == total


@pytest.mark.parametrize(
    ("total", "shorter"),
    [
        (n / (n + 1) + 1 / (n + 1), 1),
        (1 / (n + 1) - 1 / (n + 2), 1 / ((n + 1) * (n + 2))),
        (sympy.sqrt(a) / (1 + sympy.sqrt(a)) + 1 / (1 + sympy.sqrt(a)), 1),
    ],
)
def test_fractions_are_joined_where_that_shortens_them(total, shorter):
    assert normal(total) == shorter


def test_a_fraction_by_halves_has_the_value_of_the_sum():
    total = sum((j * a + b) / (n + j % 4) ** (1 + j % 2) for j in range(9)) + a / 3
    unknowns, above, below = polynomials.as_fraction(total)
    quotient = polynomials.as_expression(above, unknowns) / polynomials.as_expression(below, unknowns)
    assert quotient.subs({n: 5, a: 2, b: 7}) == total.subs({n: 5, a: 2, b: 7})


def test_a_symbol_inside_a_power_can_still_cancel():
    risk = s.risk
    assert same((risk + a) ** 2, risk**2 + 2 * a * risk + a**2)
    assert not same((risk + a) ** 2, risk**2 + 2 * a * risk + a**2 + b)


@pytest.mark.parametrize("argument", [a, -a * b + s.risk / 2, a * sympy.log(b), a + 1, a + 2 * sympy.log(b), 0 * a])
def test_an_exponential_is_the_one_that_sympy_builds(argument):
    assert exp(argument) == sympy.exp(argument)
