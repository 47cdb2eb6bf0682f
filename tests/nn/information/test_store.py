"""Resuming from a store, alone and under torchrun with two gloo processes on loopback."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from information_learners import Counted, blobs, line, nearest

from genbounds.derive import Refused
from genbounds.nn.information import estimate
from genbounds.nn.information.identity import identify
from genbounds.nn.runtime.tensor_files import read_tensors, write_tensors


def run(learner, data=None, **options):
    return estimate(learner, data or blobs(), 8, **{"supersamples": 1, "trainings": 7} | options)


def interrupt(store, after):
    learner = Counted(stop_after=after)
    with pytest.raises(KeyboardInterrupt):
        run(learner, store=store)
    return learner.seeds


def test_a_resumed_run_repeats_nothing_and_ends_the_same(tmp_path):
    whole, resumed = Counted(), Counted()
    expected = run(whole)
    before = interrupt(tmp_path, 3)
    assert np.array_equal(run(resumed, store=tmp_path).predictions, expected.predictions)
    assert (before, resumed.seeds) == (whole.seeds[:3], whole.seeds[3:])


def test_a_store_grows_and_serves_another_loss(tmp_path):
    small, more = run(Counted(), store=tmp_path, trainings=3), Counted()
    large = run(more, store=tmp_path, supersamples=2, trainings=4, loss=lambda guess, y: (guess != y) / 2)
    assert len(more.seeds) == 8 - 3
    assert np.array_equal(large.first(3).losses[:1], small.losses / 2)


@pytest.mark.parametrize(
    ("what", "change"), [("learner", {"learner": nearest}), ("data", {"data": blobs(seed=1)}), ("seed", {"seed": 1})]
)
def test_the_store_of_another_experiment_is_refused_and_left_alone(tmp_path, what, change):
    estimate(Counted(), blobs(), 5, supersamples=1, trainings=2, store=tmp_path)  # no file is common to the two
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(Refused, match=f"another experiment: its {what} is"):
        run(**{"learner": Counted()} | change, store=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_learner_is_known_by_its_code_and_constants():
    def with_rate(rate):
        return lambda x, y, seed: rate

    def typed(source):
        exec(source, namespace := {"__name__": "prompt"})
        return namespace["learner"]

    helper = "RATE = {}\ndef fit(x): return x {} RATE\ndef learner(x, y, seed): return fit(x)"
    makers = [
        lambda: with_rate(0.1),
        lambda: with_rate(0.2),
        lambda: partial(nearest, seed=1),
        lambda: partial(nearest, seed=2),
        lambda: typed(helper.format(1, "+")),
        lambda: typed(helper.format(2, "+")),
        lambda: typed(helper.format(1, "-")),
        Counted,
    ]
    names = [identify(make()) for make in makers]
    assert len(set(names)) == len(names)
    assert names == [identify(make()) for make in makers]


def test_damaged_and_renamed_files_are_named(tmp_path):
    run(nearest, store=tmp_path)
    file = tmp_path / "n8-s0-t2.safetensors"
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"n8-s0-t2.*Delete that file"):
        run(nearest, store=tmp_path)
    shutil.copy(tmp_path / "n8-s0-t1.safetensors", file)
    with pytest.raises(Refused, match="another half"):
        run(nearest, store=tmp_path)
    with pytest.raises(ValueError, match="must be a folder"):
        run(nearest, store=file)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors: tensors.pop("coins"), "lacks its coins"),
        (lambda tensors: tensors.update(predictions=tensors["predictions"][:1]), r"predictions .* shape \(8, 2\)"),
        (lambda tensors: tensors.update(predictions=tensors["predictions"] * np.nan), "got torch.float32"),
        (lambda tensors: tensors["pairs"].fill_(-1), "a negative index"),
    ],
)
def test_a_file_with_the_wrong_tensors_is_named(damage, message, tmp_path):
    run(nearest, store=tmp_path, trainings=2)
    tensors, notes = read_tensors(file := tmp_path / "n8-s0-t1.safetensors", "training")
    damage(tensors)
    write_tensors(file, "training", tensors, notes)
    with pytest.raises(ValueError, match=f"n8-s0-t1.*{message}.*Delete that file"):
        run(nearest, store=tmp_path, trainings=2)


def test_a_store_of_version_1_is_read(tmp_path):
    store = shutil.copytree(Path(__file__).parents[2] / "data" / "trainings_v1", tmp_path / "store")
    sizes, learner = {"supersamples": 1, "trainings": 2}, Counted()
    stored = estimate(learner, line(), 4, store=store, name="nearest", **sizes)
    assert not learner.seeds
    assert np.array_equal(stored.predictions, estimate(nearest, line(), 4, **sizes).predictions)


def test_processes_without_a_group_are_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(Refused, match="init_process_group"):
        run(nearest)
    assert run(nearest, sharded=False).trainings == 7


def test_two_processes_divide_what_is_left(tmp_path):
    whole = Counted()
    expected = run(whole).predictions.tolist()
    done = {"fresh": [], "resumed": interrupt(tmp_path / "common", 2), "own disks": interrupt(tmp_path / "disk1", 6)}

    worker = Path(__file__).parents[2] / "support/information_worker.py"
    options = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "torch.distributed.run", *options, str(worker), str(tmp_path)]
    ended = subprocess.run(command, env=os.environ | loopback, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]

    for case, before in done.items():
        first, second = (report[case] for report in reports)
        assert first["predictions"] == second["predictions"] == expected
        assert sorted(before + first["seeds"] + second["seeds"]) == sorted(whole.seeds)
        assert abs(len(first["seeds"]) - len(second["seeds"])) <= 1
    assert all(f"differ in their {what}," in report[what] for report in reports for what in ("data", "arguments"))
    run(alone := Counted(), store=tmp_path / "common")
    assert not alone.seeds
