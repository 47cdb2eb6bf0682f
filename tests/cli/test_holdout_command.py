import json

import pytest
from scipy import stats

from genbounds import catalog, certify_losses

PAIRS = ("--label", "y", "--prediction", "guess")


@pytest.fixture
def holdout(run, tmp_path):
    def command(text, *arguments):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        status, printed, notes = run("holdout", tmp_path / "t.csv", "--json", *arguments)
        return (json.loads(printed) if status == 0 else status), notes

    return command


def test_predictions_get_clopper_pearson_and_the_file_verifies(holdout, run, tmp_path):
    rows = "y,guess\n" + "cat,cat\ndog,dog\n" * 45 + "cat,dog\n" * 10
    found, notes = holdout(rows, *PAIRS, "--delta", 0.1, "--model", "a tree", "--out", tmp_path / "c.json")
    assert (found["value"], notes) == (pytest.approx(stats.beta.ppf(0.9, 11, 90)), "")
    assert found["details"] == {"loss": "error", "model": "a tree", "data": "t.csv"}
    status, printed, _ = run("verify", tmp_path / "c.json")
    assert (status, "a tree" in printed) == (0, True)


def test_a_loss_is_in_its_own_units_with_groups_and_subgroups(holdout, tmp_path):
    losses, patients, sites = [j % 7 / 2 - 1 for j in range(60)], [j // 3 for j in range(60)], ["n", "s"] * 30
    rows = [f"{p};{s};{x}".replace(".", ",") for p, s, x in zip(patients, sites, losses, strict=True)]
    flags = "--loss", "Regret", "--range", -1, 4, "--group", "patient", "--by", 2, "--unit", "days"
    holdout("\n".join(["patient;site;regret", *rows]), *flags, "--out", tmp_path / "c.json")
    expected = certify_losses(losses, 0.05, (-1, 4), patients, sites, "regret", unit="days", data="t.csv")
    assert catalog.load(tmp_path / "c.json") == expected


@pytest.mark.parametrize(
    ("cells", "flags", "zero_one", "note"),
    [("0 1", (), False, "--zero-one gives"), ("0 1", ("--zero-one",), True, ""), ("FALSE True", (), True, "True for")],
)
def test_only_a_declaration_or_truth_values_make_a_loss_zero_one(holdout, cells, flags, zero_one, note):
    right, wrong = cells.split()
    found, notes = holdout("\n".join(["wrong", *[right] * 8, wrong, wrong]), "--loss", "wrong", *flags)
    assert (found["zero_one"], found["train_loss"], note in notes) == (zero_one, 0.2, True)


@pytest.mark.parametrize(
    ("label", "guess", "errors", "note"),
    [
        ("1", "1.0", 0, "'1' and '1.0' are read as the same"),
        ("1", "1.000000000000000000e+00", 0, "read as the same"),
        ("TRUE", "1", 0, "read as the same"),
        ("A", "a", 1, "'A' and 'a' are read as different"),
        ("01", "1", 1, "such as '1', count as errors: 1 rows"),
        ("9007199254740993", "9007199254740992", 1, "count as errors"),
        ("1", "", 1, "such as '', count as errors"),
        (".", ".", 0, ""),
    ],
)
def test_two_spellings_are_never_joined_or_kept_apart_in_silence(holdout, label, guess, errors, note):
    found, notes = holdout(f"y,guess,row\n{label},{guess},1\n0,0,2\n0,0,3\n0,0,4\n", *PAIRS)
    assert (found["train_loss"], note in notes) == (errors / 4, True)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("y,guess\n1,1\n", (), "give either"),
        ("y,guess\n1,1\n", ("--label", "y"), "give either"),
        ("y,guess\n1,1\n", (*PAIRS, "--loss", "y"), "give either"),
        ("y,guess\n1,1\n", (*PAIRS, "--range", 0, 2), "for a regression"),
        ("y,guess\n1,1\n", ("--label", "y", "--prediction", 1), "both name column 1"),
        ("y,guess\n1,1\n", (*PAIRS, "--by", "gues"), "did you mean 'guess'"),
        ("y,guess\n1,1\nNaN,NaN\n", PAIRS, "row 3, column 1 ('y'): the cell is missing"),
        ("y,guess\n1,1\n0,0.13\n", PAIRS, "row 3, column 2 ('guess'): the cell '0.13' is no label"),
        ("y,guess\ncat,0\ndog,1\n", PAIRS, "no prediction is one of the labels"),
        ("y,guess,p\n1,1,a\n0,1,\n1,1,b\n", (*PAIRS, "--group", "p"), "row 3, column 3 ('p'): the cell is missing"),
        ("x\n0.5\n1.5\n", ("--loss", "x"), "row 3, column 1 ('x'): the cell '1.5' is outside 0 to 1; give all"),
        ("x\n0.5\n1\n", ("--loss", "x", "--zero-one"), "'0.5' is neither 0 nor 1"),
        ("x\n0.5\nnan\n0.2\n", ("--loss", "x"), "row 3, column 1 ('x'): the cell is missing"),
        ("x\n0.5\n", ("--loss", "x", "--range", 1, 0), "low below high"),
        ("x\n0.5\n", ("--loss", "x", "--delta", 5), "--delta must be in"),
    ],
)
def test_bad_input_ends_with_one_message(holdout, text, flags, message):
    status, notes = holdout(text, *flags)
    assert status == 2
    assert message in notes


def test_it_does_not_write_over_its_table(holdout, tmp_path):
    assert "different files" in holdout("x\n0.5\n", "--loss", "x", "--out", tmp_path / "t.csv")[1]


@pytest.mark.parametrize(
    "text", ['loss\n0.1\n0.2\n""\n', "loss\n0.1\n0.2\n\n0.4\n", "loss,time\n0.1,3\n0.2,5\n,\n0.4,1\n"]
)
def test_a_missing_loss_is_not_passed_over_as_a_blank_row(holdout, text):
    status, message = holdout(text, "--loss", "loss")
    assert (isinstance(status, int), "empty in row 4" in message) == (True, True)


@pytest.mark.parametrize("text", ["\nloss\n0.1\n0.2\n\n\n", ",\nloss,time\n0.1,3\n\n# a remark,\n0.2,5\n"])
def test_blank_lines_and_comments_that_can_be_no_example_are_passed_over(holdout, text):
    assert holdout(text, "--loss", "loss")[0]["n"] == 2


def test_a_missing_prediction_is_not_passed_over_as_a_comment(holdout):
    text = "y,guess\n#cat,#cat\n#dog,\n#dog,#dog\n"
    assert "a comment or an example in row 3" in holdout(text, *PAIRS)[1]
    assert holdout(text, *PAIRS, "--keep-row", 3)[0]["train_loss"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("below", ["", "Zoe,0\n"])
def test_an_example_that_reads_as_a_summary_is_not_dropped(holdout, below):
    rows = "name,loss\n" + "".join(f"p{j},{int(j < 2)}\n" for j in range(20))
    status, message = holdout(f"{rows}Max,1\n{below}", "--loss", "loss")
    assert (status, "a summary or an example in row 22" in message) == (2, True)
    assert holdout(f"{rows}Max,1\n{below}", "--loss", "loss", "--keep-row", 22)[0]["n"] == 21 + bool(below)
    assert holdout(f"{rows}Total,2\n", "--loss", "loss")[0]["n"] == 20
