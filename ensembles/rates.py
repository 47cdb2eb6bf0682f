"""How often each member, and each pair of members, errs on the examples that it has not seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..derive import Refused
from ..numeric.functions import Floats

_BLOCK = 4096  # examples at a time; float32 counts so many exactly


@dataclass(frozen=True)
class OutOfBagRates:
    """Rates of each member, as a vector, or of each pair, as a symmetric matrix, by the name of their measurement."""

    n: int  # the fewest examples that any of them is taken on
    tables: dict[str, Floats]

    def weighted(self, weights: Floats) -> dict[str, float]:
        """Each mean, where every member, or each of a pair, is drawn by the weights."""
        return {name: float(weights @ (x if x.ndim == 1 else x @ weights)) for name, x in self.tables.items()}

    def gradients(self, weights: Floats) -> dict[str, Floats]:
        return {name: x if x.ndim == 1 else 2 * x @ weights for name, x in self.tables.items()}


def out_of_bag_rates(is_out: NDArray[np.bool_], is_wrong: NDArray[np.bool_]) -> tuple[OutOfBagRates, OutOfBagRates]:
    """Those of the members, and those of the pairs. The arguments are tables of members by examples."""
    members, examples = is_out.shape
    shared, first_errs, both_err = np.zeros((3, members, members))
    for start in range(0, examples, _BLOCK):
        out = is_out[:, start : start + _BLOCK].astype(np.float32)
        errs = out * is_wrong[:, start : start + _BLOCK]
        shared += out @ out.T
        first_errs += errs @ out.T
        both_err += errs @ errs.T
    if not shared.all():
        first, second = np.argwhere(shared == 0)[0]
        raise Refused(
            f"no example is out of the bags of both member {first} and member {second}, so the pair has no score; "
            "fit with a smaller max_samples, such as 0.5, or on more examples"
        )
    one_errs = first_errs + first_errs.T - 2 * both_err
    alone = shared.diagonal()
    return (
        OutOfBagRates(int(alone.min()), {"train_loss": both_err.diagonal() / alone}),
        OutOfBagRates(
            int(shared.min()), {"train_loss": both_err / shared, "oob_agreement": (shared - one_errs) / shared}
        ),
    )
