"""Check a stored certificate: replay its steps through the kernel, and compute its numbers again."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass, replace
from typing import Any

from ...derive import Refused, replay
from ...derive.kernel import MOST_WORK, TooMuchWork, limited
from ...numeric.files import read_json
from .admission import MEASURED, CertificateKind
from .issuing import KINDS, best_of, issue
from .record import FORMAT, VERSION, Certificate

TOLERANCE = 1e-12  # machines differ in the last digits of a solver's first guess
_CONTAINERS: dict[str, Any] = {"kind": str, "zero_one": bool, "bound": str | None, "ledger": list, "parts": list}
_CONTAINERS |= dict.fromkeys(("statistics", "parameters", "details"), dict)
_FIELDS = ("value", "delta", *MEASURED, "prior_loss", "baseline", "test_error", *_CONTAINERS, "derivation")


@dataclass(frozen=True)
class Verdict:
    """True if valid. Otherwise `reason` says what does not add up."""

    certificate: Certificate | None
    reason: str | None = None

    @property
    def valid(self) -> bool:
        return self.certificate is not None

    @property
    def value(self) -> float | None:
        return None if self.certificate is None else self.certificate.value

    @property
    def contradiction(self) -> str | None:
        """A message if the value follows from the measurements, and yet the test data in the file contradicts it."""
        return None if self.certificate is None else self.certificate.contradiction

    def __bool__(self) -> bool:
        return self.valid


def verify(path: str | os.PathLike[str], *, allow_assumed: bool = False, work: int | None = MOST_WORK) -> Verdict:
    """Whether a certificate's value follows from its measurements. Raises ValueError if the file is no certificate.

    The measurements themselves are taken on trust, since the file holds neither the model nor the data. An assumed
    lemma can state anything, so a certificate that rests on one is valid only with `allow_assumed`. One that takes
    more than `work` to check is not valid either. The unit is about one call of a function, and None is no limit.
    """
    data = read_json(path)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f'{path} is not a certificate: it must be a JSON object with "format": "{FORMAT}"')
    if data.get("version") != VERSION or isinstance(data["version"], bool):
        raise ValueError(f"{path} has format version {data.get('version')!r:.20}, and this genbounds reads {VERSION}")
    try:
        with limited(work):
            return _verdict(data, allow_assumed)
    except TooMuchWork as error:
        return Verdict(None, str(error))


def _verdict(data: dict[str, Any], allow_assumed: bool) -> Verdict:
    try:
        certificate = _recompute(data, {})
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        return Verdict(None, str(error))
    if (listed := data.get("assumed", [])) != list(certificate.assumed):
        return Verdict(None, f"it lists {listed!r:.80} as assumed, but its steps assume {list(certificate.assumed)}")
    if certificate.assumed and not allow_assumed:
        way_on = "If you accept that, verify it with allow_assumed=True, or --allow-assumed"
        return Verdict(
            None, f"its value follows only by assuming {'; '.join(certificate.assumed_statements)}. {way_on}"
        )
    return Verdict(certificate)


def load(path: str | os.PathLike[str], *, work: int | None = MOST_WORK) -> Certificate:
    """A saved certificate, once it has been verified. It has no predictor, and shows any lemma that it assumes."""
    verdict = verify(path, allow_assumed=True, work=work)
    if verdict.certificate is None:
        raise Refused(f"{path} is not a valid certificate: {verdict.reason}")
    return verdict.certificate


def _recompute(data: Any, proved: dict[str, CertificateKind]) -> Certificate:
    """`proved` holds the derivations that have been replayed, since the stages of a recursion share one."""
    if not isinstance(data, dict):
        raise Refused(f"a part must be an object, not {data!r:.80}")
    for name in _FIELDS:
        if name not in data:
            raise Refused(f"the field {name} is missing")
        if not isinstance(data[name], _CONTAINERS.get(name, object)):
            raise Refused(f"the field {name} cannot be {data[name]!r:.80}")
    certificate = _reissue(data, [_recompute(part, proved) for part in data["parts"]], proved)
    _require_equal("value", data["value"], certificate.value)
    _require_equal("baseline", data["baseline"], certificate.baseline)
    # Only the amounts are compared, so that the wording of a line can change between releases.
    stored = [line.get("delta") if isinstance(line, dict) else None for line in data["ledger"]]
    computed = sorted(charge.delta for charge in certificate.ledger)
    if len(stored) != len(computed) or not all(isinstance(amount, float) for amount in stored):
        raise Refused(f"the stored ledger is {stored!r:.80}, but the steps cost {computed}")
    for amount, cost in zip(sorted(stored), computed, strict=True):  # type: ignore[type-var]
        _require_equal("ledger's charge", amount, cost)
    return replace(certificate, value=max(certificate.value, float(data["value"])))


def _reissue(data: dict[str, Any], parts: list[Certificate], proved: dict[str, CertificateKind]) -> Certificate:
    kind = data["kind"]
    if kind == "best":
        certificate = best_of(parts, data["delta"])
        for name in (*MEASURED, "statistics", "prior_loss", "zero_one", "parameters"):
            if data[name] != getattr(certificate, name):
                raise Refused(f"the stored {name} is {data[name]!r:.80}, which is not that of the smallest part")
        return certificate
    if kind not in KINDS or len(parts) > 1:
        raise Refused(f"there is no kind {kind!r:.80} with {len(parts)} parts; the kinds are {', '.join(KINDS)}, best")
    if clash := set(MEASURED).intersection(data["statistics"]):
        raise Refused(f"{min(clash)} is a field of its own, and cannot be among the statistics")
    if (proof := json.dumps([kind, data["zero_one"], data["derivation"]])) not in proved:
        proved[proof] = KINDS[kind](replay(data["derivation"], work=None), data["zero_one"])
    certificate = issue(
        proved[proof],
        measured={name: data[name] for name in MEASURED} | data["statistics"],
        previous=parts[0] if parts else None,
        n_test=data.get("n_test"),  # a file may lack it
        **{name: data[name] for name in ("delta", "parameters", "prior_loss", "test_error", "bound", "details")},
    )
    _require_equal("prior_loss", data["prior_loss"], certificate.prior_loss)
    return certificate


def _require_equal(name: str, stored: object, computed: float | None) -> None:
    if stored is None and computed is None:
        return
    is_number = isinstance(stored, int | float) and not isinstance(stored, bool)
    if computed is None or not is_number or not math.isclose(stored, computed, rel_tol=TOLERANCE):  # type: ignore[arg-type]
        raise Refused(f"the stored {name} is {stored!r:.80}, but the steps and measurements give {computed}")
