"""How many terms the Chernoff-kl bound needs for a slack, going by a pilot. Only the slack rests on this.

The bound holds for any number of terms that is fixed before they are drawn.
"""

from dataclasses import dataclass

import numpy as np

from ...catalog.planning import MonteCarloLoss, training_loss_bound

MOST_TERMS = 10**10

_PILOT_DELTA = 0.1
_TRIED_AT_ONCE = 256  # the bound takes about as long on so many numbers of terms as on one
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

        too_few, enough = 0, max(1, MOST_TERMS // unit) + 1  # in units
        while enough - too_few > 1:
            tried = np.arange(too_few + 1, enough, -(-(enough - too_few) // _TRIED_AT_ONCE))
            uppers = training_loss_bound(False)(delta=self.delta, train_loss=worst, n_draws=unit * tried)
            reaches = uppers - worst <= self.slack
            enough = int(tried[reaches].min(initial=enough))
            too_few = int(tried[tried < enough].max(initial=too_few))
        return unit * enough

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
