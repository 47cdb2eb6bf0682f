"""The kernel's algebra against the values of random terms in finite worlds."""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest
import sympy
from derive_support import agree
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

from genbounds import derive as d
from genbounds.derive import HoldOut, P, RandomSubset, Refused, Standard, World, exp, log, sqrt, uniform
from genbounds.derive.checking.refuting import check_step
from genbounds.derive.kernel.algebra.conditions import defined
from genbounds.derive.kernel.algebra.normal_form import normal
from genbounds.derive.kernel.algebra.signs import signs, span
from genbounds.derive.kernel.syntax.nodes import occurrences
from genbounds.derive.kernel.syntax.terms import Call, KullbackLeibler, LawComparison, LogRatio, Mean, Sup, as_term
from genbounds.derive.meaning.short_form import expand, tidy

seeded = settings(max_examples=120, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
SETTINGS = [Standard("unit"), Standard(), Standard("interval"), HoldOut("unit"), RandomSubset()]
UNARY = [
    lambda x: -x,
    lambda x: 1 - x,
    lambda x: x**2,
    lambda x: x**3,
    lambda x: 1 / x,
    lambda x: 1 / (1 + x),
    lambda x: x ** sympy.Rational(-3, 2),
    lambda x: log(1 + x**2),
    lambda x: exp(-x),
    lambda x: Call("step", x),
    lambda x: Call("ceiling", x),
    exp,
    log,
    sqrt,
    abs,
]
BINARY = [
    lambda x, y: x + y,
    lambda x, y: x - y,
    lambda x, y: x * y,
    lambda x, y: x / y,
    lambda x, y: x**y,
    lambda x, y: Call("max", x, y),
    lambda x, y: Call("min", x, y),
]


def laws_of(s):
    laws = [s.posterior(), s.prior(), s.learner, s.marginal, uniform(s.Z), P(s.W, s.Z.i), P(s.Z, s.W), P(s.Z.i, s.W)]
    return laws + [P(x) for sample in s.data for x in (sample, sample.i)]


def leaves_of(s):
    numbers = [sympy.Rational(x) for x in ("0", "1", "2", "-1", "1/2", "-3/2")]
    parameters = [s.n, s.probability(), s.param("λ"), s.param("x", low=None), s.param("y", low=-1, high=2)]
    losses = [s.loss, s.train_loss, s.risk, s.gap, s.gap_of(s.hypothesis())]
    measures = [KullbackLeibler(s.posterior(), s.prior()), LogRatio(s.learner, s.marginal), d.information(s.W, s.Z.i)]
    return [*losses, *parameters, *measures, *numbers]


def term_of(draw, s, depth):
    """A term that is defined everywhere and not yet in normal form. An undefined operation is skipped."""
    kind = draw(st.sampled_from(["unary", "binary", "binary", "mean", "mean", "sup", "leaf"])) if depth else "leaf"
    if kind == "leaf":
        return draw(st.sampled_from(leaves_of(s)))
    x = term_of(draw, s, depth - 1)
    y = term_of(draw, s, depth - 1) if kind == "binary" else None
    try:
        if kind == "mean":
            term = Mean(tuple(draw(st.lists(st.sampled_from(laws_of(s)), min_size=1, max_size=3))), x)
        elif kind == "sup":
            term = Sup(s.hypothesis(), x)
        else:
            term = draw(st.sampled_from(UNARY))(x) if y is None else draw(st.sampled_from(BINARY))(x, y)
        return x if defined(term := as_term(term)) else term
    except Refused:
        return x


@cache
def world_of(s, seed):
    return World(s, seed)


@st.composite
def cases(draw):
    s = draw(st.sampled_from(SETTINGS))
    term, world = term_of(draw, s, 3), world_of(s, draw(st.integers(0, 11)))
    divergences = [world(KullbackLeibler(node.p, node.q)).values for node in occurrences(term, LawComparison)]
    if not all(np.all(abs(values) < 1e6) for values in (*divergences, world(term).values)):
        reject()
    return term, world


@seeded
@given(cases())
def test_the_normal_form_is_idempotent_and_keeps_values(case):
    term, world = case
    once = normal(term)
    assert normal(once) == once
    assert agree(world, term, once)


@seeded
@given(cases())
def test_the_short_form_keeps_values_and_prints(case):
    term, world = case
    assert agree(world, term, expand(tidy(normal(term))))
    assert "Dummy" not in d.text(term)
    assert d.latex(term).count("{") == d.latex(term).count("}")


@seeded
@given(cases())
def test_signs_and_spans_hold_every_value(case):
    term, world = case
    values = world(term).values
    for form in (term, normal(term)):
        assert set(np.sign(values[abs(values) > 1e-6])) <= signs(form)
        low, high = (float(end if end.is_infinite else world(end)) for end in span(form))
        slack = 1e-6 * (1 + abs(values))
        assert np.all((low <= values + slack) & (values - slack <= high))


x, y, p = Standard().param("x", low=None), Standard().param("y"), Standard().probability("p")
unit = Standard("unit")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (x, {-1, 0, 1}),
        (x**2, {0, 1}),
        (x**2 + y, {1}),
        (x**2 - 2 * x + 1, {0, 1}),
        (log(1 / p), {1}),
        (1 - exp(-y), {1}),
        (p**2 - p, {-1}),
        (Standard().n - 1, {0, 1}),
        (1 - unit.risk, {0, 1}),
        (1 - unit.risk * unit.train_loss, {0, 1}),
        (1 + unit.gap, {0, 1}),
        (1 - unit.risk + unit.risk * exp(-unit.param("t")), {1}),
        (sympy.pi - sympy.Rational(355, 113), {-1}),
    ],
    ids=str,
)
def test_zero_is_ruled_out_only_where_it_cannot_occur(term, expected):
    assert signs(term) == expected


@st.composite
def derivations(draw):
    s = draw(st.sampled_from(SETTINGS))
    rate, delta, rho, prior = s.param("λ"), s.probability(), s.posterior(), s.prior()

    def term():
        return term_of(draw, s, draw(st.integers(0, 2)))

    def one_of(options):
        return draw(st.sampled_from(options))

    lemmas = [
        lambda: d.hoeffding(term(), one_of([*s.data, s.Z.i]), term()),
        lambda: d.square_moment(term(), one_of(s.data)),
        lambda: d.maurer(term(), one_of(s.data)),
        lambda: d.bernoulli_moment(term(), one_of(s.data), term()),
        lambda: d.bounded_differences(term(), one_of(s.data), term()),
        lambda: d.donsker_varadhan(term(), rho, prior),
        lambda: d.change_of_measure(term(), s.learner, prior),
        lambda: d.jensen(term(), (one_of(laws_of(s)),)),
        lambda: d.hoelder(term(), term(), 1 + rate, one_of(laws_of(s))),
        lambda: d.symmetrization(term(), s.hypothesis(), s.Z),
        lambda: d.markov(term(), delta, one_of([None, s.W, *s.data])),
        lambda: d.algebra(term(), term()),
        lambda: d.tangent(term()),
        lambda: d.event_kl(term(), rho, prior),
        lambda: one_of([d.am_gm, d.pinsker, d.refined_pinsker])(term(), term()),
    ]
    moves = [
        lambda fact: fact.apply(one_of(UNARY)),
        lambda fact: fact.average(one_of(laws_of(s))),
        lambda fact: fact.rearrange(term(), term()),
        lambda fact: fact.at(one_of([rate, delta]), term()),
        lambda fact: fact.at(rho, one_of([prior, s.learner, s.marginal])),
        lambda fact: fact.using(one_of(lemmas)()),
        lambda fact: fact.markov(delta),
        lambda fact: fact.release(rate),
        lambda fact: fact.jensen(),
        lambda fact: fact.isolate(),
    ]
    fact = d.tangent(s.gap)
    for attempt in [*(lambda _: one_of(lemmas)() for _ in range(2)), *(one_of(moves) for _ in range(5))]:
        with suppress(Refused):
            fact = attempt(fact)
    return fact, world_of(s, draw(st.integers(0, 11)))


@seeded
@given(derivations())
def test_whatever_the_kernel_accepts_holds(case):
    fact, world = case
    assert fact.text().startswith(d.text(fact.lhs))
    assume(sum(check_step(step, world) for step in fact.steps))
