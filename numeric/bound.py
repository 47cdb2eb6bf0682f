"""A fact as a function of numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from numbers import Rational
from typing import Any

import numpy as np

from ..derive import Fact, Refused, text
from ..derive.display import Card, Shown, described, of_fact
from ..derive.kernel import Param, Term, as_term, contents, domain_of, enclose, expect, mentions
from ..derive.meaning import bounded_quantity, is_guard
from .compiler.backends import NUMPY, Backend, select
from .compiler.inputs import Input, common_shape, first, list_lengths, number, refuse_unknown, require_aligned
from .compiler.lists import Axis
from .compiler.monotone_inputs import increases
from .compiler.naming import Names, Naming
from .compiler.outward import Outward
from .compiler.program import Program
from .compiler.requirements import Requirement, checkable, implied
from .compiler.rigorous import upper_value
from .functions.enclosures import float_above
from .functions.kl_solver import Array
from .tuning.grid import Grid, over_list
from .tuning.minimise import MOST_PARAMETERS, Point, minimise
from .tuning.solving import Extreme, solve

_INFINITE = ""  # among the inputs, the place of the mask that marks infinite ones; no input has this name


class Bound(Shown):
    """A compiled fact. Call it with its `inputs` by name, as floats, numpy arrays or torch tensors.

    It computes in float64 and broadcasts. A parameter in `tunable` that is left out is optimised for each element.
    """

    def __init__(self, fact: Fact, *, target: Term | None = None, names: Names | None = None) -> None:
        expect(fact, Fact, "the fact to compile")
        self._target = target
        target = bounded_quantity(fact) if target is None else as_term(target)
        is_guarded = target is not None and is_guard(fact.lhs / target)
        self.fact = fact if target is None or is_guarded else fact.isolate(target)
        self.is_upper = target is None or self.fact.rhs != target
        self.quantity, self.formula = (self.fact.lhs, self.fact.rhs)[:: 1 if self.is_upper else -1]
        self._names = dict(names or {})
        self._naming = Naming(self._names, self.formula)
        # A lower bound is minus an upper bound on minus the quantity, so all that follows is about upper bounds.
        self._sign = 1 if self.is_upper else -1
        self._outward = Outward(self._sign * self.formula, self._naming)
        self._delta = Program(self.fact.delta, self._naming)
        self._checked = checkable(self.fact, self._naming)
        self._requirements = [Requirement(condition, self._naming) for condition in self._checked]
        self._requirements += implied(self.fact, self.formula, self._naming)
        self._searched = set(self._naming.inputs)
        for term in self._naming.chosen:
            if term not in self._naming.values:  # a named term is an input even if it has cancelled
                self._naming.value(term)
        self._inputs = self._naming.inputs
        self._lengths = self._naming.lengths
        sized = (axis for axis in self._naming.axes if axis.size in self._naming.values)
        self._sizes = {axis: Program(axis.size, self._naming) for axis in sized}
        self._largest = _upper_end(self._sign * self.formula)
        self._trivial = _upper_end(self._sign * self.quantity)
        self.inputs = tuple(name for name in self._inputs if name not in self._lengths)
        self.tunable = tuple(name for name in self.inputs if self._why_required(name) is None)

    def __call__(self, /, **inputs: Any) -> Array:
        backend, arrays, shape = self._read(inputs)
        arrays |= self._tune(backend, arrays, shape)
        return backend.output(self._values(backend, arrays, shape))

    def where_defined(self, /, **inputs: Any) -> Array:
        """The same as a call, in numpy, but with NaN wherever the inputs break one of the bound's conditions."""
        backend, arrays, shape = self._parse(inputs)
        require_aligned(self._inputs, inputs)
        if backend is not NUMPY:
            raise TypeError("this needs numbers or numpy arrays, not tensors")
        allowed, values = self._allows(arrays, shape), np.full(shape, math.nan)
        if count := int(allowed.sum()):
            for name, x in arrays.items():
                outer = x.ndim - (self._inputs[name].axes if name in self._inputs else 0)
                arrays[name] = np.broadcast_to(x, shape + x.shape[outer:])[allowed] if outer else x
            arrays |= self._search(backend, arrays, (count,))
            found = self._values(backend, arrays, (count,))
            values[allowed] = np.where(self._allows(arrays, (count,)), found, math.nan)
        return backend.output(values)

    def solve(self, name: str, /, target: float, *, extreme: Extreme | None = None, **inputs: Any) -> float:
        """The value of one input at which the bound just attains a target: the least n, say, or the largest kl.

        The bound is evaluated at the result, so it does attain the target there. An integer input gives an int. If the
        target is attained only between two values, `extreme` says which is wanted: "least" or "largest". Solving for
        δ, or for a parameter that must be fixed before the data, gives a `FixedParameterWarning`.
        """
        return solve(self, name, target, inputs, extreme).announced()

    def best(self, /, **inputs: Any) -> dict[str, Array]:
        """The values that a call with these inputs gives to the parameters that are left out."""
        backend, arrays, shape = self._read(inputs)
        return {name: backend.output(x) for name, x in self._tune(backend, arrays, shape).items()}

    def total_delta(self, /, **inputs: Any) -> Array:
        """The probability with which the bound may fail, at these inputs."""
        backend, arrays, shape = self._read(inputs)
        return backend.output(backend.map(lambda part: self._delta(part, backend), arrays, shape, chunked=False))

    def rigorous(self, /, **inputs: Any) -> float:
        """The bound at one point, by interval arithmetic on the fact's own formula, so that no rounding is trusted."""
        backend, arrays, shape = self._read(inputs)
        if backend is not NUMPY or shape or any(x.axes > len(x.along) for x in self._inputs.values()):
            raise TypeError("a rigorous value needs one plain number, or one list, for each input; call the bound")
        point = arrays | self._tune(backend, arrays, shape)
        if _INFINITE in point:
            return self._sign * self._trivial
        for name, x in inputs.items():
            if isinstance(x, Rational) and not self._inputs[name].axes:  # a float would round 1/20, or 2⁵³ + 1
                point[name] = Fraction(int(x.numerator), int(x.denominator))
        value = upper_value(self._sign * self.formula, self._checked, self._naming, point)
        return self._sign * min(value, self._largest)

    def over_grid(self, /, **values: Any) -> Grid:
        """The bound tuned over listed values of parameters that must be fixed, as in over_grid(lam=[0.1, 0.2, 0.4]).

        The union bound pays for the list, which must itself be chosen before the data. Several lists are read together.
        """
        self._refuse_unknown(values)
        nodes: dict[str, Any] = {name: self._node(name) for name in values}
        for name, node in nodes.items():
            if not isinstance(node, Param) or node.structural or mentions(self.fact.delta, node):
                raise Refused(f"{name} is not a parameter of the bound, so it cannot have a grid")
            if any(node in premise.claim.choices for premise in self.fact.premises):
                raise Refused(f"the bound assumes something of {name}; for K values, call it with delta/K for each")
        parameters = list(nodes.values())
        if not any(p in self.fact.fixed or p.among is not None for p in parameters):
            raise Refused("name a parameter that must be fixed before the data; any other needs no grid, and no union")
        fact, listed = over_list(self.fact, parameters)
        names = self._names | {listed[p].label: name for name, p in nodes.items()}
        bound, members = Bound(fact, target=self._target, names=names), set(listed.values())
        holders = (
            node for node in bound._naming.values if node not in members and not members.isdisjoint(contents(node))
        )
        return Grid(bound, listed[parameters[0]].among.label, values, {str(bound._naming.name_of(x)) for x in holders})

    def validate(self, /, *later: str, **inputs: Any) -> None:
        """Check the inputs that are known so far. `later` names those that are still to come."""
        self._read(inputs, later)

    def increases_in(self, name: str) -> bool:
        """Whether the formula is proved to grow with an input, so that an upper bound on it may stand in for it."""
        self._refuse_unknown([name])
        # The input may be read by several nodes, as n is by L̂ = errors/n. A node on its own grows with it.
        symbol = self._naming.symbols[name]
        nodes = [node for node, value in self._naming.values.items() if value.has(symbol)]
        return len(nodes) == 1 and increases(self.formula, nodes[0], self._naming.values, self.fact)

    def input(self, name: str) -> Input:
        """The meaning, the range and the number of list axes of an input."""
        self._refuse_unknown([name])
        return self._inputs[name]

    def term(self, name: str) -> Term | None:
        """The term of the fact that an input stands for. Join a measurement to an input by this, not by its name.

        `errors` is n L̂, and the `n` of a hold-out bound is m + n_prior. The `weights` of a table are a law, not a term.
        """
        self._refuse_unknown([name])
        return self._naming.terms.get(name)

    def describe(self) -> dict[str, str]:
        """For each input: what it stands for, and the values that it may take."""
        return {
            name: f"{given.meaning}, {given.allowed}" + ("; optimised if left out" if name in self.tunable else "")
            for name, given in self._inputs.items()
            if name in self.inputs
        }

    def __repr__(self) -> str:
        return f"{self.fact!r}\n  inputs: {', '.join(self.inputs)}"

    def _card(self) -> Card:
        inputs = [described(name, self._node(name), words) for name, words in self.describe().items()]
        return of_fact(self.fact).adding({"inputs": inputs})

    def __reduce__(self) -> tuple[Any, ...]:
        return _recompile, (self.fact, self._target, self._names)

    def _node(self, name: str) -> Term | None:
        return next((node for node in self._naming.values if self._naming.name_of(node) == name), None)

    def _why_required(self, name: str) -> str | None:
        """None for a parameter that the evaluator may choose."""
        node = self._node(name)
        if not isinstance(node, Param) or node.structural or mentions(self.fact.delta, node):
            return f"{name} ({self._inputs[name].meaning})"
        if node in self.fact.fixed:
            return (
                f"{name}, which must be fixed before the data: the bound has paid for one value only, so tuning it on "
                f"the data would make it false. Choose a value in advance, or pay for a union: .over_grid({name}=[…])"
            )
        if node.among is not None:
            return f"{name}, which must be one of the {text(node.among)} values that were listed before the data"
        if any(node in premise.claim.choices for premise in self.fact.premises):
            return f"{name}, about which the bound assumes something"
        others = [
            self.quantity,
            *(set(self.fact.conditions) - set(self._checked)),
            *(other for other in self._naming.values if other != node),
        ]
        if holder := next((other for other in others if mentions(other, node)), None):
            return f"{name}, on which {text(holder)} depends"
        return None

    def _refuse_unknown(self, names: Any) -> None:
        refuse_unknown(names, self.inputs)

    def _read(self, inputs: Mapping[str, Any], later: tuple[str, ...] = ()) -> tuple[Backend, Point, tuple[int, ...]]:
        backend, arrays, shape = self._parse(inputs, later)
        require_aligned(self._inputs, inputs)
        for requirement in self._requirements:
            if requirement.names <= set(arrays):
                requirement.enforce(arrays, backend)
        return backend, arrays, shape

    def _parse(self, inputs: Mapping[str, Any], later: tuple[str, ...] = ()) -> tuple[Backend, Point, tuple[int, ...]]:
        """Each input is checked on its own. The conditions that tie them together are not."""
        self._refuse_unknown(inputs)
        if missing := [name for name in self.inputs if name not in (*inputs, *later, *self.tunable)]:
            raise TypeError(f"missing input: {'; '.join(str(self._why_required(name)) for name in missing)}")
        backend = select(inputs.values())
        found = {name: self._inputs[name].inspect(value, backend) for name, value in inputs.items()}
        arrays = {name: array for name, (array, _) in found.items()}
        shape = common_shape(self._inputs, arrays)
        lengths = list_lengths(self._inputs, arrays)
        arrays |= {name: backend.full((), lengths[axis]) for name, axis in self._lengths.items() if axis in lengths}
        self._check_sizes(lengths, arrays, backend)
        if masks := [infinite for _, infinite in found.values() if infinite is not None]:
            arrays[_INFINITE] = reduce(operator.or_, masks)
        return backend, arrays, shape

    def _check_sizes(self, lengths: Mapping[Axis, int], arrays: Point, backend: Backend) -> None:
        """A size that is an input must be the length of its lists."""
        for axis, program in self._sizes.items():
            if lengths.get(axis, 1) > 1 and set(program.names) <= set(arrays):
                size = backend.detached(program(arrays, backend))
                if (wrong := size != lengths[axis]).any():
                    name = next(name for name, given in self._inputs.items() if axis in given.along)
                    raise ValueError(
                        f"{name} has {lengths[axis]} values, and needs one for each of "
                        f"{text(axis.size)} = {number(size[first(wrong)])}"
                    )

    def _allows(self, arrays: Point, shape: tuple[int, ...]) -> Array:
        with np.errstate(all="ignore"):
            met = [r.met(arrays, NUMPY) for r in self._requirements if r.names <= set(arrays)]
        return np.asarray(reduce(operator.and_, met, np.ones(shape, bool)))

    def _tune(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        best = self._search(backend, arrays, shape)
        for requirement in self._requirements:
            if best and not requirement.names <= set(arrays):
                requirement.enforce(arrays | best, backend)
        return best

    def _search(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        """The search is not differentiated: at a minimum, moving the parameter changes nothing to first order."""
        free = [self._inputs[name] for name in self.tunable if name in self._searched - set(arrays)]
        if not free:
            return {}
        if len(free) > MOST_PARAMETERS:
            listed = ", ".join(parameter.name for parameter in free)
            raise TypeError(f"at most {MOST_PARAMETERS} parameters can be optimised at once; give some of {listed}")
        xp, given = backend.xp, {name: backend.detached(x) for name, x in arrays.items()}
        constraints = [r for r in self._requirements if not r.names <= set(arrays)]
        program = self._outward.program_for(given, backend)

        def objective(point: Point) -> Array:
            value = backend.full((), 0.0) + program(given | point, backend if program.names else NUMPY)
            # An allowed point is better than any other, even where its value is infinite.
            value = xp.nan_to_num(value + program.cancellation(given | point, backend), nan=1e308)
            for constraint in constraints:
                value = xp.where(constraint.met(given | point, backend), value, math.inf)
            return value

        with np.errstate(all="ignore"):
            return minimise(objective, free, shape, backend)[0]

    def _values(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Array:
        chunked = not any(given.axes for given in self._inputs.values())
        return backend.map(lambda part: self._value(part, backend), arrays, shape, chunked)

    def _value(self, arrays: Point, backend: Backend) -> Array:
        xp = backend.xp
        value = self._outward(arrays, backend, arrays.get(_INFINITE))
        if 0 in value.shape:
            return value
        if _INFINITE in arrays:  # the fact assumes a finite divergence, so there only the trivial bound is proved
            value = xp.where(arrays[_INFINITE], xp.clip(value, self._trivial, None), value)
        if self._largest < math.inf:
            value = xp.clip(value, None, self._largest)
        return value if self.is_upper else -value


def _upper_end(term: Term) -> float:
    """A number that the term is known not to exceed."""
    scale, core = term.as_coeff_Mul()
    domain = domain_of(core)
    if not domain.is_rational or not scale:
        return math.inf
    end = scale * (domain.high if scale > 0 else domain.low)
    return math.inf if end.is_infinite else float_above(enclose(end))


def _recompile(fact: Fact, target: Term | None, names: Names) -> Bound:
    return Bound(fact, target=target, names=names)


def compile(fact: Fact, *, target: Term | None = None, names: Names | None = None) -> Bound:
    """Turn a fact into a function of numbers.

    The fact is first solved for `target`, by default the population loss. Parameters keep their names, spelled out as
    `delta` and `lam`. Losses and divergences get the catalogue's names. `names` renames an input, or names any term.
    """
    return Bound(fact, target=target, names=names)
