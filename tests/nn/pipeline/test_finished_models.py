"""A held-out certificate of a model that is not trained takes whatever torch can run."""

import copy
import io
import pickle

import pytest
import torch
from nn_models import Net, blobs
from torch.ao import quantization
from torch.nn import BatchNorm1d, Dropout, Embedding, Flatten, Linear, ReLU, Sequential, functional, utils
from torch.nn.utils import parametrizations, prune
from torch.utils.data import DataLoader, TensorDataset

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.runtime.snapshots import snapshot

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore:.*quantiz")
X, Y = DATA = blobs(60)


def certify(model, data=DATA, **arguments):
    return nn.certify(model, data, **{"prior_fraction": 0, "kind": "held-out", "progress": False} | arguments)


def mlp(wrap=lambda layer: layer, *between):
    return Sequential(wrap(Linear(2, 8)), *between, ReLU(), Linear(8, 2))


def int8(model):
    return quantization.quantize_dynamic(model, {Linear})


def static_int8():
    model = Sequential(quantization.QuantStub(), mlp(), quantization.DeQuantStub()).eval()
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    observed = quantization.prepare(model)
    observed(blobs(20, seed=1)[0])
    return quantization.convert(observed)


def reloaded(scripted):
    torch.jit.save(scripted, file := io.BytesIO())
    return torch.jit.load(io.BytesIO(file.getvalue()))


def in_autocast(model, x):
    with torch.autocast("cpu"):
        return model.inner(x).float()


def made_for_inference():
    with torch.inference_mode():
        return mlp()


def listed_layers():
    return Net(lambda m, x: m.layers[0](x), layers=[Linear(2, 2)])


IN_BATCHES = {
    "plain": lambda: mlp(lambda layer: layer, BatchNorm1d(8), Dropout()),
    "pruned": lambda: mlp(lambda layer: prune.l1_unstructured(layer, "weight", 0.5)),
    "weight_norm": lambda: mlp(utils.weight_norm),
    "spectral_norm": lambda: mlp(utils.spectral_norm),
    "parametrised": lambda: mlp(parametrizations.spectral_norm),
    "float64": lambda: mlp().double(),
    "scripted": lambda: reloaded(torch.jit.script(mlp(lambda layer: layer, BatchNorm1d(8), Dropout()))),
    "traced": lambda: torch.jit.trace(mlp(), X),
    "frozen script": lambda: torch.jit.freeze(torch.jit.script(mlp().eval())),
    "symbolically traced": lambda: torch.fx.symbolic_trace(mlp()),
    "scripted layer": lambda: mlp(torch.jit.script),
    "compiled": lambda: torch.compile(mlp(), backend="eager"),
    "compiled layer": lambda: mlp(lambda layer: torch.compile(layer, backend="eager")),
    "data parallel": lambda: torch.nn.DataParallel(mlp()),
    "no parameters": lambda: Net(lambda m, x: torch.stack([-x[:, 0], x[:, 0]], dim=1)),
    "inference tensors": made_for_inference,
    "a plain list of layers": listed_layers,
}
ALONE = {
    "bfloat16": lambda: mlp().bfloat16(),
    "float16": lambda: mlp().half(),
    "autocast": lambda: Net(in_autocast, inner=mlp()),
    "dynamic int8": lambda: int8(mlp()),
    "static int8": static_int8,
    "scripted int8": lambda: torch.jit.script(int8(mlp())),
    "only a batch of one": lambda: Net(lambda m, x: m.inner(x.view(1, 2)), inner=mlp()),
}
MODELS = IN_BATCHES | ALONE


def made(name, seed=0):
    with Stream(seed).as_global():
        return MODELS[name]()


@torch.no_grad()
def outputs_alone(model):
    dtype = next(model.parameters(), X).dtype
    return torch.cat([model.eval()(row[None].to(dtype)) for row in X])


@pytest.mark.parametrize("name", MODELS)
def test_a_finished_model_is_certified_saved_and_measured_again(name, tmp_path):
    model = made(name)
    modes = [getattr(part, "training", None) for part in model.modules()]
    certificate = certify(model)
    assert [getattr(part, "training", None) for part in model.modules()] == modes
    assert ("evaluation" in certificate.details) == ("one example at a time" in str(certificate)) == (name in ALONE)

    alone = outputs_alone(made(name))
    errors = alone[range(60), Y] <= alone[range(60), 1 - Y]
    assert certificate.value == pytest.approx(catalog.certify_losses(errors).value, rel=1e-9)
    predicted = certificate.predictor(X.double() if name == "float64" else X)
    assert torch.allclose(predicted, alone, rtol=0, atol=0 if name in ALONE else 1e-5 * alone.abs().max().item())

    certificate.save(tmp_path / "c.json")
    certificate.weights.save(tmp_path / "w.safetensors")
    weights = nn.Weights.load(tmp_path / "w.safetensors", made(name))
    assert nn.remeasure(catalog.load(tmp_path / "c.json"), weights, DATA, progress=False).value == certificate.value


@pytest.mark.parametrize("name", ["dynamic int8", "static int8", "scripted int8", "frozen script"])
def test_weights_that_no_file_can_restore_are_known_by_their_digests(name, tmp_path):
    certificate = certify(made(name))
    certificate.weights.save(path := tmp_path / "w.safetensors")
    with pytest.raises(ValueError, match="not the base model"):
        nn.Weights.load(path, made(name, seed=1))
    with pytest.raises(ValueError, match="cannot restore"):
        certificate.weights.save(path, complete=True)
    assert certify(made(name, seed=1)).details["weights"] != certificate.details["weights"]


def test_an_outlier_in_the_batch_does_not_reach_the_predictor_of_an_int8_model():
    model, beside_outlier = made("dynamic int8"), torch.cat([X[:5], 1e3 * X[:1]])
    predictor = pickle.loads(pickle.dumps(certify(model).predictor))
    assert not torch.equal(model(beside_outlier)[:5], model(X)[:5])
    assert torch.equal(predictor(beside_outlier)[:5], predictor(X)[:5])


@pytest.mark.parametrize("name", ["plain", "pruned", "scripted", "compiled", "bfloat16"])
def test_later_training_changes_neither_the_predictor_nor_the_weights(name):
    model = made(name)
    certificate = certify(model)
    before = certificate.predictor(X)
    for weight in model.parameters():
        weight.grad = torch.ones_like(weight)
    torch.optim.Adam(model.parameters(), lr=1.0, foreach=True).step()
    for buffer in model.buffers():
        buffer.data.zero_()
    assert torch.equal(certificate.predictor(X), before)
    assert nn.remeasure(certificate, certificate.weights, DATA, progress=False).value == certificate.value


def test_a_snapshot_shares_memory_only_where_torch_sees_every_write():
    model = Sequential(*(Linear(size, 128, bias=False) for size in (2, 128, 128, 128)))
    view = model[1].weight.detach().numpy()
    model[2].weight.share_memory_()
    predictor = certify(model).predictor
    pairs = zip(model.parameters(), predictor.parameters(), strict=True)
    assert [torch._C._data_address(a) == torch._C._data_address(b) for a, b in pairs] == [False, False, False, True]
    before = predictor(X)
    view += 1
    model(X).sum().backward()
    torch.optim.Adam(model.parameters(), fused=True).step()
    assert torch.equal(predictor(X), before)


def test_the_model_can_still_enlarge_its_buffers():
    model = mlp()
    model.register_buffer("cache", torch.zeros(10**5))
    certificate = certify(model)
    assert model.cache.resize_(10**6).fill_(1).sum() > certificate.predictor.cache.sum() == 0


class Sum(torch.nn.Module):
    def forward(self, a, b):
        return a + b


def test_a_scripted_model_takes_its_inputs_by_name():
    assert certify(torch.jit.script(Sum()), ({"a": X, "b": X}, Y)).value == certify(torch.nn.Identity()).value


def test_a_snapshot_keeps_tied_weights_tied():
    model = Sequential(Linear(2, 2), Linear(2, 2))
    model[1].weight = model[0].weight
    copied = snapshot(model)
    assert copied[0].weight is copied[1].weight is not model[0].weight


def counting(model, x):
    model.calls += 1
    return model.inner(x)


def fitted_at_first(model, x):
    if model.centre is None:
        model.centre = x[0].clone()
    return model.inner(x - model.centre)


def stateful_buffer(is_rare=False):
    def run(model, x):
        model.seen.data += (x[:, 0] == X[:, 0].max()).sum() if is_rare else 1
        return model.inner(x)

    model = Net(run, inner=mlp())
    model.register_buffer("seen", torch.zeros(()))
    return model


def observed():
    model = mlp()
    model.qconfig = quantization.get_default_qat_qconfig("x86")
    return quantization.prepare_qat(model)


def captured():
    inner = mlp(lambda layer: layer, BatchNorm1d(8))
    return Net(lambda m, x: inner(x), inner=inner)


def outside():
    layer = Linear(2, 2)
    return Net(lambda m, x: layer(x))


def centred(inner, strength=1.0):
    return Net(lambda m, x: m.inner(x - strength * x.mean(dim=0)), inner=inner)


class Centred(torch.nn.Module):
    def forward(self, x):
        return x - x.mean(dim=0) / 2


class Running(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x


REFUSED = {
    "batch statistics": (lambda: mlp(lambda layer: layer, BatchNorm1d(8, track_running_stats=False)), "its batch"),
    "weak mixing": (lambda: centred(mlp(), 1e-7), "its batch"),
    "mixing in bfloat16": (lambda: centred(mlp().bfloat16(), 1e-3), "its batch"),
    "mixing in int8": (lambda: centred(int8(Sequential(Linear(2, 2, bias=False)))), "its batch"),
    "only in a full batch": (lambda: Net(lambda m, x: x + (len(x) > 20)), "its batch"),
    "dropout that stays on": (lambda: Net(lambda m, x: functional.dropout(m.a(x)), a=Linear(2, 50)), "call to call"),
    "noise in bfloat16": (lambda: Net(lambda m, x: (x + torch.rand(2) / 20).bfloat16()), "call to call"),
    "a counter": (lambda: Net(counting, inner=mlp(), calls=0), "changes calls"),
    "a counter in a script": (lambda: torch.jit.script(Running()), "changes calls"),
    "observers": (observed, "observers disabled"),
    "a buffer": (stateful_buffer, "changes seen"),
    "a buffer, for one example": (lambda: stateful_buffer(is_rare=True), "changes seen"),
    "a fit to the first input": (lambda: Net(fitted_at_first, inner=mlp(), centre=None), "changes centre"),
    "a captured layer": (captured, "a copy of it does not hold"),
    "a layer outside": (outside, "a copy of it does not hold"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_model_that_mixes_or_changes_is_refused_and_left_as_it_was(name):
    model, message = REFUSED[name][0](), REFUSED[name][1]
    state = {key: value.clone() for key, value in model.state_dict().items() if isinstance(value, torch.Tensor)}
    generator = torch.get_rng_state()
    with pytest.raises(Refused, match=message):
        certify(model)
    assert all(torch.equal(value, model.state_dict()[key]) for key, value in state.items())
    assert torch.equal(generator, torch.get_rng_state())


def test_an_embedding_that_rescales_its_rows_is_refused_and_left_as_it_was():
    model = Sequential(Embedding(2, 2, max_norm=0.01), Flatten())
    before = copy.deepcopy(model[0].weight)
    with pytest.raises(Refused, match=r"changes 0\.weight"):
        certify(model, (Y[:, None], Y))
    assert torch.equal(model[0].weight, before)


@pytest.mark.parametrize("kind", ["held-out", "single-draw"])
def test_with_a_batch_size_of_one_the_predictor_runs_each_example_alone(kind):
    predictor = certify(centred(mlp(), 0.5), (X[:9], Y[:9]), batch_size=1, kind=kind, epochs=0).predictor
    assert torch.equal(predictor(X)[:1], predictor(X[:1]))


def test_the_default_batch_size_of_a_loader_leaves_the_predictor_its_class_and_its_names():
    model = mlp(lambda layer: layer, Centred())
    predictor = certify(model, DataLoader(TensorDataset(X[:9], Y[:9]))).predictor
    for copied in predictor, copy.deepcopy(predictor), pickle.loads(pickle.dumps(predictor)):
        assert (type(copied), copied.state_dict().keys()) == (Sequential, model.state_dict().keys())
        assert torch.equal(copied(X), outputs_alone(model))


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("plain", "float64", "only a batch of one")])
def test_a_kind_that_trains_certifies_it_or_names_a_repair(name):
    try:
        certificate = certify(made(name), kind="single-draw", prior_fraction=0.5, epochs=1)
    except (ValueError, TypeError) as error:
        message = str(error)
    else:
        assert catalog.certify_losses([False] * 30).value < certificate.value <= 1
        return
    assert any(repair in message for repair in ('kind="held-out"', "Use a method", "utils.parametrizations"))


def test_a_bounded_loss_gets_the_betting_bound_unless_another_is_asked_for(tmp_path):
    def loss(outputs, labels):
        return 0.3 + outputs[:, 0].sigmoid() / 10

    model = mlp()
    betting, chernoff = (certify(model, loss=loss, bound=bound) for bound in (None, "chernoff_kl"))
    assert betting.value == pytest.approx(catalog.certify_losses(loss(model(X), Y).detach()).value, rel=1e-5)
    assert betting.value < chernoff.value - 0.05
    for certificate in betting, chernoff:
        certificate.save(tmp_path / "c.json")
        again = nn.remeasure(catalog.load(tmp_path / "c.json"), certificate.weights, DATA, loss=loss, progress=False)
        assert (again.value, again.bound) == (certificate.value, certificate.bound)


def test_a_loss_keeps_its_own_units():
    model, loss = Linear(2, 1), nn.losses.absolute_error(5.0)
    certificate = certify(model, (X, X[:, 1]), loss=loss, test_data=(X[:9], X[:9, 1]))
    errors = (model(X)[:, 0] - X[:, 1]).abs().clamp(max=5).detach()
    assert certificate.value == pytest.approx(catalog.certify_losses(errors, loss_range=(0, 5)).value, rel=1e-5)
    assert certificate.test_error == pytest.approx(errors[:9].mean().item(), rel=1e-5)


@pytest.mark.parametrize(("batch_size", "largest"), [(None, 16), (50, 50)])
def test_without_a_batch_size_large_outputs_make_small_batches(batch_size, largest, monkeypatch):
    monkeypatch.setattr("genbounds.nn.estimation.fixed_network._CPU_BUDGET", 16_000)
    sizes, model = [], Linear(2, 1000)
    model.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    certify(model, batch_size=batch_size)
    assert max(sizes) == largest
