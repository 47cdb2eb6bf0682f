"""Rank the entries that apply to a problem."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ...derive.kernel import REAL, expect
from ...numeric.compiler import NUMPY, Input, number, require_aligned
from ..registry import get
from .applicability import DEFAULT_DELTA, OF_UNIT_LOSS, TEST_LOSSES, Lack, Situation, profiles, require_single, share
from .evaluation import Evaluation
from .result import Comparison, Group


def compare(
    *,
    setting: str | None = None,
    loss: str = "unit",
    fixed_hypothesis: bool = False,
    assume: str | Iterable[str] = (),
    union: bool = False,
    **inputs: Any,
) -> Comparison:
    """Rank the bounds that apply at these inputs, and say what the others lack.

    An entry applies only if its assumptions are stated. `setting` is standard, hold-out or random-subset; by default
    the first, or the second if n_prior is given. `loss` is zero-one, unit, interval, at-most, subgaussian or unbounded.
    `fixed_hypothesis` says that the hypothesis has not seen the examples. `assume` names entries whose premises hold,
    and in whose sense the inputs are meant. With `union`, the K tail bounds of a group each get δ/K, so that the
    smallest may be picked after the data.
    """
    expect(fixed_hypothesis, bool, "fixed_hypothesis")
    expect(union, bool, "union")
    if not isinstance(assume, Iterable):
        raise TypeError(f"assume must be an id or a list of ids, not {assume!r:.60}")
    # Any array here is a list or a table, and the situation keeps only its numbers.
    require_aligned({name: Input(name, name, REAL, axes=2) for name in inputs}, inputs)
    situation = Situation(inputs, setting, loss, fixed_hypothesis, [assume] if isinstance(assume, str) else assume)
    rest = {id: situation.lacks(id) for id in profiles()}
    candidates = {id: situation.inputs_for(profiles()[id]) for id, lacks in rest.items() if not lacks}
    _check_ranges(candidates)
    rivals = defaultdict(list)
    for id in candidates:
        entry = profiles()[id]
        rivals[entry.setting, entry.flavour, entry.quantity, entry.is_upper, bool(entry.levels)].append(id)
    groups = []
    for (where, flavour, quantity, is_upper, is_tail), ids in rivals.items():
        # An entry that the data rules out keeps its share of δ: the number of shares must not depend on the data.
        shares = len(ids) if union else 1
        outcomes = {id: _evaluate(id, candidates[id], shares) for id in ids}
        rest |= {id: [lack] for id, lack in outcomes.items() if isinstance(lack, Lack)}
        found = [outcome for outcome in outcomes.values() if isinstance(outcome, Evaluation)]
        if ranking := tuple(sorted(found, key=lambda row: row.value, reverse=not is_upper)):
            groups.append(Group(where, flavour, quantity, is_upper, ranking, len(ids), union and is_tail))
    lacking = {id: tuple(lacks) for id, lacks in rest.items() if lacks}
    notes = _notes(situation, candidates, lacking)
    return Comparison(situation.given, tuple(situation.statement()), tuple(groups), lacking, tuple(notes))


def _check_ranges(candidates: Mapping[str, Mapping[str, Any]]) -> None:
    """A value that no candidate accepts is a mistake. One that only some do, as with lam, rules out the others."""
    errors: dict[str, ValueError] = {}
    accepted = set()
    for id, inputs in candidates.items():
        for name in profiles()[id].inputs:
            described = get(id).input(name)
            require_single(name, inputs[name], described.axes)
            try:
                if inputs[name] != []:  # whether a list may be empty is for its entry to say
                    described.read(inputs[name], NUMPY)
                accepted.add(name)
            except ValueError as error:
                errors.setdefault(name, error)
    for name, problem in errors.items():
        if name not in accepted:
            raise problem


def _evaluate(id: str, known: Mapping[str, Any], shares: int) -> Evaluation | Lack:
    entry = profiles()[id]
    if entry.interpolating and known["train_loss"] != 0:
        return Lack("train_loss = 0", f"it is {number(known['train_loss'])}")
    inputs = {name: known[name] for name in entry.inputs}
    inputs |= {name: share(known[name], shares, 0.0) for name in entry.levels}
    try:
        return Evaluation.of(get(id), inputs)
    except ValueError as error:
        return Lack(f"other values ({str(error).removeprefix('the bound ')})")


def _notes(
    situation: Situation, candidates: Mapping[str, Mapping[str, Any]], rest: Mapping[str, tuple[Lack, ...]]
) -> list[str]:
    given, read = situation.given, {name for inputs in candidates.values() for name in inputs}
    notes = [f"delta was not given, so it is {DEFAULT_DELTA}."] * ("delta" in read and "delta" not in given)
    if situation.fixed_hypothesis and read.intersection(TEST_LOSSES):
        read.update(TEST_LOSSES)
    if candidates and (unread := [name for name in given if name not in read]):
        notes.append(f"No bound that applies reads {', '.join(unread)}.")
    for name, enough in OF_UNIT_LOSS.items():
        if situation.is_unit and given.get(name, 0) > enough and not situation.senses[name]:
            notes.append(
                f"A loss in [0, 1] needs only {name} = {enough}. If the loss can leave [0, 1], state its kind."
            )
    if "test_bound" in read:
        notes.append("The failure probability of test_bound adds to that of the bounds that read it.")
    return notes + [f"{id} lacks {'; '.join(map(str, rest[id]))}." for id in situation.assumed if id in rest]
