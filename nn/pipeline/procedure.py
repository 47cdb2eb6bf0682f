"""From a model and its data to a certificate: checks, split, prior, posterior, measurements, in that order and once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from typing import Any

import torch
from torch.nn import Module
from torch.utils.data import Dataset

from ...catalog import Certificate
from ...catalog.certificates import Detail, best_of
from ...catalog.planning import AnyPlan, Plan, plans_in
from ...derive import Refused
from ...numeric.arguments import integer
from ..data.examples import Examples, LabelledData, Split, random_split
from ..data.inputs import map_inputs
from ..estimation.losses import LossFunction
from ..laws.gaussian import Gaussian, choose_stochastic, private_copy, stochastic_parameters
from ..runtime.processes import Shard, broadcast_weights
from ..runtime.randomness import CPU, Stream
from ..runtime.tensor_files import digest, overwrite_tensors, tensors_of
from ..sampling.backbone_cut import BackboneCut, cut_backbone
from ..training.checkpoint import Checkpoint
from ..training.posterior import rate_posterior
from ..training.prior import train_prior
from .job import Indices, Job, TrainedModel, given_split, training_loss, validate_inputs
from .learning import PosteriorLearner, Recipe, chunk_edges, default_slack, shared, single_draw
from .measuring import measure, with_predictor

PriorTrainer = Callable[[Any, Dataset[Any]], Module | None]


@dataclass(frozen=True, eq=False)
class Own:
    """What a user brings in place of a default."""

    loss: LossFunction | None = None
    stochastic: Iterable[str] | None = None
    train_prior: PriorTrainer | None = None
    random_split: tuple[Indices, Indices] | None = None
    prior: Gaussian | None = None  # then the model is the posterior


@torch.inference_mode(False)
@torch.enable_grad()
def run(
    model: Module,
    data: LabelledData,
    test_data: LabelledData | None,
    prior_fraction: float,
    plan: AnyPlan,
    recipe: Recipe,
    seed: int,
    device: torch.device,
    progress: bool,
    details: Mapping[str, Detail],
    *,
    checkpoint: str | PathLike[str] | None = None,
    own: Own = Own(),
) -> Certificate:
    """The whole procedure, for a plan that pays for the recipe's list of priors."""
    stream, candidates = Stream(integer("seed", seed, minimum=0)), plans_in(plan)
    if any(plans[0].priors < recipe.n_priors or plans[0].zero_one != (own.loss is None) for plans in candidates):
        raise Refused(f"the plan must be for this loss, and pay for the recipe's {recipe.n_priors} priors")
    network = private_copy(model).to(device).eval()
    shard = Shard.current(device)
    shapes = [(name, tensor.shape) for name, tensor in tensors_of(network).items()]
    shard.require_same(model=str(shapes), seed=str(seed), plan=str(_outline(candidates)))
    broadcast_weights(network)
    trial = private_copy(network)
    choose_stochastic(trial, own.stochastic)
    if own.prior is None and any(plans[0].kind != "held-out" for plans in candidates):
        stochastic_parameters(trial)
    examples, test, sampler = validate_inputs(
        trial, data, test_data, own.loss, stream / "checks", has_split=own.split is not None
    )
    if own.split is None:
        parts = random_split(examples, prior_fraction, stream / "split")
    else:
        parts = given_split(examples, own.split, stream / "split")
    for plans in candidates:
        chunk_edges(len(parts.bound), len(plans))
        if plans[0].kind == "pac-bayes":
            plans[0].certified(sampler.blocks)
    can_train, loss = training_loss(own.loss, sampler, examples, stream / "checks")
    if not can_train:
        if len(parts.prior) and recipe.prior.epochs and own.train_prior is None:
            raise ValueError("loss has no gradient and the labels are not classes, so give train_prior, or epochs=0")
        recipe = replace(recipe, posterior=replace(recipe.posterior, epochs=0))

    fingerprint, saved = examples.fingerprint(), None
    indices = digest({"prior": parts.prior.indices, "bound": parts.bound.indices})
    shard.require_same(data=fingerprint, split=indices)
    if checkpoint is not None:
        arguments = seed, indices, _outline(candidates), recipe, replace(own, split=None)
        saved = Checkpoint(checkpoint, {"data": fingerprint, "model": network, "arguments": arguments}, shard.rank > 0)
    # Priors that differ in more than their scale have a mean that was chosen with the bound's data.
    is_chosen = candidates[0][0].priors > 1 and (own.prior is not None or recipe.fit is not None)
    notes = {**details, "seed": stream.seed, "device": device.type}
    job = Job(parts, test, own.loss, stream, progress, len(parts.prior) > 0 and not is_chosen, saved, notes)
    try:
        inner, frozen, subjects = _learn(job, network, candidates, recipe, own, loss)
    finally:
        if saved is not None:
            saved.flush()
    certificates = [
        with_predictor(measure(inner, plans, subject), job, _whole(subject, frozen), fingerprint)
        for plans, subject in zip(candidates, subjects, strict=True)
    ]
    return best_of(certificates, plan.delta) if len(certificates) > 1 else certificates[0]


def _outline(candidates: Sequence[Sequence[Plan]]) -> list[tuple[object, ...]]:
    return [(plan.kind, plan.statement, sorted(plan.parameters.items())) for plans in candidates for plan in plans]


def _learn(
    job: Job, network: Module, candidates: Sequence[Sequence[Plan]], recipe: Recipe, own: Own, loss: LossFunction | None
) -> tuple[Job, BackboneCut | None, list[TrainedModel]]:
    """The subject of each candidate. If a frozen part was cut off, they are heads, and the job has their features."""
    frozen, device = None, next(network.parameters()).device
    if own.prior is None:
        job, frozen, network = _prior_network(job, network, recipe, own, loss)
    else:
        broadcast_weights(p := private_copy(own.prior).to(device))
    learner = PosteriorLearner(job, network, recipe, loss)

    @cache
    def posterior() -> TrainedModel:
        """The averaged and the single-draw certificate share one."""
        plan = next(plans[0] for plans in candidates if plans[-1].kind in ("pac-bayes", "single-draw"))
        if own.prior is None:
            return learner.posterior(plan, job.parts.bound)
        assert isinstance(network, Gaussian)
        rough = rate_posterior(network, p, job.parts.bound, plan, job.stream / "appraisal", job.loss)
        return shared(p, network, recipe.slack or default_slack(rough), {"posterior": "given"})

    def subject(plans: Sequence[Plan]) -> TrainedModel:
        match plans[-1].kind:
            case "held-out":
                return TrainedModel(network=network if own.prior is None else p.model)
            case "recursive":
                return learner.recursion(plans)
            case "single-draw":
                return single_draw(posterior(), job.stream / "the draw")
        return posterior()

    return job, frozen, [subject(plans) for plans in candidates]


def _prior_network(
    job: Job, network: Module, recipe: Recipe, own: Own, loss: LossFunction | None
) -> tuple[Job, BackboneCut | None, Module]:
    """After this the network is final, and the bound's data may be looked at."""
    if own.train_prior is not None:
        network = _trained_by(own.train_prior, network, job)
    choose_stochastic(network, own.stochastic)
    trains = own.train_prior is None and len(job.parts.prior) > 0 and recipe.prior.epochs > 0
    frozen = None
    if not (trains and recipe.prior.augment) and recipe.fit is None:
        job, frozen, network = _without_frozen_part(job, network)
    if trains:
        stage, memory = job.stage("Training the prior"), job.memory("prior")
        train_prior(network, job.parts.prior, recipe.prior, job.stream / "prior", stage, loss=loss, memory=memory)
        broadcast_weights(network)
    if job.checkpoint is not None:
        job.checkpoint.flush()
    return job, frozen, network


def _trained_by(trainer: PriorTrainer, network: Module, job: Job) -> Module:
    device, memory = next(network.parameters()).device, job.memory("own prior")
    if memory is not None and (state := memory.load()) is not None:
        overwrite_tensors(tensors_of(network), state)
    else:
        flags = {name: weight.requires_grad for name, weight in network.named_parameters()}
        with (job.stream / "prior").as_global(device):
            returned = trainer(network.train(), _PriorDataset(job.parts.prior))
        if returned is not None and returned is not network:
            raise TypeError(f"train_prior must train the model it is given, in place, but returned {returned!r:.80}")
        for name, weight in network.named_parameters():
            weight.requires_grad_(flags.get(name, weight.requires_grad)).grad = None
        if memory is not None:
            memory.save(tensors_of(network))
    network = private_copy(network).to(device).eval()  # the trainer may have kept a reference
    broadcast_weights(network)
    return network


class _PriorDataset(Dataset[Any]):
    """The prior's examples and no others, as (input, label) pairs on the CPU."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> tuple[Any, torch.Tensor]:
        x, y = self._examples.take(torch.tensor([range(len(self))[index]])).load(CPU)
        return map_inputs(lambda part: part[0], x), y[0]


def _without_frozen_part(job: Job, network: Module) -> tuple[Job, BackboneCut | None, Module]:
    """Run a frozen backbone once on each example, and go on with the head and its features."""
    frozen = cut_backbone(network, job.parts.bound) if any(w.requires_grad for w in network.parameters()) else None
    prior, bound = job.parts.prior, job.parts.bound
    both = Examples(bound.x, bound.y, torch.cat([prior.indices, bound.indices]))
    if frozen is None or not frozen.fits(both):
        return job, None, network
    features = frozen.features(both, job.stage("Running the frozen part"))
    parts = Split(features.take(slice(len(prior))), features.take(slice(len(prior), None)))
    return replace(job, parts=parts, test=None if job.test is None else frozen.features(job.test)), frozen, frozen.head


def _whole(subject: TrainedModel, frozen: BackboneCut | None) -> TrainedModel:
    if frozen is None:
        return subject
    network = None if subject.network is None else frozen.whole_network(subject.network)
    return replace(subject, laws=tuple(map(frozen.whole, subject.laws)), network=network)
