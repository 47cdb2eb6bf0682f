"""The experiment of Harutyunyan et al. 2021, two classes of images at several n, with a much cheaper network."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Conv2d, Flatten, Linear, MaxPool2d, Module, ReLU, Sequential
from torch.nn.functional import cross_entropy

from .. import datasets
from ..runtime.devices import choose_device, placed, to_device
from ..runtime.randomness import CPU, Stream
from .estimates import Estimate
from .trainings import estimate, require_sizes

__all__ = ["joined", "published", "run"]

# Their f-CMI bound on the expected gap for MNIST 4 against 9, by n.
_PUBLISHED = {75: 0.243, 250: 0.107, 1000: 0.047, 4000: 0.026}
_SIZES_FOR_DIGITS = (15, 40, 120)
_BATCH = 64
_LEARNER = "small_cnn 1"  # its name in a store: count up when its results change


def small_cnn(x: Tensor, y: Tensor, seed: int, device: torch.device = CPU) -> Module:
    """Adam on one convolution and two dense layers.

    The seed is ignored. With one start and one order of batches, predictions vary with the data alone, and the plug-in
    estimate has less noise to mistake for information.
    """
    side = x.shape[-1]
    kernel, stride = max(3, side // 4), max(1, side // 9)
    features = 16 * (((side - kernel) // stride + 1) // 2) ** 2
    steps = math.ceil(8 * math.sqrt(len(y)))
    with Stream(0).as_global():
        model = Sequential(
            Conv2d(1, 16, kernel, stride), MaxPool2d(2), ReLU(), Flatten(), Linear(features, 32), ReLU(), Linear(32, 2)
        )
        order = torch.cat([torch.randperm(len(y)) for _ in range(math.ceil(steps * _BATCH / len(y)))])
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]  # twice as fast on a CPU
    model, x, y = placed(model, device), to_device(x, device), to_device(y, device)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=steps)
    for batch in torch.split(to_device(order, device), _BATCH)[:steps]:
        optimiser.zero_grad()
        cross_entropy(model(x[batch]), y[batch]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return model


def published(dataset: str, classes: Sequence[int]) -> Mapping[int, float]:
    return _PUBLISHED if dataset == "mnist" and sorted(classes) == [4, 9] else {}


def run(
    dataset: str,
    classes: Sequence[int],
    sizes: Sequence[int] | None,
    *,
    data_dir: str | os.PathLike[str] | None,
    supersamples: int,
    trainings: int,
    seed: int,
    store: str | os.PathLike[str] | None,
    device: str | None = None,
) -> list[Estimate]:
    if len(set(classes)) != 2 or not set(classes) <= set(range(10)):
        raise ValueError(f"classes must be two different numbers from 0 to 9, got {tuple(classes)}")
    learner = partial(small_cnn, device=choose_device(device))
    (x, y), _ = datasets.load(dataset, data_dir=data_dir)
    kept = torch.isin(y, torch.tensor(classes))
    data = x[kept], (y[kept] == max(classes)).long()
    sizes = sorted(set(sizes or (_SIZES_FOR_DIGITS if dataset == "digits" else _PUBLISHED)))
    for n in sizes:
        require_sizes(int(kept.sum()), n, supersamples, trainings)
    return [
        estimate(
            learner,
            data,
            n,
            supersamples=supersamples,
            trainings=trainings,
            seed=seed,
            store=store,
            name=_LEARNER,
            progress=True,
        )
        for n in sizes
    ]


@contextmanager
def joined() -> Iterator[int]:
    """Join the other processes of torchrun, if there are any, and give this one's rank."""
    if os.environ.get("WORLD_SIZE", "1") == "1":
        yield 0
        return
    dist.init_process_group("gloo")
    try:
        yield dist.get_rank()
    finally:
        dist.destroy_process_group()
