"""Where the work is done, and in which precision it is added up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import Module

from .precision import full_float32
from .tensor_files import tensors_of

M = TypeVar("M", bound=Module)

_MOST_MPS_CHANNELS = 65_536  # of a convolution, before macOS 15.1


def choose_device(device: str | torch.device | None) -> torch.device:
    """The given device, or else CUDA, or else the CPU. Under torchrun each process takes a GPU of its own.

    MPS is used only on request, as it has no float64 and several of its kernels have given wrong results silently.
    """
    available = {"cuda": torch.cuda.is_available(), "cpu": True, "mps": torch.backends.mps.is_available()}
    kinds = [kind for kind, present in available.items() if present]
    if device is None:
        device = kinds[0]
    try:
        chosen = torch.device(device) if isinstance(device, str | torch.device) else None
    except RuntimeError:
        chosen = None
    if chosen is None or chosen.type not in kinds:
        raise ValueError(f"device must be one that this machine has ({', '.join(kinds)}), got {device!r}")
    if chosen.type != "cuda":
        return chosen
    count = torch.cuda.device_count()
    if chosen.index is None and "LOCAL_RANK" in os.environ:
        chosen = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % count)
        torch.cuda.set_device(chosen)  # NCCL, pinned memory and the user's own .cuda() all take the current one
    if (chosen.index or 0) >= count:
        raise ValueError(f"device must be one of this machine's {count} CUDA devices, got {device!r}")
    return chosen


def placed(model: M, device: torch.device) -> M:
    """The model itself, moved to `device` in a form that can be trained there."""
    if device.type != "mps":
        return model.to(device)
    if wide := [name for name, tensor in tensors_of(model).items() if tensor.dtype == torch.float64]:
        raise ValueError(f'MPS has no float64, which is the type of {wide[0]}; call model.float(), or use device="cpu"')
    # In channels_last, the backward pass of BatchNorm fails there or is wrong (pytorch issue 175189).
    moved: M = model.to(device, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return moved


def most_groups(channels: int, device: torch.device) -> int | None:
    """How many convolutions with this many channels can run as the groups of one, or None if any number can."""
    return max(1, _MOST_MPS_CHANNELS // channels) if device.type == "mps" else None


def float64_device(device: torch.device) -> torch.device:
    """Where float64 sums of values on `device` are kept: there, unless it has no such type."""
    return torch.device("cpu") if device.type == "mps" else device


def in_float64(tensor: Tensor) -> Tensor:
    """Moved first and widened then: from MPS, a copy that does both can write nothing (pytorch issue 197715)."""
    return tensor.to(float64_device(tensor.device)).double()


def in_widest_float(tensor: Tensor) -> Tensor:
    """In the best precision that its own device has."""
    return tensor.float() if tensor.device.type == "mps" else tensor.double()


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory a copy to a GPU is queued, so the host does not wait for the batch before."""
    if device.type == "cuda" and tensor.device.type == "cpu":
        return tensor.pin_memory().to(device, non_blocking=True)
    if device.type == "mps":  # see `placed`
        tensor = tensor.float() if tensor.dtype == torch.float64 else tensor
        return tensor.to(device, memory_format=torch.contiguous_format)
    return tensor.to(device)


@contextmanager
def evaluating(device: torch.device) -> Iterator[None]:
    """No gradients, and the weights' own precision, whatever the caller has allowed for training."""
    with torch.no_grad(), full_float32(device):
        yield
