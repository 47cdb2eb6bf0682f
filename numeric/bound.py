"""A fact as a function of numbers, with its conveniences: tuning, solving, grids and a card in a notebook.

None of these is trusted. The value itself, and every check on the inputs, comes from `compiler.Evaluator`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..derive import Fact, Refused, algebra, text
from ..derive.display import Card, Shown, of_fact
from ..derive.kernel import Term, as_term, contents, expect, ordered
from ..derive.meaning import atoms, is_guard
from .cards import input_line, remark_on
from .compiler.backends import NUMPY, Backend, Point
from .compiler.evaluator import Evaluator
from .compiler.inputs import Input, require_aligned
from .compiler.naming import Renaming
from .functions.forms import Array
from .targets import default_target, warn_of_another_quantity
from .tuning.grid import Grid, over_list
from .tuning.landscape import Landscape
from .tuning.minimise import MOST_PARAMETERS
from .tuning.searches import best_point
from .tuning.solving import Extreme, solve

_NO_NAME = "has no standard name"


def _unnamed(formula: Term, names: Renaming) -> list[str]:
    """The outermost terms of a formula that the compiler refuses for want of a name, as text."""
    found = []
    for term in ordered(atoms(formula)):
        try:
            Evaluator(algebra(term, term), names=names)
        except Refused as refusal:
            if _NO_NAME in str(refusal):
                found.append(text(term))
    return found


__all__ = ["estimator"]


class Bound(Evaluator, Shown):
    """A compiled fact. Call it with its `inputs` by name, as floats, numpy arrays or torch tensors.

    It computes in float64, broadcasts, and rounds to the safe side. A parameter in `tunable` that is left out is
    optimised for each element. A call raises `TypeError` for an input that is missing or unknown, and `ValueError` for
    one that is out of range or breaks a condition of the fact.

    Args:
        fact: The fact to compile.
        target: The term to solve the fact for. By default it is the population loss, or the loss on the unpicked
            points if that is a side of the fact. A warning says so if the result could pass for a bound on a side.
        names: New names for inputs, by their old name or by their term. A term that is named becomes an input.

    Attributes:
        quantity: The term that is bounded.
        formula: The term that bounds it.
        is_upper: Whether the formula is an upper bound.
        inputs: The names of the inputs.
        tunable: The names of those that may be left out, since they may be chosen after the data.

    Raises:
        Refused: If the fact cannot be solved for the target, or if a term of the formula has no name or shares one.

    Example:
        >>> from genbounds import catalog, numeric
        >>> bound = numeric.Bound(catalog.get("pac_bayes_kl").fact)
        >>> bound.inputs
        ('n', 'delta', 'train_loss', 'kl')
        >>> bound(n=1000, delta=0.05, train_loss=0.1, kl=[0, 5]).round(3).tolist()
        [0.14, 0.153]
    """

    fact: Fact

    def __init__(self, fact: Fact, *, target: Term | None = None, names: Renaming | None = None) -> None:
        expect(fact, Fact, "the fact to compile")
        self._target, self._names = target, dict(names or {})
        quantity = default_target(fact) if target is None else as_term(target)
        if quantity is not None and not is_guard(fact.lhs / quantity):
            stated, fact = fact, fact.isolate(quantity)
            if target is None:
                warn_of_another_quantity(stated, quantity, fact.lhs if fact.rhs == quantity else fact.rhs)
        is_upper = quantity is None or fact.rhs != quantity
        try:
            super().__init__(fact, is_upper=is_upper, names=self._names)
        except Refused as refusal:
            # The compiler stops at the first and innermost term, where the user needs to know of them all.
            formula = fact.rhs if is_upper else fact.lhs
            unnamed = _unnamed(formula, self._names) if _NO_NAME in str(refusal) else []
            if all(str(refusal).startswith(f"{term} {_NO_NAME}") for term in unnamed):
                raise
            raise Refused(f"{refusal}. The terms of the formula that need a name are: {'; '.join(unnamed)}") from None

    def where_defined(self, /, **inputs: Any) -> Array:
        """The same as a call, but with NaN wherever the inputs break one of the bound's conditions.

        Args:
            **inputs: Numbers or numpy arrays. Each must still lie in its own range.

        Returns:
            The value of the bound, or NaN, for each element.

        Example:
            >>> from genbounds import catalog
            >>> bound = catalog.get("holdout_pac_bayes_kl")
            >>> bound.where_defined(n=1000, n_prior=[500, 1000], delta=0.05, train_loss=0.1, kl=5).round(2).tolist()
            [0.18, nan]
        """
        backend, arrays, shape = self._parse(inputs)
        require_aligned(self._inputs, inputs)
        if backend is not NUMPY:
            raise TypeError("this needs numbers or numpy arrays, not tensors")
        allowed, values = self._allows(arrays, shape), np.full(shape, math.nan)
        if allowed.any():
            flat = (int(allowed.sum()),)
            arrays = {name: self._selected(name, x, allowed) for name, x in arrays.items()}
            arrays |= self._tuned_unchecked(backend, arrays, flat)
            values[allowed] = np.where(self._allows(arrays, flat), self._values(backend, arrays, flat), math.nan)
        return backend.output(values)

    def solve(self, name: str, /, target: float, *, extreme: Extreme | None = None, **inputs: Any) -> float:
        """The value of one input at which the bound just attains a target: the least n, say, or the largest kl.

        Solving for δ, or for a parameter that must be fixed before the data, gives a `FixedParameterWarning`.

        Args:
            name: The input to solve for.
            target: The value that the bound is to attain.
            extreme: Which end is wanted, "least" or "largest", if the target is attained only between two values.
            **inputs: One value for each of the other inputs.

        Returns:
            A value at which the bound has been evaluated and does attain the target. An integer input gives an int.

        Raises:
            ValueError: If no value is found that attains the target, or if `extreme` is needed and is not given.

        Example:
            >>> from genbounds import catalog
            >>> catalog.get("single_function").solve("n", 0.15, delta=0.05, train_loss=0.1)
            600
        """
        return solve(self, name, target, inputs, extreme).announced()

    def best(self, /, **inputs: Any) -> dict[str, Array]:
        """The values that a call with these inputs gives to the parameters that are left out.

        Args:
            **inputs: As for a call.

        Returns:
            The value of each such parameter, by name.

        Example:
            >>> from genbounds import catalog
            >>> best = catalog.get("pac_bayes_lambda").best(n=1000, delta=0.05, train_loss=0.1, kl=5)
            >>> round(best["lam"], 3)
            0.386
        """
        backend, arrays, shape = self._read(inputs)
        return {name: backend.output(x) for name, x in self._tune(backend, arrays, shape).items()}

    def over_grid(self, /, **values: Any) -> Grid:
        """The bound tuned over listed values of parameters that must be fixed before the data.

        The union bound pays for the list, which must itself be chosen before the data.

        Args:
            **values: A list of values for each parameter. Several lists are read together, position by position.

        Returns:
            A bound that takes the best point of the list.

        Raises:
            Refused: If a name is not that of a parameter, if a premise mentions it, or if none needs a grid.
            ValueError: If the lists differ in length, or a value is out of range.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> grid.inputs
            ('n', 'delta', 'train_loss', 'kl')
        """
        self._refuse_unknown(values)
        nodes: dict[str, Any] = {name: self._node(name) for name in values}
        for name, node in nodes.items():
            if not self._is_parameter(node):
                raise Refused(f"{name} is not a parameter of the bound, so it cannot have a grid")
            if self._is_in_premise(node):
                raise Refused(f"the bound assumes something of {name}; for K values, call it with delta/K for each")
        parameters = list(nodes.values())
        if not any(p in self.fact.fixed or p.among is not None for p in parameters):
            raise Refused("name a parameter that must be fixed before the data; any other needs no grid, and no union")

        fact, listed = over_list(self.fact, parameters)
        names = self._names | {listed[p].label: name for name, p in nodes.items()}
        bound = Bound(fact, target=self._target, names=names)
        size = listed[parameters[0]].among
        return Grid(bound, size.label, values, bound._inputs_depending_on(set(listed.values())))

    def describe(self) -> dict[str, str]:
        """Say what each input stands for, and which values it may take.

        Returns:
            A line of text for each input, by name.

        Example:
            >>> from genbounds import catalog
            >>> catalog.get("pac_bayes_lambda").describe()["lam"]
            'λ, in (0, 2); optimised if left out'
        """
        described = (self._inputs[name] for name in self.inputs)
        return {given.name: f"{given.meaning}, {remark_on(given, self.tunable)}" for given in described}

    def __repr__(self) -> str:
        return f"{self.fact!r}\n  inputs: {', '.join(self.inputs)}"

    def _card(self) -> Card:
        inputs = [input_line(self._inputs[name], self.tunable) for name in self.inputs]
        return of_fact(self.fact).adding({"inputs": inputs})

    def __reduce__(self) -> tuple[Any, ...]:
        return _recompile, (self.fact, self._target, self._names)

    def _inputs_depending_on(self, parameters: set[Any]) -> set[str]:
        others = (node for node in self._naming.values if node not in parameters)
        return {str(self._naming.name_of(node)) for node in others if not parameters.isdisjoint(contents(node))}

    def _allows(self, arrays: Point, shape: tuple[int, ...]) -> Array:
        """For each element, whether it meets the conditions on the inputs that are there."""
        allowed = np.ones(shape, bool)
        with np.errstate(all="ignore"):
            for requirement in self._requirements:
                if requirement.names <= set(arrays):
                    allowed = allowed & requirement.met(arrays, NUMPY)
        return np.asarray(allowed)

    def _selected(self, name: str, x: Array, mask: Array) -> Array:
        """An input at the elements that a mask selects, along one axis. A single point stays as it is."""
        outer = x.ndim - (self._inputs[name].axes if name in self._inputs else 0)
        return np.broadcast_to(x, mask.shape + x.shape[outer:])[mask] if outer else x

    def _search(self, parameters: list[Input], backend: Backend, arrays: Point, shape: tuple[int, ...]) -> Point:
        """The search is not differentiated: at a minimum, moving the parameter changes nothing to first order."""
        if len(parameters) > MOST_PARAMETERS:
            listed = ", ".join(parameter.name for parameter in parameters)
            raise TypeError(f"at most {MOST_PARAMETERS} parameters can be optimised at once; give some of {listed}")
        with np.errstate(all="ignore"):
            best = best_point(self._landscape(backend, arrays).in_a_row(shape, self._list_axes), parameters)
        return {name: x.reshape(shape) for name, x in best.items()}

    def _landscape(self, backend: Backend, arrays: Point) -> Landscape:
        """The formula as a function of the other inputs."""
        given = {name: backend.detached(x) for name, x in arrays.items()}
        constraints = [requirement for requirement in self._requirements if not requirement.names <= set(arrays)]
        return Landscape(self._outward.program_for(given, backend), constraints, backend, given, own={}, size=1)


def estimator(bound: Bound, inputs: Mapping[str, Any]) -> Callable[[Point], Array]:
    """For a search, a quick estimate of an upper bound as a function of the inputs left out. It is itself no bound."""
    backend, arrays, _ = bound._read(inputs, later=tuple(name for name in bound.inputs if name not in inputs))
    return np.errstate(all="ignore")(bound._landscape(backend, arrays).__call__)


def _recompile(fact: Fact, target: Term | None, names: Renaming) -> Bound:
    """Pickles name this function."""
    return Bound(fact, target=target, names=names)


def compile(fact: Fact, *, target: Term | None = None, names: Renaming | None = None) -> Bound:
    """Turn a fact into a function of numbers.

    Parameters keep their names, spelled out as `delta` and `lam`. Losses and divergences get the catalogue's names.

    Args:
        fact: The fact to compile.
        target: The term to solve the fact for. By default it is the population loss, or the loss on the unpicked
            points if that is a side of the fact. A warning says so if the result could pass for a bound on a side.
        names: New names for inputs, by their old name or by their term. A term that is named becomes an input.

    Returns:
        The bound, to be called with its inputs by name.

    Raises:
        Refused: If the fact cannot be solved for the target, or if a term of the formula has no name or shares one.

    Example:
        >>> from genbounds import catalog, numeric
        >>> bound = numeric.compile(catalog.get("pac_bayes_kl").fact, names={"kl": "complexity"})
        >>> round(bound(n=1000, delta=0.05, train_loss=0.1, complexity=5), 4)
        0.1531
    """
    return Bound(fact, target=target, names=names)
