"""The table of commands, and the one place where an error becomes an exit status."""

from __future__ import annotations

from collections.abc import Sequence

import typer

from . import bounds, certificates, comparing, information, subsets, svm
from .console import consoles, say

app = typer.Typer(
    help="Derive, evaluate and certify generalization bounds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(bounds.list_bounds)
app.command("show")(bounds.show)
app.command("eval")(bounds.evaluate)
app.command("compare")(comparing.compare)
app.command("solve")(comparing.solve)
app.command("certify")(certificates.certify)
app.command("verify")(certificates.verify)
app.command("information")(information.information)
app.command("subsets")(subsets.subsets)
app.command("svm")(svm.svm)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with status 2 and one message."""
    with consoles():
        try:
            app(arguments, prog_name="genbounds")
        except (ValueError, TypeError, OSError) as error:
            say(f"genbounds: {error}")
            raise SystemExit(2) from error
        except MemoryError as error:  # Python's own status would be 1, which from `verify` means "not valid"
            say("genbounds: there is not enough memory")
            raise SystemExit(2) from error
