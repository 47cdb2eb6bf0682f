"""What a study found, and its file."""

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from torch import Tensor

from ...catalog import Certificate
from ...catalog.certificates import (
    STUDY_FORMAT,
    STUDY_THEOREMS,
    STUDY_VERSIONS,
    StudyBudget,
    certify_rows,
    read_rows,
    require_version,
    standard_derivations,
)
from ...numeric.files import read_json, save_figure, write_json
from .rows import Outcome, Row
from .table import as_text


@dataclass(frozen=True)
class Study:
    """Rows of bounds that all hold together with probability 1 − delta. It is a plain record, and refuses nothing.

    Attributes:
        rows: A row for each checkpoint of each training.
        delta: The total probability with which any bound may fail.
        settings: The other arguments of the study.
        predictor: What `value` is about: a network if `best.kind` is "single-draw", and otherwise a function that
            draws new weights for each example. A file does not hold it.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> y = torch.arange(100) % 2
        >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
        >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
        >>> study.value == study.certificate.value
        True
    """

    rows: tuple[Row, ...]
    delta: float
    settings: Mapping[str, Any]
    predictor: Callable[[Any], Tensor] | None = field(default=None, repr=False, compare=False)

    @property
    def best(self) -> Row:
        """The row with the least bound on a population loss."""
        return min(self.rows, key=lambda row: row.value)

    @property
    def value(self) -> float:
        """The best bound on a population loss."""
        return self.best.value

    @cached_property
    def certificate(self) -> Certificate:
        """The study as one certificate. Its `parts` bound the risk of each predictor, and theirs the test loss."""
        certificate = certify_rows(StudyBudget(self.delta, len(self.rows)), [asdict(row) for row in self.rows])
        return replace(certificate, predictor=self.predictor)

    def __str__(self) -> str:
        return as_text(self.rows, self.best, self.delta)

    def plot(self, path: str | os.PathLike[str], *, title: str = "") -> None:
        """Draw the losses and bounds against whatever the study varies.

        Args:
            path: A PNG, PDF or SVG file.
            title: The title of the figure.

        Raises:
            ValueError: If the file cannot be written, or has another ending.

        Example:
            >>> import torch
            >>> from genbounds.nn import subsets
            >>> y = torch.arange(100) % 2
            >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
            >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
            >>> study.plot("study.svg")
            >>> import os
            >>> os.path.exists("study.svg")
            True
        """
        from .plots import draw

        save_figure(draw(self.rows, self.delta, title), path)

    def to_dict(self) -> dict[str, Any]:
        """Give the study as JSON data, with the derivations of its bounds.

        Returns:
            The object that `save` writes.

        Example:
            >>> import torch
            >>> from genbounds.nn import subsets
            >>> y = torch.arange(100) % 2
            >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
            >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
            >>> study.to_dict()["version"]
            2
        """
        summary = {"value": self.value, "delta": self.delta, "kind": self.best.kind, "best": self.rows.index(self.best)}
        rows = [asdict(row) for row in self.rows]
        derivations = {id: deepcopy(standard_derivations()[id]) for id in STUDY_THEOREMS}
        header = {"format": STUDY_FORMAT, "version": STUDY_VERSIONS[-1]}
        return {**header, **summary, "settings": dict(self.settings), "rows": rows, "derivations": derivations}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study as versioned JSON, which `catalog.verify` can check.

        Args:
            path: The file to write.

        Raises:
            ValueError: If the file cannot be written.

        Example:
            >>> import torch
            >>> from genbounds.nn import subsets
            >>> y = torch.arange(100) % 2
            >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
            >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
            >>> study.save("study.json")
            >>> from genbounds import catalog
            >>> catalog.verify("study.json").valid
            True
        """
        write_json(path, self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Study":
        """Open a saved study, to print or plot it again. Its bounds are read, and `catalog.verify` checks them.

        Args:
            path: The JSON file.

        Returns:
            The study, without a predictor.

        Raises:
            ValueError: If the file is no study, or a field is missing or out of its range.

        Example:
            >>> import torch
            >>> from genbounds.nn import subsets
            >>> y = torch.arange(100) % 2
            >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
            >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
            >>> study.save("study.json")
            >>> subsets.Study.load("study.json") == study
            True
        """
        data = read_json(path)
        if not isinstance(data, dict) or data.get("format") != STUDY_FORMAT:
            raise ValueError(f"{path} is not a saved random-subset study")
        require_version(path, data, STUDY_VERSIONS)
        try:
            delta, rows = read_rows(data)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error
        return cls(tuple(map(_row, rows)), delta, data["settings"])


def _row(stored: dict[str, Any]) -> Row:
    outcomes: dict[str, Any] = {name: Outcome(**stored[name]) for name in ("pac_bayes", "single_draw")}
    return Row(**stored | outcomes)
