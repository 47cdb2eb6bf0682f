import math

import mpmath
import numpy as np
import pytest
import sympy
import torch

from genbounds import derive, numeric
from genbounds.derive.kernel.syntax.terms import Call
from genbounds.numeric.refutation import precise

s = derive.Standard()
mp = mpmath.mp.clone()
mp.dps = 60
BACKENDS = pytest.mark.parametrize("wrap", [np.asarray, lambda x: torch.tensor(x, dtype=torch.float64)])


def formula(term):
    return numeric.compile(derive.algebra(term, term))


def assert_safe(bound, wrap, expected, tolerance=1e-13, **inputs):
    """Both the fast and the proved values lie just above the true ones."""
    fast = bound(**{name: wrap(values) for name, values in inputs.items()}).tolist()
    proved = [bound.rigorous(**dict(zip(inputs, point, strict=True))) for point in zip(*inputs.values(), strict=True)]
    for values in (fast, proved):
        assert all(true <= x <= true + tolerance * abs(true) for x, true in zip(values, expected, strict=True)), values


@BACKENDS
def test_lambert_w(wrap):
    x = [1, 1e-300, 1e-9, -0.2, -0.3, -0.36, 3, 1e6, 1e300]
    bound = formula(sympy.LambertW(s.param("x", low=None)))
    assert float(bound(x=wrap(1))) == pytest.approx(0.5671432904)
    assert_safe(bound, wrap, [mp.lambertw(y) for y in x], x=x)
    with pytest.raises(ValueError, match="fails at x = -1"):
        bound(x=wrap(-1))


@BACKENDS
def test_the_lower_branch_of_lambert_w_does_not_underflow(wrap):
    bound = formula(sympy.LambertW(-sympy.exp(-1 - s.param("c", closed=True)), -1))
    assert bound(c=wrap([0, 1000])).tolist() == pytest.approx([-1, -1007.91563975], rel=1e-11)
    c = [2.0**-40, 2.0**-20, 0.125, 1, 2, 50, 1e6]
    assert_safe(bound, wrap, [mp.lambertw(-mp.exp(-1 - mp.mpf(y)), -1).real for y in c], c=c)


def test_lambert_w_is_differentiable():
    x = torch.tensor([0.01, 1, 30], dtype=torch.float64, requires_grad=True)
    for term in (sympy.LambertW(s.param("x")), sympy.LambertW(-sympy.exp(-1 - s.param("x")), -1)):
        assert torch.autograd.gradcheck(lambda y, bound=formula(term): bound(x=y), x)  # noqa: B008


@BACKENDS
def test_xi(wrap):
    sizes = [1, 2, 3, 100, 4095, 4096, 10**5, 10**5 + 1]
    integrals = [mp.exp(n) * mp.mpf(n) ** -n * mp.gammainc(n + 1, n) for n in sizes]
    assert_safe(formula(Call("xi", s.n)), wrap, [x * (1 - mp.mpf(10) ** -40) for x in integrals], n=sizes)
    assert float(formula(Call("xi", s.n))(n=wrap(10**9))) == pytest.approx(math.sqrt(math.pi * 5e8) + 2 / 3, rel=1e-9)


@BACKENDS
def test_the_log_of_a_binomial_coefficient(wrap):
    a, b = [1, 1, 3, 20, 21, 500, 2, 10**6], [1, 10**9, 17, 20, 1000, 500, 19, 10**9]
    bound = formula(Call("log_ways", s.size("a"), s.size("b")))
    assert_safe(bound, wrap, [mp.log(mp.binomial(x + y, x)) for x, y in zip(a, b, strict=True)], a=a, b=b)


@pytest.mark.parametrize(("x", "branch"), [(3, 0), (0, 0), (1e200, 0), (-0.2, 0), (-0.2, -1), (-1e-200, -1)])
def test_the_lambert_w_of_mpmath_is_checked_and_refined(x, branch, monkeypatch):
    library = precise.mp.lambertw
    expected = library(x, branch)
    monkeypatch.setattr(precise.mp, "lambertw", lambda *arguments: library(*arguments) * 1.001)
    assert abs(precise.lambert_w(precise.mp.mpf(x), branch) - expected) <= 1e6 * precise.mp.eps
