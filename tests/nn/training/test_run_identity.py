"""What a checkpoint's hashes depend on, and what they must not depend on."""

import dataclasses
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from nn_models import linear

from genbounds import nn
from genbounds.catalog.planning import Plan
from genbounds.derive import Refused
from genbounds.nn.pipeline.job import UserOverrides
from genbounds.nn.recipes import augment, image_features, tasks
from genbounds.nn.runtime.tensor_files import read_versioned_tensors
from genbounds.nn.training import loop
from genbounds.nn.training.run_identity import identity_hash

SAMPLE = Path(__file__).parents[2] / "data/checkpoint_v2.safetensors"
# From release 0.1.0, for each recipe: the hash of its network with all tensors zeroed, and of its settings.
RELEASED = {
    ("digits", False): "3977f0a0270d4c17",
    ("mnist", False): "e6e4245ee38db897",
    ("fashion-mnist", False): "29712d537b545c7d",
    ("digits", True): "848c1e5b9292323b",
    ("mnist", True): "f6fb143bff3fd72f",
    ("fashion-mnist", True): "cb7f11e303a264c3",
}


def certify(path, **arguments):
    """Every number is exact, so each machine builds the same tensors."""
    x = (torch.arange(128) * 37 % 129 - 64)[:, None] / 64
    usual = {"epochs": 4, "slack": 0.05, "device": "cpu", "progress": False}
    return nn.certify(linear([[0.5], [0.25]]), (x, (x[:, 0] > 0).long()), checkpoint=path, **usual | arguments)


def recipe_hash(name, data_free, version):
    network = tasks.network(name, data_free=data_free)
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.data.zero_()
    recipe = (tasks._DATA_FREE if data_free else tasks._LEARNT)[name].recipe
    return identity_hash((network, recipe), version)


def test_the_sample_of_version_2_resumes_however_the_bound_is_printed(tmp_path, monkeypatch):
    """It was saved after two of the prior's four epochs, and the posterior has three."""
    assert read_versioned_tensors(SAMPLE, "checkpoint", newest=2)[2] == 2
    epochs, snapshot = [], loop._snapshot
    monkeypatch.setattr(loop, "_snapshot", lambda done, *state: epochs.append(done) or snapshot(done, *state))
    monkeypatch.setattr(Plan, "statement", "another notation")
    certify(shutil.copy(SAMPLE, tmp_path))
    assert epochs == [3, 4, 1, 2, 3]


def test_another_derivation_is_refused(tmp_path):
    with pytest.raises(Refused, match="differs in its arguments"):
        certify(shutil.copy(SAMPLE, tmp_path), bound="pac_bayes_quadratic")


def test_our_own_code_and_names_are_not_hashed(monkeypatch, request):
    def hashes():
        return [recipe_hash("fashion-mnist", data_free, 2) for data_free in (False, True)]

    before = hashes()
    for function in (tasks._noisy_head, augment.flip_and_shift, image_features.EdgeSpectrum.forward):
        monkeypatch.setattr(function, "__code__", (lambda: None).__code__)
        monkeypatch.setattr(function, "__qualname__", "renamed")
    for definition in (tasks.Recipe, tasks.PriorTraining, image_features.EdgeSpectrum):
        request.addfinalizer(partial(setattr, definition, "__qualname__", definition.__qualname__))
        definition.__qualname__ = "Renamed"
    assert hashes() == before


def test_the_user_s_code_is_hashed():
    first, second = UserOverrides(lambda outputs, y: outputs - y), UserOverrides(lambda outputs, y: outputs + y)
    assert identity_hash(first, 2) != identity_hash(second, 2)


def test_every_setting_is_declared():
    recipe = tasks._DATA_FREE["digits"].recipe
    for record in (recipe, recipe.prior, recipe.posterior, recipe.fit, tasks._DISTORT, UserOverrides()):
        for field in dataclasses.fields(record):
            if field.name == "compression":  # it names its own stage, so that older checkpoints keep their hashes
                continue
            changed = dataclasses.replace(record, **{field.name: "another value"})
            assert identity_hash(changed, 2) != identity_hash(record, 2), field.name


@pytest.mark.skipif(
    sys.version_info[:2] != (3, 11) or not torch.__version__.startswith("2.13."),
    reason="version 1 hashes byte code, which differs between releases of Python and of torch",
)
@pytest.mark.parametrize(("name", "data_free"), RELEASED)
def test_the_recipes_still_match_their_checkpoints_of_version_1(name, data_free):
    """Whoever changes a recipe's `forward`, augmentation or fit must keep its old byte code for version 1."""
    assert recipe_hash(name, data_free, 1)[:16] == RELEASED[name, data_free]
