"""The format that can hold a certificate of any kind."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from ....derive.kernel import Refused
from ....numeric.arguments import probability
from ..admission import MEASURED, CertificateKind
from ..issuing import best_of, issue, mean_of
from ..ranges import UNIT_RANGE, read_range
from ..record import KINDS, Certificate
from ..theorems import replayed
from .fields import require_equal, require_fields, require_same_ledger

VERSIONS = (1, 2)  # version 1 has no loss_range, as every loss lay in [0, 1]
_FIELDS = ("value", "delta", *MEASURED, "prior_loss", "baseline", "test_error", "loss_range", "derivation")
_CONTAINERS: dict[str, Any] = {"kind": str, "zero_one": bool, "bound": str | None, "ledger": list, "parts": list}
_CONTAINERS |= dict.fromkeys(("statistics", "parameters", "details"), dict)


def read(data: dict[str, Any]) -> Certificate:
    return _read(data, data["version"], {})


def _read(data: Any, version: int, proved: dict[str, CertificateKind]) -> Certificate:
    """`proved` holds the derivations that have been replayed, since the parts of a certificate often share one."""
    if not isinstance(data, dict):
        raise Refused(f"a part must be an object, not {data!r:.80}")
    if version == 1:
        data = data | {"loss_range": UNIT_RANGE}
    require_fields(data, _FIELDS, _CONTAINERS)
    data = data | {"loss_range": read_range(data["loss_range"])}
    if data["kind"] not in KINDS:
        raise Refused(f"there is no kind {data['kind']!r:.80}; the kinds are {', '.join(KINDS)}")
    parts = [_read(part, version, proved) for part in data["parts"]]
    kind = KINDS[data["kind"]]
    certificate = _combine(data, parts) if kind.is_choice or kind.is_mean else _reissue(data, parts, proved)
    require_equal("value", data["value"], certificate.value, origin=certificate.loss_range[0])
    require_equal("baseline", data["baseline"], certificate.baseline, origin=certificate.loss_range[0])
    require_same_ledger(data["ledger"], certificate.ledger)
    return replace(certificate, value=max(certificate.value, float(data["value"])))


def _combine(data: dict[str, Any], parts: list[Certificate]) -> Certificate:
    if KINDS[data["kind"]].is_mean:
        certificate, source = mean_of(parts, data["delta"], data["details"]), "its parts together"
    else:
        certificate, source = best_of(parts, data["delta"], KINDS[data["kind"]]), "the smallest part"
    for name in (*MEASURED, "statistics", "prior_loss", "zero_one", "loss_range", "parameters"):
        if data[name] != getattr(certificate, name):
            raise Refused(f"the stored {name} is {data[name]!r:.80}, which is not that of {source}")
    return certificate


def _reissue(data: dict[str, Any], parts: list[Certificate], proved: dict[str, CertificateKind]) -> Certificate:
    if clash := set(MEASURED).intersection(data["statistics"]):
        raise Refused(f"{min(clash)} is a field of its own, and cannot be among the statistics")
    proof = json.dumps([data["kind"], data["zero_one"], data["derivation"]])
    if proof not in proved:
        proved[proof] = KINDS[data["kind"]](replayed(data["derivation"]), data["zero_one"])
    certificate = issue(
        proved[proof],
        delta=probability("delta", data["delta"]),
        measured={name: data[name] for name in MEASURED} | data["statistics"],
        parts=parts,
        n_test=data.get("n_test"),  # a file may lack it
        **{name: data[name] for name in ("parameters", "prior_loss", "test_error", "bound", "details", "loss_range")},
    )
    require_equal("prior_loss", data["prior_loss"], certificate.prior_loss)
    return certificate
