"""The training loop, its optimisers, and the linear head of the data-free recipes."""

import contextlib
import copy

import pytest
import torch
from safetensors.torch import load, save
from torch.nn import BatchNorm2d, Conv2d, Dropout, Flatten, Linear, ReLU, Sequential

from genbounds.catalog.planning.plan import Plan
from genbounds.nn import datasets, kl
from genbounds.nn.data.examples import read_examples
from genbounds.nn.recipes import architectures
from genbounds.nn.recipes.augment import Affine
from genbounds.nn.recipes.linear_head import HeadTraining, error_probability
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.training.muon import orthogonalised
from genbounds.nn.training.posterior import PosteriorTraining, train_posterior
from genbounds.nn.training.prior import PriorTraining, prior_around, train_prior


class Interrupting:
    """A memory that keeps what safetensors can hold, and interrupts the run after its first epoch."""

    def __init__(self):
        self.content, self.saves = None, 0

    def load(self):
        return None if self.content is None else load(self.content)

    def save(self, state):
        self.content, self.saves = save(dict(state)), self.saves + 1
        if self.saves == 1:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def digits():
    (x, y), _ = datasets.load("digits")
    return read_examples("data", (x[:200], y[:200]), torch.float32)


def small_cnn():
    with Stream(0).as_global():
        layers = Conv2d(1, 4, 3), BatchNorm2d(4), ReLU(), Conv2d(4, 4, 3), Dropout(0.1), Flatten(), Linear(64, 10)
    return Sequential(*layers).to(memory_format=torch.channels_last)


def trained_prior(examples, memory):
    model = small_cnn()
    how = PriorTraining(epochs=3, muon_learning_rate=0.04, augment=Affine(5, 0.1, 0.1, pixels=0.5, elastic=0.3))
    train_prior(model, examples, how, Stream(0), None, checkpoint=memory)
    return model


def trained_posterior(examples, memory):
    p = prior_around(small_cnn(), 0.3)
    return train_posterior(p, examples, Plan(), PosteriorTraining(epochs=3), Stream(0), None, checkpoint=memory)


def trained_head(examples, memory):
    return HeadTraining(3, 100)(architectures.linear_for_handwriting(), examples, Plan(), Stream(0), False, memory)[0]


@pytest.mark.parametrize("train", [trained_prior, trained_posterior, trained_head])
def test_a_resumed_run_ends_with_the_same_bits(digits, train):
    memory = Interrupting()
    with contextlib.suppress(KeyboardInterrupt):
        train(digits, memory)
    resumed, uninterrupted = train(digits, memory).state_dict(), train(digits, None).state_dict()
    assert memory.saves == 3  # no epoch ran twice
    torch.testing.assert_close(resumed, uninterrupted, rtol=0, atol=0)


def test_the_prior_trains_on_a_loss_of_the_users():
    x = torch.randn(256, 3, generator=torch.Generator().manual_seed(0))
    examples = read_examples("data", (x, x @ torch.tensor([0.3, -0.2, 0.1])), torch.float32)
    with Stream(0).as_global():
        model = Linear(3, 1)
    how = PriorTraining(epochs=40, learning_rate=0.05, weight_decay=0)
    train_prior(model, examples, how, Stream(0), None, loss=lambda out, y: (out[:, 0] - y).square().clamp(max=1))
    assert model.weight[0].tolist() == pytest.approx([0.3, -0.2, 0.1], abs=0.01)


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    u, _, v = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), full_matrices=False)
    inner = u.T @ orthogonalised(u * torch.logspace(0, 1.3, 8) @ v) @ v.T
    torch.testing.assert_close(inner, inner.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < inner.diag().min() <= inner.diag().max() < 1.25


def test_the_error_probability_is_that_of_drawn_weights():
    draws = 40_000
    with Stream(0).as_global():
        x, mean, log_std = torch.randn(3, 5), torch.randn(3, 5), 0.5 * torch.randn(3, 5)
        y = torch.arange(3)
        heads = mean + log_std.exp() * torch.randn(draws, 3, 5)
        naive = ((x @ heads.mT).argmax(dim=2) != y).float().mean(dim=0)
        smooth = error_probability(x.repeat(draws, 1), y.repeat(draws), mean, log_std).reshape(draws, 3).mean(dim=0)
    torch.testing.assert_close(smooth, naive, atol=0.01, rtol=0)


def test_training_the_head_leaves_its_prior_standard(digits):
    network = architectures.linear_for_handwriting()
    before = copy.deepcopy(network.state_dict())
    q, p, _ = HeadTraining(3, 100)(network, digits, Plan(), Stream(0), False, None)
    assert not any(weight.any() for weight in (*p.mean.values(), *p.log_std.values()))
    assert kl(q, p) > 0  # which also refuses any difference in the features
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
