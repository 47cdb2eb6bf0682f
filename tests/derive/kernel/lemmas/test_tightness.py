"""Every trusted rule holds in finite worlds, and a tighter version of it does not."""

from dataclasses import replace
from functools import cache

import pytest
import stream_cases
import sympy
from derive_support import forge, holds, states
from population_cases import but_one, drawn_loss, drawn_mean, points
from sympy import Rational

from genbounds import derive as d
from genbounds.derive import KL, Counterexample, E, P, RandomSubset, Standard, check, exp, kl, log, sqrt
from genbounds.derive.fact import lifted
from genbounds.derive.kernel.inference import ALL_RULES
from genbounds.derive.kernel.lemmas.symmetry import rademacher_signs
from genbounds.derive.kernel.syntax.terms import Loss, Pick

s, g, z, v, c = Standard("unit"), Standard(), Standard("zero-one"), Standard("interval"), RandomSubset()
lam, delta, rho, Q, h = s.param("λ"), s.probability(), s.posterior(), s.prior(), s.hypothesis()
p, q, k = s.probability("p"), s.probability("q"), s.param("k", integer=True)


def cdf_tail():
    w, level = z.hypothesis(), z.probability()
    cdf = d.binomial_cdf(z.n * z.train_loss_of(w), z.n, z.risk_of(w))
    return d.from_probability(d.cdf_inversion(z.loss_of(w), z.Z, level), level, cdf)


def hoeffding_tail(w=h, rate=lam):
    return d.chernoff(d.hoeffding(s.loss_of(w), s.Z, rate), delta).isolate()


def pac_bayes(prior=Q):
    return d.to_pac_bayes(d.maurer(s.loss, s.Z), rho, prior, delta).jensen()


def fast_rate():
    """The two-point inequality, tensorised over the coins."""
    rate, gamma = Rational(1, 3), 2
    pair = d.coin_fast_rate(c.loss_on(c.Z0), c.loss_on(c.Z1), rate, gamma).rearrange(Rational(1, 2))
    return d.tensorize(pair, rate * (c.ghost_loss - gamma * c.loss), c.S)


def listed(symbol, fact):
    return fact(symbol).union_over(symbol, delta)


def ghost_gap(setting=z):
    """exp(ghost loss - training loss), with the two halves exchanged by coins."""
    w, ghost = setting.hypothesis(), setting.ghost_sample
    seen = setting.loss_of(w), Loss(w, ghost.i)
    sign = Pick(rademacher_signs(setting.Z).i, 1, -1)
    return exp(3 * E(sign * (seen[1] - seen[0]), d.uniform(setting.Z))), w, seen, P(rademacher_signs(setting.Z))


def anytime():
    f = lam * (s.risk - s.loss) - lam**2 / 8
    return d.ville(d.hoeffding(s.loss, s.Z.i, lam).rearrange(exp(-(lam**2) / 8)), f, s.Z, (Q,), delta)


def all_splits():
    split = d.HoldOut("unit")
    tail = d.chernoff(d.hoeffding(split.loss_of(split.output("U", split.Z_prior)), split.Z, split.param("λ")))
    return d.union_over_splits(tail, split.probability())


def uniform_tail():
    return d.supremum(s.gap_of(h), h).using(d.mcdiarmid(d.sup(s.gap_of(h), h), s.Z, delta))


pair = c.loss_on(c.Z0), c.loss_on(c.Z1)
margin = s.statistic("margin", h, s.Z.i)

# The part before any colon is the rule of the last step.
FACTS = {
    **stream_cases.FACTS,
    "hoeffding": lambda: d.hoeffding(s.loss, s.Z, lam),
    "hoeffding: sub-Gaussian": lambda: d.hoeffding(-3 * g.loss + g.risk, g.Z, g.param("λ") / 3),
    "hoeffding: one entry": lambda: d.hoeffding(v.loss, v.Z.i, v.param("λ", low=None)),
    "hoeffding: coins": lambda: d.hoeffding(c.loss - c.ghost_loss, c.S, c.param("λ")),
    "hoeffding: draws": lambda: d.hoeffding(s.train_loss_of(s.draws(rho).i), s.draws(rho), lam),
    "square_moment": lambda: d.square_moment(g.loss, g.Z),
    "maurer": lambda: d.maurer(s.loss, s.Z),
    "maurer: unlike terms": lambda: d.maurer(c.loss, c.S),
    "bernoulli_moment": lambda: d.bernoulli_moment(s.loss, s.Z, s.param("t", low=None)),
    "cdf_inversion": lambda: d.cdf_inversion(z.loss, z.Z, z.probability()),
    "bounded_differences": lambda: d.bounded_differences(d.sup(s.gap_of(h), h), s.Z, lam),
    "bounded_differences: scaled": lambda: d.bounded_differences(-2 * E(v.gap, v.prior()), v.Z, Rational(1, 4)),
    "tensorize": lambda: d.tensorize(d.hoeffding(s.loss, s.Z.i, lam), lam * (s.risk - s.loss), s.Z),
    "tensorize: fast rate": fast_rate,
    "donsker_varadhan": lambda: d.donsker_varadhan(lam * s.gap, rho, Q),
    "change_of_measure": lambda: d.change_of_measure(exp(s.gap), rho, Q),
    "jensen: exp": lambda: d.jensen(exp(s.gap), (rho,)),
    "jensen: log": lambda: d.jensen(log(1 + s.train_loss), (P(s.Z), rho)),
    "jensen: square": lambda: d.jensen(s.gap**2, (rho,)),
    "jensen: root": lambda: d.jensen(sqrt(s.loss), (d.uniform(s.Z),)),
    "jensen: reciprocal": lambda: d.jensen(1 / (1 + s.risk), (Q,)),
    "jensen: abs": lambda: d.jensen(abs(s.gap), (rho,)),
    "jensen: kl": lambda: d.jensen(kl(s.train_loss, s.risk), (rho,)),
    "jensen: max": lambda: d.jensen(sympy.Max(s.risk, s.train_loss), (rho,)),
    "jensen: min": lambda: d.jensen(sympy.Min(s.risk, s.train_loss), (rho,)),
    "hoelder": lambda: d.hoelder(s.train_loss, exp(s.gap), s.param("α", low=1), rho),
    "hoelder: Cauchy-Schwarz": lambda: d.hoelder(s.train_loss, s.risk, 2, rho),
    "supremum": lambda: d.supremum(s.gap_of(h), h),
    "chain_rule": lambda: d.chain_rule(rho, d.gibbs(Q, -lam * s.train_loss), Q),
    "chain_rule: weighted": lambda: d.chain_rule(rho, s.marginal, Q, s.gap),
    "information_chain": lambda: d.information_chain(s.W, s.output("U", s.W, s.Z), s.Z),
    "change_of_measure: reversed": lambda: d.change_of_measure(exp(s.gap), rho, Q, reverse=True),
    "event_kl": lambda: d.event_kl(d.indicator(s.gap, 0), rho, Q),
    "data_processing": lambda: d.data_processing(s.output("U", s.W), s.Z, s.W),
    "data_processing: one entry": lambda: d.data_processing(s.output("U", s.W), s.Z.i, s.W),
    "symmetrization": lambda: d.symmetrization(s.loss_of(h), h, s.Z),
    "held_out": lambda: d.held_out(c.loss_on(c.Z0) ** 2),
    "tangent": lambda: d.tangent(s.gap),
    "am_gm": lambda: d.am_gm(s.risk, s.train_loss),
    "pinsker": lambda: d.pinsker(p, q),
    "refined_pinsker": lambda: d.refined_pinsker(p, q),
    "coin_fast_rate": lambda: d.coin_fast_rate(s.risk, s.train_loss, s.param("λ", high=Rational(1, 2)), 2),
    "algebra": lambda: d.algebra(s.risk**2, s.risk),
    "invert: kl": lambda: pac_bayes().isolate(),
    "invert: kl from below": lambda: d.invert(pac_bayes().rearrange(1 / s.n), E(s.risk, rho), lower=True),
    "invert: square": lambda: d.invert(d.pinsker(p, q).rearrange(Rational(1, 2)), q - p),
    "invert: abs": lambda: d.invert(d.jensen(abs(s.gap), (rho,)), -E(s.gap, rho)),
    "invert: cdf": lambda: cdf_tail().isolate(),
    "kl_variational": lambda: d.chernoff_kl(s.loss_of(h), s.Z, delta),
    "kl_variational: from below": lambda: d.kl_variational(d.kl_fenchel(p, q, lam), lam, p, q),
    "kl_variational: both ends": lambda: d.kl_variational(d.kl_fenchel(p, q, t := s.param("t", low=None)), t, p, q),
    "kl_fenchel": lambda: d.kl_fenchel(p, q, log(p * (1 - q) / (q * (1 - p))) * lam / (1 + lam)),
    "markov": lambda: d.markov(s.train_loss, delta),
    "markov: given the sample": lambda: d.markov(s.train_loss, delta, over=s.W),
    "from_probability": cdf_tail,
    "monotone": lambda: d.am_gm(p, q).apply(lambda x: exp(-x) + 1 / (1 + x)),
    "average": lambda: d.tangent(s.gap).average(),
    "rearrange": lambda: d.tangent(s.gap).rearrange(lam, -s.risk),
    "using": lambda: pac_bayes().using(d.pinsker(E(s.train_loss, rho), E(s.risk, rho))),
    "at: a number": lambda: d.tangent(lam).at(lam, exp(s.gap)),
    "at: a law": lambda: pac_bayes().at(rho, s.learner).at(Q, s.marginal),
    "at: listed priors": lambda: listed(s.prior(among=s.size("N")), pac_bayes),
    "at: listed rates": lambda: listed(s.param("λ", among=s.size("N")), lambda rate: hoeffding_tail(rate=rate)),
    "infimum": lambda: hoeffding_tail().minimize(lam),
    "release": lambda: hoeffding_tail().isolate(s.gap_of(h)).release(lam),
    "union": lambda: hoeffding_tail().union(k, lam, k, delta, 1 / (k * (k + 1))),
    "union: finite": lambda: hoeffding_tail().union(k, lam, k, delta, 1 / d.ceiling(log(3 / delta)), finite=True),
    "union_over: a list of pairs": lambda: hoeffding_tail(
        rate=(first := s.param("a", among=s.size("N"))) + s.param("b", among=s.size("N"))
    ).union_over(first),
    "weighted_union": lambda: d.markov(s.train_loss_of(h), delta).weighted_union(h, delta),
    "weighted_union: classes": lambda: uniform_tail().weighted_union(d.class_of(h), delta),
    "union_over_splits": all_splits,
    "to_probability": lambda: d.to_probability(d.markov(s.train_loss, delta)),
    "to_probability: one hypothesis": lambda: d.to_probability(hoeffding_tail()),
    "at_output": lambda: d.to_probability(d.markov(s.train_loss_of(h), delta)).at(h, s.W),
    "limit": lambda: d.tangent(p + s.gap).limit(p, 0),
    "closure": lambda: lifted(ALL_RULES["closure"])(d.tangent(p).apply(log), p, s.risk),
    "derivative_test": lambda: d.derivative_test(d.algebra(0, (p - q) ** 2 / p), p - q * log(p), p, q),
    "limit: a tail bound": lambda: hoeffding_tail(rate=1 + p).limit(p, 1),
    "assume": lambda: d.suppose(E(s.train_loss), E(s.risk), "the learner overfits"),
    "algebra: by cases": lambda: d.algebra(d.guard(s.train_loss) * s.gap, d.maximum(s.risk, p)),
    "algebra: a ceiling": lambda: d.algebra(d.ceiling(3 * s.gap), 1 + d.let("x", 3 * abs(s.gap))),
    "maurer: exact": lambda: d.maurer(s.loss, s.Z, exact=True),
    "variance_moment": lambda: d.variance_moment(s.loss, s.Z, lam),
    "bennett": lambda: d.bennett(lam * s.gap, lam),
    "bennett: at 0": lambda: d.bennett(-lam * s.train_loss, 0),
    "unexpected": lambda: d.unexpected(p * s.gap, p),
    "duality": lambda: d.duality(2 * s.risk - 1, 2 * s.risk - 1, d.total_variation(rho, Q), scale=2),
    "telescope": lambda: d.telescope(s.gap, d.chain("V", s.W, s.positions("t", "levels"))[0]),
    "variance_of_mean": lambda: d.variance_of_mean(g.loss, g.Z),
    "variance_of_mean: unlike terms": lambda: d.variance_of_mean(c.loss, c.S, reverse=True),
    "radon_nikodym": lambda: d.radon_nikodym(s.train_loss, rho, Q),
    "supremum: a sample": lambda: d.supremum(s.loss + d.density(rho, Q), s.Z),
    "supremum: an output": lambda: d.supremum(s.gap, s.W),
    "decouple": lambda: d.decouple(c.ghost_loss - c.loss, pair, c.S.i),
    "decouple: predictions": lambda: d.decouple(
        c.ghost_loss - c.loss, tuple(d.prediction(c.W, x.i) for x in c.side_data), c.S.i, c.side_data
    ),
    "swap": lambda: d.swap(d.sup(s.gap_of(h), h) ** 2, s.Z, s.ghost_sample, rademacher_signs(s.Z)),
    "held_out: a function of the mean": lambda: d.held_out(E(c.loss_on(c.Z0), d.uniform(c.Z0)) ** 2, reverse=True),
    "replace_one": lambda: d.replace_one(s.learner),
    "bounded_differences: stable": lambda: d.bounded_differences(E(s.gap, s.learner), s.Z, lam),
    "bounded_differences: Rademacher": lambda: d.bounded_differences(d.rademacher(s.loss_of(h), h, s.Z), s.Z, lam),
    "bounded_differences: a statistic": lambda: d.bounded_differences(s.statistic("x", s.Z, low=0, high=1), s.Z, lam),
    "count_patterns": lambda: d.count_patterns(*ghost_gap()),
    "sauer": lambda: d.sauer(z.hypothesis(), (z.Z,)),
    "contraction": lambda: d.contraction(d.minimum(1, d.maximum(0, 1 - margin / 2)), margin, h, s.Z),
    "gaussian_integral": lambda: d.gaussian_integral(s.gap, s.risk, s.noise()),
    "convex_comparison": lambda: d.convex_comparison(exp(3 * drawn_mean(points)), points.ghost_sample),
    "convex_comparison: left out": lambda: d.convex_comparison(-(drawn_loss(but_one) ** 2) + 2, but_one.ghost_sample.i),
    "held_out: left out": lambda: d.held_out(exp(but_one.loss_on(but_one.risk_sample))),
    "identity": lambda: d.algebra(E((s.loss - s.risk) ** 2, P(s.Z.i)), E(s.loss**2, P(s.Z.i)) - s.risk**2),
    "at_most_total": lambda: d.at_most_total(s.loss, s.Z),
    "ville": anytime,
    "union_over": lambda: hoeffding_tail(w := s.hypothesis(among=s.size("N"))).union_over(w),
}


@cache
def fact_of(name):
    return FACTS[name]()


def test_every_rule_has_a_case():
    assert {fact_of(name).rule for name in FACTS} == set(ALL_RULES)


@pytest.mark.parametrize("name", FACTS)
def test_a_rule_holds_in_finite_worlds(name):
    assert fact_of(name).rule == name.partition(":")[0]
    holds(fact_of(name))


def scaled(factor):
    return lambda fact: forge(fact, rhs=fact.rhs * Rational(factor))


def powered(exponent):
    return lambda fact: forge(fact, rhs=fact.rhs ** Rational(exponent))


def reversed_(fact):
    return forge(fact, lhs=fact.rhs, rhs=fact.lhs)


def cheaper(fact):
    return forge(fact, events=tuple(replace(event, cost=event.cost / 2) for event in fact.events))


TIGHTENED = [
    ("hoeffding", powered("9/10")),
    ("hoeffding: sub-Gaussian", powered("9/10")),
    ("hoeffding: one entry", powered("9/10")),
    ("hoeffding: coins", powered("9/10")),
    ("square_moment", powered("4/5")),
    ("maurer", scaled("99/100")),
    ("bernoulli_moment", scaled("99/100")),
    ("cdf_inversion", scaled("9/10")),
    ("bounded_differences: scaled", powered("9/10")),
    ("tensorize", powered("9/10")),
    ("tensorize: fast rate", scaled("99/100")),
    ("donsker_varadhan", lambda fact: forge(fact, rhs=fact.rhs - KL(rho, Q) / 10)),
    ("change_of_measure", scaled("99/100")),
    *((name, reversed_) for name in FACTS if name.startswith("jensen")),
    ("hoelder: Cauchy-Schwarz", scaled("99/100")),
    ("supremum", reversed_),
    ("event_kl", scaled("9/10")),
    ("data_processing", scaled("1/2")),
    ("symmetrization", scaled("1/2")),
    ("held_out", scaled("99/100")),
    ("derivative_test", scaled("99/100")),
    ("closure", scaled("9/10")),
    ("tangent", scaled("99/100")),
    ("am_gm", scaled("99/100")),
    ("pinsker", scaled("9/10")),
    ("refined_pinsker", scaled("4/5")),
    ("coin_fast_rate", scaled("99/100")),
    ("markov", cheaper),
    ("from_probability", cheaper),
    ("invert: kl", scaled("9/10")),
    ("kl_variational", scaled("9/10")),
    ("kl_variational: from below", scaled("99/100")),
    ("kl_variational: both ends", scaled("99/100")),
    ("kl_fenchel", scaled("9/10")),
    ("infimum", scaled("1/2")),
    ("maurer: exact", scaled("99/100")),
    ("variance_moment", scaled("99/100")),
    ("bennett", scaled("99/100")),
    ("unexpected", scaled("99/100")),
    ("duality", lambda fact: forge(fact, rhs=fact.rhs - d.total_variation(rho, Q) / 2)),
    ("telescope", scaled("99/100")),
    ("variance_of_mean", scaled("99/100")),
    ("variance_of_mean: unlike terms", scaled("99/100")),
    ("radon_nikodym", scaled("99/100")),
    ("decouple", scaled("1/2")),
    ("decouple: predictions", scaled("1/2")),
    ("swap", scaled("99/100")),
    ("convex_comparison", scaled("99/100")),
    ("convex_comparison", reversed_),
    ("convex_comparison: left out", scaled("99/100")),
    ("held_out: left out", scaled("99/100")),
    ("at_most_total", scaled("99/100")),
    ("held_out: a function of the mean", scaled("99/100")),
    ("replace_one", scaled("1/4")),
    ("bounded_differences: Rademacher", powered("9/10")),
    ("bounded_differences: a statistic", powered("9/10")),
    ("count_patterns", scaled("1/2")),
    ("sauer", scaled("1/2")),
    ("contraction", scaled("9/10")),
    ("gaussian_integral", scaled("999/1000")),
    ("to_probability", scaled("1/2")),
    ("weighted_union", cheaper),
    ("optimized_betting", cheaper),
    ("ville", lambda fact: cheaper(cheaper(fact))),
]


@pytest.mark.parametrize(("name", "tighten"), TIGHTENED, ids=[name for name, _ in TIGHTENED])
def test_a_tightened_lemma_is_caught(name, tighten):
    forged = tighten(fact_of(name))
    with pytest.raises(Counterexample, match=rf"\(by {forged.rule}\)") as caught:
        check(forged, worlds=100)
    assert caught.value.fact is forged


def test_a_union_that_is_not_paid_for_is_caught():
    w = s.hypothesis(among=s.size("N"))
    joined = d.markov(s.train_loss_of(w), delta).union_over(w)
    with pytest.raises(Counterexample, match="rests on an event that fails with probability"):
        check(forge(joined, events=(replace(joined.events[0], cost=delta),)), worlds=100)


def test_the_fast_rate_constraint_stays_open_until_it_is_decided():
    gamma = s.param("γ")
    fact = d.coin_fast_rate(p, q, lam, gamma)
    assert len(fact.conditions) == 1
    assert fact.at(gamma, 2).at(lam, Rational(1, 3)).conditions == ()


def test_the_moment_lemmas_have_their_published_constants():
    n, sigma = g.n, g.sigma
    states(fact_of("hoeffding"), E(exp(lam * s.gap), P(s.Z)), exp(lam**2 / (8 * s.n)))
    states(fact_of("square_moment"), E(exp((n - 1) * g.gap**2 / (2 * sigma**2)), P(g.Z)), sqrt(n))
    states(fact_of("maurer"), E(exp(s.n * kl(s.train_loss, s.risk)), P(s.Z)), 2 * sqrt(s.n))
    assert fact_of("bounded_differences").rhs == fact_of("hoeffding").rhs
    states(fact_of("tensorize"), fact_of("hoeffding").at(lam, s.n * lam).lhs, exp(s.n * lam**2 / 8))
