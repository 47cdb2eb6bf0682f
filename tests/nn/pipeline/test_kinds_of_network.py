import math
import runpy
from pathlib import Path

import pytest
import torch
from nn_models import Net, blobs, mlp
from safetensors.torch import save_file
from torch.distributions import Normal
from torch.nn import GRU, BatchNorm1d, Linear, ReLU, Sequential
from torch.utils.data import DataLoader, StackDataset

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn.pipeline import prior_network
from genbounds.nn.pipeline.weights import laws_of
from genbounds.nn.runtime.randomness import Stream

ROOT = Path(__file__).parents[3]
KINDS = ["pac-bayes", "single-draw", "held-out", "recursive"]
QUICK = {"slack": 0.03, "device": "cpu", "progress": False}
DATA, FRESH = blobs(600), blobs(20_000, seed=2)


def certify(model, data=DATA, **arguments):
    return nn.certify(model, data, **QUICK | ({} if "prior" in arguments else {"epochs": 12}) | arguments)


def error_of(predictor, data=FRESH):
    return (predictor(data[0]).argmax(1) != data[1]).double().mean().item()


def network(seed=0):
    with Stream(seed).as_global():
        return Sequential(Linear(2, 8), BatchNorm1d(8), ReLU(), Linear(8, 2))


@pytest.fixture(scope="module")
def best():
    return certify(network(), kind=KINDS, test_data=FRESH, epochs=40)


@pytest.fixture(params=KINDS)
def part(request, best):
    return best.parts[KINDS.index(request.param)]


def test_each_kind_is_true_and_useful(part):
    assert error_of(part.predictor) == pytest.approx(part.test_error, abs=0.005)
    assert 0.0668 - 0.005 < part.test_error < part.value < 0.3
    assert ("sampling" in part.details) == (part.kind in ("pac-bayes", "recursive"))


def test_the_best_has_the_predictor_of_the_smallest(best):
    assert (best.kind, best.delta, best.chosen.kind) == ("best", 0.05, "held-out")
    assert best.predictor is best.chosen.predictor
    assert best.baseline < best.value


def test_each_kind_is_measured_again_from_its_files(part, tmp_path):
    part.save(tmp_path / "c.json")
    part.weights.save(tmp_path / "w.safetensors")
    weights = nn.Weights.load(tmp_path / "w.safetensors", network(seed=1))
    again = nn.remeasure(catalog.load(tmp_path / "c.json"), weights, DATA, seed=0, device="cpu", progress=False)
    for name in "kind", "delta", "n", "n_prior", "kl", "info_density", "baseline", "ledger":
        assert getattr(again, name) == getattr(part, name)
    assert again.value == pytest.approx(part.value, abs=0.01 if part.n_draws else 0)
    assert again.details["weights"] == part.details["weights"]


def test_the_samples_of_version_1_are_measured_again():
    certificate = catalog.load(ROOT / "tests/data/certificate_v1_best.json").parts[1]
    weights = nn.Weights.load(ROOT / "tests/data/certificate_v1_weights.safetensors", Linear(2, 2))
    y = torch.arange(200) % 2
    data = torch.stack([2.0 * y - 1, torch.arange(200) % 7 / 4], dim=1), y
    assert nn.remeasure(certificate, weights, data, device="cpu").value == pytest.approx(certificate.value, rel=1e-9)


def test_measuring_again_refuses_other_data_weights_and_losses(best):
    x, y = DATA
    with pytest.raises(ValueError, match="in the same order"):
        nn.remeasure(best, best.weights, (x.flip(0), y.flip(0)))
    with pytest.raises(ValueError, match="those of this certificate"):
        nn.remeasure(best, best.parts[0].weights, DATA)
    with pytest.raises(ValueError, match="loss must be left out"):
        nn.remeasure(best, best.weights, DATA, loss=lambda outputs, _: 0 * outputs[:, 0])


def test_a_file_that_does_not_fit_is_named(best, tmp_path):
    best.weights.save(path := tmp_path / "w.safetensors")
    with pytest.raises(ValueError, match=r"differs in \['2.weight'"):
        nn.Weights.load(path, mlp())
    content = path.read_bytes()
    for damaged, message in [(content[:-9], "cannot read"), (b"", "cannot read"), (content[:-4] + b"abcd", "damaged")]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=message):
            nn.Weights.load(path, network())
    for notes, message in [({}, "not a genbounds weights"), ({"format": "genbounds-weights", "version": "9"}, "'9'")]:
        save_file({"x": torch.zeros(1)}, path, notes)
        with pytest.raises(ValueError, match=message):
            nn.Weights.load(path, network())


def test_tied_weights_and_unlisted_buffers_load_back(tmp_path):
    def tied(shift):
        model = Net(lambda m, x: m.b(m.a(x - m.shift)), a=Linear(2, 2), b=Linear(2, 2))
        model.b.weight = model.a.weight
        model.register_buffer("shift", torch.tensor(shift), persistent=False)
        return model

    certificate = certify(tied(0.5), kind="single-draw", epochs=1)
    certificate.weights.save(tmp_path / "w.safetensors")
    loaded = nn.Weights.load(tmp_path / "w.safetensors", tied(0.0)).network
    assert loaded.a.weight is loaded.b.weight
    assert torch.equal(loaded(DATA[0]), certificate.predictor(DATA[0]))


def test_a_single_draw_is_one_ordinary_network_with_its_own_loss_and_density():
    certificate = certify(mlp(), prior_fraction=0, kind="single-draw", epochs=5)
    drawn, weights = certificate.predictor, certificate.weights
    assert (type(drawn), certificate.kl, certificate.n_draws) == (Sequential, None, None)
    assert certificate.train_loss == pytest.approx(error_of(drawn, DATA), abs=1e-12)

    def log_density(law):
        normals = {name: Normal(mean.double(), law.log_std[name].double().exp()) for name, mean in law.mean.items()}
        return sum(normal.log_prob(drawn.get_parameter(name)).sum().item() for name, normal in normals.items())

    density = log_density(weights.posterior) - log_density(weights.prior)
    assert 0 < density <= certificate.info_density == pytest.approx(density)
    assert not torch.equal(drawn[0].weight, weights.posterior.mean["0.weight"])


def test_a_held_out_certificate_takes_a_finished_model_as_it_is(best):
    finished = best.weights.network.requires_grad_(False)
    certificate = certify(finished, FRESH, prior_fraction=0, kind="held-out")
    assert certificate.train_loss == pytest.approx(error_of(finished))
    assert (certificate.n, certificate.weights.posterior) == (20_000, None)


def test_no_stage_of_a_recursion_sees_a_later_chunk():
    model, arguments = mlp(), {"prior_fraction": 0, "kind": "recursive", "params": {"stages": 3}, "epochs": 3}
    certificate = certify(model, **arguments)
    assert [(stage.n, stage.n_prior) for stage in certificate.stages] == [(600, 0), (450, 150), (300, 300)]
    x, y = DATA[0].clone(), DATA[1].clone()
    last = certificate.weights.split[1][-300:]
    x[last], y[last] = 3 * x[last], 1 - y[last]
    ours, theirs = laws_of(certificate.weights), laws_of(certify(model, (x, y), **arguments).weights)
    assert [nn.kl(a, b).item() == 0 for a, b in zip(ours, theirs, strict=True)] == [True, True, True, False]
    assert certificate.kl == pytest.approx(nn.kl(ours[3], ours[2]).item())
    # Each comparison is with a draw from the stage before, so what they leave over is that stage's loss.
    before = certificate.train_loss + 1 - sum(certificate.statistics.values())
    outputs = torch.stack([ours[2](DATA[0][last]) for _ in range(100)])
    assert before == pytest.approx((outputs.argmax(2) != DATA[1][last]).double().mean().item(), abs=0.06)


def test_on_random_labels_no_kind_is_below_chance():
    data = torch.eye(120), torch.randint(3, (120,))
    for prior_fraction in 0.5, 0:
        certificate = certify(Linear(120, 3), data, prior_fraction=prior_fraction, kind=KINDS, epochs=8, delta=0.01)
        assert certificate.value > 2 / 3


def test_coverage_holds_and_a_leak_is_caught():
    study = runpy.run_path(str(ROOT / "benchmarks/coverage.py"))
    valid = study["study"](study["VALID"]["best"], 15)
    assert valid.p_value > 0.001
    assert valid.mean_risk < valid.mean_value < 0.5
    assert study["study"](study["leaking"], 15).p_value < 0.001


# What a user can bring.


def test_only_the_chosen_parameters_change_and_a_frozen_front_is_kept():
    model = network().eval()
    certificate = certify(model, stochastic=["3"], kind=["pac-bayes", "single-draw"], test_data=FRESH)
    assert list(certificate.weights.posterior.mean) == ["3.weight", "3.bias"]
    drawn = certificate.parts[1].predictor
    assert torch.equal(drawn[0].weight, model[0].weight)
    assert not torch.equal(drawn[3].weight, model[3].weight)
    assert error_of(drawn) == pytest.approx(certificate.parts[1].test_error)


def test_the_prior_s_own_training_sees_its_examples_and_no_others():
    seen = []

    def train(model, dataset):
        ((x, y),) = DataLoader(dataset, batch_size=len(dataset))
        seen.append(x)
        model.weight.data = torch.stack([x[y == 0].mean(0), x[y == 1].mean(0)])

    certificate = certify(Linear(2, 2, bias=False), train_prior=train, split=(range(100), torch.arange(100, 500)))
    assert torch.equal(torch.cat(seen), DATA[0][:100])
    assert (certificate.n_prior, certificate.n) == (100, 400)
    assert certificate.value < 0.2


def test_regression_with_a_loss_of_one_s_own():
    def loss(outputs, targets):
        return (outputs.squeeze(1) - targets).abs().tanh()

    (x, _), (fresh, _) = DATA, FRESH
    certificate = certify(Linear(2, 1), (x, x[:, 1] / 4), loss=loss, kind=KINDS, epochs=40)
    for part in certificate.parts:
        assert not part.zero_one
        assert loss(part.predictor(fresh), fresh[:, 1] / 4).mean() < part.value < 0.25


def test_a_loss_without_a_gradient_trains_on_the_cross_entropy():
    certificate = certify(network(), loss=lambda outputs, y: (outputs.argmax(1) != y) * (0.5 + y / 2), epochs=40)
    assert 0.03 < certificate.train_loss < 0.09


def test_dictionaries_and_datasets_pass_through_on_the_block_path(tmp_path):
    model = Net(lambda m, x: m.layer(torch.stack([x["a"], x["b"]]))[0][-1], layer=GRU(1, 2))
    x, y = {"a": DATA[0][:200, :1], "b": DATA[0][:200, 1:]}, DATA[1][:200]
    certificate = certify(model, (x, y), epochs=2)
    assert certificate.value == certify(model, StackDataset(StackDataset(**x), y), epochs=2).value
    assert "block" in certificate.details["sampling"]
    assert set(certificate.statistics) == {"bet", "centre", "draw_spread"}
    certificate.save(tmp_path / "c.json")
    again = nn.remeasure(catalog.load(tmp_path / "c.json"), certificate.weights, (x, y), seed=0, progress=False)
    assert again.value == pytest.approx(certificate.value, abs=0.02)
    assert certificate.predictor(x).shape == (200, 2)


def pair():
    model = Linear(2, 2)
    p, q = nn.Gaussian(model, 0.5), nn.Gaussian(model, 0.25)
    q.mean["weight"].data[:, 0] = torch.tensor([-1.0, 1.0])
    return q, p


def test_a_posterior_of_one_s_own_is_certified_as_it_is():
    q, p = pair()
    one, several = (certify(q, prior=p, split=(range(100), range(100, 600)), priors=k) for k in (1, 50))
    assert (one.n, one.kl) == (500, pytest.approx(nn.kl(q, p).item()))
    assert nn.kl(one.weights.posterior, q) == 0
    assert error_of(one.predictor) < one.value < several.value
    assert (one.baseline is None, several.baseline is None) == (False, True)


Q, P = pair()
OWN = {"model": Q, "prior": P, "split": ([], range(600))}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"split": (range(301), range(300, 600))}, Refused, r"examples \[300\] more than once"),
        (OWN | {"split": ([5], range(600))}, Refused, r"examples \[5\] more than once"),
        ({"split": ([0], [1, 1])}, Refused, "more than once"),
        ({"split": ([599], [-1])}, ValueError, "from 0 to 599, got -1"),
        ({"split": ([0], [600])}, ValueError, "got 600"),
        ({"split": (range(600), [])}, ValueError, "no examples for the bound"),
        ({"split": (DATA[1] == 0, DATA[1] == 1)}, TypeError, "for a mask"),
        ({"split": [1, 2, 3]}, TypeError, "split must be a pair"),
        (OWN | {"split": None}, ValueError, "needs split="),
        (OWN | {"model": mlp()}, TypeError, "both be Gaussians"),
        (OWN | {"prior": nn.Gaussian(mlp(), 1.0)}, Refused, "does not price"),
        (OWN | {"kind": "recursive"}, ValueError, "cannot take prior="),
        (OWN | {"kind": "best", "priors": 2}, Refused, "priors=1"),
        (OWN | {"epochs": 3}, ValueError, "epochs has no effect"),
        ({"model": Q}, ValueError, "give its prior="),
        ({"stochastic": ["head"]}, ValueError, "stochastic must name"),
        ({"train_prior": 3}, TypeError, "train_prior must be a function"),
        ({"train_prior": print, "prior_fraction": 0}, ValueError, "train_prior needs examples"),
        ({"train_prior": lambda *_: mlp()}, TypeError, "in place"),
        ({"loss": lambda outputs, _: outputs[:, 0].exp() + 1}, Refused, r"loss in \[0, 1\]"),
        ({"loss": lambda out, y: 1.0 * (out[:, 0] > y), "data": (DATA[0], DATA[0][:, 0])}, ValueError, "no gradient"),
        ({"loss": lambda out, _: out[:, 0].sigmoid(), "bound": "clopper_pearson"}, Refused, "only known to lie"),
        ({"kind": "recursive", "params": {"stages": 12}}, ValueError, "at least 2048 examples"),
        ({"kind": "held-out", "data": (DATA[0] * math.inf, DATA[1])}, ValueError, "must be finite"),
        ({"checkpoint": "missing/run.safetensors"}, ValueError, "does not exist"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_bad_arguments_are_refused_before_any_training(monkeypatch, arguments, error, message):
    monkeypatch.setattr(prior_network, "train_prior", lambda *_, **__: pytest.fail("training began"))
    with pytest.raises(error, match=message):
        certify(**{"model": mlp()} | arguments)
