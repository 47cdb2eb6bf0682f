"""Priors: an ordinary network trained on the prior's data alone, and Gaussian noise around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim import Optimizer

from ..data.calling import run_model, with_batch_axis
from ..data.examples import Examples
from ..laws.gaussian import Gaussian, stochastic_parameters
from ..losses.base import LossFunction
from ..losses.own import as_loss
from ..runtime.randomness import Stream
from .loop import StageCheckpoint, train_epochs
from .muon import Muon
from .run_identity import stored_as


@stored_as(
    "PriorTraining",
    "epochs",
    "batch_size",
    "learning_rate",
    "muon_learning_rate",
    "weight_decay",
    "label_smoothing",
    "augment",
    "bfloat16",
)
@dataclass(frozen=True)
class PriorTraining:
    """One cycle of AdamW on the smoothed cross-entropy, with Muon on the inner kernels if it has a learning rate."""

    epochs: int = 30
    batch_size: int = 64
    learning_rate: float = 5e-3
    muon_learning_rate: float | None = None
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    augment: Callable[[Tensor], Tensor] | None = None
    bfloat16: bool = False  # where the hardware has it


def train_prior(
    model: Module,
    examples: Examples,
    settings: PriorTraining,
    stream: Stream,
    stage: str | None,
    *,
    loss: LossFunction | None = None,
    checkpoint: StageCheckpoint | None = None,
) -> None:
    """Train `model` in place. Whatever it fits, BatchNorm statistics included, it fits to `examples`."""
    weights = list(stochastic_parameters(model).values())
    device = weights[0].device
    reduced = settings.bfloat16 and _has_bfloat16(device)

    def backward(x: Any, y: Tensor) -> None:
        inputs = x if settings.augment is None else settings.augment(x)
        with torch.autocast(device.type, torch.bfloat16, enabled=reduced):
            outputs = with_batch_axis(run_model(model, inputs), len(y))
            value = as_loss(loss).fitting_loss(outputs, y, settings.label_smoothing)
        value.mean().backward()  # type: ignore[no-untyped-call]
        for weight in weights:
            if weight.grad is not None and weight.grad.is_sparse:  # as an embedding may ask, but AdamW cannot take
                weight.grad = weight.grad.to_dense()

    model.train()
    if examples.batch_size is not None and len(examples) < 2 * examples.count_batches(settings.batch_size):
        for layer in model.modules():
            if isinstance(layer, _BatchNorm):  # a batch of one has no statistics, so the layer keeps those that it has
                layer.eval()
    train_epochs(
        model,
        _optimisers(weights, settings),
        backward,
        lambda shuffle: examples.batches(settings.batch_size, device, shuffle),
        epochs=settings.epochs,
        steps_per_epoch=examples.count_batches(settings.batch_size),
        stream=stream,
        stage=stage,
        checkpoint=checkpoint,
    )
    model.eval()
    if not all(weight.isfinite().all() for weight in weights):
        raise ValueError(
            "training the prior diverged to non-finite weights; scale the inputs to about unit size, and look for "
            "examples on which the model's output is not finite"
        )


def _optimisers(weights: Sequence[Tensor], settings: PriorTraining) -> list[Optimizer]:
    def is_for_muon(weight: Tensor) -> bool:
        return settings.muon_learning_rate is not None and weight.ndim > 2 and weight.shape[1] > 1

    kernels, rest = [w for w in weights if is_for_muon(w)], [w for w in weights if not is_for_muon(w)]
    groups = [
        {"params": [weight for weight in rest if weight.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [weight for weight in rest if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, lr=settings.learning_rate, betas=(0.9, 0.99), fused=True)
    return [adam, Muon(kernels, settings.muon_learning_rate)] if settings.muon_learning_rate and kernels else [adam]


def prior_around(model: Module, scale: float) -> Gaussian:
    """Noise of `scale` times the root mean square of each unit's weights, so one scale suits every layer."""
    return Gaussian(model, {name: scale * unit_rms(weight) for name, weight in stochastic_parameters(model).items()})


def unit_rms(weight: Tensor) -> Tensor:
    """One size for each row of a matrix or kernel, and one for the whole of a bias."""
    axes = tuple(range(1, weight.ndim)) or None
    rms = weight.detach().square().mean(dim=axes, keepdim=True).sqrt()
    return torch.where(rms > 0, rms, 0.1)  # weights that start at zero need room to move as well


def _has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())
