"""The steps of a proof as a reader meets them: numbered, and each with the lemma or the rule behind it."""

from __future__ import annotations

from dataclasses import dataclass

import sympy

from ..kernel.fact import Fact
from ..kernel.terms import HOLE
from ..notation import Notation
from ..report import Formula, Phrase, listed, premise_of
from ..trust import is_structural, left_open

LEMMAS = {
    "donsker_varadhan": "Donsker–Varadhan",
    "change_of_measure": "change of measure",
    "radon_nikodym": "Radon–Nikodym",
    "jensen": "Jensen's inequality",
    "hoelder": "Hölder's inequality",
    "event_kl": "data processing for kl",
    "data_processing": "data processing",
    "decouple": "the decoupling lemma",
    "markov": "Markov's inequality",
    "union": "a union bound over a grid",
    "union_over": "a union bound",
    "weighted_union": "a weighted union bound",
    "union_over_splits": "a union bound over splits",
    "symmetrization": "symmetrization",
    "swap": "swapping by fair coins",
    "held_out": "the held-out identity",
    "replace_one": "replace-one stability",
    "hoeffding": "Hoeffding's lemma",
    "square_moment": "the sub-Gaussian square moment",
    "maurer": "Maurer's lemma",
    "bernoulli_moment": "the Bernoulli moment bound",
    "variance_moment": "the sample variance's moment bound",
    "cdf_inversion": "binomial tail inversion",
    "tensorize": "independence of the examples",
    "bounded_differences": "bounded differences",
    "tangent": "the tangent to exp",
    "bennett": "Bennett's lemma",
    "unexpected": "the unexpected Bernstein lemma",
    "am_gm": "the AM–GM inequality",
    "pinsker": "Pinsker's inequality",
    "refined_pinsker": "the refined Pinsker inequality",
    "coin_fast_rate": "the fast-rate lemma for a coin",
    "kl_variational": "the variational form of kl",
    "count_patterns": "counting patterns",
    "sauer": "Sauer's lemma",
    "contraction": "the contraction lemma",
    "gaussian_integral": "the Gaussian integral",
    "ville": "Ville's inequality",
}
# rule: (its name in a graph, what follows "by 3" in a proof). {0} stands for the rule's first argument, and so on.
STRUCTURAL = {
    "using": ("combine", ""),
    "monotone": ("monotonicity", "using monotonicity"),
    "average": ("expectation", "taking expectations"),
    "rearrange": ("rearrange", "rearranging"),
    "algebra": ("algebra", "algebra"),
    "supremum": ("supremum", "the definition of a supremum"),
    "at": ("substitute", "with {1} set to {2}"),
    "at_output": ("substitute", "with {1} set to {2}"),
    "infimum": ("optimise", "with the best {1}"),
    "release": ("release", "for all {1} at once"),
    "limit": ("limit", "as {1} tends to {2}"),
    "invert": ("solve", "solving for {1}"),
    "from_probability": ("tail bound", "read as a tail bound"),
    "to_probability": ("probability", "read as a probability"),
}
_APPLIED = {sympy.log: "taking logarithms", sympy.exp: "exponentiating"}


@dataclass(frozen=True)
class Step:
    number: int
    fact: Fact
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
        return "spends" if self.spends else "structural" if is_structural(self.fact.rule) else "lemma"

    @property
    def name(self) -> str:
        rule = self.fact.rule
        if premise := premise_of(self.fact):
            return (
                f"assumed lemma {premise.lemma}" if premise.lemma else "cited result" if premise.cited else "hypothesis"
            )
        if left_open(self.fact):
            return "assumption"
        return STRUCTURAL[rule][0] if rule in STRUCTURAL else LEMMAS.get(rule, rule.replace("_", " "))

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
        if rule not in STRUCTURAL:
            return [f"by {numbers} and " * bool(numbers) + self.name]
        first, *rest = STRUCTURAL[rule][1].split("{")
        phrase: Phrase = [", ".join(filter(None, [f"by {numbers}" * bool(numbers), first]))]
        for piece in rest:
            place, _, words = piece.partition("}")
            phrase += [Formula(notation(arguments[int(place)])), words]
        return phrase


def numbered(fact: Fact) -> list[Step]:
    number = {step: j for j, step in enumerate(fact.steps, 1)}
    return [Step(j, step, tuple(number[parent] for parent in step.parents)) for step, j in number.items()]
