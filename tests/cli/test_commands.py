import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import genbounds
from genbounds import catalog

SAMPLE = Path(__file__).parents[1] / "data" / "certificate_v1.json"
POINT = ["n=1000", "delta=0.05", "train_loss=0.02", "kl=5"]


def test_list(run):
    code, out, _ = run("list", "--json")
    rows = {row["id"]: row for row in json.loads(out)}
    assert (code, list(rows)) == (0, catalog.ids())
    assert rows["pac_bayes_kl"] == {
        "id": "pac_bayes_kl",
        "flavour": "PAC-Bayes",
        "inputs": ["n", "delta", "train_loss", "kl"],
        "status": "derived",
        "steps": len(catalog.get("pac_bayes_kl").fact.steps),
        "lemmas": ["donsker_varadhan", "markov", "maurer", "jensen"],
    }
    assert len(run("list")[1].splitlines()) == 1 + len(rows)


def test_show(run):
    assert "fixed before the data: Q(W), δ, λ" in run("show", "pac_bayes_catoni")[1]
    shown = json.loads(run("show", "pac_bayes_subgaussian", "--json")[1])
    assert "n - 1 > 0" in shown["conditions"]
    assert shown["steps"][-1]["statement"] == shown["statement"]


def test_eval(run):
    inputs = {"n": 1000, "delta": 0.05, "train_loss": 0.02, "kl": 5}
    value = catalog.get("pac_bayes_kl")(**inputs)
    printed = json.loads(run("eval", "pac_bayes_kl", *POINT, "--json")[1])
    assert printed == {"id": "pac_bayes_kl", "inputs": inputs, "value": value, "bounds": "L(ρ)", "total_delta": 0.05}
    assert repr(value) in run("eval", "pac_bayes_kl", "n=1e3", "delta=1/20", "train_loss=.02", "kl=5")[1]


def test_eval_reports_the_parameter_that_it_chose(run):
    printed = json.loads(run("eval", "pac_bayes_lambda", *POINT, "--json")[1])
    assert printed["value"] == catalog.get("pac_bayes_lambda")(**printed["inputs"])
    assert 0 < printed["inputs"]["lam"] < 2


@pytest.mark.parametrize("values", ["0.0,2.0", "[0, 2]"])
def test_eval_takes_lists(run, values):
    out = run("eval", "mi_samplewise", "train_loss=0", "sigma=1", f"mi_list={values}", "--json")[1]
    assert json.loads(out)["value"] == pytest.approx(1)


def test_an_infinite_value_stays_valid_json(run):
    out = run("eval", "cmi_average", "n=5", "train_loss=0", "cmi=inf", "--json")[1]
    assert json.loads(out, parse_constant=pytest.fail)["value"] == "inf"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "pac_bayes_lk"], "did you mean pac_bayes_kl"),
        (["eval", "pac_bayes_kl", *POINT[1:]], "missing input: n"),
        (["eval", "pac_bayes_kl", *POINT, "n=5"], "n is given twice"),
        (["eval", "pac_bayes_kl", "n"], "name=value"),
        (["eval", "pac_bayes_kl", "n=exit()"], "n is 'exit()'; it must be a number"),
        (["eval", "pac_bayes_kl", "n=1/0"], "it must be a number"),
        (["eval", "pac_bayes_kl", "n=30,000", *POINT[1:]], "n is '30,000'"),
        (["eval", "pac_bayes_kl", "n=0", *POINT[1:]], "n is 0"),
        (["eval", "pac_bayes_catoni", *POINT], "fixed before the data"),
        (["verify", "missing.json"], "cannot read missing.json"),
        (["certify", "--delta", "2"], "delta is 2"),
        (["certify", "--dataset", "cifar"], "cifar"),
        (["certify", "--prior-fraction", "1"], "prior_fraction"),
        (["certify", "--out", "missing/c.json"], "does not exist"),
        (["certify", "--dataset", "mnist", "--data-dir", "missing"], "missing"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, arguments, message):
    code, out, err = run(*arguments)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_verify(run, tmp_path):
    stored = json.loads(SAMPLE.read_text())
    code, out, _ = run("verify", SAMPLE, "--json")
    assert (code, json.loads(out)) == (0, {"valid": True, "value": pytest.approx(stored["value"])})
    (tmp_path / "c.json").write_text(json.dumps(stored | {"value": stored["value"] / 2}))
    code, out, _ = run("verify", tmp_path / "c.json", "--json")
    assert (code, json.loads(out)["valid"]) == (1, False)


def test_certify_prints_and_saves_one_object(run, tmp_path):
    code, out, _ = run("certify", "--json", "--out", tmp_path / "c.json")
    printed = json.loads(out)
    assert (code, printed) == (0, json.loads((tmp_path / "c.json").read_text()))
    assert printed["train_loss"] < printed["value"] < 0.10
    assert {"value", "delta", "n", "kl", "train_loss", "baseline", "test_error"} <= set(printed)
    assert run("verify", tmp_path / "c.json")[0] == 0


def test_an_ascii_terminal_is_no_error():
    command = [sys.executable, "-m", "genbounds.cli", "show", "mi_average"]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (result.returncode, b"donsker_varadhan" in result.stdout) == (0, True)


def test_verify_says_when_the_test_data_contradicts_a_certificate(run):
    contradicted = SAMPLE.with_name("certificate_v1_contradicted.json")
    code, out, _ = run("verify", contradicted, "--json")
    message = json.loads(out)["contradiction"]
    assert code == 0
    assert message in " ".join(run("verify", contradicted)[1].split())


def test_verify_prints_json_for_a_kernel_machine(run):
    code, out, _ = run("verify", SAMPLE.with_name("svm_certificate_v1.json"), "--json")
    assert (code, list(json.loads(out))) == (0, ["valid", "value"])


def test_the_version(run):
    assert run("--version") == (0, f"genbounds {genbounds.__version__}\n", "")


def test_evaluating_loads_no_library_that_it_does_not_use():
    program = """
import sys
from genbounds import cli
try:
    cli.main(["eval", "pac_bayes_kl", "n=1000", "delta=0.05", "train_loss=0.02", "kl=5"])
except SystemExit as end:
    assert end.code == 0
print(*{"charset_normalizer", "matplotlib", "networkx", "rich", "sklearn", "torch"} & set(sys.modules), end=".")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout.splitlines()[-1] == b"."
