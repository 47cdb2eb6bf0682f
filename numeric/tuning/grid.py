"""Tune parameters that must be fixed before the data: list their values, and pay for the list by the union bound."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ...derive import Fact, Refused
from ...derive.display import Card, Shown, input_phrase, of_fact
from ...derive.kernel import Param, Term, choices, mentions, ordered
from ..cards import input_line
from ..compiler.backends import NUMPY
from ..compiler.dispatch import select
from ..compiler.inputs import Input, refuse_unknown, require_aligned
from ..compiler.lists import Axis
from ..functions.forms import Array
from .protocol import CompiledFunction
from .solving import Extreme, solve

LARGEST_GRID = 10_000


def over_list(fact: Fact, parameters: list[Param]) -> tuple[Fact, dict[Param, Param]]:
    """The fact for each of `grid_size` tuples of values at once, at its own total δ, and the listed parameters."""
    setting = parameters[0].setting
    if all(p.among is not None and p not in fact.fixed for p in parameters):
        return fact, {p: p for p in parameters}
    size = setting.size("grid_size")
    if mentions((fact.lhs, fact.rhs, fact.events), size):
        raise Refused("the bound already has a list of grid_size values; list these parameters with it, by among=")
    listed = {p: Param(setting, f"{p.label}_k", p.domain, False, size) for p in parameters}
    levels = ordered(x for event in fact.events if event.fixed & set(parameters) for x in choices(event.cost))
    for p in parameters:
        fact = fact.at(p, listed[p])
    if not levels:
        raise Refused("the bound's failure probability is a constant, so it cannot be shared among a grid")
    fact = fact.union_over(next(x for x in listed.values() if x in fact.fixed))
    for level in levels:
        fact = fact.at(level, level / size)
    return fact, listed


def _abridged(values: Array) -> str:
    shown = [f"{x:.4g}" for x in values]
    return ", ".join(shown if len(shown) <= 8 else [*shown[:5], "…", shown[-1]])


class Grid(Shown):
    """A bound that takes the best of a list of values for its parameters. `Bound.over_grid` makes one.

    An input that depends on a listed parameter has one value for each point of the grid, along its last axis.

    Args:
        listed: The bound for one member of the list, with the union over the list paid for.
        size: The name of its input that is the length of the list.
        values: The list of values for each listed parameter.
        dependent: The names of the inputs that depend on a listed parameter.

    Raises:
        ValueError: If the lists differ in length, have more than 10,000 values, or hold one that is out of range.

    Example:
        >>> from genbounds import catalog
        >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
        >>> round(grid(n=1000, delta=0.05, train_loss=0.1, kl=5), 4)
        0.1458
    """

    def __init__(self, listed: CompiledFunction, size: str, values: Mapping[str, Any], dependent: set[str]) -> None:
        self.values = {name: NUMPY.convert(name, given) for name, given in values.items()}
        shapes = {x.shape for x in self.values.values()}
        shape: tuple[int, ...] = shapes.pop() if len(shapes) == 1 else ()
        if len(shape) != 1 or not 0 < shape[0] <= LARGEST_GRID:
            raise ValueError(f"a grid needs lists of one length, from 1 to {LARGEST_GRID:,}, for {', '.join(values)}")
        # Pickles hold these attributes by name.
        self.fact, self.quantity, self._size = listed.fact, listed.quantity, shape[0]
        self.is_upper, self.tunable = listed.is_upper, listed.tunable
        self._listed, self._given, self._dependent = listed, {size: self._size}, dependent
        self.inputs = tuple(name for name in listed.inputs if name not in (*values, size))
        listed.validate(*self.inputs, **self._given, **self.values)

    def __call__(self, /, **inputs: Any) -> Array:
        return self._search(inputs)[0]

    def best(self, /, **inputs: Any) -> dict[str, Array]:
        """The point of the grid that a call with these inputs takes.

        Args:
            **inputs: As for a call.

        Returns:
            The value of each listed parameter, by name.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> grid.best(n=1000, delta=0.05, train_loss=0.1, kl=5)
            {'lam': 0.5}
        """
        return self._search(inputs)[1]

    def where_defined(self, /, **inputs: Any) -> Array:
        """The best value among the points of the grid that meet the bound's conditions.

        Args:
            **inputs: Numbers or numpy arrays.

        Returns:
            That value for each element, or NaN where no point meets them.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> round(float(grid.where_defined(n=1000, delta=0.05, train_loss=0.1, kl=5)), 4)
            0.1458
        """
        values = (self._listed.where_defined(**self._at(j, inputs)) for j in range(self._size))
        return reduce(np.fmin if self.is_upper else np.fmax, values)

    def solve(self, name: str, /, target: float, *, extreme: Extreme | None = None, **inputs: Any) -> float:
        """The value of one input at which the bound just attains a target, as `Bound.solve` finds it.

        Args:
            name: The input to solve for.
            target: The value that the bound is to attain.
            extreme: Which end is wanted, "least" or "largest", if the target is attained only between two values.
            **inputs: One value for each of the other inputs.

        Returns:
            A value at which the bound does attain the target.

        Raises:
            ValueError: If no value is found that attains the target, or if `extreme` is needed and is not given.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> grid.solve("n", 0.15, delta=0.05, train_loss=0.1, kl=5)
            840
        """
        return solve(self, name, target, inputs, extreme).announced()

    def validate(self, /, *later: str, **inputs: Any) -> None:
        """Check the inputs that are known so far.

        Args:
            *later: The names of the inputs that are still to come.
            **inputs: The values that are known.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> grid.validate("train_loss", "kl", n=1000, delta=5)
            Traceback (most recent call last):
            ValueError: delta is 5; it must be in (0, 1)
        """
        self._listed.validate(*later, **self._at(0, inputs))

    def input(self, name: str) -> Input:
        """The meaning, the range and the number of list axes of an input.

        Args:
            name: The name of an input.

        Returns:
            Its record. An input that depends on the grid has one more axis than it has in the bound.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> grid.input("train_loss").allowed
            'in [0, 1]'
        """
        refuse_unknown([name], self.inputs)
        given = self._listed.input(name)
        if name not in self._dependent:
            return given
        return replace(given, axes=given.axes + 1, along=(*given.along, Axis(())))

    def term(self, name: str) -> Term | None:
        """The term of the fact that an input stands for.

        Args:
            name: The name of an input.

        Returns:
            The term, as `Bound.term` gives it.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> print(grid.term("kl"))
            KL(ρ‖Q)
        """
        return self._listed.term(name)

    def total_delta(self, /, **inputs: Any) -> Array:
        """The probability with which the bound may fail, for all the points of the grid together.

        Args:
            **inputs: As for a call.

        Returns:
            That probability, for each element.

        Example:
            >>> from genbounds import catalog
            >>> grid = catalog.get("pac_bayes_catoni").over_grid(lam=[0.1, 0.5, 2.0])
            >>> round(grid.total_delta(n=1000, delta=0.05, train_loss=0.1, kl=5), 4)
            0.05
        """
        return self._listed.total_delta(**self._at(0, inputs))

    def __repr__(self) -> str:
        return f"{self.fact!r}\n  inputs: {', '.join(self.inputs)}"

    def _card(self) -> Card:
        inputs = [input_line(self._listed.input(name), self.tunable) for name in self.inputs]
        lists = [input_phrase(name, None, _abridged(x)) for name, x in self.values.items()]
        return of_fact(self.fact).adding({f"the best of {self._size:,} listed points": lists, "inputs": inputs})

    def _at(self, j: int, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The inputs of the listed bound at the jth point of the grid."""
        point = dict(inputs)
        if taken := [name for name in inputs if name in self.values or name in self._given]:
            raise TypeError(f"{taken[0]} comes from the grid; the inputs are {', '.join(self.inputs)}")
        if j == 0:
            known = {name: x for name, x in inputs.items() if name in self.inputs}
            require_aligned({name: self.input(name) for name in known}, known)
        for name in self._dependent.intersection(inputs):
            array = select([inputs[name]]).convert(name, inputs[name])
            if tuple(array.shape[-1:]) != (self._size,):
                raise ValueError(f"{name} depends on the grid, so its last axis must have {self._size} values")
            point[name] = array[..., j]
        return point | self._given | {name: float(x[j]) for name, x in self.values.items()}

    def _search(self, inputs: Mapping[str, Any]) -> tuple[Array, dict[str, Array]]:
        """The best value, and the point of the grid that gives it."""
        backend = select(inputs.values())
        xp, sign = backend.xp, 1 if self.is_upper else -1
        least, place = backend.convert("the bound", self._listed(**self._at(0, inputs))), 0
        for j in range(1, self._size):
            value = backend.convert("the bound", self._listed(**self._at(j, inputs)))
            better = sign * value < sign * least
            least, place = xp.where(better, value, least), xp.where(better, j, place)
        chosen = {name: backend.convert(name, x)[place] + xp.zeros_like(least) for name, x in self.values.items()}
        return backend.output(least), {name: backend.output(x) for name, x in chosen.items()}
