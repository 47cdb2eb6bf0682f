"""A study as text."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal

from .rows import Row

_HEADER = ("n", "random", "steps", "predictor", "std", "nats", "train", "test", "slow", "fast", "population", "VC")
_SUBJECTS = {"pac-bayes": "the posterior", "single-draw": "the single draw"}


def as_text(rows: Sequence[Row], best: Row, delta: float) -> str:
    lines = [_HEADER, *(line for row in rows for line in _lines(row))]
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    table = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in zip(*columns, strict=True)]
    labels = f", {best.random_labels:.0%} random labels" if best.random_labels else ""
    return "\n".join(
        [
            *table,
            "",
            "slow and fast bound the test loss, which is that of the unpicked half. nats is the KL or the density.",
            f"All slow, fast and population bounds hold together with probability at least 1 - {delta}.",
            f"Best: the population loss of {_SUBJECTS[best.kind]} is at most {_up(best.value)} "
            f"(n = {best.n}{labels}, step {best.steps}).",
        ]
    )


def _lines(row: Row) -> list[tuple[str, ...]]:
    where = str(row.n), f"{row.random_labels:.0%}", str(row.steps)
    losses = f"{row.train_loss:.4f}", f"{row.test_loss:.4f}"
    vc = "" if row.vc is None else _up(row.vc)
    lines: list[tuple[str, ...]] = [(*where, "SGD", "", "", *losses, "", "", "", vc)]
    for name, found in ("posterior", row.pac_bayes), ("single draw", row.single_draw):
        measured = f"{row.posterior_std:.3g}", f"{found.divergence:.1f}", f"{found.train_loss:.4f}"
        bounds = map(_up, (found.slow, found.fast, found.population))
        lines.append(("", "", "", name, *measured, f"{found.test_loss:.4f}", *bounds, ""))
    return lines


def _up(bound: float) -> str:
    """Rounded upward, so that what is printed is a bound too."""
    return str(Decimal(bound).quantize(Decimal("0.0001"), ROUND_CEILING)) if bound < 1e6 else "inf"
