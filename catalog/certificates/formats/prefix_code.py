"""The prefix-free code in which a compressed network is written. This file is its definition.

The reader takes bits from the left and decides by itself when to stop, so no word that it reads to the end is the
beginning of another. That is all that Occam's bound needs: by Kraft's inequality, 2^-length then sums to at most 1.

    message = natural(variant) vector(coordinates) [integer(step) vector(offsets)]
    vector  = natural(length) level* sign*

The part in brackets is left out if there are no coordinates.

Level m says which of the entries of size at least m are larger still: their number, and the rank of that subset. The
levels end when no entry is left. Each entry that is not zero then has one bit for its sign.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from ....derive.kernel import Refused

MOST_BITS = 2**17  # keeps the binomial coefficients of any message quick to compute
_MOST_DIGITS = 32  # of a natural number


@dataclass(frozen=True)
class RankedVector:
    """A vector of integers as it is written: for each level the size and the rank of a subset, and then the signs."""

    length: int
    levels: tuple[tuple[int, int], ...]
    signs: str


@dataclass(frozen=True)
class CodeWord:
    """The parts of a message, in their order."""

    variant: int
    coordinates: RankedVector
    step: int = 0
    offsets: RankedVector = RankedVector(0, (), "")


def read_word(bits: object) -> CodeWord:
    """Refuses all but exactly one whole word of the code."""
    if not isinstance(bits, str) or set(bits) - {"0", "1"} or len(bits) > MOST_BITS:
        raise Refused(f"a message must be a text of at most {MOST_BITS:,} zeros and ones, not {bits!r:.40}")
    reader = _BitReader(bits)
    word = CodeWord(reader.natural(), reader.vector())
    if word.coordinates.length:
        word = CodeWord(word.variant, word.coordinates, reader.integer(), reader.vector())
    if reader.left:
        raise Refused(f"the message is not one code word: {reader.left:,} bits follow the end of the first")
    return word


class _BitReader:
    """Reads from the left. Whatever it reads, the bits before have told it how many to take."""

    def __init__(self, bits: str) -> None:
        self._bits, self.left = bits, len(bits)

    def take(self, count: int) -> str:
        self._require(count)
        start, self.left = len(self._bits) - self.left, self.left - count
        return self._bits[start : start + count]

    def natural(self) -> int:
        """Elias's gamma code of the number plus one: a zero for each binary digit but the first, then the digits."""
        zeros = 0
        while self.take(1) == "0":
            zeros += 1
            if zeros == _MOST_DIGITS:
                raise Refused(f"the message is not a code word: a number in it has over {_MOST_DIGITS} binary digits")
        return int("1" + self.take(zeros), 2) - 1

    def integer(self) -> int:
        """By its place in 0, -1, 1, -2, 2 and so on."""
        place = self.natural()
        return -(place + 1) // 2 if place % 2 else place // 2

    def below(self, count: int) -> int:
        """One of `count` numbers in the truncated binary code, where the first few are a bit shorter than the rest."""
        width = count.bit_length() - 1
        short = 2 ** (width + 1) - count
        value = int("0" + self.take(width), 2)
        return value if value < short else 2 * value + int(self.take(1)) - short

    def vector(self) -> RankedVector:
        length = among = self.natural()
        levels = []
        while among:
            larger = self.below(among + 1)
            self._require(min(larger, among - larger))  # the rank takes more, so a short message costs little work
            levels.append((larger, self.below(math.comb(among, larger))))
            among = larger
        return RankedVector(length, tuple(levels), self.take(levels[0][0] if levels else 0))

    def _require(self, count: int) -> None:
        if count > self.left:
            raise Refused("the message is not a whole code word: it ends too soon")
