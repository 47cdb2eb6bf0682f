"""One file that holds the state of every stage of training, so that an interrupted run can go on.

Nothing that is measured is kept: a resumed run measures afresh. What must not change is the data and their split, or a
prior could have seen the bound's examples.
"""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ...derive import Refused
from ...numeric.files import require_writable
from ..runtime.tensor_files import cpu_copy, read_versioned_tensors, with_prefix, without_prefix, write_tensors
from .run_identity import identity_hash

VERSION = 2
_SECONDS_BETWEEN_WRITES = 5.0


class Checkpoint:
    """`describe_run(version)` gives what a file of that format version must belong to.

    A file of an older version is rewritten in the newest once training goes on. A process that is `read_only` leaves
    the writing to another.
    """

    def __init__(
        self, path: str | os.PathLike[str], describe_run: Callable[[int], Mapping[str, object]], read_only: bool = False
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the name of a file, got {path!r:.80}")

        def hashes(version: int) -> dict[str, str]:
            return {name: identity_hash(part, version) for name, part in describe_run(version).items()}

        self._path, self._read_only = require_writable(path), read_only
        self._run = hashes(VERSION)
        self._tensors: dict[str, Tensor] = {}
        self._is_written, self._written_at = True, time.monotonic()
        if not self._path.exists():
            return
        self._tensors, stored, version = read_versioned_tensors(path, "checkpoint", newest=VERSION)
        expected = self._run if version == VERSION else hashes(version)
        if different := [name for name in expected if stored.get(name) != expected[name]]:
            raise Refused(
                f"{path} is the checkpoint of a run that differs in its {' and '.join(different)}. Repeat that run "
                "exactly, with the model's initial weights, or delete the file, or name another."
            )

    def stage(self, name: str) -> "_StageState":
        return _StageState(self, name)

    def flush(self) -> None:
        if not (self._is_written or self._read_only):
            write_tensors(self._path, "checkpoint", self._tensors, self._run, VERSION)
        self._is_written, self._written_at = True, time.monotonic()

    def _update(self, tensors: Mapping[str, Tensor]) -> None:
        # One assignment, so that an interruption cannot leave parts of two epochs.
        self._tensors = self._tensors | {name: cpu_copy(tensor) for name, tensor in tensors.items()}
        self._is_written = False
        if time.monotonic() - self._written_at >= _SECONDS_BETWEEN_WRITES:
            self.flush()


def stored_stages(path: object) -> set[str]:
    """The names of the stages that a checkpoint has begun. What is not the name of a file has none."""
    if not isinstance(path, str | os.PathLike) or not Path(path).expanduser().is_file():
        return set()
    tensors, _, _ = read_versioned_tensors(path, "checkpoint", newest=VERSION)
    return {name.partition("/")[0] for name in tensors}


@dataclass(frozen=True)
class _StageState:
    checkpoint: Checkpoint
    name: str

    def load(self) -> Mapping[str, Tensor] | None:
        return without_prefix(self.name, self.checkpoint._tensors) or None

    def save(self, state: Mapping[str, Tensor]) -> None:
        self.checkpoint._update(with_prefix(self.name, state))
