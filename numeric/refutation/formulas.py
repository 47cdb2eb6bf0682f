"""A bound written as a Python function. Each input name stands for a term, so it is searched like any other claim."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Complex, Real
from typing import Any

import numpy as np
import sympy
from sympy import exp, log

from ...derive import KL, E, HoldOut, P, RandomSubset, Standard, indicator, information, log_ratio, rademacher
from ...derive.kernel import (
    Density,
    Param,
    Sample,
    Setting,
    Sup,
    Term,
    domain_of,
    expect,
    is_integer,
    joint_law,
    mean,
    occurrences,
)
from ..arguments import one_of
from ..problems.arguments import NumpyArray

FLAVOURS = ("average", "PAC-Bayes", "single-draw", "uniform")
_LIST = "mi_list"
_ABOUT_ONE_LEARNER = {"mi", "cmi", "kl_moment", "density_moment", "tail_prob", "renyi", "alpha_mi", "leakage"}


class PythonBound:
    """A function with the term behind each of its inputs. It is NaN where the function is undefined."""

    def __init__(self, function: Callable[..., Any], inputs: Mapping[str, Term]) -> None:
        self.function, self.inputs = function, dict(inputs)
        self.lists = (inputs[_LIST],) if _LIST in inputs else ()
        domains = {name: domain_of(term) for name, term in inputs.items()}
        self._ends = {name: (float(d.low), float(d.high)) for name, d in domains.items() if d.is_rational}
        self._counts = {name for name, term in inputs.items() if is_integer(term)}
        self._kinds = {name: self._kind_of(name) for name in inputs}
        self.takes_arrays = not self.lists and self._agrees_on_arrays()

    def __str__(self) -> str:
        name = getattr(self.function, "__name__", "f").replace("<lambda>", "f")
        return f"{name}({', '.join(self.inputs)})"

    def __call__(self, operands: Sequence[NumpyArray], at_once: bool = True) -> NumpyArray:
        """The operands broadcast together, except that a list runs along a last axis of its own."""
        arrays = {
            name: np.clip(x, *self._ends.get(name, (-math.inf, math.inf)))  # a mean can round to just above 1
            for name, x in zip(self.inputs, operands, strict=True)
        }
        shape = np.broadcast_shapes(*(x.shape[:-1] if name == _LIST else x.shape for name, x in arrays.items()))
        if at_once and self.takes_arrays:
            try:
                return self._at_once(arrays, shape)
            except (ValueError, ArithmeticError):  # one entry is outside the function's domain, and often all are
                if math.isnan(self._at(tuple(x.flat[0].item() for x in arrays.values()))):
                    return np.full(shape, math.nan)
        columns = [_entries(x, shape, is_list=name == _LIST) for name, x in arrays.items()]
        points = zip(*columns, strict=True) if columns else [()]
        at = cache(self._at)  # most points recur
        with np.errstate(all="ignore"):
            return np.reshape([at(point) for point in points], shape)

    def _kind_of(self, name: str) -> Callable[[Any], Any]:
        """The type in which the function gets one value of an input."""
        if name == _LIST:
            return np.array
        return int if name in self._counts else float

    def _at_once(self, arrays: Mapping[str, NumpyArray], shape: tuple[int, ...]) -> NumpyArray:
        plain = {name: int(x.flat[0]) if name in self._counts else x for name, x in arrays.items()}
        with np.errstate(all="ignore"):
            return np.broadcast_to(np.asarray(self.function(**plain), dtype=float), shape)

    def _at(self, point: tuple[Any, ...]) -> float:
        try:
            value = self.function(**{name: kind(x) for (name, kind), x in zip(self._kinds.items(), point, strict=True)})
        except (ValueError, ArithmeticError):
            return math.nan
        if type(value) is float:
            return value
        value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        if not isinstance(value, Complex) or isinstance(value, bool):
            raise TypeError(f"{self} must return the bound's value, a number, not {value!r:.60}")
        return float(value) if isinstance(value, Real) else math.nan

    def _agrees_on_arrays(self) -> bool:
        """Whether the function takes arrays, and then gives what it gives one point at a time."""
        usual = {"alpha": [2.0, 3.0], "delta": [0.3, 0.4]} | {name: [10.0] for name in self._counts}
        arrays = {name: np.array(usual.get(name, [0.1, 0.2])) for name in self.inputs}
        one_by_one = self(list(arrays.values()), at_once=False)
        try:
            return bool(np.allclose(self._at_once(arrays, one_by_one.shape), one_by_one))
        except (TypeError, ValueError, ArithmeticError):
            return False


Formula = PythonBound  # the name under which a pickled claim of release 0.1.0 holds it


def _entries(x: NumpyArray, shape: tuple[int, ...], is_list: bool) -> list[Any]:
    """An input's value at each point: a number, or a tuple for a list."""
    if not is_list:
        return list(np.broadcast_to(x, shape).ravel().tolist())
    length = x.shape[-1]
    return list(map(tuple, np.broadcast_to(x, (*shape, length)).reshape(-1, length).tolist()))


def read_function(
    function: Callable[..., Any], flavour: str, setting: Setting | None
) -> tuple[Term, PythonBound, Term | None, tuple[Any, ...]]:
    """The bounded quantity, the bound, its δ, and what it holds for all values of at once."""
    if not callable(function):
        raise TypeError(f"function must be a function of the catalogue's input names, not {function!r:.60}")
    one_of("flavour", flavour, FLAVOURS)
    expect(setting, Setting | None, "setting")
    parameters = inspect.signature(function).parameters.values()
    if unnamed := [p for p in parameters if p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]:
        raise TypeError(f"the function's inputs are passed by name, so it cannot take {unnamed[0]} ({unnamed[0].kind})")
    names = [p.name for p in parameters if p.default is p.empty]
    s = setting or _default_setting(names)
    quantity, meanings, for_all = _vocabulary(s, flavour, set(names))
    if unknown := [name for name in names if name not in meanings]:
        raise TypeError(
            f"a bound of flavour {flavour} in {s} has no input {unknown[0]}; the inputs are {', '.join(meanings)}. "
            "Give any other argument a default value"
        )
    if flavour != "average" and "delta" not in names:
        raise TypeError(f"a bound of flavour {flavour} needs an input delta, without a default value")
    return quantity, PythonBound(function, {name: meanings[name] for name in names}), meanings.get("delta"), for_all


def _default_setting(names: Sequence[str]) -> Setting:
    losses = "unit"
    if "sigma" in names:
        losses = "subgaussian"
    elif "loss_range" in names:
        losses = "interval"
    if "cmi" in names:
        return RandomSubset(losses)
    return HoldOut(losses) if "n_prior" in names else Standard(losses)


def _vocabulary(s: Setting, flavour: str, names: set[str]) -> tuple[Term, dict[str, Term], tuple[Any, ...]]:
    """The bounded quantity, the term for each input name, and what the bound holds for all values of at once."""
    meanings = {"n": s.whole_sample_size}
    meanings |= {p.label: p for p in occurrences(s.symbols, Param) if p.label in ("sigma", "loss_range", "loss_max")}
    if s.split_off_sample is not None:
        meanings["n_prior"] = s.split_off_sample.index.size
    if flavour != "average":
        meanings["delta"] = s.probability()
    if flavour == "uniform":
        h = s.hypothesis(among=s.size("class_size") if "class_size" in names else None)
        meanings |= {"train_loss": s.train_loss_of(h), "class_size": s.size("class_size")}
        return s.risk_of(h), meanings | {"rademacher": rademacher(s.loss_of(h), h, s.Z)}, (h,)
    one_learner = not names.isdisjoint(_ABOUT_ONE_LEARNER)
    prior = s.marginal if one_learner else s.prior()
    meanings |= _measures(s, with_list=flavour == "average")
    if flavour == "average":
        return E(s.risk), meanings | {"train_loss": E(s.train_loss), "kl": E(KL(s.learner, prior))}, ()
    quantity = s.unseen_loss
    if flavour == "single-draw":
        return quantity, meanings | {"train_loss": s.train_loss, "info_density": log_ratio(s.learner, prior)}, ()
    rho = s.learner if one_learner else s.posterior()
    meanings |= {"train_loss": E(s.train_loss, rho), "kl": KL(rho, prior)}
    return E(quantity, rho), meanings, () if one_learner else (rho,)


def _measures(s: Setting, with_list: bool) -> dict[str, Term]:
    """The information that the learner's output holds about the data that a prior may not see."""
    side = s.side_data
    (hidden,) = (x for x in s.data if isinstance(x, Sample) and x not in side)
    alpha, order, threshold = s.param("alpha", low=1), s.param("order"), s.param("threshold", low=None)
    density, mutual = log_ratio(s.learner, s.marginal), information(s.W, hidden, *side)
    tilted = exp((alpha - 1) * density)
    # The mean of r^α over the data is the mean of r^(α - 1) over the data given W.
    sibson = mean((s.marginal,), mean((P(hidden, s.W, *side),), tilted) ** (1 / alpha))
    leaked = mean((s.marginal,), Sup(hidden, Density(s.learner, s.marginal)))
    for sample in side:
        leaked = Sup(sample, leaked)

    def expected(term: Term) -> Term:
        return mean(joint_law([s.W]), term)

    return {
        "cmi" if s.paired_samples else "mi": mutual,
        **({_LIST: information(s.W, hidden.i, *side)} if with_list else {}),
        "kl_moment": expected(KL(s.learner, s.marginal) ** order) ** (1 / order),
        "density_moment": expected(sympy.Abs(density - mutual) ** order) ** (1 / order),
        "order": order,
        "tail_prob": expected(indicator(density, threshold)),
        "threshold": threshold,
        "renyi": log(expected(tilted)) / (alpha - 1),
        "alpha_mi": log(mean(joint_law(side), sibson**alpha)) / (alpha - 1),
        "alpha": alpha,
        "leakage": log(leaked),
    }
