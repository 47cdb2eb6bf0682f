"""Events: what a tail bound has paid for. A symbol is fixed before the data exactly when an event mentions it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy

from .algebra.conditions import Condition
from .algebra.normal_form import normal
from .syntax.dependence import descends
from .syntax.nodes import Record, Refused, Term, contents, occurrences, ordered
from .syntax.printing import show
from .syntax.symbols import ClassOf, DeclaredLaw, Hypothesis, Law, Param, Variable
from .syntax.terms import Distribution, Primitive, Sup, free, substitute

Choice = Param | DeclaredLaw | Hypothesis | ClassOf


def choices(thing: object) -> frozenset[Any]:
    """The parameters and declared laws in a thing that someone has to choose."""
    return frozenset(
        x for x in contents(thing) if isinstance(x, DeclaredLaw) or (isinstance(x, Param) and not x.structural)
    )


def classes(thing: object) -> frozenset[ClassOf]:
    """The classes on which a thing depends as a whole: through a supremum, a count, or a weight."""
    bound = [sup.variable for sup in occurrences(thing, Sup)]
    bound += [h for node in occurrences(thing, Primitive) for h in occurrences(node, Hypothesis) if h not in free(node)]
    return frozenset(ClassOf(h) for h in bound if isinstance(h, Hypothesis))


@dataclass(frozen=True, eq=False, repr=False)
class Inequality(Record):
    """lhs <= rhs, for all values of the symbols in `forall` that meet the conditions in `provided`.

    The claim of an event may rest on more than it shows. `held` has the further symbols that it depends on, or their
    values, and `origin` tells it from a claim that reads the same under other premises.
    """

    stored_as = "Claim"

    lhs: Term
    rhs: Term
    forall: tuple[Choice, ...] = ()
    provided: tuple[Condition, ...] = ()
    held: tuple[Term | Law | Hypothesis | ClassOf, ...] = ()
    origin: str = ""

    @cached_property
    def variables(self) -> frozenset[Variable]:
        terms = (self.lhs, self.rhs, *(x for x in self.held if isinstance(x, sympy.Expr)))
        hypotheses = frozenset[Variable](x for x in self.held if isinstance(x, Hypothesis))
        return hypotheses.union(*map(free, terms)).difference(self.forall)

    @cached_property
    def choices(self) -> frozenset[Any]:
        covered = {ClassOf(h) for h in self.forall if isinstance(h, Hypothesis)}  # "for all h" is about one class
        covered |= {x for x in self.held if isinstance(x, ClassOf)}
        terms = self.lhs, self.rhs, self.provided, self.held
        return (choices(terms) | classes(terms) | covered).difference(self.forall)

    def at(self, symbol: Param | DeclaredLaw, value: Term | Distribution) -> Inequality:
        if symbol not in self.choices:
            return self
        if captured := [bound for bound in self.forall if bound in contents(value)]:
            raise Refused(
                f"{show(value)} mentions {captured[0]}, over which a union was taken with {symbol} held fixed; "
                f"set {symbol} before the union"
            )
        lhs, rhs, provided, held = substitute((self.lhs, self.rhs, self.provided, self.held), symbol, value)
        return replace(self, lhs=lhs, rhs=rhs, provided=provided, held=held)

    def for_all(self, symbol: Choice) -> Inequality:
        bound = symbol in self.choices or symbol in self.variables
        return replace(self, forall=ordered((*self.forall, symbol))) if bound else self


@dataclass(frozen=True, eq=False, repr=False)
class Premise(Record):
    """A claim that is not proved: a hypothesis about the problem, or a cited result. It holds for all variables.

    With a name in `lemma`, it is a user's own lemma: a cited result that is said to hold in every problem.
    """

    claim: Inequality
    reason: str
    cited: bool
    lemma: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Event(Record):
    """All the claims hold, except with probability at most `cost`.

    The probability is over the variables in `over` and whatever is computed from them, given all other variables.
    """

    claims: tuple[Inequality, ...]
    cost: Term
    over: tuple[Variable, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        priced = contents(self.cost) | classes(self.cost)
        if varying := [symbol for claim in self.claims for symbol in claim.forall if symbol in priced]:
            raise Refused(f"an event about every {varying[0]} at once cannot cost {show(self.cost)}; use a constant")

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset[Variable]().union(*(claim.variables for claim in self.claims))

    @cached_property
    def fixed(self) -> frozenset[Any]:
        hypotheses = (v for v in self.variables if isinstance(v, Hypothesis))
        return choices(self.cost).union(hypotheses, *(claim.choices for claim in self.claims))

    def randomness_in(self, term: Term) -> tuple[Variable, ...]:
        """The variables of a term that are not yet known when this event's data is drawn."""
        return ordered(v for v in free(term) if descends(v, self.over))

    def at(self, symbol: Param | DeclaredLaw, value: Term | Distribution) -> Event:
        claims = ordered(claim.at(symbol, value) for claim in self.claims)
        return Event(claims, normal(substitute(self.cost, symbol, value)), self.over)

    def holding(self, symbols: Iterable[Choice]) -> Event:
        """The same event, which also fixes these symbols."""
        held = ordered(symbols)
        return replace(self, claims=ordered(replace(claim, held=claim.held + held) for claim in self.claims))


def total_cost(events: Iterable[Event]) -> Term:
    return normal(sympy.Add(*(event.cost for event in events)))


def fixed_by(events: Iterable[Event]) -> frozenset[Any]:
    return frozenset().union(*(event.fixed for event in events))


def tallied(events: Iterable[Event]) -> tuple[Event, ...]:
    """Events that were distinct, and have come to read the same, stand once and cost what they did together."""
    counts = Counter(events)
    while repeated := [event for event in ordered(counts) if counts[event] > 1]:
        event = repeated[0]
        counts[replace(event, cost=normal(counts.pop(event) * event.cost))] += 1
    return ordered(counts)


def merged(events: Iterable[Event], claims: Iterable[Inequality], cost: Term) -> Event:
    """One event in place of several, over all the randomness that they were over."""
    return Event(ordered(claims), normal(cost), ordered(v for event in events for v in event.over))


Claim = Inequality  # its name in the pickles of release 0.1.0
