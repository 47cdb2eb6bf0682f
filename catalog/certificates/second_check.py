"""A certificate does not rest on the kernel alone: every step of its proof is also evaluated in finite worlds."""

from __future__ import annotations

import hashlib

from ...derive import Counterexample, Fact, World
from ...derive.checking import check_step
from ...derive.display import labelled_steps
from ...derive.kernel import Refused, Setting, Theorem, key

WORLDS = 12
WORLDS_FOR_LEMMAS = 40  # a user's lemma has had no other check
_passed: set[bytes] = set()  # the statements that have held in every world, so that a process checks each once


def require_no_counterexample(fact: Fact) -> None:
    """The worlds are those of `derive.check(fact)`, so that call gives the counterexample itself."""
    worlds = WORLDS_FOR_LEMMAS if any(map(_rests_on_a_lemma, fact.steps)) else WORLDS
    digests = {step: _digest(step, fact.setting, worlds) for step in fact.steps}
    pending = [step for step in fact.steps if digests[step] not in _passed]
    for seed in range(worlds if pending else 0):
        world = World(fact.setting, seed)
        for step in pending:
            try:
                check_step(step, world)
            except Counterexample as counterexample:
                raise Refused(_reason(fact, step, counterexample)) from None
    _passed.update(digests.values())


def _digest(step: Theorem, setting: Setting | None, worlds: int) -> bytes:
    """Of all that a step states, and not of how it was reached, since the rule is what is in doubt."""
    statement = tuple(part for name, part in sorted(vars(step).items()) if name not in ("rule", "arguments"))
    return hashlib.blake2b(key((setting, worlds, statement)).encode(), digest_size=16).digest()


def _rests_on_a_lemma(step: Theorem) -> bool:
    return any(premise.lemma for premise in step.premises)


def _reason(fact: Fact, step: Theorem, counterexample: Counterexample) -> str:
    if _rests_on_a_lemma(step):
        return f"a certificate cannot rest on a false lemma: {counterexample}"
    label = next(label for label, other in labelled_steps(fact) if other is step)
    return (
        f"a certificate cannot rest on a false step, and step {label} fails in a finite world: {counterexample}. "
        "The kernel accepted the step, so this is a fault in genbounds; please report it"
    )
