"""The wealth of a gambler in a game that is at best fair."""

from __future__ import annotations

from ..algebra.conditions import nonnegative, positive
from ..algebra.normal_form import normal
from ..inference import Sides, rule
from ..ledger import Event, Inequality
from ..rules.structural import require_choosable, require_no_index
from ..rules.tails import require_constant
from ..step import Step
from ..syntax.building import log
from ..syntax.dependence import descends
from ..syntax.nodes import Refused, Term, ordered
from ..syntax.printing import show
from ..syntax.symbols import PROBABILITY, Param, Past, Sample, Uniform, generative
from ..syntax.terms import Mean, free, mentions
from ..syntax.wealth import Wealth
from ..theorem import Theorem


@rule("Ville's inequality for a product")
def maximal_wealth(step: Step, fact: Theorem, g: Term, over: Sample, delta: Term) -> Sides:
    """From E g ≤ 1 given the past, for g ≥ 0: with probability 1 - δ, no product g_1 ⋯ g_t with t ≤ n exceeds 1/δ.

    The product is the wealth of a gambler who starts with 1 in a game that is at best fair. Unlike in `ville`, a factor
    may be 0 and may depend on n, and the fact keeps the greatest wealth, which `solve_monotone` can turn into a bound.

    Args:
        fact: The bound on the mean of g over one entry. It must hold always, and not just with high probability.
        g: The factor, a nonnegative term in the entry and the past.
        over: The sample.
        delta: The probability of failure, a positive constant.

    Returns:
        The tail bound on the greatest wealth.

    Raises:
        Refused: If the fact is a tail bound or does not have that form, g may be negative or has seen later entries, as
            W has, if g changes with another index, or if δ depends on the data.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> h, bet = s.hypothesis(), s.statistic("b", s.past, low=0, high=1)
        >>> g = 1 + bet * (s.risk_of(h) - s.loss_of(h))
        >>> fair = derive.algebra(derive.E(g, derive.P(s.Z.i)), 1)
        >>> print(derive.maximal_wealth(fair, g, s.Z, s.probability()).inequality)
        max_t Π_{i≤t}[b(Z_<i) (L(h) - ℓ(h, Z_i)) + 1] ≤ 1/δ
    """
    if fact.events or fact.rhs != 1 or not step.same(fact.lhs, Mean((generative(over.i),), g)):
        raise Refused(f"maximal_wealth needs a fact that always holds, and bounds E {show(g)} over {over.i} by 1")
    if late := ordered(v for v in free(g) if descends(v, {over}) and v != over.i and not isinstance(v, Past)):
        raise Refused(f"{late[0]} has seen all of {over}; use a fixed hypothesis, or one that sees only the past")
    require_constant(delta)
    step.needs(positive(delta, "Ville's inequality"))
    wealth = Wealth(over.index, normal(g))
    require_no_index(wealth)
    step.events.append(Event((Inequality(wealth, 1 / delta),), delta, (over,)))
    return wealth, 1 / delta


@rule("the optimized betting inequality")
def optimized_betting(step: Step, g: Term, over: Sample, b: Param, delta: Term) -> Sides:
    """For i.i.d. g ≥ 0: with probability 1 - δ, mean_i ln(1 - b + b g_i) ≤ ln(1 - b + b E g) + ln(1/δ)/n for all b.

    Markov's inequality gives this for one b in (0, 1). For independent terms it holds for all b at once at no cost, so
    the bet may be chosen from the data (Ming, Shen & Wang 2026, Theorem 1). It is false for a martingale.

    To see why, let A_k be the mean, over all sets of k entries, of their product of g_i/E g. The wealth
    Π (1 - b + b g_i)/(1 - b + b E g) is a binomial mixture of A_0 = 1, …, A_n, so it is at most their maximum. The
    event that none of A_0, …, A_k has passed 1/δ is decreasing in each g_i, so by Chebyshev's association inequality
    A_(k+1) - A_k has a mean of at most 0 on it. Stopped where it passes 1/δ, A therefore has a mean of at most 1.

    Args:
        g: A nonnegative term in one entry of the sample, whose mean is the same for every entry.
        over: The sample, whose entries are independent.
        b: The bet, a parameter with the range (0, 1). It is not fixed by the event.
        delta: The probability of failure, a positive constant.

    Returns:
        The tail bound, for all b at once.

    Raises:
        Refused: If g may be negative, has seen other entries, as W has, or has a mean that changes with an index; if b
            has another range, or occurs in g, in the sample's law or in δ; or if δ depends on the data.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> gain, b = 1 - s.loss_of(s.hypothesis()), s.param("b", high=1)
        >>> b in derive.optimized_betting(gain, s.Z, b, s.probability()).fixed
        False
    """
    if late := ordered(v for v in free(g) if descends(v, {over}) and v != over.i):
        raise Refused(f"{late[0]} has seen more of {over} than one entry; use a fixed hypothesis")
    expected = Mean((generative(over.i),), g)
    require_no_index(expected)  # so the terms have one law
    require_choosable(b)
    if b.domain != PROBABILITY or mentions((expected, delta), b):
        raise Refused(f"the bet {b} must be a new parameter in (0, 1); declare it with setting.param(name, high=1)")
    require_constant(delta)
    step.needs(nonnegative(g, "a bet"), positive(delta, "a bet"))
    lhs = Mean((Uniform(over.index),), log(1 - b + b * g))
    rhs = log(1 - b + b * expected) + log(1 / delta) / over.index.size
    step.events.append(Event((Inequality(lhs, rhs, (b,)),), delta, (over,)))
    return lhs, rhs
