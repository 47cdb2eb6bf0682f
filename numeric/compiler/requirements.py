"""The conditions that tie several inputs together, as opposed to the domain of each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...derive import Fact, text
from ...derive.kernel import FUNCTIONS, Alias, Call, Condition, Term, domain_of, is_positive, mentions, subterms
from ...derive.meaning import atoms
from ..functions.kl_solver import Array
from ..tuning.minimise import Point
from .backends import Backend
from .inputs import first, number
from .lists import Scope, as_average
from .naming import Naming
from .program import Program


class Requirement:
    def __init__(self, condition: Condition, naming: Naming, scope: Scope = ()) -> None:
        """A condition in a `scope` must hold at each position of its lists."""
        self.condition, self._program = condition, Program(condition.term, naming, scope)
        self.names = set(self._program.names)
        self._plain = [name for name in self._program.names if not naming.inputs[name].axes]

    def met(self, arrays: Point, backend: Backend) -> Array:
        value = self._program(arrays, backend) - self._program.cancellation(arrays, backend)
        met = value > 0 if self.condition.strict else value >= 0
        for _ in range(self._program.open_axes):
            met = met.all(-1)
        return met

    def enforce(self, arrays: Point, backend: Backend) -> None:
        xp, used = backend.xp, {name: backend.detached(arrays[name]) for name in self.names}
        with np.errstate(all="ignore"):
            met = xp.asarray(self.met(used, backend))
        if not met.all():
            place = first(~met)
            at = ", ".join(f"{name} = {number(xp.broadcast_to(used[name], met.shape)[place])}" for name in self._plain)
            raise ValueError(f"the bound needs {text(self.condition)}, which fails at {at or 'these inputs'}")


def checkable(fact: Fact, naming: Naming) -> list[Condition]:
    """The open conditions, but for those on the parts of a named input, which can only stay assumptions."""

    def is_inside_inputs(condition: Condition) -> bool:
        unnamed = [atom for atom in atoms(condition.term) if atom not in naming.values]
        return bool(unnamed) and all(mentions(tuple(naming.values), atom) for atom in unnamed)

    return [condition for condition in fact.conditions if not is_inside_inputs(condition)]


def implied(fact: Fact, formula: Term, naming: Naming) -> list[Requirement]:
    """What the fact does not need to say: the failure probability is below 1, and m = n - n_prior is a size."""
    found = [] if is_positive(1 - fact.delta) else [Requirement(Condition(1 - fact.delta, True), naming)]
    ranges = [(node, domain_of(node), naming.along[node]) for node, x in naming.values.items() if not x.is_Symbol]
    # The kernel knows the range of a named term from its meaning, which the number given for it may not respect.
    for call, scope in list(_calls(formula, (), naming)):
        arguments = zip(call.arguments, FUNCTIONS[call.function].domains, strict=True)
        ranges += [(x, domain, scope) for x, domain in arguments if any(isinstance(a, Alias) for a in atoms(x))]
    for term, domain, scope in ranges:
        margins = [term - domain.low] if domain.low.is_finite else []
        margins += [domain.high - term] if domain.high.is_finite else []
        found += [Requirement(Condition(margin, False), naming, scope) for margin in margins]
    return found


def _calls(term: Term, scope: Scope, naming: Naming) -> Iterator[tuple[Call, Scope]]:
    if isinstance(term, Call):
        yield term, scope
    if term.args or isinstance(term, Call) or (isinstance(term, Alias) and term.accepts is None):
        for part in subterms(term):
            yield from _calls(part, scope, naming)
    elif not naming.has_name(term) and (average := as_average(term, scope)):
        axis, body = average
        yield from _calls(body, (*scope, axis), naming)
