"""One side of a theorem as a function of numbers: its inputs, the checks on them, and its value."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from numbers import Rational
from typing import Any

from ...derive.kernel import Param, Refused, Term, Theorem, domain_of, enclose, mentions, show
from ..functions.enclosures import float_above
from ..functions.forms import Array
from .backends import NUMPY, Backend, ListAxes, Point
from .dispatch import select
from .inputs import (
    Input,
    common_shape,
    first_true,
    list_lengths,
    number,
    read_marking_infinite,
    refuse_unknown,
    require_aligned,
)
from .lists import Axis
from .monotone_inputs import increases
from .naming import Naming, Renaming
from .outward import Outward
from .program import Program
from .requirements import Requirement, checkable, implied
from .rigorous import upper_value

_INFINITE = ""  # among the inputs, the place of the mask that marks infinite ones; no input has this name


class Evaluator:
    """The right side of a theorem, which bounds its left side from above; or, if not `is_upper`, the other way round.

    It chooses nothing. A subclass may propose values for the parameters in `tunable`, and they are checked here.
    """

    def __init__(self, fact: Theorem, *, is_upper: bool = True, names: Renaming | None = None) -> None:
        self.fact, self.is_upper = fact, is_upper
        self.quantity, self.formula = (fact.lhs, fact.rhs) if is_upper else (fact.rhs, fact.lhs)
        # A lower bound is minus an upper bound on minus the quantity, so all that follows is about upper bounds.
        self._sign = 1 if is_upper else -1
        self._largest = _upper_end(self._sign * self.formula)
        self._trivial = _upper_end(self._sign * self.quantity)

        # Compiling a term enters its inputs in the naming.
        self._naming = Naming(names or {}, self.formula)
        self._outward = Outward(self._sign * self.formula, self._naming)
        self._delta = Program(fact.delta, self._naming)
        self._checked = checkable(fact, self._naming)
        self._requirements = [Requirement(condition, self._naming) for condition in self._checked]
        self._requirements += implied(fact, self.formula, self._naming)
        self._used = set(self._naming.inputs)
        for term in self._naming.chosen:
            if term not in self._naming.values:  # a named term is an input even if it has cancelled
                self._naming.value(term)

        self._inputs = self._naming.inputs
        self._lengths, self._positions = self._naming.lengths, self._naming.positions
        sized = (axis for axis in self._naming.axes if axis.size in self._naming.values)
        self._sizes = {axis: Program(axis.size, self._naming) for axis in sized}
        self.inputs = tuple(name for name in self._inputs if name not in self._lengths | self._positions)
        for name, axis in self._positions.items():
            if not any(axis in self._inputs[other].along for other in self.inputs):
                raise Refused(f"no list shows how far {name} runs; sum over it in the derivation, or name that sum")
        self.tunable = tuple(name for name in self.inputs if self._why_required(name) is None)

    def __call__(self, /, **inputs: Any) -> Array:
        backend, arrays, shape = self._read(inputs)
        arrays |= self._tune(backend, arrays, shape)
        return backend.output(self._values(backend, arrays, shape))

    def rigorous(self, /, **inputs: Any) -> float:
        """The bound at one point, by interval arithmetic on the fact's own formula, so that no rounding is trusted.

        Args:
            **inputs: One plain number, or one list, for each input. An `int` or a `Fraction` is taken exactly.

        Returns:
            A float on the safe side of the formula's exact value.

        Raises:
            TypeError: If an input is missing or unknown, is a tensor, or holds several points.
            ValueError: If an input is out of range, or a condition of the bound fails or is too close to call.

        Example:
            >>> from genbounds import catalog
            >>> bound = catalog.get("pac_bayes_kl")
            >>> round(bound.rigorous(n=1000, delta=0.05, train_loss=0.1, kl=5), 4)
            0.1531
        """
        backend, arrays, shape = self._read(inputs)
        if backend is not NUMPY or shape or any(x.axes > len(x.along) for x in self._inputs.values()):
            raise TypeError("a rigorous value needs one plain number, or one list, for each input; call the bound")
        tuned = self._tune(backend, arrays, shape)
        point = arrays | {name: self._inputs[name].read(value) for name, value in tuned.items()}
        if _INFINITE in point:
            return self._sign * self._trivial
        for name, x in inputs.items():
            if isinstance(x, Rational) and not self._inputs[name].axes:  # a float would round 1/20, or 2⁵³ + 1
                point[name] = Fraction(int(x.numerator), int(x.denominator))
        value = upper_value(self._sign * self.formula, self._checked, self._naming, point)
        return self._sign * min(value, self._largest)

    def total_delta(self, /, **inputs: Any) -> Array:
        """The probability with which the bound may fail, at these inputs.

        Args:
            **inputs: As for a call.

        Returns:
            The sum of the failure probabilities of all the steps of the proof, for each element.

        Example:
            >>> from genbounds import catalog
            >>> bound = catalog.get("pac_bayes_monte_carlo")
            >>> round(bound.total_delta(n=1000, delta=0.04, delta_mc=0.01, n_draws=100, train_loss=0.1, kl=5), 4)
            0.05
        """
        backend, arrays, shape = self._read(inputs)
        return backend.output(backend.map(lambda part: self._delta(part, backend), arrays, shape, self._list_axes))

    def validate(self, /, *later: str, **inputs: Any) -> None:
        """Check the inputs that are known so far, before the work of measuring the others.

        Args:
            *later: The names of the inputs that are still to come.
            **inputs: The values that are known.

        Raises:
            TypeError: If an input is unknown, or is neither given nor still to come.
            ValueError: If an input is out of range, or the known ones break a condition of the bound.

        Example:
            >>> from genbounds import catalog
            >>> catalog.get("pac_bayes_kl").validate("train_loss", "kl", n=1000, delta=5)
            Traceback (most recent call last):
            ValueError: delta is 5; it must be in (0, 1)
        """
        self._read(inputs, later)

    def increases_in(self, name: str) -> bool:
        """Whether the formula is proved to grow with an input, so that an upper bound on it may stand in for it.

        Args:
            name: The name of an input.

        Returns:
            True if that is proved. False says only that it is not.

        Example:
            >>> from genbounds import catalog
            >>> bound = catalog.get("pac_bayes_kl")
            >>> bound.increases_in("kl"), bound.increases_in("delta")
            (True, False)
        """
        self._refuse_unknown([name])
        # The input may be read by several nodes, as n is by L̂ = errors/n. A node on its own grows with it.
        symbol = self._naming.symbols[name]
        nodes = [node for node, value in self._naming.values.items() if value.has(symbol)]
        return len(nodes) == 1 and increases(self.formula, nodes[0], self._naming.values, self.fact)

    def input(self, name: str) -> Input:
        """The meaning, the range and the number of list axes of an input.

        Args:
            name: The name of an input.

        Returns:
            Its record.

        Example:
            >>> from genbounds import catalog
            >>> catalog.get("pac_bayes_kl").input("n").allowed
            'an integer in [1, ∞)'
        """
        self._refuse_unknown([name])
        return self._inputs[name]

    def term(self, name: str) -> Term | None:
        """The term of the fact that an input stands for. Join a measurement to an input by this, not by its name.

        Args:
            name: The name of an input.

        Returns:
            The term. For `errors` it is n L̂, and for the `n` of a hold-out bound it is m + n_prior. The `weights` of
            a table are a law and not a term, so they give None.

        Example:
            >>> from genbounds import catalog, derive
            >>> derive.text(catalog.get("pac_bayes_kl").term("kl"))
            'KL(ρ‖Q)'
        """
        self._refuse_unknown([name])
        return self._naming.terms.get(name)

    # Which inputs must be given.

    def _node(self, name: str) -> Term | None:
        """The node of the formula whose value is the input itself."""
        return next((node for node in self._naming.values if self._naming.name_of(node) == name), None)

    def _is_parameter(self, node: Term | None) -> bool:
        """Whether the node is a number to choose, and describes neither the problem nor the confidence."""
        return isinstance(node, Param) and not node.structural and not mentions(self.fact.delta, node)

    def _is_in_premise(self, node: Term) -> bool:
        return any(node in premise.claim.choices for premise in self.fact.premises)

    def _why_required(self, name: str) -> str | None:
        """None for a parameter that may be chosen after the data."""
        node = self._node(name)
        if node is None or not self._is_parameter(node):
            return f"{name} ({self._inputs[name].meaning})"
        if node in self.fact.fixed:
            return (
                f"{name}, which must be fixed before the data: the bound has paid for one value only, so tuning it on "
                f"the data would make it false. Choose a value in advance, or pay for a union: .over_grid({name}=[…])"
            )
        if node.among is not None:
            return f"{name}, which must be one of the {show(node.among)} values that were listed before the data"
        if self._is_in_premise(node):
            return f"{name}, about which the bound assumes something"
        unchecked = [condition for condition in self.fact.conditions if condition not in self._checked]
        other_nodes = [other for other in self._naming.values if other != node]
        for dependent in (self.quantity, *unchecked, *other_nodes):
            if mentions(dependent, node):
                return f"{name}, on which {show(dependent)} depends"
        return None

    # Reading the inputs.

    def _refuse_unknown(self, names: Iterable[str]) -> None:
        refuse_unknown(names, self.inputs)

    def _read(self, inputs: Mapping[str, Any], later: tuple[str, ...] = ()) -> tuple[Backend, Point, tuple[int, ...]]:
        """The backend, the inputs as its arrays, and the shape of the result, once every check has passed."""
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
        found = {name: read_marking_infinite(self._inputs[name], value, backend) for name, value in inputs.items()}
        arrays = {name: array for name, (array, _) in found.items()}
        shape = common_shape(self._inputs, arrays)
        lengths = list_lengths(self._inputs, arrays)
        arrays |= {name: backend.full((), lengths[axis]) for name, axis in self._lengths.items() if axis in lengths}
        counted = {name: range(lengths[axis]) for name, axis in self._positions.items() if axis in lengths}
        arrays |= {name: self._inputs[name].read(list(numbers), backend) for name, numbers in counted.items()}
        self._check_sizes(lengths, arrays, backend)
        if masks := [infinite for _, infinite in found.values() if infinite is not None]:
            arrays[_INFINITE] = reduce(operator.or_, masks)
        return backend, arrays, shape

    def _check_sizes(self, lengths: Mapping[Axis, int], arrays: Point, backend: Backend) -> None:
        """A size that is an input must be the length of its lists."""
        for axis, program in self._sizes.items():
            is_constant = lengths.get(axis, 1) == 1 and axis not in self._positions.values()
            if is_constant or axis not in lengths or not set(program.names) <= set(arrays):
                continue
            size = backend.detached(program(arrays, backend))
            wrong = size != lengths[axis]
            if wrong.any():
                name = next(name for name, given in self._inputs.items() if axis in given.along)
                raise ValueError(
                    f"{name} has {lengths[axis]} values, and needs one for each of "
                    f"{show(axis.size)} = {number(size[first_true(wrong)])}"
                )

    # Parameters that are left out.

    def _tune(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        """Their values, which meet the bound's conditions."""
        tuned = self._tuned_unchecked(backend, arrays, shape)
        for requirement in self._requirements:
            if tuned and not requirement.names <= set(arrays):
                requirement.enforce(arrays | tuned, backend)
        return tuned

    def _tuned_unchecked(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        """A search sees a copy of the inputs, and only its values for the missing parameters are read."""
        missing = [self._inputs[name] for name in self.tunable if name in self._used and name not in arrays]
        if not missing:
            return {}
        proposed = self._search(missing, backend, dict(arrays), shape)
        return {parameter.name: proposed[parameter.name] for parameter in missing}

    def _search(self, parameters: list[Input], backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        """A subclass proposes values here. Any that meet the conditions give a true bound."""
        raise TypeError(f"missing input: {'; '.join(parameter.name for parameter in parameters)}")

    # Values in floating point.

    @property
    def _list_axes(self) -> ListAxes:
        return {name: given.axes for name, given in self._inputs.items()}

    def _values(self, backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Array:
        return backend.map(lambda part: self._value(part, backend), arrays, shape, self._list_axes)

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
