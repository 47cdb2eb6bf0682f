"""Examples that come in groups, such as the scans of a patient, and subgroups that each get a bound.

The group is the independent unit, so no group is in both parts of the split. The risk is the expected mean loss of a
new group. That is also the risk on one example picked at random from a new group, and such picks are i.i.d.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...catalog.holdout import Keys, read_keys, read_subgroups
from ...derive import Refused
from ..data.examples import Examples, Split, count_for_prior, random_split
from ..runtime.randomness import Stream
from .validation import given_split


@dataclass(frozen=True, eq=False)
class Grouping:
    """The group and the subgroup of each example, where they are given."""

    groups: Keys | None = None
    by: Keys | None = None

    def __bool__(self) -> bool:
        return self.groups is not None or self.by is not None

    @classmethod
    def read(cls, groups: Any, by: Any, count: int) -> "Grouping":
        return cls(
            None if groups is None else read_keys("groups", groups, count),
            None if by is None else read_subgroups(by, count),
        )

    def take(self, rows: Tensor) -> "Grouping":
        return Grouping(*(None if keys is None else keys.take(rows.numpy()) for keys in (self.groups, self.by)))

    @property
    def codes(self) -> dict[str, Tensor]:
        """What a weights file keeps. The names of groups may be private, and are not needed again."""
        named = {"groups": self.groups, "by": self.by}
        return {name: torch.from_numpy(keys.codes) for name, keys in named.items() if keys is not None}


def _random_split_of_groups(examples: Examples, groups: Keys, prior_fraction: float, stream: Stream) -> Split:
    """The prior gets this share of the groups, with all their examples."""
    count, codes = len(groups.names), torch.from_numpy(groups.codes)
    n_prior = count_for_prior(prior_fraction, count, "groups")
    generator = stream.generator()
    is_prior = (torch.randperm(count, generator=generator) < n_prior)[codes]
    order = torch.randperm(len(examples), generator=generator)
    return Split(prior=examples.take(order[is_prior[order]]), bound=examples.take(order[~is_prior[order]]))


def _require_whole_groups(parts: Split, groups: Keys) -> None:
    codes = torch.from_numpy(groups.codes)
    of_bound = codes[parts.bound.indices]
    if shared := torch.unique(of_bound[torch.isin(of_bound, codes[parts.prior.indices])]).tolist():
        raise Refused(
            f"split has examples of the groups {[groups.names[code] for code in shared[:5]]} in both parts, so the "
            "prior would have seen data that are not independent of the bound's. Put each group in one part."
        )


def one_from_each_group(parts: Split, groups: Keys, stream: Stream) -> Split:
    """The same prior's examples, and for the bound one random example of each of its groups, in a random order."""
    generator = stream.generator()
    shuffled = parts.bound.take(torch.randperm(len(parts.bound), generator=generator))
    present, codes = torch.unique(torch.from_numpy(groups.codes)[shuffled.indices], return_inverse=True)
    first = torch.full_like(present, len(shuffled)).scatter_reduce(0, codes, torch.arange(len(shuffled)), "amin")
    # Large groups tend to come first in the shuffle, and a recursion's chunks must not depend on the groups' sizes.
    return Split(parts.prior, shuffled.take(first[torch.randperm(len(first), generator=generator)]))


def split_examples(
    examples: Examples, prior_fraction: float, split: object, groups: Keys | None, stream: Stream
) -> Split:
    """The user's own split if there is one, and otherwise a random one. Neither divides a group."""
    if split is not None:
        parts = given_split(examples, split, stream)
        if groups is not None:
            _require_whole_groups(parts, groups)
        return parts
    if groups is None:
        return random_split(examples, prior_fraction, stream)
    return _random_split_of_groups(examples, groups, prior_fraction, stream)
