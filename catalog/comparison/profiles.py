"""What a bound assumes and what it reads, taken from its fact. `index.py` holds the result for every entry."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy

from ...derive import HoldOut, RandomSubset, text
from ...derive.kernel import DeclaredLaw, Hypothesis, Param, Statistic, Term, mentions
from ...derive.meaning import RISK, TRAIN, as_mean_loss, covers_every_split, fixed, input_name, is_guard
from ...numeric import Bound
from ...numeric.tuning import Grid
from ..registry import NamedBound

# Entries give these names to different things. Other names change only with the setting and the flavour.
AMBIGUOUS = ("train_loss", "beta", "mi_list", "mi_table", "rademacher")
_ZERO_LOSS = "train_loss"


@dataclass(frozen=True)
class Profile:
    """All that decides whether an entry applies, in plain words, so that it can be looked up without a derivation."""

    setting: str
    loss: str
    flavour: str
    quantity: str  # without its guard, and empty for a symbolic entry
    inputs: tuple[str, ...] = ()  # those that must be given
    is_upper: bool = True
    tuned: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()  # the inputs that must be chosen before the data, apart from the levels
    levels: tuple[str, ...] = ()  # the inputs that make up the failure probability
    fixed_hypothesis: bool = False
    interpolating: bool = False  # claimed only where train_loss is 0
    premises: tuple[str, ...] = ()
    senses: Mapping[str, str] = field(default_factory=dict)  # what this entry means by a name that has several senses

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.inputs, _ZERO_LOSS) if self.interpolating else self.inputs


def profile(bound: NamedBound) -> Profile:
    fact = bound.fact
    assert fact.setting is not None
    # A bound for every split at once, such as sample compression, asks for no split in advance.
    any_split = covers_every_split(fact)
    is_split = isinstance(fact.setting, HoldOut) and not any_split
    setting = "random-subset" if isinstance(fact.setting, RandomSubset) else "hold-out" if is_split else "standard"
    if not bound.inputs:
        return Profile(setting, fact.setting.losses, bound.flavour, "")
    guard, quantity = unguarded(bound)
    terms = {name: bound.term(name) for name in bound.inputs}
    parameters = {name: x for name, x in terms.items() if isinstance(x, Param)}
    levels = tuple(name for name, x in parameters.items() if fact.delta.has(x))
    premises = {premise.reason for premise in fact.premises}
    if guard is not None and is_interpolating(bound):
        terms[_ZERO_LOSS] = guard
    elif guard is not None:
        premises.add(f"the hypothesis satisfies {text(guard)} ≤ 0")
    senses = {name: _sense(bound, name, term, quantity) for name, term in terms.items()}
    if any_split:
        senses["train_loss"] = "the loss on the examples that are not kept"
    return Profile(
        setting,
        fact.setting.losses,
        bound.flavour,
        canonical(quantity),
        tuple(name for name in bound.inputs if name not in bound.tunable),
        bound.is_upper,
        bound.tunable,
        tuple(name for name, x in parameters.items() if (x in fixed(fact) or x.among) and name not in levels),
        levels,
        has_fixed_hypothesis(bound),
        is_interpolating(bound),
        tuple(sorted(premises)),
        {name: sense for name, sense in senses.items() if sense},
    )


def unguarded(bound: Bound | Grid) -> tuple[Term | None, Term]:
    """The term that must be at most 0 for the bound to claim anything, if there is one, and the bounded quantity."""
    guard = next(filter(is_guard, sympy.Mul.make_args(bound.quantity)), None)
    return (None, bound.quantity) if guard is None else ((1 - guard.term).arguments[0], bound.quantity / guard)


def is_interpolating(bound: Bound | Grid) -> bool:
    guard = unguarded(bound)[0]
    return guard is not None and input_name(guard) == _ZERO_LOSS


def has_fixed_hypothesis(bound: Bound | Grid) -> bool:
    return any(isinstance(x, Hypothesis) for x in bound.fact.fixed)


def canonical(quantity: Term) -> str:
    """The letter that a derivation chose for its hypothesis or its posterior is no part of what it bounds."""
    if loss := as_mean_loss(quantity):
        letter = "L" if loss.kind == RISK else "T"
        if isinstance(loss.hypothesis, Hypothesis):
            return f"{letter}(h)"
        if len(loss.outer) == 1 and isinstance(loss.outer[0], DeclaredLaw):
            return f"{letter}(ρ)"
    return text(quantity)


def _sense(bound: NamedBound, name: str, term: Term | None, quantity: Term) -> str:
    """Empty if the name means what it always does."""
    if term is None:
        return bound.input(name).meaning if name in AMBIGUOUS else ""
    if isinstance(term, Param | Statistic):
        # Any value of a free parameter is as valid as another. One in a premise says something about the problem.
        premises = sorted((p.cited, p.reason) for p in bound.fact.premises if mentions(p.claim, term))
        is_stated = premises and not getattr(term, "structural", False)
        return f"{text(term)} as in “{premises[0][1]}”" if is_stated else ""
    loss, bounded = as_mean_loss(term), as_mean_loss(quantity)
    if loss and bounded and loss.kind == TRAIN and loss.hypothesis == bounded.hypothesis:
        return ""
    return text(getattr(term, "term", term)) if name in AMBIGUOUS else ""
