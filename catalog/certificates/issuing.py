"""The only way to a certificate: check the numbers, and compute the value, the ledger and the baseline from them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from numbers import Integral, Real
from typing import Any, cast

from ...derive import Refused
from ..registry import get
from .admission import MEASURED, CertificateKind, Charge, exact_sum
from .kinds.one_network import HeldOutKind, SingleDrawKind
from .kinds.pac_bayes import PacBayesKind
from .kinds.recursive import PREVIOUS, RecursiveKind
from .record import Certificate, Detail

KINDS: Mapping[str, type[PacBayesKind | SingleDrawKind | HeldOutKind]] = {
    PacBayesKind.kind: PacBayesKind,
    SingleDrawKind.kind: SingleDrawKind,
    HeldOutKind.kind: HeldOutKind,
    RecursiveKind.kind: RecursiveKind,
}


def issue(
    certified: CertificateKind,
    *,
    delta: float,
    measured: Mapping[str, Any],
    parameters: Mapping[str, float],
    previous: Certificate | None = None,
    prior_loss: float | None = None,
    test_error: float | None = None,
    n_test: int | None = None,
    bound: str | None = None,
    details: Mapping[str, Detail] | None = None,
) -> Certificate:
    """`measured` holds the kind's fields and the fact's statistics. A recursive stage builds on `previous`."""
    numbers = _measurements(certified, measured)
    delta = _number("delta", delta, 1)
    parameters = {name: _number(name, x, math.inf, -math.inf) for name, x in parameters.items()}
    if (previous is not None) != (certified.kind == "recursive"):
        raise Refused("a recursive certificate builds on the certificate of the stage before, and no other kind does")
    inherited = {} if previous is None else {PREVIOUS: _require_stage_before(previous, numbers, certified).value}
    inputs = certified.inputs(numbers | inherited, parameters)
    tuned = certified.bound.best(**inputs)
    ledger = certified.ledger(parameters)
    if previous is not None:
        stage, first = len(previous.stages) + 1, previous.stages[0]
        ledger = (
            *(previous.ledger if stage > 2 else _under("stage 1", first.ledger)),
            *_under(f"stage {stage}", ledger),
        )
        prior_loss = first.prior_loss
    _require_covered(ledger, delta)
    certificate = Certificate(
        kind=certified.kind,
        value=min(certified.bound.rigorous(**inputs, **tuned), 1.0),  # the loss is at most 1
        delta=delta,
        **{name: numbers.get(name) for name in MEASURED},  # type: ignore[arg-type]
        statistics={name: x for name, x in numbers.items() if name not in MEASURED},
        prior_loss=None if prior_loss is None else _number("prior_loss", prior_loss, 1),
        baseline=None,
        test_error=None if test_error is None else _number("test_error", test_error, 1),
        n_test=None if n_test is None else _count("n_test", n_test, 1),
        zero_one=certified.zero_one,
        bound=bound,
        parameters=parameters | tuned,
        ledger=ledger,
        details=_details(details or {}),
        parts=() if previous is None else (previous,),
        fact=certified.fact,
    )
    return replace(certificate, baseline=_baseline(certificate.stages[0], delta))


def best_of(parts: Sequence[Certificate], delta: float) -> Certificate:
    """The smallest of several certificates. All of them hold at once, since the ledger pays for each."""
    if len(parts) < 2 or any(part.kind == "best" or part.zero_one != parts[0].zero_one for part in parts):
        raise Refused("the best of several needs two or more plain certificates, about one loss")
    ledger = tuple(charge for part in parts for charge in _under(part.kind, part.ledger))
    _require_covered(ledger, delta := _number("delta", delta, 1))
    chosen = min(parts, key=lambda part: part.value)
    baseline = _baseline(chosen.stages[0], delta)
    return replace(chosen, kind="best", delta=delta, ledger=ledger, baseline=baseline, parts=tuple(parts))


@cache
def held_out_bound(zero_one: bool) -> HeldOutKind:
    return HeldOutKind(get("clopper_pearson" if zero_one else "chernoff_kl").fact, zero_one)


def _baseline(first: Certificate, delta: float) -> float | None:
    if first.prior_loss is None:
        return None
    held_out = held_out_bound(first.zero_one)
    return held_out.bound.rigorous(**held_out.inputs({"n": first.n, "train_loss": first.prior_loss}, {"delta": delta}))


def _require_stage_before(
    previous: Certificate, numbers: Mapping[str, float], certified: CertificateKind
) -> Certificate:
    if previous.kind not in ("pac-bayes", "recursive") or previous.zero_one != certified.zero_one:
        raise Refused(f"a stage builds on a certificate of a posterior, with the same loss, not on {previous.kind}")
    if previous.n + previous.n_prior != numbers["n"] + numbers["n_prior"] or previous.n <= numbers["n"]:
        raise Refused(
            f"a stage is evaluated on fewer examples than the one before, and its prior on all the rest, but "
            f"{numbers['n']} and {numbers['n_prior']} follow {previous.n} and {previous.n_prior}"
        )
    return previous


def _under(heading: str, ledger: Iterable[Charge]) -> tuple[Charge, ...]:
    return tuple(replace(charge, purpose=f"{heading}: {charge.purpose}") for charge in ledger)


def _require_covered(ledger: tuple[Charge, ...], delta: float) -> None:
    if not exact_sum(ledger) <= Fraction(delta) < 1:
        raise Refused(f"delta is {delta}; it must be below 1, and cover the ledger's {float(exact_sum(ledger))}")


def _measurements(certified: CertificateKind, measured: Mapping[str, Any]) -> dict[str, float]:
    wanted = [name for name in (*certified.fields, *certified.statistics) if name != PREVIOUS]
    if extra := [name for name, x in measured.items() if x is not None and name not in wanted]:
        raise Refused(f"this {certified.kind} certificate has no {extra[0]!s:.80}; it measures {', '.join(wanted)}")

    def read(name: str, value: Any) -> float:
        if name in ("n", "n_prior", "n_draws"):
            return _count(name, value, int(name != "n_prior"))
        if name == "info_density":
            return _number(name, value, math.inf, -math.inf)
        return _number(name, value, math.inf if name == "kl" else 1)

    return {name: read(name, measured.get(name)) for name in wanted}


def _details(details: Mapping[str, Detail]) -> dict[str, Detail]:
    for name, detail in details.items():
        is_finite = not isinstance(detail, float) or math.isfinite(detail)
        if not (isinstance(name, str) and isinstance(detail, Detail) and is_finite):
            raise TypeError(f"the detail {name!r} must be text, a finite number, a boolean or None, not {detail!r:.80}")
    return dict(details)


def _number(name: str, value: Any, most: float, least: float = 0) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r:.80}")
    if not (abs(cast(float, value)) <= 1e308 and least <= float(value) <= most):
        raise ValueError(f"{name} is {value!r:.80}; it must be finite and in [{least}, {most}]")
    return float(value)


def _count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) and not _number(name, value, math.inf).is_integer():
        raise ValueError(f"{name} is {value}; it must be an integer")
    return int(_number(name, value, 2**53, least))
