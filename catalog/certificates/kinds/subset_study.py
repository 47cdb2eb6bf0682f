"""A whole random-subset study: the smallest of its bounds on a risk."""

from __future__ import annotations

from collections import defaultdict

from ....derive.display import Remarks
from ..record import Certificate
from .best import BestKind


class SubsetStudyKind(BestKind):
    """Its candidates are the posterior and the single draw of each row, which are too many to list."""

    kind = "subset-study"

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        totals: dict[str, float] = defaultdict(float)
        for part in certificate.parts:
            for charge in part.ledger:
                totals[charge.purpose] += charge.delta
        ledger = [[f"{total:.4g} for {purpose}"] for purpose, total in totals.items()]
        place = ", ".join(f"{name} = {x}" for name, x in certificate.details.items())
        return super().reworded(certificate, remarks) | {
            "the best of": [[f"{len(certificate.parts)} predictors of a study; this one has {place}"]],
            "δ ledger": [*ledger, [f"{certificate.delta:.6g} in total"]],
        }
