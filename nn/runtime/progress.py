"""Progress on standard error: a live bar on a terminal, and one line a stage in a log."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

T = TypeVar("T")


def track(steps: Iterable[T], total: int, stage: str | None) -> Iterator[T]:
    """Yield the steps while showing how far `stage` has come. A stage of None is silent."""
    if stage is None:
        yield from steps
        return
    console = Console(stderr=True)
    if not console.is_terminal:
        console.print(f"{stage} ...", markup=False, highlight=False)
        yield from steps
        return
    columns = TextColumn("{task.description:<32}"), BarColumn(), TaskProgressColumn()
    # Standard output carries results, so it is not diverted to the bar's console.
    with Progress(
        *columns, TimeRemainingColumn(elapsed_when_finished=True), console=console, redirect_stdout=False
    ) as bar:
        yield from bar.track(steps, total=total, description=stage)
