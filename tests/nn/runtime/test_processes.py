"""Estimation under torchrun, with two gloo processes on loopback."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from nn_models import blobs, exact_risk, linear
from nn_shard_worker import SIGN, N
from stand_in import StandIn

from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.runtime.processes import Shard


def under_torchrun(script, folder):
    worker = Path(__file__).parents[2] / "support" / script
    options = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "torch.distributed.run", *options, str(worker), str(folder)]
    done = subprocess.run(command, env=os.environ | loopback, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return under_torchrun("nn_shard_worker.py", tmp_path_factory.mktemp("ranks"))


def test_the_recipe_of_the_manual_runs_and_each_rank_keeps_to_its_own_gpu(tmp_path):
    ranks = under_torchrun("recipe_worker.py", tmp_path)
    for rank, report in enumerate(ranks):
        assert report["cuda"]["device"] == f"cuda:{rank}"
        assert report["used"] == [[f"cuda:{rank}", rank]]
        for name in "value", "upper":
            assert report["cpu"][name] == ranks[0]["cpu"][name] == pytest.approx(report["cuda"][name], rel=1e-4)


@pytest.mark.parametrize(
    ("backends", "working", "expected"),
    [
        ("cpu:gloo", "cuda:0", "cpu"),
        ("cpu:gloo,cuda:nccl", "cuda:0", "cpu"),
        ("cuda:nccl", "cuda:0", "cuda:0"),
        ("cuda:nccl", "cpu", "cuda:1"),
        ("mps:gloo", "cpu", None),
    ],
)
def test_tensors_are_exchanged_where_the_back_end_takes_them(monkeypatch, backends, working, expected):
    group = {"is_initialized": True, "get_rank": 1, "get_world_size": 2, "get_backend_config": backends}
    for name, answer in group.items():
        monkeypatch.setattr(torch.distributed, name, lambda answer=answer: answer)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with StandIn("cuda", count=2):
        if expected is None:
            with pytest.raises(ValueError, match=r"has only mps:gloo; start it with .*gloo"):
                Shard.current(torch.device(working))
        else:
            assert Shard.current(torch.device(working)) == Shard(1, 2, torch.device(expected))


@pytest.mark.parametrize(("case", "block"), [("examples", 1), ("blocks", 8)])
def test_no_example_is_counted_twice_and_each_rank_has_its_own_draws(reports, case, block):
    first, second = (report[case] for report in reports)
    assert first["result"] == second["result"]
    assert first["seen"]
    assert second["seen"]
    assert not set(first["seen"]) & set(second["seen"])
    passes = first["result"]["terms"] * block // N
    assert Counter(first["seen"] + second["seen"]) == dict.fromkeys(range(N), passes)
    assert first["result"]["mean"] == pytest.approx((N - 1) / 2 / N, rel=1e-12)
    assert len(set(first["noise"]) & set(second["noise"])) <= 1


def test_a_rank_may_have_no_examples(reports):
    first, second = (report["one example"] for report in reports)
    assert first["result"] == second["result"]
    assert sorted([len(first["seen"]), len(second["seen"])]) == [0, first["result"]["terms"]]


def test_the_sharded_mean_is_the_exact_risk(reports):
    assert reports[0]["mean"] == reports[1]["mean"] == pytest.approx(exact_risk(*blobs(N), 0.7), abs=0.004)
    assert reports[1]["alone"] == estimate_risk(Gaussian(linear(SIGN), 0.7), blobs(N), slack=0.1, seed=0).mean


@pytest.mark.parametrize("what", ["posterior", "data", "arguments"])
def test_ranks_that_disagree_are_all_refused(reports, what):
    assert all(f"differ in their {what}," in report[what] for report in reports)
    assert all(report["shared"] is None for report in reports)


@pytest.mark.parametrize(("n", "unit", "count"), [(101, 1, 2), (101, 32, 3), (5, 8, 4), (64, 32, 7)])
def test_the_shares_partition_the_examples(n, unit, count):
    parts = [range(n)[Shard(rank, count).part(n, unit)] for rank in range(count)]
    assert [position for part in parts for position in part] == list(range(n))
    assert all(len(part) % unit == 0 or part.stop == n for part in parts)
