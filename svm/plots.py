"""A picture of a search: each candidate's bound, beside its cross-validated error."""

from __future__ import annotations

import os

from ..catalog.certificates import rounded_up
from ..numeric.files import save_figure
from .certificate import Certificate
from .selection import CrossValidation

__all__ = ["plot_search"]


def plot_search(
    path: str | os.PathLike[str], certificate: Certificate, validation: CrossValidation | None, title: str
) -> None:
    from matplotlib.figure import Figure

    candidates = certificate.candidates
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for j, width in enumerate(dict.fromkeys(candidate.width for candidate in candidates)):
        places = [i for i, candidate in enumerate(candidates) if candidate.width == width]
        costs, name = [candidates[i].C for i in places], "Gibbs bound" if width is None else f"width {width:g}"
        axes.plot(costs, [candidates[i].value for i in places], "o-", color=f"C{j}", label=name)
        if validation is not None:
            axes.plot(costs, [validation.errors[i] for i in places], "x--", color=f"C{j}")
    if validation is not None:
        axes.plot([], [], "x--", color="grey", label=f"{validation.folds}-fold error\n(an estimate)")
    best = min(candidates, key=lambda candidate: candidate.value)
    axes.plot(best.C, best.value, "ko", fillstyle="none", markersize=14, label=f"chosen: {rounded_up(best.value)}")
    axes.set(xscale="log", xlabel="C" if certificate.prior_errors is None else "C of the prior's SVM", ylim=(0, None))
    axes.set_ylabel(f"bound on the Gibbs risk, δ = {certificate.delta:g}")
    axes.set_title(title, parse_math=False)
    figure.legend(loc="outside right center", labelspacing=1)
    save_figure(figure, path)
