"""A step that may apply to a fact, as calls that can be both made and written out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from ..kernel.settings import Setting
from ..kernel.syntax.nodes import Term, contents, occurrences, ordered
from ..kernel.syntax.symbols import Param
from ..kernel.syntax.terms import Alias, Divergence, Mean, subterms
from ..kernel.theorem import Theorem
from ..tactics import rewriting


@dataclass(frozen=True)
class Invocation:
    """A public function at its arguments, which may be further invocations. With `method`, it is one of a fact."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)
    method: str = ""

    def __call__(self) -> Any:
        arguments = (x() if isinstance(x, Invocation) else x for x in self.arguments)
        return self.function(*arguments, **self.keywords)


Candidate = tuple[str, Invocation]  # with the title under which it is listed


def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Invocation:
    return Invocation(function, arguments, keywords)


def method(name: str, function: Callable[..., Any], *arguments: Any) -> Invocation:
    return Invocation(function, arguments, method=name)


def using(fact: Theorem | Invocation, lemma: Theorem | Invocation) -> Invocation:
    return method("using", rewriting.using, fact, lemma)


@dataclass(frozen=True)
class Situation:
    """A fact, with the parts of it in which a lemma looks for its arguments."""

    fact: Theorem
    s: Setting

    def using(self, lemma: Callable[..., Theorem], *arguments: Any, **keywords: Any) -> Invocation:
        return using(self.fact, call(lemma, *arguments, **keywords))

    @cached_property
    def left(self) -> tuple[Term, ...]:
        return ordered(_terms_in(self.fact.lhs))

    @cached_property
    def right(self) -> tuple[Term, ...]:
        return ordered(_terms_in(self.fact.rhs))

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return ordered((*self.left, *self.right))

    @cached_property
    def means(self) -> tuple[Mean, ...]:
        return tuple(term for term in self.terms if isinstance(term, Mean))

    @cached_property
    def rates(self) -> tuple[Param, ...]:
        """The parameters of the two sides that can be chosen."""
        return tuple(p for p in occurrences((self.fact.lhs, self.fact.rhs), Param) if not p.structural)

    @property
    def is_unstarted(self) -> bool:
        """Whether it has no tail bound and no divergence yet, so that a lemma may still bring one in."""
        return not self.fact.events and not occurrences((self.fact.lhs, self.fact.rhs), Divergence)

    def new_rate(self, name: str = "lam") -> Param:
        return self.s.param(self._unused(name))

    def new_probability(self, name: str = "delta") -> Param:
        return self.s.probability(self._unused(name))

    def _unused(self, name: str) -> str:
        fact = self.fact
        taken = {getattr(x, "label", "") for x in contents((fact.lhs, fact.rhs, fact.events, fact.conditions))}
        return next(label for j in count(1) if (label := name if j == 1 else f"{name}_{j}") not in taken)


def _terms_in(term: Term) -> Iterator[Term]:
    """Those under a mean too, but not those under a label, which `using` does not rewrite."""
    yield term
    for part in () if isinstance(term, Alias) else subterms(term):
        yield from _terms_in(part)
