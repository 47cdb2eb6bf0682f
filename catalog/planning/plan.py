"""All that a certificate settles before the data: its kind, the bound, its parameters, and how δ is shared out."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

from ...derive import Fact, Refused, monte_carlo
from ...derive.display import inequality
from ...numeric import Bound
from ..certificates.admission import SUBGAUSSIAN_CONSTANT, CertificateKind
from ..certificates.budget import MONTE_CARLO_SHARE, equal_share, share_out, total_of
from ..certificates.issuing import issue, measurements, optional_loss, unit_inputs
from ..certificates.kinds import BestKind, PacBayesKind, RecursiveKind
from ..certificates.measurements import join, values_of
from ..certificates.ranges import UNIT_RANGE, LossRange, from_unit, read_range
from ..certificates.record import KINDS, Certificate, Detail
from ..registry import NamedBound
from .monte_carlo import with_betting
from .preparation import AnyBound as AnyBound
from .preparation import (
    KindClass,
    compiled_bound,
    complete,
    default_bound,
    family_of,
    kind_of,
    prepared,
    read_delta,
    read_kinds,
    read_parameters,
    tunable,
)

MOST_STAGES = 16
_MANY = 2**53


class Plan:
    """The plan of one fact. `delta` is the total, `params` holds the bound's own parameters, and `priors` pays for a
    list of that many. The kind follows from the bound, or the bound from the kind."""

    kind: str
    name: str | None
    priors: int
    parameters: dict[str, float]
    _fact: Fact
    _certified: CertificateKind
    _size: int | None = None
    is_default = False  # whether the choice of the bound was left to the kind

    def __init__(
        self,
        bound: AnyBound | None = None,
        delta: float = 0.05,
        params: Mapping[str, float] | None = None,
        priors: int = 1,
        zero_one: bool = True,
        kind: str | None = None,
    ) -> None:
        self.delta, self.zero_one = read_delta(delta), zero_one
        if isinstance(priors, bool) or not isinstance(priors, Integral) or not 1 <= priors <= _MANY:
            raise ValueError(f"priors is {priors!r}; it must be an integer from 1 to 2**53")
        (asked,) = read_kinds(kind) or (None,)
        compiled = compiled_bound(default_bound(asked or PacBayesKind, zero_one) if bound is None else bound)
        self.is_default = bound is None
        self.name = compiled.id if isinstance(compiled, NamedBound) else None
        self.kind, self.priors = (asked or kind_of(compiled)).kind, int(priors)
        parameters = read_parameters(params)
        is_listed = priors > 1 and self.definition.has_posterior
        if is_listed:
            parameters["n_priors"] = self.priors
        self._fact = prepared(compiled.fact, self.definition, is_listed)
        self._certified = complete(self._fact, self.definition, zero_one, monte_carlo)
        if self._certified.setting.is_subgaussian and "sigma" in self._certified.bound.inputs:
            parameters.setdefault("sigma", SUBGAUSSIAN_CONSTANT)
        self.parameters = parameters | share_out(self.delta, self._certified.fact.delta, parameters)
        # A parameter that is missing, unknown or out of range shows here, and not after training.
        self._certified.require_unmeasured(self.parameters)
        tunable(self._certified).validate(*self._certified.joined, **self.parameters)

    @classmethod
    def of(cls, certificate: Certificate) -> Plan:
        """The plan that a certificate followed, to measure it again."""
        plan = cls.__new__(cls)
        plan.delta, plan.zero_one, plan.name = certificate.delta, certificate.zero_one, certificate.bound
        plan.kind, plan.priors = certificate.kind, int(certificate.parameters.get("n_priors", 1))
        plan._fact, plan._certified = certificate.fact, plan.definition(certificate.fact, plan.zero_one)
        plan.parameters = {k: x for k, x in certificate.parameters.items() if k not in tunable(plan._certified).tunable}
        return plan

    def replace(self, *, delta: float | None = None, size: int | None = None) -> Plan:
        """With a larger total, which covers other facts too; or to train on a part of the `size` examples."""
        plan = copy.copy(self)
        plan.delta, plan._size = delta or self.delta, size
        return plan

    @property
    def definition(self) -> type[CertificateKind]:
        """The class that defines its kind."""
        kind: KindClass = KINDS[self.kind]
        return kind

    @property
    def fact(self) -> Fact:
        """The bound for a loss in [0, 1] and for every listed prior, before any Monte Carlo step."""
        return self._fact

    @property
    def statement(self) -> str:
        return inequality(self._fact)

    @property
    def delta_mc(self) -> float:
        return self.parameters.get("delta_mc", float(MONTE_CARLO_SHARE * self.delta))

    def bound(self, *, n: Any, kl: Any, train_loss: Any) -> Any:
        """The bound without its Monte Carlo error, and with a single draw's at its mean: what training minimises.

        For a message, `kl` is its length in nats.
        """
        counts = {"n": self._size or n, "n_prior": 0, "n_draws": _MANY}
        measured = counts | {"kl": kl, "info_density": kl, "train_loss": train_loss}
        if self.definition.has_message:
            measured["code_bits"] = kl / math.log(2)
        objective, joined = self._training_bound
        parameters = {name: value for name, value in self.parameters.items() if name in objective.inputs}
        return objective(**values_of(joined, measured), **parameters)

    @cached_property
    def _training_bound(self) -> tuple[Bound, dict[str, str]]:
        objective = Bound(self._fact)
        return objective, join(objective, self._certified.setting, self._certified.before_sampling)

    def certified(self, blocks: bool) -> CertificateKind:
        """The compiled fact. Draws that are each scored on a block of examples take the betting bound."""
        if blocks == ("bet" in self._certified.statistics):
            return self._certified
        if self._certified.fact is self._fact:
            raise Refused(
                f"the model is sampled {'in blocks' if blocks else 'for each example'}, and this bound has a Monte "
                "Carlo step of its own for the other way; use a bound without one, such as pac_bayes_kl"
            )
        return complete(self._fact, self.definition, self.zero_one, with_betting)  # type: ignore[arg-type]

    def certify(
        self,
        *,
        previous: Certificate | None = None,
        prior_loss: float | None = None,
        test_error: float | None = None,
        n_test: int | None = None,
        details: Mapping[str, Detail] | None = None,
        loss_range: LossRange = UNIT_RANGE,
        **measured: float,
    ) -> Certificate:
        """The certificate for these measurements. A recursive stage gives that of the one before it.

        Every measurement is of the loss rescaled from `loss_range` to [0, 1]. The certificate is in its own units.
        """
        loss_range = read_range(loss_range)

        def in_own_units(name: str, scaled: float | None) -> float | None:
            loss = optional_loss(name, scaled)
            return None if loss is None else from_unit(loss, loss_range)

        certified, parts = self.certified(blocks="bet" in measured), () if previous is None else (previous,)
        numbers = measurements(certified, {"n_prior": 0, **measured})
        numbers["train_loss"] = from_unit(numbers["train_loss"], loss_range)
        inputs = unit_inputs(certified, numbers, self.parameters, parts, loss_range)
        return issue(
            certified,
            delta=self.delta,
            measured=numbers,
            parameters=self.parameters | tunable(certified).best(**inputs),
            parts=parts,
            prior_loss=in_own_units("prior_loss", prior_loss),
            test_error=in_own_units("test_error", test_error),
            n_test=n_test,
            bound=self.name,
            details=details,
            loss_range=loss_range,
        )


@dataclass(frozen=True)
class Recursion:
    """A PAC-Bayes certificate, and then `stages - 1` that each build on the last. All have the same share of δ."""

    first: Plan
    later: Plan
    stages: int
    delta: float
    kind = RecursiveKind.kind

    @property
    def plans(self) -> tuple[Plan, ...]:
        """One for each stage. Its total covers the stages before it too."""
        totals = [total_of(self.later.delta, t) for t in range(2, self.stages)]
        return self.first, *(self.later.replace(delta=total) for total in (*totals, self.delta))


@dataclass(frozen=True)
class BestOfPlans:
    """Candidates of several kinds, each with the same share of δ."""

    candidates: tuple[Plan | Recursion, ...]
    delta: float
    kind = BestKind.kind


AnyPlan: TypeAlias = Plan | Recursion | BestOfPlans


def make_plan(
    kind: str | Sequence[str] | None = None,
    bound: AnyBound | None = None,
    *,
    delta: float = 0.05,
    params: Mapping[str, float] | None = None,
    priors: int = 1,
    zero_one: bool = True,
) -> AnyPlan:
    """The plan for a kind, or for the best of several. `bound` and `params` go to the kinds that the bound suits."""
    delta, parameters, kinds = read_delta(delta), read_parameters(params), read_kinds(kind)
    stages = parameters.pop("stages", 2) if any(kind.is_later_stage for kind in kinds) else 2
    if stages not in range(2, MOST_STAGES + 1):
        raise ValueError(f"the parameter stages is {stages:g}; it must be an integer from 2 to {MOST_STAGES}")
    if not kinds:
        return Plan(bound, delta, parameters, priors, zero_one)
    suited = PacBayesKind if bound is None else kind_of(compiled_bound(bound))
    takers = [kind for kind in kinds if family_of(kind) == family_of(suited)] or kinds

    def plan(kind: KindClass, share: float) -> Plan | Recursion:
        given, values = (bound, parameters) if kind in takers else (None, {})
        if not kind.is_later_stage:
            return Plan(given, share, values, priors, zero_one, kind.kind)
        each = equal_share(share, int(stages))
        first = Plan(given, each, values, priors, zero_one, PacBayesKind.kind)
        return Recursion(first, Plan(None, each, None, 1, zero_one, kind.kind), int(stages), share)

    if len(kinds) > 1:
        return BestOfPlans(tuple(plan(kind, equal_share(delta, len(kinds))) for kind in kinds), delta)
    return plan(kinds[0], delta)


def plans_in(plan: AnyPlan) -> list[tuple[Plan, ...]]:
    """For each candidate, the plan of each of its stages."""
    candidates = plan.candidates if isinstance(plan, BestOfPlans) else (plan,)
    return [part.plans if isinstance(part, Recursion) else (part,) for part in candidates]
