import math

import pytest
import torch
from nn_models import blobs, mlp

from genbounds import catalog, numeric
from genbounds.derive import Refused
from genbounds.nn import Gaussian, Objective, estimate_risk, kl
from genbounds.nn.estimation.losses import surrogate


def pair(std=0.3):
    model = mlp()
    return Gaussian(model, std), Gaussian(model, std)


def quarter(outputs, labels):
    return torch.full((len(labels),), 0.25)


@pytest.mark.parametrize("form", [lambda b: b.id, lambda b: b.fact, lambda b: numeric.compile(b.fact)])
def test_the_value_is_the_bound_given_as_an_id_a_fact_or_compiled(form):
    q, p = pair()
    q.mean["0.bias"].data += 0.5
    objective = Objective(form(catalog.get("pac_bayes_kl")), q, p, n=1000, delta=0.05, loss=quarter)
    # A fifth of δ is kept for the Monte Carlo estimate.
    expected = numeric.kl_up(0.25, (kl(q, p).item() + math.log(2 * math.sqrt(1000) / 0.04)) / 1000)
    assert objective(*blobs(8)).item() == pytest.approx(expected, rel=1e-9)


def test_training_on_it_lowers_the_risk():
    (q, p), (x, y) = pair(), blobs(400)
    objective = Objective("pac_bayes_kl", q, p, n=400)
    optimiser = torch.optim.Adam(objective.parameters(), lr=0.03)
    for _ in range(100):
        optimiser.zero_grad()
        objective(x, y).backward()
        optimiser.step()
    assert estimate_risk(q, (x, y), slack=0.02, seed=0).mean < 0.15 < estimate_risk(p, (x, y), slack=0.02, seed=0).mean
    assert kl(q, p) < 30


def test_the_prior_is_a_frozen_copy():
    q, p = pair()
    objective = Objective("pac_bayes_kl", q, p, n=100, loss=quarter)
    before = objective(*blobs(8))
    p.mean["0.bias"].data += 1
    assert objective(*blobs(8)) == before
    assert {id(weight) for weight in objective.parameters()} == {id(weight) for weight in q.parameters()}


def test_doubling_the_objective_doubles_its_gradient():
    q, p = pair()
    value = Objective("pac_bayes_kl", q, p, n=100)(*blobs(32))
    (once,) = torch.autograd.grad(value, q.mean["0.weight"], retain_graph=True)
    (twice,) = torch.autograd.grad(2 * value, q.mean["0.weight"])
    assert once.abs().sum() > 0
    assert torch.allclose(twice, 2 * once)


def test_the_gradient_is_finite_at_zero_loss_and_zero_divergence():
    q, p = pair()
    Objective("pac_bayes_kl", q, p, n=100, loss=lambda out, y: 0 * out[:, 0])(*blobs(8)).backward()
    assert all(weight.grad.isfinite().all() for weight in q.parameters())


def test_the_surrogate_spans_the_unit_interval_whatever_the_size_of_the_scores():
    outputs = torch.tensor([[1e30, -1e30], [0.0, 0.0], [-1e30, 1e30]])
    right, unsure, wrong = surrogate(outputs, torch.zeros(3)).tolist()
    assert 0 <= right < 0.01 < unsure < 0.99 < wrong <= 1
    assert surrogate(outputs / 1e35, torch.zeros(3)).tolist() == pytest.approx([right, unsure, wrong])


def test_what_is_not_a_valid_objective_is_refused():
    q, p = pair()
    with pytest.raises(TypeError, match="lam, which must be fixed"):
        Objective("pac_bayes_catoni", q, p, n=100)
    with pytest.raises(Refused):
        Objective("chernoff_kl", q, p, n=100)
    with pytest.raises(ValueError, match="n must be at least 1"):
        Objective("pac_bayes_kl", q, p, n=0)
    with pytest.raises(Refused, match=r"loss in \[0, 1\]"):
        Objective("pac_bayes_kl", q, p, n=100, loss=lambda out, y: 2 + 0 * out[:, 0])(*blobs(8))
    q.model.shift = 1.0
    with pytest.raises(Refused, match="shift"):
        Objective("pac_bayes_kl", q, p, n=100)


@pytest.mark.parametrize("loss", [None, quarter])
def test_a_closed_form_has_the_second_derivatives_that_it_had_in_the_first_release(loss):
    q, p = (law.double() for law in pair())
    q.mean["0.bias"].data += 0.5
    objective, (x, y) = Objective("pac_bayes_mcallester", q, p, n=1000, loss=loss), blobs(8)

    def slope(weight, **options):
        torch.manual_seed(0)
        return torch.autograd.grad(objective(x.double(), y), weight, **options)[0].flatten()[0]

    for weight in q.mean["0.bias"], q.log_std["0.bias"]:
        first, before = slope(weight, create_graph=True), slope(weight)
        second = torch.autograd.grad(first, weight)[0].flatten()[0]
        assert first.item() == pytest.approx(before.item(), rel=1e-6, abs=1e-12)
        weight.data.view(-1)[0] += 1e-4
        assert second.item() == pytest.approx((slope(weight) - before).item() / 1e-4, rel=1e-2)
