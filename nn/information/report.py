"""Estimates at several n, as a table and as a plot."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...numeric.files import figure_format, save_figure
from .estimates import CAVEAT, Estimate, disintegrated_bound

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["plot", "table"]

_PUBLISHED = "Harutyunyan et al."
_CURVES = {
    "fcmi_samplewise": "v-",
    "ecmi_samplewise": "^-",
    "fcmi": "o-",
    "ecmi": "x--",
    "ecmi_binary_kl": "s-",
}


def table(estimates: Sequence[Estimate], published: Mapping[int, float]) -> str:
    """A column for each n."""
    rows = {
        "n": [str(estimate.n) for estimate in estimates],
        "training loss": [f"{estimate.train_loss:.4f}" for estimate in estimates],
        "test loss": [f"{estimate.test_loss:.4f}" for estimate in estimates],
        "measured gap": [f"{estimate.gap:.4f}" for estimate in estimates],
    }
    if any(estimate.n in published for estimate in estimates):
        rows[_PUBLISHED] = [
            f"{published[estimate.n]:.3f}" if estimate.n in published else "-" for estimate in estimates
        ]
    for id in estimates[0].bounds:
        bounds = [estimate.bounds[id] for estimate in estimates]
        rows[id] = [f"{b.gap:.4f}" + ("" if b.standard_error is None else f" ± {b.standard_error:.4f}") for b in bounds]
    rows["floor of fcmi"] = [f"{estimate.floor:.4f}" for estimate in estimates]
    lines = [f"{name:<20}" + "".join(f"{cell:<17}" for cell in cells).rstrip() for name, cells in rows.items()]
    counts = f"{estimates[0].supersamples} supersamples × {estimates[0].trainings} trainings for each n"
    return "\n".join([CAVEAT, counts, "", *lines])


def plot(
    estimates: Sequence[Estimate],
    path: str | os.PathLike[str] | None = None,
    *,
    title: str = "",
    published: Mapping[int, float] | None = None,
) -> "Figure":
    """Draw the estimated bounds and the measured gap against n, and `fcmi` against the number of trainings.

    Args:
        estimates: one or more results of `estimate`, for different n.
        path: a .png, .pdf or .svg file to save the figure in.
        title: the figure's title.
        published: maps n to the figures of Harutyunyan et al., which are drawn for comparison.

    Returns:
        The matplotlib figure.

    Raises:
        TypeError: if `estimates` is not a list of estimates.
        ValueError: if the path has another ending, or cannot be written.

    Example:
        >>> import numpy as np
        >>> from genbounds.nn import information
        >>> x = np.linspace(-1, 1, 40)[:, None]
        >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
        ...     return lambda inputs: inputs[:, 0] > 0
        >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
        >>> len(information.plot([result]).axes)
        2
    """
    from matplotlib.figure import Figure  # slow to import

    if not isinstance(estimates, Sequence) or not estimates or not all(isinstance(e, Estimate) for e in estimates):
        raise TypeError(f"estimates must be a list of one or more results of estimate(), got {estimates!r:.60}")
    if path is not None:
        figure_format(path)  # a bad name is refused before the drawing
    estimates = sorted(estimates, key=lambda estimate: estimate.n)
    sizes = [estimate.n for estimate in estimates]
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    figure.suptitle(f"{title}\n{CAVEAT}".strip(), parse_math=False)
    by_size, by_count = figure.subplots(1, 2)

    for id, style in _CURVES.items():
        bounds = [estimate.bounds[id] for estimate in estimates]
        errors = [bound.standard_error or 0 for bound in bounds]
        by_size.errorbar(sizes, [bound.gap for bound in bounds], errors, fmt=style, label=id, capsize=2)
    by_size.plot(sizes, [estimate.gap for estimate in estimates], "k.-", label="measured gap")
    if shown := {n: value for n, value in (published or {}).items() if n in sizes}:
        by_size.plot(list(shown), list(shown.values()), "k*", markersize=10, label=_PUBLISHED, zorder=3)
    by_size.set(xscale="log", xlabel="training examples, n", ylabel="expected gap")
    by_size.set_xticks(sizes, [str(n) for n in sizes])
    by_size.set_xticks([], minor=True)

    for estimate in estimates:
        counts = sorted({max(2, estimate.trainings * part // 6) for part in range(2, 7)})
        gaps = [disintegrated_bound(0.0, estimate.first(count).fcmi) for count in counts]
        by_count.plot(counts, gaps, "o-", label=f"n = {estimate.n}")
    by_count.set(xlabel="trainings for each supersample", ylabel="estimate of the fcmi bound")
    by_count.set_ylim(top=1.35 * by_count.dataLim.ymax or 1)  # room for the legend
    by_count.locator_params("x", integer=True)

    for axes in by_size, by_count:
        axes.set_ylim(bottom=min(0.0, axes.dataLim.ymin))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    if path is not None:
        save_figure(figure, path, dpi=150)
    return figure
