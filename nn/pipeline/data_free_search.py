"""The search for a posterior where the prior has no examples: short trials from a few starts, and then one full run.

Every prior that it looks at is on the job's grid, for all of which the plan has paid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch.nn import Module

from ...catalog.certificates import Detail
from ...catalog.planning import Plan
from ...derive import Refused
from ..data.examples import Examples
from ..laws.gaussian import Gaussian
from ..losses.base import BoundedLoss
from ..runtime.processes import Shard
from ..training.data_free.descent import starting_positions, train_with_prior
from ..training.data_free.prior_grid import PriorGrid, position_of, scale_at
from ..training.posterior import PosteriorCandidate, PosteriorTraining, rate_posterior
from .job import Job

_EPOCHS_FOR_ONE_OF_TRIAL = 12
_UNTRAINED_SCALES = 1 / 128, 1 / 4, 1  # a finished model wants the least noise, and a bad one enough to reach chance


@dataclass(frozen=True)
class DataFreeSearch:
    """`name` names the random streams and the saved states. Under torchrun, rank 0 makes every choice."""

    job: Job
    network: Module
    grid: PriorGrid
    examples: Examples
    plan: Plan
    loss: BoundedLoss
    name: str

    def best(self, settings: PosteriorTraining) -> tuple[PosteriorCandidate, dict[str, Detail]]:
        """The trained posterior or an untrained prior, whichever has the least bound, and what to record of it."""
        if self.plan.priors < self.grid.n_priors:
            raise Refused(f"the plan must pay for the grid's {self.grid.n_priors} priors")
        best, positions = self._trained_from_best_start(settings) if settings.epochs else (None, [])
        for scale in _UNTRAINED_SCALES:
            untrained = self.grid.uniform(position_of(scale))
            p = self.grid.prior(self.network, untrained)
            candidate = self._rate(p, p)
            if best is None or self._first_rank(candidate.bound < best.bound):
                best, positions = candidate, untrained
        assert best is not None
        positions = [self._first_rank(position) for position in positions]
        return best, {
            "prior_scale": scale_at(positions[0]),
            "prior_noise": self.grid.describe(positions),
            "posterior": "the prior" if best.q is best.p else "trained on the bound",
        }

    def _trained_from_best_start(self, settings: PosteriorTraining) -> tuple[PosteriorCandidate, list[int]]:
        starts = starting_positions(self.grid)
        brief = replace(settings, epochs=-(-settings.epochs // _EPOCHS_FOR_ONE_OF_TRIAL))
        bounds = [
            self._trained(start, brief, f"trial {index}", f"Trying a prior ({index} of {len(starts)})")[0].bound
            for index, start in enumerate(starts, 1)
        ]
        chosen = self._first_rank(bounds.index(min(bounds)))
        # The name holds the choice, so a run that resumes with other rounding cannot go on from another start's state.
        return self._trained(starts[chosen], settings, f"from {chosen + 1}", "Training the posterior")

    def _trained(
        self, start: Sequence[int], settings: PosteriorTraining, part: str, title: str
    ) -> tuple[PosteriorCandidate, list[int]]:
        job, name = self.job, f"{self.name} {part}"
        q, p, positions = train_with_prior(
            self.network,
            self.grid,
            start,
            self.examples,
            self.plan,
            settings,
            job.stream / name,
            job.progress_title(title),
            loss=self.loss,
            checkpoint=job.stage_checkpoint(name),
        )
        return self._rate(q, p), positions

    def _rate(self, q: Gaussian, p: Gaussian) -> PosteriorCandidate:
        return rate_posterior(q, p, self.examples, self.plan, self.job.stream / "appraisal", self.job.loss)

    def _first_rank(self, number: int) -> int:
        return Shard.current(next(self.network.parameters()).device).of_rank_zero(int(number))
