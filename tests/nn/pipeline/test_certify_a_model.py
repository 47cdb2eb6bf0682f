import copy
import math

import numpy as np
import pytest
import torch
from nn_models import Net, blobs, mlp
from torch.nn import BatchNorm1d, Dropout, Linear, ReLU, Sequential
from torch.utils.data import Subset, TensorDataset

from genbounds import catalog, nn, numeric
from genbounds.derive import Refused
from genbounds.nn.data.examples import Split, random_split, read_examples
from genbounds.nn.pipeline import prior_network
from genbounds.nn.runtime.randomness import Stream

BAYES_ERROR = 0.0668


def certify(model, data, **arguments):
    return nn.certify(model, data, **{"epochs": 15, "slack": 0.02, "device": "cpu", "progress": False} | arguments)


def error_of(predictor, data):
    return (predictor(data[0]).argmax(1) != data[1]).double().mean().item()


@pytest.fixture(scope="module")
def model():
    with Stream(0).as_global():
        return Sequential(Linear(2, 8), BatchNorm1d(8), ReLU(), Dropout(0.1), Linear(8, 2))


@pytest.fixture(scope="module")
def certificate(model):
    return certify(model, blobs(1001), prior_fraction=0.4, test_data=blobs(5000, seed=1))


def test_the_public_names():
    assert sorted(nn.__all__) == [
        "Gaussian",
        "Objective",
        "RiskEstimate",
        "Weights",
        "certify",
        "estimate_risk",
        "kl",
        "remeasure",
    ]


def test_a_certificate_is_true_and_useful(certificate):
    assert BAYES_ERROR < error_of(certificate.predictor, blobs(50_000, seed=2)) < certificate.value < 0.2
    assert certificate.test_error == pytest.approx(error_of(certificate.predictor, blobs(5000, seed=1)), abs=0.005)
    assert (certificate.n, certificate.delta) == (601, 0.05)
    assert BAYES_ERROR < certificate.baseline < certificate.value


def test_the_value_is_the_published_formula(certificate):
    loss = numeric.kl_up(certificate.train_loss, math.log(1 / 0.01) / certificate.n_draws)
    expected = numeric.kl_up(loss, (certificate.kl + math.log(2 * math.sqrt(601) / 0.04)) / 601)
    assert certificate.value == pytest.approx(expected, rel=1e-9)


def test_a_saved_certificate_verifies(certificate, tmp_path):
    certificate.save(tmp_path / "certificate.json")
    assert catalog.load(tmp_path / "certificate.json").value == certificate.value


def test_the_predictor_draws_afresh_for_each_example(certificate):
    predictor, x = certificate.predictor, np.ones((3, 2))
    outputs = torch.cat([predictor(x), predictor(x), predictor(x[:1]), predictor(x[:0])])
    assert len(outputs[:, 0].unique()) == 7
    with pytest.raises(ValueError, match=r"shape \(2,\) each"):
        predictor(x[0])


def test_the_certified_distribution_cannot_be_changed_through_the_predictor(certificate):
    certificate.predictor.posterior.mean["4.bias"].add_(100)
    assert nn.kl(certificate.predictor.posterior, certificate.predictor.prior) <= certificate.kl


def test_the_model_and_the_global_generator_are_left_alone(model):
    state, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.inference_mode():
        certify(model, blobs(100), epochs=1)
    assert all(part.training for part in model.modules())
    assert all(torch.equal(state[name], tensor) for name, tensor in model.state_dict().items())
    assert all(weight.grad is None for weight in model.parameters())
    assert torch.equal(generator, torch.get_rng_state())


def test_arrays_and_datasets_give_the_same_certificate_without_the_test_data(model, certificate):
    x, y = blobs(1001)
    for data in (x.double().numpy(), y.int().numpy()), TensorDataset(x, y):
        assert certify(model, data, prior_fraction=0.4).value == certificate.value
    assert certify(model, (x, y), prior_fraction=0.4, seed=1).value != certificate.value


def test_the_prior_does_not_depend_on_the_bounds_data(model, certificate):
    x, y = blobs(1001)
    held_out = random_split(read_examples("data", (x, y), x.dtype), 0.4, Stream(0) / "split").bound.indices
    x[held_out], y[held_out] = 3 * x[held_out] + 1, 1 - y[held_out]
    other = certify(model, (x, y), prior_fraction=0.4)
    ours, theirs = certificate.predictor.prior.state_dict(), other.predictor.prior.state_dict()
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
    assert other.value > 0.5


def test_a_network_that_memorises_coin_flips_is_not_certified_below_chance():
    data = torch.eye(120), torch.randint(2, (120,))
    for prior_fraction in 0.5, 0:
        assert certify(Linear(120, 2), data, prior_fraction=prior_fraction, epochs=30).value > 0.5


def test_without_prior_data_the_prior_is_the_given_model_and_its_scale_is_paid_for():
    model = mlp()
    certificate = certify(model, blobs(1000), prior_fraction=0, epochs=10)
    prior, posterior = certificate.predictor.prior, certificate.predictor.posterior
    assert (certificate.n, certificate.baseline) == (1000, None)
    assert all(torch.equal(prior.mean[name], weight) for name, weight in model.named_parameters())
    assert 0 < nn.kl(posterior, prior) <= certificate.kl == pytest.approx(nn.kl(posterior, prior).item())
    assert error_of(certificate.predictor, blobs(20_000, seed=2)) < certificate.value < 0.3
    loss = numeric.kl_up(certificate.train_loss, math.log(1 / 0.01) / certificate.n_draws)
    scales = 12**2  # one for the last matrix, and one for the rest
    expected = numeric.kl_up(loss, (certificate.kl + math.log(2 * math.sqrt(1000) * scales / 0.04)) / 1000)
    assert certificate.value == pytest.approx(expected, rel=1e-9)


def test_another_bound_drops_in(model):
    fact = catalog.get("pac_bayes_lambda").fact
    assert certify(model, blobs(300), bound=fact).value > certify(model, blobs(300)).value
    assert BAYES_ERROR < certify(model, blobs(300), bound="pac_bayes_catoni", params={"lam": 1.0}).value < 1


def test_overlapping_parts_are_refused():
    examples = read_examples("data", blobs(10), torch.float32)
    with pytest.raises(Refused, match=r"examples \[4\] more than once"):
        Split(prior=examples.take(slice(5)), bound=examples.take(slice(4, None)))


X, Y = blobs(20)


def changed(tensor, value):
    tensor = tensor.double()
    tensor[7] = value
    return tensor


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": (X[:0], Y[:0])}, ValueError, "data is empty"),
        ({"data": TensorDataset(X[:0], Y[:0])}, ValueError, "data is empty"),
        ({"data": (X, Y[:-1])}, ValueError, "one label for each input"),
        ({"data": (changed(X, math.nan), Y)}, ValueError, "input of example 7"),
        ({"data": (changed(X, 1e300), Y)}, ValueError, "finite as torch.float32"),
        ({"data": (X, changed(Y, 2))}, ValueError, "from 0 to 1.*example 7 has label 2"),
        ({"data": (X, changed(Y, -1))}, ValueError, "has label -1"),
        ({"data": (X, changed(Y, 0.5))}, ValueError, "has label 0.5"),
        ({"data": (X, torch.eye(2)[Y])}, ValueError, "one-hot"),
        ({"data": (X, np.array(["cat"] * 20))}, ValueError, "names of classes"),
        ({"data": (X[:, :1], Y)}, ValueError, r"fails on a batch of .*inputs of shape \(1,\)"),
        ({"data": X}, TypeError, r"pair \(X, y\)"),
        ({"data": TensorDataset(X)}, TypeError, r"data\[0\] must be a pair"),
        ({"data": Subset(TensorDataset(X, Y), [0, 1, 1])}, Refused, "not independent"),
        ({"test_data": (X, changed(Y, 2))}, ValueError, "labels of test_data"),
        ({"test_data": (X[:, :1], Y)}, ValueError, "test_data must have inputs like"),
        ({"prior_fraction": 1}, ValueError, r"prior_fraction must be in \[0, 1\)"),
        ({"prior_fraction": 0.999}, ValueError, "none for the bound"),
        ({"prior_fraction": 0.001}, ValueError, "none for the prior"),
        ({"delta": 0}, ValueError, "delta"),
        ({"seed": None}, TypeError, "seed"),
        ({"epochs": -1}, ValueError, "epochs"),
        ({"slack": 0}, ValueError, "slack"),
        ({"device": "tpu"}, ValueError, "device"),
        ({"bound": "mi_average"}, Refused, None),
        ({"bound": "pac_bayes_catoni"}, TypeError, "lam, which must be fixed"),
        ({"model": Net(lambda m, x: m.a(x)[:, None], a=mlp())}, ValueError, "two or more classes"),
        ({"model": Net(lambda m, x: (m.a(x), x), a=mlp())}, TypeError, "one tensor"),
        ({"model": BatchNorm1d(2, track_running_stats=False)}, Refused, "rest of its batch"),
    ],
)
def test_bad_input_is_refused_before_any_training(monkeypatch, arguments, error, message):
    monkeypatch.setattr(prior_network, "train_prior", lambda *_: pytest.fail("training began"))
    with pytest.raises(error, match=message):
        certify(**{"model": mlp(), "data": (X, Y)} | arguments)


def test_progress_goes_to_standard_error(capsys):
    certify(mlp(), (X, Y), epochs=1, progress=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert "Training the prior" in err


@pytest.mark.gpu
def test_a_certificate_on_a_gpu(model):
    generator = torch.cuda.get_rng_state()
    certificate = certify(model, blobs(1001), device=None)
    assert certificate.details["device"] == "cuda"
    assert error_of(certificate.predictor, blobs(50_000, seed=2)) < certificate.value < 0.2
    assert torch.equal(generator, torch.cuda.get_rng_state())
