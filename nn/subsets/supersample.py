"""n pairs of examples, and the halves that coins pick from them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..data.examples import Examples
from ..runtime.randomness import Stream


@dataclass(frozen=True, eq=False)
class Supersample:
    """Pair i is the examples 2i and 2i + 1. It does not hold the coins, so whatever is built from it is a prior."""

    examples: Examples

    @classmethod
    def of(cls, examples: Examples, n: int, stream: Stream) -> "Supersample":
        """2n of the examples, taken and paired without looking at them."""
        return cls(examples.take(torch.randperm(len(examples), generator=stream.generator())[: 2 * n]))

    @property
    def n(self) -> int:
        return len(self.examples) // 2

    def toss(self, stream: Stream) -> Tensor:
        """A fair coin for each pair."""
        return torch.randint(2, (self.n,), generator=stream.generator())

    def halves(self, coins: Tensor) -> tuple[Examples, Examples]:
        """The picked examples and the others, both in the order of the pairs."""
        first = 2 * torch.arange(self.n)
        return self.examples.take(first + coins), self.examples.take(first + 1 - coins)


def with_random_labels(examples: Examples, share: float, classes: int, stream: Stream) -> Examples:
    """Each label is replaced by a uniform one with probability `share`.

    A coin for each example, not a fixed count of them, keeps the examples i.i.d.
    """
    y, generator = examples.y, stream.generator()
    is_replaced = torch.rand(len(y), generator=generator, dtype=torch.float64) < share
    uniform = torch.randint(classes, (len(y),), generator=generator)
    return replace(examples, y=torch.where(is_replaced.to(y.device), uniform.to(y.device), y))
