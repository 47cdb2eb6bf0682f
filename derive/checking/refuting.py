"""Check the steps of a derivation in finite worlds.

This tests lemmas; it does not certify bounds. A false tail bound often survives, since Markov's inequality is loose
and the worlds are tiny.

Every doubt goes to the fact. It counts as false only where enclosures of its two sides lie apart, and an event counts
as holding only where its enclosures prove it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from ..display.statement import inequality, labelled_steps, lemma_name
from ..fact import Fact, as_fact
from ..kernel.algebra.conditions import Condition
from ..kernel.ledger import Event, Inequality
from ..kernel.syntax.dependence import descends, joint_law
from ..kernel.syntax.nodes import Term
from ..kernel.syntax.symbols import DeclaredLaw, Hypothesis, Index, Param, Variable
from .labelled_arrays import Inexpressible, Table, combine, weighted
from .world import World

TOLERANCE = 1e-7  # a root turns a rounding error of 1e-16 into one of 1e-8
TIE = 1e-12  # two sides so close are taken to be equal
VARIANTS = 4  # how many values stand for a parameter or a law over which an event is a union
PREMISE_VARIANTS = 40  # more, since a premise that is wrongly taken to hold would refute a true fact
InequalityTest: TypeAlias = Callable[[Term, Term, World], Table]  # where lhs ≤ rhs counts as true


class Counterexample(AssertionError):
    """A step is false in a finite world. `check` raises it, and it refuses nothing itself.

    Its attributes `fact` and `world` hold the step and the world, so that the terms can be evaluated there.

    Args:
        message: How the step fails, such as "is false".
        fact: The step.
        world: The world in which it fails.

    Example:
        >>> from genbounds import derive
        >>> @derive.lemma("a mistake")
        ... def no_gap(s):
        ...     return s.risk, s.train_loss
        >>> try:
        ...     derive.check(no_gap(derive.Standard("unit")))
        ... except derive.Counterexample as found:
        ...     print(found.fact.inequality)
        L(W) ≤ L̂(W)
    """

    def __init__(self, message: str, fact: Fact, world: World) -> None:
        super().__init__(f"{inequality(fact)} (by {lemma_name(fact) or fact.rule}) {message} in {world}")
        self.fact, self.world = fact, world


class _Vacuous(Exception):
    """The world does not meet the fact's assumptions, or a value overflows."""


@dataclass(frozen=True)
class Checks:
    """What `check` found, when it found no counterexample. It is a plain record, and refuses nothing.

    Args:
        worlds: The number of worlds that were tried.
        meaningful: For each step, by its label, the number of worlds that met its assumptions and in which it held.

    Example:
        >>> from genbounds import derive
        >>> checks = derive.check(derive.tangent(derive.Standard("unit").gap), worlds=5)
        >>> checks.worlds, checks.untested
        (5, [])
    """

    worlds: int
    meaningful: dict[str, int]

    @property
    def untested(self) -> list[str]:
        """The steps whose assumptions no world met."""
        return [label for label, count in self.meaningful.items() if not count]

    def __str__(self) -> str:
        if self.untested:
            return f"no counterexample found in {self.worlds} worlds, none of which tests {', '.join(self.untested)}"
        fewest = min(self.meaningful.values())
        return f"no counterexample found in {self.worlds} worlds; each step was tested in at least {fewest} of them"


def check(fact: Fact, worlds: int = 40, seed: int = 0) -> Checks:
    """Look for a counterexample to every step of a derivation, in seeded finite worlds.

    This tests lemmas, such as those made with `lemma`, and does not certify bounds. A false tail bound often survives,
    since the worlds are tiny. A world that does not meet what a step supposes or cites does not count for that step.

    Args:
        fact: The fact whose steps are checked.
        worlds: The number of worlds to try.
        seed: The seed from which they are drawn.

    Returns:
        The number of worlds that tested each step.

    Raises:
        Counterexample: At the first step that is false in a world.
        ValueError: If `worlds` is below 1.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> print(derive.check(derive.maurer(s.loss, s.Z), worlds=5))
        no counterexample found in 5 worlds; each step was tested in at least 5 of them
    """
    if worlds < 1:
        raise ValueError(f"worlds is {worlds}; it must be at least 1")
    steps = labelled_steps(fact)
    meaningful = dict.fromkeys((label for label, _ in steps), 0)
    for number in range(worlds):
        world = World(fact.setting, seed * 1_000_003 + number)
        for label, step in steps:
            meaningful[label] += check_step(as_fact(step), world)
    return Checks(worlds, meaningful)


def check_step(fact: Fact, world: World) -> bool:
    """Check one fact in one world. False means that the check was vacuous."""
    try:
        _require_assumptions(fact, world)
        holds = _may_hold(fact.lhs, fact.rhs, world)
        if any(not premise.lemma for premise in fact.premises):
            # The premises were met up to a tie, so no more can be asked of the conclusion.
            holds = combine(np.logical_or, holds, _holds_within(TOLERANCE, fact.lhs, fact.rhs, world))
        if not fact.events:
            if not holds.values.all():
                raise Counterexample("is false", fact, world)
            return True
        return _check_tail(fact, world, holds)
    except (_Vacuous, Inexpressible):
        return False


def _check_tail(fact: Fact, world: World, holds: Table) -> bool:
    for event in fact.events:
        failure = _failure(_event_holds(event, world, _may_hold), event.over, world)
        if _exceeds(failure, event.cost, world):
            raise Counterexample(f"rests on an event that fails with probability {failure:.4g}", fact, world)
    # A sample of a parameter's values cannot stand for all of them, so such an event may seem to hold when it fails.
    sampled = (x for event in fact.events for claim in event.claims for x in claim.forall)
    if not holds.values.all() and not any(isinstance(x, Param) and not x.structural for x in sampled):
        on_events = combine(_all, *(_event_holds(event, world, _must_hold) for event in fact.events))
        if not combine(lambda given, concluded: concluded | ~given, on_events, holds).values.all():
            raise Counterexample("is false where its events hold", fact, world)
    uniform = {v.family for v in fact.uniform if isinstance(v, Variable)}
    always = holds.reduce(np.all, uniform | set(_indices(holds)))
    delta = float(world(fact.delta))
    failure = _failure(always, tuple(v for event in fact.events for v in event.over), world)
    if _exceeds(failure, fact.delta, world):
        raise Counterexample(f"fails with probability {failure:.4g}, above {delta:.4g},", fact, world)
    return delta < 1


def _exceeds(failure: float, cost: Term, world: World) -> bool:
    return failure > float(world(cost)) + TOLERANCE and failure > float(world.enclosure(cost).high) + TOLERANCE


def failure_probability(lhs: Term, rhs: Term, world: World) -> float:
    """The probability under the true law that lhs > rhs."""
    holds = _seems_to_hold(lhs, rhs, world)
    return _failure(holds, tuple(law.out for law in joint_law(holds.axes)), world)


def _indices(table: Table) -> list[Variable]:
    return [axis for axis in table.axes if isinstance(axis, Index)]


def _all(*arrays: np.ndarray) -> np.ndarray:
    return reduce(np.logical_and, arrays)


def _meets(conditions: tuple[Condition, ...], world: World) -> bool:
    """Whether every condition is proved to hold."""

    def is_met(condition: Condition) -> bool:
        if not float(world(condition.term)) >= 0:
            return False
        least = float(world.enclosure(condition.term).low)
        return least > 0 if condition.strict else least >= 0

    return all(map(is_met, conditions))


def _require_assumptions(fact: Fact, world: World) -> None:
    if not _meets(fact.conditions, world):
        raise _Vacuous
    supposed = (premise.claim for premise in fact.premises if not premise.lemma)  # a lemma must hold in every world
    if not all(_claim_holds(claim, world, _seems_to_hold, PREMISE_VARIANTS).values.all() for claim in supposed):
        raise _Vacuous
    must_be_finite = (*fact.finite, *(obligation.term for obligation in fact.obligations))
    if not all(np.isfinite(world(term).values).all() for term in must_be_finite):
        raise _Vacuous


def _sides(lhs: Term, rhs: Term, world: World) -> tuple[Table, Table]:
    left, right = world(lhs), world(rhs)
    if not (np.isfinite(left.values).all() and np.isfinite(right.values).all()):
        raise _Vacuous
    return left, right


def _holds_within(tolerance: float, lhs: Term, rhs: Term, world: World) -> Table:
    return combine(lambda a, b: a <= b + tolerance * (1 + abs(a) + abs(b)), *_sides(lhs, rhs, world))


def _may_hold(lhs: Term, rhs: Term, world: World) -> Table:
    """False only where lhs is proved to exceed rhs. Floats settle most cases, at a fraction of the cost."""
    in_floats = combine(lambda a, b: a <= b + TOLERANCE * np.maximum(abs(a), abs(b)), *_sides(lhs, rhs, world))
    if in_floats.values.all():
        return in_floats
    overlap = combine(np.less_equal, world.enclosure(lhs).low, world.enclosure(rhs).high)
    return combine(np.logical_or, in_floats, overlap)


def _must_hold(lhs: Term, rhs: Term, world: World) -> Table:
    """True only where lhs ≤ rhs is proved."""
    return combine(np.less_equal, world.enclosure(lhs).high, world.enclosure(rhs).low)


def _seems_to_hold(lhs: Term, rhs: Term, world: World) -> Table:
    """Up to a tie, which no enclosure can prove, and which is the only way to meet an equality."""
    nearly = _holds_within(TIE, lhs, rhs, world)
    if np.array_equal(nearly.values, _holds_within(0, lhs, rhs, world).values):
        return nearly
    return combine(np.logical_and, nearly, _may_hold(lhs, rhs, world))  # tiny values are not thereby equal


def _event_holds(event: Event, world: World, test: InequalityTest) -> Table:
    return combine(_all, *(_claim_holds(claim, world, test) for claim in event.claims))


def _claim_holds(claim: Inequality, world: World, test: InequalityTest, tries: int = VARIANTS) -> Table:
    """A world has one class and one size of each sample, so a union over those is checked for that one alone."""
    groups: dict[object, list[Param | DeclaredLaw]] = {}
    for symbol in claim.forall:
        if isinstance(symbol, DeclaredLaw) or (isinstance(symbol, Param) and not symbol.structural):
            is_listed = isinstance(symbol, Param) and symbol.among is not None  # those of one list vary together
            groups.setdefault(symbol.among if is_listed else symbol, []).append(symbol)
    variants = [world]
    for group in groups.values():
        count = tries if group[0].among is None else int(world.number(group[0].among))
        variants = [_varied_together(other, group, j) for other in variants for j in range(count)]
    tables = []
    for variant in filter(lambda variant: _meets(claim.provided, variant), variants):
        try:
            tables.append(test(claim.lhs, claim.rhs, variant))
        except _Vacuous:
            if not tables:
                raise
    if not tables:
        raise _Vacuous
    return combine(_all, *tables).reduce(np.all, {x for x in claim.forall if isinstance(x, Hypothesis)})


def _varied_together(world: World, symbols: list[Param | DeclaredLaw], variant: int) -> World:
    for symbol in symbols:
        world = world.varied(symbol, variant)
    return world


def _failure(holds: Table, over: tuple[Variable, ...], world: World) -> float:
    """The probability of failure over what descends from `over`, at the worst value of everything else."""
    failure = combine(lambda x: 1.0 * ~x, holds)
    for law in reversed(joint_law(holds.axes)):
        if descends(law.out, over):
            failure = weighted(world.law(law), failure).reduce(np.sum, {law.out})
    return float(failure.values.max())
