"""Settings: which variables there are, what each is computed from, and what is assumed of the loss."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import sympy

from .algebra.normal_form import normal
from .syntax.nodes import Refused, Term, contents
from .syntax.primitives import Statistic
from .syntax.symbols import (
    COIN,
    COUNT,
    EXAMPLE,
    POSITIVE,
    PROBABILITY,
    REAL,
    UNIT,
    Conditional,
    DeclaredLaw,
    Domain,
    Hypothesis,
    Index,
    Named,
    Noise,
    Output,
    Param,
    Random,
    Sample,
    SettingBase,
    Uniform,
    Variable,
    generative,
    lettered,
    spelled,
)
from .syntax.terms import Distribution, Loss, Mean, Pick, as_term

LOSSES = {
    "subgaussian": "for each hypothesis the loss is σ-sub-Gaussian",
    "unit": "the loss lies in [0, 1]",
    "unit-subgaussian": "the loss lies in [0, 1], and for each hypothesis it is σ-sub-Gaussian",
    "zero-one": "the loss is 0 or 1",
    "at-most": "the loss is at most loss_max",
    "interval": "the loss lies in an interval of length loss_range",
    "unbounded": "the loss is any real number",
}
Exact = int | Fraction
Symbol = TypeVar("Symbol", Param, DeclaredLaw, Hypothesis, Output)


@dataclass(frozen=True, eq=False, repr=False)
class Setting(SettingBase):
    """What all settings share. A setting is a value: two that are built alike are the same setting."""

    losses: str = "subgaussian"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.losses not in LOSSES:
            raise ValueError(f"losses is {self.losses!r}; it must be one of {', '.join(map(repr, LOSSES))}")

    # The variables.

    @cached_property
    def n(self) -> Param:
        """The number of examples on which the training loss is taken."""
        return self.size("n")

    @cached_property
    def index(self) -> Index:
        return Index(self, "i", self.n)

    @cached_property
    def Z(self) -> Sample:
        return Sample(self, "Z", self.index, EXAMPLE)

    @cached_property
    def ghost_sample(self) -> Sample:
        """An independent copy of Z, which no learner sees."""
        return Sample(self, "Z′", self.index, EXAMPLE)

    @property
    def data(self) -> tuple[Output | Sample, ...]:
        """What a posterior may depend on."""
        return (self.Z,)

    @property
    def side_data(self) -> tuple[Output | Sample, ...]:
        """What a prior may depend on."""
        return ()

    @cached_property
    def W(self) -> Output:
        """The learner's output."""
        return Output(self, "W", self.data)

    @cached_property
    def learner(self) -> Conditional:
        return generative(self.W)

    @cached_property
    def marginal(self) -> Conditional:
        """The true law of W given only what a prior may see: the best prior on average."""
        return Conditional(self.W, self.side_data)

    @cached_property
    def symbols(self) -> tuple[Any, ...]:
        return self.W, self.loss_domain, *([self.sigma] if self.is_subgaussian else [])

    # What tells one setting from another. No other code asks for the class of a setting.

    @property
    def printed_name(self) -> str:
        return type(self).__name__

    @property
    def is_one_stream(self) -> bool:
        """Whether Z is the only data, so that it can be the first n examples of an endless stream."""
        return False

    @property
    def split_off_sample(self) -> Sample | None:
        """The part of the sample that is set aside for a prior, if the sample is split."""
        return None

    @property
    def whole_sample_size(self) -> Term:
        """The size of the sample before any split."""
        return self.n

    @property
    def paired_samples(self) -> tuple[Sample, ...]:
        """The two halves of the supersample, if the learner is given one example of each pair."""
        return ()

    @property
    def selection_coins(self) -> Sample | None:
        """The coins that pick one example of each pair."""
        return None

    @property
    def declared_variables(self) -> tuple[Output | Sample, ...]:
        """The variables that a user has declared, with Z."""
        return ()

    @property
    def concentrating_sample(self) -> Sample:
        """The sample over which the training loss concentrates, given all that a prior may see."""
        return self.selection_coins or self.Z

    def concentrating_loss_of(self, w: Variable) -> Term:
        """The term whose mean over that sample is compared with its expectation."""
        return self.loss_of(w)

    def ghost_loss_of(self, w: Variable) -> Term:
        """The loss on an example at the index that the learner has not seen."""
        return Loss(w, self.ghost_sample.i)

    @property
    def unseen_loss(self) -> Term:
        """What a bound in this setting compares the training loss with: the risk, unless there are unpicked points."""
        return self.risk

    # The loss.

    @property
    def is_subgaussian(self) -> bool:
        return self.losses.endswith("subgaussian")

    @property
    def sigma(self) -> Param:
        if not self.is_subgaussian:
            raise Refused(f'{self} declares no sub-Gaussian constant; declare its losses as "subgaussian"')
        return Param(self, "sigma", POSITIVE, True)

    @cached_property
    def loss_domain(self) -> Domain:
        if self.losses == "interval":
            low = Param(self, "loss_min", REAL, True)
            return Domain(low, low + Param(self, "loss_range", POSITIVE, True))
        if self.losses == "at-most":
            return Domain(high=Param(self, "loss_max", POSITIVE, True))
        if self.losses in ("subgaussian", "unbounded"):
            return REAL
        return replace(UNIT, integer=self.losses == "zero-one")

    def loss_of(self, w: Variable) -> Term:
        """The loss of a hypothesis on the training example at the index."""
        return Loss(w, self.Z.i)

    def loss_on(self, sample: Sample) -> Term:
        """The loss of W on the entry of any sample of examples."""
        return Loss(self.W, sample.i)

    def train_loss_of(self, w: Variable) -> Term:
        return normal(Mean((Uniform(self.index),), self.loss_of(w)))

    def risk_of(self, w: Variable) -> Term:
        return Mean((generative(self.Z.i),), Loss(w, self.Z.i))

    def gap_of(self, w: Variable) -> Term:
        return self.risk_of(w) - self.train_loss_of(w)

    @property
    def loss(self) -> Term:
        return self.loss_of(self.W)

    @property
    def train_loss(self) -> Term:
        return self.train_loss_of(self.W)

    @property
    def risk(self) -> Term:
        """The population loss of W."""
        return self.risk_of(self.W)

    @property
    def gap(self) -> Term:
        return self.gap_of(self.W)

    # What a derivation may declare.

    def param(
        self,
        name: str,
        *,
        low: Exact | None = 0,
        high: Exact | None = None,
        integer: bool = False,
        among: Param | None = None,
        closed: bool = False,
    ) -> Param:
        """A number to choose, strictly between `low` and `high`; None is no limit. So an integer starts at 1.

        `closed` allows the ends too. With `among`, it is one of a list of that many values, fixed before the data.
        """
        below = -sympy.oo if low is None else as_term(low)
        above = sympy.oo if high is None else as_term(high)
        if integer:
            ends = (
                (sympy.ceiling(below), sympy.floor(above))
                if closed
                else (sympy.floor(below) + 1, sympy.ceiling(above) - 1)
            )
            domain = Domain(*ends, integer=True)
        else:
            domain = Domain(below, above, low is not None and not closed, high is not None and not closed)
        return self._unreserved(Param(self, spelled(name), domain, False, among))

    def probability(self, name: str = "delta") -> Param:
        """A parameter in (0, 1)."""
        return self._unreserved(Param(self, spelled(name), PROBABILITY))

    def size(self, name: str) -> Param:
        """The size of a sample, a class or a list."""
        return Param(self, name, COUNT, True)

    def prior(
        self, name: str = "Q", *, given: tuple[Random, ...] | None = None, among: Param | None = None
    ) -> DeclaredLaw:
        """A law of W. It depends on all that the setting allows a prior, unless `given` says otherwise."""
        return self._unreserved(DeclaredLaw(self.W, self.side_data if given is None else tuple(given), name, among))

    def posterior(self, name: str = "ρ") -> DeclaredLaw:
        """A law of W that may depend on all the data."""
        return self.prior(name, given=self.data)

    def hypothesis(self, name: str = "h", *, among: Param | None = None) -> Hypothesis:
        """A member of a class that is fixed before the data. `among` is the size of a finite class."""
        return self._unreserved(Hypothesis(self, name, among))

    def output(self, name: str, *inputs: Output | Sample) -> Output:
        """A further random hypothesis, computed from the inputs alone: a quantised W, say."""
        return self._unreserved(Output(self, name, inputs))

    def draws(self, law: Distribution) -> Sample:
        """`n_draws` hypotheses, drawn independently from a law once it is final."""
        return Sample(self, "V", Index(self, "j", self.size("n_draws")), law)

    def statistic(
        self, name: str, *arguments: Variable, low: Exact | None = None, high: Exact | None = None, closed: bool = True
    ) -> Term:
        """Any function of the variables, with values from `low` to `high`. Without variables it is a constant."""
        domain = self.param(name, low=low, high=high, closed=closed).domain
        return Statistic(self, spelled(name), arguments, domain)

    def positions(self, name: str, size: str) -> Index:
        """An index that belongs to no sample, such as the steps of an optimiser."""
        return Index(self, name, self.size(size))

    def noise(self, name: str = "G") -> Noise:
        return Noise(self, name)

    def _unreserved(self, symbol: Symbol) -> Symbol:
        taken = {lettered(own.label) for own in contents(self.symbols) if hasattr(own, "label")}
        if lettered(symbol.label) in taken:
            raise Refused(f"{self} already has a symbol called {symbol.label}; choose another name")
        return symbol


def setting_of(variable: Variable) -> Setting:
    whole = variable.family
    assert isinstance(whole, Named)
    assert isinstance(whole.setting, Setting)
    return whole.setting


@dataclass(frozen=True, eq=False, repr=False)
class Standard(Setting):
    """A learner sees n i.i.d. examples Z and returns W."""

    @property
    def is_one_stream(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False)
class HoldOut(Setting):
    """The sample is split, without looking at it, into Z_prior and the m examples Z on which losses are taken."""

    @cached_property
    def n(self) -> Param:
        return self.size("m")

    @cached_property
    def Z_prior(self) -> Sample:
        size = Param(self, "n_prior", Domain(sympy.S.Zero, integer=True), True)
        return Sample(self, "Z_prior", Index(self, "r", size), EXAMPLE)

    @property
    def data(self) -> tuple[Sample, ...]:
        return self.Z_prior, self.Z

    @property
    def side_data(self) -> tuple[Sample, ...]:
        return (self.Z_prior,)

    @property
    def split_off_sample(self) -> Sample:
        return self.Z_prior

    @property
    def whole_sample_size(self) -> Term:
        return self.Z_prior.index.size + self.n


@dataclass(frozen=True, eq=False, repr=False)
class RandomSubset(Setting):
    """Fair coins S pick one example from each of n pairs (Z0_i, Z1_i). The learner sees only the picked ones."""

    losses: str = "unit"

    @cached_property
    def Z(self) -> Sample:
        """The first of each pair. The population loss is written with its law."""
        return Sample(self, "Z0", self.index, EXAMPLE)

    @property
    def Z0(self) -> Sample:
        return self.Z

    @cached_property
    def Z1(self) -> Sample:
        return Sample(self, "Z1", self.index, EXAMPLE)

    @cached_property
    def S(self) -> Sample:
        return Sample(self, "S", self.index, COIN)

    @property
    def data(self) -> tuple[Sample, ...]:
        return self.Z0, self.Z1, self.S

    @property
    def side_data(self) -> tuple[Sample, ...]:
        return self.Z0, self.Z1

    @property
    def paired_samples(self) -> tuple[Sample, ...]:
        return self.Z0, self.Z1

    @property
    def selection_coins(self) -> Sample:
        return self.S

    def concentrating_loss_of(self, w: Variable) -> Term:
        return self.loss_of(w) - self.ghost_loss_of(w)

    @property
    def unseen_loss(self) -> Term:
        return self.test_loss

    def loss_of(self, w: Variable) -> Term:
        return Pick(self.S.i, Loss(w, self.Z0.i), Loss(w, self.Z1.i))

    def ghost_loss_of(self, w: Variable) -> Term:
        """The loss on the example of the pair that was not picked."""
        return Pick(self.S.i, Loss(w, self.Z1.i), Loss(w, self.Z0.i))

    @property
    def ghost_loss(self) -> Term:
        return self.ghost_loss_of(self.W)

    @property
    def test_loss(self) -> Term:
        return normal(Mean((Uniform(self.index),), self.ghost_loss))
