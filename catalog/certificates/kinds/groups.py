"""A held-out certificate whose independent unit is a group of examples, such as those of one patient."""

from __future__ import annotations

from collections.abc import Mapping

from ....derive.display import Remarks
from ....derive.kernel import Refused, Term
from ..admission import IS_NOT_PICKED
from ..record import Certificate
from .held_out import SUBGROUP, HeldOutKind


class GroupsKind(HeldOutKind):
    """The theorem's example is a whole group, and its loss is the mean over the group. So n counts groups."""

    kind = "held-out-groups"
    subject = "one predictor that has not seen the groups"
    risk_name = "risk on a new group"
    is_planned = False

    def measured_terms(self) -> Mapping[Term, str]:
        if self.zero_one:
            raise Refused(f"a {self.kind} certificate is about the mean loss of a group, which need not be 0 or 1")
        return super().measured_terms()

    @classmethod
    def assumptions(cls, n: int) -> tuple[str, ...]:
        return (
            "the groups are independent, and drawn from the distribution of groups that the risk is about",
            "the predictor, the loss, its range and any fixed parameter have seen no example of these groups",
            IS_NOT_PICKED,
        )

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        c, rows = certificate, super().reworded(certificate, remarks)
        rows["risk"] = [["the expected mean loss of a new group, so each group weighs the same, whatever its size"]]
        rows["examples"] = [[cls.counted(c)]]
        if SUBGROUP in c.details:
            rows["risk"] = [["the expected mean loss within the subgroup, of a new group that has examples in it"]]
            rows["examples"] = [[f"{c.n:,} groups, without the one of least loss; a lone group has the worst loss"]]
        return rows

    @classmethod
    def counted(cls, certificate: Certificate) -> str:
        """How many examples there are, in how many groups."""
        examples, groups = (certificate.details.get(what) for what in ("examples", "groups"))
        groups = groups if certificate.parts and isinstance(groups, int) else certificate.n
        others = f"; the predictor was learnt on {certificate.n_prior:,} other examples" if certificate.n_prior else ""
        rows = f"{examples:,} in " if isinstance(examples, int) else ""
        return f"{rows}{groups:,} groups{others}"
