"""A certificate does not rest on the kernel alone: every step of its proof is also evaluated in finite worlds."""

from __future__ import annotations

import hashlib

from ...derive import Counterexample, Fact, Refused, World
from ...derive.checking import check_step
from ...derive.display import labelled_steps, lemma_name
from ...derive.kernel import Setting, key

WORLDS = 12
WORLDS_FOR_LEMMAS = 40  # a user's lemma has had no other check
_passed: set[bytes] = set()  # the statements that have held in every world, so that a process checks each once


def require_no_counterexample(fact: Fact) -> None:
    """The worlds are those of `derive.check(fact)`, so that call gives the counterexample itself."""
    worlds = WORLDS_FOR_LEMMAS if any(map(lemma_name, fact.steps)) else WORLDS
    digests = {step: _digest(step, fact.setting, worlds) for step in fact.steps}
    pending = {label: step for label, step in labelled_steps(fact) if digests[step] not in _passed}
    for seed in range(worlds if pending else 0):
        world = World(fact.setting, seed)
        for label, step in pending.items():
            try:
                check_step(step, world)
            except Counterexample as counterexample:
                raise Refused(_reason(label, step, counterexample)) from None
    _passed.update(digests.values())


def _digest(step: Fact, setting: Setting | None, worlds: int) -> bytes:
    """Of all that a step states, and not of how it was reached, since the rule is what is in doubt."""
    statement = tuple(part for name, part in sorted(vars(step).items()) if name not in ("rule", "arguments"))
    return hashlib.blake2b(key((setting, worlds, statement)).encode(), digest_size=16).digest()


def _reason(label: str, step: Fact, counterexample: Counterexample) -> str:
    if lemma_name(step) or any(premise.lemma for premise in step.premises):
        return f"a certificate cannot rest on a false lemma: {counterexample}"
    return (
        f"a certificate cannot rest on a false step, and step {label} fails in a finite world: {counterexample}. "
        "The kernel accepted the step, so this is a fault in genbounds; please report it"
    )
