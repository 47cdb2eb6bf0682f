"""Recursive PAC-Bayes. One stage is derived, and the evaluator folds it over the stages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...derive import E, Fact, HoldOut, P, algebra, cite, maximum, minimum
from ...derive.kernel import COUNT, NONNEGATIVE, PROBABILITY, UNIT
from ...numeric import Bound
from ...numeric.compiler import Backend, Input, select
from ...numeric.functions import Array
from ...numeric.tuning import Point
from ..registry import NamedBound, entry
from .pac_bayes import pac_bayes_kl
from .pac_bayes_variance import kl_end

_FREQUENCIES = ("F1", "F2", "F3")
_INPUTS = (
    Input("delta", "δ for all T stages together, each of which gets δ/T", PROBABILITY),
    Input("train_loss", "the first posterior's mean loss on the whole sample", UNIT),
    Input("n_list", "for each stage t, the number of examples in chunks t to T", COUNT, 1),
    Input("kl_list", "for each stage t, the KL of posterior t from posterior t - 1", NONNEGATIVE, 1, True),
    Input("gamma_list", "γ for each stage from the second", PROBABILITY, 1),
    Input("excess_table", "a row F1, F2, F3 for each stage from the second", UNIT, 2),
)


class Recursion(NamedBound):
    """`fact` is one stage. A call starts from pac_bayes_kl, and hands each stage's value to the next."""

    def _compile(self, fact: Fact) -> None:
        super()._compile(fact)
        self._first, self._stage = Bound(pac_bayes_kl()), Bound(fact)
        self._inputs = {given.name: given for given in _INPUTS}
        self.inputs, self.tunable = tuple(self._inputs), ()
        self._requirements = []  # each stage checks its own

    def increases_in(self, name: str) -> bool:
        self._refuse_unknown([name])
        of_stage = {"train_loss": (), "kl_list": ("kl",), "excess_table": _FREQUENCIES}
        first = all(map(self._first.increases_in, ("train_loss", "kl")))
        return name in of_stage and first and all(map(self._stage.increases_in, ("previous_bound", *of_stage[name])))

    def _parse(self, inputs: Mapping[str, Any], later: tuple[str, ...] = ()) -> tuple[Backend, Point, tuple[int, ...]]:
        self._refuse_unknown(inputs)
        if missing := [given for given in _INPUTS if given.name not in (*inputs, *later)]:
            raise TypeError(f"missing input: {'; '.join(f'{given.name} ({given.meaning})' for given in missing)}")
        backend = select(inputs.values())
        arrays = {name: _read_input(self._inputs[name], value, backend) for name, value in inputs.items()}
        _check_stages(arrays)
        outer = {name: tuple(x.shape[: x.ndim - self._inputs[name].axes]) for name, x in arrays.items()}
        try:
            return backend, arrays, np.broadcast_shapes(*outer.values())
        except ValueError:
            shapes = ", ".join(f"{name} {shape}" for name, shape in outer.items() if shape)
            raise ValueError(f"the inputs do not broadcast together: {shapes}") from None

    def _value(self, arrays: Point, backend: Backend) -> Array:
        sizes, kls = arrays["n_list"], arrays["kl_list"]
        delta = arrays["delta"] / sizes.shape[-1]
        value = self._first(n=sizes[..., 0], delta=delta, train_loss=arrays["train_loss"], kl=kls[..., 0])
        for t in range(1, sizes.shape[-1]):
            row = {name: arrays["excess_table"][..., t - 1, j] for j, name in enumerate(_FREQUENCIES)}
            split = {"n": sizes[..., 0], "n_prior": sizes[..., 0] - sizes[..., t]}
            gamma = arrays["gamma_list"][..., t - 1]
            value = self._stage(delta=delta, kl=kls[..., t], gamma=gamma, previous_bound=value, **split, **row)
        return value


def _read_input(given: Input, value: object, backend: Backend) -> Array:
    """A list that starts at the second stage is empty if there is only one."""
    array = backend.convert(given.name, value)
    if given.name == "excess_table" and array.shape == (0,):
        array = array.reshape(0, len(_FREQUENCIES))
    is_empty = given.name in ("gamma_list", "excess_table") and array.ndim >= given.axes and 0 in array.shape
    return (replace(given, axes=0) if is_empty else given).read(array, backend)


def _check_stages(arrays: Point) -> None:
    """T sets each stage's share of δ, so a list of one value is not stretched to fit the others."""
    if "n_list" not in arrays:
        return
    sizes = arrays["n_list"]
    count = sizes.shape[-1]
    for name, needed in ("kl_list", (count,)), ("gamma_list", (count - 1,)), ("excess_table", (count - 1, 3)):
        if name in arrays and (found := tuple(arrays[name].shape[-len(needed) :])) != needed:
            raise ValueError(f"{name} has the shape {found}, and must have {needed} as n_list has length {count}")
    if (sizes[..., 1:] > sizes[..., :-1]).any():
        raise ValueError("n_list increases; give the size of chunks t to T together, not that of chunk t")


@entry("Wu, Zhang, Chérief-Abdellatif & Seldin 2024", compiled=Recursion)
def pac_bayes_recursive() -> Fact:
    """The sample is cut in advance into T chunks. Posterior t < T sees chunks 1 to t, and is the prior of stage t + 1,
    which is evaluated on the rest. F1, F2 and F3 are how often loss - γ previous_loss is at least 0, 1 - γ and 1, with
    the previous posterior drawn afresh for each example. The fact is one stage; a call runs all T, at δ/T each."""
    s = HoldOut("zero-one")
    gamma, delta, on_fresh = s.param("γ", high=1), s.probability(), P(s.Z.i)
    # The seed of the draw counts as a part of the example.
    previous = s.statistic("previous_loss", s.Z.i, s.Z_prior, low=0, high=1)
    events = maximum(s.loss, 1 - previous), s.loss, minimum(s.loss, 1 - previous)
    excess = gamma * (events[0] + events[2] - 1) + (1 - gamma) * events[1]
    fact = algebra(s.loss, gamma * previous + excess).average(s.posterior(), on_fresh)
    for name, event in zip(_FREQUENCIES, events, strict=True):
        fact = fact.using(kl_end(s, event, name, delta / 3))
    bound = s.statistic("previous_bound", *s.data)
    return fact.using(cite(E(previous, on_fresh), bound, "the previous stage, on the event on which it holds"))
