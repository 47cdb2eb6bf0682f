"""From one loss for each held-out example to a certificate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ...numeric.arguments import probability
from ...numeric.functions import Floats
from ..certificates.budget import rounded_above
from ..certificates.issuing import issue, mean_of
from ..certificates.kinds import GroupsKind, HeldOutKind
from ..certificates.kinds.held_out import STAKE, SUBGROUP, least_log_cost
from ..certificates.ranges import UNIT_RANGE, LossRange, from_unit, read_range, to_unit
from ..certificates.record import Certificate, Detail
from ..certificates.theorems import admitted, standard_fact
from .betting import best_bet, best_stake, upper_log_cost
from .columns import read_keys, read_losses, read_subgroups, require_aligned
from .units import group_means, rescaled, subgroups_of_examples, subgroups_of_groups


def certify_losses(
    losses: Any,
    delta: float = 0.05,
    loss_range: tuple[float, float] = (0, 1),
    groups: Any = None,
    by: Any = None,
    name: str | None = None,
    *,
    zero_one: bool = False,
    unit: str | None = None,
    model: str | None = None,
    data: str | None = None,
) -> Certificate:
    """Certify the risk of any predictor, from its loss on each of some examples that it has not seen.

    A 0-1 loss gets the Clopper-Pearson bound, and any other the bound of the best constant bet, which gains from a
    small variance. Neither depends on the order of the examples. That they are independent and unseen is assumed.

    Args:
        losses: One loss for each example, as a list, an array, a pandas Series or a tensor. Booleans are a 0-1 loss,
            with True for an error.
        delta: The total probability with which the certificate may fail.
        loss_range: The least and the greatest value that the loss can take, on any example and not only on these.
        groups: For each example, the independent unit that it belongs to, such as a patient. The risk is then the
            expected mean loss of a new group, so a large group weighs no more than a small one.
        by: For each example, its class or subgroup. Each one that occurs gets a bound, in `certificate.subgroups`,
            and the value is the mean of those bounds. They all hold at once.
        name: The name of the loss, which is printed.
        zero_one: Declares that the loss can only be 0 or 1, although it is given as numbers.
        unit: The unit of the loss, which is printed.
        model: The name of the predictor, which is printed.
        data: The name of the data, which is printed.

    Returns:
        The certificate, whose value is in the loss's own units.

    Raises:
        TypeError: If a loss is not a number, or an argument has the wrong type.
        ValueError: If a loss is NaN, outside its range, or not 0 or 1 as declared; if a key is missing; if the
            lengths, or the indexes of two Series, differ; or if there are more than 1,000 subgroups.

    Example:
        >>> import genbounds
        >>> errors = [False] * 190 + [True] * 10
        >>> round(genbounds.certify_losses(errors).value, 4)
        0.0833
        >>> by_class = genbounds.certify_losses(errors, by=["cat", "dog"] * 100)
        >>> {name: round(part.value, 3) for name, part in by_class.subgroups.items()}
        {'cat': 0.113, 'dog': 0.113}
        >>> genbounds.certify_losses([1.5, 2.5] * 100, loss_range=(0, 10), unit="metres")
        <Certificate: risk ≤ 2.135 metres with probability at least 0.95>
    """
    names = {"name": name, "unit": unit, "model": model, "data": data}
    for what, text in names.items():
        if not isinstance(text, str | None):
            raise TypeError(f"{what} must be text, which the certificate prints, got {text!r:.60}")
    details = {"loss" if what == "name" else what: text for what, text in names.items() if text}
    return certify_held_out(
        losses, delta=delta, loss_range=loss_range, zero_one=zero_one, groups=groups, by=by, details=details
    )


def certify_held_out(
    losses: Any,
    *,
    delta: float,
    loss_range: LossRange = UNIT_RANGE,
    zero_one: bool = False,
    groups: Any = None,
    by: Any = None,
    n_prior: int = 0,
    details: Mapping[str, Detail] | None = None,
    test_error: float | None = None,
    n_test: int | None = None,
    is_prior: bool = False,
) -> Certificate:
    """`certify_losses`, with the further fields of the record. `test_error` is a mean over `n_test` examples or
    groups, and says nothing of a balanced risk. A predictor that `is_prior` is also its own baseline."""
    delta, loss_range = probability("delta", delta), read_range(loss_range)
    require_aligned({"losses": losses, "groups": groups, "by": by})
    values, is_boolean = read_losses(losses, loss_range)
    is_zero_one = _is_zero_one(values, zero_one, is_boolean, loss_range)
    scaled, details = rescaled(values, loss_range), dict(details or {})
    if groups is not None:
        groups = read_keys("groups", groups, len(values))
        details |= {"examples": len(values), "groups": len(groups.names)}
    kind = _admitted(is_zero_one, has_groups=groups is not None)
    common: dict[str, Any] = {"delta": delta, "loss_range": loss_range, "n_prior": n_prior}

    if by is None:
        units = scaled if groups is None else group_means(scaled, groups.codes)
        tested: dict[str, Any] = {"test_error": test_error, "n_test": n_test}
        return _certified(kind, units, delta, is_prior=is_prior and groups is None, details=details, **tested, **common)

    by = read_subgroups(by, len(values))
    subgroups = subgroups_of_examples(scaled, by) if groups is None else subgroups_of_groups(scaled, groups, by)
    of_loss = {what: details[what] for what in ("loss", "unit") if what in details}
    parts = [
        _certified(kind, one.losses, _share(delta, one.share), details={SUBGROUP: one.name, **of_loss}, **common)
        for one in subgroups
    ]
    return mean_of(parts, delta, details)


def _is_zero_one(losses: Floats, is_declared: bool, is_boolean: bool, loss_range: LossRange) -> bool:
    """By type or declaration alone. Values that happen to be 0 and 1 do not show that no other can occur."""
    if not isinstance(is_declared, bool):
        raise TypeError(f"zero_one must be True or False, got {is_declared!r:.60}")
    if (is_declared or is_boolean) and loss_range != UNIT_RANGE:
        raise ValueError(f"a loss that is 0 or 1 has the range (0, 1); leave out loss_range = {loss_range}")
    if is_declared and (others := np.flatnonzero((losses != 0) & (losses != 1))).size:
        raise ValueError(f"the loss is declared to be 0 or 1, and is {losses[others[0]]} at position {others[0]}")
    return is_declared or is_boolean


def _admitted(is_zero_one: bool, has_groups: bool) -> HeldOutKind:
    """The mean loss of a group is not 0 or 1, even if that of each example is."""
    is_count = is_zero_one and not has_groups
    fact = standard_fact(HeldOutKind.default_bound(zero_one=True)) if is_count else best_bet()
    kind = admitted(GroupsKind if has_groups else HeldOutKind, fact, is_count)
    assert isinstance(kind, HeldOutKind)
    return kind


def _share(delta: float, share: Fraction) -> float:
    """Rounded down."""
    return -rounded_above(-Fraction(delta) * share)


def _certified(
    kind: HeldOutKind,
    losses: Floats,
    level: float,
    *,
    loss_range: LossRange,
    n_prior: int,
    is_prior: bool = False,
    **fields: Any,
) -> Certificate:
    """The bound from independent losses in [0, 1], which fails with probability `level`."""
    mean = math.fsum(losses.tolist()) / len(losses)
    measured = {"n": len(losses), "n_prior": n_prior, "train_loss": from_unit(mean, loss_range)}
    parameters = {"delta": level}
    if not kind.zero_one:
        parameters[STAKE] = stake = best_stake(kind.bound, losses, level)
        # The record's mean is rounded in the loss's own units, and the cost must not fall short of what it implies.
        implied = least_log_cost(to_unit(measured["train_loss"], loss_range), stake)
        measured["log_cost"] = max(upper_log_cost(losses, stake), implied)
    return issue(
        kind,
        measured=measured,
        parameters=parameters,
        prior_loss=measured["train_loss"] if is_prior else None,
        bound=kind.default_bound(zero_one=True) if kind.zero_one else None,
        loss_range=loss_range,
        **fields,
    )
