"""The evaluator of recursive PAC-Bayes, which folds the one stage that is derived over all the stages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..derive import Fact
from ..derive.kernel import COUNT, NONNEGATIVE, PROBABILITY, UNIT
from ..numeric import Bound
from ..numeric.compiler import Backend, Input, select
from ..numeric.functions import Array
from ..numeric.tuning import Point
from .families.pac_bayes import pac_bayes_kl
from .registry import NamedBound

FREQUENCIES = ("F1", "F2", "F3")
_INPUTS = (
    Input("delta", "δ for all T stages together, each of which gets δ/T", PROBABILITY),
    Input("train_loss", "the first posterior's mean loss on the whole sample", UNIT),
    Input("n_list", "for each stage t, the number of examples in chunks t to T", COUNT, 1),
    Input("kl_list", "for each stage t, the KL of posterior t from posterior t - 1", NONNEGATIVE, 1, True),
    Input("gamma_list", "γ for each stage from the second", PROBABILITY, 1),
    Input("excess_table", "a row F1, F2, F3 for each stage from the second", UNIT, 2),
)


class RecursiveBound(NamedBound):
    """`fact` is one stage. A call starts from pac_bayes_kl, and hands each stage's value to the next."""

    def _compile(self, fact: Fact) -> None:
        super()._compile(fact)
        self._first_stage = Bound(pac_bayes_kl())
        self._later_stage = Bound(fact)
        self._inputs = {given.name: given for given in _INPUTS}
        self.inputs = tuple(self._inputs)
        self.tunable = ()
        self._requirements = []  # each stage checks its own

    def increases_in(self, name: str) -> bool:
        self._refuse_unknown([name])
        # An input raises the stage that reads it, and each stage's value raises the next.
        later_inputs = {"train_loss": (), "kl_list": ("kl",), "excess_table": FREQUENCIES}
        if name not in later_inputs:
            return False
        first_increases = all(map(self._first_stage.increases_in, ("train_loss", "kl")))
        return first_increases and all(map(self._later_stage.increases_in, ("previous_bound", *later_inputs[name])))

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
        value = self._first_stage(n=sizes[..., 0], delta=delta, train_loss=arrays["train_loss"], kl=kls[..., 0])
        for t in range(1, sizes.shape[-1]):
            row = {name: arrays["excess_table"][..., t - 1, j] for j, name in enumerate(FREQUENCIES)}
            split = {"n": sizes[..., 0], "n_prior": sizes[..., 0] - sizes[..., t]}
            gamma = arrays["gamma_list"][..., t - 1]
            value = self._later_stage(delta=delta, kl=kls[..., t], gamma=gamma, previous_bound=value, **split, **row)
        return value


def _read_input(given: Input, value: object, backend: Backend) -> Array:
    """A list that starts at the second stage is empty if there is only one."""
    array = backend.convert(given.name, value)
    if given.name == "excess_table" and array.shape == (0,):
        array = array.reshape(0, len(FREQUENCIES))
    is_empty = given.name in ("gamma_list", "excess_table") and array.ndim >= given.axes and 0 in array.shape
    return (replace(given, axes=0) if is_empty else given).read(array, backend)


def _check_stages(arrays: Point) -> None:
    """T sets each stage's share of δ, so a list of one value is not stretched to fit the others."""
    if "n_list" not in arrays:
        return
    sizes = arrays["n_list"]
    count = sizes.shape[-1]
    shapes = {"kl_list": (count,), "gamma_list": (count - 1,), "excess_table": (count - 1, len(FREQUENCIES))}
    for name, needed in shapes.items():
        found = tuple(arrays[name].shape[-len(needed) :]) if name in arrays else needed
        if found != needed:
            raise ValueError(f"{name} has the shape {found}, and must have {needed} as n_list has length {count}")
    if (sizes[..., 1:] > sizes[..., :-1]).any():
        raise ValueError("n_list increases; give the size of chunks t to T together, not that of chunk t")
