"""Every sample of a finite alphabet: in each order, or once for each type, which is its vector of counts."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arguments import NumpyArray, frozen

MOST_ENTRIES = 20_000_000


def type_counts(letters: int, n: int) -> NumpyArray:
    """Every way to count n entries, in the lexicographic order of the sorted samples."""
    rows = math.comb(n + letters - 1, letters - 1)
    # Stars and bars: the counts are the gaps between letters - 1 bars, among n + letters - 1 places.
    places = itertools.combinations(range(n + letters - 1 if letters > 1 else 0), letters - 1)
    bars = np.fromiter(itertools.chain.from_iterable(places), np.int64).reshape(rows, letters - 1)
    return np.diff(bars[::-1], axis=1, prepend=-1, append=n + letters - 1) - 1


def log_orderings(counts: NumpyArray) -> NumpyArray:
    """The log of the number of samples of each type."""
    from scipy.special import gammaln

    return np.asarray(gammaln(counts.sum(-1) + 1) - gammaln(counts + 1).sum(-1))


@dataclass(frozen=True)
class Samples:
    """Nothing is enumerated until it is asked for, so the size can be checked first."""

    letters: int
    n: int
    by_type: bool

    def require_enumerable(self, width: int, what: str, coins: int = 0) -> None:
        """Refuse a table with `width` entries for each sample and each outcome of so many coins."""
        if self.by_type:
            few, many = sorted((self.letters - 1, self.n))
            digits = sum(math.log10(many + j) - math.log10(j) for j in range(1, few + 1))
        else:
            digits = self.n * math.log10(self.letters)
        digits += coins * math.log10(2)
        total = digits + math.log10(width)
        if total > math.log10(MOST_ENTRIES) + 1e-12:
            way_on = "" if self.by_type else ", or pass symmetric=True if the learner ignores the order of the sample"
            raise ValueError(
                f"this problem has {_count(digits)} {what} and needs a table of {_count(total)} entries; the limit "
                f"is {MOST_ENTRIES:,}. Lower n or the number of examples{way_on}"
            )

    @cached_property
    def entries(self) -> NumpyArray:
        """A row for each sample, in lexicographic order. A type stands as its sorted sample."""
        if self.by_type:
            letters = np.tile(np.arange(self.letters), len(self.counts))
            return frozen(np.repeat(letters, self.counts.ravel()).reshape(-1, self.n))
        return frozen(np.arange(self.letters**self.n)[:, None] // self._places % self.letters)

    @cached_property
    def counts(self) -> NumpyArray:
        """How often each letter occurs in each sample."""
        if self.by_type:
            return frozen(type_counts(self.letters, self.n))
        counts = np.zeros((len(self.entries), self.letters), np.int64)
        for column in self.entries.T:
            counts[np.arange(len(counts)), column] += 1
        return frozen(counts)

    def log_probabilities(self, data: NumpyArray) -> NumpyArray:
        from scipy.special import logsumexp, xlogy

        logs = xlogy(self.counts, data).sum(1) + (log_orderings(self.counts) if self.by_type else 0)
        return np.asarray(logs - logsumexp(logs))

    def rows(self, samples: NumpyArray) -> NumpyArray:
        """The row that stands for each of these samples, whose entries run along the last axis."""
        numerals = (np.sort(samples) if self.by_type else samples) @ self._places
        return np.asarray(np.searchsorted(self.entries @ self._places, numerals))

    @property
    def _places(self) -> NumpyArray:
        return np.asarray(self.letters ** np.arange(self.n)[::-1])


def _count(digits: float) -> str:
    """A number, from its logarithm to base 10."""
    return f"{round(10**digits):,}" if digits < 12 else f"about 10^{digits:.0f}"
