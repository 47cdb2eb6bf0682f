"""Decide whether a lead is a counterexample, by a computation that owes nothing to the search."""

from __future__ import annotations

import random
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from ...derive import Fact
from ...derive.checking import Counterexample, check_step
from ...derive.kernel import Condition, Law, Param, Premise, Random, Term, free, joint_law, pick
from .claims import Target, in_domain
from .exact import Assignment, ExactValuation, ExactValuationByType
from .instances import Instance, axes_of
from .precise import Number, Undefined, number, total
from .results import Refutation

DIGITS = (1, 3, 9)  # the plainest problem that still fails is the one to report
PRECISE_MARGIN, FLOAT_MARGIN = 1e-25, 5e-7
PREMISE_VALUES = 400


def confirm(target: Target, lead: Instance) -> Refutation | None:
    """A counterexample in rationals near the lead, if there is one."""
    for digits in DIGITS:
        instance = lead.rounded(target, digits)
        try:
            refutation = _refutation(target, instance)
        except Undefined:
            continue
        if refutation and (not target.premises or _fails_on_its_premises(target, instance)):
            return refutation
    return None


def _fails_on_its_premises(target: Target, instance: Instance) -> bool:
    assert isinstance(target.claim, Fact)
    try:
        check_step(target.claim, instance.world(target))
    except Counterexample:
        return True
    return False


def _refutation(target: Target, instance: Instance) -> Refutation | None:
    kind = ExactValuationByType if instance.by_type else ExactValuation
    evaluators = [kind(target, instance, {**instance.values, **other}) for other in instance.alternatives]
    evaluators = list(filter(_meets_assumptions, evaluators))
    if not evaluators:
        return None
    first = evaluators[0]
    delta = first.value(target.delta, {})
    drawn = frozenset(v for v in target.variables if isinstance(v, Random) and v not in target.swept)
    for fixed in first.points(set(target.variables) - drawn - set(target.swept), {}):
        failure, violations = Fraction(0), []
        for outcome, p in first.outcomes(joint_law(drawn), fixed, drawn):
            points = first.points(target.swept, outcome)
            tried = (_violation(target, evaluator, point) for point in points for evaluator in evaluators)
            found = [sides for sides in tried if sides]
            if found:
                failure += p
                violations += found
        if delta >= 0 and number(failure) > delta * (1 + number(_margin(target, first))):
            return _report(target, evaluators, failure, delta, max(violations, key=lambda sides: sides[0] - sides[1]))
    return None


def _meets_assumptions(evaluator: ExactValuation) -> bool:
    if not all(in_domain(x, p) for p, x in evaluator.values.items()):
        return False
    try:
        for divergence in evaluator.target.finite:
            for point in evaluator.points(free(divergence), {}):
                evaluator.value(divergence, point)
        if not _all_hold(evaluator.target.conditions, evaluator):
            return False
        return all(_meets(premise, evaluator) for premise in evaluator.target.premises)
    except Undefined:
        return False


def _all_hold(conditions: Iterable[Condition], evaluator: ExactValuation) -> bool:
    values = [(evaluator.value(c.term, {}), c.strict) for c in conditions]
    return all(x > 0 if strict else x >= 0 for x, strict in values)


def _meets(premise: Premise, evaluator: ExactValuation) -> bool:
    """A premise about all values of a parameter is tried on many more of them than a world tries."""
    claim, rng = premise.claim, random.Random(0)
    params = [p for p in claim.forall if isinstance(p, Param) and not p.structural]
    for _ in range(PREMISE_VALUES if params else 1):
        values = {p: Fraction(pick(p.domain, rng, decades=rng.choice((2, 6)))) for p in params}
        other = ExactValuation(evaluator.target, evaluator.instance, {**evaluator.values, **values})
        applies = _all_hold(claim.provided, other)
        points = other.points(free(claim.lhs) | free(claim.rhs), {}) if applies else ()
        for point in points:
            if total([other.value(claim.lhs, point), -other.value(claim.rhs, point)]) > 0:
                return False
        evaluator.used_floats |= other.used_floats
    return True


def _margin(target: Target, evaluator: ExactValuation) -> float:
    return FLOAT_MARGIN if target.formula or evaluator.used_floats else PRECISE_MARGIN


def _violation(target: Target, evaluator: ExactValuation, point: Assignment) -> tuple[Number, Number] | None:
    """The two sides, if the left is the larger by more than rounding can explain."""

    def operand(term: Term) -> np.ndarray:
        if term not in target.lists:
            return np.array(float(evaluator.value(term, point)))
        assert target.setting is not None
        values = [float(evaluator.value(term, inner)) for inner in evaluator.points(free(term), point)]
        return np.broadcast_to(values, int(evaluator.values[target.setting.n]))

    try:
        left = evaluator.value(target.lhs, point)
        if target.formula:
            right = number(float(target.formula([operand(term) for term in target.right], at_once=False)))
        else:
            right = evaluator.value(target.right[0], point)
    except Undefined:
        return None
    return (left, right) if left - right > _margin(target, evaluator) * (1 + abs(left) + abs(right)) else None


def _report(
    target: Target, evaluators: list[ExactValuation], failure: Fraction, delta: Number, sides: tuple[Number, Number]
) -> Refutation:
    first = evaluators[0]
    instance = first.instance

    def given(point: Assignment, law: Law) -> object:
        values = [point[v] for v in axes_of(law)]
        return values[0] if len(values) == 1 else tuple(values)

    laws = {
        law: {
            given(point, law): tuple(first.masses(law, point).get(w, Fraction(0)) for w in first.domain(law.out))
            for point in first.points(law.inputs, {})
        }
        for law in target.laws
        if law in instance.laws
    }
    return Refutation(
        probability=failure,
        delta=float(delta),
        lhs=float(sides[0]),
        rhs=float(sides[1]),
        parameters={p.label: x for p, x in first.values.items() if p not in target.tuned},
        tuned={p.label: tuple(dict.fromkeys(e.values[p] for e in evaluators)) for p in target.tuned},
        data=tuple(instance.data),
        loss=tuple(map(tuple, instance.loss)),
        laws=laws,
        by_type=instance.by_type,
        world=None if instance.by_type else instance.world(target),
        used_floats=any(_margin(target, e) == FLOAT_MARGIN for e in evaluators),
    )
