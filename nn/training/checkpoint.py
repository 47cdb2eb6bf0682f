"""One file that holds the state of every stage of training, so that an interrupted run can go on.

Nothing that is measured is kept: a resumed run measures afresh. What must not change is the data and their split, or a
prior could have seen the bound's examples.
"""

import dataclasses
import functools
import hashlib
import os
import time
import types
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from ...numeric.files import require_writable
from ..runtime.tensor_files import cpu_copy, digest, read_tensors, with_prefix, without_prefix, write_tensors

_SECONDS_BETWEEN_WRITES = 5.0
_DEEPEST = 50


class Checkpoint:
    """`run` describes what the file must belong to. A process that only `reads` leaves the writing to another."""

    def __init__(self, path: str | os.PathLike[str], run: Mapping[str, object], only_reads: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the name of a file, got {path!r:.80}")
        self._path, self._only_reads = require_writable(path), only_reads
        self._run = {name: hashlib.sha256(_describe(part).encode()).hexdigest() for name, part in run.items()}
        self._tensors: dict[str, Tensor] = {}
        self._is_written, self._written_at = True, time.monotonic()
        if self._path.exists():
            self._tensors, stored = read_tensors(path, "checkpoint")
            if different := [name for name, hashed in self._run.items() if stored.get(name) != hashed]:
                raise Refused(
                    f"{path} is the checkpoint of a run that differs in its {' and '.join(different)}. Repeat that run "
                    "exactly, with the model's initial weights, or delete the file, or name another."
                )

    def stage(self, name: str) -> "_Stage":
        return _Stage(self, name)

    def flush(self) -> None:
        if not (self._is_written or self._only_reads):
            write_tensors(self._path, "checkpoint", self._tensors, self._run)
        self._is_written, self._written_at = True, time.monotonic()

    def _keep(self, tensors: Mapping[str, Tensor]) -> None:
        # One assignment, so that an interruption cannot leave parts of two epochs.
        self._tensors = self._tensors | {name: cpu_copy(tensor) for name, tensor in tensors.items()}
        self._is_written = False
        if time.monotonic() - self._written_at >= _SECONDS_BETWEEN_WRITES:
            self.flush()


@dataclass(frozen=True)
class _Stage:
    checkpoint: Checkpoint
    name: str

    def load(self) -> Mapping[str, Tensor] | None:
        return without_prefix(self.name, self.checkpoint._tensors) or None

    def save(self, state: Mapping[str, Tensor]) -> None:
        self.checkpoint._keep(with_prefix(self.name, state))


def _describe(value: object, above: tuple[int, ...] = ()) -> str:
    """Text that is the same in another process for the same value. Of an unknown object it holds only the type."""
    if value is None or isinstance(value, str | bytes | int | float | complex | np.generic | torch.dtype):
        return repr(value)
    if isinstance(value, Tensor):
        return digest({str(value.requires_grad): value})
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    parts = [] if id(value) in above or len(above) > _DEEPEST else _parts(value)
    name = getattr(value, "__qualname__", type(value).__qualname__)
    return f"{name}({', '.join(_describe(part, (*above, id(value))) for part in parts)})"


def _parts(value: object) -> list[object]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Module):  # hooks are keyed by a global counter, and the mode is set as needed
        own = {name: x for name, x in vars(value).items() if "_hooks" not in name and name != "training"}
        return [type(value).forward, own]
    if isinstance(value, types.FunctionType):
        # A captured list or dict is more often a log that grows than a setting.
        captured = [x for cell in value.__closure__ or () if not isinstance(x := _contents(cell), list | dict)]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *captured]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return []


def _contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None
