"""Out-of-bag certificates of random forests, against the figures of MajorityVoteBounds for equal weights.

Each forest has 100 trees on half-size bootstraps, and is fitted on a random 80% of a table, at δ = 0.05. The other 20%
give the test errors, and nothing is chosen by them. DIR holds digits.csv (UCI optical digits, here even against odd),
pima.csv, ringnorm.csv and spam.csv, each with its label last. The exit status is 1 if a mean is above its reference.

    python benchmarks/votes.py DIR
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import genbounds
from genbounds.catalog.certificates import rounded_up

DELTA, TRAINING, TREES = 0.05, 0.8, 100
REFERENCE = {"pima": 0.835, "spam": 0.279, "ringnorm": 0.280, "digits": 0.158}
COLUMNS = (
    "reference",
    "certified",
    "worst seed",
    "1st order",
    "2nd order",
    "1st: test",
    "2nd: test",
    "forest: test",
    "time/fit",
)


def load(name, folder):
    cells = np.loadtxt(folder / f"{name}.csv", dtype=str, delimiter=",", skiprows=1)
    X, y = cells[:, :-1].astype(float), cells[:, -1]
    return X, y.astype(int) % 2 if name == "digits" else y


def one_split(X, y, seed):
    """The certified value, that of each part, the test errors of their votes and the forest, and the cost in fits."""
    training, test = np.split(np.random.default_rng(seed).permutation(len(y)), [round(TRAINING * len(y))])
    start = time.process_time()
    forest = RandomForestClassifier(TREES, max_samples=0.5, random_state=seed).fit(X[training], y[training])
    fitted = time.process_time()
    certificate = genbounds.certify_vote(forest, (X[training], y[training]), delta=DELTA)
    cost = (time.process_time() - fitted) / (fitted - start)
    models = *(part.predictor for part in certificate.parts), forest
    errors = [np.mean(model.predict(X[test]) != y[test]) for model in models]
    return certificate.value, *(part.value for part in certificate.parts), *errors, cost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of the four tables")
    parser.add_argument("--seeds", type=int, default=5, help="splits and forests for each table")
    given = parser.parse_args()
    if missing := [name for name in REFERENCE if not (given.folder / f"{name}.csv").is_file()]:
        parser.error(f"{given.folder} has no {missing[0]}.csv")
    if given.seeds < 1:
        parser.error("--seeds must be at least 1")
    print(f"means over {given.seeds} seeds\n{'':9}", *(f"{column:>13}" for column in COLUMNS), f"{'ratio':>7}")
    ratios = []
    for name, reference in REFERENCE.items():
        X, y = load(name, given.folder)
        figures = np.array([one_split(X, y, seed) for seed in range(given.seeds)])
        value, first, second, *errors, _ = figures.mean(axis=0)
        bounds = [rounded_up(float(x)) for x in (value, figures[:, 0].max(), first, second)]
        cells = [f"{reference:.3f}", *bounds, *(f"{error:.3f}" for error in errors), f"{np.median(figures[:, -1]):.1f}"]
        ratios.append(value / reference)
        print(f"{name:9}", *(f"{cell:>13}" for cell in cells), f"{ratios[-1]:7.2f}", flush=True)
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
