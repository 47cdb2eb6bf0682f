"""The only way to a certificate: check the numbers, and compute the value, the ledger and the baseline from them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from fractions import Fraction
from typing import Any

from ...derive.kernel import Refused
from ...numeric.arguments import integer, number, probability
from .admission import MEASURED, CertificateKind
from .budget import exact_sum, require_covered, rounded_above
from .kinds import BestKind, HeldOutKind, SubgroupsKind
from .ranges import UNIT_RANGE, LossRange, from_unit, loss_within, read_range, to_unit
from .record import Certificate, Detail
from .theorems import admitted, standard_fact

MOST_EXAMPLES = 2**53
_LEAST_COUNTS = {"n": 1, "n_prior": 0, "n_draws": 1}


def issue(
    kind: CertificateKind,
    *,
    delta: float | None,
    measured: Mapping[str, Any],
    parameters: Mapping[str, float],
    parts: Sequence[Certificate] = (),
    prior_loss: float | None = None,
    test_error: float | None = None,
    n_test: int | None = None,
    bound: str | None = None,
    details: Mapping[str, Detail] | None = None,
    loss_range: LossRange = UNIT_RANGE,
) -> Certificate:
    """`measured` holds the kind's fields and the fact's statistics. A `delta` of None is what the ledger comes to.

    The training loss, the prior's loss and the test error are in the loss's own units, as the record has them.
    """
    loss_range = _shared_range(loss_range, kind.zero_one, parts)
    numbers = measurements(kind, measured, loss_range)
    parameters = {name: number(name, x) for name, x in parameters.items()}
    test_error, details = optional_loss("test_error", test_error, loss_range), _details(details or {})
    n_test = None if n_test is None else count("n_test", n_test)
    kind.require_evidence(numbers, details)
    value = from_unit(kind.value(unit_inputs(kind, numbers, parameters, parts, loss_range)), loss_range)
    ledger = kind.ledger(parameters, parts)
    delta = probability("delta", rounded_above(exact_sum(ledger)) if delta is None else delta)
    require_covered(ledger, delta)
    if kind.is_later_stage:
        prior_loss = parts[0].prior_loss
    certificate = Certificate(
        kind=kind.kind,
        value=value,
        delta=delta,
        **{name: numbers.get(name) for name in MEASURED},  # type: ignore[arg-type]
        statistics={name: x for name, x in numbers.items() if name not in MEASURED},
        prior_loss=optional_loss("prior_loss", prior_loss, loss_range),
        baseline=None,
        test_error=test_error,
        n_test=n_test,
        zero_one=kind.zero_one,
        bound=bound,
        parameters=parameters,
        ledger=ledger,
        details=details,
        parts=tuple(parts),
        fact=kind.fact,
        loss_range=loss_range,
    )
    return replace(certificate, baseline=_baseline(certificate.stages[0], delta))


def best_of(parts: Sequence[Certificate], delta: float, kind: type[BestKind] = BestKind) -> Certificate:
    """The smallest of several certificates. All of them hold at once, since the ledger pays for each."""
    ledger, delta = kind.ledger_of(parts), probability("delta", delta)
    require_covered(ledger, delta)
    chosen = min(parts, key=lambda part: part.value)
    copy = Certificate(**{field.name: getattr(chosen, field.name) for field in fields(Certificate)})
    baseline = _baseline(chosen.stages[0], delta)
    return replace(copy, kind=kind.kind, delta=delta, ledger=ledger, baseline=baseline, parts=tuple(parts))


def mean_of(parts: Sequence[Certificate], delta: float, details: Mapping[str, Detail]) -> Certificate:
    """The balanced bound, from a certificate for each subgroup. Each states the whole δ, at which they all hold."""
    ledger, delta = SubgroupsKind.ledger_of(parts), probability("delta", delta)
    require_covered(ledger, delta)
    if parts[0].delta != delta:
        raise Refused(f"the subgroups hold together, so each must state the whole δ of {delta}, not {parts[0].delta}")
    return replace(
        parts[0],
        kind=SubgroupsKind.kind,
        value=rounded_above(sum(Fraction(part.value) for part in parts) / Fraction(len(parts))),
        n=sum(part.n for part in parts),
        train_loss=rounded_above(sum(Fraction(part.train_loss) for part in parts) / Fraction(len(parts))),
        statistics={},
        parameters={},
        prior_loss=None,
        baseline=None,
        test_error=None,
        n_test=None,
        ledger=ledger,
        details=_details(details),
        parts=tuple(parts),
    )


def unit_inputs(
    kind: CertificateKind,
    numbers: Mapping[str, float],
    parameters: Mapping[str, float],
    parts: Sequence[Certificate],
    loss_range: LossRange,
) -> dict[str, float]:
    """The arguments of the kind's bound, which is about the loss rescaled to [0, 1]."""
    scaled = {name: to_unit(x, loss_range) if name == "train_loss" else x for name, x in numbers.items()}
    if loss_range != UNIT_RANGE:
        parts = [replace(part, value=to_unit(part.value, loss_range)) for part in parts]
    return kind.inputs(scaled | kind.inherited(parts, scaled), parameters)


def measurements(
    kind: CertificateKind, measured: Mapping[str, Any], loss_range: LossRange = UNIT_RANGE
) -> dict[str, float]:
    """Just those that the kind has, each in its range."""
    wanted = (*kind.fields, *kind.given_statistics())
    if extra := [name for name, x in measured.items() if x is not None and name not in wanted]:
        raise Refused(f"this {kind.kind} certificate has no {extra[0]!s:.80}; it measures {', '.join(wanted)}")

    def read(name: str, value: Any) -> float:
        if name in _LEAST_COUNTS:
            return count(name, value, minimum=_LEAST_COUNTS[name])
        low, high = kind.ranges.get(name, loss_range if name == "train_loss" else (0, 1))
        return number(name, value, low=low, high=high, allow_low=math.isfinite(low), allow_high=math.isfinite(high))

    return {name: read(name, measured.get(name)) for name in wanted}


def count(name: str, value: Any, *, minimum: int = 1, maximum: int = MOST_EXAMPLES) -> int:
    """A whole number, which may be written with a point."""
    is_whole_float = isinstance(value, float) and value.is_integer()
    return integer(name, int(value) if is_whole_float else value, minimum=minimum, maximum=maximum)


def optional_loss(name: str, value: Any, loss_range: LossRange = UNIT_RANGE) -> float | None:
    return None if value is None else loss_within(name, value, loss_range)


def _shared_range(given: Any, zero_one: bool, parts: Sequence[Certificate]) -> LossRange:
    loss_range = read_range(given)
    if zero_one and loss_range != UNIT_RANGE:
        raise Refused(f"a loss that is 0 or 1 has the range (0, 1), not {loss_range}")
    if any(part.loss_range != loss_range for part in parts):
        raise Refused(f"a certificate and its parts are about one loss, but not all have the range {loss_range}")
    return loss_range


def _baseline(first: Certificate, delta: float) -> float | None:
    if first.prior_loss is None:
        return None
    held_out = admitted(HeldOutKind, standard_fact(HeldOutKind.default_bound(first.zero_one)), first.zero_one)
    share = first.definition.baseline_delta(delta, first.parameters)
    measured = {"n": first.n, "train_loss": to_unit(first.prior_loss, first.loss_range)}
    return from_unit(held_out.value(held_out.inputs(measured, {"delta": share})), first.loss_range)


def _details(details: Mapping[str, Detail]) -> dict[str, Detail]:
    for name, detail in details.items():
        is_finite = not isinstance(detail, float) or math.isfinite(detail)
        if not (isinstance(name, str) and isinstance(detail, Detail) and is_finite):
            raise TypeError(f"the detail {name!r} must be text, a finite number, a boolean or None, not {detail!r:.80}")
    return dict(details)
