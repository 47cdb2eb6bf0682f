"""Can a posterior that learns from the bound's data beat the held-out bound of its own prior?

For each share of the data, one network is trained as the recipe's prior. Each kind of certificate then starts from it,
with the whole δ and a stochastic last layer. The rows are alternatives: to report the smallest would cost their sum.

    python benchmarks/recursive.py --dataset digits --seeds 0 1 2 --fractions 0.05 0.5
    python benchmarks/recursive.py --dataset mnist --data-dir DIR --epochs 3
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import torch
from torch import Tensor

from genbounds import nn
from genbounds.catalog import Certificate
from genbounds.catalog.certificates import rounded_up
from genbounds.catalog.planning.plan import make_plan
from genbounds.nn.data.examples import random_split, read_examples
from genbounds.nn.pipeline.job import Recipe, UserOverrides
from genbounds.nn.pipeline.procedure import run
from genbounds.nn.recipes.tasks import _LEARNT
from genbounds.nn.runtime.randomness import CPU, Stream
from genbounds.nn.training.posterior import PosteriorTraining
from genbounds.nn.training.prior import PriorTraining, train_prior

DELTA = 0.035
SCALES = (0.1, 0.3)  # a posterior can move only where the prior has room, so these exceed the recipes' 0.01
LAMBDAS = {"digits": 0.9, "mnist": 0.22, "fashion-mnist": 0.09}  # of Catoni's bound, which pays no log n
ROWS = {
    "held-out": ("held-out", {}),
    "pac-bayes": ("pac-bayes", {}),
    "recursive, 2 stages": ("recursive", {"stages": 2}),
    "recursive, 3 stages": ("recursive", {"stages": 3}),
}


def certificates(
    dataset: str, data: tuple[Tensor, Tensor], fraction: float, seed: int, epochs: int | None
) -> Iterator[tuple[str, Certificate]]:
    stream, how = Stream(seed, "baseline"), _LEARNT[dataset].recipe.prior
    with (stream / "initialisation").as_global():
        network = nn.recipes.network(dataset)
    parts = random_split(read_examples("data", data, torch.float32), fraction, stream / "split")
    train_prior(network, parts.prior, replace(how, epochs=epochs or how.epochs), stream / "prior", None)

    # The features are the same for every row, so they are computed once.
    with torch.no_grad():
        features = torch.cat([network.features(images) for images in data[0].split(500)]), data[1]
    is_small = len(data[1]) < 5000
    posterior = PosteriorTraining(epochs=15 if is_small else 1, batch_size=256, learning_rate=0.05)
    recipe = Recipe(PriorTraining(epochs=0), posterior, SCALES, slack=0.002 if is_small else 0.0003)
    overrides = UserOverrides(split=(parts.prior.indices, parts.bound.indices))
    for name, (kind, params) in ROWS.items():
        bound, fixed = (None, {}) if kind == "held-out" else ("pac_bayes_catoni", {"lam": LAMBDAS[dataset]})
        plan = make_plan(kind, bound, delta=DELTA, params=params | fixed, priors=recipe.n_priors)
        yield name, run(network.head, features, None, fraction, plan, recipe, seed, CPU, False, {}, overrides=overrides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dataset", choices=nn.datasets.NAMES)
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--fractions", type=float, nargs="+", default=[0.5], help="of the data, for the prior")
    parser.add_argument("--epochs", type=int, help="of the prior; by default the recipe's own")
    given = parser.parse_args()
    if given.dataset is None:
        parser.print_help()
        return
    start, (data, _) = time.perf_counter(), nn.datasets.load(given.dataset, data_dir=given.data_dir)
    print(f"medians at δ = {DELTA}\nprior's share  {'kind':20}     value    loss     KL   γ")
    for fraction in given.fractions:
        found = defaultdict(list)
        for seed in given.seeds:
            for name, c in certificates(given.dataset, data, fraction, seed, given.epochs):
                found[name].append((c.value, c.train_loss, c.kl or 0, c.parameters.get("gamma", 0)))
                print(f"seed {seed}, {name}: {rounded_up(c.value)}", file=sys.stderr)
        for name, rows in found.items():
            value, loss, divergence, gamma = map(median, zip(*rows, strict=True))
            print(
                f"{fraction:13}  {name:20} {rounded_up(value):>9} {loss:7.4f} {divergence:6.1f} {gamma:3.0f}",
                flush=True,
            )
    print(f"{time.perf_counter() - start:.0f} s on {torch.get_num_threads()} threads")


if __name__ == "__main__":
    main()
