import numpy as np
import pytest
import torch

from genbounds import catalog
from genbounds.derive import Refused

POINT = {"n": 1000, "delta": 0.05, "train_loss": 0.1, "kl": np.array([0, 10, 500])}
RATES = [0.1, 0.4, 1.6, 6.4]


def test_a_grid_takes_its_best_value_at_a_share_of_delta():
    catoni = catalog.get("pac_bayes_catoni")
    tuned = catoni.over_grid(lam=RATES)
    each = catoni(**POINT | {"delta": 0.05 / 4}, lam=np.array(RATES)[:, None])
    np.testing.assert_allclose(tuned(**POINT), each.min(0), rtol=1e-14)
    np.testing.assert_array_equal(tuned.best(**POINT)["lam"], np.array(RATES)[each.argmin(0)])
    np.testing.assert_array_equal(tuned.total_delta(**POINT), 0.05)
    assert tuned.inputs == tuple(POINT)
    assert "union_over" in [step.rule for step in tuned.fact.steps]
    assert type(tuned(**POINT | {"kl": 1})) is float


def test_a_grid_is_differentiable():
    tuned = catalog.get("pac_bayes_catoni").over_grid(lam=RATES)
    kl = torch.tensor([1.0, 200.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: tuned(**POINT | {"kl": x}), kl)


def test_two_parameters_are_listed_together():
    fast = catalog.get("subset_fast_pac_bayes")
    pairs = {"lam": [0.1, 0.3, 0.6], "gamma": [1.2, 1.5, 3]}
    each = fast(**POINT | {"delta": 0.05 / 3}, **{name: np.array(x)[:, None] for name, x in pairs.items()})
    np.testing.assert_allclose(fast.over_grid(**pairs)(**POINT), each.min(0), rtol=1e-14)
    with pytest.raises(ValueError, match="fails at"):
        fast.over_grid(lam=[0.1, 0.6], gamma=[1.2, 1.2])


def test_an_input_that_depends_on_the_grid_has_a_value_for_each_point():
    renyi, point = catalog.get("single_draw_renyi"), {"n": 1000, "train_loss": 0.1, "sigma": 0.5}
    tuned = renyi.over_grid(alpha=[2, 10])
    expected = renyi(**point, delta=0.025, alpha=[2, 10], renyi=[1, 3]).min()
    assert tuned(**point, delta=0.05, renyi=[1, 3]) == pytest.approx(expected, rel=1e-14)
    with pytest.raises(ValueError, match="renyi depends on the grid"):
        tuned(**point, delta=0.05, renyi=1)


def test_a_bound_that_already_has_a_list_is_not_charged_twice():
    bound, point = catalog.get("pac_bayes_unexpected_bernstein"), POINT | {"train_sq_loss": 0.05, "loss_max": 1}
    each = bound(**point, lam=[[0.1], [0.5]], grid_size=2)
    np.testing.assert_array_equal(bound.over_grid(lam=[0.1, 0.5])(**point), each.min(0))


@pytest.mark.parametrize(
    ("id", "grid", "error", "message"),
    [
        ("pac_bayes_lambda", {"lam": RATES}, Refused, "needs no grid"),
        ("pac_bayes_catoni", {}, Refused, "name a parameter"),
        ("pac_bayes_catoni", {"delta": RATES}, Refused, "delta is not a parameter"),
        ("pac_bayes_catoni", {"kl": RATES}, Refused, "kl is not a parameter"),
        ("pac_bayes_catoni", {"lamb": RATES}, TypeError, "did you mean lam"),
        ("pac_bayes_catoni", {"lam": []}, ValueError, "lists of one length"),
        ("pac_bayes_catoni", {"lam": [1, -1]}, ValueError, r"lam\[1\] is -1"),
    ],
)
def test_a_bad_grid_is_refused(id, grid, error, message):
    with pytest.raises(error, match=message):
        catalog.get(id).over_grid(**grid)
