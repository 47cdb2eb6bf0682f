"""What the plots ask of matplotlib, which is imported only when something is drawn."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from ...numeric.functions import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOG_SPAN = 30  # an axis is logarithmic if its values are positive and span such a ratio
_MOST_MARKED = 12  # points, beyond which a curve has no markers
_DASHES = ("-", (0, (6, 2)), (0, (1, 1.5)), (0, (7, 2, 1, 2)), (0, (2, 3)), (0, (4, 5)))
_GREY = (0.9, 0.9, 0.9)
_TAB20_GREY = 14


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(8.5, 4.5), layout="constrained").subplots()


def palette(count: int) -> list[tuple[float, float, float]]:
    """Strong colours, then pale ones. Grey is kept for where no bound wins."""
    from matplotlib import colormaps

    # In tab20 each strong colour is followed by its pale one.
    strong = [j for j in range(0, 20, 2) if j != _TAB20_GREY]
    pale = [j + 1 for j in strong]
    colours = [colormaps["tab20"](j)[:3] for j in strong + pale]
    return [colours[j % len(colours)] for j in range(count)]


def scale_for(values: Array) -> str:
    values = values[np.isfinite(values)]
    if values.size and values.min() > 0 and values.max() >= _LOG_SPAN * values.min():
        return "log"
    return "linear"


def cell_edges(centres: Array, scale: str) -> Array:
    """The outer cells end at the outer values, so that the map shows no input outside its range."""
    left, right = centres[:-1], centres[1:]
    middles = np.sqrt(left) * np.sqrt(right) if scale == "log" else (left + right) / 2
    return np.concatenate([centres[:1], middles, centres[-1:]])


def draw_lines(ax: Axes | None, x: Array, lines: Mapping[str, Array], references: Mapping[str, Array]) -> Axes:
    """The bounds in colour and the references in black, with a legend."""
    ax = axes_or_new(ax)
    order = np.argsort(x)
    marker = "o" if len(x) <= _MOST_MARKED else ""
    handles = []
    # Bounds often coincide, and a change of dashes lets one show through another.
    for j, (y, colour) in enumerate(zip(lines.values(), palette(len(lines)), strict=True)):
        style = j % len(_DASHES)
        handles += ax.plot(x[order], y[order], c=colour, ls=_DASHES[style], marker=marker, ms=3, zorder=2 + style / 10)
    for y, dashes in zip(references.values(), cycle(_DASHES)):
        handles += ax.plot(x[order], y[order], c="black", ls=dashes, linewidth=2.2, zorder=1.9)
    everything = np.concatenate([*lines.values(), *references.values()])
    ax.set(xscale=scale_for(x), yscale=scale_for(everything))
    ax.grid(alpha=0.25)
    labels = [f"{label} (no value here)" if np.isnan(y).all() else label for label, y in lines.items()]
    for handle, label in zip(handles, [*lines, *references], strict=True):
        handle.set_label(label)
    set_legend(ax, handles, [*labels, *references])
    return ax


def draw_map(ax: Axes | None, x: Array, y: Array, winner: Array, labels: Sequence[str], no_winner: str) -> Axes:
    """`winner` holds an index into `labels` for each cell. Where it is `len(labels)`, the cell is grey."""
    from matplotlib.patches import Patch

    ax = axes_or_new(ax)
    colours = palette(len(labels))
    x_scale, y_scale = scale_for(x), scale_for(y)
    ax.set(xscale=x_scale, yscale=y_scale)
    cells = np.array([*colours, _GREY])[winner]
    ax.pcolormesh(cell_edges(x, x_scale), cell_edges(y, y_scale), cells, rasterized=True)

    patches, legend = [], []
    for j, (label, colour) in enumerate(zip(labels, colours, strict=True)):
        wins = j in winner
        patches.append(Patch(facecolor=colour if wins else "none", edgecolor=colour))
        legend.append(label if wins else f"{label} (never wins)")
    if len(labels) in winner:
        patches.append(Patch(facecolor=_GREY, edgecolor=_GREY))
        legend.append(no_winner)
    set_legend(ax, patches, legend)
    return ax


def set_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """The labels are set afterwards, as plain text: matplotlib would read $…$, and hide one that starts with _."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    legend = ax.legend(handles, ["label"] * len(handles), frameon=False, fontsize="small", **place)
    for entry, label in zip(legend.get_texts(), labels, strict=True):
        entry.set(text=textwrap.fill(label, 44), parse_math=False, usetex=False)


def set_captions(ax: Axes, x: str, y: str, title: str) -> None:
    plain: dict[str, Any] = {"parse_math": False, "usetex": False}
    ax.set_xlabel(x, **plain)
    ax.set_ylabel(y, **plain)
    ax.set_title(textwrap.fill(title, 80), fontsize="medium", **plain)
