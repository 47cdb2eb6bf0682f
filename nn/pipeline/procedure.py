"""From a model and its data to a certificate: checks, split, prior, posterior, measurements, in that order and once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import torch
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.certificates import Detail, best_of
from ...catalog.holdout import Keys
from ...catalog.planning import AnyPlan, Plan, plans_in
from ...derive import Refused, record
from ...numeric.arguments import integer
from ..data.examples import (
    AS_GIVEN,
    Batching,
    Examples,
    LabelledData,
    count_independent,
)
from ..estimation.fixed_network import FixedNetwork
from ..laws.gaussian import choose_stochastic, private_copy, stochastic_parameters
from ..losses.base import BoundedLoss
from ..runtime.devices import placed
from ..runtime.processes import Shard, broadcast_weights
from ..runtime.randomness import Stream
from ..runtime.tensor_files import digest, tensors_of
from ..sampling.backbone_cut import BackboneCut
from ..sampling.sampler import Sampler
from ..training.checkpoint import VERSION, Checkpoint
from ..training.data_free.prior_grid import PriorGrid
from .grouping import Grouping, one_from_each_group, split_examples
from .job import Job, Recipe, TrainedModel, UserOverrides
from .kinds import KindProcedure, is_held_out, procedure_for
from .names import data_name, model_name
from .posterior_search import PosteriorLearner
from .predictor import Predictor
from .prior_network import learn_prior_network
from .trainability import plan_training
from .validation import validate_inputs
from .weights import Weights, checksum, weights_of

_NO_OVERRIDES = UserOverrides()
_ONE_EACH = "one random example from each of {:,} groups; the risk is the expected mean loss of a new group"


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
    overrides: UserOverrides = _NO_OVERRIDES,
    reading: Batching = AS_GIVEN,
    groups: object = None,
    by: object = None,
    is_split_asked_for: bool = True,
    plan_for: Callable[[int], AnyPlan] | None = None,
) -> Certificate:
    """The whole procedure, for a plan that pays for the recipe's list of priors.

    Unless the split `is_split_asked_for`, it is only for the kinds that gain from one: a message takes all the data.
    A grid's length depends on the number of examples, so its recipe needs `plan_for(priors)` to plan again.
    """
    stream = Stream(integer("seed", seed, minimum=0))
    candidates = [procedure_for(plans) for plans in plans_in(plan)]
    for first in (candidate.plans[0] for candidate in candidates):
        if first.priors < recipe.n_priors or first.zero_one != overrides.loss.zero_one:
            raise Refused(f"the plan must be for this loss, and pay for the recipe's {recipe.n_priors} priors")

    network = placed(private_copy(model), device).eval()
    shard = Shard.current(device)
    shapes = [(name, tensor.shape) for name, tensor in tensors_of(network).items()]
    shard.require_same(model=str(shapes), seed=str(seed), plan=str(_outline(candidates, VERSION)))
    broadcast_weights(network)

    # Whatever would be refused after training is refused now.
    trial = private_copy(network)
    choose_stochastic(trial, overrides.stochastic)
    if overrides.prior is None and any(candidate.n_laws for candidate in candidates):
        stochastic_parameters(trial)
    has_split = overrides.split is not None
    examples, test, sampler = validate_inputs(
        trial, data, test_data, overrides.loss, stream / "checks", has_split=has_split, reading=reading
    )
    grouping = Grouping.read(groups, by, len(examples))
    all_groups = grouping.groups
    parts = split_examples(examples, prior_fraction, overrides.split, grouping.groups, stream / "split")
    if grouping.groups is not None and not is_held_out(plan.kind):
        parts, grouping = one_from_each_group(parts, grouping.groups, stream / "groups"), Grouping()
        details = {**details, "grouping": _ONE_EACH.format(len(parts.bound))}
    for candidate in candidates:
        candidate.validate(sampler, len(parts.bound))
    has_posterior = any(candidate.n_laws or candidate.has_message for candidate in candidates)
    grid = None
    if recipe.has_grid and any(candidate.n_laws for candidate in candidates):
        assert plan_for is not None
        grid = PriorGrid.for_examples(trial, len(parts.bound))
        candidates = [procedure_for(plans) for plans in plans_in(plan_for(grid.n_priors))]
    loss, recipe = plan_training(trial, sampler, parts, recipe, overrides, stream / "checks", has_posterior)

    fingerprint = examples.fingerprint()
    split_hash = digest({"prior": parts.prior.indices, "bound": parts.bound.indices})
    shard.require_same(data=fingerprint, split=split_hash)

    def describe_run(version: int) -> dict[str, object]:
        own = replace(overrides, loss=overrides.loss.identity, split=None)  # type: ignore[arg-type]
        arguments = seed, split_hash, _outline(candidates, version), recipe, own
        return {"data": fingerprint, "model": network, "arguments": arguments}

    # Priors that differ in more than their scale have a mean that was chosen with the bound's data.
    is_mean_chosen = candidates[0].plans[0].priors > 1 and (overrides.prior is not None or recipe.fit is not None)
    job = Job(
        parts,
        test,
        overrides.loss,
        stream,
        progress,
        has_baseline=len(parts.prior) > 0 and not is_mean_chosen,
        checkpoint=None if checkpoint is None else Checkpoint(checkpoint, describe_run, read_only=shard.rank > 0),
        details={**details, **examples.details, "seed": stream.seed, "device": device.type},
        grid=grid,
        n_test=None if test is None else count_independent(test),
        grouping=grouping.take(parts.bound.indices),
    )
    jobs = [job] * len(candidates)
    if not is_split_asked_for and len(parts.prior):
        jobs = [_unsplit(job, examples, all_groups) if candidate.has_message else job for candidate in candidates]
    # The prior's network is trained in place, so another job starts from a copy.
    starts = {own: network if own is job else private_copy(network) for own in jobs}
    try:
        searches = {own: _prepare_search(own, start, recipe, overrides, loss) for own, start in starts.items()}
        trained_models = [candidate.learn(searches[own][0]) for candidate, own in zip(candidates, jobs, strict=True)]
    finally:
        if job.checkpoint is not None:
            job.checkpoint.flush()

    certificates = []
    for candidate, own, trained in zip(candidates, jobs, trained_models, strict=True):
        search, cut = searches[own]
        certificate = candidate.measure(search.job, trained)
        certificates.append(with_predictor(certificate, own, _with_backbone(trained, cut), fingerprint, model))
    return best_of(certificates, plan.delta) if len(certificates) > 1 else certificates[0]


def with_predictor(
    certificate: Certificate, job: Job, trained: TrainedModel, data: str, given: Module | Weights | None = None
) -> Certificate:
    """Add what the certificate is about. `data` is the fingerprint of the whole sample, and `given` was handed in."""
    weights = weights_of(trained.laws, trained.network, job.parts, data, given, job.grouping, trained.compressed)
    predictor: Module | Predictor
    if trained.fixed is not None:
        predictor = trained.fixed.predictor()
    elif trained.network is None:
        sampler = Sampler(trained.laws[-1], job.parts.bound, job.stream / "probe")
        predictor = Predictor(sampler, trained.laws[-2], job.stream / "predictor")
    elif job.parts.bound.batch_size == 1:  # no batch has shown that it keeps the examples apart
        bound, device = job.parts.bound, next(trained.network.parameters()).device
        predictor = FixedNetwork(trained.network, bound, device, job.stream / "probe").predictor()
    else:
        predictor = private_copy(trained.network).eval()
    names = {"model": model_name(given)} if isinstance(given, Module) else {}
    names["data"] = data_name(certificate.details.get("dataset"), data)
    details = {**names, **certificate.details, "weights": checksum(weights)}
    return replace(certificate, predictor=predictor, weights=weights, details=details)


def _outline(candidates: Sequence[KindProcedure], version: int) -> list[tuple[object, ...]]:
    """The plans, as a checkpoint of this format version knows them. Version 1 knew a bound by its printed form."""

    def bound_of(plan: Plan) -> object:
        if version == 1:
            return plan.statement
        derivation = record(plan.fact)
        return derivation["terms"], derivation["steps"]

    plans = [plan for candidate in candidates for plan in candidate.plans]
    return [(plan.kind, bound_of(plan), sorted(plan.parameters.items())) for plan in plans]


def _unsplit(job: Job, examples: Examples, groups: Keys | None) -> Job:
    """The job that prior_fraction=0 would have given."""
    parts, details = split_examples(examples, 0.0, None, groups, job.stream / "split"), job.details
    if groups is not None:
        parts = one_from_each_group(parts, groups, job.stream / "groups")
        details = {**details, "grouping": _ONE_EACH.format(len(parts.bound))}
    return replace(job, parts=parts, has_baseline=False, details=details)


def _prepare_search(
    job: Job, network: Module, recipe: Recipe, overrides: UserOverrides, loss: BoundedLoss
) -> tuple[PosteriorLearner, BackboneCut | None]:
    """Make the prior's network final. If a frozen backbone is cut off, the search is over heads, on its features."""
    if overrides.prior is None:
        job, cut, network = learn_prior_network(job, network, recipe, overrides, loss)
        return PosteriorLearner(job, network, recipe, loss), cut
    prior = placed(private_copy(overrides.prior), next(network.parameters()).device)
    broadcast_weights(prior)
    return PosteriorLearner(job, network, recipe, loss, given_prior=prior), None


def _with_backbone(trained: TrainedModel, cut: BackboneCut | None) -> TrainedModel:
    if cut is None:
        return trained
    network = None if trained.network is None else cut.whole_network(trained.network)
    if (compressed := trained.compressed) is not None:
        start = cut.whole_network(compressed.decoder.start)
        compressed = replace(compressed, decoder=replace(compressed.decoder, start=start))
    return replace(trained, laws=tuple(map(cut.whole, trained.laws)), network=network, compressed=compressed)
