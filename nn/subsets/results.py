"""What a study found, and its file."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, TypeVar

from torch import Tensor

from ...numeric.files import read_json, write_json
from ..runtime.stored import count, field_of, number, positive

FORMAT, VERSION = "genbounds random-subset study", 1
_Record = TypeVar("_Record", "Row", "Outcome")


@dataclass(frozen=True)
class Outcome:
    """The losses and bounds of the posterior, or of the one network drawn from it."""

    train_loss: float
    train_upper: float  # what the bounds use: past the Monte Carlo error and the rounding
    test_loss: float  # on the unpicked half
    divergence: float  # the KL, or the information density of the draw, in nats
    slow: float  # two bounds on the loss of the unpicked half
    fast: float
    lam: float  # of the fast one
    gamma: float
    population: float  # the bound on the population loss, from the smaller of the two


@dataclass(frozen=True)
class Row:
    """One checkpoint of one training. `train_loss`, `test_loss` and `vc` are of SGD's own network, without noise."""

    n: int
    random_labels: float
    steps: int
    batch_size: int
    posterior_std: float
    prior_std: float
    train_loss: float
    test_loss: float
    pac_bayes: Outcome
    single_draw: Outcome
    vc: float | None

    @property
    def value(self) -> float:
        """The smaller bound on a population loss."""
        return min(self.pac_bayes.population, self.single_draw.population)

    @property
    def kind(self) -> str:
        """Whose loss `value` bounds."""
        return "pac-bayes" if self.value == self.pac_bayes.population else "single-draw"


@dataclass(frozen=True)
class Study:
    """Rows of bounds that all hold together with probability 1 − delta.

    `predictor` is what `value` is about: a network if `best.kind` is "single-draw", and otherwise a function that draws
    new weights for each example. A file does not hold it.
    """

    rows: tuple[Row, ...]
    delta: float
    settings: Mapping[str, Any]
    predictor: Callable[[Any], Tensor] | None = field(default=None, repr=False, compare=False)

    @property
    def best(self) -> Row:
        return min(self.rows, key=lambda row: row.value)

    @property
    def value(self) -> float:
        """The best bound on a population loss."""
        return self.best.value

    def __str__(self) -> str:
        from .table import as_text

        return as_text(self)

    def plot(self, path: str | os.PathLike[str], *, title: str = "") -> None:
        """Save the losses and bounds against whatever the study varies, as PNG, PDF or SVG."""
        from .plots import save_plot

        save_plot(self, path, title)

    def to_dict(self) -> dict[str, Any]:
        summary = {"value": self.value, "delta": self.delta, "kind": self.best.kind, "best": self.rows.index(self.best)}
        rows = [asdict(row) for row in self.rows]
        return {"format": FORMAT, "version": VERSION, **summary, "settings": dict(self.settings), "rows": rows}

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(path, self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Study":
        """A saved study, to print or plot again. Its numbers are read, not verified."""
        data = read_json(path)
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError(f"{path} is not a saved random-subset study")
        if data.get("version") != VERSION or isinstance(data["version"], bool):
            raise ValueError(
                f"{path} has format version {data.get('version')!r:.20}, and this genbounds reads {VERSION}"
            )
        try:
            rows, settings = field_of(data, "rows"), field_of(data, "settings")
            if not isinstance(rows, list) or not rows:
                raise ValueError(f"it has no rows: the field is {rows!r:.60}")
            if not isinstance(settings, dict):
                raise ValueError(f"settings must have named fields, got {settings!r:.60}")
            if (delta := positive("delta", field_of(data, "delta"))) >= 1:
                raise ValueError(f"delta is {delta:g}; it must be below 1")
            return cls(tuple(_read(Row, row, f"rows[{place}]") for place, row in enumerate(rows)), delta, settings)
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from error


def _read(record: type[_Record], saved: Any, where: str) -> _Record:
    values = {}
    for name in (part.name for part in fields(record)):
        values[name] = _READERS[name](f"{where}.{name}", field_of(saved, name, where))
    if unknown := saved.keys() - values.keys():
        raise ValueError(f"{where} has the unknown field {min(unknown)!r:.60}")
    return record(**values)


def _pac_bayes(where: str, saved: Any) -> Outcome:
    outcome = _read(Outcome, saved, where)
    number(f"{where}.divergence", outcome.divergence)  # a KL, unlike a density, is not negative
    return outcome


_READERS: Mapping[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("n", "steps", "batch_size"), count),
    **dict.fromkeys(("posterior_std", "prior_std", "lam", "gamma"), positive),
    **dict.fromkeys(("random_labels", "train_loss", "train_upper", "test_loss", "population"), partial(number, most=1)),
    **dict.fromkeys(("slow", "fast"), number),
    "divergence": partial(number, least=-math.inf),
    "vc": lambda where, saved: None if saved is None else number(where, saved),
    "pac_bayes": _pac_bayes,
    "single_draw": lambda where, saved: _read(Outcome, saved, where),
}
