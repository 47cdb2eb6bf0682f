"""Pictures of bounds. Each function returns matplotlib's Axes, and draws on `ax` if it is given.

`bounds` is a list of ids and compiled bounds, or a mapping from labels to them. A pair (bound, {name: value}) gives one
bound inputs of its own. A plot does not ask for a bound's assumptions; `compare` does.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from ...derive import text
from ...numeric import FiniteProblem
from ...numeric.compiler import NUMPY, suggestion
from ...numeric.functions import Array
from ..comparison.profiles import canonical, is_interpolating, unguarded
from .curves import Bounds, Curve, read_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST_MAP = 250_000  # cells
_LOG_SPAN = 30  # an axis is logarithmic if its values are positive and span such a ratio
_TIE = 1e-9  # relative: bounds that are equal as formulas differ by their rounding
_DASHES = ("-", (0, (6, 2)), (0, (1, 1.5)), (0, (7, 2, 1, 2)), (0, (2, 3)), (0, (4, 5)))


def plot_bounds(
    bounds: Bounds,
    against: str,
    /,
    *,
    reference: Mapping[str, Any] | None = None,
    gap: bool = False,
    ax: Axes | None = None,
    **inputs: Any,
) -> Axes:
    """Curves of bounds against one input, as in plot_bounds(ids, "n", n=[100, 1000], train_loss=0.02, kl=5).

    Any other input is a constant, or has a value for each point. `reference` maps labels to further curves, which are
    drawn as they are. With `gap`, the training loss is taken off each bound.
    """
    x = _axis(against, inputs)
    # A sample-wise bound has no input n, though its list grows with it.
    optional = {"n"} & {against} | ({"train_loss"} if gap else set())
    curves = read_curves(bounds, [name for name in inputs if name not in optional])
    _refuse_own_axes(curves, against)
    lines, used = {}, [curve.inputs(inputs, [against]) for curve in curves]
    for curve, label, taken in zip(curves, _labels(curves, used), used, strict=True):
        lines[label] = curve.along(taken, len(x))
        if gap:
            if (train_loss := taken.get("train_loss", inputs.get("train_loss"))) is None:
                raise TypeError(f"{curve.label}: gap=True takes off train_loss, which is not given")
            lines[label] = lines[label] - _along("train_loss", train_loss, len(x))
    if not isinstance(reference, Mapping | None):
        raise TypeError("reference must map labels to values, as in {'exact gap': gaps}")
    references = {str(label): _along(f"the reference {label!r}", y, len(x)) for label, y in (reference or {}).items()}
    ax = _draw_lines(ax, x, lines, references)
    _caption(ax, against, _bounded(curves) + " − training loss" * gap, _constants(curves, used, [against]))
    return ax


def plot_gaps(bounds: Bounds, problems: Iterable[FiniteProblem], /, *, ax: Axes | None = None, **inputs: Any) -> Axes:
    """Bounds against the exact gap of finite problems, by their n. Each problem supplies the inputs that it can.

    A curve is the mean of a bound over the data and the learner's output, less the mean training loss. That of
    a random-subset bound ends where the supersamples become too many to enumerate.
    """
    problems = list(problems) if isinstance(problems, Iterable) else [problems]
    if not problems or not all(isinstance(problem, FiniteProblem) for problem in problems):
        raise TypeError("problems must be a list of one or more FiniteProblem")
    if "n" in inputs:
        raise TypeError("n is that of each problem, so it cannot be given")
    problems.sort(key=lambda problem: problem.n)
    curves, lines, used = read_curves(bounds, inputs), {}, []
    for curve in curves:
        taken = {name: x for name, x in curve.inputs(inputs).items() if name in (*inputs, *curve.own, "delta")}
        if several := [name for name, x in taken.items() if np.ndim(x)]:
            raise ValueError(f"{several[0]} must be one value for all the problems; plot_bounds takes one for each")
        lines[curve.label] = np.array([curve.expected(problem, taken) - problem.train_loss for problem in problems])
        used.append(taken)
    sizes, gaps = np.array([(problem.n, problem.gap) for problem in problems]).T
    ax = _draw_lines(ax, sizes, lines, {"exact gap": gaps})
    _caption(ax, "n", "mean of the bound − training loss", _constants(curves, used, []))
    return ax


def plot_winner(bounds: Bounds, x: str, y: str, /, *, ax: Axes | None = None, **inputs: Any) -> Axes:
    """A map of which bound is the tightest over two inputs, each given as a list. A tie goes to the first listed."""
    from matplotlib.patches import Patch

    if x == y:
        raise ValueError(f"both axes are {x}; a map needs two different inputs")
    across, up = np.unique(_axis(x, inputs)), np.unique(_axis(y, inputs))
    if min(len(across), len(up)) < 2 or len(across) * len(up) > LARGEST_MAP:
        raise ValueError(f"a map needs at least 2 values of {x} and of {y}, and has at most {LARGEST_MAP:,} cells")
    curves = read_curves(bounds, inputs)
    _refuse_own_axes(curves, x, y)
    if len({curve.bound.is_upper for curve in curves}) > 1:
        raise ValueError("an upper bound and a lower bound cannot compete")
    used = [curve.inputs(inputs | {x: across, y: up[:, None]}, [x, y]) for curve in curves]
    sign, shape = 1 if curves[0].bound.is_upper else -1, (len(up), len(across))
    least, winner = np.full(shape, math.inf), np.full(shape, len(curves))
    for j, (curve, taken) in enumerate(zip(curves, used, strict=True)):
        if several := [name for name in taken if name not in (x, y) and curve.varies(name, taken[name])]:
            raise ValueError(f"{several[0]} has several values; on a map only {x} and {y} may")
        values = np.broadcast_to(sign * curve.values(taken), shape)
        with np.errstate(invalid="ignore"):
            better = values + _TIE * abs(values) < least
        least, winner = np.where(better, values, least), np.where(better, j, winner)
    nobody = "no bound holds"
    if sign > 0 and any(map(_has_unit_loss, curves)):
        nobody, winner = "none is below 1", np.where(least >= 1, len(curves), winner)
    ax, colours = _axes(ax), [*_colours(len(curves)), (0.9, 0.9, 0.9)]
    scales = _scale(across), _scale(up)
    ax.set(xscale=scales[0], yscale=scales[1])
    ax.pcolormesh(_edges(across, scales[0]), _edges(up, scales[1]), np.array(colours)[winner], rasterized=True)
    labels = [label + " (never wins)" * (j not in winner) for j, label in enumerate(_labels(curves, used))]
    patches = [Patch(facecolor=c if j in winner else "none", edgecolor=c) for j, c in enumerate(colours)]
    shown = len(curves) + (len(curves) in winner)
    _legend(ax, patches[:shown], [*labels, nobody][:shown])
    _caption(ax, x, y, f"The tightest {_bounded(curves)}: {_constants(curves, used, [x, y])}".removesuffix(": "))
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


def _refuse_own_axes(curves: Sequence[Curve], *axes: str) -> None:
    for curve in curves:
        if taken := [name for name in axes if name in curve.own]:
            raise TypeError(f"{taken[0]} is an axis, so {curve.label} cannot have its own value of it")


def _has_unit_loss(curve: Curve) -> bool:
    setting = curve.bound.fact.setting
    return setting is not None and setting.loss_domain.high == 1


def _quantity(curve: Curve) -> str:
    return canonical(unguarded(curve.bound)[1])


def _bounded(curves: Sequence[Curve]) -> str:
    quantities = {_quantity(curve) for curve in curves}
    return f"bound on {quantities.pop()}" if len(quantities) == 1 else "bound"


def _labels(curves: Sequence[Curve], used: Sequence[Mapping[str, Any]]) -> list[str]:
    """A label says what the picture cannot: that a bound is a lower one, or has a guard that was not checked."""
    labels = []
    for curve, inputs in zip(curves, used, strict=True):
        guard = unguarded(curve.bound)[0]
        is_checked = guard is None or (is_interpolating(curve.bound) and "train_loss" in inputs)
        remarks = ["lower bound"] * (not curve.bound.is_upper) + ([] if is_checked else [f"if {text(guard)} ≤ 0"])
        labels.append(curve.label + "".join(f" ({remark})" for remark in remarks))
    return labels


def _constants(curves: Sequence[Curve], used: Sequence[Mapping[str, Any]], axes: Sequence[str]) -> str:
    """The shared inputs that have one value throughout the picture, supplied ones included."""
    values: dict[str, set[float]] = {}
    for curve, inputs in zip(curves, used, strict=True):
        for name, x in inputs.items():
            is_single = name not in curve.own and not isinstance(x, list | tuple) and not np.ndim(x)
            values.setdefault(name, set()).add(float(x) if is_single else math.nan)
    constant = {name: min(found) for name, found in values.items() if len(found) == 1 and name not in axes}
    return ", ".join(f"{name}\u00a0=\u00a0{x:g}" for name, x in constant.items() if not math.isnan(x))


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(8.5, 4.5), layout="constrained").subplots()


def _colours(count: int) -> list[tuple[float, float, float]]:
    """Strong colours, then pale ones. Grey is kept for where no bound wins."""
    from matplotlib import colormaps

    pairs = [j for j in range(0, 20, 2) if j != 14]
    palette = [colormaps["tab20"](j + pale)[:3] for pale in (0, 1) for j in pairs]
    return [palette[j % len(palette)] for j in range(count)]


def _scale(values: Array) -> str:
    values = values[np.isfinite(values)]
    return "log" if values.size and values.min() > 0 and values.max() >= _LOG_SPAN * values.min() else "linear"


def _edges(centres: Array, scale: str) -> Array:
    """The outer cells end at the outer values, so that the map shows no input outside its range."""
    middles = np.sqrt(centres[1:]) * np.sqrt(centres[:-1]) if scale == "log" else (centres[1:] + centres[:-1]) / 2
    return np.concatenate([centres[:1], middles, centres[-1:]])


def _draw_lines(ax: Axes | None, x: Array, lines: Mapping[str, Array], references: Mapping[str, Array]) -> Axes:
    ax, order, handles = _axes(ax), np.argsort(x), []
    marker = "o" if len(x) <= 12 else ""
    # Bounds often coincide, and a change of dashes lets one show through another.
    for j, (y, colour) in enumerate(zip(lines.values(), _colours(len(lines)), strict=True)):
        style = j % len(_DASHES)
        handles += ax.plot(x[order], y[order], c=colour, ls=_DASHES[style], marker=marker, ms=3, zorder=2 + style / 10)
    for y, dashes in zip(references.values(), cycle(_DASHES)):
        handles += ax.plot(x[order], y[order], c="black", ls=dashes, linewidth=2.2, zorder=1.9)
    everything = np.concatenate([*lines.values(), *references.values()])
    ax.set(xscale=_scale(x), yscale=_scale(everything))
    ax.grid(alpha=0.25)
    labels = [label + " (no value here)" * bool(np.isnan(y).all()) for label, y in lines.items()]
    for handle, label in zip(handles, [*lines, *references], strict=True):
        handle.set_label(label)
    _legend(ax, handles, [*labels, *references])
    return ax


def _legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """The labels are set afterwards, as plain text: matplotlib would read $…$, and hide one that starts with _."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    legend = ax.legend(handles, ["label"] * len(handles), frameon=False, fontsize="small", **place)
    for entry, label in zip(legend.get_texts(), labels, strict=True):
        entry.set(text=textwrap.fill(label, 44), parse_math=False, usetex=False)


def _caption(ax: Axes, x: str, y: str, title: str) -> None:
    plain: dict[str, Any] = {"parse_math": False, "usetex": False}
    ax.set_xlabel(x, **plain)
    ax.set_ylabel(y, **plain)
    ax.set_title(textwrap.fill(title, 80), fontsize="medium", **plain)
