"""A whole fact in words and formulas: its confidence, what it fixes, what it assumes, and its steps."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..kernel.algebra.finiteness import Finite
from ..kernel.algebra.normal_form import summands
from ..kernel.algebra.signs import is_nonnegative
from ..kernel.ledger import Premise, choices
from ..kernel.modelling import BLIND_SPLIT, COUNTABLE, EVEN_BATCHES, IID, LISTED, LOSS, PICKED_ONLY, Assumption
from ..kernel.settings import LOSSES, Setting
from ..kernel.syntax.dependence import descends
from ..kernel.syntax.nodes import Term, occurrences
from ..kernel.syntax.primitives import Statistic, Weight
from ..kernel.syntax.symbols import PROBABILITY, REAL, DeclaredLaw, Domain, Law, Output, Param, Random, Sample
from ..kernel.syntax.terms import Alias, mentions
from ..kernel.theorem import Theorem
from ..meaning.quantities import is_guard
from ..meaning.scope import (
    covers_every_split,
    fixed,
    is_about_the_problem,
    left_open,
    premise_of,
    taken_finite,
    uniform,
)
from .escaping import in_formula
from .notation import LATEX, TEXT, Notation

Phrase = list[Any]  # words, and terms or records to be typeset
_ANY_SPLIT = "every split of the sample"
_ASSUMPTIONS = {
    EVEN_BATCHES: "each draw is scored on positions that are chosen blindly, and every example has the same weight",
    PICKED_ONLY: "the learner sees only the picked examples",
    BLIND_SPLIT: "the sample is split without looking at it",
    IID: "the examples are i.i.d.",
}


class Formula(str):
    """Mathematics that is already typeset."""


def _knowing(fact: Theorem, notation: Notation) -> Notation:
    return replace(notation, positive=frozenset(condition.term for condition in fact.conditions))


def inequality(fact: Theorem, notation: Notation = TEXT) -> str:
    notation = _knowing(fact, notation)
    return notation.glyph("≤", notation(fact.lhs), notation(fact.rhs))


def listed(things: Iterable[Any], notation: Notation) -> Phrase:
    names = [x if isinstance(x, str) else Formula(notation(x)) for x in sorted(things, key=notation)]
    return [piece for name in names for piece in (", ", name)][1:]


def confidence(fact: Theorem, notation: Notation) -> Phrase:
    """Nothing, for a fact that always holds."""
    drawn = {v for e in fact.events for x in e.variables for v in x.lineage if descends(v, e.over)}
    names = notation.variables(tuple(v for v in drawn if isinstance(v, Random)))
    over = [" over ", Formula(", ".join(names))] if names else []
    return ["with probability at least ", Formula(notation(1 - fact.delta)), *over] if fact.events else []


def _clauses(fact: Theorem, notation: Notation) -> list[Phrase]:
    clauses: list[Phrase] = [["where ", definition] for definition in definitions(fact, notation)]
    if fact.events:
        clauses.append(confidence(fact, notation))
    if chosen_early := fixed(fact):
        clauses.append(["fixed before the data: ", *listed(chosen_early, notation)])
    if late := chosen_late(fact):
        clauses.append(["for all at once: " if fact.events else "for all: ", *listed(late, notation)])
    return clauses + [["assuming ", *assumption] for assumption in assumed(fact, notation)]


def chosen_late(fact: Theorem) -> frozenset[Any]:
    """All that may be chosen after the data, to be listed."""
    return uniform(fact) | {_ANY_SPLIT} if covers_every_split(fact) else uniform(fact)


def _stated(fact: Theorem) -> tuple[Any, ...]:
    return fact.lhs, fact.rhs, fact.conditions, fact.delta, fact.premises, fact.obligations


def definitions(fact: Theorem, notation: Notation, proof: bool = False) -> list[Formula]:
    """Of the labels in its statement, or of those in any step of its proof."""
    terms = tuple((step.lhs, step.rhs, step.delta) for step in fact.steps) if proof else _stated(fact)
    aliases, notation = (alias for alias in occurrences(terms, Alias) if not is_guard(alias)), _knowing(fact, notation)
    outermost_first = sorted(aliases, key=lambda alias: (-len(occurrences(alias, Alias)), alias.label))
    return [Formula(notation.glyph("=", notation(alias), notation(alias.term))) for alias in outermost_first]


def _in_range(terms: list[Term], domain: Domain, notation: Notation) -> Phrase:
    if notation.is_latex and not domain.integer:
        return [Formula(rf"{', '.join(map(notation, terms))} \in {notation(domain)}")]
    verbs = (" is an integer in ", " are integers in ") if domain.integer else (" is in ", " are in ")
    return [*listed(terms, notation), verbs[len(terms) > 1], domain]


def _ranges(fact: Theorem, notation: Notation) -> list[Phrase]:
    sharing: dict[Domain, list[Term]] = {}
    for p in sorted((*choices(_stated(fact)), *occurrences(_stated(fact), Statistic)), key=notation):
        is_level = p in summands(fact.delta) and p.domain == PROBABILITY  # its range goes without saying
        if not isinstance(p, DeclaredLaw) and p.domain != REAL and not is_level:
            sharing.setdefault(p.domain, []).append(p)
    found = [_in_range(terms, domain, notation) for domain, terms in sharing.items()]
    lists: dict[Any, list[Any]] = {}
    for x in _subjects(fact, LISTED):
        lists.setdefault(x.among if isinstance(x, Param) else x, []).append(x)
    for members in sorted(lists.values(), key=lambda members: notation(members[0])):
        together = " together are" if len(members) > 1 else " is"
        found.append([*listed(members, notation), together + " one of ", members[0].among, ", listed before the data"])
    for member in _subjects(fact, COUNTABLE):
        if mentions(_stated(fact), Weight(member)):
            found.append([Weight(member), " is fixed before the data, and sums to at most 1 over a countable set"])
        else:
            found.append([member, " ranges over a countable set, which is fixed before the data"])
    return found


def _subjects(fact: Theorem, kind: str) -> list[Any]:
    return [assumption.subject for assumption in fact.assumptions if assumption.kind == kind]


def _finiteness(obligation: Finite, notation: Notation) -> Phrase:
    term = notation(obligation.term)
    size = term if is_nonnegative(obligation.term) else notation.glyph("abs", term)
    each = [" for all ", *listed(obligation.forall, notation)] if obligation.forall else []
    return [Formula(notation.glyph("<", size, notation.glyph("∞"))), *each]


def claimed(premise: Premise, notation: Notation) -> Phrase:
    bound = {*premise.claim.forall, *(variable.family for variable in premise.claim.variables)}
    each = [" for all ", *listed(bound, notation)] if bound else []
    limits = [" with ", *listed(premise.claim.provided, notation)] if premise.claim.provided else []
    knowing = replace(notation, positive=frozenset(condition.term for condition in premise.claim.provided))
    return [Formula(knowing(premise.claim)), *each, *limits]


def _premise(premise: Premise, notation: Notation) -> Phrase:
    if premise.lemma:
        return [f"the lemma {premise.lemma}, not proved here ({premise.reason}): ", *claimed(premise, notation)]
    return [*claimed(premise, notation), f" ({'cited, not proved: ' if premise.cited else ''}{premise.reason})"]


def _graph(fact: Theorem, setting: Setting, notation: Notation) -> list[Phrase]:
    """What each further variable has seen, and each law that is named neither as fixed nor as free."""

    def seeing(thing: object, verb: str, seen: tuple[Any, ...]) -> Phrase:
        return [thing, f" {verb} ", *listed(seen, notation), " alone"] if seen else [thing, " sees no data"]

    further = (v for v in occurrences(_stated(fact), Output) if v != setting.W)
    found: list[Phrase] = []
    for v in dict.fromkeys((*setting.declared_variables, *further)):
        if isinstance(v, Output):
            found.append(seeing(v, "is computed from", v.inputs))
        elif v != setting.Z:
            found.append([v, " holds ", v.index.size, " further examples"])
    for sample in occurrences(_stated(fact), Sample):
        if isinstance(sample.source, Law):
            found.append([sample, " holds ", sample.index.size, " independent draws from ", sample.source])
    laws = (law for law in occurrences(_stated(fact), DeclaredLaw) if law not in fixed(fact) | uniform(fact))
    bound = {x for premise in fact.premises for x in premise.claim.forall} - choices((fact.lhs, fact.rhs))
    blind = (law for law in laws if law not in bound and not set(setting.data) <= set(law.given))
    return found + [seeing(law, "depends on", law.given) for law in blind]


def assumed(fact: Theorem, notation: Notation, lemmas: bool = True) -> list[Phrase]:
    """Without `lemmas`, the caller shows the users' lemmas apart."""
    found: list[Phrase] = []
    if fact.setting is not None:
        if Assumption(LOSS) in fact.assumptions:
            before, sigma, after = LOSSES[fact.setting.losses].partition("σ")
            found.append([before, *([Formula(notation.name("sigma"))] if sigma else []), after])
        found += _graph(fact, fact.setting, notation)
    found += [_premise(premise, notation) for premise in fact.premises if lemmas or not premise.lemma]
    found += _ranges(fact, notation)
    found += [[c, " (not proved)"] if is_about_the_problem(c) else [c] for c in fact.conditions]
    found += [_finiteness(obligation, notation) for obligation in taken_finite(fact)]
    return found + [[words] for kind, words in _ASSUMPTIONS.items() if Assumption(kind) in fact.assumptions]


def typeset(phrase: Phrase, notation: Notation) -> str:
    def piece(part: Any) -> str:
        if not isinstance(part, str):
            return notation(part)
        return in_formula(part) if notation.is_latex and part and not isinstance(part, Formula) else part

    return "".join(map(piece, phrase))


def assumptions(fact: Theorem) -> list[str]:
    return [typeset(phrase, TEXT) for phrase in assumed(fact, TEXT)]


def assumed_lemmas(fact: Theorem) -> list[tuple[str, str]]:
    """The name and the full statement of each user's lemma that a fact rests on."""
    return sorted((p.lemma, typeset(_premise(p, TEXT), TEXT)) for p in fact.premises if p.lemma)


def lemma_name(step: Theorem) -> str | None:
    """The name of the user's lemma, if the step assumes one."""
    premise = premise_of(step)
    return f"assume {premise.lemma}" if premise and premise.lemma else None


def labelled_steps(fact: Theorem) -> list[tuple[str, Theorem]]:
    """Each step with its number, its rule and the numbers of its premises."""
    number = {step: j for j, step in enumerate(fact.steps, 1)}
    premises = {step: ", ".join(str(number[parent]) for parent in step.parents) for step in number}
    return [
        (f"{j}. {_label(step)}" + (f" ({premises[step]})" if step.parents else ""), step) for step, j in number.items()
    ]


def _label(step: Theorem) -> str:
    return "assumed, not proved" if left_open(step) else lemma_name(step) or step.rule


def as_text(fact: Theorem, proof: bool) -> str:
    lines = [inequality(fact), *("  " + typeset(clause, TEXT) for clause in _clauses(fact, TEXT))]
    if proof:
        steps = labelled_steps(fact)
        width = max(len(label) for label, _ in steps)
        lines.append("proof:")
        for label, step in steps:
            cost = f"   [fails w.p. ≤ {TEXT(step.delta)}]" if step.events else ""
            lines.append(f"  {label:{width}}  {inequality(step)}{cost}")
    return "\n".join(lines)


def as_latex(fact: Theorem, proof: bool) -> str:
    rows = [f"& {inequality(fact, LATEX)}", *(rf"& \quad {typeset(c, LATEX)}" for c in _clauses(fact, LATEX))]
    if proof:
        rows.append(f"& {in_formula('Proof.')}")
        rows += [
            rf"& \quad {in_formula(label)} \quad {inequality(step, LATEX)}" for label, step in labelled_steps(fact)
        ]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
