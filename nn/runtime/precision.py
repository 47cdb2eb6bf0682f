"""Float32 in full, whatever torch's settings allow.

TF32 keeps ten bits of a weight and bfloat16 seven, which would round a small std away. Each guard changes only the
settings that are in its way, and leaves them exactly as it found them. `torch.backends.cudnn.flags` would reset all
the others, `deterministic` among them, and raises once `fp32_precision` has been set.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

# From torch 2.9 on, an operation has its own precision, or inherits that of its back end, or else the generic one.
_HAS_FP32_PRECISION = hasattr(torch.backends, "fp32_precision")
_BACKENDS = {"cuda": "cuda", "cpu": "mkldnn"}
_OPERATIONS = ("matmul", "conv", "rnn")
_GENERIC, _INHERITED, _FULL = ("generic", "all"), "none", "ieee"


@contextmanager
def full_float32(device: torch.device) -> Iterator[None]:
    """No autocast on `device`, and no rounding of the operands of its products, convolutions and recurrent layers."""
    with ExitStack() as undo:
        if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
            undo.enter_context(torch.autocast(device.type, enabled=False))
        if backend := _BACKENDS.get(device.type):
            if not _HAS_FP32_PRECISION:
                _set_older_flags(backend, undo)
            elif _reduced_operations(backend):
                _set_fp32_precision(backend, undo)
        yield


@contextmanager
def without_cudnn() -> Iterator[None]:
    with ExitStack() as undo:
        _switch_off(torch.backends.cudnn, "enabled", undo)
        yield


def _set_older_flags(backend: str, undo: ExitStack) -> None:
    _set_matmul_precision(undo)
    if backend == "cuda":
        _switch_off(torch.backends.cudnn, "allow_tf32", undo)


def _set_fp32_precision(backend: str, undo: ExitStack) -> None:
    # torch raises where it reads the older setting for products and finds that it disagrees, so that one goes along.
    # It overwrites the newer settings, both now and when it is put back.
    if "matmul" in _reduced_operations(backend):
        for each in _BACKENDS.values():
            undo.callback(_write, each, "matmul", _own_precision(each, "matmul"))
        _set_matmul_precision(undo)

    # The back end comes first, since an operation that is once given a precision cannot return to torch's default.
    undo.callback(_write, backend, "all", _own_precision(backend, "all"))
    _write(backend, "all", _FULL)
    for operation in _reduced_operations(backend):
        undo.callback(_write, backend, operation, _read(backend, operation))
        _write(backend, operation, _FULL)


def _set_matmul_precision(undo: ExitStack) -> None:
    try:
        before = torch.get_float32_matmul_precision()
    except RuntimeError:  # the newer settings are in use, and already disagree with it
        return
    if before != "highest":
        undo.callback(torch.set_float32_matmul_precision, before)
        torch.set_float32_matmul_precision("highest")


def _switch_off(owner: object, flag: str, undo: ExitStack) -> None:
    undo.callback(setattr, owner, flag, getattr(owner, flag))
    setattr(owner, flag, False)


def _reduced_operations(backend: str) -> list[str]:
    return [operation for operation in _OPERATIONS if _read(backend, operation) not in (_INHERITED, _FULL)]


def _own_precision(backend: str, operation: str) -> str:
    """The setting as it was made. torch reports the inherited value, so those above it are cleared for a moment."""
    with ExitStack() as undo:
        for above in [_GENERIC] if operation == "all" else [_GENERIC, (backend, "all")]:
            undo.callback(_write, *above, _read(*above))
            _write(*above, _INHERITED)
        return _read(backend, operation)


# The public attributes will not do: that of mkldnn as a whole writes to the generic setting.
def _read(backend: str, operation: str) -> str:
    return torch._C._get_fp32_precision_getter(backend, operation)


def _write(backend: str, operation: str, precision: str) -> None:
    torch._C._set_fp32_precision_setter(backend, operation, precision)
