"""Terms, facts, proofs and refusals in a notebook."""

import html
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import sympy
from IPython.core.formatters import DisplayFormatter
from markdown_it import MarkdownIt

from genbounds import catalog, derive
from genbounds.catalog.families.pac_bayes import pac_bayes_kl, pac_bayes_monte_carlo
from genbounds.derive import KL, E, Refused, Standard, exp, kl, latex, log, sqrt
from genbounds.derive.display.escaping import in_markdown
from genbounds.derive.display.layout import places
from genbounds.derive.display.lines import broken, width
from genbounds.derive.display.notebook import register_formatters
from genbounds.derive.display.steps import REASONS, numbered
from genbounds.derive.kernel.inference import RULES

s = Standard("unit")
t, v, c = map(s.param, "tvc")
NOTEBOOK = DisplayFormatter()
register_formatters(NOTEBOOK.formatters)
HOSTILE = r"\(a\) $b$ 5% {c_ ~^ | `d` *e* <b> & [f](g) http://h.i é β 中"


@derive.lemma("Donsker & Varadhan")
def my_variational(f, p, q):
    return E(f, p), KL(p, q) + log(E(exp(f), q))


@pytest.fixture(scope="module")
def assuming():
    start = my_variational(s.n * kl(s.train_loss, s.risk), s.posterior(), s.prior())
    return start.markov(s.probability()).using(derive.maurer(s.loss, s.Z)).jensen().isolate()


def labels(graph):
    return [node.text for node in ElementTree.fromstring(graph._repr_svg_()).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("term", "words"),
    [
        (s.n, "n"),
        (s.risk - s.train_loss, "L(W) - L̂(W)"),
        (s.n * kl(s.train_loss, s.risk), "n kl(L̂(W)‖L(W))"),
        (sqrt(t / (2 * s.n)), "√(t/(2n))"),
        (exp(t * s.gap), "exp(t (L(W) - L̂(W)))"),
        (v * t**2 / (2 * (1 - c * t)), "t² v/(2(1 - c t))"),
        (-v / (s.size("m") - sympy.Rational(1, 2)), "-2v/(2m - 1)"),
    ],
    ids=str,
)
def test_a_term_shows_in_our_notation(term, words):
    shown, _ = NOTEBOOK.format(term)
    assert derive.text(term) == shown["text/plain"] == words
    assert shown["text/latex"] == rf"$\displaystyle {latex(term)}$"


def test_a_sum_prints_its_nodes_in_our_notation_and_in_sympys_order():
    assert (str(s.risk), str(2 * s.risk)) == ("L(W)", "2*L(W)")
    assert str(s.gap) in ("L(W) - L̂(W)", "-L̂(W) + L(W)")


def test_sympy_prints_its_own_expressions_as_before():
    x = sympy.Symbol("x")
    assert (str(1 - x**2), (1 - x**2)._repr_latex_()) == ("1 - x**2", r"$\displaystyle 1 - x^{2}$")
    assert (str(sympy.sin(t)), str(0.5 * t)) == ("sin(t)", "0.5*t")
    assert NOTEBOOK.format(1 - x**2)[0] == {"text/plain": "1 - x**2", "text/latex": r"$\displaystyle 1 - x^{2}$"}


def test_sympys_algebra_orders_variables_by_its_own_names():
    assert sympy.Poly(abs(s.gap) + log(t)).gens == (abs(s.gap), log(t))  # "Abs" precedes "log", and "|" follows "ln"


def test_a_shell_that_starts_after_the_import_typesets_a_term(tmp_path):
    program = """
import sympy
from genbounds import derive
from IPython import InteractiveShell
term = derive.sqrt(1 / (2 * derive.Standard().n))
formatter = InteractiveShell.instance().display_formatter
assert derive.latex(term) in formatter.format(term)[0]["text/latex"]
sympy.init_printing(use_latex="mathjax")
shown, _ = formatter.format(term)
assert derive.latex(term) in shown["text/latex"] and shown["text/plain"] == derive.text(term)
"""
    result = subprocess.run([sys.executable, "-c", program], env=os.environ | {"IPYTHONDIR": str(tmp_path)})
    assert result.returncode == 0


def test_a_message_names_a_compound_term_in_our_notation():
    with pytest.raises(TypeError, match=re.escape("(√(t/(2n)))")):
        derive.hoeffding(s.loss, sqrt(t / (2 * s.n)), 1)
    with pytest.raises(Refused, match=re.escape("and √(t/(2n)) is not")):
        derive.donsker_varadhan(s.risk, s.posterior(), s.prior()).at(s.prior(), sqrt(t / (2 * s.n)))


def test_variables_laws_and_settings_are_typeset():
    shown = [x._repr_latex_().removeprefix(r"$\displaystyle ") for x in (s.ghost_sample.i, s.posterior(), s)]
    assert shown == ["Z'_{i}$", r"\rho(W \mid Z)$", r"\text{Standard setting: the loss lies in [0, 1]}$"]


def test_a_divisor_keeps_the_sign_that_the_fact_assumes():
    free = Standard("unbounded")
    t, v, c = map(free.param, "tvc")
    moment = derive.cumulant_bound(free.loss, free.Z, t, v * t**2 / (2 * (1 - c * t)), "sub-gamma")
    fact = derive.to_pac_bayes(moment).isolate()
    assert repr(fact).splitlines()[0].endswith("+ t v/(2(1 - c t))")
    assert "c t - 1" not in fact.text() + fact.rearrange(shift=-fact.rhs).text()
    assert "  assuming c, t, v are in (0, ∞)" in repr(fact).splitlines()
    assert r"$c \, t < 1$" in fact._repr_markdown_()


def test_a_fact_shows_its_statement_without_its_proof():
    fact = pac_bayes_kl()
    for shown in (fact._repr_markdown_(), fact._repr_latex_()):
        for piece in (r"L(\rho) \le", "with probability at least", "fixed before the data", "the loss lies in"):
            assert piece in shown
        assert "arkov" not in shown


def test_every_rule_has_a_readable_name():
    assert all(rule.title and "_" not in rule.title for rule in RULES.values())
    assert {*REASONS, "assume"} == {name for name, rule in RULES.items() if rule.structural}


def test_a_proof_names_the_lemma_and_the_cost_of_each_step():
    proof = pac_bayes_kl().proof()
    assert [line.strip() for line in str(proof).splitlines()[1:8:2]] == [
        "Donsker–Varadhan",
        "Markov's inequality   [spends δ]",
        "by 1 and 2   [fails w.p. ≤ δ]",
        "Maurer's lemma",
    ]
    table = MarkdownIt().enable("table").render(proof._repr_markdown_())
    assert re.findall(r"<tr>\s*<td.*?>(\d+)<", table) == [str(j) for j in range(1, 10)]
    assert "Jensen's inequality" in proof._repr_latex_()


def test_only_the_steps_that_open_an_event_spend_delta():
    assert [step.fact.rule for step in numbered(pac_bayes_monte_carlo()) if step.spends] == ["markov", "markov"]


def test_an_assumed_lemma_is_shown_everywhere(assuming):
    for shown in (assuming._repr_markdown_(), assuming.proof()._repr_markdown_()):
        assert "**Assumed, not proved:** the lemma my_variational (Donsker & Varadhan)" in html.unescape(shown)
    assert r"\textbf{Assumed, not proved: }\text{the lemma my}\_\text{variational }" in assuming._repr_latex_()
    assert r"(assumed, not proved)} the lemma my\_variational" in assuming.theorem()
    assert "assumed lemma my_variational, not proved" in str(assuming.proof())
    assert {"assumed", "my_variational"} <= set(labels(assuming.graph()))


def test_a_users_words_stay_text_in_markdown():
    page = MarkdownIt().enable(["table", "strikethrough"]).render(in_markdown(HOSTILE))
    assert set(re.findall(r"</?(\w+)", page)) == {"p", "span"}
    assert html.unescape(re.sub("<.*?>", "", page)).strip() == HOSTILE
    assert not re.search(r"(?<!<span>)[$\\]", page)  # MathJax would take these for delimiters


def test_a_users_words_break_neither_the_table_nor_the_graph():
    fact = derive.suppose(s.param(HOSTILE), 1, HOSTILE)
    assert [row.count("|") for row in fact.proof()._repr_markdown_().splitlines()] == [4, 4, 4]
    assert not re.search(r"\\text\{[^}]*[\\$%_^~&<]", fact._repr_latex_())
    assert any("$b$" in label for label in labels(fact.graph()))


def test_the_graph_has_every_step_and_every_use():
    twice_used = derive.algebra(t, t + v)
    fact = twice_used.using(twice_used.rearrange(shift=v))
    steps = numbered(fact)
    where = places(steps)
    assert sorted(place.step.number for place in where if not place.is_repeat) == [step.number for step in steps]
    arrows = {(place.step.number, place.user.step.number) for place in where if place.user}
    assert arrows == {(parent, step.number) for step in steps for parent in step.parents}
    assert len({(place.column, place.height) for place in where}) == len(where)
    assert "used again" in labels(fact.graph())


def test_the_graph_begins_at_the_top_left():
    where = places(numbered(catalog.get("pac_bayes_mcallester").fact))
    first = next(place for place in where if place.step.number == 1)
    assert (first.column, first.height) == (0, max(place.height for place in where))


@pytest.mark.parametrize(("name", "opening"), [("a.svg", b"<?xml"), ("a.pdf", b"%PDF"), ("a.png", b"\x89PNG")])
def test_the_graph_is_saved_in_the_format_of_its_name(tmp_path, name, opening):
    pac_bayes_kl().graph().save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(opening)


def test_the_graph_has_a_picture_for_viewers_that_distrust_svg():
    assert pac_bayes_kl().graph()._repr_png_().startswith(b"\x89PNG")


def test_deriving_does_not_import_matplotlib():
    program = "import sys, genbounds.derive; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_long_formula_is_broken_without_changing_its_meaning():
    total = " + ".join(rf"\text{{term {j}}}" for j in range(20))
    lines = broken(rf"x \le \sqrt{{\frac{{{total}}}{{2 \, n}}}}", 20)
    assert max(map(width, lines)) < 22
    joined = re.sub(r"\{\}|\\[Bb]igg?[lr]?|\\left|\\right", "", "".join(lines))
    assert joined.replace(r" \, /", "/") == rf"x \le (({total})/(2 \, n))^{{1/2}}"


def test_a_refusal_reads_as_advice():
    lam = s.param("λ")
    with pytest.raises(Refused) as refusal:
        derive.to_pac_bayes(derive.hoeffding(s.loss, s.Z, s.n * lam)).isolate().minimize(lam)
    reason, *ways_on, place = refusal.value._render_traceback_()
    assert "λ was fixed before the data" in reason
    assert "  → or take .union over a grid of values" in ways_on
    assert place.endswith(".isolate().minimize(lam)")


def test_a_caught_refusal_displays_the_same_advice_as_text():
    shown = derive.Refused("a*b* cannot be <i>. Use one; or the other")._repr_markdown_()
    assert shown == "**Refused:** a&#42;b&#42; cannot be &#60;i&#62;.\n\n→ Use one\n\n→ or the other"


def test_the_inequality_alone_has_no_assumptions():
    assert repr(derive.tangent(s.risk).inequality) == "L(W) + 1 ≤ exp(L(W))"


def test_a_fraction_of_fractions_is_set_as_a_product():
    fact = catalog.get("pac_bayes_lambda").fact
    assert derive.latex(fact.rhs).startswith(r"\frac{2}{2 - \lambda} \, \left(")


def test_advice_does_not_cut_a_formula_at_its_semicolon():
    assert Refused("I(a; b) is unknown; bound it")._render_traceback_()[1:] == ["  → bound it"]
