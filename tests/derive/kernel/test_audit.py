"""What no rule can do to the ledger, and conditions that are needed on a whole interval."""

from dataclasses import replace
from fractions import Fraction

import pytest
from derive_support import refused

from genbounds import derive as d
from genbounds.derive import KL, E, Fact, Standard, algebra, log
from genbounds.derive.kernel.inference import RULES, rule
from genbounds.derive.kernel.ledger import Inequality, merged

s = Standard()
lam, eps, a, b, delta = s.param("λ"), s.param("eps"), s.param("a"), s.param("b"), s.probability()
rho = s.posterior()
train, cost = E(s.train_loss, rho), KL(rho, s.prior()) + log(1 / delta)


def hidden(rate):
    """The linear PAC-Bayes bound at the limit, in which the rate stands only in the open conditions on a and b."""
    spare = s.sigma**2 * eps / 2
    fact = d.to_pac_bayes(d.hoeffding(s.loss, s.Z, s.n * (rate + eps))).isolate()
    fact = fact.weaken(train + cost / (s.n * rate) + s.sigma**2 * rate / 2 + spare)
    fact = fact.weaken(train + a * cost + s.sigma**2 * rate / 2 + spare)
    return fact.weaken(train + a * cost + b + spare).limit(eps, 0)


def test_a_limit_does_not_prove_theorem_4():
    assert lam in hidden(lam).fixed
    with refused("λ was fixed before the data"):
        hidden(lam).at(a, 1 / (s.n * lam)).at(b, s.sigma**2 * lam / 2).minimize(lam)


def test_limits_under_different_conditions_are_different_events():
    first, second = hidden(1), hidden(2)
    assert first.apply(lambda x: x + second.lhs).using(second).delta == 2 * delta


def test_limits_under_different_premises_are_different_events():
    def supposing(level):
        tail = d.chernoff(d.hoeffding(s.loss_of(h), s.Z, 1 + eps), delta).isolate()
        return tail.using(d.suppose(s.train_loss_of(h), 0, f"reason {level}")).limit(eps, 0)

    h = s.hypothesis()
    assert supposing(1).events != supposing(2).events
    assert supposing(1).events == supposing(1).events


def test_a_symbol_that_cancels_from_an_event_stays_fixed():
    scale, h = s.param("c", closed=True), s.hypothesis()
    fact = d.chernoff(d.hoeffding(s.loss_of(h), s.Z, scale * lam), delta).rearrange(1, lam)
    assert lam in fact.at(scale, 0).fixed


@pytest.fixture
def faulty():
    """Declare a rule that changes the ledger as given, and apply it to a fact with two events."""
    h = s.hypothesis()
    first, second = (d.chernoff(d.hoeffding(s.loss_of(h), s.Z, k * lam), delta) for k in (1, 2))
    both = first.apply(lambda x: x + second.lhs).using(second)

    def apply(change):
        def faulty_rule(step, fact: Fact):
            change(step)
            return fact.lhs, fact.rhs

        return rule("faulty")(faulty_rule)(both)

    yield apply
    del RULES["faulty_rule"]


def test_a_rule_cannot_forget_a_fixed_symbol(faulty):
    def forget(step):
        step.events = [merged(step.events, [Inequality(s.n, s.n)], 2 * delta)]

    assert {lam, s.hypothesis()} <= faulty(forget).fixed


def test_only_a_union_frees_a_symbol(faulty):
    def free(step):
        step.events = [replace(event, claims=(event.claims[0].for_all(lam),)) for event in step.events]
        step.freed.add(lam)

    with refused("only a union"):
        faulty(free)


def test_a_rule_cannot_drop_an_event(faulty):
    with refused("would pay δ for events that cost 2δ"):
        faulty(lambda step: step.events.pop())


def test_events_that_a_rule_restates_alike_are_both_paid_for(faulty):
    def restate(step):
        step.events = [step.events[0]] * 2

    assert faulty(restate).delta == 2 * delta


@pytest.mark.parametrize(("low", "high"), [(1, 2), (1, 3), (2, 4), (-2, -1)])
def test_a_moving_exponent_needs_a_nonnegative_base(low, high):
    with refused("false"):
        algebra(low, high).apply(lambda k: (-2) ** k)
    with refused("false"):
        algebra(low, high).apply(lambda k: (1 - lam) ** k).at(lam, 3)


def test_a_proof_by_cases_is_refused_and_does_not_crash():
    h = s.hypothesis()
    capped = d.minimum(s.loss_of(h), s.statistic("cap", h, low=0, high=1))
    with refused("cannot prove"):
        algebra(abs(capped + s.statistic("y", h)), 1)


def test_a_ceiling_with_one_value_is_that_value():
    u = s.param("u", high=1, closed=True)
    assert not algebra(u, u * d.ceiling(s.probability("p"))).conditions


def test_a_value_that_mentions_its_own_parameter_keeps_what_defines_it():
    p = s.param("p", low=None)
    with refused("false"):
        algebra(0, p**2).at(p, d.sqrt(p)).at(p, -1)
    with refused("false"):
        algebra(0, d.exp(p)).at(p, log(p**2)).at(p, 0)


def test_a_grid_that_mentions_delta_is_defined_at_the_total_delta():
    unit = Standard("unit")
    p, k, level = unit.param("p", low=None), unit.param("k", integer=True), unit.probability()
    tail, half = d.markov(unit.train_loss_of(unit.hypothesis()), level), Fraction(1, 2)
    fact = tail.weaken(tail.rhs + p**2).union(k, p, d.sqrt(half - level), level, half, finite=True)
    with refused("false"):
        fact.at(level, Fraction(9, 10))
