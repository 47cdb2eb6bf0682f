import pytest

from genbounds.cli.tables import reading as tables
from genbounds.cli.tables.reading import read_table

PLAIN = "größe,mass,class\n0.5,1200.25,yes\n-1.25,3,no\n2,0.125,yes\n"
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
SAME = {
    "plain": PLAIN,
    "semicolons and decimal commas": EUROPEAN,
    "semicolons and points": PLAIN.replace(",", ";"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "quoted decimal commas": 'größe,mass,class\n"0,5","1.200,25",yes\n"-1,25",3,no\n2,"0,125",yes',
    "byte order mark and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": EUROPEAN.encode("cp1252"),
    "decomposed letters": PLAIN.replace("ö", "o\u0308"),
    "blank rows": PLAIN.replace("\n", "\n\n,,\n  \n"),
    "titles": "Trial 3, final\nExported;2024\n;;\n" + EUROPEAN,
    "padded title": "Trial 3,,\n" + PLAIN,
    "title with a year": "Trial,2024\n\n" + PLAIN,
    "title of many words": "Heights, masses, classes, and so on\n" + PLAIN,
    "sep line": "sep=;\r\n" + EUROPEAN,
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "spaces and quotes": PLAIN.replace(",", " , ").replace("yes", '"yes"'),
    "typeset numbers": EUROPEAN.replace("1200", "1\u202f200").replace("-", "−").replace("0,5", "50 %"),
    "comments and a second header": PLAIN.replace("no\n", "no\n# more\ngröße,mass,class\n"),
}


def table(tmp_path, content, header_row=None):
    (path := tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, header_row)


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(form, tmp_path):
    found = table(tmp_path, SAME[form])
    assert found.header == ["größe", "mass", "class"]
    assert found.numbers([0, 1]) == [[0.5, -1.25, 2], [1200.25, 3, 0.125]]
    assert found.text(found.find("Class")) == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("content", "header", "rows"),
    [
        ("1,2,a\n3,4,b\n", ["", "", ""], 2),
        ("NA,2,a\n3,4,b\n", ["", "", ""], 2),
        (",,a\n3,4,b\n5,6,b\n", ["", "", ""], 3),
        ("0,1,2,3\n5,6,7,1\n", ["0", "1", "2", "3"], 1),
        ("400,410,label\n5,6,1\n7,8,0\n", ["400", "410", "label"], 2),
        ('"x","y"\n"1",0.5,a\n"2",0.7,b\n', ["", "x", "y"], 2),
        ("n\n100\n200\n", ["n"], 2),
        ("x,y\nNA,a\n1,b\n2,a\n", ["x", "y"], 3),
    ],
)
def test_no_row_of_data_is_lost_to_the_header(content, header, rows, tmp_path):
    found = table(tmp_path, content)
    assert (found.header, len(found.rows)) == (header, rows)


def test_the_header_can_be_named(tmp_path):
    assert table(tmp_path, "400,410,kind\n5,6,a\n", header_row=1).header == ["400", "410", "kind"]
    assert len(table(tmp_path, "0,1,2,3\n5,6,7,1\n", header_row=0).rows) == 2


@pytest.mark.parametrize(("cell", "values"), [("1.234", [1.234, 1234]), ("1,234", [1234, 1.234])])
def test_an_ambiguous_number_is_not_guessed(cell, values, tmp_path):
    found = table(tmp_path, f"x;y\n{cell};1\n")
    with pytest.raises(ValueError, match=r"row 2, column 1 .*--decimal"):
        found.numbers([0, 1])
    assert [found.numbers([0], mark)[0][0] for mark in ".,"] == values
    assert table(tmp_path, f"x;y\n{cell};0,5\n").numbers([0, 1])[0] == values[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nx,y\n1,2\n3,\n", r"row 5, column 2 \('y'\): the cell is missing"),
        ("x,y\n1,2\n3\n", r"row 3, column 2 \('y'\): the cell is missing"),
        ("x,y\n1,\n3,\n", r"row 2, column 2 \('y'\): the cell is missing"),
        ("x,y\n1,2\n1_0,3\n", r"row 3, column 1 \('x'\): the cell '1_0' is not a finite number"),
        ("x,y\n1,2\n1e999,3\n", "row 3, column 1 .* '1e999' is not a finite number"),
        ("x;y\n1,5;2\n2,5;2\n1.5;3\n", "row 4, column 1 .* decimal mark ','"),
        ("x,y\n1,2\n3,4\n1,5,3\n", "row 4 has 3 cells"),
        ("x,y\n1,5,2\n3,5,4\n", "row 2 has 3 cells"),
        ("x,y\n", "no rows below its header"),
        ("\n \n", "is empty"),
        (b"PK\3\4zipped", "not a text file"),
    ],
)
def test_a_fault_is_named_with_its_place(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        table(tmp_path, content).numbers([0, 1])


def test_a_huge_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "LARGEST_TABLE", 10)
    with pytest.raises(ValueError, match="the limit for a table"):
        table(tmp_path, PLAIN)
