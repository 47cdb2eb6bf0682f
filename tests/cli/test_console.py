"""Closed pipes, consoles that are not UTF-8, and files that are overwritten."""

import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from genbounds import cli
from genbounds.cli.app import app
from genbounds.cli.console import spelt_out
from genbounds.numeric.files import write_bytes

SAMPLE = Path(__file__).parents[1] / "data" / "svm_certificate_v1.json"
POINT = ["n=1000", "delta=0.05", "train_loss=0.02", "kl=5"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


def status(monkeypatch, stream, *arguments):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", stream)
        with pytest.raises(SystemExit) as end:
            cli.main([str(argument) for argument in arguments])
    return end.value.code


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w", encoding="utf-8") as stream:
        yield stream


def test_a_valid_certificate_stays_valid_behind_a_closed_pipe(closed_pipe):
    command = [sys.executable, "-m", "genbounds.cli", "verify", SAMPLE]
    ended = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE, check=False)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_false_certificate_stays_false_behind_a_closed_pipe(closed_pipe, monkeypatch, tmp_path):
    (path := tmp_path / "c.json").write_text(SAMPLE.read_text().replace('"value": 0.1', '"value": 0.01'))
    assert status(monkeypatch, closed_pipe, "verify", path) == 1


def test_notes_into_a_closed_pipe_do_not_cost_the_file(closed_pipe, monkeypatch, tmp_path):
    (table := tmp_path / "t.csv").write_text("Title\nn,run\n500,a\n")
    arguments = ["eval", "pac_bayes_kl", *POINT[1:], "--table", table, "--out", tmp_path / "out.csv"]
    assert status(monkeypatch, closed_pipe, *arguments) == 0
    assert (tmp_path / "out.csv").read_text().startswith("n,run,value")


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
@pytest.mark.parametrize(
    "arguments",
    [
        *([command.name, "--help"] for command in app.registered_commands),
        ["show", "pac_bayes_catoni"],
        ["show", "mi_samplewise"],
        ["eval", "pac_bayes_kl", *POINT],
        ["eval", "pac_bayes_kl", "n=δ"],
        ["eval", "--δ"],
        ["compare", *POINT],
        ["verify", SAMPLE],
    ],
    ids=lambda arguments: " ".join(map(str, arguments))[:20],
)
def test_every_console_gets_readable_text(run, monkeypatch, encoding, arguments):
    code, out, err = run(*arguments)
    console = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    assert status(monkeypatch, console, *arguments) == code
    shown = console.buffer.getvalue().decode(encoding)
    assert shown == spelt_out(out + err, encoding)
    assert "\\u" not in shown
    assert "\\x" not in shown


@pytest.mark.parametrize(
    ("text", "encoding", "spelt"),
    [
        ("L(ρ) ≤ L̂(ρ) + √(2λσ²)", "ascii", "L(rho) <= L_hat(rho) + sqrt(2lambda sigma^2)"),
        ("√n·KL(Q ‖ P), 10¹², x₀, Hölder…", "ascii", "sqrt(n)*KL(Q || P), 10^12, x_0, Holder..."),
        ("Hölder: σ² ≥ δ", "cp1252", "Hölder: sigma² >= delta"),
        ("10¹⁵", "cp1252", "10^15"),
        ("σ² ≥ λ", "cp437", "σ² ≥ lambda"),
        ("L̂ ≤ δ", "utf-8", "L̂ ≤ δ"),
    ],
)
def test_notation_is_spelt_out(text, encoding, spelt):
    assert spelt_out(text, encoding) == spelt


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_an_overwritten_file_keeps_its_mode_and_its_link(tmp_path, mode):
    (target := tmp_path / "file").write_bytes(b"old")
    target.chmod(mode)
    (link := tmp_path / "link").symlink_to(target)
    write_bytes(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"new", mode)


@posix
def test_a_new_file_has_the_usual_mode_and_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "usual").touch()
    write_bytes(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(ValueError, match="form a loop"):
        write_bytes(tmp_path / "loop", b"")
