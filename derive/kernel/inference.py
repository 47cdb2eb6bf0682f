"""The one way to a theorem: every trusted rule passes through here."""

from __future__ import annotations

import inspect
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, update_wrapper
from numbers import Number
from typing import Any, Concatenate, Generic, ParamSpec

import sympy

from .algebra.conditions import defined, demand_witness
from .algebra.normal_form import normal
from .built_laws import require_gibbs_laws_exist, settle_finite_divergences
from .divergences import FDivergence
from .ledger import total_cost
from .modelling import declared_by, with_setting
from .sequential import require_independent_terms
from .settings import Setting
from .step import Step
from .syntax.nodes import CACHE_SIZE, Refused, Term, contents, expect, hints, key, occurrences, ordered
from .syntax.primitives import Statistic
from .syntax.symbols import HYPOTHESIS, Coordinate, DeclaredLaw, Named, Online, Param, Sample, lettered, sort_of
from .syntax.terms import HOLE, Alias, Divergence, KullbackLeibler, LawComparison, as_term, mentions
from .theorem import Theorem

Sides = tuple[Term, Term]
P = ParamSpec("P")
# The lemmas that take a sample and use no independence of its entries. Every other one refuses dependent entries.
_FOR_ANY_SAMPLE = {"at_most_total", "contraction", "data_processing", "information_chain", "markov"}


class Rule(Generic[P]):
    """A function that checks its side conditions and returns (lhs, rhs), made into one that returns a theorem.

    Around it, the arguments are checked for type, setting and definedness, the parents' events and assumptions are
    carried forward, and the arguments are recorded so that the step can be replayed.
    """

    def __init__(
        self,
        conclude: Callable[Concatenate[Step, P], Sides],
        title: str,
        structural: bool,
        extended: tuple[str, ...],
        frees: bool,
    ) -> None:
        update_wrapper(self, conclude)
        self.name, self.title, self.structural = conclude.__name__, title, structural
        self._conclude, self._extended, self._frees = conclude, extended, frees
        signature = inspect.signature(conclude)
        parameters = list(signature.parameters.values())[1:]
        self.__signature__ = signature.replace(parameters=parameters, return_annotation="Theorem")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Theorem:
        given = self.__signature__.bind(*args, **kwargs)
        given.apply_defaults()
        expected = hints(self._conclude)
        arguments = {role: _admit(x, expected[role], f"{role} of {self.name}") for role, x in given.arguments.items()}
        parents = [argument for argument in arguments.values() if isinstance(argument, Theorem)]
        settings = tuple(parent.setting for parent in parents)
        inputs = tuple(_statement(x) if isinstance(x, Theorem) else x for x in arguments.values())
        _setting_of((inputs, settings))

        if not self.structural and self.name not in _FOR_ANY_SAMPLE:
            _refuse_picked_points(self.name, arguments.values())
            require_independent_terms(self.name, arguments.values(), inputs)

        step = _inherited_from(parents)
        inherited = ordered(step.events)
        step.assumptions |= declared_by(inputs)
        for role, argument in arguments.items():
            _examine(step, role, argument, may_be_infinite=role in self._extended)

        sides = self._conclude(step, *arguments.values())  # type: ignore[call-arg]
        lhs, rhs = (_without_hole(as_term(side)) for side in sides)
        step.needs(defined(lhs), defined(rhs))
        named = (lhs, rhs, *(x for x in arguments.values() if not isinstance(x, Theorem)))
        step.finite.update(_divergences(named))
        require_gibbs_laws_exist(step, named)
        settle_finite_divergences(step)
        step.assumptions |= declared_by((lhs, rhs))
        demand_witness(frozenset(step.conditions))

        parts = (step.events, step.conditions, step.finite, step.premises)
        setting = _setting_of((lhs, rhs, *map(ordered, parts), settings))
        step.uses(lhs, rhs, normal(lhs), normal(rhs))
        lhs, rhs = normal(lhs), normal(rhs)
        _setting_of((lhs, rhs))  # the normal form can give one alias two meanings
        obligations = step.open_obligations()
        events = step.audited_events(inherited, (lhs, rhs), obligations, self._frees)

        theorem = object.__new__(Theorem)
        vars(theorem).update(
            lhs=lhs,
            rhs=rhs,
            events=events,
            conditions=ordered(step.conditions),
            finite=ordered(step.finite),
            obligations=obligations,
            premises=ordered(step.premises),
            assumptions=ordered(with_setting(step.assumptions, setting, events)),
            setting=setting,
            rule=self.name,
            arguments=tuple(arguments.values()),
        )
        return theorem


RULES: dict[str, Rule[...]] = {}  # the trusted ones
DERIVED: dict[str, Rule[...]] = {}  # lemmas that are proved from those, and are checked in schemas.py
ALL_RULES = ChainMap(RULES, DERIVED)  # all that a step may name


def rule(
    title: str, *, structural: bool = False, extended: tuple[str, ...] = (), frees: bool = False
) -> Callable[[Callable[Concatenate[Step, P], Sides]], Rule[P]]:
    """Declare a trusted rule. A `structural` one only combines, restates or instantiates; the others are the lemmas.

    A rule must hold where the means in its conclusion are +∞. Its terms and the sides of its parents must be finite,
    except for the arguments named in `extended`. Only a rule that `frees` can make a fixed symbol free.
    """

    def declare(conclude: Callable[Concatenate[Step, P], Sides]) -> Rule[P]:
        if conclude.__name__ in ALL_RULES:
            raise ValueError(f"there is a rule called {conclude.__name__} already, and stored derivations name it")
        RULES[conclude.__name__] = declared = Rule(conclude, title, structural, extended, frees)
        return declared

    return declare


def _refuse_picked_points(lemma: str, arguments: Iterable[object]) -> None:
    for sample in (x.sample if isinstance(x, Coordinate) else x for x in arguments):
        if isinstance(sample, Sample) and sample.is_without_replacement:
            raise Refused(
                f"{lemma} needs independent entries, and {sample} is drawn without replacement. Apply it to "
                "s.ghost_sample, which is drawn with replacement, and give the result to without_replacement"
            )


def _statement(fact: Theorem) -> tuple[object, ...]:
    return fact.lhs, fact.rhs, fact.events, fact.conditions, fact.finite, fact.obligations, fact.premises


def _inherited_from(parents: list[Theorem]) -> Step:
    """An event that two parents share is one event, and is paid for once."""
    events = ordered(event for parent in parents for event in parent.events)
    step = Step(events=list(events), owed=total_cost(events))
    for parent in parents:
        step.inherited_conditions.update(parent.conditions)
        step.finite.update(parent.finite)
        step.obligations.update(parent.obligations)
        step.premises.update(parent.premises)
        step.assumptions.update(parent.assumptions)
    return step


def _examine(step: Step, role: str, argument: object, may_be_infinite: bool) -> None:
    """Record what it takes for an argument of a rule to have a value."""
    if isinstance(argument, Theorem) and not may_be_infinite:
        step.needs_finite(argument.lhs, argument.rhs)
    for term in argument if isinstance(argument, tuple) else (argument,):
        if not isinstance(term, sympy.Expr) or role == "context":  # a context is examined where its hole is filled
            continue
        step.needs(defined(_without_hole(term)))
        if may_be_infinite:
            step.uses(term)
        else:
            step.needs_finite(term)


def _admit(value: Any, expected: Any, name: str) -> Any:
    if isinstance(value, Number | sympy.Expr) and not isinstance(value, bool):
        value = as_term(value)
    elif isinstance(value, list | tuple):
        value = tuple(as_term(x) if isinstance(x, Number | sympy.Expr) else x for x in value)
    expect(value, expected, name)
    return value


def _without_hole(term: Term) -> Term:
    if mentions(term, HOLE):
        raise Refused("a hole is not a number; it belongs only in the context of `using` or `monotone`")
    return term


def _divergences(thing: object) -> set[Divergence]:
    """Taken before any simplification: KL - KL is 0 only if KL is finite."""
    compared = (node for node in occurrences(thing, LawComparison) if node.p != node.q)
    divergences = (node if isinstance(node, Divergence) else KullbackLeibler(node.p, node.q) for node in compared)
    return {node for node in divergences if node.is_taken_finite}


def _setting_of(things: object) -> Setting | None:
    """The one setting that these things belong to. No two of their symbols may share a name."""
    settings = occurrences(things, Setting)
    if len(settings) > 1:
        raise Refused(f"the step mixes {settings[0]} with {settings[1]}; build every term from one setting")
    if not settings:
        return None
    by_name: dict[str, str] = {}
    for symbol in contents((things, settings[0].symbols)):
        for name, typeset, meaning in _meanings(symbol):
            if by_name.setdefault(typeset, meaning) != meaning:
                raise Refused(f"two different symbols are called {name}; give one of them another name")
    return settings[0]


@lru_cache(CACHE_SIZE, typed=True)
def _meanings(symbol: Any) -> tuple[tuple[str, str, str], ...]:
    """Each name of a symbol, how it is typeset, and the key of what it means."""
    # One statistic may be read at several arguments.
    meaning = (symbol.domain, len(symbol.arguments)) if isinstance(symbol, Statistic) else symbol
    meaning = meaning.formula if isinstance(meaning, FDivergence) else meaning
    meaning = normal(meaning) if isinstance(meaning, Alias) else meaning
    return tuple((name, _typeset(name), key(meaning)) for name in _names(symbol))


def _names(symbol: Any) -> Iterator[str]:
    """What a symbol is called. A hypothesis that changes with an index prints with it, as W_i does."""
    if isinstance(symbol, Param | Named | DeclaredLaw | Alias | Statistic | FDivergence):
        yield lettered(symbol.label)
    if sort_of(symbol) == HYPOTHESIS:
        owner = symbol.sample if isinstance(symbol, Coordinate) else symbol
        if index := getattr(symbol.sample if isinstance(symbol, Online) else owner, "index", None):
            yield lettered(f"{_typeset(lettered(owner.label))}_{index.label}")


def _typeset(name: str) -> str:
    """x1 and x_1 are typeset alike."""
    return re.sub(r"_(?=[0-9]+$)", "", name)
