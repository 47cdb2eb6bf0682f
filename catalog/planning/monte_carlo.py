"""Monte Carlo estimates of a posterior's training loss, and the bounds that they give.

A term is the mean loss of one draw of the weights on a block of examples. Chernoff-kl treats each term as a coin,
which is right for a block of one. The mean over a larger block varies far less, and a betting bound gains from that.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ...derive import (
    E,
    Fact,
    Standard,
    chernoff,
    exp,
    log,
    maximum,
    minimum,
    monte_carlo,
    sampled_loss_bound,
    tangent,
    tensorize,
    unexpected,
    uniform,
)
from ...derive.kernel import DeclaredLaw, Term, generative, setting_of
from ...numeric import Bound
from ..certificates.kinds.pac_bayes import block_scores, draw_spread

BETTING = ("bet", "centre", "draw_spread")


@dataclass(frozen=True)
class MonteCarloLoss:
    """The mean of `terms` independent terms in [0, 1], whose expectations average to the training loss.

    For the betting bound, `draw_spread` is their mean squared distance from `centre`. The number of terms, the bet and
    the centre may depend on the data, but were fixed before any of these terms was drawn.
    """

    mean: float
    terms: int
    bet: float | None = None
    centre: float | None = None
    draw_spread: float | None = None

    @property
    def is_betting(self) -> bool:
        return self.bet is not None

    @property
    def measured(self) -> dict[str, float]:
        """What a certificate records of it."""
        betting = {name: getattr(self, name) for name in BETTING} if self.is_betting else {}
        return {"train_loss": self.mean, "n_draws": self.terms, **betting}

    def upper(self, delta: float) -> float:
        """With probability at least 1 - delta over the draws, the training loss is at most this."""
        bound = training_loss_bound(self.is_betting)  # the centre is no input, as it enters only through the spread
        return float(bound(delta=delta, **{name: x for name, x in self.measured.items() if name in bound.inputs}))


Estimate = MonteCarloLoss  # its name in release 0.1.0


@cache
def training_loss_bound(betting: bool) -> Bound:
    s = Standard("unit")
    return Bound((betting_bound if betting else sampled_loss_bound)(s.posterior(), s.probability()))


def betting_bound(posterior: DeclaredLaw, delta: Term) -> Fact:
    """With probability 1 - δ over the draws, a posterior's training loss is at most its estimate, plus
    draw_spread·(-bet - log(1 - bet))/bet, plus log(1/δ)/(bet·n_draws).

    The scores have different means, as each has its own block, so the bet is the same for all of them.
    """
    draws, score, centre = block_scores(posterior)
    bet = setting_of(posterior.out).param("bet", high=1)
    stake, spread = bet * (score - centre), draw_spread(posterior)
    law = generative(draws.i)
    fair = E(stake, law)
    pointwise = unexpected(stake, bet).rearrange(exp(fair))
    one = pointwise.average(law).using(tangent(-fair).rearrange(exp(fair)))
    loss = E(score, uniform(draws), law)
    fact = chernoff(tensorize(one, log(pointwise.lhs), draws), delta).isolate(loss)
    cost = (-bet - log(1 - bet)) / bet  # positive, which the kernel has to be shown by a maximum
    fact = fact.weaken(fact.rhs - cost * spread.term + maximum(0, cost) * spread)
    return fact.weaken(maximum(0, fact.rhs)).apply(lambda x: minimum(1, x))  # so it can stand inside a kl


def with_betting(fact: Fact, delta: Term) -> Fact:
    """`derive.monte_carlo`, with the betting bound in place of Chernoff-kl."""
    return monte_carlo(fact, delta, betting_bound)
