"""A study as a figure: the posterior on the left, the single draw on the right."""

from collections.abc import Sequence
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .rows import Row

_AXES = {"n": "training examples, n", "random_labels": "share of random labels", "steps": "steps of SGD"}
_PANELS = {"pac_bayes": "Posterior (PAC-Bayes)", "single_draw": "Single draw"}
_CURVES = (
    ("population", "bound on the population loss", "k-o"),
    ("slow", "slow rate, on the test loss", "C0-^"),
    ("fast", "fast rate, on the test loss", "C1-v"),
    ("test_loss", "test loss (unpicked half)", "C2--s"),
    ("train_loss", "training loss", "C3:."),
)


def draw(all_rows: Sequence[Row], delta: float, title: str) -> Figure:
    """Against n or the labels, each training is shown at its best checkpoint."""
    axis = next((name for name in _AXES if len({getattr(row, name) for row in all_rows}) > 1), "steps")
    groups = groupby(all_rows, key=lambda row: getattr(row, axis))
    rows = [min(group, key=lambda row: row.value) for _, group in groups]
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, flavour in zip((left, right), _PANELS, strict=True):
        _panel(axes, rows, axis, flavour)
    left.set_ylabel("loss")
    left.set_ylim(0, min(left.get_ylim()[1], 1.25))
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{title}{': ' if title else ''}δ = {delta} in all", parse_math=False)
    return figure


def _panel(axes: Axes, rows: list[Row], axis: str, flavour: str) -> None:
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
