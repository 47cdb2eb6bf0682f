"""Plug-in estimates of the information that observations hold about a fair coin. They certify nothing."""

from __future__ import annotations

import numpy as np

from ..derive.kernel import REAL
from .compiler.inputs import Input, require_aligned
from .problems.arguments import Array, numbers


def plug_in_information(seen: object, coins: object) -> Array:
    """Estimate I(seen_i; S_i) in nats, for each of n fair coins, from repeated draws.

    `coins` has shape (draws, n) and holds 0 and 1. `seen` has shape (draws, n, ...), and its values are taken as
    categories: the two predictions of each pair give f-CMI, and the two losses e-CMI.

    The law of what is seen is estimated for each side of the coin, and the sides are weighted equally. Information is
    convex in those laws, so the estimate is too high on average. A coin that fell one way only gets ln 2, the most.
    """
    from scipy.special import rel_entr

    given = {"seen": seen, "coins": coins}
    require_aligned({name: Input(name, name, REAL) for name in given}, given)
    values, sides = numbers("seen", seen), numbers("coins", coins)
    if sides.ndim != 2 or not values.size or values.shape[:2] != sides.shape:
        raise ValueError(
            f"coins has shape {sides.shape} and seen {values.shape}; they must be (draws, n) and (draws, n, ...), "
            "and not empty"
        )
    if (other := sides[(sides != 0) & (sides != 1)]).size:
        raise ValueError(f"coins holds {other[0]:g}; a coin is 0 or 1")
    draws, n = sides.shape
    coin = np.tile(np.arange(n), draws)
    # A cell is one coin with one observation. Only those that occur get a number.
    cell = coin
    for part in values.reshape(draws * n, -1).T:
        kinds, kind = np.unique(part, return_inverse=True)
        cell = np.unique(cell * len(kinds) + kind, return_inverse=True)[1]
    owner = np.zeros(cell.max() + 1, dtype=int)
    owner[cell] = coin

    fell = np.stack([1 - sides, sides])
    falls = fell.sum(1)
    given_side = np.stack([np.bincount(cell, side.ravel()) for side in fell]) / np.maximum(falls, 1)[:, owner]
    information = np.bincount(owner, rel_entr(given_side, given_side.mean(0)).mean(0))
    return np.where(falls.all(0), information.clip(0, np.log(2)), np.log(2))
