"""All that trains or measures a network runs under CUDA's rules and under MPS's, and agrees with the CPU.

The stand-in draws the CPU's random numbers, so results differ only by rounding, and by what rounding does to training.
"""

import json
from dataclasses import replace
from functools import cache, partial
from itertools import product
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from nn_models import Net, blobs, mlp
from sampled_models import MODELS
from stand_in import StandIn
from torch.nn import GRU, BatchNorm2d, Conv1d, Conv2d, ConvTranspose1d, Embedding, Flatten, Linear, ReLU, Sequential
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import TensorDataset

from genbounds import catalog, cli, nn
from genbounds.nn.pipeline.kinds import _PROCEDURES
from genbounds.nn.recipes import architectures, tasks
from genbounds.nn.recipes.compressed import compression_recipe
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.sampling.batch_sizes import BatchLimits
from genbounds.nn.sampling.sampler import BLOCKS, EXPLICIT, LOCAL

KINDS = [definition.kind for definition in _PROCEDURES]
PATHS = [LOCAL, EXPLICIT, f"{EXPLICIT} and {LOCAL}", BLOCKS]
QUICK = {"epochs": 1, "slack": 0.05, "progress": False}
DATA = blobs(160)


@pytest.fixture(params=["cuda", "mps"])
def kind_of_device(request):
    return request.param


@pytest.fixture(autouse=True)
def _few_terms(monkeypatch):
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_TERMS", 100)
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_BLOCKS", 16)
    monkeypatch.setattr("genbounds.nn.pipeline.kinds.pac_bayes._MIN_TEST_TERMS", 100)


def on(device, run, *arguments):
    """`run(device, *arguments)` from one seed. The MPS is that which drops a copy without a word."""
    with Stream(0).as_global():
        if device == "cpu":
            return run(device, *arguments)
        with StandIn(device, silent=True) as gpu:
            result = run(device, *arguments)
        assert gpu.calls > 0
        return result


@cache
def on_the_cpu(run, *arguments):
    return on("cpu", run, *arguments)


def assert_agrees(device, run, *arguments, within=1e-4):
    assert on(device, run, *arguments) == pytest.approx(on_the_cpu(run, *arguments), rel=within, abs=within)


def numbers(certificate):
    measured = certificate.value, certificate.train_loss, certificate.kl, certificate.test_error
    return [number for number in measured if number is not None]


def certified_and_measured_again(device, kind):
    certificate = nn.certify(mlp(), DATA, kind=kind, test_data=blobs(40, seed=1), device=device, **QUICK)
    again = nn.remeasure(certificate, certificate.weights, DATA, seed=0, device=device, progress=False)
    assert certificate.details["device"] == again.details["device"] == device
    outputs = certificate.predictor(DATA[0][:2].to(device))
    assert outputs.device.type == device
    return numbers(certificate) + numbers(again) + outputs.flatten().tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_certificate(kind_of_device, kind):
    assert_agrees(kind_of_device, certified_and_measured_again, kind)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_the_cpu_confirms_a_certificate_from_a_gpu(kind):
    """A real GPU has random numbers of its own, so the two agree only up to the Monte Carlo error."""
    certificate = nn.certify(mlp(), DATA, kind=kind, **QUICK | {"slack": 0.02})
    again = nn.remeasure(certificate, certificate.weights, DATA, seed=0, device="cpu", progress=False)
    assert certificate.details["device"] == "cuda"
    assert (again.kl or 0) == pytest.approx(certificate.kl or 0, rel=1e-6)
    assert again.train_loss == pytest.approx(certificate.train_loss, abs=0.04 if certificate.n_draws else 1e-6)


def test_coin_flips_are_not_certified_where_a_copy_can_be_lost():
    data = torch.randn(160, 2), torch.randint(2, (160,))
    certificate = on("mps", lambda device: nn.certify(mlp(), data, kind="recursive", device=device, **QUICK))
    assert certificate.value > 0.5


def resumed_and_saved(device, folder):
    """With no data in the prior, and the examples already on the device."""
    model, data = mlp(), tuple(part.to(device) for part in DATA)
    options = QUICK | {"device": device, "checkpoint": folder / f"{device}.checkpoint"}
    first, resumed = (nn.certify(model, data, 0, **options) for _ in range(2))
    assert first.value == resumed.value
    first.weights.save(folder / "weights")
    weights = nn.Weights.load(folder / "weights", model)
    return numbers(first) + numbers(nn.remeasure(first, weights, DATA, seed=0, device="cpu", progress=False))


def test_a_checkpoint_resumes_and_the_weights_are_measured_again_on_the_cpu(kind_of_device, tmp_path_factory):
    assert_agrees(kind_of_device, resumed_and_saved, tmp_path_factory.getbasetemp())


def regression_on_a_frozen_front(device):
    def loss(outputs, labels):
        return (outputs[:, 0] - labels).abs().clamp(max=1)

    x = DATA[0].double().numpy()
    return numbers(nn.certify(mlp(), (x, x[:, 0]), loss=loss, stochastic=["2"], device=device, **QUICK))


def test_float64_arrays_an_own_loss_and_a_frozen_front(kind_of_device):
    assert_agrees(kind_of_device, regression_on_a_frozen_front)


def padded(items):
    tokens = pad_sequence([item[0] for item in items], batch_first=True)
    return tokens, pad_sequence([item[1] for item in items], batch_first=True, padding_value=-100)


def problem_for(name):
    """A model, its data and the arguments of `certify`."""
    x, y = blobs(40)
    texts = [torch.randint(5, (2 + index % 3,)) for index in range(40)]
    language_model = Sequential(Embedding(5, 4), Linear(4, 5))
    ragged = language_model, [(text, text) for text in texts]
    return {
        "top_k": (Linear(2, 3), (x, y), {"loss": nn.losses.top_k(2)}),
        "one_logit": (Linear(2, 1), (x, y), {"loss": nn.losses.one_logit()}),
        "hamming": (Linear(2, 2), (x, (x > 0).long()), {"loss": nn.losses.hamming()}),
        "absolute_error": (Linear(2, 1), (x, x[:, 0].double()), {"loss": nn.losses.absolute_error(2.0)}),
        "custom": (Linear(2, 2), (x, y), {"loss": nn.losses.custom(lambda out, _: out[:, 0].sigmoid(), "score")}),
        "next_token_error": (*ragged, {"loss": nn.losses.next_token_error(), "collate_fn": padded}),
        "smoothed_log_loss": (*ragged, {"loss": nn.losses.smoothed_log_loss(5), "collate_fn": padded}),
    }[name]


def with_a_named_loss(device, name):
    model, data, options = problem_for(name)
    return numbers(nn.certify(model, data, device=device, **QUICK | options | {"slack": 0.2}))


@pytest.mark.parametrize("name", nn.losses.__all__)
def test_every_named_loss(name):
    assert_agrees("mps", with_a_named_loss, name)


def from_a_dataset(device):
    data = TensorDataset(*(part.to(device) for part in blobs(40)))
    return numbers(nn.certify(mlp(), data, device=device, batch_size=16, **QUICK | {"slack": 0.2}))


def test_a_dataset_that_lies_on_the_device(kind_of_device):
    assert_agrees(kind_of_device, from_a_dataset)


def finished(device):
    """A model that is already on the device, with weights large enough for its copies to share them."""
    model = Sequential(Linear(2, 128), ReLU(), Linear(128, 128), ReLU(), Linear(128, 2)).to(device)
    keys = {"groups": (torch.arange(160) // 2).to(device)}, {"by": DATA[1].to(device)}
    certificates = [nn.certify(model, DATA, 0, kind="held-out", device=device, progress=False, **x) for x in keys]
    certificates += [nn.remeasure(one, one.weights, DATA, device="cpu", progress=False) for one in certificates]
    return [certificate.value for certificate in certificates]


def test_a_finished_model_with_groups_and_subgroups(kind_of_device):
    assert_agrees(kind_of_device, finished)


def from_losses(device):
    losses, groups = torch.rand(40).to(device).requires_grad_(), (torch.arange(40) // 2).to(device)
    return catalog.certify_losses(losses / 2, groups=groups).value


def test_losses_and_groups_that_lie_on_the_device(kind_of_device):
    assert_agrees(kind_of_device, from_losses)


def images_in_channels_last(device):
    model = Sequential(Conv2d(2, 3, 3), BatchNorm2d(3), ReLU(), Flatten(), Linear(12, 2))
    x = torch.randn(60, 4, 4, 2).permute(0, 3, 1, 2)
    model.to(memory_format=torch.channels_last)
    return numbers(nn.certify(model, (x, (x[:, 0, 1, 1] > 0).long()), device=device, **QUICK))


def test_a_model_and_images_in_channels_last(kind_of_device):
    assert_agrees(kind_of_device, images_in_channels_last, within=0.02)  # CUDA trains convolutions in TF32


def test_a_float64_model_runs_on_cuda_and_on_a_macs_cpu_and_is_refused_on_mps():
    def certify(device):
        return nn.certify(mlp().double(), DATA, kind="single-draw", device=device, **QUICK)

    assert on("cuda", lambda _: certify(None)).details["device"] == "cuda"
    with StandIn("mps"):
        assert certify(None).details["device"] == "cpu"
        with pytest.raises(ValueError, match=r"no float64.*0\.weight; call model\.float\(\)"):
            certify("mps")


def estimated(device, name):
    build, shape, _ = MODELS[name]
    x = shape(12) if callable(shape) else torch.randn(12, *shape)
    return estimate_of(nn.Gaussian(build(), 0.1).to(device), x)


def estimate_of(q, x):
    result = nn.estimate_risk(q, (x, torch.zeros(12)), slack=0.2, seed=0, loss=lambda out, _: out[:, 0].sigmoid())
    return [result.mean, result.upper, result.terms, PATHS.index(result.path)]


@pytest.mark.parametrize("name", ["mlp", "residual", "repeated tokens", "padded encoder on a dict", "gru"])
def test_each_way_of_sampling(kind_of_device, name):
    assert_agrees(kind_of_device, estimated, name, within=1e-5)


def wide(device, layer):
    model = Net(lambda m, x: m.layer(x).mean(dim=2), layer=layer(1, 128, 1))
    result = estimate_of(nn.Gaussian(model, 0.1).to(device), torch.randn(12, 1, 2))
    assert PATHS[result[-1]] == EXPLICIT
    return result


@pytest.mark.parametrize("layer", [Conv1d, ConvTranspose1d])
def test_a_batch_of_convolutions_stays_within_the_channels_of_mps(layer):
    assert_agrees("mps", wide, layer, within=1e-5)


def test_tf32_and_autocast_do_not_reach_a_measurement(torch_settings):
    def run(device):
        model = Sequential(Linear(64, 256), ReLU(), Linear(256, 10))
        return estimate_of(nn.Gaussian(model, 0.01).to(device), torch.randn(12, 64))

    def allowing_less(device):
        torch.set_float32_matmul_precision("high")
        with torch.autocast(device):
            return run(device)

    assert on("cpu", run) == on("cuda", allowing_less)
    assert torch.get_float32_matmul_precision() == "high"


def test_nor_do_they_reach_a_loss(torch_settings):
    cost = 0.5 + 2**-13
    torch.set_float32_matmul_precision("high")

    def loss(outputs, labels):
        return (torch.ones_like(outputs[:, :1]) @ outputs.new_full((1, 1), cost))[:, 0]

    with StandIn("cuda"), torch.autocast("cuda"):
        assert nn.estimate_risk(nn.Gaussian(mlp(), 0.1).cuda(), DATA, slack=0.2, loss=loss).mean == cost


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="needs torch 2.9")
def test_a_recurrent_network_trains_under_fp32_precision(torch_settings):
    torch.backends.fp32_precision, torch.backends.cudnn.deterministic = "ieee", True
    model = Net(lambda m, x: m.gru(x)[0][:, -1], gru=GRU(3, 2, batch_first=True))
    with StandIn("cuda"):
        q = nn.Gaussian(model, 0.1).cuda()
        q(torch.randn(2, 5, 3).cuda()).sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in q.parameters())
    assert (torch.backends.cudnn.enabled, torch.backends.cudnn.deterministic) == (True, True)


def trained_on_an_objective(device):
    p = nn.Gaussian(mlp(), 0.1)
    q = nn.Gaussian(p.model, 0.1).to(device)
    objective = nn.Objective("pac_bayes_kl", q, p, n=160)
    optimiser, values = torch.optim.Adam(q.parameters(), 0.01), []
    for _ in range(3):
        optimiser.zero_grad()
        value = objective(*(part.to(device) for part in DATA))
        value.backward()
        optimiser.step()
        values.append(value.item())
    return [*values, nn.kl(q, p).item()]


def test_an_objective(kind_of_device):
    assert_agrees(kind_of_device, trained_on_an_objective)


def bound_and_gradient(device):
    loss = torch.tensor([0.02, 0.1], device=device, requires_grad=True)
    value = catalog.get("pac_bayes_kl")(n=1000, delta=0.05, kl=5, train_loss=loss)
    value.sum().backward()
    assert value.device.type == ("cuda" if device == "cuda" else "cpu")
    return value.tolist() + loss.grad.tolist()


def test_a_bound_on_tensors(kind_of_device):
    assert_agrees(kind_of_device, bound_and_gradient, within=1e-12)


@pytest.fixture
def brief_recipes(monkeypatch):
    """Each recipe for one epoch, on a few images of its own size."""

    def load(name, **_):
        side, generator = 8 if name == "digits" else 28, torch.Generator().manual_seed(0)
        x, y = torch.rand(48, 1, side, side, generator=generator), torch.arange(48) % 10
        return (x[:40], y[:40]), (x[40:], y[40:])

    monkeypatch.setattr(nn.datasets, "load", load)
    small = SimpleNamespace(on=lambda device: BatchLimits(2**16, 1024))  # the front's batches, on every device
    monkeypatch.setattr("genbounds.nn.sampling.backbone_cut._ON_A_CPU", small)
    for averaged in architectures.Mirrored, architectures.Shifted:
        monkeypatch.setattr(averaged, "views", lambda self, images, views=averaged.views: views(self, images)[-1:])
    for table in tasks._LEARNT, tasks._DATA_FREE:
        for name, task in table.items():
            recipe = task.recipe
            prior = replace(recipe.prior, epochs=min(1, recipe.prior.epochs), bfloat16=False)
            fit = replace(recipe.fit, epochs=2) if hasattr(recipe.fit, "epochs") else recipe.fit
            brief = replace(recipe, prior=prior, posterior=replace(recipe.posterior, epochs=1), fit=fit, slack=0.1)
            monkeypatch.setitem(table, name, replace(task, recipe=brief))


def by_recipe(device, name, prior_fraction):
    certificate = nn.recipes.certify_dataset(name, prior_fraction=prior_fraction, device=device, progress=False)
    assert certificate.details["device"] == device
    return numbers(certificate)


# The larger recipes are slow and have most parts in common, so each takes one of the devices.
@pytest.mark.parametrize(
    ("device", "name", "prior_fraction"),
    [
        *product(["cuda", "mps"], ["digits"], [None, 0]),
        ("mps", "mnist", None),
        ("cuda", "mnist", 0),
        ("cuda", "fashion-mnist", None),
        ("mps", "fashion-mnist", 0),
    ],
)
def test_every_recipe(brief_recipes, device, name, prior_fraction):
    assert_agrees(device, by_recipe, name, prior_fraction, within=0.02)


def by_the_recipe_for_compression(device):
    return numbers(nn.recipes.certify_dataset("digits", kind="compression", device=device, progress=False))


def test_the_recipe_for_compression(kind_of_device, brief_recipes, monkeypatch):
    brief = replace(tasks._COMPRESSED["digits"], recipe=compression_recipe(epochs=1, dimension=8))
    monkeypatch.setitem(tasks._COMPRESSED, "digits", brief)
    assert_agrees(kind_of_device, by_the_recipe_for_compression, within=0.03)


def studied(device):
    (row,) = nn.subsets.study(mlp(), DATA, steps=5, random_labels=0.1, slack=0.1, device=device).rows
    return [row.train_loss, row.test_loss, row.prior_std, row.pac_bayes.population, row.single_draw.population]


def test_the_study_of_random_subsets(kind_of_device):
    assert_agrees(kind_of_device, studied)


def information_of_sgld(device):
    model, (x, y) = mlp().to(device), (part.to(device) for part in DATA)
    optimiser = nn.information.SGLD(model, 0.01, 1000, grad_bound=1.0, seed=0)
    for _ in range(2):
        F.cross_entropy(model(x), y).backward()
        optimiser.step()
        optimiser.load_state_dict(optimiser.state_dict())
    return [optimiser.mi_gap(160).value, *model[2].bias.tolist()]


def test_sgld(kind_of_device):
    assert_agrees(kind_of_device, information_of_sgld)


def information_of_trainings(device):
    def learner(x, y, seed):
        model = mlp().to(device)
        F.cross_entropy(model(x.to(device)), y.to(device)).backward()
        torch.optim.SGD(model.parameters(), 1.0).step()
        return model

    result = nn.information.estimate(learner, [part.to(device) for part in DATA], 10, supersamples=1, trainings=4)
    return [result.gap, *result.fcmi.flatten()]


def test_information_from_repeated_trainings(kind_of_device):
    assert_agrees(kind_of_device, information_of_trainings)


COMMANDS = {
    "certify": "--kind held-out",
    "subsets": "--steps 1 --n 4",
    "information": "--size 2 --supersamples 1 --trainings 2",
}


def command(name, *options):
    with pytest.raises(SystemExit) as end:
        cli.main([name, "--dataset", "digits", *COMMANDS[name].split(), *options])
    return end.value.code


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_that_trains_takes_a_device(brief_recipes, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("genbounds.nn.subsets.networks._WIDTH", 4)
    monkeypatch.setattr("genbounds.nn.subsets.presets.study", partial(nn.subsets.study, slack=0.2))
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    assert on("mps", lambda device: command(name, "--device", device)) == 0
    with StandIn("mps"):
        assert command(name, "--device", "cuda") != 0
    assert "this machine has (cpu, mps), got 'cuda'" in " ".join(capsys.readouterr().err.split())


def test_the_first_command_of_the_readme_stays_on_a_macs_cpu(brief_recipes, capsys):
    with StandIn("mps") as gpu:
        assert command("certify", "--json") == 0
    assert (json.loads(capsys.readouterr().out)["details"]["device"], gpu.calls) == ("cpu", 0)
