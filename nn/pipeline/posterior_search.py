"""From a final prior network to a posterior. All of this may look at the bound's examples."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import torch
from torch.nn import Module

from ...catalog.certificates import Detail
from ...catalog.planning import Plan
from ..data.examples import (
    Examples,
)
from ..laws.gaussian import Gaussian, placement, private_copy
from ..losses.base import BoundedLoss
from ..runtime.processes import Shard, broadcast_weights
from ..training.posterior import PosteriorCandidate, rate_posterior, train_posterior
from ..training.prior import prior_around
from ..training.prospect import may_gain
from .data_free_search import DataFreeSearch
from .job import Job, Recipe, TrainedModel


@dataclass(eq=False)
class PosteriorLearner:
    """Training descends the surrogate of `loss`, which is the job's own loss unless that has no gradient.

    With a `given_prior`, `network` is the user's own posterior, and nothing is trained.
    """

    job: Job
    network: Module
    recipe: Recipe
    loss: BoundedLoss
    given_prior: Gaussian | None = None
    _common: TrainedModel | None = field(default=None, init=False)

    @property
    def prior_network(self) -> Module:
        return self.network if self.given_prior is None else self.given_prior.model

    def common_posterior(self, plan: Plan) -> TrainedModel:
        """The posterior on all the bound's examples. The first kind that asks has it trained, and the rest reuse it."""
        if self._common is not None:
            return self._common
        examples = self.job.parts.bound
        if self.given_prior is None:
            self._common = self.posterior(plan, examples, "posterior")
        else:
            assert isinstance(self.network, Gaussian)
            given = self._rate(self.network, self.given_prior, examples, plan)
            self._common = self._finalise(given, {"posterior": "given"})
        return self._common

    def posterior(self, plan: Plan, examples: Examples, name: str) -> TrainedModel:
        """The best prior and posterior that the recipe finds. `name` names the random stream and the saved state."""
        job, recipe = self.job, self.recipe
        if job.grid is not None:
            search = DataFreeSearch(job, self.network, job.grid, examples, plan, self.loss, name)
            return self._finalise(*search.best(recipe.posterior))
        if recipe.fit is None:
            scale, best = min(self._candidates_by_scale(plan, examples, name), key=lambda pair: pair[1].bound)
            origin = "the prior" if best.q is best.p else "trained on the bound"
            return self._finalise(best, {"prior_scale": scale, "posterior": origin})
        stream = job.stream / name
        q, p, details = recipe.fit(self.network, examples, plan, stream, job.progress, job.stage_checkpoint(name))
        if recipe.slack:  # a rating would serve only to choose the slack
            return self._finalise(PosteriorCandidate(q, p, risk=0, bound=0), details)
        return self._finalise(rate_posterior(q, p, examples, plan, stream / "appraisal", job.loss), details)

    def candidates(
        self, p: Gaussian, plan: Plan, examples: Examples, name: str, title: str
    ) -> Iterator[PosteriorCandidate]:
        """The prior itself, and a posterior that is trained from it, unless that shows nothing to gain."""
        job, settings = self.job, self.recipe.posterior
        prior = self._rate(p, p, examples, plan)
        yield prior
        if settings.epochs and self._is_worth_training(prior, plan, examples, name):
            shown, saved = job.progress_title(title), job.stage_checkpoint(name)
            q = train_posterior(p, examples, plan, settings, job.stream / name, shown, loss=self.loss, checkpoint=saved)
            yield self._rate(q, p, examples, plan)

    def _is_worth_training(self, prior: PosteriorCandidate, plan: Plan, examples: Examples, name: str) -> bool:
        """A stage that a checkpoint has begun goes on, and under torchrun all do as rank 0 does."""
        job, saved = self.job, self.job.stage_checkpoint(name)
        if not len(job.parts.prior):
            return True  # around random weights, the first gradients say little about where training ends
        has_begun = saved is not None and saved.load() is not None
        batch_size, stream = self.recipe.posterior.batch_size, job.stream / name / "prospect"
        is_worth = has_begun or may_gain(prior, examples, plan, batch_size, stream, self.loss)
        return bool(Shard.current(placement(prior.p)[0]).of_rank_zero(int(is_worth)))

    def _candidates_by_scale(
        self, plan: Plan, examples: Examples, name: str
    ) -> Iterator[tuple[float, PosteriorCandidate]]:
        scales = self.recipe.scales
        for index, scale in enumerate(scales, 1):
            title = "Training the posterior"
            if len(scales) > 1:
                title += f" ({index} of {len(scales)})"
            p = prior_around(self.network, scale)
            for candidate in self.candidates(p, plan, examples, f"{name}.{index}", title):
                yield scale, candidate

    def _rate(self, q: Gaussian, p: Gaussian, examples: Examples, plan: Plan) -> PosteriorCandidate:
        return rate_posterior(q, p, examples, plan, self.job.stream / "appraisal", self.job.loss)

    def _finalise(self, best: PosteriorCandidate, details: Mapping[str, Detail]) -> TrainedModel:
        """Under torchrun each process has trained, and rounding may have set them apart: all take those of rank 0."""
        laws = private_copy(best.p), private_copy(best.q)
        for law in laws:
            broadcast_weights(law)
        device, _ = placement(best.q)
        slack = self.recipe.slack or _default_slack(best, len(self.job.parts.bound))
        slacks = Shard.current(device).gather(torch.tensor([slack], dtype=torch.float64))
        return TrainedModel(laws, slack=float(slacks[0, 0]), details=details)


def _default_slack(candidate: PosteriorCandidate, n: int) -> float:
    """A tenth of what the bound adds to the loss, or the loss's standard error, which some ten passes reach."""
    standard_error = math.sqrt(max(candidate.risk * (1 - candidate.risk), 0) / n)
    return min(max(min((candidate.bound - candidate.risk) / 10, standard_error), 0.001), 0.005)
