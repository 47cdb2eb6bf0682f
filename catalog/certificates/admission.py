"""What every kind of certificate asks of its fact.

A stored derivation is a theorem about something, once it replays. These checks make it one about what was measured.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar

from ...derive import Fact
from ...derive.display import Remarks, text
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
    Premise,
    Refused,
    Sample,
    Setting,
    Term,
    mentions,
    occurrences,
    ordered,
)
from ...derive.meaning import atoms, flavour
from ...numeric.compiler import Evaluator
from .budget import Charge, cost_at
from .measurements import ERRORS, join, values_of
from .record import KINDS, Certificate, Detail
from .second_check import require_no_counterexample

MEASURED = ("n", "n_prior", "n_draws", "kl", "info_density", "train_loss")
PILOTED = ("n_draws", "bet", "centre")  # chosen from a pilot of the Monte Carlo estimate, which has seen the data
SUBGAUSSIAN_CONSTANT = 0.5  # of every loss in [0, 1], by Hoeffding's lemma
IS_IID = "the examples are independent, and drawn from the distribution that the risk is about"
IS_NOT_PICKED = "this certificate was not picked from several by its value"


class CertificateKind:
    """A kind of certificate: its words, its measurements, its assumptions and its checks.

    To define a subclass with a `kind` of its own is to add that kind. An instance is a compiled fact that has passed
    the checks: it bounds the kind's risk by the terms in `measures`, and by nothing else that is random.
    """

    # Its words.
    kind: ClassVar[str]
    subject: ClassVar[str]  # whose risk it bounds
    needed: ClassVar[str]  # what its fact must be, for a refusal
    risk_name: ClassVar[str] = "risk"
    learnt_apart: ClassVar[str] = "prior"  # what has not seen the examples of the bound
    further_assumptions: ClassVar[tuple[str, ...]] = ()

    # What it measures. A measurement without a range lies in [0, 1].
    fields: ClassVar[tuple[str, ...]]  # those of MEASURED that it has; the others are None
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"kl": (0, math.inf), "info_density": (-math.inf, math.inf)}
    is_loss_an_upper_limit: ClassVar[bool] = False  # and so the count of errors too, which is otherwise exact

    # What its fact may be. A certificate states that its examples are independent, and that the prior and all fixed
    # choices have not seen them. Its measurements check the range of the loss, and give every example the same weight.
    flavour: ClassVar[str]
    settings: ClassVar[str] = "the Standard or the HoldOut setting"
    met_assumptions: ClassVar[tuple[str, ...]] = (IID, BLIND_SPLIT, LISTED, LOSS, EVEN_BATCHES)

    # What planning and measuring need to know.
    is_planned: ClassVar[bool] = True  # whether a plan, and so `kind=` of a network, may ask for it
    has_posterior: ClassVar[bool] = True  # and a prior, from which its divergence is measured
    is_randomised: ClassVar[bool] = False  # whether each prediction has a fresh draw, so that the loss is estimated
    has_message: ClassVar[bool] = False  # whether it pays for the hypothesis by the length of a code word
    is_later_stage: ClassVar[bool] = False  # whether it builds on the certificate of a stage before
    is_choice: ClassVar[bool] = False  # whether it is the smallest of its parts, and has no fact of its own
    is_mean: ClassVar[bool] = False  # whether it is the mean of its parts, and has none either

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls) and KINDS.setdefault(cls.kind, cls) is not cls:
            raise TypeError(f"there is already a kind of certificate called {cls.kind}")

    def __init__(self, fact: Fact, zero_one: bool) -> None:
        self.fact, self.setting, self.zero_one = fact, self.setting_of(fact), zero_one
        measures, statistics = self.measured_terms(), self.statistic_terms()
        self.draws = self.monte_carlo_sample()
        losses = ("unit", "unit-subgaussian", "zero-one") if zero_one else ("unit", "unit-subgaussian")
        if self.setting.losses not in losses:
            raise Refused(f"the bound is proved for {self.setting}, and the loss is only known to lie in [0, 1]")
        _require_general_premises(fact, self.cited_premises())
        _require_nothing_else_assumed(fact, self.met_assumptions)

        used = {node for term in (fact.rhs, fact.delta, *(c.term for c in fact.conditions)) for node in atoms(term)}
        self.names = {term: name for term, name in statistics.items() if term in used}
        if unknown := ordered(used - {*measures, *self.names}):
            listed = " and ".join(self.fields[2:])
            raise Refused(f"a {self.kind} certificate measures {listed}, but not {', '.join(map(text, unknown))}")
        self._reserved = {*MEASURED, *PILOTED, "errors", *statistics.values()}
        piloted = self._check_parameters()

        self.bound = Evaluator(fact, names=self.names)
        self.measures = {**measures, **self.names, **{p: p.label for p in piloted}}
        self.statistics = tuple(sorted({*self.measures.values()} - {*MEASURED}))
        self.joined = join(self.bound, self.setting, self.measures)
        rounded = {*measures.values(), *self.names.values()}
        if self.is_loss_an_upper_limit:
            rounded.add(ERRORS)
        for name in sorted(name for name, measurement in self.joined.items() if measurement in rounded):
            if not self.bound.increases_in(name):
                raise Refused(f"the bound is not known to increase with {name}, so {name} cannot be rounded upward")
        require_no_counterexample(fact)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickled fact is admitted again."""
        CertificateKind.__init__(self, state["fact"], state["zero_one"])

    def __getstate__(self) -> dict[str, Any]:
        return {"fact": self.fact, "zero_one": self.zero_one}

    # What a kind says of its fact.

    def measured_terms(self) -> Mapping[Term, str]:
        """The field of the record for each term. Refuses a fact whose left side is not the kind's risk."""
        raise NotImplementedError

    def statistic_terms(self) -> Mapping[Term, str]:
        """The further terms that the kind can measure, if the fact uses them."""
        return {}

    def monte_carlo_sample(self) -> Sample | None:
        return None

    def cited_premises(self) -> Collection[Premise]:
        """The fact's premises that are the kind's own cited results."""
        return ()

    @property
    def before_sampling(self) -> Mapping[Term, str]:
        """The measures of the fact without its Monte Carlo step, where the estimate stands for the training loss."""
        return self.measures

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        """The id of the catalogue's bound that a plan takes unless it is given one."""
        raise Refused(f"{cls.needed}; give one as bound=")

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return setting.is_one_stream or setting.split_off_sample is not None

    @classmethod
    def setting_of(cls, fact: Fact) -> Setting:
        if flavour(fact) != cls.flavour:
            raise Refused(f"{cls.needed}, and this bound is of the {flavour(fact)} flavour")
        if fact.setting is None or not cls.suits(fact.setting):
            raise Refused(f"{cls.needed}, in {cls.settings}, not in {fact.setting}")
        return fact.setting

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        """The one KL term that the fact may use or assume to be finite."""
        if fact.finite:
            raise Refused(
                f"a {cls.kind} certificate has no divergence, and cannot assume {text(fact.finite[0])} finite"
            )
        return None

    # What a kind says of its numbers.

    def given_statistics(self) -> tuple[str, ...]:
        """The statistics that are measured, and do not come from a part."""
        return self.statistics

    def inherited(self, parts: Sequence[Certificate], measured: Mapping[str, float]) -> dict[str, float]:
        """The statistics that come from the parts. Refuses parts that the kind cannot build on."""
        if parts:
            raise Refused(f"a {self.kind} certificate builds on no other, and this one has {len(parts)} parts")
        return {}

    def require_evidence(self, measured: Mapping[str, float], details: Mapping[str, Detail]) -> None:
        """Refuses measurements that the details do not bear out. Most kinds have nothing there to check them by."""

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        """The arguments of `bound`. In `measured`, n counts only the examples that the bound is evaluated on."""
        self.require_unmeasured(parameters)
        return values_of(self.joined, measured) | dict(parameters)

    def require_unmeasured(self, parameters: Mapping[str, float]) -> None:
        """No parameter may stand in for a measurement, or claim more of the loss than its range gives."""
        if clash := sorted(set(parameters).intersection({*self._reserved, *self.joined})):
            raise Refused(f"{clash[0]} is measured, and cannot be given as a parameter")
        if self.setting.is_subgaussian and not parameters.get("sigma", SUBGAUSSIAN_CONSTANT) >= SUBGAUSSIAN_CONSTANT:
            raise Refused(f"sigma is {parameters['sigma']}, but a loss in [0, 1] is only known to have sigma = 1/2")

    def value(self, inputs: Mapping[str, float]) -> float:
        return min(self.bound.rigorous(**inputs), 1.0)  # the loss is at most 1

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        """A line for each event of the fact, with those about Monte Carlo draws last."""
        costs = {event: cost_at(event.cost, parameters) for event in self.fact.events}
        events = sorted(self.fact.events, key=lambda event: (event.over == (self.draws,), costs[event]))
        return tuple(Charge(self._purpose(event), costs[event]) for event in events)

    @classmethod
    def baseline_delta(cls, delta: float, parameters: Mapping[str, float]) -> float:
        """The share of δ at which the prior's mean gets its held-out bound."""
        return delta

    # What a kind says to the reader.

    @classmethod
    def assumptions(cls, n: int) -> tuple[str, ...]:
        """What the theorem needs of `n` examples, and no check can establish."""
        unseen = (
            f"the weights handed in, the {cls.learnt_apart} and any fixed parameter have not seen the {n:,} examples"
        )
        return IS_IID, unseen, *cls.further_assumptions, IS_NOT_PICKED

    @classmethod
    def assumptions_of(cls, certificate: Certificate) -> tuple[str, ...]:
        return cls.assumptions(certificate.stages[0].n)

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        """The printed rows, from those that every certificate has. A row with no lines is left out."""
        return remarks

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
        return f"the bound, for every {' and '.join(searched)} at once" if searched else "the bound"


def inserted(remarks: Remarks, after: str, rows: Remarks) -> Remarks:
    """The remarks with more rows after the one with this label."""
    items = list(remarks.items())
    place = list(remarks).index(after) + 1
    return dict([*items[:place], *rows.items(), *items[place:]])


def _require_general_premises(fact: Fact, cited: Collection[Premise]) -> None:
    """A user's lemma may stand, since it is shown."""
    if supposed := [premise for premise in fact.premises if not premise.lemma and premise not in cited]:
        raise Refused(
            f"a certificate cannot check the premise {text(supposed[0].claim)}. If it holds in every problem, "
            "declare it with derive.lemma, and the certificate will show it"
        )


def _require_nothing_else_assumed(fact: Fact, met: Collection[str]) -> None:
    """The one thing that a certificate shows to be finite is the KL term that it measures."""
    if fact.obligations:
        raise Refused(
            f"a certificate cannot show that {text(fact.obligations[0].term)} is finite, which the bound assumes; "
            "derive it with bounded terms"
        )
    if unmet := [assumption for assumption in fact.assumptions if assumption.kind not in met]:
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
