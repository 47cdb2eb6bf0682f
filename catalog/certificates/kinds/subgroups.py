"""A bound for each class or subgroup, and the mean of those bounds."""

from __future__ import annotations

from collections.abc import Sequence

from ....derive.display import Remarks
from ....derive.kernel import Refused
from ..admission import CertificateKind, inserted
from ..budget import Charge, under_heading
from ..digits import printable, rounded_up
from ..record import Certificate
from .groups import GroupsKind
from .held_out import SUBGROUP, HeldOutKind

MOST_SUBGROUPS = 1000  # so that a file stays within the limits on its size and on the work to verify it
MOST_PRINTED = 30


class SubgroupsKind(CertificateKind):
    """All the parts hold at once, since the ledger pays for each. So the mean of their values bounds the mean of their
    risks, which is the balanced risk. It has no fact of its own."""

    kind = "held-out-subgroups"
    subject = "one predictor that has not seen the examples, on each subgroup"
    risk_name, learnt_apart = "balanced risk", "predictor"
    is_planned, is_mean = False, True

    @classmethod
    def ledger_of(cls, parts: Sequence[Certificate]) -> tuple[Charge, ...]:
        """Refuses parts that are not one for each of some subgroups."""
        alike = {(part.definition, part.zero_one, part.loss_range, part.n_prior, part.delta) for part in parts}
        if len(alike) != 1 or not issubclass(parts[0].definition, HeldOutKind):
            raise Refused("a balanced bound needs held-out certificates of one kind, about one loss and with one δ")
        names = [part.details.get(SUBGROUP) for part in parts]
        if None in names or len(set(names)) < len(names):
            raise Refused("each part of a balanced bound must name a subgroup of its own")
        return tuple(line for part in parts for line in under_heading(str(part.details[SUBGROUP]), part.ledger))

    @classmethod
    def assumptions_of(cls, certificate: Certificate) -> tuple[str, ...]:
        return tuple(certificate.parts[0].definition.assumptions_of(certificate))

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        c, has_groups = certificate, issubclass(certificate.parts[0].definition, GroupsKind)
        units = "groups" if has_groups else "examples"
        worst_first = sorted(c.parts, key=lambda part: -part.value)
        listed = [
            f"{printable(part.details[SUBGROUP])}: risk ≤ {rounded_up(part.value)}, from a mean loss of "
            f"{part.train_loss:.4g} on {part.n:,} {units}, at δ = {sum(line.delta for line in part.ledger):.4g}"
            for part in worst_first[:MOST_PRINTED]
        ]
        if len(c.parts) > MOST_PRINTED:
            listed.append(f"and {len(c.parts) - MOST_PRINTED:,} more, none with a larger bound")
        risk = [f"the mean of the risks of the {len(c.parts):,} subgroups that occur; it says nothing of any other"]
        if has_groups:
            risk.append("each is the expected mean loss within the subgroup, of a new group that has examples in it")
            listed.append("each leaves out its group of least loss, and a lone group counts with the worst loss")
        rows = inserted(remarks, "kind", {"risk": [[line] for line in risk]})
        return inserted(rows, "training loss", {"subgroups": [[line] for line in listed]}) | {
            "examples": [[GroupsKind.counted(c)]] if has_groups else remarks["examples"],
            "training loss": [[f"{c.train_loss:.4g}, balanced in the same way"]],
            "δ ledger": [[f"{c.delta:.6g} in total, for all the subgroups at once"]],
        }
