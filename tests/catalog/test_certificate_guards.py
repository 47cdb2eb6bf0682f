"""What stands between a fact and a certificate: the check in finite worlds, and the join of measurements to terms."""

import pytest
from catalog_support import DATA

from genbounds import catalog, derive
from genbounds.catalog import second_check
from genbounds.catalog.network_bounds import HeldOutBound
from genbounds.catalog.plan import Plan
from genbounds.derive import E, Refused, algebra, chernoff, hoeffding, minimum, named, uniform
from genbounds.derive.kernel.fact import RULES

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
        HeldOutBound(forged(true, events=cheap), True)


def test_verify_does_not_rest_on_the_kernel_alone(monkeypatch):
    assert catalog.verify(DATA / "certificate_v1.json")
    maurer = RULES["maurer"]

    def wrong(**arguments):
        fact = maurer(**arguments)
        return forged(fact, rhs=fact.rhs / 2)

    monkeypatch.setitem(RULES, "maurer", wrong)
    assert "maurer fails in a finite world" in catalog.verify(DATA / "certificate_v1.json").reason


def test_the_false_certificate_of_the_release_is_refused_at_its_step():
    assert "step 1" in catalog.verify(DATA / "certificate_false_step.json").reason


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
    other = rough(level=derive.kernel.terms.as_term(0.5))
    fact = exact.apply(lambda t: minimum(t, exact.lhs)).using(other.apply(lambda t: minimum(exact.rhs, t)))
    for overstated in (exact, fact):
        value = Plan(overstated, params={"K": 1010}).certify(n=1000, train_loss=0.5).value
        assert value == pytest.approx(catalog.get("clopper_pearson")(n=1000, errors=505, delta=0.025), abs=0.02)
        assert value > 0.53


def plus(term, setting=s):
    fact = rough(setting)
    return fact.weaken(fact.rhs + term)


def on_another_sample():
    ghost = s.ghost_sample
    return chernoff(hoeffding(derive.kernel.terms.Loss(h, ghost.i), ghost, lam), delta).isolate(s.risk_of(h))


held = derive.HoldOut("zero-one")
IMPOSTORS = {
    "an alias": lambda: plus(named("n_prior", train**2, high=1)),
    "an alias of parameters": lambda: plus(named("errors", s.param("c") + 1, high=None)),
    "a statistic": lambda: plus(s.statistic("kl", s.Z, low=0, high=1)),
    "a parameter": lambda: plus(s.param("errors")),
    "a size": lambda: plus(s.size("n_prior")),
    "a second size called n": lambda: plus(1 / held.size("n"), held),
    "the loss of another hypothesis": lambda: plus(s.train_loss_of(s.hypothesis("g"))),
    "the loss on another sample": on_another_sample,
    "the loss on the prior's sample": lambda: plus(
        E(derive.kernel.terms.Loss(held.hypothesis(), held.Z_prior.i), uniform(held.Z_prior)), held
    ),
}


@pytest.mark.parametrize("name", IMPOSTORS)
def test_a_term_that_looks_like_a_measurement_gets_no_value(name):
    fact = IMPOSTORS[name]()
    with pytest.raises(Refused, match=r"measures train_loss, but not|is the name of a measurement"):
        HeldOutBound(fact, True)


def test_an_abbreviation_with_the_name_of_a_measurement_keeps_its_meaning():
    value = Plan(plus(derive.definitions.let("kl", train / 10))).certify(n=1000, train_loss=0.5).value
    assert value == pytest.approx(Plan(rough()).certify(n=1000, train_loss=0.5).value + 0.05)


def test_each_size_of_a_hold_out_bound_gets_its_own_count():
    n_prior = held.Z_prior.index.size
    measured = {"n": 1000, "n_prior": 300, "train_loss": 0.1}
    value = Plan(plus(n_prior / (10 * held.n), held)).certify(**measured).value
    assert value == pytest.approx(Plan(rough()).certify(**measured).value + 0.03)
