"""Search for a counterexample, and confirm each lead before reporting it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...derive import Fact
from ...derive.display import inequality
from ...derive.kernel import Noise, occurrences
from ..bound import Bound
from ..problems.arguments import whole
from .claims import Claim, Target
from .climbing import climb
from .confirmation import confirm
from .counting import obstacle
from .evolution import evolve
from .instances import Instance
from .results import NOT_FOUND, Coverage, SearchResult

STEPS = 1000


def search_counterexample(
    claim: Claim | Fact | Bound, *, at: Mapping[str, Any] | None = None, steps: int = STEPS, seed: int = 0
) -> SearchResult:
    """Look for a finite problem in which the claim is false, and stop at the first.

    Losses, data distributions, priors, learners and parameters are all searched. `at` pins parameters by name, as in
    {"n": 5, "delta": 0.05}. A step is a few milliseconds' work: one world, or some dozens of problems by type.
    """
    claim = claim if isinstance(claim, Claim | Fact) else getattr(claim, "fact", claim)
    if not isinstance(claim, Claim | Fact):
        hint = "; wrap a function in Claim.from_function(function, flavour)" * callable(claim)
        raise TypeError(f"claim must be a Claim, a Fact or a compiled bound, not {claim!r:.60}{hint}")
    if not isinstance(at, Mapping | None):
        raise TypeError(f"at must map the names of parameters to numbers, not {at!r:.60}")
    steps, rng = whole("steps", steps), np.random.default_rng(whole("seed", seed, least=0))
    target = Target(claim, dict(at or {}))
    statement = inequality(claim) if isinstance(claim, Fact) else repr(claim)
    if occurrences(target.parts, Noise):
        reason = "no finite world can express the claim: a sum over a grid only approximates its normal variable"
        return SearchResult(statement, None, 0, (reason,))
    by_type, by_world = Coverage("type counts", obstacle=obstacle(target)), Coverage("worlds")

    def leads() -> Iterator[Instance]:
        if not by_type.obstacle:
            yield from evolve(target, steps - steps // 5, rng, by_type)
        # Worlds get a share in any case, since only they have learners that heed the order of the sample.
        yield from climb(target, steps if by_type.obstacle else steps // 5, rng, by_world)

    found = next(filter(None, (confirm(target, lead) for lead in leads())), None)
    searched = tuple(str(c) for c in (by_type, by_world) if c.problems or c.vacuous or c.obstacle)
    return SearchResult(statement, found, by_type.problems + by_world.problems, searched)


def assert_no_counterexample(
    claim: Claim | Fact | Bound, *, at: Mapping[str, Any] | None = None, steps: int = STEPS, seed: int = 0
) -> SearchResult:
    """The search as a test. It raises AssertionError if the claim is refuted, and also if it could not be searched."""
    __tracebackhide__ = True
    result = search_counterexample(claim, at=at, steps=steps, seed=seed)
    if result.status != NOT_FOUND:
        raise AssertionError(repr(result))
    return result
