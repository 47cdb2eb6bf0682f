import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import nbformat
import pytest

import genbounds
from genbounds import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# This study takes minutes on MNIST, so its example runs on a smaller problem.
SMALLER = {"information": "--dataset digits --size 15 --supersamples 2 --trainings 4"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})
    printed = capsys.readouterr().out
    assert [output for output in blocks(page, "output") if output not in printed] == []


def commands(page):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["genbounds"]]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs.csv").write_text("n,train_loss,kl\n1000,0.02,5\n")
    Path("patients.csv").write_text("age,dose,outcome\n" + "".join(f"{j},{j % 7},{j // 30}\n" for j in range(60)))
    rows = (f"{j // 4},{j % 2},{j % 3 % 2},{j % 9}\n" for j in range(60))
    Path("predictions.csv").write_text("patient,label,prediction,miss\n" + "".join(rows))
    for command in commands(page):
        with pytest.raises(SystemExit) as end:
            cli.main([*command, *SMALLER.get(command[0], "").split()])
        assert end.value.code == 0, command


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_listed_and_stored_after_one_clean_run(path):
    assert f"(notebooks/{path.name})" in PAGES[0].read_text(encoding="utf-8")
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1)), "run `make notebooks`"
    outputs = [output for cell in cells for output in cell.outputs]
    assert outputs
    assert [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_holds_no_path_of_the_machine_that_ran_it(path):
    assert re.findall(r"(?<![\w+/])/(?:home|Users|root|tmp|var|work)/\S*", path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    """The build of the site checks the anchors too."""
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []


@pytest.mark.parametrize(
    ("name", "script"),
    [("catalogue.md", "generate.py"), ("bibliography.md", "generate.py"), ("trusted.md", "generate_trusted.py")],
)
def test_a_generated_page_is_current(name, script):
    generated = runpy.run_path(str(ROOT / "docs" / script))["PAGES"][name]()
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == generated, "run `make docs`"


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(ROOT / "docs" / "generate_api.py"))


def test_the_entry_page_of_the_api_reference_is_current(reference):
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == reference["entry_page"](), "run `make docs`"


def test_the_api_reference_has_each_public_name_once(reference):
    modules = [name for name in genbounds.__all__ if not callable(getattr(genbounds, name))]
    packages = [*modules, "nn.datasets", "nn.losses", "nn.recipes", "nn.subsets", "nn.information"]
    public = [f"{package}.{name}" for package in packages for name in import_module(f"genbounds.{package}").__all__]
    assert sorted(name for subject in reference["subjects"]() for name in subject.names) == sorted(public)


def test_the_api_reference_has_our_methods_and_not_those_of_sympy_or_torch(reference):
    members, derive = reference["members"], genbounds.derive
    assert {"using", "markov", "delta"} <= set(members(derive.Fact, public=[]))
    assert "subs" not in members(derive.Param, public=[])
    assert "state_dict" not in members(genbounds.nn.Gaussian, public=[])
    assert "prior" in members(derive.HoldOut, public=[])
    assert "prior" not in members(derive.HoldOut, public=[derive.Setting])
