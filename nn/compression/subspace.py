"""The decoder, which takes a message to a network. What it computes is a file format, and never changes.

The trained tensors are laid end to end in the order of their names, each in row-major order. In a subspace of d
dimensions, weight i is

    start[i] + sign[i] · step(its tensor) · coordinates[(i + shift[i // d]) mod d].

So the projection has one entry for each weight, and each run of d weights uses every coordinate once. Signs and shifts
come from SHAKE-256, whose output FIPS 202 fixes. The product is exact in float64, and the sum is rounded by IEEE 754 on
the CPU, so the weights depend on no device and no version of a library.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Module

from ..runtime.snapshots import snapshot
from ..runtime.tensor_files import overwrite_tensors, with_prefix, without_prefix
from .message import Message

MOST_HALF_OCTAVES = 200  # of a step, either way: float32 holds no more
_FAN_IN_OF_A_VECTOR = 16  # a bias or a gain has none of its own


@dataclass(frozen=True, eq=False)
class Decoder:
    """All that is fixed before the bound's examples: the starting network, which of its tensors move, and a seed."""

    start: Module
    names: tuple[str, ...]
    seed: int

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The starting values of the trained tensors, in the order in which they are laid end to end."""
        return {name: self.start.get_parameter(name).detach() for name in sorted(self.names)}

    @property
    def size(self) -> int:
        return sum(tensor.numel() for tensor in self.tensors.values())

    def projection(self, dimension: int) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
        """For each weight, the coordinate that moves it, and in which direction."""
        size = self.size
        runs = -(-size // dimension)
        stream = hashlib.shake_256(f"genbounds subspace {self.seed} {dimension}".encode())
        data = stream.digest(4 * runs + -(-size // 8))
        shifts = np.frombuffer(data, "<u4", count=runs).astype(np.int64)
        is_negative = np.unpackbits(np.frombuffer(data, np.uint8, offset=4 * runs), count=size, bitorder="little")
        places = (np.arange(dimension) + shifts[:, None]) % dimension
        return places.ravel()[:size], 1 - 2 * is_negative.astype(np.int8)

    def network(self, bits: str) -> Module:
        """A copy of the starting network with the weights that the message gives. Its buffers are unchanged."""
        message, starts = Message.read(bits, most_entries=self.size), self.tensors
        network = snapshot(self.start, is_ours=True)
        if not message.coordinates:
            return network
        offsets = message.offsets or (0,) * len(starts)
        if len(offsets) != len(starts):
            raise ValueError(f"the message is for {len(offsets)} trained tensors, and the model has {len(starts)}")
        places, signs = self.projection(len(message.coordinates))
        coordinates, done = np.array(message.coordinates, np.float64), 0
        for (name, start), offset in zip(starts.items(), offsets, strict=True):
            part, done = slice(done, done + start.numel()), done + start.numel()
            step = step_size(unit_of(start) + message.step + offset)
            move = torch.from_numpy(step * signs[part] * coordinates[places[part]]).reshape(start.shape)
            moved = (start.cpu().double() + move).to(start.dtype)
            overwrite_tensors({name: network.get_parameter(name)}, {name: moved})
        return network


@dataclass(frozen=True, eq=False)
class CompressedNetwork:
    """A message with its decoder."""

    decoder: Decoder
    bits: str

    def network(self) -> Module:
        return self.decoder.network(self.bits)

    def stored(self) -> dict[str, Tensor]:
        """What a weights file holds of it, beside the starting network."""
        trained = dict.fromkeys(self.decoder.names, torch.tensor(True))
        parts = {"bits": _as_tensor(self.bits), "seed": _as_tensor(str(self.decoder.seed))}
        return with_prefix("message", parts | with_prefix("trained", trained))

    @classmethod
    def from_stored(cls, start: Module, tensors: Mapping[str, Tensor]) -> Self | None:
        """Undo `stored`. The weights of another kind of certificate have no message."""
        if not (parts := without_prefix("message", tensors)):
            return None
        decoder = Decoder(start, tuple(without_prefix("trained", parts)), int(_as_text(parts["seed"])))
        return cls(decoder, _as_text(parts["bits"]))


def unit_of(tensor: Tensor) -> int:
    """The size of a tensor's step when the message says 0, in half octaves: about one over the root of its fan-in."""
    fan_in = math.prod(tensor.shape[1:]) if tensor.ndim > 1 else _FAN_IN_OF_A_VECTOR
    return 1 - fan_in.bit_length()


def step_size(half_octaves: int) -> float:
    """1, 1.5, 2, 3, 4, 6 and so on, and likewise below 1. Unlike powers of √2, these are exact."""
    if abs(half_octaves) > MOST_HALF_OCTAVES:
        raise ValueError(f"the message has a step of {half_octaves} half octaves, which no weight can hold")
    octaves, half = divmod(half_octaves, 2)
    return math.ldexp(2 + half, octaves - 1)


def _as_tensor(text: str) -> Tensor:
    return torch.tensor(list(text.encode("ascii")), dtype=torch.uint8)


def _as_text(codes: Tensor) -> str:
    return bytes(codes.tolist()).decode("ascii")
