"""Where the work is done, and in which precision it is added up."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor


def choose_device(device: str | torch.device | None) -> torch.device:
    """The given device, or else CUDA, then MPS, then the CPU. Under torchrun each process takes a GPU of its own."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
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
    if chosen.index is None:
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % count) if "LOCAL_RANK" in os.environ else chosen
    if chosen.index >= count:
        raise ValueError(f"device must be one of this machine's {count} CUDA devices, got {device!r}")
    return chosen


def float64_device(device: torch.device) -> torch.device:
    """Where float64 sums of values on `device` are kept: there, unless it has no such type."""
    return torch.device("cpu") if device.type == "mps" else device


def in_float64(tensor: Tensor) -> Tensor:
    return tensor.to(float64_device(tensor.device)).double()


def in_widest_float(tensor: Tensor) -> Tensor:
    """In the best precision that its own device has."""
    return tensor.float() if tensor.device.type == "mps" else tensor.double()


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory a copy to a GPU is queued, so the host does not wait for the batch before."""
    if device.type == "cuda" and tensor.device.type == "cpu":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def evaluating(device: torch.device) -> Iterator[None]:
    """No gradients, and the weights' own precision even inside a caller's autocast."""
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        if torch.amp.is_autocast_available(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        if device.type == "cuda":  # cuDNN rounds float32 to ten bits by default, which is more than a small std
            stack.enter_context(torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False))
        yield
