"""Lemmas that exchange a sample with an independent copy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy

from ..algebra.expectations import mean
from ..inference import Sides, rule
from ..modelling import PICKED_ONLY, Assumption
from ..settings import Setting, setting_of
from ..step import Step
from ..syntax.dependence import joint_law
from ..syntax.nodes import Node, Refused, Term, occurrences, rebuild
from ..syntax.primitives import Sensitivity
from ..syntax.printing import show
from ..syntax.symbols import COIN, EXAMPLE, Coordinate, Hypothesis, Output, Param, Sample, Uniform, generative, touched
from ..syntax.terms import Call, Distribution, Loss, Mean, Pick, Reading, Sup, binders, free, specialise, subterms


def rademacher_signs(over: Sample) -> Sample:
    return Sample(over.setting, "ε", over.index, COIN)


def sign(over: Sample) -> Term:
    """A fair sign for each entry of the sample."""
    return Pick(rademacher_signs(over).i, sympy.S.One, sympy.S.NegativeOne)


def rademacher_complexity(f: Term, h: Hypothesis | Output, over: Sample) -> Term:
    """E sup_h (1/n) Σ sign_i f, over fair signs, at the observed sample."""
    signs = rademacher_signs(over)
    if signs in occurrences(f, Sample):
        raise Refused(f"{show(f)} already uses the signs {signs}")
    return Mean((generative(signs),), Sup(h, Mean((Uniform(over.index),), sign(over) * f)))


@rule("symmetrization")
def symmetrization(step: Step, f: Term, h: Hypothesis, over: Sample) -> Sides:
    """E sup_h (q - f̂) ≤ 2 E Rad(f), where f̂ is the sample mean of f and q its expectation."""
    if over in free(f):
        raise Refused(f"{show(f)} uses all of {over}; symmetrization needs a term in {over.i} alone")
    gap = Mean((Uniform(over.index),), Mean((generative(over.i),), f) - f)
    law = (generative(over),)
    return Mean(law, Sup(h, gap)), 2 * Mean(law, rademacher_complexity(f, h, over))


def _is_pointwise(term: Term) -> bool:
    """A loss or a statistic, or a declared function of those and of parameters."""

    def is_plain(part: Term) -> bool:
        if isinstance(part, Node) and not isinstance(part, Call):
            return isinstance(part, Loss | Reading | Param)
        return all(map(is_plain, subterms(part)))

    return isinstance(term, Node) and is_plain(term)


def _exchanged(
    f: Term, samples: set[Sample], involved: set[Sample], change: Callable[[Term, Coordinate], Term]
) -> Term:
    """The term with `change` applied to each loss or statistic of one entry of the samples."""

    def visit(part: Any) -> Any:
        if not isinstance(part, sympy.Expr) or samples.isdisjoint(touched(free(part))):
            return part
        entries = [v for v in free(part) if v.family in involved]
        if _is_pointwise(part) and len(entries) == 1 and isinstance(entries[0], Coordinate):
            return change(part, entries[0])
        given = touched(tuple(v for law in part.laws for v in law.given)) if isinstance(part, Mean) else ()
        if not subterms(part) or not involved.isdisjoint([*given, *(v.family for v in binders(part))]):
            raise Refused(f"{show(part)} must use {' and '.join(sorted(map(show, samples)))} one entry at a time")
        return rebuild(part, visit)

    return visit(f)


def _on(term: Term, entry: Coordinate, other: Coordinate) -> Term:
    moved = specialise(term, entry, other)
    assert moved is not None
    return moved


@rule("swapping by fair coins")
def swap(step: Step, f: Term, a: Sample, b: Sample, coins: Sample) -> Sides:
    """Letting fair coins exchange the entries of two samples of examples does not change the mean of f."""
    alike = a != b and a.source == b.source == EXAMPLE and coins.source == COIN and a.index == b.index == coins.index
    if not alike or coins in touched(free(f)):
        raise Refused("swap needs two samples of examples and one of new coins, all with one index")

    def tossed(term: Term, entry: Coordinate) -> Term:
        return Pick(coins.i, term, _on(term, entry, b.i if entry == a.i else a.i))

    laws = (generative(a), generative(b))
    return Mean(laws, f), Mean((*laws, generative(coins)), _exchanged(f, {a, b}, {a, b, coins}, tossed))


@rule("the held-out identity")
def held_out(step: Step, f: Term, reverse: bool = False) -> Sides:
    """f(W, sample) has the same mean on a fresh sample as on the points that were not picked. Write f with Z0.

    The learner ignores those points. No graph can say so, since which points they are depends on the coins.
    """
    setting = next(iter(occurrences(f, Setting)), None)
    if setting is None or (coins := setting.selection_coins) is None:
        raise Refused("held_out is about the points that a learner has not seen; use the RandomSubset setting")
    first, second = setting.paired_samples
    if not free(f) <= {setting.W, first, first.i}:
        raise Refused(f"held_out needs a term in {setting.W} and {first.i} alone, or in their means, not {show(f)}")
    if first.i in free(f):
        f = Mean((Uniform(first.index),), f)
    step.assumptions.add(Assumption(PICKED_ONLY))

    def unpicked(term: Term, entry: Coordinate) -> Term:
        return Pick(coins.i, _on(term, entry, second.i), term)

    sides = Mean((generative(first),), f), _exchanged(f, {first}, set(setting.data), unpicked)
    fresh, ghost = (mean(joint_law(free(side)), side) for side in sides)
    return (ghost, fresh) if reverse else (fresh, ghost)


def stability(law: Distribution) -> Term:
    """The most that replacing one training example moves the mean loss under the law, on any example."""
    setting = setting_of(law.out)
    return Sensitivity(Mean((law,), Loss(law.out, setting.ghost_sample.i)), setting.Z)


@rule("replace-one stability")
def replace_one(step: Step, law: Distribution) -> Sides:
    """The expected gap of a law of W is at most its stability: exchange each training example with a fresh one."""
    setting = setting_of(law.out)
    if setting.paired_samples or law.out != setting.W or not set(law.given) <= set(setting.data):
        raise Refused("replace_one needs a law of W given the data, in the Standard or the HoldOut setting")
    return Mean((generative(setting.Z), law), setting.gap), stability(law)
