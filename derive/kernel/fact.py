"""Facts, and the one decorator that makes them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import wraps
from numbers import Number
from typing import Any, Concatenate, NoReturn, ParamSpec

import sympy

from ..chaining import Chaining
from .conditions import Condition, defined, demand_witness
from .finiteness import Finite
from .ledger import Event, Premise, choices, fixed_by, total_cost
from .modelling import Assumption, declared_by, with_setting
from .normal import normal
from .primitives import Statistic
from .settings import Setting
from .step import Step
from .structure import Refused, Term, contents, expect, hints, key, occurrences, ordered
from .symbols import Kernel, Named, Param, Variable, lettered
from .terms import HOLE, Alias, Comparison, Divergence, as_term, free, mentions


class Fact(Chaining):
    """A proved inequality, lhs ≤ rhs.

    It holds for all values of its variables at which its `events` hold, provided that its `conditions`,
    `premises` and `assumptions` do, and that the divergences in `finite` and the terms in `obligations` are finite.
    Only a trusted rule can make one.
    """

    lhs: Term
    rhs: Term
    events: tuple[Event, ...]
    conditions: tuple[Condition, ...]
    finite: tuple[Divergence, ...]
    obligations: tuple[Finite, ...]
    premises: tuple[Premise, ...]
    assumptions: tuple[Assumption, ...]
    setting: Setting | None  # None for a fact about numbers alone
    rule: str
    arguments: tuple[Any, ...]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("only a lemma can make a Fact; start from one, such as hoeffding or donsker_varadhan")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Fact cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Fact cannot be changed")

    @property
    def parents(self) -> tuple[Fact, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Fact))

    @property
    def steps(self) -> tuple[Fact, ...]:
        """Every fact of the proof, each after those it rests on. The last is this one."""
        done: dict[Fact, None] = {}
        pending = [self]
        while pending:
            if missing := [parent for parent in pending[-1].parents if parent not in done]:
                pending.append(missing[0])
            else:
                done[pending.pop()] = None
        return tuple(done)

    @property
    def delta(self) -> Term:
        """An upper bound on the probability that the fact fails."""
        return total_cost(self.events)

    @property
    def variables(self) -> frozenset[Variable]:
        return free(self.lhs) | free(self.rhs)

    @property
    def fixed(self) -> frozenset[Any]:
        """The parameters, laws and hypotheses that must be chosen before the data."""
        return fixed_by(self.events)

    @property
    def uniform(self) -> frozenset[Any]:
        """What the fact holds for all values of at once, so that it may be chosen after the data."""
        drawn = {v.family for event in self.events for v in event.variables}
        assumed = {p for premise in self.premises for p in premise.claim.choices if isinstance(p, Param)}
        undrawn = {v for v in self.variables if v.family not in drawn}
        return (choices((self.lhs, self.rhs)) | undrawn) - self.fixed - assumed


Inequality = tuple[Term, Term]
P = ParamSpec("P")
RULES: dict[str, Callable[..., Fact]] = {}


def rule(
    *, extended: tuple[str, ...] = (), frees: bool = False
) -> Callable[[Callable[Concatenate[Step, P], Inequality]], Callable[P, Fact]]:
    """Make a trusted rule of a function that checks its side conditions and returns (lhs, rhs).

    Around it, the arguments are checked for type, setting and definedness, the parents' events and assumptions are
    carried forward, and the arguments are recorded so that the step can be replayed.

    A rule must hold where the means in its conclusion are +∞. Its terms and the sides of its parents must be finite,
    except for the arguments named in `extended`. Only a rule that `frees` can make a fixed symbol free.
    """

    def declare(conclude: Callable[Concatenate[Step, P], Inequality]) -> Callable[P, Fact]:
        name = conclude.__name__
        signature = inspect.signature(conclude)
        signature = signature.replace(parameters=list(signature.parameters.values())[1:], return_annotation="Fact")

        @wraps(conclude)
        def apply(*args: P.args, **kwargs: P.kwargs) -> Fact:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            arguments = {
                role: _admit(value, hints(conclude)[role], f"{role} of {name}")
                for role, value in given.arguments.items()
            }
            parents = [argument for argument in arguments.values() if isinstance(argument, Fact)]
            settings = tuple(parent.setting for parent in parents)
            inputs = tuple(_statement(a) if isinstance(a, Fact) else a for a in arguments.values())
            _setting_of((inputs, settings))

            step = _inherited_from(parents)
            step.assumptions |= declared_by(inputs)
            for role, argument in arguments.items():
                _examine(step, role, argument, may_be_infinite=role in extended)
            inherited = ordered(step.events)

            sides = conclude(step, *arguments.values())  # type: ignore[call-arg]
            lhs, rhs = (_without_hole(as_term(side)) for side in sides)
            step.needs(defined(lhs), defined(rhs))
            step.finite.update(_divergences((lhs, rhs)))
            step.assumptions |= declared_by((lhs, rhs))
            demand_witness(frozenset(step.conditions))

            parts = (step.events, step.conditions, step.finite, step.premises)
            setting = _setting_of((lhs, rhs, *map(ordered, parts), settings))
            step.uses(lhs, rhs, normal(lhs), normal(rhs))
            lhs, rhs = normal(lhs), normal(rhs)
            _setting_of((lhs, rhs))  # the normal form can give one alias two meanings
            obligations = step.open_obligations()
            events = step.audited_events(inherited, (lhs, rhs), obligations, frees)

            fact = object.__new__(Fact)
            vars(fact).update(
                lhs=lhs,
                rhs=rhs,
                events=events,
                conditions=ordered(step.conditions),
                finite=ordered(step.finite),
                obligations=obligations,
                premises=ordered(step.premises),
                assumptions=ordered(with_setting(step.assumptions, setting, events)),
                setting=setting,
                rule=name,
                arguments=tuple(arguments.values()),
            )
            return fact

        apply.__signature__ = signature  # type: ignore[attr-defined]
        RULES[name] = apply
        return apply

    return declare


def _statement(fact: Fact) -> tuple[object, ...]:
    return fact.lhs, fact.rhs, fact.events, fact.conditions, fact.finite, fact.obligations, fact.premises


def _inherited_from(parents: list[Fact]) -> Step:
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
    if isinstance(argument, Fact) and not may_be_infinite:
        step.needs_finite(argument.lhs, argument.rhs)
    for term in argument if isinstance(argument, tuple) else (argument,):
        if not isinstance(term, sympy.Expr):
            continue
        step.finite.update(_divergences(term))
        if role == "context":  # a context is examined where its hole is filled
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
    return {Divergence(node.p, node.q) for node in occurrences(thing, Comparison) if node.p != node.q}


def _setting_of(things: object) -> Setting | None:
    """The one setting that these things belong to. No two of their symbols may share a name."""
    settings = occurrences(things, Setting)
    if len(settings) > 1:
        raise Refused(f"the step mixes {settings[0]} with {settings[1]}; build every term from one setting")
    if not settings:
        return None
    by_name: dict[str, object] = {}
    for symbol in contents((things, settings[0].symbols)):
        if not isinstance(symbol, Param | Named | Kernel | Alias | Statistic):
            continue
        # One statistic may be read at several arguments. x1 and x_1 are typeset alike.
        meaning = (symbol.domain, len(symbol.arguments)) if isinstance(symbol, Statistic) else symbol
        meaning = normal(meaning) if isinstance(meaning, Alias) else meaning
        if key(by_name.setdefault(re.sub(r"_(?=[0-9]+$)", "", lettered(symbol.label)), meaning)) != key(meaning):
            raise Refused(f"two different symbols are called {lettered(symbol.label)}; give one of them another name")
    return settings[0]
