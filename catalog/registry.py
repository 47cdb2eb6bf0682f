"""The table of named bounds. Each is derived and compiled on first use."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from ..derive import Fact
from ..derive.display import Card
from ..derive.kernel import Term
from ..derive.meaning import flavour, status
from ..numeric import Bound
from . import families

__all__ = ["NamedBound"]

Derivation = Callable[[], Fact]
_STATUSES = {
    "derived": "derived from the trusted lemmas",
    "premises": "derived from cited premises, which are not proved here",
    "cited": "cited, and not proved here",
}


@dataclass(frozen=True)
class Entry:
    derive: Derivation
    source: str
    names: Mapping[str, str]
    flavour: str | None
    symbolic: bool
    target: Callable[[Fact], Term] | None
    compiled: type[NamedBound] | None


class NamedBound(Bound):
    """A bound of the catalogue: a compiled fact with an id, a summary and a source."""

    def __init__(self, id: str, entry: Entry) -> None:
        self.id, self.source, self.summary = id, entry.source, inspect.getdoc(entry.derive) or ""
        self._entry, self.family = entry, entry.derive.__module__.rpartition(".")[2]
        self._compile(entry.derive())

    def _compile(self, fact: Fact) -> None:
        target = self._entry.target and self._entry.target(fact)
        super().__init__(fact, target=target, names=self._entry.names)

    @cached_property
    def flavour(self) -> str:
        return self._entry.flavour or flavour(self.fact)

    @cached_property
    def status(self) -> str:
        """`derived`, `premises` or `cited`."""
        return status(self.fact)

    def _card(self) -> Card:
        card = super()._card().adding({"source": [[self.source]], "status": [[_STATUSES[self.status]]]})
        return replace(card, title=self.id, summary=" ".join(self.summary.replace("`", "").split()))

    def __reduce__(self) -> tuple[Any, ...]:
        return get, (self.id,)


class Statement(NamedBound):
    """An entry with nothing to evaluate, such as an exponential inequality. Build on its `fact`."""

    def _compile(self, fact: Fact) -> None:
        self.fact, self.inputs, self.tunable = fact, (), ()

    def _parse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.id} is symbolic, and has no value; read it with `show`, or build on its .fact")

    def describe(self) -> dict[str, str]:
        return {}


_ENTRIES: dict[str, Entry] = {}


def entry(
    source: str,
    *,
    flavour: str | None = None,
    symbolic: bool = False,
    target: Callable[[Fact], Term] | None = None,
    compiled: type[NamedBound] | None = None,
    **names: str,
) -> Callable[[Derivation], Derivation]:
    """Register a derivation under its function's name.

    `names` renames inputs, as in train_loss="test_loss". `target` picks the bounded quantity where it is not the risk,
    and `flavour` overrides the one that the fact's variables suggest.
    """

    def register(derivation: Derivation) -> Derivation:
        derived = cache(derivation)  # entries build on each other
        _ENTRIES[derivation.__name__] = Entry(derived, source, names, flavour, symbolic, target, compiled)
        return derived

    return register


@cache
def _entries() -> dict[str, Entry]:
    """Importing a family registers its entries."""
    modules = [import_module(f"{families.__name__}.{name}") for name in families.FAMILIES]
    return {id: e for module in modules for id, e in _ENTRIES.items() if e.derive.__module__ == module.__name__}


def ids() -> list[str]:
    """The ids of all bounds, family by family."""
    return list(_entries())


def get(id: str) -> NamedBound:
    """The bound with this id, ready to call."""
    return _compiled(require_id(id))


def require_id(id: str) -> str:
    """The id, if the catalogue has it. Nothing is derived."""
    if not isinstance(id, str):
        raise TypeError(f"a bound's id must be a string, not {type(id).__name__} ({id!r})")
    if id not in _entries():
        guesses = difflib.get_close_matches(id[:100].casefold().replace("-", "_"), _ENTRIES)
        hint = (
            f"did you mean {' or '.join(guesses)}?" if guesses else "catalog.ids() and `genbounds list` name them all"
        )
        raise ValueError(f"there is no bound {id!r}; {hint}")
    return id


@cache
def _compiled(id: str) -> NamedBound:
    found = _ENTRIES[id]
    return (found.compiled or (Statement if found.symbolic else NamedBound))(id, found)
