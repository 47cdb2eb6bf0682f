import csv
import io
import json

import pytest

from genbounds import catalog
from genbounds.cli import batch
from genbounds.cli.tables.cells import neutralised

POINT = ["n=1000", "delta=0.05", "train_loss=0.02", "kl=5"]
TABLE = "model,n,train_loss,kl\nsmall,1000,0.02,5.5\nlarge,30000,0.125,80\n"


@pytest.fixture
def table(run, tmp_path):
    def evaluate(content, *arguments, id="pac_bayes_kl"):
        (tmp_path / "runs.csv").write_text(content, encoding="utf-8")
        return run("eval", id, "--table", tmp_path / "runs.csv", *arguments)

    return evaluate


def rows(written):
    return list(csv.DictReader(io.StringIO(written)))


def test_compare_prints_each_bound_as_eval_does(run):
    found = json.loads(run("compare", *POINT, "--json")[1])
    ranking = {row["id"]: row for row in found["groups"][0]["ranking"]}
    for id in "pac_bayes_kl", "pac_bayes_lambda":
        assert ranking[id] == json.loads(run("eval", id, *POINT, "--json")[1])
    assert {"id": "occam_kl", "lacks": ["code_bits"]} in found["rest"]
    assert "union bound" in found["warning"]


def test_the_options_of_compare(run):
    code, out, _ = run("compare", "n=100", "errors=7", "--loss", "zero-one", "--fixed-hypothesis", "--union", "--brief")
    assert code == 0
    assert "each):\n  clopper_pearson" in out
    assert "delta was not given, so it is 0.05." in out
    assert "lack" not in out


def test_solve(run):
    arguments = ["solve", "pac_bayes_kl", "n", "delta=0.05", "train_loss=0.02", "kl=80"]
    assert run(*arguments, "target=1/20")[1].startswith("n = 7259 is the least value that attains 0.05:\nL(ρ) ≤ 0.0499")
    found = json.loads(run(*arguments, "--target", "0.05", "--json")[1])
    assert (found["solution"], found["inputs"]["n"], found["extreme"]) == (7259, 7259, "least")
    assert found["value"] <= found["target"]
    assert "fixed before the data" in run("solve", "single_function", "delta", "target=0.1", "n=99", "train_loss=0")[1]
    assert "caution" not in found
    fixed = run("solve", "pac_bayes_catoni", "lam", "target=0.1", *POINT, "--extreme", "least", "--json")[1]
    assert json.loads(fixed)["caution"].startswith("lam must be fixed before the data")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare"], "give the inputs"),
        (["compare", "n=10", "trian_loss=0"], "did you mean train_loss?"),
        (["compare", "n=__import__('os')"], "must be a number"),
        (["compare", "n=10", "loss=zero-one"], "write it as --loss"),
        (["compare", "n=10", "--assume", "svm_margn"], "did you mean svm_margin"),
        (["solve", "pac_bayes_k", "n", "--target", "1"], "did you mean pac_bayes_kl"),
        (["solve", "pac_bayes_kl", *POINT], "name the input to solve for"),
        (["solve", "pac_bayes_kl", "n", *POINT[1:]], "--target"),
        (["solve", "pac_bayes_kl", "n", "--target", "0.01", *POINT[1:]], "no value of n"),
        (["eval", "pac_bayes_kl", *POINT, "--out", "x.csv"], "need --table"),
    ],
)
def test_bad_arguments(run, arguments, message):
    code, out, error = run(*arguments)
    assert (code, out) == (2, "")
    assert message in error


def test_a_table_gets_the_tuned_parameters_and_the_value(table):
    code, out, _ = table(TABLE, "delta=0.05", id="pac_bayes_lambda")
    expected = catalog.get("pac_bayes_lambda")(n=[1000, 30000], delta=0.05, train_loss=[0.02, 0.125], kl=[5.5, 80])
    assert (code, out.splitlines()[0]) == (0, "model,n,train_loss,kl,lam,value,total_delta")
    assert [(row["model"], float(row["value"])) for row in rows(out)] == [
        *zip(["small", "large"], expected, strict=True)
    ]


def test_a_table_as_a_spreadsheet_saves_it(table):
    saved = "\ufeffRuns\r\nmodel;N;Train loss;KL\r\nsmall;1 000;2%;5,5\r\nlarge;30000;0,125;80\r\n"
    assert table(saved, "delta=0.05")[1].splitlines()[1:] == table(TABLE, "delta=0.05")[1].splitlines()[1:]


def test_a_table_as_json_and_to_a_file(table, run, tmp_path):
    single = json.loads(run("eval", "pac_bayes_kl", "n=1000", "delta=0.05", "train_loss=0.02", "kl=5.5", "--json")[1])
    assert json.loads(table(TABLE, "delta=0.05", "--json")[1])[0] == single | {"value": pytest.approx(single["value"])}
    assert table(TABLE, "delta=0.05", "--out", tmp_path / "out.csv")[:2] == (0, "")
    again = table((tmp_path / "out.csv").read_text(), "delta=0.01")[1]
    assert again.splitlines()[0] == "model,n,train_loss,kl,value,total_delta,value_,total_delta_"
    assert "different files" in table(TABLE, "delta=0.05", "--out", tmp_path / "runs.csv")[2]


def test_lists_in_cells(table):
    out = table('train_loss,mi_list\n0.1,"[0.02, 0.08]"\n0.2,[0.5]\n', "sigma=1", id="mi_samplewise")[1]
    assert [float(row["value"]) for row in rows(out)] == pytest.approx([0.4, 1.2])
    assert "row 2, column 2" in table('train_loss,mi_list\n0.1,"0,5"\n', "sigma=1", id="mi_samplewise")[2]


def test_text_never_becomes_a_formula(table):
    out = table('=name,n,change\n"=HYPERLINK(""x"")",100,-3.5\n@a,200,-1+2\n', *POINT[1:])[1]
    assert [(row["'=name"], row["change"]) for row in rows(out)] == [('\'=HYPERLINK("x")', "-3.5"), ("'@a", "'-1+2")]


@pytest.mark.parametrize("cell", ["=1", "+A1", "-A1", "@a", "\t=1", "\ta", " =1", '"=1', "＝1", "-", "-1-1"])
def test_what_is_neutralised(cell):
    assert neutralised(cell).startswith("'")


def test_what_is_not_neutralised_and_what_another_delimiter_would_split():
    harmless = ["-3.5", "-1e-3", "+7", "-0,5", "-5%", "a=b", "a-b", ""]
    assert list(map(neutralised, harmless)) == harmless
    assert [neutralised(cell) for cell in ("a;=1", "a\r=1", "\ra")] == ["a;'=1", "a\n'=1", "'\na"]


@pytest.mark.parametrize(
    ("id", "content", "constants", "message"),
    [
        (
            "pac_bayes_kl",
            TABLE + "x,10,1.5,1\n",
            [],
            "row 4, column 3 ('train_loss'): the cell is '1.5'; it must be in",
        ),
        ("pac_bayes_kl", TABLE + "x,10.5,0,1\n", [], "row 4, column 2 ('n')"),
        ("pac_bayes_kl", TABLE + "x,10,0,=1+1\n", [], "row 4, column 4 ('kl')"),
        ("pac_bayes_kl", TABLE.replace("train_loss", "trainloss"), [], "is it the column 'trainloss'?"),
        ("pac_bayes_kl", TABLE.replace("model", "kl"), [], "2 columns called 'kl'"),
        ("pac_bayes_kl", TABLE, ["n=5"], "n is given twice"),
        ("pac_bayes_kl", "n,kl\n5,1\n6,1\n", ["train_loss=0.1,0.2"], "train_loss has several values"),
        ("pac_bayes_kl", "10,0,1\n20,0,1\n", [], "has no header"),
        ("holdout_pac_bayes_kl", TABLE + "x,10,0,1\n", ["n_prior=50"], "row 4: the bound needs"),
        ("interpolating_pac_bayes", TABLE, [], "row 2, column 3 ('train_loss')"),
        ("pac_bayes_kl", "n,n_prior,train_loss,kl\n1000,900,0.02,5\n", [], "pac_bayes_kl has no n_prior"),
        ("mi_legendre", TABLE, [], "symbolic"),
    ],
)
def test_a_bad_table_writes_nothing(table, tmp_path, id, content, constants, message):
    code, out, error = table(content, "delta=0.05", *constants, "--out", tmp_path / "out.csv", id=id)
    assert (code, out, (tmp_path / "out.csv").exists()) == (2, "", False)
    assert message in error


def test_the_limit_on_rows(table, monkeypatch):
    monkeypatch.setattr(batch, "MOST_ROWS", 1)
    assert "has 2 rows, and the limit is 1" in table(TABLE, "delta=0.05")[2]
