"""Finished trainings, a file each, so that processes need no lock and an interruption loses only those under way."""

import os
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from ...derive import Refused
from ...numeric.files import require_writable
from ..runtime.tensor_files import read_tensors, write_tensors
from .halves import TrainingHalf

_FORMAT = "training"


class TrainingStore:
    """A folder for one learner, one data set and one seed. It may hold any sizes and any number of trainings."""

    def __init__(self, folder: str | os.PathLike[str], experiment: Mapping[str, str]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(f"store must be the path of a folder, got {folder!r:.60}")
        self._folder, self._experiment = Path(folder).expanduser(), dict(experiment)
        try:
            self._folder.mkdir(exist_ok=True)
        except OSError as error:
            raise ValueError(
                f"store={str(folder)!r} must be a folder, or a new name in an existing one: {error.strerror}"
            ) from error
        require_writable(self._folder / "training")
        if witness := min(self._folder.glob("n*-s*-t*.safetensors"), default=None):
            self._read(witness)

    def load(self, half: TrainingHalf) -> Tensor | None:
        """The predictions on the supersample, if this training has been done."""
        path = self._path(half)
        if not path.exists():
            return None
        tensors = self._read(path)
        if not (torch.equal(tensors["pairs"], half.pairs) and torch.equal(tensors["coins"], half.coins)):
            raise Refused(
                f"{path} was trained on another half than its name stands for: it was renamed, or this version of "
                "torch draws other random numbers. Give a new folder as the store."
            )
        return tensors["predictions"]

    def save(self, half: TrainingHalf, predictions: Tensor) -> None:
        tensors = {"pairs": half.pairs, "coins": half.coins, "predictions": predictions}
        write_tensors(self._path(half), _FORMAT, tensors, self._experiment)

    def _path(self, half: TrainingHalf) -> Path:
        return self._folder / f"n{len(half.coins)}-s{half.supersample}-t{half.training}.safetensors"

    def _read(self, path: Path) -> dict[str, Tensor]:
        try:
            tensors, notes = read_tensors(path, _FORMAT)
            _require_training(path, tensors)
        except ValueError as error:
            raise ValueError(f"{error}. Delete that file to repeat its training.") from error
        if different := [
            f"its {name} is {notes.get(name)!r:.80}, not {value!r:.80}"
            for name, value in self._experiment.items()
            if notes.get(name) != value
        ]:
            raise Refused(
                f"The store {self._folder} belongs to another experiment: {'; '.join(different)}. Give a new folder, "
                "or the same learner, data and seed. If the learner is the same, pass the stored value as name=."
            )
        return tensors


def _require_training(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """A checksum shows that a file is as it was written, and not that it was written rightly."""
    if missing := [name for name in ("pairs", "coins", "predictions") if name not in tensors]:
        raise ValueError(f"{path} is damaged: it lacks its {' and '.join(missing)}")
    n = tensors["coins"].numel()
    forms = {"coins": (torch.uint8, (n,)), "pairs": (torch.int64, (n, 2)), "predictions": (torch.int64, (n, 2))}
    for name, (dtype, shape) in forms.items():
        if (tensors[name].dtype, tensors[name].shape) != (dtype, shape):
            got = f"{tensors[name].dtype} of shape {tuple(tensors[name].shape)}"
            raise ValueError(f"{path} is damaged: its {name} must be {dtype} of shape {shape}, got {got}")
    if (tensors["pairs"] < 0).any() or (tensors["coins"] > 1).any():
        raise ValueError(f"{path} is damaged: it has a negative index among its pairs, or a coin that is not 0 or 1")
