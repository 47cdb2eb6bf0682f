"""How many terms the Chernoff-kl bound needs for a slack, going by a pilot. Only the slack rests on this.

The bound holds for any number of terms that is fixed before they are drawn.
"""

from bisect import bisect_left
from dataclasses import dataclass

from ...catalog.planning import MonteCarloLoss

MOST_TERMS = 10**10

_PILOT_DELTA = 0.1
# A term outside the whole passes costs more: its example is read, and run through the first layer, for it alone.
_LONE_COST = 1.5
_LEAST_SAVING, _LEAST_SHARE = 2_000, 0.05  # for which a pass is left incomplete, in terms and as a share of them all


@dataclass(frozen=True)
class SlackGoal:
    """The bound at `delta` on the mean loss of n examples is to exceed its estimate by at most `slack`."""

    n: int
    delta: float
    slack: float

    def terms(self, pilot: MonteCarloLoss, unit: int = 1) -> int:
        """The least multiple of `unit` that reaches the slack at every plausible mean, or else one above the limit."""
        lowest = 1 - MonteCarloLoss(1 - pilot.mean, pilot.terms).upper(_PILOT_DELTA)
        worst = min(max(lowest, 0.5), pilot.upper(_PILOT_DELTA))  # the variance is largest at one half

        def is_enough(terms: int) -> bool:
            return MonteCarloLoss(worst, terms).upper(self.delta) - worst <= self.slack

        return unit * (1 + bisect_left(range(unit, max(unit, MOST_TERMS) + 1, unit), True, key=is_enough))

    def repays_doubling(self, pilot: MonteCarloLoss) -> bool:
        """Whether a pilot twice as long, with the same mean, would save more terms than it costs.

        That is so where losses are rare: six errors in 2,000 terms leave room for a risk, and a need, twice as high.
        """
        cost, needed = _LONE_COST * pilot.terms, self.terms(pilot)
        if needed > MOST_TERMS or needed - self.n <= cost:  # there is at least one pass in any case
            return False
        return needed - self.terms(MonteCarloLoss(pilot.mean, 2 * pilot.terms)) > cost

    def passes_and_rest(self, terms: int) -> tuple[int, int]:
        """One or more whole passes, and the terms that remain. One more pass replaces them unless it costs far more."""
        passes, rest = divmod(terms, self.n)
        saving = self.n - _LONE_COST * rest
        if passes and saving > max(_LEAST_SAVING, _LEAST_SHARE * terms):
            return passes, rest
        return passes + (rest > 0), 0


def joined(first: MonteCarloLoss, second: MonteCarloLoss) -> MonteCarloLoss:
    """The mean over the terms of both."""
    terms = first.terms + second.terms
    return MonteCarloLoss((first.mean * first.terms + second.mean * second.terms) / terms, terms)
