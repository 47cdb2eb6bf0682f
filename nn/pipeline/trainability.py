"""What training will descend, and whether the model can learn from it. This is settled before any training."""

import warnings
from dataclasses import replace

import torch
from torch.nn import Module

from ..data.calling import run_model
from ..data.examples import Examples, Split
from ..losses.base import BoundedLoss
from ..losses.binary import one_logit
from ..losses.classes import ZERO_ONE
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from ..training.trial_step import last_operation, require_no_recomputation, try_training
from .job import Recipe, UserOverrides

_NO_GRADIENT = "loss has no gradient and the labels are not classes"
_SURROGATE = "a surrogate with nn.losses.custom"


def plan_training(
    trial: Module,
    sampler: Sampler,
    parts: Split,
    recipe: Recipe,
    overrides: UserOverrides,
    stream: Stream,
    has_posterior: bool,
) -> tuple[BoundedLoss, Recipe]:
    """The loss to train for, and the recipe without a stage that has nothing to descend. `trial` may be spoilt."""
    trains_prior = len(parts.prior) > 0 and recipe.prior.epochs > 0 and overrides.train_prior is None
    trains_posterior = has_posterior and recipe.posterior.epochs > 0 and overrides.prior is None
    loss: BoundedLoss | None = overrides.loss
    if not _has_gradient(overrides.loss, sampler, parts.bound, stream):
        loss = _stand_in(trial, sampler, parts.bound, overrides)
    if loss is None:
        if trains_prior:
            raise ValueError(f"{_NO_GRADIENT}, so give train_prior, or epochs=0, or {_SURROGATE}")
        if trains_posterior and not len(parts.prior):
            warnings.warn(f"The {_NO_GRADIENT}, so nothing is trained. To train, give {_SURROGATE}.", stacklevel=2)
        posterior, compression = replace(recipe.posterior, epochs=0), replace(recipe.compression, epochs=0)
        return overrides.loss, replace(recipe, posterior=posterior, compression=compression)
    if recipe.fit is None:  # a recipe's own fit need not take gradients of the model
        try_training(trial, parts.bound, loss, stream / "trial step", prior=trains_prior, posterior=trains_posterior)
        if trains_posterior and not len(parts.prior):  # around a learnt prior the weights hardly move
            require_no_recomputation(trial, parts.bound, stream / "trial step")
    return loss, recipe


def _has_gradient(loss: BoundedLoss, sampler: Sampler, examples: Examples, stream: Stream) -> bool:
    if not loss.is_users:
        return True
    x, y = examples.draw(examples.capped(2), stream.generator()).load(sampler.device)
    outputs = sampler(x, stream.generator(sampler.device)).clone()
    return outputs.is_floating_point() and loss.surrogate_losses(outputs.requires_grad_(), y).requires_grad


def _stand_in(trial: Module, sampler: Sampler, examples: Examples, overrides: UserOverrides) -> BoundedLoss | None:
    """The 0-1 loss stands in for one that has no gradient, if the labels are classes."""
    try:
        ZERO_ONE.checked("data", examples, sampler.output_shape)
    except ValueError:
        return None
    if sampler.output_shape.numel() > 1:  # whole numbers of another type may be the targets of a regression
        return ZERO_ONE if examples.y.dtype == torch.int64 else None
    if overrides.train_prior is not None or overrides.prior is not None:
        return None  # the user knows better what the one output means
    x, _ = examples.take(slice(1)).load(sampler.device)
    return one_logit(probability=last_operation(run_model(trial, x)) == "Sigmoid")
