"""The conditions that tie several inputs together, as opposed to the domain of each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy

from ...derive.kernel import (
    FUNCTIONS,
    Alias,
    Call,
    Condition,
    Term,
    Theorem,
    domain_of,
    is_positive,
    mentions,
    show,
    subterms,
)
from ...derive.meaning import atoms, first_moment
from ..functions.forms import Array
from .backends import Backend, Point
from .inputs import first_true, number
from .lists import Scope, as_average
from .naming import Naming
from .outward import Outward, may_fall_short
from .program import Program

MEASUREMENT_SLACK = sympy.Rational(1, 10**6)  # two means that were measured in float32 may disagree by so much


class Requirement:
    """A condition on the inputs, checked in floats. One in a `scope` must hold at each position of its lists."""

    def __init__(self, condition: Condition, naming: Naming, scope: Scope = ()) -> None:
        self.condition, self.program = condition, Program(condition.term, naming, scope)
        self.names = set(self.program.names)
        self._scalars = [name for name in self.program.names if not naming.inputs[name].axes]
        # An inverse that errs upward would help the condition to pass, so such a one is checked in intervals.
        is_helped = not scope and may_fall_short(-condition.term, naming)
        self._shortfall = Outward(-condition.term, naming) if is_helped else None

    def met(self, arrays: Point, backend: Backend) -> Array:
        if self._shortfall is None:
            value = self.program(arrays, backend) - self.program.cancellation(arrays, backend)
        else:
            value = -self._shortfall({name: backend.detached(arrays[name]) for name in self.names}, backend, None)
        met = value > 0 if self.condition.strict else value >= 0
        for _ in range(self.program.open_axes):
            met = met.all(-1)
        return met

    def enforce(self, arrays: Point, backend: Backend) -> None:
        xp, used = backend.xp, {name: backend.detached(arrays[name]) for name in self.names}
        with np.errstate(all="ignore"):
            met = xp.asarray(self.met(used, backend))
        if not met.all():
            place = first_true(~met)
            values = {name: xp.broadcast_to(used[name], met.shape)[place] for name in self._scalars}
            at = ", ".join(f"{name} = {number(value)}" for name, value in values.items())
            raise ValueError(f"the bound needs {show(self.condition)}, which fails at {at or 'these inputs'}")


def checkable(fact: Theorem, naming: Naming) -> list[Condition]:
    """The open conditions, but for those on the parts of a named input, which can only stay assumptions."""

    def is_inside_inputs(condition: Condition) -> bool:
        unnamed = [atom for atom in atoms(condition.term) if atom not in naming.values]
        return bool(unnamed) and all(mentions(tuple(naming.values), atom) for atom in unnamed)

    return [condition for condition in fact.conditions if not is_inside_inputs(condition)]


def implied(fact: Theorem, formula: Term, naming: Naming) -> list[Requirement]:
    """What the fact does not need to say: the failure probability is below 1, and m = n - n_prior is a size."""
    found = []
    if not is_positive(1 - fact.delta):
        found.append(Requirement(Condition(1 - fact.delta, True), naming))
    # No tandem loss is below the square of the mean loss, and a bound on a vote could be negative if it were.
    for node in list(naming.values):
        if (mean_loss := first_moment(node)) is not None and mean_loss in naming.values:
            found.append(Requirement(Condition(node - mean_loss**2 + MEASUREMENT_SLACK, False), naming))
    # A node that is computed from inputs must land in its own range.
    ranges = [(node, domain_of(node), naming.along[node]) for node, x in naming.values.items() if not x.is_Symbol]
    # The kernel knows the range of a named term from its meaning, which the number given for it may not respect.
    for call, scope in list(_calls(formula, (), naming)):
        for argument, domain in zip(call.arguments, FUNCTIONS[call.function].domains, strict=True):
            if any(isinstance(atom, Alias) for atom in atoms(argument)):
                ranges.append((argument, domain, scope))
    for term, domain, scope in ranges:
        if domain.low.is_finite:
            found.append(Requirement(Condition(term - domain.low, False), naming, scope))
        if domain.high.is_finite:
            found.append(Requirement(Condition(domain.high - term, False), naming, scope))
    return found


def _calls(term: Term, scope: Scope, naming: Naming) -> Iterator[tuple[Call, Scope]]:
    """The calls that the evaluator computes, each with the means that it stands in."""
    if isinstance(term, Call):
        yield term, scope
    if term.args or isinstance(term, Call) or (isinstance(term, Alias) and term.accepts is None):
        for part in subterms(term):
            yield from _calls(part, scope, naming)
    elif not naming.has_name(term) and (average := as_average(term, scope)):
        axis, body = average
        yield from _calls(body, (*scope, axis), naming)
