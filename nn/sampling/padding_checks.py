"""Trial runs that catch a model or a loss for which padding matters.

A batch is padded to its longest example. If that changed an example's loss, the losses would depend on each other, and
the certified predictor would not be the model on one example alone.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from ...derive import Refused
from ..data.examples import Examples
from ..data.inputs import IGNORED, Inputs, parts_of, unpadded
from ..runtime.randomness import CPU
from .trial_runs import equal_up_to_rounding

_PADDING_MATTERS = (
    "The model's output for an example changes when it is padded to the length of a longer one, so its loss would "
    "depend on the rest of its batch. Give the model a mask of the padding, and pad on the right, or give it "
    "position_ids with padding on the left; a model that looks for the last token needs the collator's padding token "
    "as its config.pad_token_id. Or give batch_size=1, which pads nothing."
)


def check_padding(predict: Callable[[Inputs], Any], examples: Examples, device: torch.device) -> bool:
    """Check that `predict`, which gives a tensor or a dict of them, gives padded examples what it gives them alone.

    Return whether the padding reaches the outputs, so that a loss would see it.
    """
    pads_outputs = False
    for trial, padded_rows in _padded_trials(examples):
        outputs = predict(trial.load(device)[0])
        for row in padded_rows:
            alone = predict(trial.take(slice(row, row + 1)).load(device)[0])
            for in_batch, own in zip(parts_of(outputs), parts_of(alone), strict=True):
                if not _holds(in_batch[row], own[0] if own.ndim == in_batch.ndim else own):
                    raise Refused(_PADDING_MATTERS)
                pads_outputs |= in_batch[row].numel() != own.numel()
    return pads_outputs


def check_loss_padding(
    losses: Callable[[Tensor, Tensor], Tensor],
    predict: Callable[[Inputs], Tensor],
    examples: Examples,
    device: torch.device,
) -> None:
    """Check that `losses(outputs, labels)` ignores padded positions.

    Some of the outputs are made up, since the model's own may have no loss at all, which no miscount would change.
    """
    generator = torch.Generator().manual_seed(0)
    for trial, padded_rows in _padded_trials(examples):
        x, y = trial.load(device)
        real = predict(x)
        for row in padded_rows:
            x_alone, y_alone = trial.take(slice(row, row + 1)).load(device)
            shape = predict(x_alone).shape[1:]
            if len(shape) != real.ndim - 1 or (shape == real.shape[1:] and y_alone.shape[1:] == y.shape[1:]):
                continue  # the loss sees no padding
            at_end = _is_at_end(x, y, row, x_alone, y_alone)
            for outputs in _trial_outputs(real[row : row + 1], generator):
                own = outputs[(slice(None), *unpadded(shape, real.shape[1:], at_end))].contiguous()
                in_batch, alone = losses(outputs, y[row : row + 1]), losses(own, y_alone)
                if not equal_up_to_rounding(in_batch, alone, torch.ones(1)):
                    raise Refused(
                        "The loss of an example changes when it is padded, so it would depend on the rest of its "
                        f"batch. Leave out the positions whose label is {IGNORED}, both in a sum and in what you "
                        "divide it by, and pad on the right if the loss shifts the labels. Or give batch_size=1."
                    )


def has_labels_padded_first(examples: Examples) -> bool:
    """Whether padding comes before the labels of tokens. Then a loss that shifts them may count it, and else cannot."""
    for trial, (row, *_) in _padded_trials(examples) if examples.has_ragged_labels else ():
        if _is_at_end(*trial.load(CPU), row, *trial.take(slice(row, row + 1)).load(CPU)):
            return True
    return False


def route_trials(examples: Examples) -> list[Examples]:
    """Groups that show which axes follow the padded length: the shortest example, and it with longer ones."""
    sizes = examples.sizes
    shortest = int(sizes.sum(dim=1).argmin())
    # In each part, about four times as long: a stride could hide less, and more would only cost time.
    distance = (sizes - 4 * sizes[shortest]).abs().double()
    longer = distance.masked_fill(sizes <= sizes[shortest], torch.inf).argmin(dim=0)
    return [examples.take(torch.tensor(sorted(rows))) for rows in ({shortest}, {shortest, *longer.tolist()})]


def _padded_trials(examples: Examples) -> Iterator[tuple[Examples, list[int]]]:
    """Batches, and their rows that are padded. For each ragged part: its shortest, its median and its longest."""
    if not examples.is_ragged or examples.batch_size == 1:
        return
    seen: set[tuple[int, int]] = set()
    for sizes in examples.sizes.T:
        order = sizes.argsort(stable=True).tolist()
        shortest, median, longest = order[0], order[len(order) // 2], order[-1]
        if sizes[shortest] == sizes[longest] or (shortest, longest) in seen:
            continue
        seen.add((shortest, longest))
        padded = [shortest, median] if sizes[shortest] < sizes[median] < sizes[longest] else [shortest]
        padded = padded[: examples.capped(3) - 1]
        yield examples.take(torch.tensor([*padded, longest])), list(range(len(padded)))


def _holds(padded: Tensor, own: Tensor) -> bool:
    """Whether `own` is at one end of `padded`. The rest belongs to padding, and may be anything."""
    if padded.ndim != own.ndim or any(room < size for room, size in zip(padded.shape, own.shape, strict=True)):
        return False
    return any(equal_up_to_rounding(padded[unpadded(own.shape, padded.shape, end)], own, own) for end in (False, True))


def _is_at_end(x: Inputs, y: Tensor, row: int, x_alone: Inputs, y_alone: Tensor) -> bool:
    """Whether the padding is on the left."""
    pairs = zip([*parts_of(x), y], [*parts_of(x_alone), y_alone], strict=True)
    return not all(torch.equal(part[row][unpadded(own.shape[1:], part.shape[1:])], own[0]) for part, own in pairs)


def _trial_outputs(real: Tensor, generator: torch.Generator) -> Iterator[Tensor]:
    """The real outputs, and ones in (0, 1), which pass for scores and for probabilities."""
    yield real
    if real.is_floating_point():
        yield torch.rand(real.shape, generator=generator).to(real)
