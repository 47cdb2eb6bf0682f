"""One pool of a DataLoader's workers for all the passes over a Dataset, since starting one can take seconds."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset


class WorkerPool:
    """Answers requests with `read`, in order. The workers start at the first pass, and end with this object."""

    def __init__(self, read: Callable[[Any], Any], workers: int) -> None:
        self._read, self._is_busy = read, False
        self._requests: list[Any] = []  # the loader's sampler, which each pass fills anew
        self._loader: DataLoader[Any] | None = None
        if workers:
            self._loader = DataLoader(
                _Answers(read),
                batch_size=None,
                sampler=self._requests,
                collate_fn=_unchanged,
                num_workers=workers,
                persistent_workers=True,
                generator=torch.Generator(),  # without one, a DataLoader takes a seed from the global generator
            )

    def answers(self, requests: Iterable[Any]) -> Iterator[Any]:
        if self._loader is None or self._is_busy:  # a second pass over the loader would reset the one under way
            yield from map(self._read, requests)
            return
        self._requests[:], self._is_busy = requests, True
        try:
            yield from self._loader
        finally:
            self._is_busy = False


class _Answers(Dataset[Any]):
    def __init__(self, read: Callable[[Any], Any]) -> None:
        self._read = read

    def __getitem__(self, request: Any) -> Any:
        return self._read(request)


def _unchanged(answer: Any) -> Any:
    return answer
