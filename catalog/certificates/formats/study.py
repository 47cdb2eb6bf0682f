"""The format of a random-subset study. Version 2 holds its five derivations, and version 1 takes the standard ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from ....derive.kernel import Refused
from ....numeric.arguments import number, positive, probability
from ..issuing import best_of, count
from ..kinds import SubsetStudyKind
from ..record import Certificate
from ..studies import PREDICTORS, STUDY_THEOREMS, StudyBudget
from ..theorems import replayed
from .fields import require_equal, require_fields

FORMAT, VERSIONS = "genbounds random-subset study", (1, 2)
FieldReaders: TypeAlias = Mapping[str, Callable[[str, Any], Any]]


def read(data: dict[str, Any]) -> Certificate:
    delta, rows = read_rows(data)
    facts = {}
    if data["version"] > 1:
        require_fields(data, (), {"derivations": dict})
        require_fields(data["derivations"], STUDY_THEOREMS, {})
        facts = {id: replayed(data["derivations"][id]) for id in STUDY_THEOREMS}
    certificate = certify_rows(StudyBudget(delta, len(rows), facts), rows)
    _require_summary(data, certificate, rows)
    return replace(certificate, value=max(certificate.value, float(data["value"])))


def certify_rows(budget: StudyBudget, rows: list[dict[str, Any]]) -> Certificate:
    """The certificate of a whole study. Refuses a row whose bounds do not follow from its measurements."""
    parts = []
    for place, row in enumerate(rows):
        for name, bounds in PREDICTORS.items():
            outcome, where = row[name], f"rows[{place}].{name}"
            if outcome["train_upper"] < outcome["train_loss"]:
                raise Refused(f"{where}.train_upper is below its train_loss")
            part = budget.certify(
                bounds,
                n=row["n"],
                train_loss=outcome["train_upper"],
                divergence=outcome["divergence"],
                stds=(row["posterior_std"], row["prior_std"]),
                lam=outcome["lam"],
                gamma=outcome["gamma"],
                details={"row": place, "steps": row["steps"], "random_labels": row["random_labels"]},
            )
            for bound, certificate in zip(("slow", "fast", "population"), (*part.parts, part), strict=True):
                require_equal(f"{where}.{bound}", outcome[bound], certificate.value)
            parts.append(part)
    return best_of(parts, budget.delta, SubsetStudyKind)


def read_rows(data: dict[str, Any]) -> tuple[float, list[dict[str, Any]]]:
    """The total δ and the rows, with each field in its range. No bound is checked."""
    require_fields(data, ("delta",), {"rows": list, "settings": dict})
    if not data["rows"]:
        raise Refused("it has no rows")
    rows = [_record(_ROW, f"rows[{place}]", row) for place, row in enumerate(data["rows"])]
    return probability("delta", data["delta"]), rows


def _require_summary(data: dict[str, Any], certificate: Certificate, rows: list[dict[str, Any]]) -> None:
    """The file names the row and the predictor that its value is about."""
    require_fields(data, ("value", "best"), {"kind": str})
    require_equal("value", data["value"], certificate.value)
    best = rows[count("best", data["best"], minimum=0, maximum=len(rows) - 1)]
    outcome = {"pac-bayes": best["pac_bayes"], "single-draw": best["single_draw"]}.get(data["kind"], {})
    require_equal("bound of the best predictor", outcome.get("population"), certificate.value)


def _record(readers: FieldReaders, where: str, saved: Any) -> dict[str, Any]:
    if not isinstance(saved, dict):
        raise Refused(f"{where} must have named fields, got {saved!r:.60}")
    if missing := [name for name in readers if name not in saved]:
        raise Refused(f"{where} lacks the field {missing[0]!r}")
    if unknown := saved.keys() - readers.keys():
        raise Refused(f"{where} has the unknown field {min(unknown)!r:.60}")
    return {name: reader(f"{where}.{name}", saved[name]) for name, reader in readers.items()}


_unit = partial(probability, allow_zero=True, allow_one=True)
_nonnegative = partial(positive, allow_zero=True)
_OUTCOME: FieldReaders = {
    **dict.fromkeys(("train_loss", "train_upper", "test_loss", "population"), _unit),
    **dict.fromkeys(("slow", "fast"), _nonnegative),
    **dict.fromkeys(("lam", "gamma"), positive),
}
_ROW: FieldReaders = {
    **dict.fromkeys(("n", "steps", "batch_size"), count),
    **dict.fromkeys(("posterior_std", "prior_std"), positive),
    **dict.fromkeys(("random_labels", "train_loss", "test_loss"), _unit),
    "pac_bayes": partial(_record, {**_OUTCOME, "divergence": _nonnegative}),  # a KL, unlike a density
    "single_draw": partial(_record, {**_OUTCOME, "divergence": number}),
    "vc": lambda where, saved: None if saved is None else _nonnegative(where, saved),
}
