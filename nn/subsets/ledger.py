"""The lists that are fixed before the data, and the catalogue's bounds at the share of δ that each item gets.

A third of δ goes to each of three groups of events, and is split evenly within a group, so all the bounds of all the
rows hold together. docs/random-subsets.md gives the argument.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import catalog
from ...catalog.certificates import equal_share

STDS = tuple(2 ** (2 - k / 2) for k in range(36))  # of the posterior
WIDENINGS = (1.0, *(1 + 2.0**-k for k in range(15)))  # the prior's std over the posterior's
LAMS = np.geomspace(0.002, 0.68, 48)
GAMMAS = -np.log(2 - np.exp(LAMS)) / LAMS * (1 + 1e-9)  # just inside the condition, which the bounds check


@dataclass(frozen=True)
class Flavour:
    """The ids of its slow and fast bounds, and their name for the divergence."""

    slow: str
    fast: str
    divergence: str


PAC_BAYES = Flavour("subset_pac_bayes", "subset_fast_pac_bayes", "kl")
SINGLE_DRAW = Flavour("subset_single_draw", "subset_fast_single_draw", "info_density")
FLAVOURS = PAC_BAYES, SINGLE_DRAW


@dataclass(frozen=True)
class Bounds:
    """`slow` and `fast` bound the loss on the unpicked half, and `population` follows from the smaller."""

    slow: float
    fast: float
    lam: float
    gamma: float
    population: float


@dataclass(frozen=True)
class Ledger:
    """A total δ for a study of so many rows."""

    delta: float
    rows: int

    @property
    def monte_carlo(self) -> float:
        """One estimate a row, made after its posterior is chosen."""
        return self._share(1)

    @property
    def slow(self) -> float:
        """Two rates of each flavour, for every prior."""
        return self._share(2 * len(FLAVOURS) * len(STDS) * len(WIDENINGS))

    @property
    def fast(self) -> float:
        return equal_share(self.slow, len(LAMS))

    @property
    def population(self) -> float:
        """The std is chosen by looking at the prior, so the hypothesis of every std is paid for, in each flavour."""
        return self._share(len(FLAVOURS) * len(STDS))

    def bounds(self, flavour: Flavour, n: int, train_loss: float, divergence: float) -> Bounds:
        """By interval arithmetic, from upper bounds on the training loss and the divergence."""
        measured = {"n": n, "train_loss": train_loss, flavour.divergence: divergence}
        best = int(self._fast_rates(flavour, measured).argmin())
        lam, gamma = float(LAMS[best]), float(GAMMAS[best])
        slow = catalog.get(flavour.slow).rigorous(delta=self.slow, **measured)
        # A negative density can take this one below 0.
        fast = max(0.0, catalog.get(flavour.fast).rigorous(delta=self.fast, lam=lam, gamma=gamma, **measured))
        to_population = catalog.get("subset_to_population_kl")
        population = to_population.rigorous(n=n, delta=self.population, test_bound=min(slow, fast))
        return Bounds(slow, fast, lam, gamma, min(1.0, population))

    def forecast(self, n: int, train_loss: float, kl: float) -> float:
        """The better PAC-Bayes rate, quickly, to compare candidates by."""
        measured = {"n": n, "train_loss": train_loss, "kl": kl}
        slow = catalog.get(PAC_BAYES.slow)(delta=self.slow, **measured)
        return float(min(slow, self._fast_rates(PAC_BAYES, measured).min()))

    def _fast_rates(self, flavour: Flavour, measured: dict[str, float]) -> Any:
        return catalog.get(flavour.fast)(delta=self.fast, lam=LAMS, gamma=GAMMAS, **measured)

    def _share(self, events_in_row: int) -> float:
        return equal_share(self.delta, 3 * self.rows * events_in_row)
