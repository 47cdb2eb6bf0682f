"""What a search reports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NoReturn

from ...derive import World, text
from ...derive.kernel import Law

REFUTED, NOT_FOUND, NOT_SEARCHED = "refuted", "no counterexample found", "not searched"
Row = tuple[Fraction, ...]


@dataclass(frozen=True, repr=False)
class Refutation:
    """A problem in which a claim fails with `probability`, which is exact and above `delta`.

    `loss` has a row for each example. `laws` maps each prior, posterior and learner to its distribution for each value
    of what it is given. A sample is a tuple of examples or, with `by_type`, of their counts. `tuned` lists the values
    among which a parameter is chosen after the data. `lhs` and `rhs` are the two sides at the worst outcome.
    """

    probability: Fraction
    delta: float
    lhs: float
    rhs: float
    parameters: Mapping[str, Fraction]
    tuned: Mapping[str, Row]
    data: Row
    loss: tuple[Row, ...]
    laws: Mapping[Law, Mapping[Any, Row]]
    by_type: bool
    world: World | None = field(compare=False)  # the problem in floats, with any statistic's table; None if by type
    used_floats: bool  # whether part of the claim, such as a Python function, was evaluated in float64 only

    def __repr__(self) -> str:
        exactly = f" = {self.probability}" if 1 < self.probability.denominator < 10**9 else ""
        allowed = f", above δ = {self.delta:.6g}" if self.delta else ""
        values = [f"{name} = {float(x):.10g}" for name, x in self.parameters.items()]
        values += [f"{name} among {_row(row)}" for name, row in self.tuned.items()]
        lines = [
            f"fails with probability {float(self.probability):.6g}{exactly}{allowed}",
            f"worst outcome: {self.lhs:.6g} > {self.rhs:.6g}",
            ", ".join(values) or "no parameters",
            f"data: {_row(self.data)}",
            "loss, a row for each example:",
            *(f"  {_row(row)}" for row in self.loss),
        ]
        for law, rows in self.laws.items():
            lines.append(f"{text(law)}: " + (f"{len(rows)} rows, in .laws" if law.given else _row(rows[()])))
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class SearchResult:
    """`status` is "refuted", "no counterexample found" or "not searched". None of them means that a claim is true."""

    claim: str
    counterexample: Refutation | None
    problems: int  # those that met the claim's assumptions
    searched: tuple[str, ...]  # what was tried, and what could not be

    @property
    def status(self) -> str:
        return REFUTED if self.counterexample else NOT_FOUND if self.problems else NOT_SEARCHED

    def __bool__(self) -> NoReturn:
        raise TypeError("a search has three outcomes, so it is neither true nor false; look at .status")

    def __repr__(self) -> str:
        found = repr(self.counterexample).splitlines() if self.counterexample else []
        return "\n  ".join([f"{self.status}: {self.claim}", *found, *self.searched])


@dataclass
class Coverage:
    """The problems that one method has tried."""

    method: str
    problems: int = 0
    vacuous: int = 0
    obstacle: str = ""
    largest: dict[str, int] = field(default_factory=dict)

    def add(self, meaningful: int, tried: int, **sizes: int) -> None:
        self.problems, self.vacuous = self.problems + meaningful, self.vacuous + tried - meaningful
        if meaningful:
            self.largest = {name: max(size, self.largest.get(name, 0)) for name, size in sizes.items()}

    def __str__(self) -> str:
        if self.obstacle and not self.problems:
            return f"{self.method}: not searched, since {self.obstacle}"
        sizes = "".join(f", {name} ≤ {size}" for name, size in self.largest.items())
        vacuous = f"; in {self.vacuous:,} others an assumption failed or the claim was undefined"
        return f"{self.method}: {self.problems:,} problems{sizes}{vacuous if self.vacuous else ''}"


def _row(values: Iterable[Fraction]) -> str:
    return f"[{', '.join(f'{float(x):.4g}' for x in values)}]"
