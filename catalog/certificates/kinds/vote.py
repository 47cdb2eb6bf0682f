"""Facts that can certify the weighted vote of an ensemble on its out-of-bag examples.

No example is held out from the whole ensemble, so the settings describe it from the side of one member. Fix the bags,
which ignore the data. Pick a member W uniformly, and then a uniformly random n of the examples outside its bag: these
are Z, and all the others are Rest. Whichever member is picked, Z is i.i.d., and W is computed from Rest alone. F is
the whole ensemble with its training data, which may depend on all three in any way. Given F,

- P(W|F) is the uniform law on the members, which serves as the prior, and
- the mean of L̂(W) under P(Z|F,W) is the error rate of W on all the examples outside its bag.

For a pair, a second member U is picked in the same way, and Z is drawn from the examples outside both bags. Any n will
do that no member, or no pair, falls short of.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ....derive import KL, E, P, declare_setting, let, named, uniform, vote_loss
from ....derive.display import Remarks, text
from ....derive.kernel import Conditional, DeclaredLaw, Refused, Setting, Term, choices, ordered
from ..admission import IS_IID, IS_NOT_PICKED, CertificateKind, inserted
from ..budget import Charge
from ..record import Certificate
from .best import BestKind


@dataclass(frozen=True)
class OutOfBag:
    """The setting in which these members are picked from an ensemble F, and its laws."""

    members: tuple[str, ...]

    @property
    def setting(self) -> Any:
        outputs = {name: ["Rest", *self.members[:j]] for j, name in enumerate(self.members)}
        outputs["F"] = ["Rest", "Z", *self.members]
        return declare_setting("OutOfBag", "zero-one", samples={"Rest": "n_rest"}, outputs=outputs)

    @property
    def weights(self) -> tuple[DeclaredLaw, ...]:
        """A law for each member that is picked. They may see everything."""
        s = self.setting
        return tuple(s.prior("ρ" + "′" * j, given=(s.F,), of=s.variables[name]) for j, name in enumerate(self.members))

    @property
    def picks(self) -> tuple[Conditional, ...]:
        """The true law of each member, given the ensemble and the members before it."""
        members = [rho.out for rho in self.weights]
        return tuple(P(member, self.setting.F, *members[:j]) for j, member in enumerate(members))

    @property
    def rows(self) -> Conditional:
        """The true law of Z, given the ensemble and the members."""
        return Conditional(self.setting.Z, (self.setting.F, *(rho.out for rho in self.weights)))

    @property
    def vote_risk(self) -> Term:
        z = self.setting.Z.i
        return E(vote_loss(self.weights[0], z), P(z))

    def rate(self, name: str, loss: Term) -> Term:
        """The weighted mean, over the members or pairs, of a loss on the examples that each has not seen."""
        return named(name, E(loss, *self.weights, self.rows, uniform(self.setting.Z)), high=1)


def _terms_of_members(bags: OutOfBag) -> dict[str, Term]:
    return {"oob_loss": bags.rate("oob_loss", bags.setting.loss), "kl": KL(bags.weights[0], bags.picks[0])}


def _terms_of_pairs(bags: OutOfBag) -> dict[str, Term]:
    s, (rho, partner) = bags.setting, bags.weights
    first, second = s.loss, s.loss_of(s.U)
    both_err, agree = let("both_err", first * second), let("agree", 1 - abs(first - second))
    return {
        "both_err": both_err,
        "agree": agree,
        "oob_tandem": bags.rate("oob_tandem", both_err),
        "oob_agreement": bags.rate("oob_agreement", agree),
        "kl": KL(rho, bags.picks[0]),
        "kl_partner": named("kl_partner", E(KL(partner, bags.picks[1]), rho)),
        "mismatch": named("mismatch", E(abs(E(first, rho) - E(second, partner)), P(s.Z.i)), high=1),
    }


class FirstOrderVoteKind(CertificateKind):
    """A bound on the vote's risk by the out-of-bag loss of its members, and the KL of its weights from equal ones."""

    kind, flavour = "first-order-vote", "PAC-Bayes"
    subject = "the weighted vote of an ensemble"
    needed = "a vote's certificate needs a bound on the risk of the vote, for any weights"
    settings = "its own out-of-bag setting"
    risk_name = "risk of the vote"
    fields = ("n", "n_prior", "train_loss", "kl")
    is_planned = False
    bags: ClassVar[OutOfBag] = OutOfBag(("W",))
    scored: ClassVar[str] = "member"
    erring: ClassVar[str] = "a member errs"

    @classmethod
    def terms(cls) -> dict[str, Term]:
        """What its fact is written with, by name."""
        return _terms_of_members(cls.bags)

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return bool(setting == cls.bags.setting)

    def measured_terms(self) -> Mapping[Term, str]:
        self._require_any_vote()
        return {self.terms()["oob_loss"]: "train_loss", self.terms()["kl"]: "kl"}

    def _require_any_vote(self) -> None:
        fact, bags = self.fact, self.bags
        if fact.lhs != bags.vote_risk:
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}")
        if fixed := ordered(fact.fixed - choices(fact.delta)):
            raise Refused(f"a vote is tuned on the data, so its bound cannot fix {text(fixed[0])} before the data")
        if others := ordered(set(fact.finite) - set(map(KL, bags.weights, bags.picks))):
            raise Refused(f"a vote's certificate measures the KL from equal weights, and not {text(others[0])}")

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        purpose = f"an out-of-bag rate of the {self.scored}s, for all weights at once"
        return tuple(Charge(purpose, charge.delta) for charge in super().ledger(parameters))

    @classmethod
    def assumptions(cls, n: int) -> tuple[str, ...]:
        return (
            IS_IID,
            "each member has seen only its own bag, and the bags were drawn without looking at the examples",
            "no member was kept or dropped by how it does on these examples",
            "no setting, seed or feature of the ensemble was tuned on these examples, not even by its out-of-bag score",
            IS_NOT_PICKED,
        )

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        c = certificate
        return remarks | {
            "examples": [[f"at least {c.n:,} out of bag for each {cls.scored}"]],
            "training loss": [[f"{c.train_loss:.4g}, the weighted out-of-bag rate at which {cls.erring}"]],
            "KL": [[f"{c.kl:.4g} nats, from equal weights"]],
        }


class SecondOrderVoteKind(FirstOrderVoteKind):
    """A bound on the vote's risk by how often two members both err, and how often both are right or both wrong.

    Its fact is about any two weightings ρ and ρ′. A certificate takes the vote's own weights for both, so that the
    two divergences are equal, and the two mean losses have no mismatch.
    """

    kind = "second-order-vote"
    bags = OutOfBag(("W", "U"))
    scored, erring = "pair", "both of a pair err"

    @classmethod
    def terms(cls) -> dict[str, Term]:
        return _terms_of_pairs(cls.bags)

    def measured_terms(self) -> Mapping[Term, str]:
        self._require_any_vote()
        terms = self.terms()
        return {terms["oob_tandem"]: "train_loss", terms["kl"]: "kl", terms["kl_partner"]: "kl"}

    def statistic_terms(self) -> Mapping[Term, str]:
        return {self.terms()[name]: name for name in ("oob_agreement", "mismatch")}

    def given_statistics(self) -> tuple[str, ...]:
        return tuple(name for name in self.statistics if name != "mismatch")

    def inherited(self, parts: Sequence[Certificate], measured: Mapping[str, float]) -> dict[str, float]:
        return super().inherited(parts, measured) | {"mismatch": 0}

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        name = "Chebyshev–Cantelli" if certificate.parameters.get("mu") else "tandem"
        reading = [[f"the {name} bound, at ρ′ = ρ: kl_partner is the KL, and mismatch is 0"]]
        return inserted(super().reworded(certificate, remarks), "bound", {"read as": reading})


class VoteKind(BestKind):
    """The smallest of an ensemble's bounds, each about a vote with weights of its own."""

    kind = "vote"

    @classmethod
    def ledger_of(cls, candidates: Sequence[Certificate]) -> tuple[Charge, ...]:
        if others := [part.kind for part in candidates if not issubclass(part.definition, FirstOrderVoteKind)]:
            raise Refused(f"a vote certificate is the best of bounds on votes, and a {others[0]} certificate is none")
        return super().ledger_of(candidates)
