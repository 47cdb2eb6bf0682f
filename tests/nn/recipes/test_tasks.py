"""The recipes, on the digits and on an enlarged few of them that stand in for the two large data sets."""

import math
from dataclasses import replace

import pytest
import torch.nn.functional as F

from genbounds.nn import Weights, datasets, recipes, remeasure
from genbounds.nn.compression import search
from genbounds.nn.compression.message import Message


@pytest.fixture
def quick(monkeypatch):
    """The real recipes with few examples, epochs and draws. Gives the training set."""
    (x, y), _ = datasets.load("digits")
    x = F.interpolate(x[:220], size=28, mode="bilinear")
    train = x[:200], y[:200]
    monkeypatch.setattr(datasets, "load", lambda *_, **__: (train, (x[200:], y[200:220])))
    for tasks in recipes.tasks._LEARNT, recipes.tasks._DATA_FREE:
        for name, task in tasks.items():
            prior = replace(task.recipe.prior, epochs=min(2, task.recipe.prior.epochs))
            monkeypatch.setitem(tasks, name, replace(task, recipe=replace(task.recipe, prior=prior, slack=0.05)))
    return train


def test_the_digits_are_certified_below_a_tenth():
    certificate = recipes.certify_dataset("digits", progress=False)
    assert certificate.test_error < certificate.value < 0.10
    assert (certificate.n, certificate.details["dataset"]) == (750, "digits")


@pytest.mark.parametrize(("name", "n", "lam"), [("mnist", 80, 0.24), ("fashion-mnist", 50, 0.09)])
def test_a_learnt_prior_is_its_own_posterior_under_catonis_bound(quick, name, n, lam):
    certificate = recipes.certify_dataset(name, delta=0.035, progress=False)
    assert (certificate.bound, certificate.n, certificate.kl) == ("pac_bayes_catoni", n, 0)
    assert certificate.parameters["lam"] == lam
    assert math.fsum(charge.delta for charge in certificate.ledger) <= 0.035
    assert set(certificate.predictor.posterior.mean) == {"head.weight", "head.bias"}
    assert certificate.baseline is not None


def test_the_callers_bound_and_parameters_come_first(quick):
    assert recipes.certify_dataset("mnist", params={"lam": 1.0}, progress=False).parameters["lam"] == 1
    assert "lam" not in recipes.certify_dataset("mnist", bound="pac_bayes_kl", progress=False).parameters


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_a_data_free_recipe_pays_for_what_it_learns(quick, tmp_path, name):
    certificate = recipes.certify_dataset(name, prior_fraction=0, progress=False)
    assert (certificate.n, certificate.n_prior, certificate.baseline) == (200, 0, None)
    assert certificate.kl > 1
    assert certificate.train_loss < 0.85  # the prior guesses, and errs on 0.9

    certificate.weights.save(tmp_path / "weights.safetensors")
    weights = Weights.load(tmp_path / "weights.safetensors", recipes.network(name, data_free=True))
    assert remeasure(certificate, weights, quick, progress=False).kl == pytest.approx(certificate.kl)


@pytest.mark.parametrize(("name", "fraction", "n"), [("mnist", None, 200), ("mnist", 0.5, 100), ("digits", None, 200)])
def test_the_compression_recipe_pays_for_the_choice_of_its_network(quick, monkeypatch, tmp_path, name, fraction, n):
    x, y = F.interpolate(quick[0], size=8 if name == "digits" else 28), quick[1]
    monkeypatch.setattr(datasets, "load", lambda *_, **__: ((x, y), (x, y)))
    monkeypatch.setattr(search, "descend", lambda *_, **__: Message((1, -1, 0)))
    certificate = recipes.certify_dataset(name, kind="compression", prior_fraction=fraction, progress=False)
    assert (certificate.n, certificate.bound) == (n, "occam_kl")
    assert certificate.details["message"].startswith("00000111111")  # the 63rd of a list

    certificate.weights.save(tmp_path / "weights.safetensors")
    weights = Weights.load(tmp_path / "weights.safetensors", recipes.network(name, compressed=True))
    assert remeasure(certificate, weights, (x, y), progress=False).value == certificate.value


def test_the_held_out_kind_certifies_the_baseline(quick):
    averaged, held_out = (recipes.certify_dataset("mnist", kind=kind, progress=False) for kind in (None, "held-out"))
    assert held_out.value == pytest.approx(averaged.baseline)
