"""Which of a bound's inputs a finite problem can supply."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...derive import HoldOut, RandomSubset
from ...derive.kernel import LOSSES, Setting
from ...derive.meaning import flavour
from ..bound import Bound
from .arguments import Array

if TYPE_CHECKING:
    from .problem import FiniteProblem

_PARAMETER_OF = {
    "kl_moment": "order",
    "density_moment": "order",
    "alpha_mi": "alpha",
    "renyi": "alpha",
    "tail_prob": "threshold",
}


def supplied_inputs(problem: FiniteProblem, bound: Bound, given: dict[str, Any]) -> dict[str, Any]:
    setting, kind = bound.fact.setting, flavour(bound.fact)
    if isinstance(setting, HoldOut):
        raise ValueError("the bound has a hold-out prior, and a finite problem does not split its sample")
    if setting is not None:
        _require_allowed(problem.loss, setting)
    source = problem.subset if isinstance(setting, RandomSubset) else problem

    def flavoured(values: Array) -> Any:
        """A table over outcomes and hypotheses, averaged over what the bound averages over."""
        if kind in ("single-draw", "uniform"):
            return values
        means = np.clip((source.posteriors * values).sum(1), values.min(), values.max())
        return means if kind == "PAC-Bayes" else float(np.clip(source.probabilities @ means, means.min(), means.max()))

    def at_parameter(name: str) -> float:
        if _PARAMETER_OF[name] not in given:
            raise TypeError(f"{name} depends on {_PARAMETER_OF[name]}; pass that too")
        return float(getattr(source, name)(given[_PARAMETER_OF[name]]))

    suppliers: dict[str, Callable[[], Any]] = {
        "n": lambda: problem.n,
        "train_loss": lambda: flavoured(source.train_losses),
        # A bound needs a positive σ or range, and any will do for a constant loss.
        "sigma": lambda: problem.sigma or 1e-100,
        "loss_range": lambda: float(np.ptp(problem.loss)) or 1e-100,
        "class_size": lambda: problem.risks.size,
        "info_density": source.info_density,
        "kl": lambda: float(source.probabilities @ source.kl()) if kind == "average" else source.kl(),
    }
    suppliers |= {name: partial(at_parameter, name) for name in _PARAMETER_OF}
    for name in ("mi", "cmi", "mi_list", "mi_table", "weights", "leakage"):
        if hasattr(type(source), name):
            suppliers[name] = partial(getattr, source, name)
    return {name: suppliers[name]() for name in bound.inputs if name in suppliers and name not in given} | given


def _require_allowed(loss: Array, setting: Setting) -> None:
    domain = setting.loss_domain
    if domain.is_rational:
        outside = (loss < float(domain.low)) | (loss > float(domain.high)) | (domain.integer & (loss != loss.round()))
        if outside.any():
            raise ValueError(
                f"the bound assumes that {LOSSES[setting.losses]}, but the loss holds {loss[outside][0]:g}"
            )
