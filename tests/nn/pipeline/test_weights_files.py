"""A weights file leaves out what the model that was handed in has, and knows that model again."""

import copy
from pathlib import Path

import pytest
import torch
from nn_models import blobs
from safetensors import safe_open
from torch.nn import Linear, ReLU, Sequential

from genbounds import catalog, nn
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.runtime.tensor_files import read_versioned_tensors, write_tensors

STORED, DATA = Path(__file__).parents[2] / "data", blobs(60)


def network(seed=0, width=300, frozen=True):
    with Stream(seed).as_global():
        model = Sequential(Linear(2, width), ReLU(), Linear(width, width), ReLU(), Linear(width, 2))
    model[:4].requires_grad_(not frozen)
    return model


def certify(model, **arguments):
    return nn.certify(model, DATA, **{"epochs": 1, "slack": 0.2, "device": "cpu", "progress": False} | arguments)


def in_file(path):
    with safe_open(path, "pt") as file:
        return {name[6:] for name in file.keys() if name.startswith("model/")}  # noqa: SIM118


@pytest.fixture(scope="module")
def certificate():
    return certify(network(), kind="single-draw")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.safetensors"


def test_a_frozen_backbone_is_left_out_and_the_head_may_be_fresh(certificate, path):
    certificate.weights.save(path, complete=False)
    assert in_file(path) == {"4.weight", "4.bias"}
    assert path.stat().st_size < 20_000
    model = network()
    model[4].reset_parameters()
    weights = nn.Weights.load(path, model)
    again = nn.remeasure(certificate, weights, DATA, device="cpu", progress=False)
    assert again.value == certificate.value
    for saved in weights, again.weights:
        saved.save(path)
        assert in_file(path) == {"4.weight", "4.bias"}


def test_another_base_model_is_refused_by_name(certificate, path):
    certificate.weights.save(path, complete=False)
    model = network()
    model[2].bias.data[7] += 1e-6
    with pytest.raises(ValueError, match=r"not the base model .* differs in \['2.bias'\], which is 1 of the 4"):
        nn.Weights.load(path, model)
    with pytest.raises(ValueError, match=r"differs in \['2.bias', '2.weight'\]"):
        nn.Weights.load(path, network()[:2])


def test_a_complete_file_needs_only_the_architecture(certificate, path):
    certificate.weights.save(path, complete=True)
    assert read_versioned_tensors(path, "weights", 1)[2] == 1
    assert torch.equal(nn.Weights.load(path, network(seed=1)).network(DATA[0]), certificate.predictor(DATA[0]))
    with pytest.raises(TypeError, match="complete must be"):
        certificate.weights.save(path, complete="no")


@pytest.mark.parametrize("kind", ["held-out", "single-draw"])
@pytest.mark.parametrize("arguments", [{"frozen": False}, {"frozen": True}], ids=["trainable", "frozen"])
def test_by_default_a_fresh_model_loads_the_file_as_in_the_first_release(kind, arguments, path):
    certificate = certify(network(**arguments), kind=kind, prior_fraction=0, epochs=0)
    certificate.weights.save(path)
    loaded = nn.Weights.load(path, network(seed=1, **arguments))
    assert torch.equal(loaded.network(DATA[0]), certificate.predictor(DATA[0]))


def test_a_file_can_hold_nothing_but_the_differences(path):
    certificate = certify(network(width=4, frozen=False), kind="held-out", prior_fraction=0)
    certificate.weights.save(path, complete=False)
    assert in_file(path) == set()
    assert nn.remeasure(certificate, nn.Weights.load(path, network(width=4)), DATA).value == certificate.value


def test_a_frozen_weight_that_the_prior_s_training_changed_is_kept(path):
    def train(model, _):
        model[0].bias.data += 1

    certify(network(frozen=False), kind="held-out", stochastic=["4"], train_prior=train).weights.save(
        path, complete=False
    )
    assert in_file(path) == {"0.bias"}


def test_later_changes_to_the_model_do_not_reach_the_loaded_weights(certificate, path):
    certificate.weights.save(path, complete=False)
    weights = nn.Weights.load(path, model := network())
    before = copy.deepcopy(model[2].weight)
    model[2].weight.data.zero_()
    weights.network[2].weight.data.zero_()
    assert torch.equal(weights.network[2].weight, before)


@pytest.mark.parametrize("left_out", [None, "", "[]", '{"0.bias": 1}', "[" * 10**5], ids=range(5))
def test_a_damaged_list_of_digests_is_named(certificate, path, left_out):
    certificate.weights.save(path, complete=False)
    tensors, notes, _ = read_versioned_tensors(path, "weights", 2)
    notes = {"data": notes["data"]} | ({} if left_out is None else {"left_out": left_out})
    write_tensors(path, "weights", tensors, notes, version=2)
    with pytest.raises(ValueError, match="which tensors it leaves out"):
        nn.Weights.load(path, network())


def sample_run():
    """The model and the data behind the stored sample. Every number is exact."""
    model = Sequential(Linear(2, 2, bias=False), Linear(2, 2))
    model[0].weight.requires_grad_(False).copy_(torch.tensor([[-1.0, 0.25], [1.0, 0.5]]))
    y = torch.arange(200) % 2
    return model, (torch.stack([2.0 * y - 1, torch.arange(200) % 7 / 4], dim=1), y)


def test_the_sample_of_version_2_is_measured_again():
    (model, data), certificate = sample_run(), catalog.load(STORED / "weights_v2_certificate.json")
    weights = nn.Weights.load(STORED / "weights_v2.safetensors", model)
    assert in_file(STORED / "weights_v2.safetensors") == {"1.weight", "1.bias"}
    assert nn.remeasure(certificate, weights, data, device="cpu").value == pytest.approx(certificate.value, rel=1e-9)
