"""The variance of the loss, bounded from the sample: the first half of the PAC-Bayes empirical Bernstein bound.

Below, Var is the posterior mean of each hypothesis's variance, and v that of its unbiased sample variance.
"""

from fractions import Fraction

from ....derive import E, Fact, P, algebra, let, log, named, sqrt, to_pac_bayes, uniform, variance_moment
from ....derive.kernel import Law, Param, Setting, Term
from .geometric_grid import GeometricGrid


def variance_bound(s: Setting) -> Fact:
    """With probability 1 - δ/2, for every posterior: Var ≤ v + (1 + c) √(v ε/2) + 2cε, where ε = k2/(n - 1)."""
    u = s.param("u", low=1, closed=True)
    variance = E(_squared_deviation(s, P(s.Z.i)), s.posterior(), P(s.Z.i))
    biased = E(_squared_deviation(s, uniform(s.Z)), s.posterior(), uniform(s.Z))
    v = named("train_var", s.n / (s.n - 1) * biased, high=Fraction(1, 2))

    def best_u(ratio: Term) -> Term:
        """The root of u(u - 1) = ratio/4."""
        return (1 + sqrt(1 + ratio)) / 2

    # 1. For a fixed u, Var ≤ v + uε + Var/(2u). Pay for a grid of u, up to the largest that any sample can ask for.
    confidence = log(2 / s.probability())
    linear = _at_fixed_rate(s, u, variance, v)
    grid = GeometricGrid(s, linear, u, suffix=2, first_power=1, top=best_u((s.n - 1) / confidence))
    c, epsilon = grid.ratio, let("ε", grid.complexity / (s.n - 1))

    # 2. Choose the u with 2ε u(u - 1) = v. It is within the grid, since v ≤ 1/2 and k2 ≥ ln(2/δ).
    ratio = let("ratio", 2 * (s.n - 1) * v / grid.complexity)
    chosen = let("chosen", best_u(ratio))
    v_is_small = algebra(v, v.term).using(variance_at_most_a_quarter(s, uniform(s.Z))).weaken(Fraction(1, 2))
    largest_ratio = algebra(ratio, ratio.term).using(v_is_small).using(algebra(confidence, grid.complexity))
    within_grid = algebra(chosen, best_u(ratio)).using(largest_ratio.apply(best_u))
    tuned = grid.near(within_grid)

    # 3. Write v as 2ε u(u - 1) and solve for Var, which is then at most ε times a function of u alone.
    product: Term = u * (u - 1)
    in_u = epsilon * (2 * product + c * u) + variance / (2 * u)
    solved = tuned.weaken(in_u.subs(u, chosen)).isolate(variance)

    # 4. Bound that function by one of u(u - 1), and write u(u - 1) as v/(2ε) again.
    by_product = solved.using(_solution_by_product(u, c).at(u, chosen).rearrange(epsilon))
    product_is = algebra(product.subs(u, chosen), v / (2 * epsilon))
    bound = by_product.using(product_is.apply(lambda x: epsilon * _bernstein_form(x, c)))
    return bound.weaken(bound.rhs.subs(epsilon, epsilon.term))


def variance_at_most_a_quarter(s: Setting, law: Law) -> Fact:
    """The posterior mean of the variance of a loss in [0, 1], under a law of one example, is at most 1/4."""
    # Since loss² ≤ loss, the variance is at most mean - mean².
    pointwise = algebra(_squared_deviation(s, law), _multiplied_out(s, law) + s.loss - s.loss**2)
    return pointwise.average(law).weaken(Fraction(1, 4)).average(s.posterior())


def _squared_deviation(s: Setting, law: Law) -> Term:
    """The squared distance of the loss from its mean under a law of one example."""
    return (s.loss - E(s.loss, law)) ** 2


def _multiplied_out(s: Setting, law: Law) -> Term:
    """`_squared_deviation` as a sum, which an expectation can be taken of term by term."""
    mean = E(s.loss, law)
    return s.loss**2 - 2 * mean * s.loss + mean**2


def _at_fixed_rate(s: Setting, u: Param, variance: Term, v: Term) -> Fact:
    """Var ≤ v + u (KL + ln(1/δ))/(n - 1) + Var/(2u), for a u that is fixed before the data."""
    true_law, sample_law = P(s.Z.i), uniform(s.Z)
    bound = to_pac_bayes(variance_moment(s.loss, s.Z, 1 / u))
    # The lemma writes each variance as E loss² - (E loss)². Gather both into squares.
    true_variance = algebra(_squared_deviation(s, true_law), _multiplied_out(s, true_law))
    sample_variance = algebra(_multiplied_out(s, sample_law), _squared_deviation(s, sample_law))
    bound = bound.using(true_variance.average(s.posterior(), true_law))
    bound = bound.using(sample_variance.average(s.posterior(), sample_law))
    # Leave Var alone on the left.
    bound = bound.rearrange(u / (s.n - 1), v.term + variance / (2 * u))
    return bound.using(algebra(v.term, v))


def _bernstein_form(x: Term, c: Term) -> Term:
    return 2 * x + (1 + c) * sqrt(x) + 2 * c


def _solution_by_product(u: Param, c: Term) -> Fact:
    """(2x + cu) 2u/(2u - 1) ≤ 2x + (1 + c) √x + 2c, where x = u(u - 1) and u ≥ 1."""
    x = u * (u - 1)
    harmonic_mean = 2 * x / (2 * u - 1)  # of u and u - 1
    split = algebra((2 * x + c * u) * 2 * u / (2 * u - 1), 2 * x + (1 + c) * harmonic_mean + 2 * c)
    # The harmonic mean is at most the geometric mean √x.
    means = algebra(harmonic_mean**2, x)
    return split.using(means.apply(lambda square: 2 * x + (1 + c) * sqrt(square) + 2 * c))
