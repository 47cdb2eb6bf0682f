"""Applying a loss: one value an example, scaled to [0, 1], in float64 where the device has it."""

from functools import partial

import torch
from torch import Tensor

from ...derive import Refused
from ..data.examples import Examples
from ..data.inputs import Inputs
from ..losses.base import LossFunction as LossFunction
from ..losses.classes import ZERO_ONE, class_surrogate
from ..losses.classes import count_classes as count_classes
from ..losses.own import as_loss
from ..losses.own import require_unit_range as require_unit_range
from ..runtime.precision import full_float32
from ..runtime.randomness import Stream
from ..sampling.padding_checks import check_loss_padding
from ..sampling.sampler import Sampler
from ..sampling.trial_runs import equal_up_to_rounding
from .non_finite import note_non_finite
from .token_checks import check_tokens

zero_one, surrogate = ZERO_ONE, class_surrogate  # a pickle may name them here


def example_losses(loss: LossFunction, outputs: Tensor, labels: Tensor) -> Tensor:
    """The scaled loss of each example, which is 1 wherever an output is not finite."""
    loss = as_loss(loss)
    with full_float32(outputs.device):  # a loss may hold a product of its own, as with a matrix of costs
        values, broken = loss.score(outputs, labels)
    note_non_finite(loss, outputs, broken)
    scaled = loss.scaled(values)
    return scaled.masked_fill(broken.to(scaled.device), 1.0)


def validate_for_loss(
    loss: LossFunction | None, sampler: Sampler, examples: Examples, name: str, stream: Stream
) -> Examples:
    """The examples, once their labels suit the loss, and once a trial batch does if it is the user's."""
    loss = as_loss(loss)
    examples = loss.checked(name, examples, sampler.output_shape)
    if loss.is_users:
        x, y = examples.draw(examples.capped(8), stream.generator()).load(sampler.device)
        require_separable(loss, sampler(x, (stream / "weights").generator(sampler.device)), y)
    if loss.label_padding is not None:

        def under_one_draw(x: Inputs) -> Tensor:
            return sampler.shared(sampler.features(x), (stream / "tokens").generator(sampler.device))

        check_tokens(name, under_one_draw, examples, sampler.device)
    predict = partial(sampler, generator=(stream / "padding").generator(sampler.device))
    check_loss_padding(partial(example_losses, loss), predict, examples, sampler.device)
    return examples


def require_separable(loss: LossFunction, outputs: Tensor, labels: Tensor) -> None:
    """Terms are independent only if the loss of one example ignores the others."""
    rows = [slice(row, row + 1) for row in range(len(outputs))]
    alone = [example_losses(loss, outputs[row].clone(), labels[row].clone()) for row in rows]  # it may write to them
    together = example_losses(loss, outputs, labels)
    require_unit_range(float(together.min()), float(together.max()))
    if not equal_up_to_rounding(together, torch.cat(alone), together):
        raise Refused(
            "The loss of one example depends on the rest of its batch, or changes from call to call. Compute each "
            "value from that example's output and label alone."
        )
