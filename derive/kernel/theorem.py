"""The record of a proved inequality. It has no tactic and no printer."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn

from .algebra.conditions import Condition
from .algebra.finiteness import Finite
from .ledger import Event, Premise, choices, fixed_by, total_cost
from .modelling import Assumption
from .settings import Setting
from .syntax.nodes import Term
from .syntax.printing import show
from .syntax.symbols import Param, Variable
from .syntax.terms import Divergence, free


class Theorem:
    """A proved inequality, lhs ≤ rhs.

    It holds for all values of its variables at which its `events` hold, provided that its `conditions`,
    `premises` and `assumptions` do, and that the divergences in `finite` and the terms in `obligations` are finite.
    Only a trusted rule can make one.
    """

    stored_as: ClassVar[str] = "Fact"  # users meet a theorem as a Fact, so messages call it that

    lhs: Term
    rhs: Term
    events: tuple[Event, ...]
    conditions: tuple[Condition, ...]
    finite: tuple[Divergence, ...]
    obligations: tuple[Finite, ...]
    premises: tuple[Premise, ...]
    assumptions: tuple[Assumption, ...]
    setting: Setting | None  # None for a fact about numbers alone
    rule: str
    arguments: tuple[Any, ...]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("only a lemma can make a Fact; start from one, such as hoeffding or donsker_varadhan")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Fact cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Fact cannot be changed")

    def __repr__(self) -> str:
        return f"{show(self.lhs)} ≤ {show(self.rhs)}"

    @property
    def parents(self) -> tuple[Theorem, ...]:
        """The facts that its last step was applied to."""
        return tuple(argument for argument in self.arguments if isinstance(argument, Theorem))

    @property
    def steps(self) -> tuple[Theorem, ...]:
        """Every fact of the proof, each after those it rests on. The last is this one."""
        done: dict[Theorem, None] = {}
        pending = [self]
        while pending:
            if missing := [parent for parent in pending[-1].parents if parent not in done]:
                pending.append(missing[0])
            else:
                done[pending.pop()] = None
        return tuple(done)

    @property
    def delta(self) -> Term:
        """An upper bound on the probability that the fact fails."""
        return total_cost(self.events)

    @property
    def variables(self) -> frozenset[Variable]:
        """The samples, outputs and hypotheses that its two sides depend on."""
        return free(self.lhs) | free(self.rhs)

    @property
    def fixed(self) -> frozenset[Any]:
        """The parameters, laws and hypotheses that must be chosen before the data."""
        return fixed_by(self.events)

    @property
    def uniform(self) -> frozenset[Any]:
        """What the fact holds for all values of at once, so that it may be chosen after the data."""
        drawn = {v.family for event in self.events for v in event.variables}
        assumed = {p for premise in self.premises for p in premise.claim.choices if isinstance(p, Param)}
        undrawn = {v for v in self.variables if v.family not in drawn}
        return (choices((self.lhs, self.rhs)) | undrawn) - self.fixed - assumed
