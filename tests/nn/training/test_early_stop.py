"""Around a learnt prior, a posterior is trained only if its first batches show something to gain."""

import pytest
import torch
from nn_models import blobs, linear

from genbounds import nn
from genbounds.nn.pipeline import posterior_search
from genbounds.nn.training import loop

DATA = blobs(4000)


def certify(weights, **arguments):
    """The prior's network is the one with these weights, as if it had been trained to them."""
    usual = {"train_prior": lambda model, dataset: None, "slack": 0.05, "device": "cpu", "progress": False}
    return nn.certify(linear(weights), DATA, prior_fraction=0.1, **usual | arguments)


@pytest.fixture
def trainings(monkeypatch):
    calls, train = [], posterior_search.train_posterior
    monkeypatch.setattr(posterior_search, "train_posterior", lambda *a, **k: calls.append(1) or train(*a, **k))
    return calls


GOOD = [[-1.0, 0.0], [1.0, 0.0]]
POOR = [[10.0, -10.0], [10.1, -9.7]]  # large rows that nearly cancel, so 1% of their size goes a long way


def test_a_good_prior_is_its_own_posterior_and_nothing_is_trained(trainings):
    certificate = certify(GOOD)
    assert (trainings, certificate.details["posterior"]) == ([], "the prior")
    assert certificate.kl == 0


def test_a_posterior_that_gains_is_trained_to_the_end(trainings):
    certificate = certify(POOR)
    assert (trainings, certificate.details["posterior"]) == ([1], "trained on the bound")
    assert certificate.value < certificate.baseline


def test_a_stage_that_a_checkpoint_has_begun_goes_on(tmp_path, monkeypatch):
    def interrupt_the_second(done, *state):
        if done == 2:
            raise KeyboardInterrupt
        return snapshot(done, *state)

    uninterrupted, snapshot, path = certify(POOR), loop._snapshot, tmp_path / "run.safetensors"
    monkeypatch.setattr(loop, "_snapshot", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        certify(POOR, checkpoint=path)
    monkeypatch.setattr(loop, "_snapshot", snapshot)
    monkeypatch.setattr(posterior_search, "may_gain", lambda *arguments: False)
    assert certify(POOR, checkpoint=path) == uninterrupted


def test_the_trial_leaves_the_global_generator_alone():
    model, before = linear(GOOD), torch.get_rng_state()
    nn.certify(model, DATA, epochs=0, slack=0.05, device="cpu", progress=False)
    assert torch.equal(torch.get_rng_state(), before)
