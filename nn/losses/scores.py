"""Reading a model's scores: which are masked or not finite, and how the true class ranks. Classes are the last axis.

The logits of a language model may fill most of the memory, so nothing here makes a copy of them all, except to train.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

# How many scores a piece may hold: within the cache on a CPU, enough to occupy a GPU.
_CPU_PIECE, _GPU_PIECE = 2**19, 2**23
# In a surrogate: the least probability of the true class, and the spread of the scores.
_FLOOR, SHARPNESS = 0.05, 3.0


def not_finite(outputs: Tensor, *, may_mask: bool) -> Tensor:
    """Whether each example has a NaN or an infinity. With `may_mask`, −inf passes if some class is left beside it."""
    outputs = outputs.detach()
    if outputs.ndim == 1:
        return ~outputs.isfinite()
    if outputs.numel() == 0 or not outputs.is_floating_point():
        return outputs.new_zeros(len(outputs), dtype=torch.bool)
    is_finite = outputs.amax(dim=-1).abs() < torch.inf  # a NaN spreads to the maximum
    if not may_mask:
        is_finite &= outputs.amin(dim=-1) > -torch.inf
    return ~(is_finite if is_finite.ndim == 1 else is_finite.flatten(1).all(dim=1))


def may_have(flags: Tensor) -> bool:
    """False only if no flag is set. A device is not asked, as the host would have to wait for it."""
    return flags.device.type != "cpu" or bool(flags.any())


def masks(scores: Tensor) -> Tensor:
    """Which classes the model rules out, by −inf or by a number such as −1e4 or −1e9. This guides training alone."""
    scores = scores.detach()
    size = scores.amax(dim=-1).nan_to_num(0.0, 0.0, 0.0).abs().amax()
    return scores <= (-100 * size).clamp_max(-1e3)


def at_label(scores: Tensor, labels: Tensor) -> Tensor:
    return scores.gather(-1, labels.long().unsqueeze(-1)).squeeze(-1)


def misses_top(scores: Tensor, labels: Tensor, k: int = 1) -> Tensor:
    """Whether k other classes score at least as high as the true one. So it holds for any way of breaking ties."""
    scores, index = scores.detach(), labels.long().unsqueeze(-1)
    if k == 1 and scores.is_floating_point():  # quicker than a count
        return scores.scatter(-1, index, -torch.inf).amax(dim=-1) >= at_label(scores, labels)
    return (scores >= scores.gather(-1, index)).sum(dim=-1) > k


def in_pieces(function: Callable[[Tensor, Tensor], Tensor], scores: Tensor, labels: Tensor) -> Tensor:
    """`function(scores, labels)`, with one value for each label, from views so small that it may copy them."""
    most = _CPU_PIECE if scores.device.type == "cpu" else _GPU_PIECE
    if scores.numel() <= most or scores.ndim == 1:
        return function(scores, labels)
    if len(scores) == 1:
        return in_pieces(function, scores[0], labels[0]).unsqueeze(0)
    rows = max(1, most // scores[0].numel())
    pieces = zip(scores.split(rows), labels.split(rows), strict=True)  # type: ignore[no-untyped-call]
    return torch.cat([in_pieces(function, *piece) for piece in pieces])


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def as_logits(scores: Tensor) -> Tensor:
    """The logarithms of scores that are probabilities, as after a softmax, and any other scores as they are."""
    fixed = scores.detach()
    is_distribution = (fixed.amin() >= 0) & ((fixed.sum(dim=-1) - 1).abs().amax() < 1e-4)
    return torch.where(is_distribution, scores.clamp_min(1e-30).log(), scores)


def cross_entropy(scores: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
    """The mean over a batch, with the smoothing spread over the classes that are not masked."""
    masked = masks(scores)
    if not may_have(masked):
        return F.cross_entropy(scores, labels.long(), label_smoothing=label_smoothing)
    surprise = -at_least_float32(scores).masked_fill(masked, -1e30).log_softmax(dim=-1).masked_fill(masked, 0)
    smoothed = surprise.sum(dim=-1) / (~masked).sum(dim=-1).clamp_min(1)
    return ((1 - label_smoothing) * at_label(surprise, labels) + label_smoothing * smoothed).mean()


def standardised(scores: Tensor) -> Tensor:
    """Scores of a fixed spread over the batch, in which masked classes have no part and stay masked.

    An error ignores the size of the scores, and so must its surrogate. Otherwise a posterior would spend its KL on
    making them large, or find that too dear and learn nothing.
    """
    masked = masks(scores)
    counts = (~masked).sum(dim=-1, keepdim=True)  # at least 1, as the top score is never a mask
    mean = scores.masked_fill(masked, 0).sum(dim=-1, keepdim=True) / counts
    centred = (scores - mean).masked_fill(masked, 0)
    spread: Tensor = torch.linalg.vector_norm(centred) / (SHARPNESS * counts.sum().sqrt())
    return (centred / spread.clamp_min(1e-15)).masked_fill(masked, -1e30)


def root_mean_square(values: Tensor) -> Tensor:
    return values.square().mean().clamp_min(1e-30).sqrt()


def capped_surprise(probability: Tensor) -> Tensor:
    """The cross-entropy of this probability of the truth, capped smoothly and scaled to [0, 1]."""
    return (torch.log(_FLOOR + (1 - _FLOOR) * probability) / math.log(_FLOOR)).clamp(0, 1)


def without_broken(outputs: Tensor, broken: Tensor) -> Tensor:
    """Zeros for the outputs of `broken` examples, whose NaNs would reach a mean over the batch, or a gradient."""
    if not (outputs.requires_grad or may_have(broken)):  # the copy is spared only where nothing is trained
        return outputs
    return outputs.masked_fill(broken.reshape(*broken.shape, *[1] * (outputs.ndim - broken.ndim)), 0)
