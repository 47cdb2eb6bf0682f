"""Tune parameters by the quickest search that settles. Each search gets the elements that those before it have left."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..compiler.backends import CHUNK, NUMPY, Point
from ..compiler.inputs import Input
from ..functions.forms import Array
from .edges import along_edge
from .landscape import Found, Landscape
from .minimise import FEW, minimise
from .newton import by_newton
from .parabolas import by_parabolas

Minimiser = Callable[[Landscape, Sequence[Input]], Found]
_TENSOR_CHUNK = 2**18  # an operation of torch costs more to start, and a GPU wants much to do


def best_point(landscape: Landscape, parameters: Sequence[Input]) -> Point:
    """For each element, the best point that is found."""
    if not landscape.size:
        return {parameter.name: landscape.backend.full((0,), 0.0) for parameter in parameters}
    return _in_turn(_searches(landscape, parameters), landscape, parameters).point


def _in_turn(searches: Sequence[Minimiser], landscape: Landscape, parameters: Sequence[Input]) -> Found:
    xp, (search, *slower) = landscape.backend.xp, searches
    chunk = CHUNK if landscape.backend is NUMPY else _TENSOR_CHUNK
    parts = [search(landscape.at(numbers), parameters) for numbers in _in_chunks(landscape.numbers(), chunk)]
    point = {name: xp.concatenate([part.point[name] for part in parts]) for name in parts[0].point}
    value, is_settled = xp.concatenate([x.value for x in parts]), xp.concatenate([x.is_settled for x in parts])
    if len(rest := landscape.numbers()[~is_settled]):
        later = _in_turn(slower, landscape.at(rest), parameters)
        is_kept = value[rest] < later.value
        value[rest] = xp.where(is_kept, value[rest], later.value)
        for name, x in point.items():
            x[rest] = xp.where(is_kept, x[rest], later.point[name])
    return Found(point, value, is_settled)


def _in_chunks(numbers: Array, chunk: int) -> list[Array]:
    return [numbers[start : start + chunk] for start in range(0, len(numbers), chunk)]


def _searches(landscape: Landscape, parameters: Sequence[Input]) -> list[Minimiser]:
    if any(parameter.domain.integer for parameter in parameters):
        return [by_brackets]
    if len(parameters) == 1:
        return [by_parabolas, by_brackets] if landscape.size > FEW else [by_brackets]
    return [along_edge, by_newton, by_brackets] if landscape.constraints else [by_newton, by_brackets]


def by_brackets(landscape: Landscape, parameters: Sequence[Input]) -> Found:
    """The slow search, which asks nothing of the formula."""
    backend, shape = landscape.backend, (landscape.size,)
    point, value = minimise(landscape, parameters, shape, backend)
    zeros = backend.full(shape, 0.0)
    return Found({name: x + zeros for name, x in point.items()}, value + zeros, is_settled=zeros == 0)
