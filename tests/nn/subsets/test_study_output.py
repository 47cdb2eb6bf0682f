import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from genbounds.cli import main
from genbounds.nn.subsets import Study, presets
from genbounds.nn.subsets.plots import draw

SAMPLE = Path(__file__).parents[2] / "data" / "subsets_study_v1.json"


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["subsets", *arguments])
    return stop.value.code


def test_the_command_prints_a_study_and_saves_it_with_its_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("genbounds.nn.subsets.networks._WIDTH", 32)
    assert run("--dataset", "digits", "--steps", "150", "--json", "--out", "a.json") == 0
    output = capsys.readouterr()
    printed = json.loads(output.out)
    assert printed == Study.load("a.json").to_dict()
    assert printed["value"] < 1 < printed["rows"][0]["vc"]
    assert "Training: n = 750" in output.err
    assert Path("subsets-digits-mlp-time.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("over", "wanted"),
    [
        ("time", ((50, 100, 200, 400, 800), None, 0)),
        ("size", (400, [30, 75, 187, 750], 0)),
        ("labels", (400, None, (0, 0.25, 0.5, 0.75, 1))),
    ],
)
def test_over_sets_the_defaults(over, wanted, monkeypatch):
    monkeypatch.setattr(presets, "study", lambda model, data, **given: given)
    given = presets.study_dataset("digits", "mlp", over)
    assert (given["steps"], given["n"], given["random_labels"]) == wanted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--network", "lenet5"], "28 × 28"),
        (["--network", "vgg"], "mlp, lenet5"),
        (["--over", "epochs"], "time, size, labels"),
        (["--n", "751"], "needs 1502 examples"),
        (["--plot", "plot.txt"], ".png, .pdf or .svg"),
        (["--plot", "missing/plot.png"], "does not exist"),
        (["--plot", "a.png", "--out", "a.png"], "different files"),
    ],
)
def test_bad_input_stops_before_any_training(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("--dataset", "digits", *arguments) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert "Training" not in output.err
    assert not output.out
    assert not list(tmp_path.iterdir())


def test_a_study_of_version_1_loads_and_prints_its_bounds_rounded_up():
    study = Study.load(SAMPLE)
    stored = study.to_dict()
    assert stored == json.loads(SAMPLE.read_text()) | {"version": 2, "derivations": stored["derivations"]}
    printed = float(str(study).split("at most ")[1].split()[0])
    assert study.value <= printed < study.value + 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(format="other"), "not a saved"),
        (lambda data: data.update(version=3), "version 3"),
        (lambda data: data.update(rows=[]), "no rows"),
        (lambda data: data["rows"][0].pop("pac_bayes"), "lacks the field 'pac_bayes'"),
        (lambda data: data["rows"][0]["single_draw"].update(slow="0.1"), "slow must be a number"),
        (lambda data: data["rows"][1].update(n=-750), r"rows\[1\].n must be at least 1, got -750"),
        (lambda data: data["rows"][0].update(steps=2.5), "steps must be an integer"),
        (lambda data: data["rows"][0].update(test_loss=1.5), r"test_loss must be in \[0, 1\]"),
        (lambda data: data["rows"][0].update(vc="many"), "vc must be a number"),
        (lambda data: data["rows"][0].update(prior_std=0), "prior_std must be in"),
        (lambda data: data["rows"][0].update(extra=1), "unknown field 'extra'"),
        (lambda data: data["rows"][0]["pac_bayes"].update(population=float("nan")), "pac_bayes.population must be in"),
        (lambda data: data["rows"][0]["pac_bayes"].update(divergence=-1), "pac_bayes.divergence must be in"),
        (lambda data: data["rows"][0]["single_draw"].update(fast=10**400), "fast must be in"),
        (lambda data: data["rows"][0]["single_draw"].pop("lam"), "single_draw lacks the field 'lam'"),
        (lambda data: data.update(rows=[3]), r"rows\[0\] must have named fields"),
        (lambda data: data.update(delta=1), "delta must be in"),
        (lambda data: data.update(delta="0.05"), "delta must be a number"),
        (lambda data: data.update(settings=[]), "the field settings cannot be"),
    ],
)
def test_a_damaged_file_is_named(change, message, tmp_path):
    data = json.loads(SAMPLE.read_text())
    change(data)
    (tmp_path / "study.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match=message):
        Study.load(tmp_path / "study.json")


def test_a_truncated_file_is_named(tmp_path):
    (tmp_path / "study.json").write_bytes(SAMPLE.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"study\.json is not valid JSON"):
        Study.load(tmp_path / "study.json")


def test_a_plot_over_n_shows_each_training_at_its_best_and_keeps_the_title_as_text(tmp_path):
    study = Study.load(SAMPLE)
    study = replace(study, rows=(*study.rows, *(replace(row, n=5000) for row in study.rows)))
    bound = draw(study.rows, study.delta, "").axes[1].lines[0]
    assert bound.get_xydata().tolist() == [[n, study.best.single_draw.population] for n in (750, 5000)]
    study.plot(tmp_path / "plot.SVG", title=r"$\broken{$")
    assert "broken" in (tmp_path / "plot.SVG").read_text(encoding="utf-8")


def test_a_pickled_study_of_the_first_release_has_a_certificate():
    study = pickle.loads(SAMPLE.with_name("subsets_study_0_1_0.pickle").read_bytes())
    assert len(study.certificate.parts) == 2 * len(study.rows) == 6
