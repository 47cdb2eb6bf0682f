"""The certificates of a random-subset study, at the share of δ that each gets.

A third of δ goes to each of three groups of events, and is split evenly within a group, so all the bounds of all the
rows hold together. docs/random-subsets.md gives the argument. Each kind counts its own events, and `best_of` checks
that they fit into δ.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...derive import Fact
from .budget import equal_share
from .issuing import issue
from .kinds import SubsetPacBayesKind, SubsetPopulationKind, SubsetSingleDrawKind
from .kinds.subset_tail import LAMS, PRIORS, STDS, SubsetTailKind
from .record import Certificate, Detail
from .theorems import admitted, standard_fact


@dataclass(frozen=True)
class TailBounds:
    """The bounds on one kind of predictor: the ids of the slow and the fast rate, and their name for the divergence."""

    kind: type[SubsetTailKind]
    slow: str
    fast: str
    divergence: str


PAC_BAYES = TailBounds(SubsetPacBayesKind, "subset_pac_bayes", "subset_fast_pac_bayes", "kl")
SINGLE_DRAW = TailBounds(SubsetSingleDrawKind, "subset_single_draw", "subset_fast_single_draw", "info_density")
PREDICTORS = {"pac_bayes": PAC_BAYES, "single_draw": SINGLE_DRAW}  # by their field in a row
TO_POPULATION = "subset_to_population_kl"
STUDY_THEOREMS = (PAC_BAYES.slow, PAC_BAYES.fast, SINGLE_DRAW.slow, SINGLE_DRAW.fast, TO_POPULATION)


@dataclass(frozen=True)
class StudyBudget:
    """A total δ for a study of so many rows. `facts` holds the theorems that a file gives, by their id."""

    delta: float
    rows: int
    facts: Mapping[str, Fact] = field(default_factory=dict)

    @property
    def monte_carlo(self) -> float:
        """One estimate a row, made after its posterior is chosen."""
        return self._share(1)

    @property
    def slow(self) -> float:
        """Two rates for each predictor, for every prior."""
        return self._share(2 * len(PREDICTORS) * PRIORS)

    @property
    def fast(self) -> float:
        return equal_share(self.slow, len(LAMS))

    @property
    def population(self) -> float:
        """The predictor of every std is paid for."""
        return self._share(len(PREDICTORS) * len(STDS))

    def certify(
        self,
        bounds: TailBounds,
        *,
        n: int,
        train_loss: float,
        divergence: float,
        stds: tuple[float, float],
        lam: float,
        gamma: float,
        details: Mapping[str, Detail] | None = None,
    ) -> Certificate:
        """The bound on one predictor's risk, whose parts are its slow and its fast rate.

        The loss and the divergence may be upper bounds. `stds` are those of the posterior and of the prior.
        """
        measured = {"n": n, "n_prior": 0, "train_loss": train_loss}
        shared = {"posterior_std": stds[0], "prior_std": stds[1]}
        if bounds is PAC_BAYES:
            shared["delta_mc"] = self.monte_carlo

        def tail(id: str, **parameters: float) -> Certificate:
            kind = admitted(bounds.kind, self._fact(id), False)  # type: ignore[arg-type]  # a class is hashable
            with_divergence = measured | {bounds.divergence: divergence}
            return issue(kind, delta=None, measured=with_divergence, parameters=shared | parameters, bound=id)

        return issue(
            admitted(SubsetPopulationKind, self._fact(TO_POPULATION), False),
            delta=None,
            measured=measured,
            parameters={"delta": self.population},
            parts=(tail(bounds.slow, delta=self.slow), tail(bounds.fast, delta=self.fast, lam=lam, gamma=gamma)),
            bound=TO_POPULATION,
            details=details,
        )

    def _fact(self, id: str) -> Fact:
        return self.facts.get(id) or standard_fact(id)

    def _share(self, events_in_row: int) -> float:
        return equal_share(self.delta, 3 * self.rows * events_in_row)
