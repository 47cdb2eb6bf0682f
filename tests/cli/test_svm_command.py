import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from genbounds import cli, svm

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=60)
X = (RNG.normal(size=(60, 2)) + 2 * Y[:, None]).round(2)
ROWS = [f"{a},{b},{['ham', 'spam'][label]}" for (a, b), label in zip(X, Y, strict=True)]
SMALL = ["-C", 1, "--width", 1]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(lines, *arguments):
        Path("$t_$.csv").write_text("\n".join(lines), encoding="utf-8")
        with pytest.raises(SystemExit) as end:
            cli.main(["svm", "$t_$.csv", *map(str, arguments)])
        return end.value.code, *capsys.readouterr()

    return command


def test_the_command_prints_saves_and_draws_the_librarys_certificate(run):
    code, out, _ = run(
        ["a,b,kind", *ROWS], "--json", "--delta", 0.01, "--out", "c.json", "--plot", "p.png", "--folds", 2
    )
    printed, cert = json.loads(out), svm.select((X, Y), delta=0.01)
    assert code == 0
    assert printed.pop("cross_validation")["fits"] == 24
    assert printed == json.loads(json.dumps(cert.to_dict()))
    assert svm.load("c.json") == cert
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert (printed["delta"], printed["n"], printed["ledger"][0]["delta"]) == (0.01, 30, 0.01)


def test_the_text_says_what_is_bounded_and_what_is_cited(run):
    code, out, err = run(["a,b,kind", *ROWS], *SMALL, "--prior-fraction", 0)
    assert code == 0
    assert all(words in out for words in ("Gibbs risk ≤", "deterministic", "cited, not proved", "scaling was fitted"))
    assert "column 3 ('kind')" in err


def test_columns_and_labels_can_be_chosen(run):
    expected = svm.select((X, Y), C=1, widths=1).value
    names = [("Eggs", "ham ")[j % 2] if label == 0 else ("SPAM", "spam")[j % 2] for j, label in enumerate(Y)]
    rows = [f"{j},{name},{a},{b},fine" for j, (name, (a, b)) in enumerate(zip(names, X, strict=True))]
    options = ["--label", "kind", "--positive", "spam", "--drop", "5", "--json", *SMALL]
    code, out, err = run([",kind,a,b,note", *rows], *options)
    assert (code, json.loads(out)["value"]) == (0, expected)
    assert "numbers the rows" in err


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("id", lambda j: 10000 + 7 * j),
        ("PatientId", lambda j: f"P{j // 3}"),
        ("Unnamed: 0", lambda j: j * j % 127),
        ("", lambda j: j % 30),
        ("", lambda j: f"row{j}"),
        ("Sample No.", lambda j: j * j % 127),
        ("stamp", lambda j: 900000 - j * j),
        ("shuffled", lambda j: f"{7 * j % 60}.0"),
    ],
)
def test_an_id_is_left_out_with_a_note(run, name, cell):
    rows = [f"{cell(j)},{row}" for j, row in enumerate(ROWS)]
    _, out, err = run([f"{name},a,b,kind", *rows], "--json", *SMALL)
    assert json.loads(out)["value"] == svm.select((X, Y), C=1, widths=1).value
    assert name in err
    assert "left out; if it is a feature, give --keep 1" in err


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("id", np.arange(60), ["--keep", "id"]),
        ("index", np.arange(60) / 7, []),
        ("age", np.arange(60) // 2, []),
        ("has_id", np.arange(60) % 2, []),
        ("sex_F", np.arange(60) % 3 == 0, []),
    ],
)
def test_a_feature_is_kept(run, name, values, options):
    rows = [f"{x},{row}" for x, row in zip(values, ROWS, strict=True)]
    _, out, err = run([f"{name},a,b,kind", *rows], "--json", *SMALL, *options)
    assert json.loads(out)["value"] == svm.select((np.column_stack([values, X]), Y), C=1, widths=1).value
    assert "left out" not in err


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_row_of_sums_is_no_example(run, label):
    sums = f"{X[:, 0].sum():.2f},{X[:, 1].sum():.2f},{label}"
    _, out, err = run(["a,b,kind", *ROWS, sums], "--positive", "spam", "--json", *SMALL)
    assert json.loads(out)["value"] == svm.select((X, Y), C=1, widths=1).value
    assert "left out: row 62" in err


@pytest.mark.parametrize("name", ["average", "total"])
def test_a_class_may_be_named_like_a_summary(run, name):
    rows = sorted((row.replace("spam", name) for row in ROWS), key=lambda row: row.endswith(name))
    assert "60 rows, 2 features" in run(["a,b,kind", *rows], *SMALL)[2]


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        (["1,,ham"], [], "row 62, column 2 ('b'): the cell is missing"),
        (["1,x,ham"], [], "row 62, column 2 ('b'): the cell 'x' is not"),
        (["1,2,NA"], [], "row 62, column 3 ('kind'): the cell is missing"),
        (["1,2,hma"], [], "'hma' (1, from row 62)"),
        (['1,2,"ham', "1,2,ham"], ["--positive", "spam"], "quotation mark"),
        ([], ["--label", "knd"], "did you mean 'kind'"),
        ([], ["--label", "a"], "must have two labels"),
        ([], ["--positive", "eggs"], "has no label 'eggs'"),
        ([], ["--delta", 2], "delta must be in (0, 1)"),
        ([], ["--out", "$t_$.csv"], "different files"),
        ([], ["--out", "no/c.json"], "does not exist"),
        ([], ["--plot", "p.doc"], "must end in"),
        (ROWS * 230, [], "13,860 examples need 4.29 GiB"),
    ],
)
def test_bad_input_ends_with_one_message_before_the_work(run, extra, options, message):
    code, out, err = run(["a,b,kind", *ROWS, *extra], *options)
    assert (code, out) == (2, "")
    assert message in err
    assert "training" not in err


def test_a_small_version_of_the_slides_table(tmp_path, capsys):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "svm_table.py"))
    waves, classes = benchmark["waveform"](6000)
    np.testing.assert_allclose(waves[classes == 0].mean(0)[[0, 6, 10, 14, 20]], [0, 1, 4, 4, 0], atol=0.12)
    options = ["--data", "waveform", "--rows", "250", "--splits", "1", "--ten-fold-splits", "0", "--json"]
    benchmark["main"]([str(tmp_path), *options, "--plot", str(tmp_path / "t.png")])
    found = json.loads(capsys.readouterr().out)["waveform"]
    assert (
        found["prior on half, test error"] < found["prior on half, Gibbs bound"] < found["no learnt prior, Gibbs bound"]
    )
    assert (tmp_path / "t.png").exists()


def test_verify_takes_a_kernel_machines_certificate(capsys):
    sample = Path(__file__).parents[1] / "data" / "svm_certificate_v1.json"
    with pytest.raises(SystemExit) as end:
        cli.main(["verify", str(sample)])
    assert end.value.code == 0
    assert "valid, given its measurements: Gibbs risk ≤" in capsys.readouterr().out


COLOURS = ["red", "green", "none"]
OF_COLOURS = [f"{a},{COLOURS[j % 3]},{'spam' if j % 3 else 'ham'}" for j, a in enumerate(X[:, 0])]


def stored(run, lines, *options):
    code, out, err = run(lines, "--json", *SMALL, *options)
    assert code == 0, err
    return json.loads(out), err


def test_a_column_of_words_is_read_as_indicators_that_are_not_standardised(run):
    printed, notes = stored(run, ["a,colour,kind", *OF_COLOURS])
    x, y = np.column_stack([X[:, 0], np.eye(3)[np.arange(60) % 3]]), np.arange(60) % 3 > 0
    assert printed["value"] == svm.select((x, y), C=1, widths=1, indicators=[1, 2, 3]).value
    assert printed["value"] != svm.select((x, y), C=1, widths=1).value
    assert "column 2 ('colour') is categorical, with 3 values" in notes


def test_codes_and_spellings_of_the_same_categories_give_the_same_certificate(run):
    plain, _ = stored(run, ["a,colour,kind", *OF_COLOURS])
    shouted = [row.replace("red", " RED ") if j % 2 else row for j, row in enumerate(OF_COLOURS)]
    coded = [row.replace("red", "7").replace("green", "NA").replace("none", "30") for row in OF_COLOURS]
    assert stored(run, ["a,colour,kind", *shouted])[0] == plain
    assert stored(run, ["a,colour,kind", *coded], "--categorical", "colour")[0] == plain


@pytest.mark.parametrize("scaling", ["standard", "log", "none"])
def test_a_category_that_does_not_occur_changes_nothing(scaling):
    x = np.column_stack([X, np.eye(4)[np.arange(60) % 3]])
    options = {"C": 1, "widths": 1, "scaling": scaling}
    with_it = svm.select((x, Y), indicators=range(2, 6), **options)
    assert with_it.value == pytest.approx(svm.select((x[:, :5], Y), indicators=range(2, 5), **options).value, rel=1e-9)


def test_skipped_rows_are_reported_and_narrow_the_claim(run):
    complete, _ = stored(run, ["a,colour,kind", *OF_COLOURS])
    gaps = [",red,ham", "1,?,ham", "1,red,", "NaN,green,spam"]
    printed, notes = stored(run, ["a,colour,kind", *OF_COLOURS[:9], *gaps, *OF_COLOURS[9:]], "--skip-missing")
    assert printed["value"] == complete["value"]
    assert "no missing cell" in printed["assumptions"][0]
    assert "4 of 64: row 11, 12, 13, 14; column 1 ('a') lacks the most, 2" in notes


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([*OF_COLOURS, "1,,ham"], [], "--skip-missing, or make it a category with --categorical 2"),
        ([*OF_COLOURS, "1,3,ham"], [], "'red' is not a number; correct it, or give --categorical 2"),
        ([f"1,day {j},{row.rpartition(',')[2]}" for j, row in enumerate(ROWS)], [], "60 values are too many"),
        ([f"{j % 7},,{j % 2}" for j in range(60)], ["--skip-missing"], "every row"),
        (OF_COLOURS, ["--categorical", "kind"], "holds the labels"),
        (OF_COLOURS, ["--categorical", "a", "--drop", "a"], "both --drop and --categorical"),
        ([f"1,c{j},{j % 2}" for j in range(2001)], ["--categorical", "colour"], "the limit is 2,000"),
    ],
)
def test_a_doubtful_column_is_refused_with_a_way_on(run, lines, options, message):
    code, out, err = run(["a,colour,kind", *lines], *options)
    assert (code, out) == (2, "")
    assert message in err


def test_the_claim_says_that_a_gap_in_a_declared_column_is_not_skipped(run):
    rows = ["a,colour,kind", *OF_COLOURS, "1,,ham"]
    printed, notes = stored(run, rows, "--skip-missing", "--categorical", "colour")
    assert "61 rows" in notes
    assert "that --categorical names, does not count" in printed["assumptions"][0]
