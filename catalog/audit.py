"""Check the steps of many entries in finite worlds, and say how much that tested."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .. import derive
from ..derive.checking import Checks
from .registry import get, ids


@dataclass(frozen=True)
class Audit:
    """The result of `audit`, which prints as a table. It is a plain record, and refuses nothing.

    Attributes:
        checks: For each entry, the number of worlds in which each of its steps was tested.

    Example:
        >>> from genbounds import catalog
        >>> catalog.audit("single_function", worlds=2).checks["single_function"].worlds
        2
    """

    checks: dict[str, Checks]

    @property
    def inexpressible(self) -> list[str]:
        """The entries with a step that no world tested, because none met its premises or conditions."""
        return [id for id, checks in self.checks.items() if checks.untested]

    def __str__(self) -> str:
        width = max(map(len, self.checks), default=0)
        rows = []
        for id, checks in self.checks.items():
            meaningful = sum(checks.meaningful.values())
            attempted = checks.worlds * len(checks.meaningful)
            rows.append(f"{id:{width}}  {meaningful} of {attempted} checks were not vacuous")
        untested = f"steps that no world tested remain in: {', '.join(self.inexpressible) or 'none'}"
        return "\n".join(["no counterexample found", *rows, untested])


def audit(entries: Iterable[str] | str | None = None, worlds: int = 40, seed: int = 0) -> Audit:
    """Check every step of the proofs of some entries in small random worlds, where each term is computed exactly.

    Args:
        entries: An id or several. By default, the whole catalogue.
        worlds: The number of worlds for each entry.
        seed: The seed of the worlds.

    Returns:
        How often each step was tested, and which entries have a step that no world tested.

    Raises:
        derive.Counterexample: If a step is false in some world. It is an `AssertionError`.
        TypeError: If an id is not a string.
        ValueError: If an id is unknown.

    Example:
        >>> from genbounds import catalog
        >>> print(catalog.audit("single_function", worlds=2))
        no counterexample found
        single_function  ... checks were not vacuous
        steps that no world tested remain in: none
    """
    if entries is None:
        entries = ids()
    elif isinstance(entries, str):
        entries = [entries]
    return Audit({id: derive.check(get(id).fact, worlds, seed) for id in entries})
