"""Check the steps of many entries in finite worlds, and say how much that tested."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .. import derive
from ..derive.checking import Checks
from .registry import get, ids


@dataclass(frozen=True)
class Audit:
    """For each entry, the number of worlds in which each step was tested."""

    checks: dict[str, Checks]

    @property
    def inexpressible(self) -> list[str]:
        """The entries with a step that no world tested, because none met its premises or conditions."""
        return [id for id, checks in self.checks.items() if checks.untested]

    def __str__(self) -> str:
        width = max(map(len, self.checks), default=0)
        rows = [
            f"{id:{width}}  {sum(c.meaningful.values())} of {c.worlds * len(c.meaningful)} checks were not vacuous"
            for id, c in self.checks.items()
        ]
        untested = f"steps that no world tested remain in: {', '.join(self.inexpressible) or 'none'}"
        return "\n".join(["no counterexample found", *rows, untested])


def audit(entries: Iterable[str] | str | None = None, worlds: int = 40, seed: int = 0) -> Audit:
    """Check every step of these entries, by default all. Raises `derive.Counterexample`, an AssertionError."""
    chosen = ids() if entries is None else [entries] if isinstance(entries, str) else entries
    return Audit({id: derive.check(get(id).fact, worlds, seed) for id in chosen})
