"""The PAC-Bayes empirical Bernstein bound: Bernstein's inequality, with the variance bounded from the sample."""

from fractions import Fraction

from ...derive import (
    KL,
    E,
    Fact,
    P,
    Standard,
    algebra,
    bennett,
    ceiling,
    exp,
    indicator,
    let,
    log,
    maximum,
    minimum,
    named,
    sqrt,
    tangent,
    tensorize,
    to_pac_bayes,
    uniform,
    variance_moment,
)
from ...derive.kernel import Law, Param, Setting, Term
from ..registry import entry
from .pac_bayes import mean_losses


class _Grid:
    """A PAC-Bayes bound x ≤ a/u + bu + d, paid for at each power u of c from c^lowest until one reaches `top`.

    `lowest` is 0 or 1. The grid costs δ/2. Its ratio c, its size ν and the budget k = KL + log(2ν/δ) carry the suffix.
    """

    def __init__(self, s: Setting, fact: Fact, u: Param, *, suffix: int, lowest: int, top: Term) -> None:
        delta, self._offset = s.probability(), 1 - lowest
        self.c, self._j, self._y = s.param(f"c{suffix}", low=1), s.param("j", integer=True), s.param("y", closed=True)
        self._count = let(f"ν{suffix}", maximum(1, ceiling(self._position(top))))
        self.budget = let(f"k{suffix}", KL(s.posterior(), s.prior()) + log(2 * self._count / delta))
        size = s.param("size", integer=True)
        paid = fact.union(self._j, u, self._point(self._j), delta, 1 / size, finite=True)
        self._fact = paid.at(delta, delta / 2).at(size, self._count).using(algebra(self.budget.term, self.budget))

    def _point(self, j: Term) -> Term:
        return exp((j - self._offset) * log(self.c))

    def _position(self, u: Term) -> Term:
        return log(u) / log(self.c) + self._offset

    def at_first(self) -> Fact:
        return self._fact.at(self._j, 1)

    def near(self, reach: Fact) -> Fact:
        """From 1 ≤ u ≤ top, x ≤ a/u + cbu + d, since a point lies between u and cu. This u may depend on the data."""
        y, position, count = self._y, self._position(reach.lhs), self._count
        j = maximum(1, ceiling(y))
        on_grid = reach.apply(self._position).weaken(count).apply(lambda last: minimum(position, last))
        above = on_grid.using(algebra(y, j).apply(lambda x: minimum(x, count)).at(y, position))
        below = algebra(minimum(j, count), j).weaken(y + 1).at(y, position)
        chosen = self._fact.at(self._j, maximum(1, ceiling(position)))
        return chosen.using(above.apply(lambda x: 1 / self._point(x))).using(below.apply(self._point))


def _deviation(s: Setting, law: Law) -> tuple[Term, Term]:
    """The squared distance of the loss from its mean under a law of one example: whole, and multiplied out."""
    mean = E(s.loss, law)
    return (s.loss - mean) ** 2, s.loss**2 - 2 * mean * s.loss + mean**2


def _at_most_a_quarter(s: Setting, law: Law) -> Fact:
    """The posterior mean of the variance of a loss in [0, 1]."""
    square, expansion = _deviation(s, law)
    return algebra(square, expansion + s.loss - s.loss**2).average(law).weaken(Fraction(1, 4)).average(s.posterior())


def variance_bound(s: Setting) -> Fact:
    """With probability 1 - δ/2, every posterior's mean variance of the loss is bounded by its mean sample variance."""
    rho, m, u = s.posterior(), s.n - 1, s.param("u", low=1, closed=True)
    level, true, sample = log(2 / s.probability()), P(s.Z.i), uniform(s.Z)
    quarter, sample_quarter = _at_most_a_quarter(s, true), _at_most_a_quarter(s, sample)
    variance, v = quarter.lhs, named("train_var", s.n / m * sample_quarter.lhs, high=Fraction(1, 2))
    fact = to_pac_bayes(variance_moment(s.loss, s.Z, 1 / u))
    fact = fact.using(algebra(*_deviation(s, true)).average(rho, true))
    fact = fact.using(algebra(*_deviation(s, sample)[::-1]).average(rho, sample))
    fact = fact.rearrange(u / m, v.term + variance / (2 * u)).using(algebra(v.term, v))

    def best(ratio: Term) -> Term:
        return (1 + sqrt(1 + ratio)) / 2

    grid = _Grid(s, fact, u, suffix=2, lowest=1, top=best(m / level))
    c, rate, r = grid.c, let("ε", grid.budget / m), let("ratio", 2 * m * v / grid.budget)
    chosen = let("chosen", best(r))
    half = algebra(v, v.term).using(sample_quarter).weaken(Fraction(1, 2))
    largest = algebra(r, r.term).using(half).using(algebra(level, grid.budget))
    tuned = grid.near(algebra(chosen, best(r)).using(largest.apply(best)))

    # At the chosen u, v = 2ε u(u - 1), which leaves an inequality in u alone.
    product: Term = u * (u - 1)
    solved = tuned.weaken((rate * (2 * product + c * u) + variance / (2 * u)).subs(u, chosen)).isolate(variance)
    harmonic = 2 * product / (2 * u - 1)
    scalar = algebra((2 * product + c * u) * 2 * u / (2 * u - 1), 2 * product + (1 + c) * harmonic + 2 * c)
    scalar = scalar.using(algebra(harmonic**2, product).apply(lambda x: 2 * product + (1 + c) * sqrt(x) + 2 * c))
    in_v = algebra(product.subs(u, chosen), v / (2 * rate)).apply(lambda x: rate * (2 * x + (1 + c) * sqrt(x) + 2 * c))
    bound = solved.using(scalar.at(u, chosen).rearrange(rate)).using(in_v)
    return bound.weaken(bound.rhs.subs(rate, rate.term))


def bernstein_moment(s: Setting, rate: Term) -> Fact:
    """E exp(n (rate·gap - (e - 2) rate² variance)) ≤ 1, for a loss in [0, 1] and a rate in [0, 1]."""
    x = rate * (s.risk - s.loss)
    cost = (exp(1) - 2) * E(x**2, P(s.Z.i))
    one = bennett(x, 1).rearrange(exp(-cost)).average(P(s.Z.i)).using(tangent(cost).rearrange(exp(-cost)))
    return tensorize(one, x - cost, s.Z)


@entry("Tolstikhin & Seldin 2013")
def pac_bayes_empirical_bernstein() -> Fact:
    """A bound that gains where the loss varies little. train_var is the posterior mean of each hypothesis's unbiased
    sample variance. c1 and c2 are the ratios of two grids of rates, one for the risk and one for the variance.

    The formula drops where its two cases meet, so give kl and train_var themselves, and no upper bounds on them.
    """
    s = Standard("unit")
    u, x = s.param("u", low=1, closed=True), s.param("x", closed=True)
    quarter, level, weight = _at_most_a_quarter(s, P(s.Z.i)), log(2 / s.probability()), (exp(1) - 2) * s.n
    variance = quarter.apply(lambda y: minimum(quarter.lhs, y)).using(variance_bound(s))

    def best(ratio: Term) -> Term:
        return sqrt(maximum(1, ratio))

    # At each u the gap is at most (r/u + u) k1/n, with the r below.
    fact = to_pac_bayes(bernstein_moment(s, 1 / u)).isolate()
    grid = _Grid(s, fact, u, suffix=1, lowest=0, top=best(weight / (4 * level)))
    r = let("r", weight * let("V", variance.rhs) / grid.budget)
    largest = algebra(r, weight / (4 * grid.budget)).using(algebra(level, grid.budget))
    by_r = variance.weaken(r * grid.budget / weight)
    slow, fast = grid.near(largest.apply(best)).using(by_r), grid.at_first().using(by_r)

    # Unless r > 1 the best u is not above the grid's first point, which then serves.
    def by_case(ratio: Term, if_large: Term, if_small: Term) -> Term:
        return indicator(ratio, 1) * if_large + (1 - indicator(ratio, 1)) * if_small

    either = fast.apply(lambda risk: by_case(r, slow.lhs, risk)).using(slow.apply(lambda risk: by_case(r, risk, 0)))
    scalar = algebra(by_case(x, x / best(x) + grid.c * best(x), x + 1), by_case(x, (1 + grid.c) * sqrt(x), 2))
    return either.using(scalar.at(x, r).rearrange(grid.budget / s.n, mean_losses(s)[0]))
