"""Trials that catch a next-token loss that is small for a wrong reason: the model sees the token, or it is padding."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from ...derive import Refused
from ..data.examples import Examples
from ..data.inputs import IGNORED, Inputs, map_inputs, parts_of
from ..sampling.trial_runs import clone_inputs, equal_up_to_rounding

_TRIAL_EXAMPLES = 8


def check_tokens(
    name: str, predict: Callable[[Inputs], Tensor], examples: Examples, device: torch.device, **tolerance: float
) -> None:
    """Check a model that is scored on the next token. Every call of `predict` must use the same weights."""
    trials = [examples.take(slice(row, row + 1)).load(device) for row in range(min(len(examples), _TRIAL_EXAMPLES))]
    if any(_scores_padding(x, y) for x, y in trials):
        warnings.warn(
            f"The labels of {name} score positions that attention_mask marks as padding. Those are easy to predict, so "
            f"the certificate would say little about the text. Give them the label {IGNORED}.",
            stacklevel=2,
        )
    for x, y in trials:
        scored = (y[0, 1:].cpu() != IGNORED).nonzero().flatten() + 1
        if len(scored) and any(_holds_labels(part, y) for part in parts_of(x)):
            _refuse_look_ahead(predict, x, y, int(scored[(len(scored) - 1) // 2]), **tolerance)
            return


def _refuse_look_ahead(
    predict: Callable[[Inputs], Tensor], x: Inputs, y: Tensor, position: int, **tolerance: float
) -> None:
    """The logits that are scored on the token at `position` must stay when it and the later ones change."""
    is_later = (y != IGNORED) & (torch.arange(y.shape[1], device=y.device) >= position)

    def altered(part: Tensor) -> Tensor:
        if not _holds_labels(part, y):
            return part.clone()
        return torch.where(is_later, torch.where(part > 0, part - 1, part + 1), part)

    before, after = (predict(inputs)[:, position - 1] for inputs in (clone_inputs(x), map_inputs(altered, x)))
    if not equal_up_to_rounding(before, after, before, **tolerance):
        raise Refused(
            "The model's logits at one position change with the tokens that follow, so it sees what it is to predict. "
            "Give its attention a causal mask, and pad its convolutions on the left alone. For a model that may look "
            "both ways, give a loss of your own with nn.losses.custom."
        )


def _holds_labels(part: Tensor, y: Tensor) -> bool:
    is_tokens = part.shape == y.shape and not part.is_floating_point() and part.dtype != torch.bool
    return is_tokens and bool(((part == y) | (y == IGNORED)).all())


def _scores_padding(x: Inputs, y: Tensor) -> bool:
    mask = None if isinstance(x, Tensor) else x.get("attention_mask")
    return mask is not None and mask.shape == y.shape and bool(((mask == 0) & (y != IGNORED))[:, 1:].any())
