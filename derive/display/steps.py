"""The steps of a proof as a reader meets them: numbered, and each with the lemma or the rule behind it."""

from __future__ import annotations

from dataclasses import dataclass

import sympy

from ..kernel.inference import RULES
from ..kernel.syntax.terms import HOLE
from ..kernel.theorem import Theorem
from ..meaning.scope import left_open, premise_of
from .notation import Notation
from .statement import Formula, Phrase, listed

# What follows "by 3" in a proof, for each structural rule. {1} stands for the rule's second argument, and so on.
REASONS = {
    "using": "",
    "monotone": "using monotonicity",
    "average": "taking expectations",
    "rearrange": "rearranging",
    "algebra": "algebra",
    "supremum": "the definition of a supremum",
    "at": "with {1} set to {2}",
    "at_output": "with {1} set to {2}",
    "infimum": "with the best {1}",
    "release": "for all {1} at once",
    "limit": "as {1} tends to {2}",
    "invert": "solving for {1}",
    "from_probability": "read as a tail bound",
    "to_probability": "read as a probability",
}
_APPLIED = {sympy.log: "taking logarithms", sympy.exp: "exponentiating"}


@dataclass(frozen=True)
class ProofStep:
    number: int
    fact: Theorem
    parents: tuple[int, ...]

    @property
    def spends(self) -> bool:
        """Whether it opens an event, or pays for a union of them."""
        inherits = any(parent.events for parent in self.fact.parents)
        return bool(self.fact.events) and (not inherits or "union" in self.fact.rule)

    @property
    def is_unproved(self) -> bool:
        """A cited result, a user's lemma or what algebra left open, as against a hypothesis about the problem."""
        premise = premise_of(self.fact)
        return bool(left_open(self.fact)) or (premise is not None and premise.cited)

    @property
    def kind(self) -> str:
        """`assumed`, `spends`, `lemma` or `structural`."""
        if premise_of(self.fact) or left_open(self.fact):
            return "assumed"
        return "spends" if self.spends else "structural" if RULES[self.fact.rule].structural else "lemma"

    @property
    def name(self) -> str:
        if premise := premise_of(self.fact):
            return (
                f"assumed lemma {premise.lemma}" if premise.lemma else "cited result" if premise.cited else "hypothesis"
            )
        if left_open(self.fact):
            return "assumption"
        return RULES[self.fact.rule].title

    def reason(self, notation: Notation) -> Phrase:
        """Such as "Markov's inequality", "by 3 and 4" or "by 7, rearranging"."""
        rule, arguments = self.fact.rule, self.fact.arguments
        numbers = " and ".join(map(str, self.parents))
        if premise := premise_of(self.fact):
            return [f"{self.name}{', not proved' * premise.cited} ({premise.reason})"]
        if conditions := left_open(self.fact):
            return ["assumption ", *listed(conditions, notation), ", which is not proved"]
        if rule == "monotone" and arguments[1].func in _APPLIED and arguments[1].args == (HOLE,):
            return [f"by {numbers}, {_APPLIED[arguments[1].func]}"]
        if not RULES[rule].structural:
            return [f"by {numbers} and " * bool(numbers) + self.name]
        first, *rest = REASONS[rule].split("{")
        phrase: Phrase = [", ".join(filter(None, [f"by {numbers}" * bool(numbers), first]))]
        for piece in rest:
            place, _, words = piece.partition("}")
            phrase += [Formula(notation(arguments[int(place)])), words]
        return phrase


def numbered(fact: Theorem) -> list[ProofStep]:
    number = {step: j for j, step in enumerate(fact.steps, 1)}
    return [ProofStep(j, step, tuple(number[parent] for parent in step.parents)) for step, j in number.items()]
