"""Outputs that make a certificate true but useless, which must not happen in silence.

Those with a NaN or an infinity count as the worst loss. Probabilities that are taken for logits all say yes.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import torch
from torch import Tensor

from ...catalog import Certificate
from ..losses.base import BoundedLoss
from ..losses.binary import Decisions
from ..losses.classes import as_decisions
from ..runtime.devices import in_widest_float
from ..runtime.processes import Shard

DETAIL = "non_finite_outputs"
_ENOUGH = 20  # outputs, for their range to say what kind they are


class NonFiniteCount:
    """How many of the outputs that were scored are not finite. The count stays on its device until it is reported."""

    def __init__(self) -> None:
        self._broken: Tensor | None = None
        self._scored = 0
        self._decisions: Decisions | None = None
        self._ends: Tensor | None = None  # minus the least, and the greatest, of the outputs that met a threshold

    def add(self, loss: BoundedLoss, outputs: Tensor, broken: Tensor) -> None:
        self._broken = broken.sum() if self._broken is None else self._broken + broken.sum()
        self._scored += len(broken)
        if decisions := as_decisions(loss, outputs):
            values = in_widest_float(outputs.detach()).nan_to_num(0.5, 0.5, -1.0)
            ends = torch.stack([-values.amin(), values.amax()])
            self._decisions, self._ends = decisions, ends if self._ends is None else self._ends.maximum(ends)

    def warn(self, loss: BoundedLoss, shard: Shard) -> str | None:
        """Warn if there were any among the processes of `shard`, and say how many."""
        if self._decisions and self._ends is not None and self._scored >= _ENOUGH:
            minus_lowest, highest = self._ends.cpu().tolist()
            if doubt := self._decisions.doubt(-minus_lowest, highest):
                warnings.warn(doubt, stacklevel=3)
        local = [0 if self._broken is None else int(self._broken), self._scored]
        broken, scored = shard.gather(torch.tensor(local, dtype=torch.float64)).sum(dim=0).long().tolist()
        if not broken:
            return None
        advice = "Look for an overflow, a division by zero, or a mask that leaves no class."
        if loss.is_users:
            advice += " If −inf only masks a class, say so with nn.losses.custom(loss, name, logits=True)."
        warnings.warn(
            f"{broken} of the {scored} outputs that were scored are not finite, and each counts as the worst loss, "
            f"{loss.loss_range[1]:.4g}. {advice}",
            stacklevel=3,
        )
        return f"{broken} of {scored}"

    def reported(self, certificate: Certificate, loss: BoundedLoss) -> Certificate:
        """The certificate with this count among its details, in place of an earlier one. Every process must call it."""
        device = torch.device("cpu") if self._broken is None else self._broken.device
        details = {name: x for name, x in certificate.details.items() if name != DETAIL}
        if found := self.warn(loss, Shard.current(device)):
            details[DETAIL] = found
        return replace(certificate, details=details)


_COUNT: ContextVar[NonFiniteCount | None] = ContextVar("count of non-finite outputs", default=None)


@contextmanager
def counting_non_finite() -> Iterator[NonFiniteCount]:
    """Count over every call of `example_losses` inside."""
    count = NonFiniteCount()
    token = _COUNT.set(count)
    try:
        yield count
    finally:
        _COUNT.reset(token)


def note_non_finite(loss: BoundedLoss, outputs: Tensor, broken: Tensor) -> None:
    if (count := _COUNT.get()) is not None:
        count.add(loss, outputs, broken)
