"""`suggest()` offers each public lemma at a fact that needs it. A new lemma needs a finder and a line here."""

from fractions import Fraction

import pytest

from genbounds import derive
from genbounds.derive import KL, E, P, algebra, exp, kl, lemmas, log, sqrt, sup
from genbounds.derive.kernel.syntax.nodes import contents

s, subset, binary, fixed = (
    derive.Standard("unit"),
    derive.RandomSubset(),
    derive.Standard("zero-one"),
    derive.Transductive(),
)
stream, split = derive.Sequential("unit"), derive.HoldOut("unit")
lam, delta, t, b, h = s.param("λ"), s.probability(), s.param("t"), s.param("b", high=1), s.hypothesis()
rho, Q, z, Z, U = s.posterior(), s.prior(), P(s.Z.i), P(s.Z), s.output("U", s.W)
g = s.statistic("g", s.W, s.Z.i, low=0)
NOT_LEMMAS = {"suppose", "cite", "cumulant_bound", "lemma"}  # they assume what the user says


def bound(term):
    """A fact from which to look for an upper bound on the term."""
    return algebra(term, term)


def moment(exponent, law=Z):
    return bound(E(exp(exponent), law))


def in_kl():
    return derive.to_pac_bayes(derive.maurer(s.loss, s.Z)).jensen()


def tail():
    return derive.chernoff(derive.hoeffding(s.loss_of(h), s.Z, lam))


def one_example():
    return derive.hoeffding(s.loss, s.Z.i, lam)


def bet():
    return derive.suppose(E(s.statistic("payoff", s.Z.i, low=0), z), 1, "a fair bet")


def coin_moment():
    a, c = (subset.loss_on(sample) for sample in (subset.Z0, subset.Z1))
    rate, gamma = subset.param("λ"), subset.param("γ")
    return bound(exp(rate * (a - gamma * c)) + exp(rate * (c - gamma * a)))


def patterns():
    f = binary.loss_of(binary.hypothesis()) * derive.sign(binary.Z)
    return bound(E(sup(exp(derive.total(f, binary.Z)), binary.hypothesis()), P(derive.rademacher_signs(binary.Z))))


def gaussian():
    value, law = derive.gaussian(s.noise())
    return moment(lam * value - t * value**2 / 2, law)


def on_two_samples():
    on_ghost = E(derive.loss(h, s.ghost_sample.i), derive.uniform(s.Z))
    return bound(E(sup(exp(on_ghost - s.train_loss_of(h)), h), Z, P(s.ghost_sample)))


def slope():
    return algebra(0, (t - 1) ** 2 / t)


def spread():
    c = s.param("c", high=1, closed=True)
    return bound(derive.inf(E((s.loss - c) ** 2, z), c))


CASES = {
    "algebra": lambda: bound(E(derive.vote_loss(rho, s.fresh_example), P(s.fresh_example))),
    "am_gm": lambda: derive.suppose(s.risk, s.train_loss + sqrt(2 * s.risk / s.n), "a relative bound"),
    "at_most_total": lambda: bound(s.loss),
    "bennett": lambda: moment(lam * (s.risk - s.loss), z),
    "bernoulli_moment": lambda: moment(-s.n * (t * s.train_loss + log(1 - s.risk + s.risk * exp(-t)))),
    "bounded_differences": lambda: moment(lam * (sup(s.gap_of(h), h) - E(sup(s.gap_of(h), h)))),
    "cdf_inversion": lambda: bound(derive.cdf_inversion(binary.loss, binary.Z, binary.probability()).lhs),
    "chain_rule": lambda: bound(KL(s.learner, Q)),
    "change_of_measure": lambda: bound(E(s.risk * exp(-derive.log_ratio(rho, Q)), rho)),
    "chernoff": lambda: derive.hoeffding(s.loss_of(h), s.Z, lam),
    "chernoff_kl": lambda: bound(s.risk_of(h)),
    "coin_comparison": lambda: derive.maurer(
        stream.statistic("coin", stream.ghost_sample.i, low=0, high=1), stream.ghost_sample
    ),
    "coin_fast_rate": coin_moment,
    "contraction": lambda: bound(derive.rademacher(derive.maximum(1 - s.statistic("m", h, s.Z.i), 0), h, s.Z)),
    "convex_comparison": lambda: bound(E(fixed.train_loss**2, P(fixed.Z, *fixed.Z.parents))),
    "count_patterns": patterns,
    "data_processing": lambda: bound(derive.information(U, s.Z)),
    "decouple": lambda: bound(E(subset.test_loss - subset.train_loss)),
    "derivative_test": slope,
    "donsker_varadhan": lambda: bound(E(s.gap, rho)),
    "duality": lambda: bound(E(s.gap, rho)),
    "event_kl": lambda: bound(kl(E(s.risk, rho), E(s.risk, Q))),
    "from_probability": lambda: derive.to_probability(tail()),
    "gaussian_integral": gaussian,
    "held_out": lambda: bound(E(subset.risk)),
    "hoeffding": lambda: moment(lam * s.gap),
    "hoelder": lambda: bound(E(s.loss * g, z)),
    "infimum": spread,
    "information_chain": lambda: bound(derive.information(s.W, s.Z, U)),
    "invert": in_kl,
    "jensen": lambda: bound(E(sqrt(s.risk), rho)),
    "kantorovich": lambda: bound(E(s.risk, rho)),
    "kl_fenchel": in_kl,
    "kl_variational": lambda: derive.to_average(derive.bernoulli_moment(s.loss, s.Z, -t)),
    "markov": lambda: bound(s.train_loss_of(h)),
    "maurer": lambda: moment(s.n * kl(s.train_loss, s.risk)),
    "maximal_wealth": bet,
    "mcdiarmid": lambda: bound(sup(s.gap_of(h), h)),
    "monte_carlo": lambda: in_kl().isolate(),
    "optimized_betting": bet,
    "pinsker": in_kl,
    "radon_nikodym": lambda: bound(E(s.risk, rho)),
    "refined_pinsker": in_kl,
    "renyi_variational": lambda: bound(E(exp(s.risk), rho)),
    "replace_one": lambda: bound(E(s.gap)),
    "sampled_loss_bound": lambda: bound(E(s.train_loss, rho)),
    "sauer": lambda: bound(log(derive.growth((binary.loss_of(binary.hypothesis()),), binary.hypothesis()))),
    "solve_monotone": lambda: derive.suppose(s.risk * exp(s.risk), s.train_loss, "an example"),
    "square_moment": lambda: moment(2 * (s.n - 1) * s.gap**2),
    "supremum": lambda: bound(s.gap_of(h)),
    "swap": on_two_samples,
    "symmetrization": lambda: bound(E(sup(s.gap_of(h), h))),
    "tangent": lambda: bound(E(log(1 + g), z)),
    "telescope": lambda: bound(E(s.gap)),
    "tensorize": one_example,
    "tilt": lambda: derive.maurer(s.loss, s.Z),
    "to_anytime": one_example,
    "to_average": lambda: derive.maurer(s.loss, s.Z),
    "to_pac_bayes": lambda: derive.maurer(s.loss, s.Z),
    "to_probability": tail,
    "to_single_draw": lambda: derive.maurer(s.loss, s.Z),
    "unexpected": lambda: bound(derive.unexpected(b * s.loss, b).lhs),
    "union_over_splits": lambda: derive.chernoff_kl(
        split.loss_of(split.output("U", split.Z_prior)), split.Z, split.probability()
    ),
    "variance_moment": lambda: bound(derive.variance_moment(s.loss, s.Z, t).lhs),
    "variance_of_mean": lambda: bound(E(s.gap**2, Z)),
    "ville": one_example,
    "without_replacement": lambda: derive.maurer(fixed.loss_on(fixed.ghost_sample), fixed.ghost_sample),
}


def test_every_public_lemma_has_a_case():
    public = {name for name in derive.__all__ if getattr(getattr(lemmas, name, None), "__wrapped__", None)}
    assert public - NOT_LEMMAS == set(CASES)


def run(code, fact):
    symbols = {x.label: x for x in contents((fact.lhs, fact.rhs)) if hasattr(x, "label")}
    return eval(code, {**symbols, "derive": derive, "s": fact.setting, "fact": fact, "Fraction": Fraction})


@pytest.mark.parametrize("lemma", CASES)
def test_the_lemma_is_offered_with_code_that_applies_it(lemma):
    fact = CASES[lemma]()
    suggestions = fact.suggest()
    offered = [suggestion for suggestion in suggestions if f".{lemma}(" in suggestion.code]
    assert offered, suggestions
    result = run(offered[0].code, fact)
    assert (result.lhs, result.rhs) == (offered[0].fact.lhs, offered[0].fact.rhs)
    assert result.text(proof=False) == offered[0].fact.text(proof=False)


def second_moment():
    t = derive.Standard("nonnegative")
    return bound(E(exp(-t.param("λ") * t.loss), P(t.Z.i)))


def self_normalised():
    t = derive.Standard("unbounded")
    x = t.param("λ") * (t.risk - t.loss)
    return bound(E(exp(x - x**2 / 2), P(t.Z.i)))


# Published bounds, each from the fact at which one may not know how to go on, with the steps to pick from the list.
DEAD_ENDS = {
    "Bernstein": (CASES["bennett"], ["bennett", "tangent", "tensorize", "to_pac_bayes"], "Var"),
    "a second moment": (second_moment, ["bennett", "tangent", "tensorize", "to_pac_bayes"], "ℓ(W, Z_i)²"),
    "a supermartingale": (self_normalised, ["algebra", "tangent", "to_anytime"], "Var"),
    "logarithmic smoothing": (
        lambda: derive.tangent(lam * E(g, z)),
        ["tensorize", "to_pac_bayes"],
        "ln(λ g(W, Z_i) + 1)",
    ),
    "the lower end of kl": (in_kl, ["invert"], "kl_low"),
    "χ²": (CASES["duality"], ["duality", "markov", "variance_of_mean", "minimize"], "χ²(ρ‖Q)/(δ n))"),
    "a majority vote": (CASES["algebra"], ["algebra"], "MV(ρ) ≤ 2"),
    "covariate shift": (CASES["hoelder"], ["hoelder"], "√("),
}


@pytest.mark.parametrize("name", DEAD_ENDS)
def test_the_suggestions_lead_out_of_a_dead_end(name):
    start, picks, expected = DEAD_ENDS[name]
    fact = start()
    for pick in picks:
        fact = run(next(step.code for step in fact.suggest() if f".{pick}(" in step.code), fact)
    assert expected in str(fact.inequality)
    assert not fact.premises
