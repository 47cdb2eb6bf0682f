"""Independent random streams from one seed, none of which touches the caller's global generators."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

CPU = torch.device("cpu")


def host_generators() -> bytes:
    """The state of the global generators of torch's CPU, numpy and Python. It changes whenever one of them is used."""
    return pickle.dumps(
        (torch.default_generator.get_state().numpy().tobytes(), np.random.get_state(), random.getstate())
    )


@dataclass(frozen=True)
class Stream:
    """A seed and a path of names. Streams with different paths are independent."""

    seed: int
    path: str = ""

    def __truediv__(self, name: str) -> "Stream":
        return Stream(self.seed, f"{self.path}/{name}")

    def generator(self, device: torch.device = CPU) -> torch.Generator:
        """A new generator, at the start of this stream."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=tuple(self.path.encode()))
        return torch.Generator(device).manual_seed(int(sequence.generate_state(1, np.uint64)[0]))

    @contextmanager
    def as_global(self, device: torch.device = CPU) -> Iterator[None]:
        """Stand in for torch's global generators, which dropout and initialisers use, and restore them afterwards."""
        saved = {torch.default_generator: torch.default_generator.get_state()}
        if device.type == "cuda":
            torch.cuda.init()  # type: ignore[no-untyped-call]
            index = torch.cuda.current_device() if device.index is None else device.index
            on_device = torch.cuda.default_generators[index]
            saved[on_device] = on_device.get_state()
        on_mps = torch.mps.get_rng_state() if device.type == "mps" else None
        try:
            if on_mps is not None:
                torch.mps.manual_seed((self / "mps").generator().initial_seed())
            for generator in saved:
                generator.manual_seed((self / generator.device.type).generator().initial_seed())
            yield
        finally:
            if on_mps is not None:
                torch.mps.set_rng_state(on_mps)
            for generator, state in saved.items():
                generator.set_state(state)
