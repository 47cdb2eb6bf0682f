"""One problem with all its tables: first in floats, as the search finds it, then in the rationals that are reported."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from ...derive import World
from ...derive.kernel import Law, Param, Variable
from ..problems.arguments import NumpyArray
from ..problems.subgaussian import subgaussian_constant
from .claims import Target

_fractions = np.frompyfunc(Fraction, 2, 1)


def axes_of(law: Law) -> tuple[Variable, ...]:
    """What a law is given, in the order in which a `World` reads its table."""
    return tuple(sorted(law.inputs, key=str))


@dataclass(frozen=True)
class Instance:
    """The parameters, the data distribution, the loss table, and a table for each law."""

    values: Mapping[Param, Any]
    data: NumpyArray
    loss: NumpyArray
    laws: Mapping[Law, NumpyArray]
    by_type: bool = False  # whether a row of a law belongs to a type of sample, and not to a sample
    alternatives: tuple[Mapping[Param, Any], ...] = ({},)  # of the parameters chosen after the data
    seed: int = 0  # for whatever else a world has to make up

    def world(self, target: Target) -> World:
        laws = {law: table.astype(float) for law, table in self.laws.items()}
        values: dict[Any, Any] = {**self.values, **laws}
        return World(target.setting, self.seed, data=self.data.astype(float), loss=self.loss, values=values)

    def rounded(self, target: Target, digits: int) -> Instance:
        """A problem nearby in rationals, whose loss meets the setting's assumption exactly."""

        def short(values: Mapping[Param, Any]) -> dict[Param, Fraction]:
            return {p: Fraction(round(x)) if p.domain.integer else _short(x, digits) for p, x in values.items()}

        values = short(self.values) | target.pinned
        data = _distributions(self.data, digits, least=1)
        loss = np.frompyfunc(lambda x: _short(x, digits), 1, 1)(self.loss.round(digits + 3))
        return replace(
            self,
            values=values,
            data=data,
            loss=_admissible(loss, data, target, values),
            laws={law: _distributions(table, digits, least=0) for law, table in self.laws.items()},
            alternatives=tuple(map(short, self.alternatives)),
        )


def _short(x: Any, digits: int) -> Fraction:
    return Fraction(f"{float(x):.{digits}g}")


def _distributions(table: NumpyArray, digits: int, least: int) -> NumpyArray:
    """Whole weights, so that equal probabilities stay equal and each row sums to exactly 1."""
    weights = np.maximum((table / table.max(-1, keepdims=True) * 10**digits).round(), least).astype(int).astype(object)
    return np.asarray(_fractions(weights, weights.sum(-1, keepdims=True)))


def _admissible(loss: NumpyArray, data: NumpyArray, target: Target, values: Mapping[Param, Fraction]) -> NumpyArray:
    """The loss, clipped to the setting's range and shrunk to fit its σ."""
    setting = target.setting
    if setting is None:
        return loss
    for end, towards in ((setting.loss_domain.low, np.maximum), (setting.loss_domain.high, np.minimum)):
        if not end.is_infinite:
            loss = towards(loss, np.array(Fraction(str(end.subs(values)))))
    if not setting.is_subgaussian:
        return loss
    sigma, half_range = values[setting.sigma], np.ptp(loss, axis=0).max() / 2
    if half_range <= sigma:  # Hoeffding's lemma
        return loss
    centred = (loss - loss.min(0)).astype(float)
    least = subgaussian_constant(data.astype(float)[:, None], centred).max() * (1 + 1e-6)
    if least > sigma:
        loss = loss * max(sigma / half_range, Fraction(math.floor(10**6 * sigma / least), 10**6))
    return loss
