"""Pictures of bounds. A plot does not ask for a bound's assumptions; `compare` does."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...derive import text
from ...numeric import FiniteProblem
from ...numeric.compiler import NUMPY, suggestion
from ...numeric.functions import Array
from ..comparison.profiles import canonical, guard_term, is_interpolating, unguarded_quantity
from .curves import Curve, CurveSpecs, read_curves
from .drawing import draw_lines, draw_map, set_captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_MAP = 250_000  # cells
_TIE = 1e-9  # relative: bounds that are equal as formulas differ by their rounding


def plot_bounds(
    bounds: CurveSpecs,
    against: str,
    /,
    *,
    reference: Mapping[str, Any] | None = None,
    gap: bool = False,
    ax: Axes | None = None,
    **inputs: Any,
) -> Axes:
    """Plot bounds against one of their inputs.

    A curve has a gap where its bound claims nothing. The assumptions of the bounds are not checked.

    Args:
        bounds: Ids and compiled bounds, in a list or in a mapping from labels. A pair `(bound, {name: value})` gives
            one bound inputs of its own.
        against: The name of the input on the x axis.
        reference: Further curves by label, which are drawn in black as they are.
        gap: Whether to subtract the training loss from each bound.
        ax: The matplotlib axes to draw on. By default a new figure is made.
        **inputs: A list of values for `against`. Any other input is a constant, or has a value for each point.

    Returns:
        The axes.

    Raises:
        TypeError: If an input is missing or no bound reads it, or a bound is symbolic or is no bound at all.
        ValueError: If an id is unknown, a label occurs twice, a value is out of range, or a list has the wrong length.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from genbounds import catalog
        >>> inputs = {"n": [100, 1000], "train_loss": 0.02, "kl": 5}
        >>> ax = catalog.plot_bounds(["pac_bayes_kl"], "n", ax=Figure().subplots(), **inputs)
        >>> ax.get_ylabel(), ax.lines[0].get_ydata().round(2).tolist()
        ('bound on L(ρ)', [0.16, 0.05])
    """
    x = _axis(against, inputs)
    may_be_unread = set()
    if against == "n":
        may_be_unread.add("n")  # a sample-wise bound has no input n, though its list grows with it
    if gap:
        may_be_unread.add("train_loss")
    curves = read_curves(bounds, [name for name in inputs if name not in may_be_unread])
    _refuse_overridden_axes(curves, against)
    curve_inputs = [curve.inputs(inputs, [against]) for curve in curves]

    lines = {}
    for curve, given in zip(curves, curve_inputs, strict=True):
        values = curve.along(given, len(x))
        if gap:
            train_loss = given.get("train_loss", inputs.get("train_loss"))
            if train_loss is None:
                raise TypeError(f"{curve.label}: gap=True takes off train_loss, which is not given")
            values = values - _along("train_loss", train_loss, len(x))
        lines[_label(curve, given)] = values

    if not isinstance(reference, Mapping | None):
        raise TypeError("reference must map labels to values, as in {'exact gap': gaps}")
    references = {str(label): _along(f"the reference {label!r}", y, len(x)) for label, y in (reference or {}).items()}

    ax = draw_lines(ax, x, lines, references)
    y_label = f"{_value_label(curves)} − training loss" if gap else _value_label(curves)
    set_captions(ax, against, y_label, _constants(curves, curve_inputs, [against]))
    return ax


def plot_gaps(
    bounds: CurveSpecs, problems: Iterable[FiniteProblem], /, *, ax: Axes | None = None, **inputs: Any
) -> Axes:
    """Plot bounds against the exact generalization gap of finite problems, by their sample size.

    A curve is the mean of a bound over the data and the learner's output, less the mean training loss. That of
    a random-subset bound ends where the supersamples become too many to enumerate.

    Args:
        bounds: Ids and compiled bounds, in a list or in a mapping from labels. A pair `(bound, {name: value})` gives
            one bound inputs of its own.
        problems: One `FiniteProblem` for each point. Each supplies the inputs that it can compute.
        ax: The matplotlib axes to draw on. By default a new figure is made.
        **inputs: The other inputs, with one value each for all the problems.

    Returns:
        The axes.

    Raises:
        TypeError: If `n` is given, an input is missing or no bound reads it, or a problem or a bound has the wrong
            type.
        ValueError: If an id is unknown, an input has several values, or a bound needs a fixed hypothesis or a guard
            that cannot be checked.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from genbounds import catalog, numeric
        >>> losses, law = [[0, 1], [1, 0]], [0.5, 0.5]
        >>> problems = [numeric.FiniteProblem.gibbs(losses, law, n, inv_temp=n) for n in (2, 4)]
        >>> ax = catalog.plot_gaps(["mi_average"], problems, ax=Figure().subplots())
        >>> [line.get_label() for line in ax.lines]
        ['mi_average', 'exact gap']
    """
    problems = list(problems) if isinstance(problems, Iterable) else [problems]
    if not problems or not all(isinstance(problem, FiniteProblem) for problem in problems):
        raise TypeError("problems must be a list of one or more FiniteProblem")
    if "n" in inputs:
        raise TypeError("n is that of each problem, so it cannot be given")
    problems.sort(key=lambda problem: problem.n)
    curves = read_curves(bounds, inputs)

    lines, curve_inputs = {}, []
    for curve in curves:
        # The constants of the loss come from each problem, and not from the defaults.
        stated = (*inputs, *curve.overrides, "delta")
        given = {name: x for name, x in curve.inputs(inputs).items() if name in stated}
        if several := [name for name, x in given.items() if np.ndim(x)]:
            raise ValueError(f"{several[0]} must be one value for all the problems; plot_bounds takes one for each")
        lines[curve.label] = np.array([curve.expected(problem, given) - problem.train_loss for problem in problems])
        curve_inputs.append(given)

    sizes = np.array([problem.n for problem in problems], dtype=float)
    gaps = np.array([problem.gap for problem in problems])
    ax = draw_lines(ax, sizes, lines, {"exact gap": gaps})
    set_captions(ax, "n", "mean of the bound − training loss", _constants(curves, curve_inputs, []))
    return ax


def plot_winner(bounds: CurveSpecs, x: str, y: str, /, *, ax: Axes | None = None, **inputs: Any) -> Axes:
    """Map which bound is the tightest over a grid of two inputs. A tie goes to the bound that is listed first.

    Args:
        bounds: Ids and compiled bounds, in a list or in a mapping from labels. A pair `(bound, {name: value})` gives
            one bound inputs of its own.
        x: The name of the input on the x axis.
        y: The name of the input on the y axis.
        ax: The matplotlib axes to draw on. By default a new figure is made.
        **inputs: A list of values for each of `x` and `y`, and one value for each other input.

    Returns:
        The axes.

    Raises:
        TypeError: If an input is missing or no bound reads it, or a bound is symbolic or is no bound at all.
        ValueError: If the axes are the same, one has fewer than two values, the grid has over 250,000 cells, another
            input has several values, or upper and lower bounds are mixed.

    Example:
        >>> from matplotlib.figure import Figure
        >>> from genbounds import catalog
        >>> bounds = ["pac_bayes_kl", "pac_bayes_mcallester"]
        >>> inputs = {"n": [100, 1000], "kl": [1, 5], "train_loss": 0.02}
        >>> ax = catalog.plot_winner(bounds, "n", "kl", ax=Figure().subplots(), **inputs)
        >>> [label.get_text() for label in ax.get_legend().get_texts()]
        ['pac_bayes_kl', 'pac_bayes_mcallester (never wins)']
    """
    if x == y:
        raise ValueError(f"both axes are {x}; a map needs two different inputs")
    xs, ys = np.unique(_axis(x, inputs)), np.unique(_axis(y, inputs))
    if min(len(xs), len(ys)) < 2 or len(xs) * len(ys) > LARGEST_MAP:
        raise ValueError(f"a map needs at least 2 values of {x} and of {y}, and has at most {LARGEST_MAP:,} cells")
    curves = read_curves(bounds, inputs)
    _refuse_overridden_axes(curves, x, y)
    if len({curve.bound.is_upper for curve in curves}) > 1:
        raise ValueError("an upper bound and a lower bound cannot compete")
    curve_inputs = [curve.inputs(inputs | {x: xs, y: ys[:, None]}, [x, y]) for curve in curves]

    # The tightest lower bound is the least of their opposites. Until a bound wins a cell, it has the index len(curves).
    is_upper = curves[0].bound.is_upper
    sign = 1 if is_upper else -1
    least = np.full((len(ys), len(xs)), math.inf)
    winner = np.full(least.shape, len(curves))
    for j, (curve, given) in enumerate(zip(curves, curve_inputs, strict=True)):
        if several := [name for name in given if name not in (x, y) and curve.varies(name, given[name])]:
            raise ValueError(f"{several[0]} has several values; on a map only {x} and {y} may")
        values = np.broadcast_to(sign * curve.values(given), least.shape)
        with np.errstate(invalid="ignore"):
            is_tighter = values + _TIE * abs(values) < least
        least = np.where(is_tighter, values, least)
        winner = np.where(is_tighter, j, winner)

    no_winner = "no bound holds"
    if is_upper and any(map(_has_unit_loss, curves)):
        no_winner = "none is below 1"
        winner = np.where(least >= 1, len(curves), winner)

    ax = draw_map(ax, xs, ys, winner, list(map(_label, curves, curve_inputs)), no_winner)
    title = f"The tightest {_value_label(curves)}"
    constants = _constants(curves, curve_inputs, [x, y])
    set_captions(ax, x, y, f"{title}: {constants}" if constants else title)
    return ax


def _axis(name: str, inputs: Mapping[str, Any]) -> Array:
    if not isinstance(name, str):
        raise TypeError(f"an axis is named by a string, and its values come by that name, not {name!r:.60}")
    if name not in inputs:
        hint = suggestion(name, inputs) or f"give them as {name}=[…]"
        raise TypeError(f"the axis {name!r} has no values; {hint}")
    values = NUMPY.convert(name, inputs[name])
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise ValueError(f"{name} is an axis, so it must be a list of finite numbers")
    return values


def _along(name: str, value: object, count: int) -> Array:
    values = NUMPY.convert(name, value)
    if values.shape not in ((), (count,)):
        raise ValueError(f"{name} must be one value, or {count}: one for each point of the x axis")
    return np.broadcast_to(values, count)


def _refuse_overridden_axes(curves: Sequence[Curve], *axes: str) -> None:
    for curve in curves:
        if overridden := [name for name in axes if name in curve.overrides]:
            raise TypeError(f"{overridden[0]} is an axis, so {curve.label} cannot have its own value of it")


def _has_unit_loss(curve: Curve) -> bool:
    setting = curve.bound.fact.setting
    return setting is not None and setting.loss_domain.high == 1


def _value_label(curves: Sequence[Curve]) -> str:
    quantities = {canonical(unguarded_quantity(curve.bound)) for curve in curves}
    return f"bound on {quantities.pop()}" if len(quantities) == 1 else "bound"


def _label(curve: Curve, inputs: Mapping[str, Any]) -> str:
    """A label says what the picture cannot: that a bound is a lower one, or has a guard that was not checked."""
    label = curve.label
    if not curve.bound.is_upper:
        label += " (lower bound)"
    guard = guard_term(curve.bound)
    is_guard_checked = is_interpolating(curve.bound) and "train_loss" in inputs
    if guard is not None and not is_guard_checked:
        label += f" (if {text(guard)} ≤ 0)"
    return label


def _constants(curves: Sequence[Curve], curve_inputs: Sequence[Mapping[str, Any]], axes: Sequence[str]) -> str:
    """The shared inputs that have one value throughout the picture, defaults included."""
    varying = set(axes)
    values: dict[str, float] = {}
    for curve, inputs in zip(curves, curve_inputs, strict=True):
        for name, x in inputs.items():
            is_shared_number = name not in curve.overrides and not isinstance(x, list | tuple) and not np.ndim(x)
            if not is_shared_number or values.setdefault(name, float(x)) != float(x):
                varying.add(name)
    return ", ".join(f"{name}\u00a0=\u00a0{x:g}" for name, x in values.items() if name not in varying)
