import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from nn_models import Net, blobs, mlp
from torch.nn import BatchNorm1d, Dropout, Linear, Sequential

from genbounds import nn
from genbounds.derive import Refused
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.runtime.tensor_files import read_tensors, read_versioned_tensors
from genbounds.nn.training import checkpoint
from genbounds.nn.training import loop as training

DATA = blobs(200)


def network(seed=0):
    with Stream(seed).as_global():
        return Sequential(Linear(2, 4), BatchNorm1d(4), Dropout(0.2), Linear(4, 2))


def certify(path, model=None, data=DATA, **arguments):
    usual = {"epochs": 4, "slack": 0.05, "device": "cpu", "progress": False}
    return nn.certify(model or network(), data, checkpoint=path, **usual | arguments)


class Epochs:
    """Counts the epochs that are trained, and interrupts the run at the end of one, before it is saved."""

    def __init__(self, monkeypatch):
        self.done, self.last, snapshot = 0, None, training._snapshot

        def counted(*arguments):
            self.done += 1
            if self.done == self.last:
                raise KeyboardInterrupt
            return snapshot(*arguments)

        monkeypatch.setattr(training, "_snapshot", counted)


@pytest.mark.parametrize("last", [3, 6], ids=["in the prior", "in the posterior"])
def test_an_interrupted_run_resumes_to_the_same_certificate(last, tmp_path, monkeypatch):
    epochs, path = Epochs(monkeypatch), tmp_path / "run.safetensors"
    epochs.last = last
    with pytest.raises(KeyboardInterrupt):
        certify(path)
    assert list(tmp_path.iterdir()) == [path]
    assert certify(path) == certify(None)
    assert epochs.done == 4 + 3 + 1  # only the interrupted epoch is repeated


def test_an_interrupted_write_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    def second_fails(_):
        if path.exists():
            raise KeyboardInterrupt

    path = tmp_path / "run.safetensors"
    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(os, "fsync", second_fails)
    with pytest.raises(KeyboardInterrupt):
        certify(path)
    assert list(tmp_path.iterdir()) == [path]
    assert read_versioned_tensors(path, "checkpoint", newest=2)[0]["prior/epochs"] == 1


def test_the_prior_s_own_training_is_not_repeated(tmp_path):
    calls = []

    def train(model, dataset):
        calls.append(len(dataset))
        model[3].weight.data.normal_()

    first, second = (certify(tmp_path / "run.safetensors", train_prior=train, kind="held-out") for _ in range(2))
    assert (first, calls) == (second, [100])


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path):
    certify(path := tmp_path / "run.safetensors", kind="held-out")
    content, (x, y) = path.read_bytes(), DATA
    changed = network()
    changed[2].p = 0.5
    others = [
        ({"data": (x.flip(0), y.flip(0))}, "data"),
        ({"model": network(1)}, "model"),
        ({"model": changed}, "model"),
    ]
    others += [
        (change, "arguments") for change in ({"seed": 1}, {"prior_fraction": 0.6}, {"epochs": 5}, {"delta": 0.1})
    ]
    for change, part in others:
        with pytest.raises(Refused, match=f"differs in its {part}\\."):
            certify(path, **{"kind": "held-out"} | change)
    assert path.read_bytes() == content


def test_another_file_is_neither_loaded_nor_overwritten(tmp_path):
    torch.save(mlp().state_dict(), path := tmp_path / "model.pt")
    content = path.read_bytes()
    with pytest.raises(ValueError, match=r"cannot read .*model\.pt as a genbounds checkpoint"):
        certify(path)
    assert path.read_bytes() == content


def test_the_sample_of_version_1_opens():
    tensors, notes = read_tensors(
        Path(__file__).parents[2] / "data/certificate_v1_checkpoint.safetensors", "checkpoint"
    )
    assert (int(tensors["prior/epochs"]), set(notes)) == (2, {"data", "model", "arguments"})


def test_two_processes_certify_one_posterior(tmp_path):
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    processes = [subprocess.Popen([sys.executable, __file__, str(rank), tmp_path], env=environment) for rank in (0, 1)]
    try:
        assert [process.wait(timeout=200) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert [part["n"] for part in first["parts"]] == [101, 101]
    assert (tmp_path / "free 0").read_text() == (tmp_path / "free 1").read_text()


def as_rank(rank, folder):
    """Each process has other initial weights, and trains its prior to others still."""

    def train(model, _):
        model.layer.bias.data += rank / 3

    torch.distributed.init_process_group("gloo", init_method=(folder / "store").as_uri(), rank=rank, world_size=2)
    torch.manual_seed(rank)
    model = Net(lambda m, x: m.layer(x), layer=Linear(2, 2))
    kinds = ["pac-bayes", "single-draw"]
    certify(folder / "run", model, blobs(201), kind=kinds, train_prior=train).save(folder / f"{rank}.json")
    free = certify(None, model, blobs(201), prior_fraction=0, epochs=2)
    (folder / f"free {rank}").write_text(repr((free.value, free.details)))
    with pytest.raises(Refused, match="differ in their data"):
        certify(None, model, blobs(201, seed=rank), kind="held-out")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    as_rank(int(sys.argv[1]), Path(sys.argv[2]))
