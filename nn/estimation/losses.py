"""Losses in [0, 1], one value an example, in float64 where the device has it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ...derive import Refused
from ..data.examples import Examples, with_class_labels
from ..runtime.devices import in_widest_float
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from ..sampling.trial_runs import equal_up_to_rounding

LossFunction = Callable[[Tensor, Tensor], Tensor]

# In the surrogate: the least probability of the true class, and the spread of the scores.
_FLOOR, _SHARPNESS = 0.05, 3.0


def zero_one(outputs: Tensor, labels: Tensor) -> Tensor:
    """1 unless the true class alone has the top score. A tie is an error, so the loss holds for any tie-break."""
    true_score = outputs.gather(1, labels.unsqueeze(1))
    return in_widest_float((outputs >= true_score).sum(dim=1) != 1)


def surrogate(outputs: Tensor, labels: Tensor) -> Tensor:
    """A smooth stand-in for the 0-1 loss, for training only: a cross-entropy that is capped and scaled to [0, 1].

    Like the 0-1 loss it ignores the size of the scores, which are standardised over the batch. Otherwise a posterior
    would spend its KL on making them large, or find that too dear and learn nothing.
    """
    centred = in_widest_float(outputs) - in_widest_float(outputs).mean(dim=1, keepdim=True)
    scores = _SHARPNESS * centred / centred.square().mean().clamp_min(1e-30).sqrt()
    probability = scores.softmax(dim=1).gather(1, labels.long().unsqueeze(1)).squeeze(1)
    return (torch.log(_FLOOR + (1 - _FLOOR) * probability) / math.log(_FLOOR)).clamp(0, 1)


def example_losses(loss: LossFunction, outputs: Tensor, labels: Tensor) -> Tensor:
    """The loss of each example, which is 1 wherever an output is not finite."""
    finite = outputs.isfinite()
    values = loss(torch.where(finite, outputs, 0), labels)
    if not isinstance(values, Tensor) or values.shape != (len(outputs),):
        got = f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else type(values).__name__
        raise ValueError(
            f"loss must return a tensor with one value an example, of shape ({len(outputs)},), got {got}; "
            'use reduction="none"'
        )
    return torch.where(finite.reshape(len(outputs), -1).all(dim=1), in_widest_float(values), 1.0)


def require_loss(loss: object) -> None:
    if loss is not None and not callable(loss):
        raise TypeError(f"loss must be a function of (outputs, labels), or None for classification, got {loss!r}")


def validate_for_loss(
    loss: LossFunction | None, sampler: Sampler, examples: Examples, name: str, stream: Stream
) -> Examples:
    """The examples, once their labels suit the 0-1 loss, or once a trial batch suits the user's `loss`."""
    if loss is None:
        return with_class_labels(name, examples, count_classes(sampler.output_shape))
    x, y = examples.draw(8, stream.generator()).load(sampler.device)
    require_separable(loss, sampler(x, (stream / "weights").generator(sampler.device)), y)
    return examples


def require_unit_range(lowest: float, highest: float) -> None:
    if not 0 <= lowest <= highest <= 1:
        raise Refused(
            f"The bound needs a loss in [0, 1], but loss gave values from {lowest:.6g} to {highest:.6g}. Clamp or "
            "rescale it; the result is then about that bounded loss."
        )


def require_separable(loss: LossFunction, outputs: Tensor, labels: Tensor) -> None:
    """Terms are independent only if the loss of one example ignores the others."""
    together = example_losses(loss, outputs, labels)
    require_unit_range(float(together.min()), float(together.max()))
    alone = [example_losses(loss, outputs[row : row + 1], labels[row : row + 1]) for row in range(len(outputs))]
    if not equal_up_to_rounding(together, torch.cat(alone), together):
        raise Refused(
            "The loss of one example depends on the rest of its batch, or changes from call to call. Compute each "
            "value from that example's output and label alone."
        )


def count_classes(output_shape: torch.Size) -> int:
    if len(output_shape) != 1 or output_shape[0] < 2:
        raise ValueError(
            f"the 0-1 loss needs a model with one score for each of two or more classes, but its output for an "
            f"example has shape {tuple(output_shape)}"
        )
    return output_shape[0]
