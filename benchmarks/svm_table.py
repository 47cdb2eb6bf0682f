"""The table of Shawe-Taylor & Rivasplata 2018, slide 38: SVMs chosen by their bound, and by cross-validation.

Each figure is a mean over random splits with 80% for training, at δ = 0.01. DIR holds digits.csv (UCI optical digits),
pima.csv, ringnorm.csv and spam.csv, each with its label last. The waveform data is generated.
"""

import argparse
import io
import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from genbounds import svm
from genbounds.catalog.certificates import rounded_up
from genbounds.cli.tables.reading import read_table
from genbounds.numeric.files import as_json, require_writable, write_bytes

DELTA, TRAINING = 0.01, 0.8
# Pixels share a unit, and word frequencies have long tails.
SCALING = {"digits": "none", "waveform": "standard", "pima": "standard", "ringnorm": "standard", "spam": "log"}
SLIDE = {
    "no learnt prior": {"digits": 0.175, "waveform": 0.203, "pima": 0.424, "ringnorm": 0.203, "spam": 0.254},
    "prior on half": {"digits": 0.047, "waveform": 0.176, "pima": 0.416, "ringnorm": 0.050, "spam": 0.178},
}


def waveform(size, seed=0):
    """Breiman's three classes: each mixes two of three triangular waves at random, and adds standard normal noise."""
    rng = np.random.default_rng(seed)
    waves = np.maximum(6 - abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    classes, share = rng.integers(3, size=size), rng.random((size, 1))
    first, second = waves[np.array([[0, 1], [0, 2], [1, 2]])[classes].T]
    return share * first + (1 - share) * second + rng.normal(size=(size, 21)), classes


def load(name, folder, rows):
    if name == "waveform":
        X, classes = waveform(5000)
        y = classes == 0
    else:
        table = read_table(folder / f"{name}.csv")
        *features, label = range(len(table.header))
        X, y = np.array(table.numbers(features)).T, np.array(table.text(label))
        y = y.astype(int) % 2 if name == "digits" else y
    kept = np.random.default_rng(0).permutation(len(y))[:rows]
    return X[kept], y[kept]


def one_split(name, X, y, split, methods):
    """The split of the test set, and the order inside the training set, have different seeds."""
    training, test = np.split(np.random.default_rng([1, split]).permutation(len(y)), [round(TRAINING * len(y))])
    shared = {"scaling": SCALING[name], "seed": split, "test": (X[test], y[test])}
    for method, (function, options) in methods.items():
        start = time.process_time()
        found = function((X[training], y[training]), **options, **shared)
        if function is svm.select:
            figures = {"Gibbs bound": found.value, "deterministic bound": found.deterministic_value}
            figures |= {} if found.baseline is None else {"held-out baseline": found.baseline}
        else:
            figures = {"cross-validated error": found.error}
        figures |= {"test error": found.test_error, "CPU seconds": time.process_time() - start}
        yield from (((method, figure), value) for figure, value in figures.items())


def measure(name, X, y, splits, ten_fold_splits):
    methods = {
        "no learnt prior": (svm.select, {"delta": DELTA, "prior_fraction": 0}),
        "prior on half": (svm.select, {"delta": DELTA, "prior_fraction": 0.5}),
        "2-fold": (svm.cross_validate, {"folds": 2, "prior_fraction": 0}),
    }
    found = {}
    for split in range(splits):
        print(f"{name}: split {split + 1} of {splits}", file=sys.stderr, flush=True)
        dear = {"10-fold": (svm.cross_validate, {"folds": 10, "prior_fraction": 0})} if split < ten_fold_splits else {}
        for key, value in one_split(name, X, y, split, methods | dear):
            found.setdefault(key, []).append(value)
    return found


def markdown(results):
    def cell(figure, values):
        mean = float(np.mean(values))
        if figure == "CPU seconds":
            return f"{mean:.2f}"
        return rounded_up(mean, 3) if "bound" in figure or "baseline" in figure else f"{mean:.3f}"

    lines = [["Selection", "Figure", "Splits", *results], ["---"] * (3 + len(results))]
    for (method, figure), values in next(iter(results.values())).items():
        lines.append([method, figure, str(len(values)), *(cell(figure, r[method, figure]) for r in results.values())])
        if figure == "Gibbs bound":
            lines.append([method, "the slide's Gibbs bound", "", *(f"{SLIDE[method][name]:.3f}" for name in results)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(results, path):
    figure = Figure(figsize=(10, 4), layout="constrained")
    places = np.arange(len(results))
    for axes, method in zip(figure.subplots(1, 2, sharey=True), SLIDE, strict=True):
        bars = {
            "slide 38": [[SLIDE[method][name]] for name in results],
            "Gibbs bound": [r[method, "Gibbs bound"] for r in results.values()],
            "test error": [r[method, "test error"] for r in results.values()],
            "test error, by 2-fold cross-validation": [r["2-fold", "test error"] for r in results.values()],
        }
        for j, (label, values) in enumerate(bars.items()):
            axes.bar(
                places + (j - 1.5) / 5, np.mean(values, 1), 0.2, yerr=np.std(values, 1) if j else None, label=label
            )
        axes.set(title=method, xticks=places, xticklabels=list(results))
    figure.axes[0].set_ylabel("mean and standard deviation over the splits")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    write_bytes(path, image.getvalue())


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--data", nargs="+", choices=SCALING, default=list(SCALING))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--ten-fold-splits", type=int, default=1, help="10-fold runs on the first splits only")
    parser.add_argument("--rows", type=int, help="use only so many rows of each data set")
    parser.add_argument("--plot", type=Path, default="svm_table.png", help="a PNG file")
    parser.add_argument("--json", action="store_true", help="print every split's figures")
    options = parser.parse_args(arguments)
    if options.splits < 1:
        parser.error("--splits must be at least 1")
    try:
        require_writable(options.plot)
        data = {name: load(name, options.folder, options.rows) for name in options.data}
        svm.select((np.eye(10), np.arange(10) % 2))  # imports and derivations are not charged to the first method
        results = {name: measure(name, *data[name], options.splits, options.ten_fold_splits) for name in data}
    except ValueError as error:
        parser.error(str(error))
    plain = {name: {", ".join(key): values for key, values in found.items()} for name, found in results.items()}
    print(as_json(plain) if options.json else markdown(results), flush=True)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
