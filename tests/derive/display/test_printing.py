"""Facts and terms as text and as LaTeX."""

import pytest
import sympy
from derive_support import holds, statement

from genbounds.catalog.families.classical import finite_class
from genbounds.catalog.families.information import mi_average, pac_bayes_subgaussian
from genbounds.catalog.families.pac_bayes import (
    holdout_pac_bayes_kl,
    pac_bayes_kl,
    pac_bayes_lambda,
    pac_bayes_monte_carlo,
)
from genbounds.derive import (
    Standard,
    chernoff,
    exp,
    hoeffding,
    information,
    latex,
    log,
    record,
    replay,
    sqrt,
    tangent,
    text,
)

s = Standard("unit")
lam, delta, x, k = s.param("λ"), s.probability(), s.param("x", low=None), s.param("k", integer=True)


def test_a_fact_reads_as_a_theorem():
    assert repr(pac_bayes_kl()).splitlines() == [
        "L(ρ) ≤ kl_up(L̂(ρ), (KL(ρ‖Q) + ln(2√n/δ))/n)",
        "  with probability at least 1 - δ over Z",
        "  fixed before the data: Q(W), δ",
        "  for all at once: ρ(W|Z)",
        "  assuming the loss lies in [0, 1]",
        "  assuming KL(ρ‖Q) < ∞",
        "  assuming the examples are i.i.d.",
    ]


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        (pac_bayes_monte_carlo, "with probability at least 1 - δ - δ_mc over V, Z"),
        (holdout_pac_bayes_kl, "fixed before the data: Q(W|Z_prior), δ"),
        (pac_bayes_lambda, "for all at once: λ, ρ(W|Z)"),
        (pac_bayes_lambda, "assuming λ is in (0, 2)"),
        (pac_bayes_subgaussian, "assuming n - 1 > 0"),
        (finite_class, "assuming h is one of class_size, listed before the data"),
        (mi_average, "assuming for each hypothesis the loss is σ-sub-Gaussian"),
    ],
)
def test_a_fact_says_what_it_rests_on(entry, line):
    assert f"  {line}" in entry().text().splitlines()


def test_a_fact_that_always_holds_names_no_probability():
    assert "probability" not in mi_average().text()


def test_the_proof_lists_each_step_with_its_premises_and_cost():
    fact = pac_bayes_kl()
    steps = str(fact).partition("proof:\n")[2].splitlines()
    assert [line.split()[:2] for line in steps] == [[f"{j}.", step.rule] for j, step in enumerate(fact.steps, 1)]
    assert steps[2].startswith("  3. using (1, 2)")
    assert [line.endswith("[fails w.p. ≤ δ]") for line in steps] == [bool(step.events) for step in fact.steps]


def test_latex_says_the_same():
    fact = pac_bayes_kl()
    for piece in (
        r"L(\rho) \le \operatorname{kl}^{\uparrow}\left(\hat{L}(\rho), ",
        r"\text{with probability at least }1 - \delta\text{ over }Z",
        r"\text{fixed before the data: }Q(W)\text{, }\delta",
        r"\operatorname{KL}\left(\rho \,\|\, Q\right) < \infty",
    ):
        assert piece in fact.latex(proof=False)
    assert r"\text{1. donsker}\_\text{varadhan}" in fact.latex()
    assert "Proof" not in fact.latex(proof=False)
    assert fact.latex().count(r"\left") == fact.latex().count(r"\right")


@pytest.mark.parametrize(
    ("term", "as_text", "as_latex"),
    [
        (s.gap, "L(W) - L̂(W)", r"L(W) - \hat{L}(W)"),
        (information(s.W, s.Z), "I(W;Z)", "I(W;Z)"),
        (-log(delta), "ln(1/δ)", r"\ln\left(1/\delta\right)"),
        (lam**2 / (8 * s.n), "λ²/(8n)", r"\frac{{\lambda}^{2}}{8 \, n}"),
        ((1 + lam) / s.n, "(λ + 1)/n", r"\frac{\lambda + 1}{n}"),
        (sqrt(lam / 2), "√(λ/2)", r"\sqrt{\frac{\lambda}{2}}"),
        (3 * 2**k, "3·2^k", r"3 \cdot {2}^{k}"),
        (
            (1 + lam) * exp(s.gap),
            "exp(L(W) - L̂(W)) (λ + 1)",
            r"\exp\left(L(W) - \hat{L}(W)\right) \, \left(\lambda + 1\right)",
        ),
        (abs(x), "|x|", r"\left|x\right|"),
        ((s.risk - 1) ** 2, "(1 - L(W))²", r"{\left(1 - L(W)\right)}^{2}"),
    ],
    ids=str,
)
def test_a_term(term, as_text, as_latex):
    assert (text(term), latex(term)) == (as_text, as_latex)


def test_sympy_prints_nodes_by_their_names():
    assert (sympy.sstr(lam), sympy.pretty(lam), sympy.latex(lam)) == ("λ", "λ", r"\lambda")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rate", r"\text{rate}"),
        ("weight_decay", r"\text{weight}\_\text{decay}"),
        (r"\alpha", r"{\backslash}\text{alpha}"),
        ("50% {of} $x^2", r"\text{50}\%\text{ }\{\text{of}\}\text{ }\$\text{x}{{}^{\wedge}}\text{2}"),
        ("a_b&c", r"a_{\text{b}\&\text{c}}"),
        ("delta_mc", r"\delta_{\text{mc}}"),
    ],
)
def test_a_users_name_stays_text_in_latex(name, expected):
    assert latex(s.param(name)) == latex(s.hypothesis(name)) == expected
    assert rf"\text{{for all: }}{expected}" in tangent(s.param(name)).latex()


@pytest.mark.parametrize(
    ("name", "printed"), [("I", "I"), ("N", "N"), ("S", "S"), ("E", "E"), ("lambda", "λ"), ("gamma", "γ")]
)
def test_a_name_that_sympy_reserves_is_an_ordinary_parameter(name, printed):
    p = s.param(name)
    fact = chernoff(hoeffding(s.loss_of(s.hypothesis()), s.Z, p), delta).isolate()
    assert text(p**2) == f"{printed}²"
    assert p in fact.fixed
    assert statement(replay(record(fact))) == statement(fact)
    assert text(fact.minimize(p).rhs) == "L̂(h) + √(ln(1/δ)/(2n))"
    holds(fact, worlds=4)
