"""From a final prior network to what each kind of certificate is about. All of this may look at the bound's data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch.nn import Module

from ...catalog.certificates import Detail
from ...catalog.planning import Plan
from ..data.examples import Examples
from ..estimation.losses import LossFunction
from ..laws.gaussian import Gaussian, placement, private_copy, rounded_draw
from ..runtime.processes import Shard, broadcast_weights
from ..runtime.randomness import Stream
from ..runtime.tensor_files import overwrite_tensors
from ..training.loop import StageCheckpoint
from ..training.posterior import PosteriorCandidate, PosteriorTraining, rate_posterior, train_posterior
from ..training.prior import PriorTraining, prior_around
from .job import Job, TrainedModel

Fit = Callable[
    [Module, Examples, Plan, Stream, bool, StageCheckpoint | None], tuple[Gaussian, Gaussian, Mapping[str, Detail]]
]


@dataclass(frozen=True)
class Recipe:
    """Every choice about training and effort. None of it can make a certificate false, only loose or slow.

    `fit(network, examples, plan, stream, progress, memory)` stands in for the search over `scales`. It gives a
    posterior, its prior and what to record of them. That prior must be one of `priors` that ignore the examples.
    """

    prior: PriorTraining
    posterior: PosteriorTraining
    scales: tuple[float, ...]  # of the prior's noise; choosing among several is paid for in δ
    slack: float | None = None
    fit: Fit | None = None
    priors: int | None = None

    @property
    def n_priors(self) -> int:
        return (self.priors or 1) if self.fit else len(self.scales)


@dataclass(frozen=True, eq=False)
class PosteriorLearner:
    """`loss` is what training descends, where None is a stand-in for the 0-1 loss."""

    job: Job
    network: Module
    recipe: Recipe
    loss: LossFunction | None

    def posterior(self, plan: Plan, examples: Examples, name: str = "posterior") -> TrainedModel:
        stream, recipe = self.job.stream / name, self.recipe
        if recipe.fit is None:
            scale, best = min(self._candidates(plan, examples, name), key=lambda pair: pair[1].bound)
            trained = "the prior" if best.q is best.p else "trained on the bound"
            return self._final(best, {"prior_scale": scale, "posterior": trained})
        q, p, details = recipe.fit(self.network, examples, plan, stream, self.job.progress, self.job.memory(name))
        if recipe.slack:
            return self._final(PosteriorCandidate(q, p, 0, 0), details)
        return self._final(rate_posterior(q, p, examples, plan, stream / "appraisal", self.job.loss), details)

    def recursion(self, plans: Sequence[Plan]) -> TrainedModel:
        """Each posterior sees its own chunk alone, and aims at the bound on that chunk and all the later ones."""
        examples = self.job.parts.bound
        edges = chunk_edges(len(examples), len(plans))
        sizes = tuple(len(examples) - start for start in edges[:-1])
        chunks = [examples.take(slice(start, stop)) for start, stop in pairwise(edges)]
        subject = self.posterior(plans[0].replace(size=sizes[0]), chunks[0], "stage 1")
        for t, (chunk, size) in enumerate(zip(chunks[1:], sizes[1:], strict=True), 2):
            found = self._from(
                subject.laws[-1], plans[0].replace(size=size), chunk, f"stage {t}", f"Training stage {t}"
            )
            q = private_copy(min(found, key=lambda candidate: candidate.bound).q)
            broadcast_weights(q)
            subject = replace(subject, laws=(*subject.laws, q))
        return replace(subject, sizes=sizes)

    def _candidates(self, plan: Plan, examples: Examples, name: str) -> Iterator[tuple[float, PosteriorCandidate]]:
        scales = self.recipe.scales
        for index, scale in enumerate(scales, 1):
            title = "Training the posterior" + (f" ({index} of {len(scales)})" if len(scales) > 1 else "")
            for found in self._from(prior_around(self.network, scale), plan, examples, f"{name}.{index}", title):
                yield scale, found

    def _from(self, p: Gaussian, plan: Plan, examples: Examples, name: str, title: str) -> Iterator[PosteriorCandidate]:
        """The prior itself, and a posterior trained from it."""
        job, how = self.job, self.recipe.posterior
        yield rate_posterior(p, p, examples, plan, job.stream / "appraisal", job.loss)
        if how.epochs:
            stream, memory = job.stream / name, job.memory(name)
            q = train_posterior(p, examples, plan, how, stream, job.stage(title), loss=self.loss, memory=memory)
            yield rate_posterior(q, p, examples, plan, job.stream / "appraisal", job.loss)

    def _final(self, best: PosteriorCandidate, details: Mapping[str, Detail]) -> TrainedModel:
        return shared(best.p, best.q, self.recipe.slack or default_slack(best), details)


def default_slack(candidate: PosteriorCandidate) -> float:
    """A tenth of what the bound adds to the loss."""
    return min(max((candidate.bound - candidate.risk) / 10, 0.001), 0.005)


def shared(p: Gaussian, q: Gaussian, slack: float, details: Mapping[str, Detail]) -> TrainedModel:
    """Under torchrun each process has trained, and rounding may have set them apart: all take those of rank 0."""
    laws = private_copy(p), private_copy(q)
    for law in laws:
        broadcast_weights(law)
    slacks = Shard.current(placement(q)[0]).gather(torch.tensor([slack], dtype=torch.float64))
    return TrainedModel(laws, slack=float(slacks[0, 0]), details=details)


def single_draw(subject: TrainedModel, stream: Stream) -> TrainedModel:
    """The one draw. Nothing may choose among several, so it is made here and nowhere else."""
    q = subject.laws[-1]
    network = private_copy(q.model)
    drawn = rounded_draw(q, stream.generator(placement(q)[0]))
    overwrite_tensors({name: network.get_parameter(name) for name in drawn}, drawn)
    broadcast_weights(network)
    return replace(subject, network=network)


def chunk_edges(n: int, stages: int) -> list[int]:
    """Each chunk is as large as all before it, so that every stage is evaluated on at least half of the examples."""
    if n < 2 ** (stages - 1):
        raise ValueError(f"{stages} stages need at least {2 ** (stages - 1)} examples for the bound, got {n}")
    return [0, *(n >> later for later in reversed(range(stages)))]
