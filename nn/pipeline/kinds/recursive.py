"""The recursive kind: each stage's posterior is the prior of the next, which bounds only the excess loss over it."""

import math
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from ....catalog import Certificate
from ....catalog.planning import Plan
from ...data.examples import (
    Examples,
)
from ...estimation.losses import (
    example_losses,
    require_unit_range,
)
from ...estimation.risk import round_up
from ...laws.gaussian import Gaussian, private_copy
from ...runtime.devices import in_float64
from ...runtime.processes import broadcast_weights
from ...runtime.progress import track
from ...runtime.randomness import Stream
from ...sampling.sampler import Sampler
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from .pac_bayes import PacBayesProcedure, upper_kl


class RecursiveProcedure(PacBayesProcedure):
    """A PAC-Bayes certificate, and then stages that each build on the last."""

    def validate_given_prior(self, priors: int) -> None:
        raise ValueError('kind="recursive" trains a posterior for each stage, so it cannot take prior=')

    def validate(self, sampler: Sampler, n: int) -> None:
        chunk_edges(n, len(self.plans))
        super().validate(sampler, n)

    def learn(self, search: PosteriorLearner) -> TrainedModel:
        """Each posterior sees its own chunk alone, and aims at the bound on that chunk and all the later ones."""
        examples = search.job.parts.bound
        edges = chunk_edges(len(examples), len(self.plans))
        chunks = [examples.take(slice(start, stop)) for start, stop in pairwise(edges)]
        sizes = tuple(len(examples) - start for start in edges[:-1])
        objectives = [self.plans[0].replace(size=size) for size in sizes]

        first = search.posterior(objectives[0], chunks[0], "stage 1")
        laws = list(first.laws)
        for t in range(1, len(chunks)):
            name = f"stage {t + 1}"
            candidates = search.candidates(laws[-1], objectives[t], chunks[t], name, f"Training {name}")
            q = private_copy(min(candidates, key=lambda candidate: candidate.bound).q)
            broadcast_weights(q)
            laws.append(q)
        return replace(first, laws=tuple(laws), sizes=sizes)

    def _measure_stages(self, job: Job, trained: TrainedModel) -> tuple[Certificate, Sampler]:
        certificate, sampler = super()._measure_stages(job, trained)
        for t in range(1, len(self.plans)):
            p, q = trained.laws[t : t + 2]
            stage = replace(job, stream=job.stream / f"stage {t + 1}")
            previous, sampler = sampler, Sampler(q, job.parts.bound, stage.stream / "probe")
            certificate = _later_stage(stage, self.plans[t], certificate, trained.sizes[t], previous, sampler, p)
        return certificate, sampler


def chunk_edges(n: int, stages: int) -> list[int]:
    """Each chunk is as large as all before it, so that every stage is evaluated on at least half of the examples."""
    if n < 2 ** (stages - 1):
        raise ValueError(f"{stages} stages need at least {2 ** (stages - 1)} examples for the bound, got {n}")
    return [0, *(n >> later for later in reversed(range(stages)))]


def _later_stage(
    job: Job, plan: Plan, before: Certificate, size: int, previous: Sampler, sampler: Sampler, p: Gaussian
) -> Certificate:
    """The previous posterior is drawn once for each example, and this one as often as the first stage was."""
    examples = job.parts.bound.take(slice(-size, None))
    passes = math.ceil((before.stages[0].n_draws or 1) / size)
    was_right = 1 - _losses(job, previous, examples, job.stream / "previous")
    totals = was_right.new_zeros(3)
    for index in track(range(passes), passes, job.progress_title(f"Estimating stage {len(before.stages) + 1}")):
        losses = _losses(job, sampler, examples, job.stream / f"pass {index}")
        totals += torch.stack([losses.maximum(was_right), losses, losses.minimum(was_right)]).mean(dim=1)
    no_better, train_loss, worse = (min(1.0, round_up(total / passes)) for total in totals.tolist())
    return plan.certify(
        previous=before,
        n=size,
        n_prior=before.n + before.n_prior - size,
        kl=upper_kl(sampler, p),
        train_loss=train_loss,
        n_draws=passes * size,
        no_better=no_better,
        worse=worse,
        details={**job.details, "sampling": sampler.path},
        loss_range=job.loss.loss_range,
    )


def _losses(job: Job, sampler: Sampler, examples: Examples, stream: Stream) -> Tensor:
    """The loss of each example, under a draw of its own."""
    generator = stream.generator(sampler.device)
    size = min(sampler.batch_size, sampler.load_size)  # a frozen front may take fewer rows than the head
    groups = [slice(start, start + size) for start in range(0, len(examples), size)]
    batches = examples.load_each(groups, sampler.device)
    parts = [example_losses(job.certified_loss, sampler(x, generator), y).detach() for x, y in batches]
    losses = in_float64(torch.cat(parts))
    require_unit_range(float(losses.min()), float(losses.max()))
    return losses
