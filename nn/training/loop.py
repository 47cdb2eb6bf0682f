"""The loop that trains priors and posteriors: one cycle of the learning rate, resumable after any epoch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from ..runtime.progress import track
from ..runtime.randomness import Stream


class StageCheckpoint(Protocol):
    """Where one stage of training keeps its state between epochs."""

    def load(self) -> Mapping[str, Tensor] | None: ...

    def save(self, state: Mapping[str, Tensor]) -> None: ...


def train_epochs(
    module: Module,
    optimisers: Sequence[Optimizer],
    backward: Callable[[Any, Tensor], None],
    batches: Callable[[torch.Generator], Iterable[tuple[Any, Tensor]]],
    *,
    epochs: int,
    steps_per_epoch: int,
    stream: Stream,
    stage: str | None,
    checkpoint: StageCheckpoint | None,
    rise: float = 0.2,
    before_step: Callable[[int], None] | None = None,
) -> None:
    """Train `module` in place. `batches(shuffle)` gives one epoch, and `backward(x, y)` the gradients of one batch.

    Each epoch has random streams of its own, so a run that resumes from `checkpoint` ends with the very same weights.
    `before_step` is told how many steps have gone before, for schedules other than the learning rate's.
    """
    device = next(module.parameters()).device
    saved = None if checkpoint is None else checkpoint.load()
    done = 0 if saved is None else _restore(saved, module, optimisers)
    peaks = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]

    for epoch in track(range(done, epochs), epochs - done, stage):
        epoch_stream = stream / f"epoch {epoch}"
        with epoch_stream.as_global(device):
            for step, (x, y) in enumerate(batches((epoch_stream / "order").generator()), epoch * steps_per_epoch):
                for group, peak in peaks:
                    group["lr"] = peak * one_cycle(step, epochs * steps_per_epoch, rise)
                if before_step is not None:
                    before_step(step)
                backward(x, y)
                for optimiser in optimisers:
                    optimiser.step()
                    optimiser.zero_grad()
        if checkpoint is not None:
            checkpoint.save(_snapshot(epoch + 1, module, optimisers))


def zero_non_finite_gradients(module: Module) -> None:
    """One batch or draw that overflows should not end the run."""
    for weight in module.parameters():
        if weight.grad is not None:
            weight.grad.nan_to_num_(0.0, 0.0, 0.0)


def one_cycle(step: int, steps: int, rise: float = 0.2) -> float:
    """The learning rate as a share of its peak: up for the share `rise` of the steps, then down to zero."""
    elapsed = (step + 0.5) / steps
    return max(0.0, min(elapsed / rise, (1 - elapsed) / (1 - rise)))


def _trained_tensors(module: Module) -> dict[str, Tensor]:
    trained = ((name, weight) for name, weight in module.named_parameters() if weight.requires_grad)
    return {f"module/{name}": tensor for name, tensor in chain(trained, module.named_buffers())}


def _snapshot(epochs: int, module: Module, optimisers: Sequence[Optimizer]) -> dict[str, Tensor]:
    state = {"epochs": torch.tensor(epochs)} | _trained_tensors(module)
    for index, optimiser in enumerate(optimisers):
        for slot, moments in optimiser.state_dict()["state"].items():
            state |= {f"optimiser {index}/{slot}/{name}": moment for name, moment in moments.items()}
    return {name: value.detach().cpu().clone(memory_format=torch.contiguous_format) for name, value in state.items()}


@torch.no_grad()
def _restore(state: Mapping[str, Tensor], module: Module, optimisers: Sequence[Optimizer]) -> int:
    """Undo `_snapshot`, and give the number of epochs that it had behind it."""
    for name, tensor in _trained_tensors(module).items():
        tensor.copy_(state[name])
    for index, optimiser in enumerate(optimisers):
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            if key.startswith(f"optimiser {index}/"):
                _, slot, name = key.split("/")
                # Fused optimisers walk through memory, so a moment needs the layout of its weight.
                layout = weights[int(slot)] if value.ndim else value
                moments.setdefault(int(slot), {})[name] = torch.empty_like(layout).copy_(value)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return int(state["epochs"])
