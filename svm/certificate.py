"""The certificate of a kernel machine. Its values are always computed from its measurements, never passed in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from ..catalog import get
from ..catalog.certificates import Charge, Detail, confidence, contradiction, equal_share, rounded_up
from ..derive import Fact
from ..derive.display import Card, Shown, inequality, of_certificate
from ..numeric.files import write_json
from .facts import MEASUREMENTS, bounds
from .machine import Predictor

FORMAT, VERSION = "genbounds-svm-certificate", 1
MEASURED = ("delta", "n", "n_prior", "n_priors", "train_loss", "kl", "prior_errors")


@dataclass(frozen=True)
class Candidate:
    """One point of a search. All candidates' values hold together, at the certificate's δ."""

    width: float | None  # None for a Gram matrix
    C: float
    value: float
    train_loss: float
    kl: float


@dataclass(frozen=True, repr=False)
class Certificate(Shown):
    """With probability at least 1 - `delta`, the Gibbs classifier `predictor` has risk at most `value`, and the
    deterministic classifier `predictor.predict` has risk at most `deterministic_value`.
    """

    delta: float
    n: int  # the examples that the bound was evaluated on
    n_prior: int  # the others, on which the scaling and any prior were learnt
    n_priors: int  # the priors that share delta: one for each kernel, offset and prior mean
    train_loss: float  # the Gibbs classifier's, exactly
    kl: float
    prior_errors: int | None = None  # of the SVM that the prior is centred on, among the n examples
    test_error: float | None = None  # the deterministic classifier's: an estimate, and no part of the theorem
    details: Mapping[str, Detail] = field(default_factory=dict)
    candidates: tuple[Candidate, ...] = ()
    assumptions: tuple[str, ...] = ()
    predictor: Predictor | None = field(default=None, compare=False)  # not saved
    n_test: int | None = None  # the examples that the test errors are means over
    gibbs_test_error: float | None = None  # None for a Gram matrix, whose test rows lack k(x, x)

    @cached_property
    def value(self) -> float:
        return bounds().gibbs.rigorous(**self._inputs())

    @cached_property
    def deterministic_value(self) -> float:
        """Twice `value`. Above 1 it says nothing."""
        return bounds().deterministic.rigorous(**self._inputs())

    @cached_property
    def baseline(self) -> float | None:
        """The Clopper-Pearson bound of the prior's own SVM, with the same search paid for. It costs its own δ."""
        if self.prior_errors is None:
            return None
        return get("clopper_pearson").rigorous(
            n=self.n, errors=self.prior_errors, delta=equal_share(self.delta, self.n_priors)
        )

    @property
    def contradiction(self) -> str | None:
        """A message with the likely causes, if the test data contradicts either value."""
        of_gibbs = contradiction(self.value, self.gibbs_test_error, self.n_test)
        return of_gibbs or contradiction(self.deterministic_value, self.test_error, self.n_test)

    @property
    def fact(self) -> Fact:
        return bounds().gibbs.fact

    @property
    def ledger(self) -> tuple[Charge, ...]:
        shared = f", shared equally among {self.n_priors:,} priors" if self.n_priors > 1 else ""
        return (Charge(f"the PAC-Bayes bound{shared}", self.delta),)

    @property
    def cited(self) -> tuple[str, ...]:
        """What is taken from the literature, and not proved by the kernel."""
        doubling = (f"for the deterministic value: {p.reason}" for p in bounds().deterministic.fact.premises)
        return (*MEASUREMENTS, *doubling)

    def _inputs(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in bounds().gibbs.inputs}

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `save` writes."""
        names = ("value", "deterministic_value", *MEASURED, "baseline", "test_error", "gibbs_test_error", "n_test")
        return {
            "format": FORMAT,
            "version": VERSION,
            **{name: getattr(self, name) for name in names},
            "ledger": [asdict(charge) for charge in self.ledger],
            "details": dict(self.details),
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "assumptions": list(self.assumptions),
            "cited": list(self.cited),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON. The file appears whole or not at all."""
        write_json(path, self.to_dict())

    def __str__(self) -> str:
        return "\n".join([self._claim(), *(f"  {label:18} {words}" for label, words in self._rows())])

    def _card(self) -> Card:
        return of_certificate("Gibbs risk", rounded_up(self.value), confidence(self.delta), [self.fact], self._rows())

    def _rows(self) -> list[tuple[str, str]]:
        learnt = "the scaling was fitted" if self.prior_errors is None else "the prior was learnt"
        chosen = (f"{name} = {x:.4g}" if isinstance(x, float) else f"{name} = {x}" for name, x in self.details.items())
        rows = {
            "WARNING": [message] if (message := self.contradiction) else [],
            "deterministic": [f"risk ≤ {rounded_up(self.deterministic_value)} for the SVM itself, on the same event"],
            "bound": [inequality(self.fact)],
            "examples": [f"{self.n:,}; {learnt} on {self.n_prior:,} others" if self.n_prior else f"{self.n:,}"],
            "training loss": [f"{self.train_loss:.4g}, the Gibbs classifier's, computed exactly"],
            "KL": [f"{self.kl:.4g} nats"],
            "machine": [", ".join(chosen)],
            "δ ledger": [f"{charge.delta:.6g} for {charge.purpose}" for charge in self.ledger],
        }
        if self.baseline is not None:
            source = "Clopper-Pearson for the prior's SVM alone; an alternative, which costs its own δ"
            rows["held-out baseline"] = [f"{rounded_up(self.baseline)} ({source})"]
        if self.test_error is not None:
            rows["test error"] = [f"{self.test_error:.4g} for the SVM (an estimate, and no part of the certificate)"]
            if self.gibbs_test_error is not None:
                rows["test error"].append(f"{self.gibbs_test_error:.4g} for the Gibbs classifier")
        rows |= {"assuming": list(self.assumptions), "cited, not proved": list(self.cited)}
        return [("" if j else label, line) for label, text in rows.items() for j, line in enumerate(text)]

    def __repr__(self) -> str:
        doubt = "; contradicted by its test data" if self.contradiction else ""
        return f"<Certificate: {self._claim()}{doubt}>"

    def _claim(self) -> str:
        return f"Gibbs risk ≤ {rounded_up(self.value)} with probability at least {confidence(self.delta)}"


def assuming(fixed: str, n: int) -> tuple[str, ...]:
    """What the theorem needs, and no check can establish."""
    return (
        "the examples are independent, and drawn from the distribution that the risk is about",
        f"{fixed} were chosen without looking at the {n:,} examples",
        "this certificate was not picked from several by its value",
    )
