"""Losses of a language model. The example is the sequence, and its loss is the mean over its scored tokens.

As in transformers, the labels are not shifted beforehand: the logits at one position are scored on the label at the
next, unless that is −100.
"""

import math
import warnings
from abc import abstractmethod
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from ...numeric.arguments import integer, probability
from ..data.examples import Examples
from ..runtime.devices import in_widest_float
from .base import BoundedLoss, require_labels
from .scores import at_label, at_least_float32, capped_surprise, in_pieces, misses_top, without_broken

PADDING = -100


class TokenLoss(BoundedLoss):
    """A sequence with no scored token has the worst loss, so that leaving tokens out never lowers a bound to 0."""

    label_padding = PADDING

    @abstractmethod
    def token_losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The loss at each position, given the token that follows it."""

    @abstractmethod
    def token_surrogates(self, logits: Tensor, targets: Tensor) -> Tensor:
        """A differentiable stand-in for that, in [0, 1]."""

    def score(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        targets, is_scored = self._targets(outputs, labels)
        losses = in_pieces(self.token_losses, outputs, targets)
        broken = (_not_finite(outputs) & is_scored).any(dim=1)
        return _mean_over(is_scored, losses, self.loss_range[1]).clamp(*self.loss_range), broken

    def checked(self, name: str, examples: Examples, output_shape: torch.Size) -> Examples:
        self._require_logits(output_shape)
        y, vocabulary = examples.y, output_shape[-1]
        if y.ndim != 2 or y.is_floating_point() or y.dtype == torch.bool:
            raise ValueError(
                f"the {self.name} needs integer labels of shape (sequences, tokens), such as the input ids with "
                f"{PADDING} for padding, but those of {name} have shape {tuple(y.shape)} and type {y.dtype}"
            )
        tokens = y.long()
        is_valid = (tokens == PADDING) | ((tokens >= 0) & (tokens < vocabulary))
        require_labels(name, y, is_valid, f"tokens from 0 to {vocabulary - 1}, or {PADDING} where none is scored")
        if empty := int((tokens[:, 1:] == PADDING).all(dim=1).sum()):
            warnings.warn(
                f"{empty} of the {len(y)} sequences of {name} have no token to score after their first, and each "
                f"counts as the worst loss, {self.loss_range[1]:.4g}. Leave them out to bound the loss on the others.",
                stacklevel=2,
            )
        return examples

    def surrogate_losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        targets, is_scored = self._targets(outputs, labels)
        broken = _not_finite(outputs)
        values = _at(is_scored, self.token_surrogates, without_broken(outputs, broken), targets)
        return _mean_over(is_scored, values, 1.0).masked_fill((broken & is_scored).any(dim=1), 1.0)

    def fitting_loss(self, outputs: Tensor, labels: Tensor, label_smoothing: float = 0.0) -> Tensor:
        """The cross-entropy. Smoothing the labels would spoil the probabilities."""
        targets, is_scored = self._targets(outputs, labels)
        surprises = _at(is_scored, lambda logits, y: -_log_probability(logits, y).clamp_min(-1e3), outputs, targets)
        return _mean_over(is_scored, surprises, 0.0)

    def _targets(self, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The token after each position, and whether it is scored. Shifting the logits instead would copy them."""
        self._require_logits(outputs.shape[1:])
        if labels.shape != outputs.shape[:2]:
            raise ValueError(
                f"the {self.name} needs a label for each position of the logits, not shifted, but got logits of shape "
                f"{tuple(outputs.shape)} and labels of shape {tuple(labels.shape)}"
            )
        targets = F.pad(labels.long()[:, 1:], (0, 1), value=PADDING)
        is_scored = targets != PADDING
        return targets.masked_fill(~is_scored, 0), is_scored

    def _require_logits(self, output_shape: torch.Size) -> None:
        if len(output_shape) != 2:
            raise ValueError(
                f"the {self.name} needs logits of shape (sequences, tokens, vocabulary), but the model's output for a "
                f"sequence has shape {tuple(output_shape)}"
            )


class NextTokenError(TokenLoss):
    def __init__(self) -> None:
        super().__init__("next-token error", zero_one=False)

    def token_losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return misses_top(logits, targets)

    def token_surrogates(self, logits: Tensor, targets: Tensor) -> Tensor:
        return capped_surprise(_log_probability(logits, targets).exp())


class SmoothedLogLoss(TokenLoss):
    def __init__(self, vocabulary: int, smoothing: float) -> None:
        name = f"log loss over {vocabulary} tokens, smoothed by {smoothing!r}"
        worst = math.log2(vocabulary) - math.log2(smoothing)
        super().__init__(name, loss_range=(0.0, worst), unit="bits a token", zero_one=False)
        self.vocabulary, self.smoothing = vocabulary, smoothing

    def token_losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        own = in_widest_float(_log_probability(logits, targets)) + math.log1p(-self.smoothing)
        uniform = math.log(self.smoothing) - math.log(self.vocabulary)
        return -own.logaddexp(own.new_full((), uniform)) / math.log(2)

    def token_surrogates(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (self.token_losses(logits, targets) / self.loss_range[1]).clamp(0, 1)

    def _require_logits(self, output_shape: torch.Size) -> None:
        super()._require_logits(output_shape)
        if output_shape[1] != self.vocabulary:
            raise ValueError(
                f"vocabulary is {self.vocabulary}, but the model gives {output_shape[1]} logits at each position; use "
                f"smoothed_log_loss({output_shape[1]})"
            )


def _not_finite(logits: Tensor) -> Tensor:
    """For each position. A logit of −inf only masks its token."""
    return ~logits.detach().amax(dim=-1).isfinite()


def _log_probability(logits: Tensor, targets: Tensor) -> Tensor:
    return at_label(at_least_float32(logits).log_softmax(dim=-1), targets)


def _at(is_scored: Tensor, function: Callable[[Tensor, Tensor], Tensor], logits: Tensor, targets: Tensor) -> Tensor:
    """The function at the scored positions, and 0 elsewhere. What the model makes of padding reaches no gradient."""
    values = function(logits[is_scored], targets[is_scored])
    return values.new_zeros(is_scored.shape).masked_scatter(is_scored, values)


def _mean_over(is_scored: Tensor, losses: Tensor, if_none: float) -> Tensor:
    counts = is_scored.sum(dim=1)
    means = in_widest_float(losses).masked_fill(~is_scored, 0).sum(dim=1) / counts.clamp_min(1)
    return means.masked_fill(counts == 0, if_none)


def next_token_error() -> BoundedLoss:
    """The share of a sequence's scored tokens that a language model does not rank first, given the tokens before.

    The outputs are logits of shape (sequences, tokens, vocabulary). The labels have shape (sequences, tokens), with
    −100 where nothing is scored, and are shifted here, as in transformers. Each sequence is one example, whatever its
    length, and one with no scored token counts as 1. A tie is an error. Training descends the cross-entropy.

    Returns:
        The loss, to be given as `loss=`.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> logits = torch.tensor([0.0, 1.0]).expand(1, 4, 2)  # it always guesses token 1
        >>> nn.losses.next_token_error()(logits, torch.tensor([[0, 1, 0, -100]])).tolist()
        [0.5]
    """
    return NextTokenError()


def smoothed_log_loss(vocabulary: int, smoothing: float = 0.1) -> BoundedLoss:
    """The log loss, in bits a token, of a language model that is mixed with the uniform distribution.

    That mixture gives a token the probability (1 − smoothing)·softmax(logits) + smoothing/vocabulary. A certificate
    is about the mixture, and not about the model's own log loss, which has no upper limit. The outputs and labels are
    as for `next_token_error`. A sequence with no scored token counts as the top of the range.

    Args:
        vocabulary: the number of logits at each position.
        smoothing: the weight of the uniform distribution. Choose it without the bound's examples.

    Returns:
        The loss, to be given as `loss=`. Its range is [0, log₂(vocabulary/smoothing)].

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if `vocabulary` is less than 2, or `smoothing` is not between 0 and 1.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> loss = nn.losses.smoothed_log_loss(8, smoothing=0.5)
        >>> round(loss(torch.zeros(1, 3, 8), torch.tensor([[5, 1, 7]])).item(), 5), loss.loss_range
        (3.0, (0.0, 4.0))
    """
    return SmoothedLogLoss(integer("vocabulary", vocabulary, minimum=2), probability("smoothing", smoothing))
