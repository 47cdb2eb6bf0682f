"""The bound of `certify_losses` against MAPIE's betting bound, at δ = 0.05.

    python -m pip install mapie
    python benchmarks/held_out.py

A width is a bound less the sample's mean, and a bound is false if it is below the true mean. MAPIE bets on the losses
in order, so it is also given them sorted. Its theorem does not cover that, but a user's file may well be so.

"in order" is the published bound with MAPIE's bets. MAPIE 1.6.0 is below it, because it multiplies the greatest wealth
in the first half of the sample by that in the second, and the theorem is about the greatest wealth in the whole.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from mapie.risk_control.methods import get_r_hat_plus
from numpy.random import Generator

from genbounds import catalog, certify_losses

DELTA = 0.05


def mapie(losses: np.ndarray) -> float:
    """MAPIE takes the least point of a grid at which its wealth is large. Its memory grows as the square of the grid,
    so a small one is refined, to about 1e-7."""
    low, high = 0.0, 1.0
    for _ in range(8):
        grid = np.linspace(low, high, 9)
        _, bounds = get_r_hat_plus(np.repeat(losses[:, None], 9, axis=1), grid, "rcps", "wsr", DELTA, 0.25)
        low, high = max(0.0, bounds[0] - (high - low) / 8), float(bounds[0])
    return high


def is_refuted(losses: np.ndarray, mean: float) -> bool:
    """Whether MAPIE's bound is at most this mean."""
    _, bounds = get_r_hat_plus(np.repeat(losses[:, None], 2, axis=1), np.array([mean, 1]), "rcps", "wsr", DELTA, 0.25)
    return bool(bounds[0] == mean)


def in_order(losses: np.ndarray) -> float:
    """The catalogue's `betting`, with the bets of Waudby-Smith and Ramdas that MAPIE makes."""
    t = np.arange(2, losses.size + 2)
    variances = (0.25 + ((losses - (0.5 + losses.cumsum()) / t) ** 2).cumsum()) / t
    bets = np.minimum(1, np.sqrt(2 * np.log(1 / DELTA) / (losses.size * np.r_[0.25, variances[:-1]])))
    return float(catalog.get("betting")(losses=losses, bets=bets, delta=DELTA))


def beta(a: float, b: float, n: int) -> tuple[Callable[[Generator], np.ndarray], float]:
    return partial(Generator.beta, a=a, b=b, size=n), a / (a + b)


CASES = {
    "small variance: Beta(10, 90), n = 1,000": beta(10, 90, 1000),
    "rare losses: Beta(0.01, 1), n = 1,000": beta(0.01, 1, 1000),
    "few examples: Beta(2, 5), n = 30": beta(2, 5, 30),
    "uniform, n = 1,000": beta(1, 1, 1000),
    "large variance: Beta(0.2, 0.2), n = 1,000": beta(0.2, 0.2, 1000),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--repetitions", type=int, default=50, help="samples for a width; ten times as many for a share"
    )
    repetitions = parser.parse_args().repetitions
    losses = np.random.default_rng(0).beta(10, 90, 1000)
    ours, theirs = certify_losses(losses, DELTA).value, mapie(losses)
    print(f"1,000 losses from Beta(10, 90), of mean {losses.mean():.5f}: genbounds {ours:.5f}, MAPIE {theirs:.5f}\n")

    print(f"{'':44}{f'mean width of {repetitions}':^27}   share that is false")
    print(f"{'':44}genbounds  in order    MAPIE   genbounds    MAPIE  MAPIE, sorted")
    for name, (draw, mean) in CASES.items():
        samples = [draw(np.random.default_rng(seed)) for seed in range(10 * repetitions)]
        own, few = np.array([certify_losses(x, DELTA).value for x in samples]), samples[:repetitions]
        widths = np.mean([own[:repetitions], [*map(in_order, few)], [*map(mapie, few)]], axis=1) - np.mean(few)
        false = [own < mean, *([is_refuted(order(x), mean) for x in samples] for order in (np.asarray, np.sort))]
        shares = "".join(f"{np.mean(failures):11.3f}" for failures in false)
        print(f"{name:44}{''.join(f'{width:9.5f}' for width in widths)}{shares}", flush=True)

    losses, start = np.random.default_rng(0).random(10**6), time.process_time()
    certify_losses(losses)
    print(f"\na million losses take {time.process_time() - start:.2f} s of CPU time")
    return 0 if ours <= theirs else 1


if __name__ == "__main__":
    sys.exit(main())
