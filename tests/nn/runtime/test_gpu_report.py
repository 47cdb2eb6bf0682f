"""The script behind `make gpu-report`, on the stand-in and at a small size."""

import importlib
from pathlib import Path

import pytest
from stand_in import StandIn
from torch.nn import Flatten, Linear, Sequential


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("gpu_report")


def test_without_a_card_it_says_so_and_prints_no_table(report, capsys):
    with StandIn("mps"):
        assert report.main() == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err[:23]) == ("", "There is no CUDA device")


def test_it_prints_a_row_for_each_work(report, monkeypatch, capsys):
    small = {"EXAMPLES": 20, "POINTS": 10, "SLACK": 0.2, "STEPS": 1, "REPEATS": 1}
    small |= dict.fromkeys(["mlp", "cnn"], lambda: Sequential(Flatten(), Linear(784, 10)))
    for name, value in (small | {"run_tests": lambda folder: ("All is well.", True)}).items():
        monkeypatch.setattr(report, name, value)
    with StandIn("cuda") as gpu:
        assert report.main() == 0
    heading, _, *table = capsys.readouterr().out.splitlines()
    assert heading.startswith("stand-in, torch")
    assert [line.count("|") for line in table] == [8] * 8
    assert all(line.endswith("| yes |") for line in table[2:])
    assert gpu.calls > 0


@pytest.mark.parametrize(("passed", "on_gpu"), [(False, 0.0), (True, 0.2), (True, float("nan"))])
def test_a_failed_test_or_another_result_fails_the_report(report, monkeypatch, capsys, passed, on_gpu):
    work = report.Work("work", lambda device: lambda: on_gpu if device == "cuda" else 0.0, 0.1)
    monkeypatch.setattr(report, "workloads", lambda: [work])
    monkeypatch.setattr(report, "run_tests", lambda folder: ("", passed))
    with StandIn("cuda"):
        assert report.main() == 1
    assert ("**no**" in capsys.readouterr().out) == passed


def test_it_counts_the_tests_that_are_marked(report, tmp_path, monkeypatch):
    marked = "import pytest\n@pytest.mark.gpu\n@pytest.mark.parametrize('x', [0, 1, 2])\ndef test_a(x): assert x\n"
    (tmp_path / "test_some.py").write_text(f"{marked}def test_b(): assert 0\n")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they are slow to load
    assert report.run_tests(tmp_path) == ("GPU tests: 2 passed, 1 failed, 0 skipped.", False)
