"""From the examples to independent units: the mean loss of each group, and the units of each subgroup."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...numeric.functions import Floats
from ..certificates.ranges import UNIT_RANGE, LossRange
from .columns import Codes, Keys, Name

_ULP = 2.0**-52  # one operation loses at most half of this share of its result


@dataclass(frozen=True)
class Subgroup:
    """The losses in [0, 1] of its independent units, and its share of δ."""

    name: Name
    losses: Floats
    share: Fraction


def rescaled(losses: Floats, loss_range: LossRange) -> Floats:
    """In [0, 1], rounded upward."""
    low, high = loss_range
    return losses if loss_range == UNIT_RANGE else _raised((losses - low) / (high - low), 3)


def group_means(losses: Floats, groups: Codes) -> Floats:
    """The mean loss of each group that occurs, rounded upward."""
    order = np.argsort(losses)  # so that not even a rounding error depends on the order of the rows
    _, codes, sizes = np.unique(groups[order], return_inverse=True, return_counts=True)
    return _raised(np.bincount(codes, losses[order]) / sizes, sizes)


def subgroups_of_examples(losses: Floats, by: Keys) -> Iterator[Subgroup]:
    """Given the subgroup of every example, the list of subgroups and their sizes are fixed, and the losses in each are
    still i.i.d. So δ can be shared equally among those that occur."""
    for name, rows in zip(by.names, _rows_of_each(by), strict=True):
        yield Subgroup(name, losses[rows], Fraction(1, len(by.names)))


def subgroups_of_groups(losses: Floats, groups: Keys, by: Keys) -> Iterator[Subgroup]:
    """A unit of a subgroup is a group with examples in it, and its loss is the mean over those.

    Equal shares would not be valid here: which other subgroups a group meets, and so how many occur, can depend on its
    loss. Instead each of the N groups brings δ/N, and divides it among the m subgroups that it meets. Of the n groups
    in a subgroup, the one with the least loss is left out, and the share is nδ/(N max m).

    If that bound fails, then so does, for each of the n groups, the bound from all the others at nδ/(N m). Given that
    group, and which of the others meet the subgroup, this has a chance of at most nδ/(N m). Charge a 1/n of it to the
    group. Over its m subgroups a group is then charged δ/N, which makes δ in all.
    """
    pairs = np.unique(groups.codes * len(by.names) + by.codes)
    met = np.bincount(pairs // len(by.names))  # m, for each group
    for name, rows in zip(by.names, _rows_of_each(by), strict=True):
        means = np.sort(group_means(losses[rows], groups.codes[rows]))
        share = Fraction(len(means), len(groups.names) * int(met[groups.codes[rows]].max()))
        yield Subgroup(name, means[1:] if len(means) > 1 else np.ones(1), share)  # with none left, the worst loss


def _rows_of_each(keys: Keys) -> list[Codes]:
    return np.split(np.argsort(keys.codes, kind="stable"), np.cumsum(np.bincount(keys.codes))[:-1])


def _raised(losses: Floats, operations: int | Codes) -> Floats:
    """Above the exact result of so many operations on nonnegative numbers, even if that was too small for a float."""
    return np.minimum(np.nextafter(losses * (1 + operations * _ULP), 2), 1)
