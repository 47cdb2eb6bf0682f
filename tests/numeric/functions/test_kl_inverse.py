import itertools
import math

import mpmath
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genbounds.numeric import kl_low, kl_up

mp = mpmath.mp.clone()
mp.dps = 700  # enough for 1 - 5e-324

EDGES = [0, 5e-324, 1e-300, 1e-100, 1e-20, 1e-16, 1e-9, 1e-3, 0.1, 0.5, 0.9, 0.995, 1 - 1e-9, 1 - 2**-53, 1]
BUDGETS = [5e-324, 1e-300, 1e-60, 1e-33, 1e-30, 1e-25, 1e-16, 1e-9, 1e-4, 0.01, 0.3, 1, 5, 36, 700, 1e4, 1e300]


def kl(p, q):
    p, q = mp.mpf(p), mp.mpf(q)
    return sum(a * mp.log(a / b) if b else mp.inf for a, b in ((p, q), (1 - p, 1 - q)) if a)


def hard_points():
    rng = np.random.default_rng(0)
    p = np.concatenate([rng.random(400), 10 ** rng.uniform(-20, 0, 400), 1 - 10 ** rng.uniform(-16, 0, 400)])
    return np.array([*itertools.product(EDGES, BUDGETS), *zip(p, 10 ** rng.uniform(-22, 2, p.size), strict=True)]).T


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])
def test_kl_up_is_never_below_the_true_value_and_hardly_above(wrap):
    p, budget = hard_points()
    for a, b, q in zip(p, budget, np.asarray(kl_up(wrap(p), wrap(budget))), strict=True):
        assert a <= q <= 1
        assert q == 1 or kl(a, q) >= b, (a, b)
        closer = q * (1 - 5e-15) - 1e-297
        assert closer <= a or kl(a, closer) <= b, (a, b)


@pytest.mark.parametrize("wrap", [np.asarray, torch.tensor])
def test_kl_low_is_never_above_the_true_value_and_hardly_below(wrap):
    p, budget = hard_points()
    for a, b, q in zip(p, budget, np.asarray(kl_low(wrap(p), wrap(budget))), strict=True):
        assert 0 <= q <= a
        assert q == 0 or kl(a, q) >= b, (a, b)
        closer = q * (1 + 5e-15 * (1 + math.log(a / q))) if q else 1e-289
        assert closer >= a or kl(a, closer) <= b, (a, b)


def test_edges():
    assert kl_up(1, 0.1) == 1
    assert kl_up(0.995, 0.001) > 0.995
    assert kl_up(0, 0.01) == pytest.approx(-math.expm1(-0.01), rel=1e-14)
    assert (kl_up(0.3, 0), kl_low(0.3, 0), kl_up(0, 0)) == (0.3, 0.3, 0)
    assert (kl_up(0.3, math.inf), kl_low(0.3, math.inf), kl_low(0, 1)) == (1, 0, 0)
    assert kl_low(1, 0.01) == pytest.approx(math.exp(-0.01), rel=1e-14)


@pytest.mark.parametrize("function", [kl_up, kl_low])
@pytest.mark.parametrize(
    ("p", "budget", "message"),
    [
        (math.nan, 0.1, "p is nan"),
        (0.1, math.nan, "budget is nan"),
        (1.05, 0.1, r"p is 1.05; it must be in \[0, 1\]"),
        (0.1, -1, "budget is -1"),
        (np.array([[0.1, 0.2], [2, 0.3]]), 1, r"p\[1, 0\] is 2"),
        (torch.tensor([0.1, math.nan]), 1, r"p\[1\] is nan"),
        (np.zeros(2), np.zeros(3), r"do not broadcast together: p \(2,\), budget \(3,\)"),
    ],
)
def test_bad_values_are_named(function, p, budget, message):
    with pytest.raises(ValueError, match=message):
        function(p, budget)


@pytest.mark.parametrize("p", ["0.1", None, 1j, True, [0.1, "x"], [[0.1], [0.1, 0.2]]])
def test_what_is_no_number_is_named(p):
    with pytest.raises(TypeError, match="p must be a real number"):
        kl_up(p, 0.1)


def test_the_result_has_the_kind_of_the_arguments():
    assert type(kl_up(0.1, 1)) is float
    assert kl_up([0.1, 0.2], np.array([[1], [2], [3]])).shape == (3, 2)
    assert kl_up(np.empty(0), 1).shape == (0,)
    assert kl_up(torch.tensor([0.1]), 1).dtype == torch.float64


def test_chunks_give_the_same_values_as_one_piece():
    p, budget = np.linspace(0, 1, 301)[:, None], np.geomspace(1e-6, 1, 200)
    np.testing.assert_array_equal(kl_up(p, budget), [kl_up(row, budget) for row in p])


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 50), st.floats(0, 50))
def test_kl_up_increases_in_both_arguments(p, other_p, b, other_b):
    assert kl_up(min(p, other_p), min(b, other_b)) <= kl_up(max(p, other_p), max(b, other_b)) * (1 + 5e-15)


@pytest.mark.parametrize("function", [kl_up, kl_low])
def test_gradients_match_finite_differences(function):
    p = torch.tensor([0.01, 0.3, 0.9], dtype=torch.float64, requires_grad=True)
    budget = torch.tensor([[0.001], [0.2]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(function, (p, budget))


@pytest.mark.parametrize("function", [kl_up, kl_low])
def test_gradients_are_finite_at_the_edges(function):
    points = torch.tensor(
        list(itertools.product([0, 0.5, 1], [0, 1, math.inf])), dtype=torch.float64, requires_grad=True
    )
    function(*points.T).sum().backward()
    assert points.grad.isfinite().all()


def test_doubling_a_loss_doubles_its_gradient():
    p = torch.tensor(0.1, requires_grad=True)
    once, twice = (torch.autograd.grad(factor * kl_up(p, 0.05), p)[0] for factor in (1, 2))
    assert once > 0
    assert twice == 2 * once


@pytest.mark.gpu
def test_cuda_is_safe_too():
    p, budget = hard_points()
    result = kl_up(torch.tensor(p).cuda(), budget)
    assert result.is_cuda
    assert all(q == 1 or kl(a, q) >= b for a, b, q in zip(p, budget, result.tolist(), strict=True))
