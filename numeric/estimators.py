"""Plug-in estimates of the information that observations hold about a fair coin. They certify nothing."""

from __future__ import annotations

import numpy as np

from ..derive.kernel import REAL
from .compiler.inputs import Input, require_aligned
from .problems.arguments import NumpyArray, numbers

__all__ = ["plug_in_information"]


def plug_in_information(seen: object, coins: object) -> NumpyArray:
    """Estimate the information I(seen_i; S_i) for each of n fair coins, from repeated draws.

    The law of what is seen is estimated for each side of the coin, and the sides are weighted equally. Information is
    convex in those laws, so the estimate is too high on average.

    Args:
        seen: An array of shape (draws, n, ...), whose values are taken as categories. The two predictions of each pair
            give f-CMI, and the two losses give e-CMI.
        coins: An array of shape (draws, n) that holds 0 and 1.

    Returns:
        One estimate for each coin, in nats. A coin that fell one way only gets ln 2, which is the most.

    Raises:
        TypeError: If an array does not hold real numbers.
        ValueError: If the shapes or the pandas labels disagree, or a coin is neither 0 nor 1.

    Example:
        >>> from genbounds import numeric
        >>> coins = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> seen = [[0, 5], [0, 5], [1, 5], [1, 5]]
        >>> numeric.plug_in_information(seen, coins).round(3).tolist()
        [0.693, 0.0]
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
    other = sides[(sides != 0) & (sides != 1)]
    if other.size:
        raise ValueError(f"coins holds {other[0]:g}; a coin is 0 or 1")
    draws, n = sides.shape
    coin = np.tile(np.arange(n), draws)
    # A cell is one coin with one observation. Only those that occur get a number.
    cell = coin
    for part in values.reshape(draws * n, -1).T:
        kinds, kind = np.unique(part, return_inverse=True)
        cell = np.unique(cell * len(kinds) + kind, return_inverse=True)[1]
    coin_of_cell = np.zeros(cell.max() + 1, dtype=int)
    coin_of_cell[cell] = coin

    on_side = np.stack([1 - sides, sides])
    side_counts = on_side.sum(1)
    cell_counts = np.stack([np.bincount(cell, side.ravel()) for side in on_side])
    given_side = cell_counts / np.maximum(side_counts, 1)[:, coin_of_cell]
    information = np.bincount(coin_of_cell, rel_entr(given_side, given_side.mean(0)).mean(0))
    return np.where(side_counts.all(0), information.clip(0, np.log(2)), np.log(2))
