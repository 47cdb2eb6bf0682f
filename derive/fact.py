"""A fact: a theorem with its methods. Tactics and display meet here alone, and none of it is trusted."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, cast

from .display.cards import of_fact
from .display.graph import Graph
from .display.proof import Proof
from .display.statement import as_latex, as_text
from .display.suggestions import Suggestion, Suggestions
from .display.theorem import theorem
from .kernel.ledger import Inequality
from .kernel.replay import record
from .kernel.replay import replay as replay_theorem
from .kernel.rules import structural, tails
from .kernel.rules.limits import limit
from .kernel.rules.tails import Sources
from .kernel.syntax.nodes import Term
from .kernel.syntax.symbols import ClassOf, DeclaredLaw, Hypothesis, Law, Param
from .kernel.theorem import Theorem
from .tactics import basic, rewriting
from .tactics.flavours import over_sample
from .tactics.suggestions import suggest
from .tactics.tuning import minimize

P = ParamSpec("P")


class Fact(Theorem):
    """A proved inequality, lhs ≤ rhs, with all that it assumes.

    It holds for all values of its variables at which its `events` hold, provided that its `conditions`, `premises`
    and `assumptions` do, and that the terms in `finite` and `obligations` are finite. Only a lemma can make one.
    """

    def using(self, lemma: Fact) -> Fact:
        """Weaken this fact by another, wherever a side of the other occurs in it. Applies Fubini where needed."""
        return as_fact(rewriting.using(self, lemma))

    def average(self, *laws: Law) -> Fact:
        """Take expectations of both sides: under the given laws, or by default under the true law of the data."""
        return as_fact(basic.average(self, laws))

    def jensen(self) -> Fact:
        """Move an expectation inside a convex or concave function, wherever that weakens the fact."""
        return as_fact(basic.apply_jensen(self))

    def markov(self, delta: Term, on: Term | None = None, over: Sources = None) -> Fact:
        """Replace a random term by its mean over δ, at a cost of δ. By default the term is the moment on the right."""
        return as_fact(basic.apply_markov(self, delta, on, over))

    def tensorize(self) -> Fact:
        """From a bound on E exp(f) over one example, a bound over the whole sample."""
        return as_fact(over_sample(self))

    def apply(self, function: Callable[[Term], Term]) -> Fact:
        """Apply a monotone function, such as log, exp or sqrt, to both sides."""
        return as_fact(basic.apply(self, function))

    def rearrange(self, scale: Term = 1, shift: Term = 0) -> Fact:
        """Multiply both sides by a positive term, then add a term."""
        return as_fact(structural.rearrange(self, scale, shift))

    def isolate(self, target: Term | None = None) -> Fact:
        """Solve for a term, by default the population loss. Inverts exp, log, squares, kl and the binomial cdf."""
        return as_fact(basic.isolate(self, target))

    def at(self, symbol: Param | DeclaredLaw | Hypothesis, value: Term | Law) -> Fact:
        """Give a parameter a value, a declared law a particular law, or a hypothesis the value of an output."""
        if isinstance(symbol, Hypothesis):
            return as_fact(structural.at_output(self, symbol, value))  # type: ignore[arg-type]
        return as_fact(structural.at(self, symbol, value))

    def minimize(self, p: Param) -> Fact:
        """Choose the best value of a parameter, in closed form."""
        return as_fact(minimize(self, p))

    def release(self, p: Param) -> Fact:
        """Free a fixed parameter that occurs only in a side that does not depend on the data."""
        return as_fact(structural.release(self, p))

    def union(self, k: Param, p: Param, grid: Term, delta: Param, weight: Term, finite: bool = False) -> Fact:
        """Make the fact hold for all p = grid(k) at once, giving the kth the share weight(k) of δ.

        A `finite` grid has 1/weight points, and any later k stands for the last one.
        """
        return as_fact(tails.union(self, k, p, grid, delta, weight, finite))

    def union_over(self, member: Param | DeclaredLaw | Hypothesis, delta: Param | None = None) -> Fact:
        """Make the fact hold for all N members of a finite class or list. With `delta`, each gets δ/N."""
        return as_fact(basic.union_over(self, member, delta))

    def weighted_union(self, member: Hypothesis | ClassOf, delta: Param) -> Fact:
        """Make the fact hold for countably many hypotheses or classes at once. Each gets δ × weight(member)."""
        return as_fact(tails.weighted_union(self, member, delta))

    def limit(self, p: Param, end: Term) -> Fact:
        """Let a parameter tend to an end of its domain, at which both sides are continuous."""
        return as_fact(limit(self, p, end))

    def weaken(self, rhs: Term) -> Fact:
        """Replace the right side by a term that algebra shows to be no smaller."""
        return as_fact(basic.weaken(self, rhs))

    def guarded(self, term: Term, rhs: Term | None = None) -> Fact:
        """Claim the fact only where a nonnegative term is 0, and put 0 for it on the right, or `rhs` if given."""
        return as_fact(basic.guarded(self, term, rhs))

    def suggest(self) -> Suggestions[Fact]:
        """The lemmas and steps that fit this fact next, each with its code and what it would conclude."""
        return Suggestions(Suggestion(lemma, code, as_fact(result)) for lemma, code, result in suggest(self))

    @property
    def inequality(self) -> Inequality:
        """The two sides alone, to print or display. It says nothing of the confidence or the assumptions."""
        return Inequality(self.lhs, self.rhs)

    def text(self, proof: bool = True) -> str:
        """The inequality, its confidence, what is fixed before the data, its assumptions, and its steps."""
        return as_text(self, proof)

    def latex(self, proof: bool = True) -> str:
        """The same as `text`, as a LaTeX formula."""
        return as_latex(self, proof)

    def proof(self) -> Proof:
        """The numbered steps, each with the lemma behind it and its cost in δ. A notebook typesets them."""
        return Proof(self)

    def graph(self) -> Graph:
        """A drawing of which step rests on which. A notebook shows it, and `.save(path)` writes it."""
        return Graph(self)

    def theorem(self, name: str | None = None, standalone: bool = False) -> str:
        """LaTeX for a theorem with its assumptions, and its proof. With `standalone`, a whole document."""
        return theorem(self, name, standalone)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text(proof=False)

    def _repr_markdown_(self) -> str:
        return of_fact(self).markdown()

    def _repr_latex_(self) -> str:
        return of_fact(self).latex()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is proved again from the steps."""
        return replay, (record(self),)


def as_fact(theorem: Theorem) -> Fact:
    """Give a theorem, and each step of its proof, the methods of a fact. It stays the same object."""
    pending = [theorem]
    while pending:
        step = pending.pop()
        if not isinstance(step, Fact):
            object.__setattr__(step, "__class__", Fact)
            pending += step.parents
    return cast(Fact, theorem)


def lifted(prove: Callable[P, Theorem]) -> Callable[P, Fact]:
    """A rule or a tactic as users call it, returning a fact."""

    @wraps(prove, updated=())
    def call(*args: P.args, **kwargs: P.kwargs) -> Fact:
        return as_fact(prove(*args, **kwargs))

    call.__signature__ = inspect.signature(prove).replace(return_annotation="Fact")  # type: ignore[attr-defined]
    call.__module__ = __package__  # where pickle finds it
    return call


replay = lifted(replay_theorem)
