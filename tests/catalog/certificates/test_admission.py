"""What stands between a fact and a certificate: the check in finite worlds, and the join of measurements to terms."""

from fractions import Fraction

import pytest
from catalog_support import DATA

from genbounds import catalog, derive
from genbounds.catalog.certificates import second_check
from genbounds.catalog.certificates.kinds import HeldOutKind
from genbounds.catalog.planning.plan import Plan
from genbounds.derive import E, Refused, algebra, chernoff, hoeffding, minimum, named, uniform
from genbounds.derive.kernel.algebra.finiteness import Finite
from genbounds.derive.kernel.inference import RULES
from genbounds.derive.kernel.modelling import COUNTABLE, Assumption
from genbounds.derive.kernel.syntax.terms import Loss
from genbounds.derive.meaning.vocabulary import let

s = derive.Standard("zero-one")
h, delta, lam = s.hypothesis(), s.probability(), s.param("λ")
train = s.train_loss_of(h)


def forged(fact, **changes):
    """What a faulty rule might have concluded."""
    other = object.__new__(derive.Fact)
    vars(other).update(vars(fact) | changes)
    return other


def rough(setting=s, level=1):
    rate, loss = setting.param("λ"), setting.loss_of(setting.hypothesis())
    return chernoff(hoeffding(loss, setting.Z, rate), setting.probability() * level).isolate().minimize(rate)


def test_a_false_step_is_refused_when_the_plan_is_made():
    true = rough()
    Plan(true)  # what the true one leaves in the cache must not vouch for its twin
    with pytest.raises(Refused, match=f"step {len(true.steps)}. .* fails in a finite world"):
        Plan(forged(true, rhs=train / 2))


def test_a_false_step_is_found_under_later_ones():
    lemma = forged(algebra(train / 2, train), lhs=train, rhs=train * 99 / 100)
    with pytest.raises(Refused, match=r"algebra fails in a finite world: L̂\(h\) ≤ 99"):
        Plan(rough().using(lemma))


def test_an_event_that_is_too_cheap_is_found():
    true = rough()
    cheap = tuple(type(event)(event.claims, event.cost / 1000, event.over) for event in true.events)
    with pytest.raises(Refused, match="rests on an event that fails"):
        HeldOutKind(forged(true, events=cheap), True)


def test_verify_does_not_rest_on_the_kernel_alone(monkeypatch, tmp_path):
    fact = rough()
    Plan(fact).certify(n=1000, train_loss=0.5).save(tmp_path / "c.json")
    assert catalog.verify(tmp_path / "c.json")
    last = RULES[fact.rule]

    def wrong(**arguments):
        concluded = last(**arguments)
        return forged(concluded, rhs=train / 2) if concluded.rhs == fact.rhs else concluded

    monkeypatch.setitem(RULES, fact.rule, wrong)
    assert "fails in a finite world" in catalog.verify(tmp_path / "c.json").reason


def test_an_obligation_or_a_further_assumption_is_refused_by_name():
    with pytest.raises(Refused, match=r"cannot show that E.*score.* is finite"):
        Plan(forged(rough(), obligations=(Finite(E(s.statistic("score", s.Z.i))),)))
    with pytest.raises(Refused, match="assumption 'countable' about h"):
        Plan(forged(rough(), assumptions=(Assumption(COUNTABLE, h),)))


def test_a_world_that_breaks_an_obligation_is_vacuous():
    false = forged(
        algebra(0, 1), lhs=s.n + 1, obligations=(Finite(derive.kl(s.risk / 4 + Fraction(1, 4), 0)),), setting=s
    )
    assert derive.check(false, worlds=3).untested


def test_the_false_certificate_of_the_release_is_refused_at_its_step():
    verdict = catalog.verify(DATA / "certificate_false_step.json")
    assert not verdict.valid
    assert "step" in verdict.reason


def test_a_process_checks_each_step_once(monkeypatch):
    Plan(rough())
    checked = []
    monkeypatch.setattr(second_check, "check_step", lambda step, world: checked.append(step))
    Plan(rough())
    assert not checked


def test_a_multiple_of_the_loss_is_not_the_count_of_errors():
    """Clopper-Pearson with a count that is overstated by K ≥ n, and the smaller of that and Hoeffding."""
    K = s.param("K")
    exact = catalog.get("clopper_pearson").fact.at(delta, delta / 2).using(algebra(s.n * train, K * train))
    other = rough(level=Fraction(1, 2))
    fact = exact.apply(lambda t: minimum(t, exact.lhs)).using(other.apply(lambda t: minimum(exact.rhs, t)))
    for overstated in (exact, fact):
        value = Plan(overstated, params={"K": 1010}).certify(n=1000, train_loss=0.5).value
        assert value == pytest.approx(catalog.get("clopper_pearson")(n=1000, errors=505, delta=0.025), abs=0.02)
        assert value > 0.53


def plus(term, setting=s):
    fact = rough(setting)
    return fact.weaken(fact.rhs + term)


held = derive.HoldOut("zero-one")
IMPOSTORS = {
    "an alias": lambda: plus(named("n_prior", train**2, high=1)),
    "an alias of parameters": lambda: plus(named("errors", s.param("c") + 1, high=None)),
    "a statistic": lambda: plus(s.statistic("kl", s.Z, low=0, high=1)),
    "a parameter": lambda: plus(s.param("errors")),
    "a size": lambda: plus(s.size("n_prior")),
    "a second size called n": lambda: plus(1 / held.size("n"), held),
    "the loss of another hypothesis": lambda: plus(s.train_loss_of(s.hypothesis("g"))),
    "the loss on another sample": lambda: plus(E(Loss(h, s.ghost_sample.i), uniform(s.ghost_sample))),
}


@pytest.mark.parametrize("name", IMPOSTORS)
def test_a_term_that_looks_like_a_measurement_gets_no_value(name):
    fact = IMPOSTORS[name]()
    with pytest.raises(Refused, match=r"measures train_loss, but not|is the name of a measurement"):
        HeldOutKind(fact, True)


def test_an_abbreviation_with_the_name_of_a_measurement_keeps_its_meaning():
    value = Plan(plus(let("kl", train / 10))).certify(n=1000, train_loss=0.5).value
    assert value == pytest.approx(Plan(rough()).certify(n=1000, train_loss=0.5).value + 0.05)


def test_each_size_of_a_hold_out_bound_gets_its_own_count():
    n_prior = held.Z_prior.index.size
    measured = {"n": 1000, "n_prior": 300, "train_loss": 0.1}
    value = Plan(plus(n_prior / (10 * held.n), held)).certify(**measured).value
    assert value == pytest.approx(Plan(rough()).certify(**measured).value + 0.03)
