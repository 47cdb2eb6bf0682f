"""Objects of nn that release 0.1.0 pickled. The samples were written by commit 85ede21."""

import pickle
from pathlib import Path

import pytest
import torch

from genbounds import nn

X, Y = torch.tensor([[-1.0, 0.5], [1.0, 0.25], [0.5, -1.0]]), torch.tensor([0, 1, 1])


def unpickled(name):
    return pickle.loads((Path(__file__).parents[1] / f"data/nn_0_1_0/{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["predictor_conv", "predictor_recursive", "predictor_single_draw"])
def test_a_predictor_predicts(name):
    assert unpickled(name)(X).shape == (3, 2)


def test_an_objective_has_a_gradient():
    objective = unpickled("objective")
    objective(X, Y).backward()
    assert all(weight.grad.isfinite().all() for weight in objective.parameters())


def test_weights_give_their_laws():
    weights = unpickled("weights")
    assert nn.kl(weights.posterior, weights.prior) >= 0


def test_estimates_keep_their_fields():
    risk = unpickled("risk")
    assert 0 < risk.mean < risk.upper
    assert unpickled("estimate").to_dict()["trainings"] == 4


def test_sgld_is_charged_for_its_earlier_steps():
    optimiser = unpickled("sgld")
    assert optimiser.mi_gap(200).value == pytest.approx(unpickled("gap").value)
    optimiser.step()
    assert len(optimiser.mi_gap(200).inputs["step_sizes"]) == 2
