"""No row of a table is padded, swallowed or shifted in silence."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genbounds import catalog
from genbounds.cli.tables import rows
from genbounds.cli.tables.reading import read_table

RUNS = "run,n,kl\na,30000,80\nb,500,3.5\n"
BOTH = [(30000, 80), (500, 3.5)]


@pytest.fixture
def evaluate(run, tmp_path):
    def command(content, *options):
        (path := tmp_path / "runs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        code, out, err = run("eval", "pac_bayes_kl", "delta=0.05", "train_loss=0.02", "--table", path, *options)
        return code, list(csv.DictReader(io.StringIO(out))), err

    return command


def inputs(found):
    return [(float(row["n"]), float(row["kl"])) for row in found]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize(
    ("mark", "above"), [("# ", ""), ("#", ""), ("# ", "seed 7 lr 0.1\n"), ("# ", "kl n steps epoch\n"), ("#", "a b\n")]
)
def test_a_header_as_numpy_writes_it(evaluate, delimiter, above, mark):
    header = above + delimiter.join(["n", "steps", "kl", "epoch"])
    text = io.StringIO()
    np.savetxt(text, [[1000, 30000, 80, 3]], delimiter=delimiter, header=header, footer="the end", comments=mark)
    _, found, _ = evaluate(text.getvalue())
    assert inputs(found) == [(1000, 80)]
    assert float(found[0]["value"]) == pytest.approx(0.138, abs=5e-4)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("#,n,kl\n1,30000,80\n2,500,3.5\n", ""),
        ("# run,n,kl,note\na,30000,80,\nb,500,3.5,\n", ""),
        ("Trial 3, final\nnote,n,kl,lr,tag,x\n,30000,80,,a,1\n,500,3.5,,b,1\n", "passed over: row 1"),
        ("run,n,kl\n#1,30000,80\n#2,500,3.5\n", ""),
        ("# n kl\n1 30000 80\n2 500 3.5\n", "name of column 1"),
        ("n kl\n30000 80\n# 2 more runs\n500 3.5\n", "passed over: row 3"),
        ("n kl\n0 30000 80\n1 500 3.5\n", "one name short"),
        ("n,kl,note\n30000,80,ok\n500,3.5\n", "taken as empty: row 3"),
        ('n,kl,note\n30000,80,"two\nlines, 3"\n500,3.5,ok\n', "row 2 is the first with a quoted cell"),
        ('n,kl,note\n30000,80,ok\n500,3.5,"ok\n', "row 3 leaves a quotation mark open"),
        (RUNS + "\nSource: our runs\n", "below the table is passed over: row 5"),
        (RUNS + "Total,30500,83.5\n", "left out: row 4 ('total')"),
        (RUNS + "TOTAL:,99,1\n", "left out: row 4"),
        (RUNS + "Total,30500\n", "left out: row 4"),
        (RUNS + "Mean,15250,41.8\nStd,20860,54.09\n", "row 4 ('mean'), 5 ('std')"),
        (RUNS + "Sum of 2 runs,30500,83.5\n", "left out: row 4"),
        (RUNS + ",30500,83.5\n", "left out: row 4"),
        (RUNS.replace("a,", "Total,30500,83.5\na,"), "left out: row 2"),
        ("run,n,kl\na,30000,80\nSubtotal,30000,80\nb,500,3.5\nSubtotal,500,3.5\n", "row 3 ('subtotal'), 5"),
        ("net,seed,n,kl\nx,0,30000,80\nx,1,500,3.5\nx,mean,15250,41.75\n", "left out: row 4"),
        ("pooling,n,kl\nmax,30000,80\nmean,500,3.5\nTotal,30500,83.5\n", "left out: row 4"),
        ("pooling,n,kl\nnone,30000,80\nmean,500,3.5\n", "but kept"),
        ("loss,n,kl\ntotal,30000,80\npartial,500,3.5\n", "but kept"),
    ],
)
def test_the_rows_that_are_data_and_a_note_on_the_rest(evaluate, content, note):
    code, found, err = evaluate(content)
    assert (code, inputs(found)) == (0, BOTH)
    assert note in err if note else not err


def test_sums_without_a_label_need_three_rows(evaluate):
    assert len(evaluate("n,kl\n1000,1\n2000,2\n3000,3\n")[1]) == 3
    assert len(evaluate("n,kl\n1000,1\n2000,2\n4000,5\n7000,8\n")[1]) == 3


def test_a_run_among_the_data_is_not_lost_to_a_coincidence(evaluate):
    assert len(evaluate("seed,run,n,kl\n1,a,100,5\n2,mean,200,1\n3,b,300,9\n")[1]) == 3


def test_a_row_can_be_kept(evaluate):
    assert inputs(evaluate(RUNS + "Total,30500,83.5\n", "--keep-row", 4)[1]) == [*BOTH, (30500, 83.5)]
    assert "--keep-row is 9" in evaluate(RUNS, "--keep-row", 9)[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('n,kl,note\n30000,80,"big\n500,3.5,ok\n600,3.5,ok\n', "row 2: a quotation mark is left open"),
        ('n,kl,note\n30000,80,"big\n500,3.5,ok\n600,3.5,5"\n700,1,ok\n', "row 2: a quotation mark is left open"),
        ('n,kl,note\n30000,80,"big\n500,3.5,"ok"\n', "row 2: a quotation mark is left open"),
        ('run,n,kl\n"a,30000,80\n"b",500,3.5\n', "row 2: a quotation mark is left open"),
        ("n,kl,epoch\n30000,80,3\n500,3\n", "row 3, column 3 ('epoch'): the cell is missing, or an earlier"),
        ("n,steps,kl,epoch,note\n30000,9,80,3,ok\n500,3.5,3,ok\n", "row 3, column 5"),
        ("n kl epoch\n30000 80 3\n500    3 \n", "row 3, column 3"),
        ("test loss n kl epoch\n0.1 500 80 3\n", "row 2, column 5"),
        ("n,kl," + ",".join(f"c{j}" for j in range(2000)) + "\n" + "500,3\n" * 3000, "row 2, column 3"),
        ("n\tkl\n30.000\t1.250\n60.000\t2.500\n", "--decimal"),
        ("n|kl\n30.000|1.250\n", "--decimal"),
        ("kl\n80,5\n12,75\n", "--decimal"),
        ("n,kl\n30000,80\n#N/A,\n", "row 3, column 1"),
    ],
    ids=lambda text: text[:40],
)
def test_a_row_that_may_be_misread_is_refused(evaluate, content, message):
    code, found, err = evaluate(content)
    assert (code, found) == (2, [])
    assert message in err


def test_the_decimal_mark(evaluate):
    assert inputs(evaluate("n\tkl\n30.000\t1.250\n", "--decimal", ",")[1]) == [(30000, 1250)]
    _, found, err = evaluate("n\tkl\n30000\t1.250\n")
    assert inputs(found) == [(30000, 1.25)]
    assert "read with a decimal point" in err
    found = evaluate("kl\n80,5\n12,75\n", "n=30000", "--decimal", ",")[1]
    expected = catalog.get("pac_bayes_kl")(n=30000, delta=0.05, train_loss=0.02, kl=[80.5, 12.75])
    assert [float(row["value"]) for row in found] == list(expected)
    assert inputs(evaluate("n kl\n500 100,5\n", "--decimal", ",")[1]) == [(500, 100.5)]


def test_rows_are_counted_while_they_are_read(tmp_path):
    def require_room(count):
        if count > 5:
            raise ValueError("too many")

    (path := tmp_path / "t.csv").write_text("n,kl\n" + "500,3\n" * 10_005 + '1,"\n2,2\n')
    with pytest.raises(ValueError, match="as far as row 10001: too many"):
        read_table(path, require_room=require_room)


@pytest.mark.parametrize(("limit", "message"), [("MOST_LINES", "more than 2 lines"), ("MOST_COLUMNS", "than 2 cells")])
def test_the_limits_on_lines_and_cells(evaluate, monkeypatch, limit, message):
    monkeypatch.setattr(rows, limit, 2)
    assert message in evaluate(RUNS)[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@given(name=st.text("aé€“ßÃ×²µ½ÿ", min_size=1, max_size=12))
def test_text_survives_the_usual_encodings(tmp_path_factory, encoding, name):
    name = f"{name} é"  # so that Windows-1252 is no valid UTF-8
    (path := tmp_path_factory.getbasetemp() / "t.csv").write_bytes(f"{name},n\n{name}x,5\n".encode(encoding))
    table = read_table(path)
    assert (table.header[0], table.text(0)) == (name, [f"{name}x"])
    assert any("is not UTF-8" in note for note in table.notes) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le"])
def test_an_encoding_can_be_named(evaluate, encoding):
    _, found, err = evaluate("run,n,kl\nсеть,500,3\n".encode(encoding), "--encoding", encoding)
    assert (found[0]["run"], err) == ("сеть", "")


@pytest.mark.parametrize("encoding", ["utf-8", "no-such", "hex"])
def test_a_wrong_encoding_is_named(evaluate, encoding):
    assert f"with --encoding {encoding}" in evaluate("run,n,kl\né,500,3\n".encode("cp1252"), "--encoding", encoding)[2]
