"""The table of commands, and the one place where an error becomes an exit status."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import typer

from .. import __version__
from . import bounds, certificates, comparing, discovering, holdout, information, subsets, svm
from .console import consoles, say

app = typer.Typer(
    help="Derive, evaluate and certify generalization bounds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"genbounds {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """The options that stand before a command."""


app.command("list")(bounds.list_bounds)
app.command("show")(bounds.show)
app.command("eval")(bounds.evaluate)
app.command("compare")(comparing.compare)
app.command("discover")(discovering.discover)
app.command("solve")(comparing.solve)
app.command("certify")(certificates.certify)
app.command("holdout")(holdout.holdout)
app.command("verify")(certificates.verify)
app.command("information")(information.information)
app.command("subsets")(subsets.subsets)
app.command("svm")(svm.svm)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the `genbounds` command, as a shell does.

    Results go to standard output. Notes, progress and errors go to standard error.

    Args:
        arguments: The words that follow `genbounds`. By default they are those of the command line.

    Raises:
        SystemExit: Always, with the exit status. It is 0 for success, 1 if `verify` finds a certificate not valid,
            and 2 for bad input or a lack of memory, after one message that names the cause.

    Example:
        >>> from genbounds import cli
        >>> try:
        ...     cli.main(["eval", "pac_bayes_kl", "n=1000", "delta=0.05", "train_loss=0.02", "kl=5"])
        ... except SystemExit as end:
        ...     print("status", end.code)
        L(ρ) ≤ 0.0... except with probability 0.05
        status 0
    """
    with consoles():
        try:
            app(arguments, prog_name="genbounds")
        except (ValueError, TypeError, OSError) as error:
            say(f"genbounds: {error}")
            raise SystemExit(2) from error
        except MemoryError as error:  # Python's own status would be 1, which from `verify` means "not valid"
            say("genbounds: there is not enough memory")
            raise SystemExit(2) from error
