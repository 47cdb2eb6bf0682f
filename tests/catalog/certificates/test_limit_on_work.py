"""A small file cannot make `verify` or `replay` take long, or take much memory."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from catalog_support import DATA
from sympy import Rational

from genbounds import catalog, derive
from genbounds.catalog.planning.plan import Plan
from genbounds.derive import E, Refused, Standard, World, record, replay
from genbounds.derive.kernel.work import MOST_WORK, TooMuchWork, limited

LITTLE = 300_000
SAMPLE = DATA / "certificate_v1.json"
s = Standard("unit")


class File:
    """A derivation, written row by row without building its terms."""

    def __init__(self, fact=None):
        self.data = record(fact or derive.tangent(s.n))
        self.last = {"step": len(self.data["steps"]) - 1}

    def row(self, *entry):
        self.data["terms"].append(list(entry))
        return len(self.data["terms"]) - 1

    def number(self, digits):
        return self.row("number", str(digits))

    def param(self, name):
        labels = (entry[2] if entry[0] == "Param" else None for entry in self.data["terms"])
        return list(labels).index(name)

    def step(self, rule, **arguments):
        self.data["steps"].append({"rule": rule, **arguments})
        self.last = {"step": len(self.data["steps"]) - 1}
        return self.data


def substituted(term, value):
    f = File(derive.tangent(term))
    return f.step("at", fact=f.last, symbol=f.param("lam"), value=f.number(value))


def tower():
    f = File()
    top = f.row("exp", f.row("exp", f.row("exp", f.row("exp", f.number(4)))))
    return f.step("tangent", x=f.row("Abs", f.row("Add", top, f.number(-1))))


def squarings():
    f = File(derive.algebra(2, 3))
    hole = f.row("Hole")
    context = hole
    for _ in range(12):
        context = f.row("Mul", context, f.row("Add", context, f.number(10**390)))
    return f.step("monotone", fact=f.last, context=context)


def expansion():
    names = [s.param(f"a{j}", low=None) for j in range(12)]
    f = File(derive.tangent(sum(names)))
    total = f.row("Add", *(f.param(p.label) for p in names))
    return f.step("algebra", lhs=total, rhs=f.row("Pow", total, f.number(16)))


def roots():
    a, b = s.param("a"), s.param("b")
    f = File(derive.tangent(a + b))
    x = f.row("Pow", f.param("a"), f.number("999999999999/1000000000000"))
    y = f.row("Pow", f.param("a"), f.number("1/1000000000000"))
    quotient = f.row("Mul", f.row("Add", x, f.param("b")), f.row("Pow", f.row("Add", y, x, f.number(-3)), f.number(-1)))
    return f.step("algebra", lhs=f.param("b"), rhs=quotient)


def summed(weight):
    lam, delta = s.param("λ"), s.probability()
    tail = derive.chernoff(derive.hoeffding(s.loss_of(s.hypothesis()), s.Z, lam), delta)
    f = File(tail)
    rows = f.data["terms"]
    count = next(j for j, entry in enumerate(rows) if entry[0] == "Domain" and entry[-1])
    index = f.row("Param", 0, "k", count, False, None)
    arguments = {"k": index, "p": f.param("lam"), "grid": index, "delta": f.param("delta"), "finite": False}
    return f.step("union", fact=f.last, weight=weight(f, index), **arguments)


def far_pole(f, k):
    return f.row("Pow", f.row("Mul", k, f.row("Add", k, f.number(10**9))), f.number(-1))


def high_degree(f, k):
    power = f.row("Pow", f.row("Pow", f.row("Pow", k, f.number(1000)), f.number(1000)), f.number(1000))
    return f.row("Pow", f.row("Add", power, f.number(1)), f.number(-1))


def doubling():
    f = File(derive.tangent(s.param("λ")))
    hole = f.row("Hole")
    context = f.row("Add", f.row("exp", hole), f.row("exp", f.row("exp", hole)))
    for _ in range(60):
        f.step("monotone", fact=f.last, context=context)
    return f.data


ENDLESS = {
    "a root of a number": lambda: json.loads((DATA / "certificate_slow.json").read_text())["derivation"],
    "a power by substitution": lambda: substituted(3 ** s.param("λ"), 10**15),
    "a tower": tower,
    "repeated squaring": squarings,
    "an expansion": expansion,
    "a root of a high order": roots,
    "a sum with a far pole": lambda: summed(far_pole),
    "a sum of a high degree": lambda: summed(high_degree),
    "a term that doubles": doubling,
}


@pytest.mark.parametrize("name", ENDLESS)
def test_replay_stops(name):
    data = ENDLESS[name]()
    assert len(json.dumps(data)) < 10_000
    with pytest.raises(TooMuchWork, match="limit of 300,000 units of work"):
        replay(data, work=LITTLE)


def test_verify_stops_by_default():
    assert f"limit of {MOST_WORK:,} units of work" in catalog.verify(DATA / "certificate_slow.json").reason
    with pytest.raises(Refused, match="units of work"):
        catalog.load(DATA / "certificate_slow.json")


def test_a_term_is_sized_through_its_lists():
    f = File(derive.tangent(E(s.risk)))
    output = next(j for j, entry in enumerate(f.data["terms"]) if entry[0] == "Output")
    for j in range(30):
        output = f.row("Output", 0, f"W{j}", [output, f.row("Output", 0, f"V{j}", [output])])
    with pytest.raises(Refused, match="more than 100000 parts"):
        replay(f.data)


@pytest.fixture(scope="module")
def held_out():
    return Plan(kind="held-out").certify(n=1000, train_loss=0.5).to_dict()


def test_a_huge_sample_and_many_parts_are_work_too(held_out, tmp_path):
    path = tmp_path / "c.json"
    path.write_text(json.dumps(held_out))
    assert catalog.verify(path, work=1_000_000)
    for changes in ({"n": 10**10}, {"kind": "best", "parts": [held_out] * 300}):
        path.write_text(json.dumps(held_out | changes))
        assert "units of work" in catalog.verify(path, work=1_000_000).reason


def test_the_tables_of_a_world_are_work_too():
    with pytest.raises(TooMuchWork), limited(LITTLE):
        World(s, data=[0.5, 0.5], values={s.n: 18})(s.train_loss)


def test_the_limit_holds_in_any_thread_and_for_that_thread_alone():
    with ThreadPoolExecutor(2) as pool:
        limited_one, free_one = (pool.submit(catalog.verify, SAMPLE, work=work) for work in (1000, None))
    assert "units of work" in limited_one.result().reason
    assert free_one.result().valid


def test_an_interruption_leaves_nothing_behind():
    tracer = sys.gettrace()
    for work in (1, 10, 1000, 3000, 10_000):
        assert not catalog.verify(SAMPLE, work=work)
        assert sys.gettrace() is tracer
    assert catalog.verify(SAMPLE)


@pytest.mark.parametrize("work", [0, -1, 1.5, "much", True])
def test_a_bad_limit_is_an_error_and_not_a_verdict(work):
    with pytest.raises(ValueError, match="must be a positive integer"):
        catalog.verify(SAMPLE, work=work)


def test_an_ordinary_power_with_many_digits_replays():
    fact = derive.tangent(2 ** Rational(123456789, 10**9))
    assert replay(record(fact)).rhs == fact.rhs
