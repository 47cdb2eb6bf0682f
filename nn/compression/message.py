"""A message as numbers and as bits. All arithmetic is on whole numbers, so the bits are the same everywhere.

The code is defined by its reader, in `catalog/certificates/formats/prefix_code.py`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Self

from ...catalog.certificates import RankedVector, read_word


@dataclass(frozen=True)
class Message:
    """All that was chosen with the bound's examples.

    `coordinates` is a point of the subspace, whose dimension is their number. `step` is the size of one unit along a
    coordinate, in half octaves, and `offsets` is empty or adds to it for each tensor. `variant` moves no weight: it is
    the place of this decoder in a list of those that were tried, and makes the message pay for that choice.
    """

    coordinates: tuple[int, ...] = ()
    step: int = 0
    offsets: tuple[int, ...] = ()
    variant: int = 0

    def bits(self) -> str:
        """Its word in the prefix-free code, as zeros and ones."""
        steps = _integer(self.step) + _vector(self.offsets) if self.coordinates else ""
        return _natural(self.variant) + _vector(self.coordinates) + steps

    @classmethod
    def read(cls, bits: str, *, most_entries: int) -> Self:
        """Undo `bits`. A few bits can stand for a vast number of zeros, so a vector's length has a limit."""
        word = read_word(bits)
        if max(word.coordinates.length, word.offsets.length) > most_entries:
            raise ValueError(f"the message is for a model with more than these {most_entries:,} trained weights")
        return cls(_entries(word.coordinates), word.step, _entries(word.offsets), word.variant)


def _natural(number: int) -> str:
    digits = f"{number + 1:b}"
    return "0" * (len(digits) - 1) + digits


def _integer(number: int) -> str:
    return _natural(2 * number if number >= 0 else -2 * number - 1)


def _below(number: int, limit: int) -> str:
    width = limit.bit_length() - 1
    short = 2 ** (width + 1) - limit
    value, digits = (number, width) if number < short else (number + short, width + 1)
    return f"{value:0{digits}b}" if digits else ""


def _vector(entries: Sequence[int]) -> str:
    parts, sizes = [_natural(len(entries))], [abs(entry) for entry in entries]
    for level in count():
        if not sizes:
            break
        is_larger = [size > level for size in sizes]
        among, larger = len(sizes), sum(is_larger)
        parts += _below(larger, among + 1), _below(_rank(is_larger), math.comb(among, larger))
        sizes = list(compress(sizes, is_larger))
    return "".join(parts) + "".join("1" if entry < 0 else "0" for entry in entries if entry)


def _entries(vector: RankedVector) -> tuple[int, ...]:
    sizes, places = [0] * vector.length, list(range(vector.length))
    for larger, rank in vector.levels:
        places = list(compress(places, _subset(rank, len(places), larger)))
        for place in places:
            sizes[place] += 1
    signs = iter(vector.signs)
    return tuple(-size if size and next(signs) == "1" else size for size in sizes)


def _rank(is_member: Sequence[bool]) -> int:
    """How many subsets of the same size come before this one, in the lexicographic order of their indicators."""
    rank, members = 0, sum(is_member)
    subsets = math.comb(len(is_member), members)  # that agree with this one so far
    for left, is_in in zip(range(len(is_member), 0, -1), is_member, strict=True):
        without = subsets * (left - members) // left
        rank, subsets, members = (rank + without, subsets - without, members - 1) if is_in else (rank, without, members)
    return rank


def _subset(rank: int, among: int, members: int) -> list[bool]:
    """Undo `_rank`."""
    is_member, subsets = [], math.comb(among, members)
    for left in range(among, 0, -1):
        without = subsets * (left - members) // left
        is_member.append(is_in := rank >= without)
        rank, subsets, members = (rank - without, subsets - without, members - 1) if is_in else (rank, without, members)
    return is_member
