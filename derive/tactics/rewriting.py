"""The search behind `Fact.using`: find a context in which a lemma continues a fact. The kernel checks the find."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import sympy

from ..kernel.algebra.expectations import mean, sink
from ..kernel.algebra.normal_form import collect, same
from ..kernel.rules import structural
from ..kernel.syntax.building import rebuild
from ..kernel.syntax.nodes import Refused, Term, expect
from ..kernel.syntax.printing import show
from ..kernel.syntax.symbols import Law, Param
from ..kernel.syntax.terms import HOLE, Alias, Mean, Primitive, is_closed
from ..kernel.theorem import Theorem


def using(fact: Theorem, lemma: Theorem, replacing: Term | None = None) -> Theorem:
    """With `replacing`, only that term of the fact may be rewritten."""
    expect(lemma, Theorem, "the lemma")
    if replacing is None and (same(fact.rhs, lemma.lhs) or same(lemma.rhs, fact.lhs)):
        return structural.using(fact, lemma, HOLE)
    reasons: list[Refused] = []
    is_parametric = _is_parametric(lemma.lhs) and _is_parametric(lemma.rhs)
    for side, pattern in ((fact.rhs, lemma.lhs), (fact.lhs, lemma.rhs), (fact.rhs, lemma.rhs), (fact.lhs, lemma.lhs)):
        for core, replacement in _pivots(pattern, is_parametric):
            if replacing not in (None, core):
                continue
            for context in _contexts(side, core, replacement, reasons):
                try:
                    return structural.using(fact, lemma, context)
                except Refused as reason:
                    reasons.append(reason)
    if reasons:
        raise reasons[0]
    if fact.setting and lemma.setting and fact.setting != lemma.setting:
        raise Refused(f"the step mixes {fact.setting} with {lemma.setting}; build every term from one setting")
    raise Refused(
        f"neither {show(lemma.lhs)} nor {show(lemma.rhs)} occurs in {show(fact.lhs)} ≤ {show(fact.rhs)}; "
        "state the lemma for the same term and rate, or apply .average() or .jensen() first"
    )


def _is_parametric(term: Term) -> bool:
    """Whether a term is made of parameters alone."""
    return all(isinstance(symbol, Param) for symbol in term.free_symbols)


def _pivots(pattern: Term, is_parametric: bool) -> Iterator[tuple[Term, Term]]:
    """Each product in the pattern, and what it equals when the hole stands for the whole pattern."""

    def is_scale(factor: Term) -> bool:
        if is_parametric:  # the lemma is about its parameters, so only a number is a mere factor
            return bool(factor.is_Rational)
        return _is_parametric(factor) or (isinstance(factor, sympy.exp) and is_closed(factor))

    groups = collect(pattern, lambda factor: not is_scale(factor))
    for core, scale in groups.items():
        if core != 1:
            rest = sympy.Add(*(other * groups[other] for other in groups if other != core))
            yield core, (HOLE - rest) / scale


def _contexts(side: Term, core: Term, replacement: Term, reasons: list[Refused]) -> Iterator[Term]:
    """The side with the core replaced: everywhere, and then in one place at a time."""

    def replaced(only: int | None) -> tuple[Term, int]:
        places = count()

        def visit(part: Term) -> Term:
            if not isinstance(part, sympy.Expr):
                return part
            found = _match(part, core, replacement, reasons)
            if found is not None:
                return found if only in (next(places), None) else part
            return part if isinstance(part, Alias | Primitive) else rebuild(part, visit)

        return visit(side), next(places)

    everywhere, places = replaced(None)
    if places:
        yield everywhere
    if places > 1:
        yield from (replaced(place)[0] for place in range(places))


def _match(part: Term, core: Term, replacement: Term, reasons: list[Refused]) -> Term | None:
    """The part with the core replaced, if it is the core, a multiple of it, or a mean of it by Fubini's theorem."""
    if part == core:
        return replacement
    if core.is_Mul and part.is_Mul and set(core.args) <= set(part.args):
        return part / core * replacement
    if not (isinstance(core, Mean) and isinstance(part, Mean) and part.body == core.body):
        return None
    outer = part.laws
    if not set(core.laws) <= set(outer):
        return None
    for law in reversed(core.laws):
        outer, _, inner = sink(outer, outer.index(law))
        if inner:
            reasons.append(_fubini_refusal(law, inner[0]))
            return None
    return mean(outer, replacement)


def _fubini_refusal(law: Law, blocker: Law) -> Refused:
    return Refused(
        f"cannot move the mean over {law.out} inside the mean under {blocker}, which depends on {law.out}. A prior may "
        "not see the sample on which the bound is evaluated; use a prior that does not, or the HoldOut setting, whose "
        "prior is learnt on a part of the sample that the bound leaves out"
    )
