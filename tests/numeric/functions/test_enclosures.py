import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from genbounds import catalog, derive, numeric
from genbounds.derive.kernel import iv
from genbounds.numeric.functions.table import forms_of


def exact_cdf(k, n, q):
    q = Fraction(q)
    return sum(math.comb(n, j) * q**j * (1 - q) ** (n - j) for j in range(k + 1))


@pytest.mark.parametrize(("n", "errors"), [(1, 0), (10, 0), (10, 9), (200, 3), (200, 100), (300, 280)])
@pytest.mark.parametrize("delta", [1e-12, 0.05, 0.9])
def test_the_binomial_inverse_is_safe_in_exact_arithmetic(n, errors, delta):
    bound = catalog.get("clopper_pearson")
    for q in (bound(n=n, errors=errors, delta=delta), bound.rigorous(n=n, errors=errors, delta=delta)):
        assert exact_cdf(errors, n, q) <= delta <= exact_cdf(errors, n, q * (1 - 1e-12))


@pytest.mark.parametrize(("n", "errors"), [(10**5, 400), (10**6, 10**5), (10**9, 0), (10**9, 10**5), (10**9, 7)])
def test_the_fast_binomial_inverse_is_not_below_the_proved_one(n, errors):
    bound, point = catalog.get("clopper_pearson"), {"n": n, "errors": errors, "delta": 1e-6}
    assert bound(**point) >= bound.rigorous(**point)


def test_few_errors_in_a_huge_sample_lose_no_digits():
    mp, rng = mpmath.mp.clone(), np.random.default_rng(0)
    mp.dps = 40
    sizes, counts, levels = (
        np.round(10 ** rng.uniform(3, 10, 60)),
        rng.integers(70, size=60),
        10 ** rng.uniform(-12, 0, 60),
    )
    ends = catalog.get("clopper_pearson")(n=sizes, errors=counts, delta=levels)
    for n, k, delta, q in zip(map(int, sizes), counts, levels, map(mp.mpf, ends), strict=True):
        above, below = (
            sum(math.comb(n, j) * x**j * (1 - x) ** (n - j) for j in range(k + 1)) for x in (q, q * (1 - 1e-12))
        )
        assert above <= delta <= below


def test_a_predictor_that_always_errs_gets_1():
    bound, point = catalog.get("clopper_pearson"), {"n": 7, "errors": 7, "delta": 0.5}
    assert bound(**point) == bound.rigorous(**point) == 1


def test_intervals_are_right_where_floats_cancel():
    x = derive.Standard().param("x")
    term = derive.exp(x) - 1 - x
    assert numeric.compile(derive.algebra(term, term)).rigorous(x=1e-17) == pytest.approx(5e-35, rel=1e-9, abs=0)


def test_each_function_has_an_enclosure():
    s = derive.Standard()
    p, q = s.probability("p"), s.probability("q")
    term = derive.kl(p, q) + sympy.ceiling(-10 * p) + sympy.Max(p, q) + derive.indicator(q, p)
    term += derive.binomial_cdf(3, s.n, q)
    bound = numeric.compile(derive.algebra(term, term))
    expected = 0.25 * math.log(0.5) + 0.75 * math.log(1.5) - 2 + 0.5 + 1 + 15 / 16
    assert bound.rigorous(p=0.25, q=0.5, n=4) == pytest.approx(expected, rel=1e-14)
    assert bound(p=0.25, q=0.5, n=4) == pytest.approx(expected, rel=1e-13)


def test_a_rigorous_value_is_for_one_point():
    with pytest.raises(TypeError, match="one plain number"):
        catalog.get("chernoff_kl").rigorous(n=np.array([1, 2]), delta=0.1, test_loss=0)


def test_lambert_s_w_is_enclosed_where_floats_give_no_guess():
    principal, lower = forms_of("lambert_w").interval, forms_of("lambert_w_lower").interval
    assert float(mpmath.lambertw(mpmath.exp(1000))) in principal(iv.exp(1000))
    assert iv.mpf([0.6, 1e300]) in principal(iv.mpf([1, iv.inf]))
    assert iv.mpf([-1e300, -4]) in lower(iv.mpf([-0.1, 0]))
