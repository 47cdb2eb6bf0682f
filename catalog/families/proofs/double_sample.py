"""The argument behind the VC and covering bounds: on a sample and its ghost, a class shows finitely many patterns.

It is run on exponential moments, so it needs no least sample size, and its constants beat the classical ones.
"""

from fractions import Fraction

from ....derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    coin_fast_rate,
    count_patterns,
    exp,
    hoeffding,
    jensen,
    log,
    markov,
    rademacher_signs,
    sup,
    supremum,
    swap,
    tensorize,
    uniform,
)
from ....derive.kernel import Loss, Pick, Term
from ..classical import with_half_delta

Pair = tuple[Term, Term]  # a term at Z_i, and the same term at Z′_i

s = Standard("zero-one")
h, delta, coins = s.hypothesis(), s.probability(), rademacher_signs(s.Z)
losses: Pair = Loss(h, s.Z.i), Loss(h, s.ghost_sample.i)


def ghost_tail(observed: Term, rate: Term, level: Term, sign: int = 1) -> Fact:
    """For all h at once, exp(sign·rate·(L - observed)) is at most a moment in which coins mix the two samples."""
    # Exchanging the samples shows that the risk is the mean loss on the ghost.
    alike = swap(sign * s.train_loss_of(h), s.Z, s.ghost_sample, coins).isolate(sign * s.risk_of(h))
    g = exp(sign * rate * (E(losses[1], uniform(s.Z)) - observed))
    ghost = alike.apply(lambda x: exp(rate * (x - sign * observed))).using(jensen(g, (P(s.ghost_sample),)))
    worst = ghost.using(supremum(g, h))
    return worst.using(markov(worst.rhs, level)).using(swap(sup(g, h), s.Z, s.ghost_sample, coins))


def _exchanged(pair: Pair) -> Pair:
    return Pick(coins.i, *pair), Pick(coins.i, *reversed(pair))


def _log_tail(tail: Fact, moment: Fact, patterns: Pair, links: tuple[Fact, ...]) -> Fact:
    """Given both samples only the coins are random, and each pattern contributes one moment."""
    for link in links:
        tail = tail.using(link)
    return tail.using(count_patterns(moment.lhs.body, h, patterns, P(coins))).using(moment).apply(log)


def slow_rate(
    error: Term, patterns: Pair = losses, links: tuple[Fact, ...] = (), *, level: Term = delta, sign: int = 1
) -> Fact:
    """For all h at once, sign·(L - the sample mean of `error`) ≤ √(2 ln(N/level)/n), where N counts the patterns.

    `links` lead from the loss and the error to the patterns, if these differ.
    """
    rate, observed = s.param("λ"), E(error, uniform(s.Z))
    first, second = _exchanged(patterns)
    moment = hoeffding(first - second, coins, sign * rate)
    tail = _log_tail(ghost_tail(observed, rate, level, sign), moment, patterns, links)
    return tail.isolate(sign * (s.risk_of(h) - observed)).minimize(rate)


def fast_rate(error: Term, patterns: Pair = losses, links: tuple[Fact, ...] = ()) -> Fact:
    """For all h at once, L ≤ 2 (the sample mean of `error`) + 2 log₂(N/δ)/n, with N and `links` as in `slow_rate`."""
    rate = log(2) / 2
    first, second = _exchanged(patterns)
    toss = coin_fast_rate(*patterns, rate, 2).rearrange(Fraction(1, 2))
    moment = tensorize(toss, rate * (second - 2 * first), coins)
    return _log_tail(ghost_tail(2 * E(error, uniform(s.Z)), s.n * rate, delta), moment, patterns, links).isolate()


def classical_constants(fact: Fact) -> Fact:
    """Weaken the root of `slow_rate` to that of the proof by tail probabilities: twice as large, and at δ/2."""
    halved = with_half_delta(s, fact)
    return halved.using(algebra(halved.rhs, 2 * halved.rhs))
