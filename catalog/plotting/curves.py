"""The numbers behind the plots: labelled bounds, each with the inputs that it reads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...derive import text
from ...derive.kernel import Param
from ...derive.meaning import flavour
from ...numeric import Bound, FiniteProblem
from ...numeric.compiler import NUMPY, refuse_unknown
from ...numeric.functions import Array
from ...numeric.tuning import Grid
from ..comparison.applicability import DEFAULT_DELTA, UNIT_LOSS_CONSTANTS
from ..comparison.profiles import guard_term, has_fixed_hypothesis, is_interpolating
from ..registry import NamedBound, get

Plottable = str | Bound | Grid
CurveSpec = Plottable | tuple[Plottable, Mapping[str, Any]]
CurveSpecs = CurveSpec | Iterable[CurveSpec] | Mapping[str, CurveSpec]


@dataclass(frozen=True)
class Curve:
    """A bound with its label, and the `overrides` of the shared inputs that hold for it alone."""

    label: str
    bound: Bound | Grid
    overrides: Mapping[str, Any]

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.bound.inputs, "train_loss") if is_interpolating(self.bound) else self.bound.inputs

    def inputs(self, shared: Mapping[str, Any], axes: Iterable[str] = ()) -> dict[str, Any]:
        """A shared value of a parameter is for the bounds that need one. The others tune it, unless it is an axis."""
        tuned = set(self.bound.tunable) - set(axes)
        taken = {name: x for name, x in shared.items() if name in self.reads and name not in tuned}
        return self.defaults() | taken | dict(self.overrides)

    def defaults(self) -> dict[str, Any]:
        """δ, and the constants of a loss in [0, 1] where they describe the setting."""
        defaults: dict[str, Any] = {}
        for name, value in UNIT_LOSS_CONSTANTS.items():
            term = self.bound.term(name) if name in self.bound.inputs else None
            if isinstance(term, Param) and term.structural:
                defaults[name] = value
        if "delta" in self.bound.inputs:
            defaults["delta"] = DEFAULT_DELTA
        return defaults

    def values(self, inputs: Mapping[str, Any]) -> Array:
        """NaN where the bound claims nothing: a condition fails, or it needs a training loss of 0."""
        arguments = {name: x for name, x in inputs.items() if name in self.bound.inputs}
        with self._labelling_errors():
            values = np.asarray(self.bound.where_defined(**arguments))
        if is_interpolating(self.bound) and "train_loss" in inputs:
            return np.where(NUMPY.convert("train_loss", inputs["train_loss"]) == 0, values, math.nan)
        return values

    def along(self, inputs: Mapping[str, Any], count: int) -> Array:
        """One value for each of `count` points. An input is a constant, or has a value for each point."""
        ragged = [name for name, x in inputs.items() if _is_ragged(x)]
        varying = {name for name, x in inputs.items() if self.varies(name, x)}
        for name in sorted(varying):
            has_extra_axes = name not in ragged and np.ndim(inputs[name]) > self._axes(name) + 1
            if len(inputs[name]) != count or has_extra_axes:
                raise ValueError(f"{name} must be one value, or {count}: one for each point of the x axis")
        if not ragged:
            return np.broadcast_to(self.values(inputs), count)
        points = ({name: x[j] if name in varying else x for name, x in inputs.items()} for j in range(count))
        return np.array([self.values(point) for point in points])

    def expected(self, problem: FiniteProblem, inputs: Mapping[str, Any]) -> float:
        """The mean of the bound over the problem's samples and its learner's outputs."""
        bound = self.bound
        if not isinstance(bound, Bound):
            raise TypeError(f"{self.label}: a finite problem cannot supply the inputs of a grid")
        if has_fixed_hypothesis(bound):
            raise ValueError(f"{self.label} is for a hypothesis that has not seen the sample, and the learner has")
        guard = guard_term(bound)
        if guard is not None and not is_interpolating(bound):
            raise ValueError(f"{self.label} is claimed only if {text(guard)} ≤ 0, which cannot be checked here")
        if guard is not None and problem.train_loss > 0:
            return math.nan
        has_pairs = bound.fact.setting is not None and bound.fact.setting.paired_samples
        try:
            source = problem.subset if has_pairs else problem
        except ValueError:  # too many supersamples; the other curves can go on to a far larger n
            return math.nan
        with self._labelling_errors():
            # The problem knows its own σ and range, which may be smaller than those of any loss in [0, 1].
            inputs = self.defaults() | problem.inputs(bound, **inputs)

        values = self.values(inputs)
        if not values.ndim:
            return float(values)
        # A PAC-Bayes bound has a value for each sample, and any other has one for each sample and hypothesis.
        weights = source.probabilities
        if flavour(bound.fact) != "PAC-Bayes":
            weights = weights[:, None] * source.posteriors
        return float((weights * np.where(weights > 0, values, 0.0)).sum())

    def varies(self, name: str, value: Any) -> bool:
        """Whether a value holds several values of the input, which may itself be a list."""
        return _is_ragged(value) or np.ndim(value) > self._axes(name)

    def _axes(self, name: str) -> int:
        return self.bound.input(name).axes if name in self.bound.inputs else 0

    @contextmanager
    def _labelling_errors(self) -> Iterator[None]:
        """Several bounds share the inputs, so a refusal must say which of them it comes from."""
        try:
            yield
        except TypeError as error:
            raise TypeError(f"{self.label}: {error}") from None
        except ValueError as error:
            raise ValueError(f"{self.label}: {error}") from None


def read_curves(bounds: CurveSpecs, shared: Iterable[str]) -> list[Curve]:
    """Ids and compiled bounds, each alone or paired with its own inputs, in a list or in a mapping from labels."""
    items: list[tuple[str | None, Any]]
    if isinstance(bounds, Mapping):
        items = [(str(label), item) for label, item in bounds.items()]
    elif isinstance(bounds, str) or _is_pair(bounds) or not isinstance(bounds, Iterable):
        items = [(None, bounds)]
    else:
        items = [(None, item) for item in bounds]
    if not items:
        raise ValueError("there are no bounds to plot")
    curves = [_curve(label, item, place) for place, (label, item) in enumerate(items, 1)]
    if repeated := [label for label, times in Counter(curve.label for curve in curves).items() if times > 1]:
        raise ValueError(f"{repeated[0]} occurs twice; label the bounds, as in {{'first': …, 'second': …}}")
    refuse_unknown(shared, list(dict.fromkeys(name for curve in curves for name in curve.reads)))
    return curves


def _curve(label: str | None, item: Any, place: int) -> Curve:
    bound, overrides = item if _is_pair(item) else (item, {})
    bound = get(bound) if isinstance(bound, str) else bound
    if not isinstance(bound, Bound | Grid):
        raise TypeError(f"a bound to plot must be an id or a compiled bound, not {bound!r:.60}; see numeric.compile")
    if isinstance(bound, NamedBound) and not bound.inputs:
        raise TypeError(f"{bound.id} is symbolic, and has no value to plot")
    if label is None:
        label = bound.id if isinstance(bound, NamedBound) else f"bound {place}"
    curve = Curve(label, bound, overrides)
    refuse_unknown(overrides, curve.reads)
    return curve


def _is_pair(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], Mapping)


def _is_ragged(value: object) -> bool:
    """A list input may change its length along the axis, as mi_list does with n."""
    return isinstance(value, list | tuple) and len({np.shape(x) for x in value}) > 1
