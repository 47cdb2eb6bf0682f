"""What every kind of certificate asks of its fact.

A stored derivation is a theorem about something, once it replays. These checks make it one about what was measured.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import ClassVar

from ...derive import Fact, HoldOut, Refused, Standard, text
from ...derive.kernel import (
    BLIND_SPLIT,
    EVEN_BATCHES,
    IID,
    LISTED,
    LOSS,
    DeclaredLaw,
    Event,
    KullbackLeibler,
    Law,
    Param,
    Sample,
    Setting,
    Term,
    enclose,
    iv,
    mentions,
    occurrences,
)
from ...derive.meaning import atoms, flavour
from ...numeric import Bound
from ...numeric.functions import float_above
from .measurements import join, values_of
from .second_check import require_no_counterexample

MEASURED = ("n", "n_prior", "n_draws", "kl", "info_density", "train_loss")
PILOTED = ("n_draws", "bet", "centre")  # chosen from a pilot of the Monte Carlo estimate, which has seen the data
# A certificate states that its examples are independent, and that the prior and all fixed choices have not seen them.
# Its measurements check the range of the loss, and give every example the same weight.
_MET = (IID, BLIND_SPLIT, LISTED, LOSS, EVEN_BATCHES)
SUBGAUSSIAN_CONSTANT = 0.5  # of every loss in [0, 1], by Hoeffding's lemma


@dataclass(frozen=True)
class Charge:
    """One line of the ledger: a share of δ, and what it pays for."""

    purpose: str
    delta: float


class CertificateKind:
    """A compiled fact that bounds a risk by the terms in `measures`, and by nothing else that is random."""

    kind: ClassVar[str]
    needed: ClassVar[str]
    flavour: ClassVar[str]
    fields: ClassVar[tuple[str, ...]]  # those of MEASURED that this kind has; the others are None
    has_posterior: ClassVar[bool] = True  # and a prior, from which its divergence is measured
    is_randomised: ClassVar[bool] = False  # whether each prediction has a fresh draw, so that the loss is estimated
    is_later_stage: ClassVar[bool] = False  # whether it builds on the certificate of a stage before

    def __init__(
        self,
        fact: Fact,
        zero_one: bool,
        measures: Mapping[Term, str],
        statistics: Mapping[Term, str] | None = None,
        draws: Sample | None = None,
    ) -> None:
        """`measures` gives the field of the record for each term. `statistics` names the further terms that this kind
        can measure, and `draws` is its Monte Carlo sample.
        """
        self.fact, self.setting, self.draws, self.zero_one = fact, self.setting_of(fact), draws, zero_one
        if self.setting.losses not in ("unit", "unit-subgaussian", *(["zero-one"] if zero_one else [])):
            raise Refused(f"the bound is proved for {self.setting}, and the loss is only known to lie in [0, 1]")
        _require_general_premises(fact)
        _require_nothing_else_assumed(fact)
        used = {node for term in (fact.rhs, fact.delta, *(c.term for c in fact.conditions)) for node in atoms(term)}
        names = {term: name for term, name in (statistics or {}).items() if term in used}
        if unknown := sorted(map(text, used - {*measures, *names})):
            raise Refused(f"a {self.kind} certificate measures {' and '.join(self.fields[2:])}, but not {unknown[0]}")
        self._reserved = {*MEASURED, *PILOTED, "errors", *(statistics or {}).values()}
        piloted = self._check_parameters()
        self.bound = Bound(fact, target=fact.lhs, names=names)
        self.measures = {**measures, **names, **{p: p.label for p in piloted}}
        self.statistics = tuple(sorted({*self.measures.values()} - {*MEASURED}))
        if self.bound.fact is not fact or not self.bound.is_upper:
            raise Refused(f"{self.needed}, with the risk alone on its left side")
        self.joined = join(self.bound, self.setting, self.measures)
        rounded = {*measures.values(), *names.values()}
        for name in sorted(name for name, measurement in self.joined.items() if measurement in rounded):
            if not self.bound.increases_in(name):
                raise Refused(f"the bound is not known to increase with {name}, so {name} cannot be rounded upward")
        require_no_counterexample(fact)

    @property
    def before_sampling(self) -> Mapping[Term, str]:
        """The measures of the fact without its Monte Carlo step, where the estimate stands for the training loss."""
        return self.measures

    @classmethod
    def setting_of(cls, fact: Fact) -> Standard | HoldOut:
        if flavour(fact) != cls.flavour:
            raise Refused(f"{cls.needed}, and this bound is of the {flavour(fact)} flavour")
        if not isinstance(fact.setting, Standard | HoldOut):
            raise Refused(f"{cls.needed}, in the Standard or the HoldOut setting, not in {fact.setting}")
        return fact.setting

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        """The one KL term that the fact may use or assume to be finite."""
        raise NotImplementedError

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        """The arguments of `bound`. In `measured`, n counts only the examples that the bound is evaluated on."""
        self._refuse_measured(parameters)
        return values_of(self.joined, measured) | dict(parameters)

    def validate(self, parameters: Mapping[str, float]) -> None:
        """Raise if a parameter is missing, unknown or out of range."""
        self._refuse_measured(parameters)
        self.bound.validate(*self.joined, **parameters)

    def _refuse_measured(self, parameters: Mapping[str, float]) -> None:
        if clash := sorted(set(parameters).intersection({*self._reserved, *self.joined})):
            raise Refused(f"{clash[0]} is measured, and cannot be given as a parameter")
        if self.setting.is_subgaussian and not parameters.get("sigma", SUBGAUSSIAN_CONSTANT) >= SUBGAUSSIAN_CONSTANT:
            raise Refused(f"sigma is {parameters['sigma']}, but a loss in [0, 1] is only known to have sigma = 1/2")

    def ledger(self, parameters: Mapping[str, float]) -> tuple[Charge, ...]:
        charges = (Charge(self._purpose(e), _cost(e.cost, parameters)) for e in self.fact.events)
        return tuple(sorted(charges, key=lambda charge: (charge.purpose, charge.delta)))

    def _check_parameters(self) -> list[Param]:
        """No parameter may pass for a measurement in the record. Returns those that the pilot chooses."""
        parameters = occurrences((self.fact.rhs, self.fact.events, self.fact.conditions), Param)
        sizes = {sample.index.size for sample in occurrences(self.setting.data, Sample)}
        piloted = [p for p in parameters if p.label in PILOTED] if self.draws else []
        for p in parameters:
            is_count = self.draws is not None and p == self.draws.index.size
            is_bet = p in piloted and p.label != "n_draws" and p.among is None
            if p.label in self._reserved and not (p in sizes or is_count or is_bet):
                raise Refused(f"{p.label} is the name of a measurement; give the parameter another one")
        for event, p in product(self.fact.events, piloted):
            if mentions(event, p) and (event.over != (self.draws,) or mentions(event.cost, p)):
                chosen = "the number of draws" if p.label == "n_draws" else p.label
                raise Refused(f"only the event about the draws, given the data, may depend on {chosen}")
        return piloted

    def _purpose(self, event: Event) -> str:
        if event.over == (self.draws,):
            return "the risk estimate's Monte Carlo error"
        searched = sorted({text(symbol) for claim in event.claims for symbol in claim.forall})
        return "the bound" + (f", for every {' and '.join(searched)} at once" if searched else "")


def _require_general_premises(fact: Fact) -> None:
    """A user's lemma may stand, since it is shown."""
    if supposed := [premise for premise in fact.premises if not premise.lemma]:
        raise Refused(
            f"a certificate cannot check the premise {text(supposed[0].claim)}. If it holds in every problem, "
            "declare it with derive.lemma, and the certificate will show it"
        )


def _require_nothing_else_assumed(fact: Fact) -> None:
    """The one thing that a certificate shows to be finite is the KL term that it measures."""
    if fact.obligations:
        raise Refused(
            f"a certificate cannot show that {text(fact.obligations[0].term)} is finite, which the bound assumes; "
            "derive it with bounded terms"
        )
    if unmet := [assumption for assumption in fact.assumptions if assumption.kind not in _MET]:
        about = "" if unmet[0].subject is None else f" about {text(unmet[0].subject)}"
        raise Refused(f"the bound rests on the assumption {unmet[0].kind!r}{about}, which a certificate cannot meet")


def divergence_from(posterior: Law, fact: Fact, setting: Setting) -> KullbackLeibler | None:
    """The fact's one divergence, which must lead from the posterior to a prior that may see all the prior's data."""
    if not fact.finite:
        return None
    divergence, *others = fact.finite
    prior = divergence.q
    if (
        others
        or not isinstance(divergence, KullbackLeibler)
        or divergence.p != posterior
        or not isinstance(prior, DeclaredLaw)
    ):
        listed = " and ".join(map(text, fact.finite))
        raise Refused(f"a certificate measures one KL, from the posterior to a declared prior, not {listed}")
    if not set(setting.side_data) <= set(prior.given):
        raise Refused(f"the prior {prior} may not see {setting.side_data[0]}; declare it with setting.prior()")
    return divergence


def _cost(cost: Term, parameters: Mapping[str, float]) -> float:
    def value(p: Term) -> object:
        if p.label not in parameters:
            raise Refused(f"the failure probability depends on {p.label}, which is not among the parameters")
        return iv.mpf(parameters[p.label])

    return float_above(enclose(cost, value))


def exact_sum(ledger: Iterable[Charge]) -> Fraction:
    return sum((Fraction(charge.delta) for charge in ledger), Fraction())
