"""The network at the centre of the prior. Until it is final, nothing looks at the bound's examples."""

from dataclasses import replace
from typing import Any

import torch
from torch.nn import Module
from torch.utils.data import Dataset

from ...derive import Refused
from ..data.examples import (
    Examples,
    Split,
)
from ..laws.gaussian import choose_stochastic, private_copy, shorten_all_rows
from ..laws.unpriced_state import module_differences
from ..losses.base import BoundedLoss
from ..runtime.processes import broadcast_weights
from ..runtime.snapshots import snapshot
from ..runtime.tensor_files import overwrite_tensors, tensors_of
from ..sampling.backbone_cut import BackboneCut, cut_backbone
from ..training.prior import train_prior
from .job import Job, PriorTrainer, Recipe, UserOverrides


def learn_prior_network(
    job: Job, network: Module, recipe: Recipe, overrides: UserOverrides, loss: BoundedLoss
) -> tuple[Job, BackboneCut | None, Module]:
    """The job, the cut and the final network. If a frozen backbone is cut off, these are a head and its features."""
    if overrides.train_prior is not None:
        network = _trained_by(overrides.train_prior, network, job)
    choose_stochastic(network, overrides.stochastic)
    shorten_all_rows(network)
    needs_training = overrides.train_prior is None and len(job.parts.prior) > 0 and recipe.prior.epochs > 0
    needs_raw_inputs = recipe.fit is not None or (needs_training and recipe.prior.augment is not None)
    cut = None
    if not needs_raw_inputs:
        whole, before = network, snapshot(network, is_ours=True)
        job, cut, network = _without_backbone(job, network)
        # It has run on the bound's examples, and no later check sees a front that is cut off.
        if names := module_differences(whole, before):
            raise Refused(
                f"Running the model in eval mode changes {', '.join(names[:8])}, so it would learn from the bound's "
                "examples for free. Keep forward() free of side effects in eval mode."
            )
    if needs_training:
        title, saved = job.progress_title("Training the prior"), job.stage_checkpoint("prior")
        train_prior(network, job.parts.prior, recipe.prior, job.stream / "prior", title, loss=loss, checkpoint=saved)
        shorten_all_rows(network)
        broadcast_weights(network)
    if job.checkpoint is not None:
        job.checkpoint.flush()
    return job, cut, network


def _trained_by(trainer: PriorTrainer, network: Module, job: Job) -> Module:
    device, checkpoint = next(network.parameters()).device, job.stage_checkpoint("own prior")
    if checkpoint is not None and (state := checkpoint.load()) is not None:
        overwrite_tensors(tensors_of(network), state)
    else:
        requires_grad = {name: weight.requires_grad for name, weight in network.named_parameters()}
        with (job.stream / "prior").as_global(device):
            returned = trainer(network.train(), _PriorDataset(job.parts.prior))
        if returned is not None and returned is not network:
            raise TypeError(f"train_prior must train the model it is given, in place, but returned {returned!r:.80}")
        for name, weight in network.named_parameters():
            weight.requires_grad_(requires_grad.get(name, weight.requires_grad)).grad = None
        if checkpoint is not None:
            checkpoint.save(tensors_of(network))
    network = private_copy(network).to(device).eval()  # the trainer may have kept a reference
    broadcast_weights(network)
    return network


class _PriorDataset(Dataset[Any]):
    """The prior's examples and no others, as their collator gets them or else as (input, label) pairs."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Any:
        return self._examples.item(index)


def _without_backbone(job: Job, network: Module) -> tuple[Job, BackboneCut | None, Module]:
    """Run a frozen backbone once on each example, and go on with the head and its features."""
    if not any(weight.requires_grad for weight in network.parameters()):
        return job, None, network
    prior, bound = job.parts.prior, job.parts.bound
    both = replace(bound, indices=torch.cat([prior.indices, bound.indices]))
    if job.test is not None and not bound.layout.admits(job.test.layout):  # its features may have other lengths
        return job, None, network
    cut = cut_backbone(network, bound)
    if cut is None or not cut.fits(both):
        return job, None, network
    features = cut.features(both, job.progress_title("Running the frozen part"))
    parts = Split(features.take(slice(len(prior))), features.take(slice(len(prior), None)))
    test = None if job.test is None else cut.features(job.test)
    return replace(job, parts=parts, test=test), cut, cut.head
