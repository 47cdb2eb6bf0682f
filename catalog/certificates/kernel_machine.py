"""The record of a kernel machine, which is `svm.Certificate`: a linear-gibbs certificate with a second value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from fractions import Fraction
from typing import Any, cast

from ...derive import Fact, record
from ...derive.display import Remarks
from ...derive.kernel import Refused
from . import record as general
from .admission import inserted
from .budget import Charge, rounded_above
from .digits import rounded_up
from .issuing import count, issue, optional_loss
from .kinds.linear_gibbs import CentreBound, LinearGibbsKind
from .record import Detail
from .theorems import admitted, standard_fact

__all__ = ["Certificate"]

FORMAT, VERSION = "genbounds-svm-certificate", 2
MEASURED = ("delta", "n", "n_prior", "n_priors", "train_loss", "kl", "prior_errors")
TESTED = ("test_error", "gibbs_test_error", "n_test")
MOST_PRIORS = 10**100


@dataclass(frozen=True)
class GridPoint:
    """One candidate of a search. As computed, all their values hold together; `verify` checks only the chosen one."""

    width: float | None  # None for a Gram matrix
    C: float
    value: float
    train_loss: float
    kl: float


@dataclass(frozen=True, repr=False, init=False)
class Certificate(general.Certificate):
    """The certificate of a kernel machine. It is a `catalog.Certificate`, whose values are computed here.

    With probability at least 1 - `delta`, the Gibbs classifier `predictor` has risk at most `value`, and the
    deterministic classifier `predictor.predict` has risk at most `deterministic_value`, which is twice that.

    Args:
        delta: The probability with which it may fail.
        n: The number of examples that the bound is evaluated on.
        n_prior: The number of other examples, on which the scaling and any prior were learnt.
        n_priors: The number of priors that share `delta`: one for each kernel, offset and prior mean.
        train_loss: The exact training loss of the Gibbs classifier.
        kl: The KL divergence of the posterior from its prior, in nats.
        prior_errors: The errors among the `n` examples of the SVM that the prior is centred on, for the `baseline`.
        test_error: The test error of the deterministic classifier. It is no part of the theorem.
        details: Notes on the chosen machine.
        candidates: Each point of the search, with its `width`, `C`, `value`, `train_loss` and `kl`.
        assumptions: What the theorem needs and no check can establish, in words.
        predictor: The classifier. A JSON file does not hold it.
        n_test: The number of examples that the test errors are means over.
        gibbs_test_error: The test error of the Gibbs classifier.
        fact: The theorem behind `value`. By default it is PAC-Bayes-kl with a union over the priors.
        deterministic_fact: The theorem behind `deterministic_value`, which must rest on the same event.

    Raises:
        TypeError: If a measurement is no number.
        ValueError: If a measurement is out of its range.
        Refused: If a theorem is not about this classifier and these measurements.

    Example:
        >>> from genbounds import svm
        >>> certificate = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
        >>> round(certificate.value, 3), round(certificate.deterministic_value, 2)
        (0.156, 0.31)
    """

    # `dataclasses.replace` leaves out the fields that are computed, so that they are computed again. A default
    # keeps a name on the class, where release 0.1.0 had it, and the constructor always replaces it.
    kind: str = field(init=False)
    value: float = field(init=False, default=math.inf)
    n_draws: int | None = field(init=False)
    info_density: float | None = field(init=False)
    statistics: Mapping[str, float] = field(init=False)
    prior_loss: float | None = field(init=False)
    baseline: float | None = field(init=False, default=None)
    zero_one: bool = field(init=False)
    bound: str | None = field(init=False)
    parameters: Mapping[str, float] = field(init=False)
    ledger: tuple[Charge, ...] = field(init=False, default=())
    parts: tuple[general.Certificate, ...] = field(init=False)
    weights: Any = field(init=False, compare=False)
    loss_range: tuple[float, float] = field(init=False, default=(0.0, 1.0))
    deterministic_value: float = field(init=False, default=math.inf)

    kl: float
    test_error: float | None = None
    details: Mapping[str, Detail] = field(default_factory=dict)
    fact: Fact = field(default=cast(Fact, None), kw_only=True, compare=False)
    n_priors: int = 1
    prior_errors: int | None = None
    candidates: tuple[GridPoint, ...] = ()
    assumptions: tuple[str, ...] = ()
    gibbs_test_error: float | None = None
    deterministic_fact: Fact = field(kw_only=True, compare=False)

    def __init__(
        self,
        delta: float,
        n: int,
        n_prior: int,
        n_priors: int,
        train_loss: float,
        kl: float,
        prior_errors: int | None = None,
        test_error: float | None = None,
        details: Mapping[str, Detail] | None = None,
        candidates: tuple[GridPoint, ...] = (),
        assumptions: tuple[str, ...] = (),
        predictor: Any = None,
        n_test: int | None = None,
        gibbs_test_error: float | None = None,
        *,
        fact: Fact | None = None,
        deterministic_fact: Fact | None = None,
    ) -> None:
        n, n_priors = count("n", n), count("n_priors", n_priors, maximum=MOST_PRIORS)
        if prior_errors is not None:
            prior_errors = count("prior_errors", prior_errors, minimum=0, maximum=n)
        gibbs = admitted(LinearGibbsKind, fact or standard_fact("linear_gibbs"), True)
        centre = admitted(CentreBound, deterministic_fact or standard_fact("linear_centre"), True)
        if centre.fact.events != gibbs.fact.events:
            raise Refused("the deterministic value must rest on the same event as the Gibbs classifier's")
        issued = issue(
            gibbs,
            delta=delta,
            measured={"n": n, "n_prior": n_prior, "train_loss": train_loss, "kl": kl},
            parameters={"delta": delta, "n_priors": rounded_above(Fraction(n_priors))},
            prior_loss=None if prior_errors is None else prior_errors / n,
            test_error=test_error,
            n_test=n_test,
            details=details,
        )
        vars(self).update(
            vars(issued),
            deterministic_value=centre.value(centre.inputs(vars(issued), issued.parameters)),
            deterministic_fact=centre.fact,
            n_priors=n_priors,
            prior_errors=prior_errors,
            candidates=candidates,
            assumptions=assumptions,
            predictor=predictor,
            gibbs_test_error=optional_loss("gibbs_test_error", gibbs_test_error),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.1.0 holds the arguments alone."""
        Certificate.__init__(self, **{f.name: state[f.name] for f in fields(self) if f.init and f.name in state})

    @property
    def cited(self) -> tuple[str, ...]:
        """What is taken from the literature, and not proved by the kernel."""
        return *LinearGibbsKind.cited, f"for the deterministic value: {CentreBound.symmetry}"

    def to_dict(self) -> dict[str, Any]:
        """Give the certificate as JSON data, with the derivations of both values.

        Returns:
            The object that `save` writes.

        Example:
            >>> from genbounds import svm
            >>> stored = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0).to_dict()
            >>> stored["format"], stored["version"]
            ('genbounds-svm-certificate', 2)
        """
        return {
            "format": FORMAT,
            "version": VERSION,
            **{name: getattr(self, name) for name in ("value", "deterministic_value", *MEASURED, "baseline", *TESTED)},
            "ledger": [asdict(charge) for charge in self.ledger],
            "details": dict(self.details),
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "assumptions": list(self.assumptions),
            "cited": list(self.cited),
            "assumed": list(self.assumed),
            "derivation": record(self.fact),
            "deterministic_derivation": record(self.deterministic_fact),
        }

    def _facts(self) -> list[Fact]:
        return [self.fact, self.deterministic_fact]

    def _tests(self) -> list[tuple[float, float | None, int | None]]:
        return [
            (self.value, self.gibbs_test_error, self.n_test),
            (self.deterministic_value, self.test_error, self.n_test),
        ]

    def _reworded(self, remarks: Remarks) -> Remarks:
        second_value = f"risk ≤ {rounded_up(self.deterministic_value)} for the SVM itself, on the same event"
        rows = inserted(super()._reworded(remarks), "kind", {"deterministic": [[second_value]]})
        if self.test_error is not None:
            rows["test error"] = [[f"{self.test_error:.4g} for the SVM (an estimate, and no part of the certificate)"]]
        if self.gibbs_test_error is not None:
            rows["test error"] = [*rows["test error"], [f"{self.gibbs_test_error:.4g} for the Gibbs classifier"]]
        return rows | {"cited, not proved": [[result] for result in self.cited]}


KernelCertificate = Certificate  # its name where the general record is in sight too
