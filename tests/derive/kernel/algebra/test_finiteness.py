"""What may be infinite is proved finite, is used only where a side rises with it, or is carried by name."""

from fractions import Fraction

import pytest
from derive_support import refused

from genbounds import catalog
from genbounds import derive as d
from genbounds.derive import KL, E, P, Standard, algebra, exp, kl, log, text

s, wild = Standard("unit"), Standard("unbounded")
rho, Q, h, delta, lam = s.posterior(), s.prior(), s.hypothesis(), s.probability(), s.param("λ")
g, normal = d.gaussian(s.noise())
score = s.statistic("score", s.W, low=0)
DIVERGENT = E(exp(g**2 / 2), normal)
MAY_BE_INFINITE = {
    "a Gaussian mean": DIVERGENT,
    "a mean of an unbounded statistic": E(score, Q),
    "a mean near a pole": E(1 / s.statistic("share", s.W, low=0, high=1, closed=False), Q),
    "a supremum": d.sup(s.statistic("norm", h, low=0), h),
    "kl at 0": kl(Fraction(1, 2), 0),
    "kl of a risk": kl(s.train_loss, s.risk),
    "information": d.information(s.W, s.Z),
    "a VC dimension": d.vc_dimension(h),
    "a growth function": d.growth((s.loss_of(h),), h),
    "a sensitivity": d.sensitivity(s.statistic("size", s.Z), s.Z),
    "information in a loss": d.information_in((s.loss_on(s.ghost_sample),), s.Z.i),
}
FINITE = {
    "a bounded mean": E(exp(lam * s.gap), rho),
    "a log that stays away from its pole": E(log(1 - s.risk + s.risk * exp(-lam)), rho),
    "a quotient": E(1 / (1 + score), Q),
    "a sample mean": wild.train_loss,
    "a sub-Gaussian risk": Standard().risk,
    "a supremum over a list": d.sup(s.statistic("norm", listed := s.hypothesis("g", among=s.size("N"))), listed),
    "kl inside the interval": kl(s.risk, s.probability("q")),
    "an indicator of an infinity": d.indicator(DIVERGENT, 3),
}


def obliged(fact):
    return {obligation.term for obligation in fact.obligations}


def cancelled(term):
    return algebra(term, term + 1).rearrange(1, -term)


@pytest.mark.parametrize("term", MAY_BE_INFINITE.values(), ids=MAY_BE_INFINITE)
def test_what_cancels_is_named_wherever_the_fact_prints(term):
    fact = cancelled(term).apply(exp)
    assert obliged(fact) == {term}
    assert f"assuming {text(term)} < ∞" in repr(fact)
    for typeset in (fact.latex(False), fact.theorem(), fact._repr_markdown_(), fact._repr_latex_()):
        assert r"\infty" in typeset
    assert d.replay(d.record(fact)).obligations == fact.obligations


@pytest.mark.parametrize("term", FINITE.values(), ids=FINITE)
def test_what_is_proved_finite_is_not_assumed(term):
    assert not cancelled(term).obligations


@pytest.mark.parametrize(
    "step",
    [
        lambda fact: fact.apply(lambda x: -x),
        lambda fact: fact.apply(lambda x: x - DIVERGENT),
        lambda fact: fact.apply(lambda x: DIVERGENT - x),
        lambda fact: fact.apply(lambda x: 1 / (1 + x)),
        lambda fact: fact.rearrange(1 / (1 + DIVERGENT)),
        lambda fact: fact.rearrange(lam).at(lam, 1 + DIVERGENT),
        lambda fact: fact.rearrange(lam).limit(lam, 0),
        lambda fact: fact.weaken(DIVERGENT + 1 + lam * DIVERGENT + 1 / lam).minimize(lam),
        lambda fact: d.to_probability(d.markov(s.train_loss_of(h), delta).rearrange(1, DIVERGENT)),
    ],
)
def test_a_step_that_needs_a_real_number_says_so(step):
    rising = algebra(DIVERGENT, DIVERGENT + 1)
    assert not rising.obligations
    assert DIVERGENT in obliged(step(rising))


def test_a_right_side_that_may_be_infinite_is_named():
    assert f"assuming {text(DIVERGENT)} < ∞" in repr(algebra(0, DIVERGENT))


def test_a_mean_with_no_lower_bound_must_exist():
    fact = algebra(E(wild.risk, wild.prior()), E(wild.risk, wild.prior()) + 1)
    assert "assuming E_{Q P(Z_i)}[|ℓ(W, Z_i)|] < ∞, so that L(Q) exists" in repr(fact)


def test_an_infinity_inside_a_bounded_mean_is_named():
    inner = kl(s.train_loss, s.risk)
    assert obliged(algebra(0, E(1 / (1 + inner), rho))) == {inner}


def test_fubini_does_not_cancel_two_orders_of_a_mean_that_may_not_exist():
    f = s.statistic("f", s.W, s.Z)
    one_way = algebra(E(f, Q), E(f, Q)).average(P(s.Z))
    assert E(f, Q, P(s.Z)) in obliged(one_way.apply(lambda x: d.minimum(x, 0)))


def test_the_divergent_mean_that_gives_an_absurdity_is_named():
    c = s.param("c", high=1)
    below = algebra((1 - c) * g**2 / 2, g**2 / 2).apply(exp).average(normal)
    absurd = d.gaussian_integral(0, c - 1, s.noise()).using(below).at(c, 1 / (1 + DIVERGENT) ** 2)
    assert obliged(absurd.rearrange(1, -DIVERGENT)) == {DIVERGENT}


def test_a_value_is_carried_into_an_obligation():
    moment = E(exp(lam * score), Q)
    assert obliged(cancelled(moment).at(lam, 2)) == {E(exp(2 * score), Q)}
    assert obliged(cancelled(moment).at(Q, s.prior("π"))) == {E(exp(lam * score), s.prior("π"))}
    assert not cancelled(E(exp(s.param("t", closed=True) * score), Q)).at(s.param("t", closed=True), 0).obligations


@pytest.mark.parametrize(
    "eliminate",
    [
        lambda fact: fact.weaken(1 + lam).limit(lam, 0),
        lambda fact: fact.weaken(1 + lam + 1 / lam).minimize(lam),
        lambda fact: fact.at(lam, 1 + s.risk),
    ],
)
def test_an_obligation_for_every_value_is_not_narrowed_later(eliminate):
    moment = E(exp(lam * score), Q)
    (obligation,) = eliminate(cancelled(moment)).at(lam, 1).obligations
    assert (obligation.term, obligation.forall) == (moment, (lam,))


def test_an_obligation_follows_a_hypothesis_to_the_output():
    w = wild.hypothesis()
    assert obliged(cancelled(wild.risk_of(w)).at(w, wild.W)) == {wild.risk}


def test_a_union_needs_an_index_that_no_obligation_mentions():
    k, tail = s.param("k", integer=True), d.chernoff(d.hoeffding(s.loss_of(h), s.Z, lam), delta)
    moment = E(exp(k * score), Q)
    with refused("already occurs"):
        tail.rearrange(1, moment).rearrange(1, -moment).union(k, lam, k, delta, 1 / (k * (k + 1)))


@pytest.mark.parametrize("id", ["pac_bayes_kl", "pac_bayes_lambda", "pac_bayes_quadratic", "single_draw_kl"])
def test_a_bound_for_a_bounded_loss_assumes_only_its_kl_finite(id):
    fact = catalog.get(id).fact
    assert not fact.obligations
    assert [line for line in repr(fact).splitlines() if "< ∞" in line] == [f"  assuming {text(*fact.finite)} < ∞"]


def test_a_kl_term_is_listed_apart():
    fact = cancelled(KL(rho, Q))
    assert (fact.finite, fact.obligations) == ((KL(rho, Q),), ())


def test_an_obligation_on_a_hypothesis_and_the_output_is_not_narrowed_to_their_diagonal():
    moment = E(exp(d.indicator(s.risk_of(h), s.risk) * g**2 / 2), normal)
    with refused("finite for all h and W apart"):
        cancelled(moment).at(h, s.W)


def test_the_pieces_of_a_mean_are_examined_before_they_cancel():
    """With ℓ = (w² - z²)/(w² + z²)² on the unit square, the two orders of integration give π/4 and -π/4."""
    prior, example = wild.prior(), P(wild.Z.i)
    difference = E(wild.loss, example) - E(wild.loss, prior)
    split = algebra(d.minimum(difference, 1), difference).average(prior, example)
    unfolded = algebra(E(d.let("D", difference), prior, example), 0)
    for fact in (split, unfolded):
        assert E(wild.loss, prior, example) in obliged(fact)


def cancels_by_fubini():
    """A positive term whose mean over one example has the normal form of 1 + E|D|, though E D need not be 0."""
    prior, example = wild.prior(), P(wild.Z.i)
    b = wild.statistic("b", wild.W, wild.Z.i, low=0, high=1)
    difference = E(b * wild.risk, prior) - E(wild.loss * E(b, example), prior)
    return 1 + difference + abs(difference), 1 + E(abs(difference), example), E(E(b, example) * wild.risk, prior)


def test_a_mean_that_a_rule_only_matches_is_examined():
    positive, mean, piece = cancels_by_fubini()
    assert piece in obliged(d.tensorize(algebra(mean, mean), log(positive), wild.Z))


def test_a_mean_that_a_later_pass_splits_is_examined():
    positive, _, piece = cancels_by_fubini()
    tossed = d.jensen(exp(d.sign(wild.Z) * log(positive)), (P(wild.Z.i),))
    assert piece in obliged(tossed.average(P(d.rademacher_signs(wild.Z).i)))
