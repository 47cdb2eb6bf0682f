"""The certificate record. Its value is always computed from its measurements by its derivation, never passed in."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, TypeAlias

from ...derive import Fact, record
from ...derive.display import Card, Shown, assumed_lemmas, inequality, of_certificate
from ...numeric.files import write_json
from .admission import Charge
from .contradiction import contradiction

FORMAT, VERSION = "genbounds-certificate", 1
Detail: TypeAlias = str | int | float | bool | None
_SUBJECTS = {
    "pac-bayes": "a randomised predictor",
    "single-draw": "one network, drawn once from the posterior",
    "held-out": "one network that has not seen the examples",
    "recursive": "a randomised predictor, learnt in stages",
}


@dataclass(frozen=True, repr=False)
class Certificate(Shown):
    """With probability at least 1 - `delta`, the risk of `predictor` is at most `value`.

    The best of several has its candidates in `parts`, and the measurements of the smallest as its own. A recursive
    certificate has the measurements of its last stage, and the certificate of the stage before as its one part.
    """

    kind: str
    value: float
    delta: float
    n: int  # the examples that the bound was evaluated on
    n_prior: int  # the examples that the prior was learnt on
    train_loss: float  # exact for one network, and a Monte Carlo estimate for a randomised predictor
    n_draws: int | None  # the estimate's number of independent terms
    kl: float | None
    info_density: float | None  # log dposterior/dprior at a single draw
    statistics: Mapping[str, float]  # whatever else the fact needs measured
    prior_loss: float | None  # of the prior's mean network, on the examples that it has not seen
    baseline: float | None  # the held-out bound on that network, at the same delta
    test_error: float | None  # an estimate, and no part of the theorem
    zero_one: bool  # whether the loss is 0 or 1; otherwise it lies in [0, 1]
    bound: str | None  # its id in the catalogue
    parameters: Mapping[str, float]
    ledger: tuple[Charge, ...]
    details: Mapping[str, Detail]
    parts: tuple[Certificate, ...]
    fact: Fact = field(compare=False)
    predictor: Any = field(default=None, compare=False)  # these two are not saved in the JSON
    weights: Any = field(default=None, compare=False)
    n_test: int | None = None  # the independent terms that `test_error` is the mean of

    @property
    def chosen(self) -> Certificate:
        """The candidate that gives the value; the certificate itself unless it is the best of several."""
        return min(self.parts, key=lambda part: part.value) if self.kind == "best" else self

    @property
    def stages(self) -> tuple[Certificate, ...]:
        """The certificate of each stage in turn. Only a recursive one has more than one."""
        return (*self.parts[0].stages, self) if self.kind == "recursive" else (self,)

    @property
    def contradiction(self) -> str | None:
        """A message with the likely causes, if the test data contradicts the certificate or one of its parts."""
        own = contradiction(self.value, self.test_error, self.n_test)
        return own or next(filter(None, (part.contradiction for part in self.parts)), None)

    @property
    def assumed(self) -> tuple[str, ...]:
        """The names of the users' lemmas that it rests on. They are not proved."""
        return tuple(dict.fromkeys(name for name, _ in self._lemmas()))

    @property
    def assumed_statements(self) -> tuple[str, ...]:
        return tuple(statement for _, statement in self._lemmas())

    def _lemmas(self) -> list[tuple[str, str]]:
        return sorted({lemma for fact in self._facts() for lemma in assumed_lemmas(fact)})

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the theorem needs, and no check can establish."""
        chosen, count = self.chosen, self.chosen.stages[0].n
        unseen = "the network" if chosen.kind == "held-out" else "the prior"
        own = {
            "single-draw": ["the network is the first and only draw from the final posterior"],
            "recursive": ["no stage's posterior has seen the examples of a later stage"],
        }
        return (
            *self.assumed_statements,
            "the examples are independent, and drawn from the distribution that the risk is about",
            f"the weights handed in, {unseen} and any fixed parameter have not seen the {count:,} examples",
            *own.get(chosen.kind, []),
            "this certificate was not picked from several by its value",
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `save` writes."""
        given = {"assumed": list(self.assumed), "assumptions": list(self.assumptions)}
        return {"format": FORMAT, "version": VERSION, **self._stored(), **given}

    def _stored(self) -> dict[str, Any]:
        stored = {f.name: getattr(self, f.name) for f in fields(self) if f.compare}
        stored |= {name: dict(stored[name]) for name in ("statistics", "parameters", "details")}
        stored |= {"ledger": [asdict(charge) for charge in self.ledger], "parts": [p._stored() for p in self.parts]}
        return stored | {"derivation": None if self.kind == "best" else record(self.fact)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON. The file appears whole or not at all."""
        write_json(path, self.to_dict())

    def __str__(self) -> str:
        return "\n".join([self._claim(), *(f"  {label:18} {words}" for label, words in self._rows())])

    def _card(self) -> Card:
        return of_certificate("risk", rounded_up(self.value), confidence(self.delta), self._facts(), self._rows())

    def _facts(self) -> list[Fact]:
        return [self.fact, *(fact for part in self.parts for fact in part._facts())]

    def _rows(self) -> list[tuple[str, str]]:
        chosen = self.chosen
        rows = [("WARNING", message)] if (message := self.contradiction) else []
        rows += [("kind", f"{chosen.kind}: {_SUBJECTS[chosen.kind]}")]
        if self.kind == "best":
            rows += [("the best of", ", ".join(f"{part.kind} {rounded_up(part.value)}" for part in self.parts))]
        rows += [("bound", f"{self.bound + ': ' if self.bound else ''}{inequality(self.fact)}")]
        if chosen.kind == "recursive":
            stages = (f"{rounded_up(s.value)} on {s.n:,} examples, with KL {s.kl:.4g}" for s in chosen.stages)
            rows += _labelled("stages", list(stages))
        rows += self._measurements()
        if others := {name: x for name, x in self.parameters.items() if not name.startswith("delta")}:
            rows += [("parameters", _listed(others))]
        charges = [f"{charge.delta:.4g} for {charge.purpose}" for charge in self.ledger]
        rows += _labelled("δ ledger", [*charges, f"{self.delta:.6g} in total"])
        if self.baseline is not None and self.kind != "held-out":
            smaller = "baseline" if self.baseline < self.value else "certificate"
            method = "Clopper-Pearson" if self.zero_one else "Chernoff-kl"
            source = f"{method} for the prior network alone, at the same δ; the {smaller} is smaller"
            rows += [("held-out baseline", f"{rounded_up(self.baseline)} ({source})")]
        if self.test_error is not None:
            rows += [("test error", f"{self.test_error:.4g} (an estimate, and no part of the certificate)")]
        return rows + _labelled("assuming", list(self.assumptions))

    def _measurements(self) -> list[tuple[str, str]]:
        learnt = "network" if self.chosen.kind == "held-out" else "prior"
        rows = [
            ("examples", f"{self.n:,}" + f"; the {learnt} was learnt on {self.n_prior:,} others" * bool(self.n_prior))
        ]
        estimated = "" if self.n_draws is None else f", estimated from {self.n_draws:,} independent terms"
        rows += [("training loss", f"{self.train_loss:.4g}{estimated}")]
        rows += [("sampling", str(self.details["sampling"]))] if "sampling" in self.details else []
        rows += [] if self.kl is None else [("KL", f"{self.kl:.4g} nats")]
        rows += [] if self.info_density is None else [("info density", f"{self.info_density:.4g} nats")]
        return rows + ([("also measured", _listed(self.statistics))] if self.statistics else [])

    def __repr__(self) -> str:
        doubt = "; contradicted by its test data" if self.contradiction else ""
        return f"<Certificate: {self._claim()}{doubt}>"

    def _claim(self) -> str:
        provisos = "".join(f", assuming the lemma {name}" for name in self.assumed)
        return f"risk ≤ {rounded_up(self.value)} with probability at least {confidence(self.delta)}{provisos}"


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {x:.4g}" for name, x in values.items())


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if j else label, line) for j, line in enumerate(lines)]


def confidence(delta: float) -> str:
    """Rounded down, so that a tiny δ does not print as certainty."""
    return f"{Context(rounding=ROUND_FLOOR).subtract(1, Decimal(repr(delta))):f}"


def rounded_up(value: float, digits: int = 4) -> str:
    """A printed bound must be a bound too."""
    return f"{Context(digits, ROUND_CEILING).create_decimal(repr(value)):g}" if math.isfinite(value) else str(value)
