"""What a rule may change of all that its conclusion inherits, and the audit that every such change passes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import sympy

from .algebra.conditions import Condition, Conditions, Divisor
from .algebra.finiteness import Finite, infinities, unproved
from .algebra.normal_form import normal, same
from .algebra.signs import is_nonnegative
from .ledger import Choice, Event, Inequality, Premise, choices, classes, fixed_by, merged, tallied, total_cost
from .modelling import Assumption
from .syntax.nodes import Refused, Term, digest, ordered
from .syntax.printing import show
from .syntax.symbols import Hypothesis, Param
from .syntax.terms import Divergence, free


@dataclass
class Step:
    """What the parents assume is kept apart from what the step itself needs, since a value replaces a symbol in the
    former alone: the p of "p := √p" is a new p."""

    events: list[Event] = field(default_factory=list)  # a list, so that two events cannot become one unnoticed
    owed: Term = sympy.S.Zero  # the least that the events may cost
    freed: set[Choice] = field(default_factory=set)  # the symbols over which the rule has paid for a union
    inherited_conditions: set[Condition] = field(default_factory=set)
    own_conditions: set[Condition] = field(default_factory=set)
    guessed: set[Condition] = field(default_factory=set)  # the conditions that ask only for a divisor other than 0
    finite: set[Divergence] = field(default_factory=set)
    obligations: set[Finite] = field(default_factory=set)  # those of the parents
    real: set[Term] = field(default_factory=set)  # the terms that the step needs to be finite
    extended: set[Term] = field(default_factory=set)  # the terms that need a value, which may be +∞
    quantified: set[Param] = field(default_factory=set)  # the rule uses its parents at every value of these
    premises: set[Premise] = field(default_factory=set)
    assumptions: set[Assumption] = field(default_factory=set)

    @property
    def conditions(self) -> set[Condition]:
        return self.inherited_conditions | self.own_conditions

    def needs(self, *conditions: Conditions) -> None:
        """The normal form may write 1/(1 - x) as -1/(x - 1), so a divisor keeps the sign that it was first given."""
        for condition in (condition for group in conditions for condition in ordered(group)):
            plain = Condition(condition.term, condition.strict)
            if not isinstance(condition, Divisor):
                self.own_conditions.add(plain)
                self.guessed.discard(plain)
            elif (opposite := Condition(normal(-plain.term), True)) in self.conditions:
                self.own_conditions.add(opposite)
            else:
                if plain not in self.conditions:
                    self.guessed.add(plain)
                self.own_conditions.add(plain)

    def needs_finite(self, *terms: Term) -> None:
        self.real.update(terms)

    def uses(self, *terms: Term) -> None:
        """The step holds for these terms even if they are +∞."""
        self.extended.update(terms)

    def same(self, a: Term, b: Term) -> bool:
        """Whether two terms are provably equal. The algebra that shows it needs both to have a value."""
        if is_equal := same(a, b):
            self.uses(a, b)
        return is_equal

    def open_obligations(self) -> tuple[Finite, ...]:
        """The nodes that the step needs to be finite, and that are not proved so."""
        conditions = frozenset(self.conditions)
        terms = {node for term in self.extended for node in infinities(term, conditions).required}
        terms |= self.real | {condition.term for condition in conditions}
        asked = self.obligations | set(map(Finite, terms))
        general = (Finite(x.term, ordered((*x.forall, *self.quantified))) for x in asked)
        return ordered(node for obligation in general for node in unproved(obligation, conditions))

    def restate(self, lhs: Term, rhs: Term, forall: tuple[Choice, ...]) -> None:
        """Replace the events by the one event that the conclusion holds, under all that the conclusion assumes."""
        premises, terms = ordered(self.premises), (ordered(self.finite), self.open_obligations())
        held = (choices(terms) - self.quantified).union(*(premise.claim.choices for premise in premises))
        origin = digest(Inequality, (premises, terms)) if premises or any(terms) else ""
        claim = Inequality(lhs, rhs, ordered(forall), ordered(self.conditions), ordered(held), origin)
        self.events = [merged(self.events, [claim], total_cost(self.events))]

    def audited_events(
        self, inherited: tuple[Event, ...], sides: tuple[Term, Term], obligations: tuple[Finite, ...], frees: bool
    ) -> tuple[Event, ...]:
        """The events of the conclusion. Whatever the rule did, they cost no less, and they fix what was fixed.

        A symbol stops being fixed only if a union has freed it, or if it has left the fact altogether.
        """
        if tuple(self.events) == inherited:
            return inherited
        if self.freed and not frees:
            raise Refused(f"only a union or `release` can free {ordered(self.freed)[0]}")
        cost = total_cost(self.events)
        if not (same(cost, self.owed) or is_nonnegative(normal(cost - self.owed)) or set(inherited) < set(self.events)):
            raise Refused(f"the step would pay {show(cost)} for events that cost {show(self.owed)}")
        forgotten = (fixed_by(inherited) - fixed_by(self.events) - self.freed) & self._symbols(sides, obligations)
        return tallied(event.holding(forgotten) if forgotten else event for event in self.events)

    def _symbols(self, sides: tuple[Term, Term], obligations: tuple[Finite, ...]) -> frozenset[Any]:
        """All that someone has to choose in the conclusion, or in anything that it assumes."""
        terms = (*sides, *self.finite, *(condition.term for condition in self.conditions))
        hypotheses = {v for term in terms for v in free(term) if isinstance(v, Hypothesis)}
        assumed = [premise.claim.choices for premise in self.premises]
        obliged = [choices(obligation.term).difference(obligation.forall) for obligation in obligations]
        return choices(terms).union(classes(terms), hypotheses, *assumed, *obliged)
