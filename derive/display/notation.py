"""Terms in the field's notation, as text and as LaTeX. One layout serves both, and a style supplies the glyphs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import sympy

from ..kernel.algebra.conditions import Condition
from ..kernel.algebra.expectations import mean
from ..kernel.algebra.finiteness import Finite
from ..kernel.algebra.normal_form import normal
from ..kernel.algebra.signs import Unknown
from ..kernel.ledger import Event, Inequality, Premise
from ..kernel.modelling import Assumption
from ..kernel.settings import LOSSES, Setting, setting_of
from ..kernel.syntax.nodes import Node, Record, Refused, Term, key, occurrences
from ..kernel.syntax.primitives import (
    Growth,
    Information,
    Prediction,
    Sensitivity,
    Statistic,
    Value,
    VCDimension,
    Weight,
)
from ..kernel.syntax.symbols import (
    Batch,
    ClassOf,
    Coordinate,
    DeclaredLaw,
    Domain,
    Law,
    Named,
    Param,
    StandardNormal,
    Uniform,
    Variable,
    lettered,
)
from ..kernel.syntax.terms import (
    Alias,
    Call,
    Density,
    Divergence,
    LogRatio,
    Loss,
    Mean,
    Pick,
    Primitive,
    Sup,
    free,
    is_closed,
)
from ..meaning.quantities import (
    RISK,
    SAMPLED,
    TEST,
    TRAIN,
    MeanLoss,
    as_information,
    as_mean_loss,
    as_rademacher,
    is_guard,
    is_true_mean,
)
from ..meaning.short_form import Abs, Entropy, Exp, Group, Log, Root, flip_negative_divisors, tidy
from .escaping import LETTERS, in_formula

# name: (text, LaTeX). Each is a format string.
GLYPHS = {
    "≤": ("{} ≤ {}", r"{} \le {}"),
    "<": ("{} < {}", "{} < {}"),
    "≥": ("{} ≥ {}", r"{} \ge {}"),
    ">": ("{} > {}", "{} > {}"),
    "∞": ("∞", r"\infty"),
    "π": ("π", r"\pi"),
    "group": ("({})", r"\left({}\right)"),
    "abs": ("|{}|", r"\left|{}\right|"),
    "root": ("√({})", r"\sqrt{{{}}}"),
    "short root": ("√{}", r"\sqrt{{{}}}"),
    "log": ("ln({})", r"\ln\left({}\right)"),
    "exp": ("exp({})", r"\exp\left({}\right)"),
    "entropy": ("h({})", r"h\left({}\right)"),
    "power": ("{}^{}", "{{{}}}^{{{}}}"),
    "entry": ("{}_{}", "{{{}}}_{{{}}}"),
    "given": ("{}|{}", r"{} \mid {}"),
    "supersample": ("Z̃", r"\tilde{{Z}}"),
    "loss": ("ℓ({}, {})", r"\ell({}, {})"),
    "pick": ("pick({}, {}, {})", r"\operatorname{{pick}}\left({}, {}, {}\right)"),
    "E": ("E[{}]", r"\mathbb{{E}}\left[{}\right]"),
    "E under": ("E_{{{}}}[{}]", r"\mathbb{{E}}_{{{}}}\left[{}\right]"),
    "mean": ("mean_{}[{}]", r"\operatorname{{mean}}_{{{}}}\left[{}\right]"),
    "batch": ("batch({})", r"\operatorname{{batch}}({})"),
    "sup": ("sup_{}[{}]", r"\sup_{{{}}}\left[{}\right]"),
    "divergence": ("{}({}‖{})", r"{}\left({} \,\|\, {}\right)"),
    "density": ("ln(d{}/d{})", r"\ln\frac{{d{}}}{{d{}}}"),
    "ratio": ("(d{}/d{})", r"\frac{{d{}}}{{d{}}}"),
    "guard": ("1[{} ≤ 0]", r"\mathbf{{1}}\left[{} \le 0\right]"),
    "apply": ("{}({})", r"{}\left({}\right)"),
    "xi": ("ξ({})", r"\xi({})"),
    "log_ways": ("ln C({1} + {0}, {0})", r"\ln\binom{{{1} + {0}}}{{{0}}}"),
    "lambert_w": ("W₀({})", r"W_0\left({}\right)"),
    "lambert_w_lower": ("W₋₁({})", r"W_{{-1}}\left({}\right)"),
    "normal": ("N({})", r"\mathcal{{N}}({})"),
    "=": ("{} = {}", "{} = {}"),
    "costing": ("{}, at a cost of {}", r"{}\text{{, at a cost of }}{}"),
    "Rad": ("Rad({})", r"\operatorname{{Rad}}({})"),
    "hole": ("□", r"\square"),
    RISK: ("L", "L"),
    TRAIN: ("L̂", r"\hat{{L}}"),
    TEST: ("T", "T"),
    SAMPLED: ("L̃", r"\tilde{{L}}"),
    "kl": ("kl({}‖{})", r"\operatorname{{kl}}\left({} \,\|\, {}\right)"),
    "kl_up": ("kl_up({}, {})", r"\operatorname{{kl}}^{{\uparrow}}\left({}, {}\right)"),
    "kl_low": ("kl_low({}, {})", r"\operatorname{{kl}}^{{\downarrow}}\left({}, {}\right)"),
    "binomial_cdf": ("binomial_cdf({}, {}, {})", r"\operatorname{{Bin}}\left({}, {}, {}\right)"),
    "binomial_up": ("binomial_up({}, {}, {})", r"\operatorname{{Bin}}^{{\uparrow}}\left({}, {}, {}\right)"),
    "indicator": ("1[{}]", r"\mathbf{{1}}\left[{}\right]"),
    "max": ("max({}, {})", r"\max\left({}, {}\right)"),
    "min": ("min({}, {})", r"\min\left({}, {}\right)"),
    "ceiling": ("⌈{}⌉", r"\left\lceil {} \right\rceil"),
}
_WRAPPERS = {Group: "group", Abs: "abs", Root: "root", Log: "log", Exp: "exp", Entropy: "entropy"}
_PRIMITIVES = {Prediction: "prediction", Weight: "weight", VCDimension: "VC", Sensitivity: "sensitivity"}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Notation:
    is_latex: bool
    positive: frozenset[Term] = frozenset()  # what the fact in hand assumes to be

    def glyph(self, name: str, *parts: str) -> str:
        return GLYPHS[name][self.is_latex].format(*parts)

    def __call__(self, thing: Any) -> str:
        if isinstance(thing, Node):
            return self.node(thing)
        if isinstance(thing, sympy.Expr):
            try:
                return self.form(tidy(flip_negative_divisors(normal(thing), self.positive)))
            except Refused:  # a refusal may have to name a term that has no normal form
                return self.form(tidy(thing))
        return self.record(thing) if isinstance(thing, Record) else str(thing)

    def name(self, label: str) -> str:
        if not self.is_latex:
            return lettered(label)
        head, _, tail = lettered(label).partition("_")
        if len(head) > 1 and head[1:].isascii() and head[1:].isdigit() and not tail:
            head, tail = head[0], head[1:]
        letter = LETTERS.get(head[:1]) or (head[:1] if head[:1].isascii() and head[:1].isalpha() else None)
        if letter is None or head[1:].strip("′") or label.endswith("_"):
            return in_formula(label)
        is_plain = tail.isascii() and (tail.isdigit() or (len(tail) == 1 and tail.isalpha()))
        subscript = f"_{{{tail if is_plain else LETTERS.get(tail) or in_formula(tail)}}}" if tail else ""
        return letter + "'" * head.count("′") + subscript

    # Arithmetic.

    def form(self, form: Term) -> str:
        if isinstance(form, Node):
            return self.node(form)
        if form.is_Add:
            first, *rest = sorted(form.args, key=_reading_order)
            signed = (f" - {self.form(-x)}" if x.could_extract_minus_sign() else f" + {self.form(x)}" for x in rest)
            return self.form(first) + "".join(signed)
        if form.func in _WRAPPERS:
            (inner,) = form.args
            short = form.func == Root and (isinstance(inner, Param) or inner.is_Integer)
            if form.func == Group and (inner.is_Integer or inner == sympy.E):
                return self.form(inner)
            if form.func == Log and self.is_latex and (ratio := self._slashed(inner)):
                return self.glyph("log", ratio)
            return self.glyph("short root" if short else _WRAPPERS[form.func], self.form(inner))
        if form.is_Rational or form.is_Mul or form.is_Pow:
            return self._product(form)
        constants = {
            sympy.pi: self.glyph("π"),
            sympy.E: "e",
            sympy.oo: self.glyph("∞"),
            -sympy.oo: "-" + self.glyph("∞"),
        }
        return constants.get(form) or str(form)

    def _slashed(self, form: Term) -> str | None:
        """A ratio of symbols on one line, as in ln(2√n/δ), where a built-up fraction would be too small to read."""
        above, below = sympy.fraction(form)
        is_plain = all(isinstance(x, Param | Alias) for x in form.free_symbols) and not form.has(sympy.Add, Log, Exp)
        if below == 1 or not is_plain or r"\frac" in (top := self.form(above)) + (bottom := self._operand(below)):
            return None
        return f"{top}/{bottom}"

    def _product(self, form: Term) -> str:
        coefficient, factors = form.as_coeff_mul()
        rest = form / coefficient
        if self.is_latex and coefficient.q != 1 and rest.func == Root and r"\frac" in (root := self.form(rest)):
            return rf"{self.form(coefficient)} \, {root}"
        tall = [f for f in factors if self.is_latex and f.func == Group and any(map(_divides, f.args[0].args))]
        if len(tall) == 1 and _divides(form):  # a fraction of fractions sets in type that is too small to read
            return rf"{self._product(form / tall[0])} \, {self.form(tall[0])}"
        above = [str(abs(coefficient.p))] if abs(coefficient.p) != 1 else []
        below = [str(coefficient.q)] if coefficient.q != 1 else []
        whole = [f for f in factors if not (f.is_Pow and f.exp.could_extract_minus_sign())]
        for factor in sorted(factors, key=_factor_order):
            row, factor = (above, factor) if factor in whole else (below, 1 / factor)
            alone = len(whole) + (abs(coefficient.p) != 1) == 1 if row is above else len(factors) - len(whole) == 1
            bare = self.is_latex and factor.func == Group and alone and len(whole) < len(factors) + (coefficient.q != 1)
            row.append(self.form(factor.args[0]) if bare and not row else self._power(factor))
        sign = "-" if coefficient < 0 else ""
        top, bottom = self._juxtaposed(above) or "1", self._juxtaposed(below)
        if not below:
            return sign + top
        if self.is_latex:
            return rf"{sign}\frac{{{top}}}{{{bottom}}}"
        return f"{sign}{top}/{bottom if len(below) == 1 else f'({bottom})'}"

    def _juxtaposed(self, factors: list[str]) -> str:
        if len(factors) > 1 and factors[0].isdigit() and factors[1].lstrip("{")[0].isdigit():
            return (r" \cdot " if self.is_latex else "·").join([factors[0], self._juxtaposed(factors[1:])])
        if len(factors) > 1 and factors[0].isdigit() and not self.is_latex and len(factors[1].split("(")[0]) <= 2:
            factors = [factors[0] + factors[1], *factors[2:]]
        return (r" \, " if self.is_latex else " ").join(factors)

    def _power(self, factor: Term) -> str:
        if not factor.is_Pow:
            return self._operand(factor)
        base, exponent = self._operand(factor.base), self.form(factor.exp)
        is_fraction = isinstance(factor.base, LogRatio | Density) and self.is_latex
        if (
            factor.base.is_Pow
            or factor.base.func == Root
            or is_fraction
            or (factor.base.is_Rational and factor.base.q > 1)
        ):
            base = self.glyph("group", base)
        if self.is_latex:
            return self.glyph("power", base, exponent)
        if factor.exp.is_Integer:
            return base + exponent.translate(_SUPERSCRIPTS)
        return self.glyph("power", base, exponent if isinstance(factor.exp, Param) else f"({exponent})")

    def _operand(self, form: Term) -> str:
        return self.glyph("group", self.form(form)) if form.is_Add or form.is_Mul else self.form(form)

    # Nodes.

    def node(self, node: Term) -> str:
        if isinstance(node, Param):
            return self.name(node.label)
        if isinstance(node, Loss):
            return self.glyph("loss", *map(self, node.parts))
        if isinstance(node, Pick):
            return self._pick(node)
        if isinstance(node, Mean):
            return self._mean(node)
        if isinstance(node, Sup):
            return self.glyph("sup", self(node.variable), self(node.body))
        if isinstance(node, Divergence):
            return self.glyph("divergence", self._operator(node.symbol), *map(self.short_law, node.parts))
        if isinstance(node, LogRatio):
            return self.glyph("density", *map(self.short_law, node.parts))
        if isinstance(node, Density):
            return self.glyph("ratio", *map(self.short_law, node.parts))
        if isinstance(node, Alias):
            return self.glyph("guard", self((1 - node.term).arguments[0])) if is_guard(node) else self.name(node.label)
        if isinstance(node, Primitive):
            return self._primitive(node)
        if isinstance(node, Call) and node.function == "step":
            return self.glyph("indicator", self._positive(node.arguments[0], strict=True))
        if isinstance(node, Call) and node.function not in GLYPHS:
            return self.glyph("apply", self._operator(node.function), ", ".join(map(self, node.arguments)))
        if isinstance(node, Call):
            return self.glyph(node.function, *map(self, node.arguments))
        return self.glyph("hole")

    def _operator(self, name: str) -> str:
        if not self.is_latex:
            return name
        return rf"\operatorname{{{name}}}" if name.isascii() and name.isalpha() else in_formula(name)

    def _primitive(self, node: Primitive) -> str:
        if isinstance(node, Value):
            return self(node.parts[0])
        if isinstance(node, Unknown):  # sympy prints the symbols of a sum to order them, in a proof by cases too
            return str(node.name)
        if isinstance(node, Information):
            seen, x, given = node.parts
            return f"I({self._given(','.join(map(self, seen)) + ';' + self(x), given)})"
        if isinstance(node, Growth):
            return self.glyph("apply", self.name("growth"), ", ".join(map(self, node.parts[0])))
        head = self.name(node.label if isinstance(node, Statistic) else _PRIMITIVES[type(node)])
        arguments = node.arguments if isinstance(node, Statistic) else node.parts
        return self.glyph("apply", head, ", ".join(map(self, arguments))) if arguments else head

    def _pick(self, pick: Pick) -> str:
        return self(pick.coin) if pick.sides == (1, -1) else self.glyph("pick", *map(self, pick.parts))

    def _mean(self, node: Mean) -> str:
        if found := as_information(node):
            a, b, given = found
            return f"I({self._given(f'{self(a)};{self(b)}', given)})"
        if complexity := as_rademacher(node):
            h, expected = complexity
            return self.glyph("E", self.glyph("Rad", self(h))) if expected else self.glyph("Rad", self(h))
        if loss := as_mean_loss(node):
            return self._mean_loss(node, loss)
        return self._under(node.laws, self(node.body), free(node.body))

    def _mean_loss(self, node: Mean, loss: MeanLoss) -> str:
        letter, w, outer = self.glyph(loss.kind), loss.hypothesis, loss.outer
        inner = mean(node.laws[len(outer) :], node.body)
        if loss.kind == SAMPLED and isinstance(w, Coordinate) and isinstance(w.sample.source, Law):
            return self._under(outer, f"{letter}({self.short_law(w.sample.source)})", free(inner))
        if outer and isinstance(outer[-1], DeclaredLaw) and outer[-1].out == w:
            variables = free(Mean(outer[-1:], inner))
            return self._under(outer[:-1], f"{letter}({self.short_law(outer[-1])})", variables)
        setting = setting_of(w)
        if w == setting.W and outer == (setting.learner,) and free(node) <= set(setting.learner.given):
            return self.glyph("E", self._given(letter, setting.learner.given))
        if w == setting.W and outer and is_true_mean(outer, free(inner)):
            return self.glyph("E", letter)
        return self._under(outer, f"{letter}({self(w)})", free(inner))

    def _under(self, laws: tuple[Law, ...], body: str, variables: frozenset[Variable]) -> str:
        if not laws:
            return body
        if isinstance(laws[-1], Uniform):
            inside = frozenset(v.family if laws[-1].out in v.touches else v for v in variables) - {laws[-1].out}
            return self._under(laws[:-1], self.glyph("mean", self(laws[-1].out), body), inside)
        if is_true_mean(laws, variables):
            return self.glyph("E", body)
        return self.glyph("E under", (r" \, " if self.is_latex else " ").join(map(self.short_law, laws)), body)

    # Records.

    def short_law(self, law: Law) -> str:
        return self.name(law.label) if isinstance(law, DeclaredLaw) else self.record(law)

    def variables(self, variables: tuple[Variable, ...]) -> list[str]:
        """Their names in reading order, with both halves of a supersample as one."""
        names = sorted(map(self, variables), key=lambda name: (name.startswith("S"), name))
        for setting in occurrences(variables, Setting):
            halves = list(map(self, setting.paired_samples))
            if halves and set(halves) <= set(names):
                names = [self.glyph("supersample"), *(name for name in names if name not in halves)]
        return names

    def _given(self, head: str, given: tuple[Variable, ...]) -> str:
        return self.glyph("given", head, ",".join(self.variables(given))) if given else head

    def _positive(self, term: Term, strict: bool) -> str:
        """Typeset, a difference has a side each: n > 1, and c t < 1."""
        movable = term.args if term.is_Add and self.is_latex else ()
        less = sympy.Add(*(-x for x in movable if x.could_extract_minus_sign()))
        if (term + less).is_number and less != 0:
            return self.glyph("<" if strict else "≤", self(less), self(term + less))
        return self.glyph(">" if strict else "≥", self(term + less), self(less))

    def _entry(self, sample: str, index: str) -> str:
        """A sample that has a subscript already shares it with the index."""
        if self.is_latex and (named := re.fullmatch(r"(\\?[A-Za-z]+'*)(?:_\{(.*)\})?", sample)):
            return f"{named[1]}_{{{named[2] + ',' if named[2] else ''}{index}}}"
        return self.glyph("entry", sample, index)

    def record(self, thing: Record) -> str:
        if isinstance(thing, Coordinate):
            return self._entry(self(thing.sample), self(thing.sample.index))
        if isinstance(thing, Named):
            return self.name(thing.label)
        if isinstance(thing, ClassOf):
            return self.glyph("apply", self.name("class"), self(thing.hypothesis))
        if isinstance(thing, StandardNormal):
            return self.glyph("normal", self(thing.out))
        if isinstance(thing, Batch):
            return self.glyph("batch", self._given(self(thing.out), thing.given))
        if isinstance(thing, Law):
            head = self.name(thing.label) if isinstance(thing, DeclaredLaw) else "P"
            return f"{head}({self._given(self(thing.out), thing.given)})"
        if isinstance(thing, Condition):
            return self._positive(thing.term, thing.strict)
        if isinstance(thing, Inequality):
            return self.glyph("≤", self(thing.lhs), self(thing.rhs))
        if isinstance(thing, Event):
            claims = (r" \text{ and } " if self.is_latex else " and ").join(map(self, thing.claims))
            return self.glyph("costing", claims, self(thing.cost))
        if isinstance(thing, Finite):
            return self.glyph("<", self(thing.term), self.glyph("∞"))
        if isinstance(thing, Assumption):
            return thing.kind if thing.subject is None else f"{thing.kind} {self(thing.subject)}"
        if isinstance(thing, Premise):
            return self(thing.claim)
        if isinstance(thing, Domain):
            opening = "(" if thing.low_open or thing.low.is_infinite else "["
            closing = ")" if thing.high_open or thing.high.is_infinite else "]"
            return f"{opening}{self(thing.low)}, {self(thing.high)}{closing}"
        if not isinstance(thing, Setting):
            return type(thing).__name__
        kind = thing.printed_name
        return in_formula(f"{kind} setting: {LOSSES[thing.losses]}") if self.is_latex else f'{kind}("{thing.losses}")'


def _reading_order(monomial: Term) -> tuple[object, ...]:
    """Positive terms first; then losses, other measured quantities, parameters, and logs."""
    nodes = [x for x in monomial.free_symbols if isinstance(x, Node)]
    measured = [x for x in nodes if not isinstance(x, Param)]
    loss = any(as_mean_loss(x) or isinstance(x, Loss) for x in measured)
    rank = 1 if loss else 2 if measured else 5 if not nodes else 3 + monomial.has(Log)
    return monomial.could_extract_minus_sign(), rank, key(monomial)


def _divides(monomial: Term) -> bool:
    coefficient, factors = monomial.as_coeff_mul()
    return coefficient.q != 1 or any(f.is_Pow and f.exp.could_extract_minus_sign() for f in factors)


def _factor_order(factor: Term) -> tuple[object, ...]:
    base = factor.base if factor.is_Pow else factor
    if not base.free_symbols:
        return -1, False, False, key(base)
    if isinstance(base, Param):
        return 0, base.structural, base.domain.integer, base.label
    return (
        1 if isinstance(base, Node) and is_closed(base) else 2 if isinstance(base, Node) else 3,
        False,
        False,
        key(base),
    )


TEXT, LATEX = Notation(is_latex=False), Notation(is_latex=True)


def text(thing: object) -> str:
    """A term, a variable or a law as text."""
    return TEXT(thing)


def latex(thing: object) -> str:
    """A term, a variable or a law as LaTeX."""
    return LATEX(thing)
