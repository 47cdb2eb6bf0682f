"""The search among the listed rates (λ, γ). It may look at anything, as a study's budget pays for every pair."""

from typing import Any

from ... import catalog
from ...catalog.certificates import GAMMAS, LAMS, PAC_BAYES, StudyBudget, TailBounds


def best_rates(budget: StudyBudget, bounds: TailBounds, n: int, loss: float, divergence: float) -> tuple[float, float]:
    """The λ and the γ at which the fast bound is least."""
    best = int(_fast_bounds(budget, bounds, n, loss, divergence).argmin())
    return float(LAMS[best]), float(GAMMAS[best])


def forecast(budget: StudyBudget, n: int, loss: float, kl: float) -> float:
    """The better PAC-Bayes rate, quickly, to compare candidates by."""
    slow = catalog.get(PAC_BAYES.slow)(delta=budget.slow, n=n, train_loss=loss, kl=kl)
    return float(min(slow, _fast_bounds(budget, PAC_BAYES, n, loss, kl).min()))


def _fast_bounds(budget: StudyBudget, bounds: TailBounds, n: int, loss: float, divergence: float) -> Any:
    measured = {"n": n, "train_loss": loss, bounds.divergence: divergence}
    return catalog.get(bounds.fast)(delta=budget.fast, lam=LAMS, gamma=GAMMAS, **measured)
