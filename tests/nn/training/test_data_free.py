"""The prior and the posterior that are learnt together where the prior has no examples."""

import math
from itertools import pairwise, product

import pytest
import torch
from nn_models import Net, blobs, mlp
from torch.nn import Conv1d, Flatten, LayerNorm, Linear, ReLU, Sequential

from genbounds import catalog, nn
from genbounds.catalog.planning import Plan
from genbounds.nn.data.examples import read_examples
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.training import loop
from genbounds.nn.training.data_free.descent import starting_positions, train_with_prior
from genbounds.nn.training.data_free.local_noise import LocalNoise, error_probability
from genbounds.nn.training.data_free.prior_grid import PriorGrid
from genbounds.nn.training.data_free.whitened import WhitenedPosterior
from genbounds.nn.training.posterior import PosteriorTraining, rate_posterior

QUICK = {"prior_fraction": 0, "slack": 0.05, "device": "cpu", "progress": False}


@pytest.fixture(autouse=True)
def _seeded():
    with Stream(0).as_global():
        yield


def layers(*widths):
    return Sequential(*[part for a, b in pairwise(widths) for part in (Linear(a, b), ReLU())][:-1])


MODELS = {
    "linear": lambda: Linear(3, 2),
    "no bias": lambda: Linear(3, 2, bias=False),
    "vectors alone": lambda: LayerNorm(3),
    "one hidden layer": lambda: layers(3, 4, 2),
    "deep": lambda: layers(*[2] * 30),
    "mixed": lambda: Sequential(Conv1d(1, 2, 1, bias=False), Flatten(), LayerNorm(6), *layers(6, 3, 2)),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_parameter_has_a_dial_and_every_dial_is_counted(name):
    model = MODELS[name]()
    for n in 1, 399, 400, 1600, 3600, 6400, 20_000, 10**9:
        grid = PriorGrid.for_examples(model, n)
        dials = {*grid.scale_dials.values(), *grid.offset_dials.values()}
        assert list(grid.scale_dials) == [name for name, _ in model.named_parameters()]
        assert dials == set(range(grid.n_dials))
        assert grid.n_priors == 12**grid.n_dials <= 2**53
        assert grid.n_dials <= 1 + math.sqrt(n) / 20
        assert all(grid.prior(model, start) for start in starting_positions(grid))


@pytest.mark.parametrize("positions", [[0], [0, 12], [-1, 0], [0.5, 0]])
def test_there_is_no_prior_off_the_grid(positions):
    with pytest.raises(ValueError, match="2 positions from 0 to 11"):
        PriorGrid.for_examples(mlp(), 400).prior(mlp(), positions)


def test_only_hidden_biases_are_lowered_and_by_whole_half_stds():
    model = layers(3, 4, 2)
    grid = PriorGrid.for_examples(model, 10_000)
    p = grid.prior(model, [7, 7, 7, 9, 3])
    bias = model[0].bias.detach()
    torch.testing.assert_close(p.log_std["0.bias"].exp(), 4 * bias.square().mean().sqrt().reshape(1))
    torch.testing.assert_close(p.mean["0.bias"], bias - 1.5 * p.log_std["0.bias"].exp())
    assert all(torch.equal(p.mean[name], model.get_parameter(name)) for name in ("0.weight", "2.weight", "2.bias"))
    assert grid.describe([7, 7, 7, 9, 3]) == "0.weight 1, 0.bias 4 at -1.5 std, 2.weight 1, 2.bias 1"


def test_the_whitened_kl_and_its_gradient_are_those_of_the_laws():
    model = layers(3, 4, 2).double()
    law = WhitenedPosterior(model, PriorGrid.for_examples(model, 10_000), [7, 5, 6, 9, 3], by_row=["0.weight"])
    for weight in law.parameters():
        weight.data += 0.4 * torch.randn_like(weight)
        weight.grad = torch.zeros_like(weight)
    q, p, _ = law.laws(model)
    law.add_gradient_of_kl()
    divergence = nn.kl(q, p)
    divergence.backward()
    torch.testing.assert_close(law.kl(), divergence)
    for name, z, rho in zip(q.mean, law.shifts, law.log_ratios, strict=True):
        torch.testing.assert_close(z.grad, q.mean[name].grad * p.log_std[name].exp())
        torch.testing.assert_close(rho.grad, q.log_std[name].grad)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_error_probability_is_that_of_drawn_scores(classes):
    mean, variance, y, draws = torch.randn(3, classes), torch.rand(3, classes) + 0.1, torch.tensor([0, 1, 1]), 20_000
    naive = ((mean + variance.sqrt() * torch.randn(draws, 3, classes)).argmax(dim=2) != y).float().mean(dim=0)
    smooth = error_probability(mean.repeat(draws, 1), variance.repeat(draws, 1), y.repeat(draws))
    torch.testing.assert_close(smooth.reshape(draws, 3).mean(dim=0), naive, atol=0.015, rtol=0)


def test_local_noise_has_the_law_of_drawn_weights():
    model, x, draws = layers(3, 4, 2), torch.randn(1, 3), 20_000
    q = nn.Gaussian(model, {name: torch.rand_like(weight) / 2 for name, weight in model.named_parameters()})
    stds = {name: log_std.exp() for name, log_std in q.log_std.items()}
    with torch.no_grad():
        local = LocalNoise(model, x)(q.mean, stds, x.repeat(draws, 1)).drawn
        w = {name: mean + stds[name] * torch.randn(draws, *mean.shape) for name, mean in q.mean.items()}
        hidden = (w["0.weight"] @ x[0] + w["0.bias"]).relu()
        drawn = (w["2.weight"] @ hidden.unsqueeze(2)).squeeze(2) + w["2.bias"]
    torch.testing.assert_close(torch.std_mean(local, dim=0), torch.std_mean(drawn, dim=0), atol=0.025, rtol=0)


@pytest.mark.parametrize(
    ("forward", "local", "is_gaussian"),
    [
        (lambda m, x: m.b(m.a(x)), "ab", True),
        (lambda m, x: m.b(m.a(m.a(x))), "b", True),
        (lambda m, x: m.b(m.a(x.unsqueeze(1).expand(-1, 2, -1)).mean(dim=1)), "b", True),
        (lambda m, x: m.b(m.a(x)).neg_(), "ab", False),
        (lambda m, x: -m.b(m.a(x)), "ab", False),
    ],
    ids=["plain", "used twice", "over tokens", "changed in place", "changed"],
)
def test_noise_is_local_and_scores_are_gaussian_only_where_they_truly_are(forward, local, is_gaussian):
    model, x = Net(forward, a=Linear(2, 2), b=Linear(2, 2)), torch.randn(3, 2)
    noise, means = LocalNoise(model, x), dict(model.named_parameters())
    outputs = noise(means, {name: torch.ones_like(mean) for name, mean in means.items()}, x)
    assert noise.local == {f"{layer}.{part}" for layer, part in product(local, ("weight", "bias"))}
    assert (outputs.mean is not None) == is_gaussian
    assert not any(layer._forward_hooks for layer in model.modules())


def test_a_wide_layer_learns_around_lowered_biases():
    x = torch.randn(6400, 4)
    examples, model = read_examples("data", (x, (x[:, 0] * x[:, 1] > 0).long()), torch.float32), layers(4, 100, 2)
    grid = PriorGrid.for_examples(model, len(x))
    plan, start = Plan(priors=grid.n_priors), starting_positions(grid)[-1]
    q, p, _ = train_with_prior(model, grid, start, examples, plan, PosteriorTraining(3, 256), Stream(0), None)
    assert (p.mean["0.bias"] < model[0].bias).all()
    assert rate_posterior(q, p, examples, plan, Stream(1)).bound < 0.3  # which is out of any linear classifier's reach


def test_the_certified_prior_is_one_of_those_paid_for_and_is_measured_again(tmp_path):
    model, data = mlp(), blobs(500)
    certificate = nn.certify(model, data, epochs=6, **QUICK)
    grid, prior = PriorGrid.for_examples(model, 500), certificate.predictor.prior
    (positions,) = [
        at for at in product(range(12), repeat=2) if grid.describe(at) == certificate.details["prior_noise"]
    ]
    torch.testing.assert_close(prior.state_dict(), grid.prior(model, positions).state_dict(), rtol=0, atol=0)
    assert (certificate.parameters["n_priors"], certificate.details["posterior"]) == (144, "trained on the bound")
    certificate.save(tmp_path / "certificate.json")
    certificate.weights.save(tmp_path / "weights")
    assert catalog.verify(tmp_path / "certificate.json")
    weights = nn.Weights.load(tmp_path / "weights", model)
    assert nn.remeasure(certificate, weights, data, seed=0, progress=False).kl == certificate.kl


def test_one_logit_learns_with_either_kind_of_label():
    (x, y), model = blobs(500), Linear(2, 1)
    first, second = (nn.certify(model, (x, labels), epochs=10, **QUICK) for labels in (y, 2.0 * y[:, None] - 1))
    assert first.kl == second.kl
    assert first.train_loss < 0.12


def test_an_interrupted_run_resumes_to_the_same_certificate(tmp_path, monkeypatch):
    def counted(*arguments):
        epochs.append(arguments[0])
        if len(epochs) == 5:
            raise KeyboardInterrupt
        return snapshot(*arguments)

    model, data, path = mlp(), blobs(400), tmp_path / "run.safetensors"
    epochs, snapshot = [], loop._snapshot
    monkeypatch.setattr(loop, "_snapshot", counted)
    with pytest.raises(KeyboardInterrupt):
        nn.certify(model, data, epochs=5, checkpoint=path, **QUICK)
    assert nn.certify(model, data, epochs=5, checkpoint=path, **QUICK) == nn.certify(model, data, epochs=5, **QUICK)
    assert epochs == [1, 1, 1, 2, 3, 3, 4, 5]  # two trials, and only the interrupted epoch again
