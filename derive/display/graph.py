"""The graph of a proof, drawn by matplotlib. Lengths are in points."""

from __future__ import annotations

import io
import os
import textwrap
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..kernel.theorem import Theorem
from ..meaning.scope import premise_of
from .layout import Place, places
from .notation import text
from .steps import ProofStep, numbered

if TYPE_CHECKING:  # matplotlib is slow to import, so each function that draws imports what it needs
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BOX_WIDTH, BOX_HEIGHT = 132, 25
COLUMN_GAP, ROW_GAP = 12, 14
LEGEND_PITCH, LEGEND_HEIGHT = 76, 26
POINTS_PER_INCH = 72
LETTERS_PER_LINE = 25


class _Look(NamedTuple):
    caption: str
    box: dict[str, Any]  # matplotlib's options for the patch


# The kinds differ in outline as well as in colour, for print and for the colour-blind.
_LOOKS = {
    "lemma": _Look("lemma", {"fc": "#dbe9f8", "ec": "#2166ac", "lw": 1}),
    "spends": _Look("spends δ", {"fc": "#fde3bd", "ec": "#b35806", "lw": 2.2}),
    "assumed": _Look("assumed", {"fc": "#fbdcdc", "ec": "#b2182b", "lw": 1.5, "ls": (0, (3, 1.5))}),
    "structural": _Look("structural step", {"fc": "#f0f0f0", "ec": "#f0f0f0", "lw": 1}),
    "repeat": _Look("used again", {"fc": "white", "ec": "#999", "lw": 0.8, "ls": ":"}),
}
# Text stays text, and the same proof gives the same file.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "genbounds", "savefig.bbox": "standard"}


@dataclass(frozen=True, repr=False)
class Graph:
    """An arrow leads from each step to those that use it. The steps are numbered as in `fact.proof()`."""

    fact: Theorem

    def figure(self) -> Figure:
        from matplotlib.figure import Figure

        boxes = places(numbered(self.fact))
        columns = 1 + max(place.column for place in boxes)
        rows = 1 + max(place.height for place in boxes)
        kinds = [kind for kind in _LOOKS if any(_kind(place) == kind for place in boxes)]
        width = max(columns * (BOX_WIDTH + COLUMN_GAP), LEGEND_PITCH * len(kinds) + COLUMN_GAP)
        height = rows * (BOX_HEIGHT + ROW_GAP) + LEGEND_HEIGHT
        figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH), facecolor="white")
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        for j, kind in enumerate(kinds):
            centre = COLUMN_GAP / 2 + LEGEND_PITCH * j + 34, height - LEGEND_HEIGHT / 2
            _box(axes, centre, (68, 13), _LOOKS[kind].caption, kind)
        for place in boxes:
            label = f"step {place.step.number}" if place.is_repeat else _label(place.step)
            _box(axes, _centre(place), (BOX_WIDTH, BOX_HEIGHT), label, _kind(place))
            if place.user:
                _arrow(axes, place, place.user)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the drawing in the format that the name ends with, such as .svg, .pdf or .png."""
        import matplotlib

        with matplotlib.rc_context(_SETTINGS):
            self.figure().savefig(path, dpi=200)

    def _drawn(self, **options: Any) -> bytes:
        import matplotlib

        drawing = io.BytesIO()
        with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # in an SVG, the browser supplies them
            self.figure().savefig(drawing, **options)
        return drawing.getvalue()

    def _repr_svg_(self) -> str:
        drawing = self._drawn(format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return "<svg" + drawing.decode().partition("<svg")[2]

    def _repr_png_(self) -> bytes:
        """JupyterLab shows no SVG in a notebook that has been opened and not yet run."""
        return self._drawn(format="png", dpi=96)

    def __repr__(self) -> str:
        return "<the graph of a proof; .save(path) writes it>"


def _kind(place: Place) -> str:
    return "repeat" if place.is_repeat else place.step.kind


def _label(step: ProofStep) -> str:
    title = step.name.removeprefix("the ").removeprefix("a ")  # a box has no room for an article
    label = f"{step.number}. {title}"
    premise = premise_of(step.fact)
    if premise and not premise.lemma:
        label += f": {premise.reason}"
    if step.spends:
        label += f" [{text(step.fact.delta)}]"
    return textwrap.fill(label, LETTERS_PER_LINE, max_lines=2, placeholder="…")


def _centre(place: Place) -> tuple[float, float]:
    return (place.column + 0.5) * (BOX_WIDTH + COLUMN_GAP), (place.height + 0.5) * (BOX_HEIGHT + ROW_GAP)


def _box(axes: Axes, centre: tuple[float, float], size: tuple[float, float], label: str, kind: str) -> None:
    from matplotlib.patches import FancyBboxPatch

    (x, y), (width, height) = centre, size
    corner = x - width / 2, y - height / 2
    axes.add_artist(
        FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=4", clip_on=False, **_LOOKS[kind].box)
    )
    axes.text(x, y, label, ha="center", va="center", size=8.5, color="#1a1a1a", parse_math=False, usetex=False)


def _arrow(axes: Axes, source: Place, target: Place) -> None:
    """It keeps to the space between the rows when it changes column."""
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    (x0, y0), (x1, y1) = _centre(source), _centre(target)
    y0 -= BOX_HEIGHT / 2
    y1 += BOX_HEIGHT / 2
    bend = x1 + BOX_WIDTH / 4
    turn = y1 + 2 * ROW_GAP / 3
    path = Path([(x0, y0), (x1, y1)] if x0 == x1 else [(x0, y0), (x0, turn), (bend, turn), (bend, y1)])
    axes.add_artist(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=7, color="#666", lw=0.8, clip_on=False))
