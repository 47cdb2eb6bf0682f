"""The graph of a proof, drawn by matplotlib. Lengths are in points."""

from __future__ import annotations

import io
import os
import textwrap
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..kernel.theorem import Theorem
from ..meaning.scope import premise_of
from .layout import Place, places
from .notation import text
from .steps import ProofStep, numbered

if TYPE_CHECKING:  # matplotlib is slow to import, so each function that draws imports what it needs
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDE, HIGH, GUTTER, GAP, LEGEND = 132, 25, 12, 14, 26
LETTERS_PER_LINE = 25
# The kinds differ in outline as well as in colour, for print and for the colour-blind.
_LOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "lemma": ("lemma", {"fc": "#dbe9f8", "ec": "#2166ac", "lw": 1}),
    "spends": ("spends δ", {"fc": "#fde3bd", "ec": "#b35806", "lw": 2.2}),
    "assumed": ("assumed", {"fc": "#fbdcdc", "ec": "#b2182b", "lw": 1.5, "ls": (0, (3, 1.5))}),
    "structural": ("structural step", {"fc": "#f0f0f0", "ec": "#f0f0f0", "lw": 1}),
    "repeat": ("used again", {"fc": "white", "ec": "#999", "lw": 0.8, "ls": ":"}),
}
# Text stays text, and the same proof gives the same file.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "genbounds", "savefig.bbox": "standard"}


@dataclass(frozen=True, repr=False)
class Graph:
    """An arrow leads from each step to those that use it. The steps are numbered as in `fact.proof()`."""

    fact: Theorem

    def figure(self) -> Figure:
        from matplotlib.figure import Figure

        where = places(numbered(self.fact))
        columns, rows = 1 + max(place.column for place in where), 1 + max(place.height for place in where)
        kinds = [kind for kind in _LOOKS if any(_kind(place) == kind for place in where)]
        wide, high = max(columns * (WIDE + GUTTER), 76 * len(kinds) + GUTTER), rows * (HIGH + GAP) + LEGEND
        figure = Figure((wide / 72, high / 72), facecolor="white")
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, wide), ylim=(0, high))
        axes.set_axis_off()
        for j, kind in enumerate(kinds):
            _box(axes, (GUTTER / 2 + 76 * j + 34, high - LEGEND / 2), (68, 13), _LOOKS[kind][0], kind)
        for place in where:
            label = f"step {place.step.number}" if place.is_repeat else _label(place.step)
            _box(axes, _centre(place), (WIDE, HIGH), label, _kind(place))
            if place.user:
                _arrow(axes, place, place.user)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the drawing in the format that the name ends with, such as .svg, .pdf or .png."""
        import matplotlib

        with matplotlib.rc_context(_SETTINGS):
            self.figure().savefig(path, dpi=200)

    def _drawn(self, **options: Any) -> bytes:
        drawing = io.BytesIO()
        import matplotlib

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
    name = f"{step.number}. {step.name.removeprefix('the ').removeprefix('a ')}"
    if (premise := premise_of(step.fact)) and not premise.lemma:
        name += f": {premise.reason}"
    cost = f" [{text(step.fact.delta)}]" * step.spends
    return textwrap.fill(name + cost, LETTERS_PER_LINE, max_lines=2, placeholder="…")


def _centre(place: Place) -> tuple[float, float]:
    return (place.column + 0.5) * (WIDE + GUTTER), (place.height + 0.5) * (HIGH + GAP)


def _box(axes: Axes, centre: tuple[float, float], size: tuple[float, float], label: str, kind: str) -> None:
    from matplotlib.patches import FancyBboxPatch

    (x, y), (wide, high) = centre, size
    corner = x - wide / 2, y - high / 2
    axes.add_artist(FancyBboxPatch(corner, wide, high, "round,pad=0,rounding_size=4", clip_on=False, **_LOOKS[kind][1]))
    axes.text(x, y, label, ha="center", va="center", size=8.5, color="#1a1a1a", parse_math=False, usetex=False)


def _arrow(axes: Axes, source: Place, target: Place) -> None:
    """It keeps to the space between the rows when it changes column."""
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    (x0, y0), (x1, y1) = _centre(source), _centre(target)
    y0, y1, bend = y0 - HIGH / 2, y1 + HIGH / 2, x1 + WIDE / 4
    turn = y1 + 2 * GAP / 3
    path = Path([(x0, y0), (x1, y1)] if x0 == x1 else [(x0, y0), (x0, turn), (bend, turn), (bend, y1)])
    axes.add_artist(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=7, color="#666", lw=0.8, clip_on=False))
