"""A study as a figure: the posterior on the left, the single draw on the right."""

import io
import os
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...numeric.files import require_writable, write_bytes

if TYPE_CHECKING:
    from .results import Row, Study

_FORMATS = ("png", "pdf", "svg")
_AXES = {"n": "training examples, n", "random_labels": "share of random labels", "steps": "steps of SGD"}
_PANELS = {"pac_bayes": "Posterior (PAC-Bayes)", "single_draw": "Single draw"}
_CURVES = (
    ("population", "bound on the population loss", "k-o"),
    ("slow", "slow rate, on the test loss", "C0-^"),
    ("fast", "fast rate, on the test loss", "C1-v"),
    ("test_loss", "test loss (unpicked half)", "C2--s"),
    ("train_loss", "training loss", "C3:."),
)


def plot_format(path: str | os.PathLike[str]) -> str:
    """Checks the path too, so call it before the work."""
    require_writable(path)
    if (suffix := Path(path).suffix.lower().lstrip(".")) not in _FORMATS:
        raise ValueError(f"cannot save a plot as {path}: its name must end in .png, .pdf or .svg")
    return suffix


def save_plot(study: "Study", path: str | os.PathLike[str], title: str) -> None:
    kind, content = plot_format(path), io.BytesIO()
    draw(study, title).savefig(content, format=kind, dpi=130)
    write_bytes(path, content.getvalue())


def draw(study: "Study", title: str) -> Figure:
    """Against n or the labels, each training is shown at its best checkpoint."""
    axis = next((name for name in _AXES if len({getattr(row, name) for row in study.rows}) > 1), "steps")
    groups = groupby(study.rows, key=lambda row: getattr(row, axis))
    rows = [min(group, key=lambda row: row.value) for _, group in groups]
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, flavour in zip((left, right), _PANELS, strict=True):
        _panel(axes, rows, axis, flavour)
    left.set_ylabel("loss")
    left.set_ylim(0, min(left.get_ylim()[1], 1.25))
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{title}{': ' if title else ''}δ = {study.delta} in all", parse_math=False)
    return figure


def _panel(axes: Axes, rows: list["Row"], axis: str, flavour: str) -> None:
    xs = [getattr(row, axis) for row in rows]
    for name, label, style in _CURVES:
        axes.plot(xs, [getattr(getattr(row, flavour), name) for row in rows], style, label=label, markersize=4)
    vc = [row.vc for row in rows if row.vc is not None]
    if vc and min(vc) < 1:
        axes.plot(xs, vc, "C4-.", label="VC bound of SGD's network")
    elif vc and axis == "random_labels":
        axes.axhline(1, color="C4", linestyle="-.", label=f"vacuous above; VC bound {min(vc):.2f} to {max(vc):.2f}")
    elif vc:  # a line at 1 would flatten the other curves
        axes.plot([], [], " ", label=f"VC bound vacuous: {min(vc):.2f} to {max(vc):.2f}")
    if axis != "random_labels":
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = xs[:: -(-len(xs) // 8)]
    axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    axes.set(title=_PANELS[flavour], xlabel=_AXES[axis])
    axes.grid(alpha=0.3)
