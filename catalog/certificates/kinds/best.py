"""The smallest of several certificates."""

from __future__ import annotations

from collections.abc import Sequence

from ....derive.display import Remarks
from ....derive.kernel import Refused
from ..admission import CertificateKind, inserted
from ..budget import Charge, under_heading
from ..digits import rounded_up
from ..record import Certificate


class BestKind(CertificateKind):
    """All the candidates hold at once, since the ledger pays for each. It has no fact of its own."""

    kind = "best"
    is_planned, is_choice = False, True

    @classmethod
    def ledger_of(cls, candidates: Sequence[Certificate]) -> tuple[Charge, ...]:
        """Refuses candidates that cannot be compared."""
        is_plain = not any(part.definition.is_choice or part.definition.is_mean for part in candidates)
        losses = {(part.zero_one, part.loss_range) for part in candidates}
        if len(candidates) < 2 or not is_plain or len(losses) > 1:
            raise Refused("the best of several needs two or more plain certificates, about one loss")
        return tuple(charge for part in candidates for charge in under_heading(part.kind, part.ledger))

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        values = ", ".join(f"{part.kind} {rounded_up(part.value)}" for part in certificate.parts)
        of_chosen = certificate.chosen._reworded(remarks)
        return inserted(of_chosen, "kind", {"the best of": [[values]]}) | {
            "held-out baseline": remarks["held-out baseline"]  # at the whole δ, which no candidate has
        }
