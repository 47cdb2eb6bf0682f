"""A predictor whose output for an example cannot depend on the batch, since it runs each example alone."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import pad

from ..data.calling import forward_of, run_model, with_batch_axis
from ..data.inputs import Inputs, count_rows, map_inputs

_MASK = "attention_mask"


class OneAtATime(Module):
    """Takes a batch as `module` does, and gives it the rows in turn. Of a record of outputs it keeps the logits.

    Floating-point inputs are cast to `dtype`. If it `drops_padding`, a row also loses the ends that its attention
    mask leaves out, and outputs for each token get zeros there.
    """

    def __init__(self, module: Module, dtype: torch.dtype | None, drops_padding: bool) -> None:
        super().__init__()
        self.module, self.dtype, self.drops_padding, self.training = module, dtype, drops_padding, False

    def forward(self, x: Any = None, /, **keywords: Tensor) -> Any:
        return _rows_in_turn(self.module, self.module, self.dtype, self.drops_padding, x, **keywords)


def in_its_own_class(predictor: OneAtATime) -> Module:
    """The module itself, with its `forward` replaced, so that it keeps its class and the names of its weights.

    It stays wrapped if it has hooks, which would see the whole batch, or a `forward` that is not its class's own.
    """
    module = predictor.module
    has_hooks = module._forward_hooks or module._forward_pre_hooks
    if has_hooks or "forward" in vars(module) or isinstance(module, torch.jit.ScriptModule | torch.fx.GraphModule):
        return predictor
    own = partial(type(module).forward, module)
    module.forward = partial(_rows_in_turn, module, own, predictor.dtype, predictor.drops_padding)
    return module


def _rows_in_turn(
    module: Module,
    forward: Callable[..., Any],
    dtype: torch.dtype | None,
    drops_padding: bool,
    x: Any = None,
    /,
    **keywords: Tensor,
) -> Any:
    if keywords:
        x = keywords if x is None else {forward_of(module).named[0]: x, **keywords}
    record: type | None = None

    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal record
        outputs = forward(*args, **kwargs)
        record = type(outputs) if isinstance(outputs, Mapping) else None
        return outputs

    x = map_inputs(lambda part: part.to(dtype=dtype) if part.is_floating_point() else part, x)
    joined = row_by_row(lambda row: run_model(module, row, call), x, drops_padding)
    return joined if record is None else record(logits=joined)


def row_by_row(predict: Callable[[Inputs], Tensor], x: Inputs, drops_padding: bool) -> Tensor:
    """The outputs of `predict` for each row as a batch of its own."""
    scores = []
    for index in range(max(1, count_rows(x))):  # an empty batch is passed on as it is
        row, ends = _row(x, index, drops_padding)
        logits = with_batch_axis(predict(row), count_rows(row))
        scores.append(pad(logits, (0, 0, *ends)) if logits.ndim == 3 and any(ends) else logits)
    return torch.cat(scores) if len(scores) > 1 else scores[0]


def _row(x: Inputs, index: int, drops_padding: bool) -> tuple[Inputs, tuple[int, int]]:
    """One example as a batch of its own, and how many positions it has lost at each end."""
    row = map_inputs(lambda part: part[index : index + 1], x)
    if not drops_padding or isinstance(row, Tensor) or _MASK not in row or not row[_MASK].any():
        return row, (0, 0)
    real, width = row[_MASK].nonzero()[:, 1], row[_MASK].shape[1]
    start, stop = int(real.min()), int(real.max()) + 1
    unpadded = map_inputs(lambda part: part[:, start:stop] if part.shape[1:2] == (width,) else part, row)
    return unpadded, (start, width - stop)
