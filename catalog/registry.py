"""The table of named bounds. Each is derived and compiled on first use."""

from __future__ import annotations

import difflib
import gc
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
    """What `@entry` records of a derivation. Nothing is derived until `derive` is called."""

    derive: Derivation
    source: str
    names: Mapping[str, str]
    flavour: str | None
    symbolic: bool
    target: Callable[[Fact], Term] | None
    compiled: type[NamedBound] | None


class NamedBound(Bound):
    """A bound of the catalogue, as `get` returns it: a `numeric.Bound` with an id, a summary and a source.

    Args:
        id: The name of the entry.
        entry: Its record in the catalogue. Call `get`, which supplies both and compiles each entry once.

    Attributes:
        source: The publication that the statement is credited to.
        summary: What the bound is for, in a few sentences.
        family: The name of the module that derives it.

    Raises:
        TypeError: On a call, if an input is unknown or missing, or the entry is symbolic.
        ValueError: On a call, if a value is out of range or breaks a condition of the bound.

    Example:
        >>> from genbounds import catalog
        >>> bound = catalog.get("pac_bayes_kl")
        >>> bound.source, bound.flavour, bound.status
        ('Maurer 2004', 'PAC-Bayes', 'derived')
    """

    def __init__(self, id: str, entry: Entry) -> None:
        self.id = id
        self.source = entry.source
        self.summary = inspect.getdoc(entry.derive) or ""
        self.family = entry.derive.__module__.rpartition(".")[2]
        self._entry = entry
        self._compile(entry.derive())

    def _compile(self, fact: Fact) -> None:
        target = self._entry.target(fact) if self._entry.target else None
        super().__init__(fact, target=target, names=self._entry.names)

    @cached_property
    def flavour(self) -> str:
        """The sense in which the bound holds: "average", "PAC-Bayes", "single-draw" or "uniform"."""
        return self._entry.flavour or flavour(self.fact)

    @cached_property
    def status(self) -> str:
        """How much is proved here: all ("derived"), all but cited premises ("premises"), or nothing ("cited")."""
        return status(self.fact)

    def _card(self) -> Card:
        card = super()._card().adding({"source": [[self.source]], "status": [[_STATUSES[self.status]]]})
        return replace(card, title=self.id, summary=" ".join(self.summary.replace("`", "").split()))

    def __reduce__(self) -> tuple[Any, ...]:
        return get, (self.id,)


class SymbolicEntry(NamedBound):
    """An entry with nothing to evaluate, such as an exponential inequality. Build on its `fact`."""

    def _compile(self, fact: Fact) -> None:
        self.fact = fact
        self.inputs = self.tunable = ()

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
    and `flavour` overrides the one that the fact's variables suggest. A `symbolic` entry has no value, and `compiled`
    is the class of one that needs its own evaluator.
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
    # One family may import another, so the order of registration is not that of the families.
    return {id: e for module in modules for id, e in _ENTRIES.items() if e.derive.__module__ == module.__name__}


def ids() -> list[str]:
    """List the catalogue. Nothing is derived.

    Returns:
        The ids of all entries, family by family.

    Example:
        >>> from genbounds import catalog
        >>> [id for id in catalog.ids() if id.startswith("occam")]
        ['occam_hoeffding', 'occam_kl', 'occam_binomial']
    """
    return list(_entries())


def get(id: str) -> NamedBound:
    """Look a bound up. It is derived from the lemmas and compiled on first use.

    Args:
        id: One of `ids()`.

    Returns:
        The bound, to be called with its inputs by name. Its theorem is its `fact`.

    Raises:
        TypeError: If the id is not a string.
        ValueError: If there is no such entry. The message suggests similar ids.

    Example:
        >>> from genbounds import catalog
        >>> bound = catalog.get("pac_bayes_kl")
        >>> round(bound(n=1000, delta=0.05, train_loss=0.02, kl=5), 4)
        0.05
    """
    return _compiled(require_id(id))


def require_id(id: str) -> str:
    """The id, if the catalogue has it. Nothing is derived."""
    if not isinstance(id, str):
        raise TypeError(f"a bound's id must be a string, not {type(id).__name__} ({id!r})")
    if id not in _entries():
        if guesses := difflib.get_close_matches(id[:100].casefold().replace("-", "_"), _ENTRIES):
            raise ValueError(f"there is no bound {id!r}; did you mean {' or '.join(guesses)}?")
        raise ValueError(f"there is no bound {id!r}; catalog.ids() and `genbounds list` name them all")
    return id


@contextmanager
def _without_collections() -> Iterator[None]:
    """A derivation keeps most of what it makes in caches, so the garbage collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
@_without_collections()
def _compiled(id: str) -> NamedBound:
    record = _ENTRIES[id]
    if record.compiled is not None:
        return record.compiled(id, record)
    return SymbolicEntry(id, record) if record.symbolic else NamedBound(id, record)
