"""The certificates of docs/results.md: make one for each row and seed, and print the table.

    python benchmarks/certificates.py --out runs --mnist FOLDER --fashion-mnist FOLDER

Each row is a `genbounds certify` command, except Dziugaite and Roy's task, which is the default call of `nn.certify`.
A run whose record is already in --out is not repeated. Without the folders, the data sets are downloaded.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from pathlib import Path

import torch

from genbounds import catalog, nn

DELTA = 0.035


def dziugaite_and_roy(seed: int, data_dir: str | None) -> catalog.Certificate:
    """A 784-600-2 network, from torch's default initialisation, tells MNIST's digits 0 to 4 from 5 to 9."""
    (x, y), (test_x, test_y) = nn.datasets.load("mnist", data_dir=data_dir)
    data, test = (x[:55_000].flatten(1), (y[:55_000] >= 5).long()), (test_x.flatten(1), (test_y >= 5).long())
    torch.manual_seed(seed)
    model = torch.nn.Sequential(torch.nn.Linear(784, 600), torch.nn.ReLU(), torch.nn.Linear(600, 2))
    return nn.certify(model, data, prior_fraction=0, delta=DELTA, seed=seed, test_data=test)


@dataclass(frozen=True)
class Row:
    title: str
    dataset: str
    options: tuple[str, ...] = ()
    call: Callable[[int, str | None], catalog.Certificate] | None = None  # in place of the command


ROWS = {
    "mnist": Row("MNIST, learnt prior", "mnist"),
    "fashion-mnist": Row("Fashion-MNIST, learnt prior", "fashion-mnist"),
    "mnist-data-free": Row("MNIST, data-free prior", "mnist", ("--prior-fraction", "0")),
    "fashion-mnist-data-free": Row("Fashion-MNIST, data-free prior", "fashion-mnist", ("--prior-fraction", "0")),
    "mnist-compression": Row("MNIST, compression", "mnist", ("--kind", "compression")),
    "dziugaite-roy": Row("Binary MNIST, 784-600-2", "mnist", call=dziugaite_and_roy),
}


def measured(name: str, seed: int, out: Path, data_dir: str | None) -> tuple[catalog.Certificate, list[float]]:
    """The verified certificate of one run, and the whole run's seconds on the clock and on the CPU."""
    row = ROWS[name]
    certificate, timing = out / f"{name}-{seed}.json", out / f"{name}-{seed}.seconds"
    if not timing.exists():
        start = clocks()
        if row.call is None:
            run_command(row, seed, certificate, data_dir)
        else:
            row.call(seed, data_dir).save(certificate)
        timing.write_text(json.dumps([end - begin for begin, end in zip(start, clocks(), strict=True)]))
    verdict = catalog.verify(certificate)
    if not verdict:
        sys.exit(f"{certificate} is not valid: {verdict.reason}")
    return verdict.certificate, json.loads(timing.read_text())


def run_command(row: Row, seed: int, certificate: Path, data_dir: str | None) -> None:
    arguments = ["certify", "--dataset", row.dataset, "--delta", str(DELTA), *row.options, "--seed", str(seed)]
    arguments += ["--out", str(certificate), *(["--data-dir", data_dir] if data_dir else [])]
    print("genbounds", *arguments, file=sys.stderr, flush=True)
    subprocess.run([Path(sys.executable).with_name("genbounds"), *arguments], check=True, stdout=sys.stderr)


def clocks() -> tuple[float, float]:
    used = os.times()
    return time.perf_counter(), used.user + used.system + used.children_user + used.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, help="a folder for the certificates and their times")
    parser.add_argument("--mnist", metavar="FOLDER", help="its four IDX files")
    parser.add_argument("--fashion-mnist", metavar="FOLDER", help="its four IDX files")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    if options.out is None:
        parser.print_help()
        return
    options.out.mkdir(parents=True, exist_ok=True)
    folders = {"mnist": options.mnist, "fashion-mnist": options.fashion_mnist}

    lines = ["| Task | Seed | Certificate | Baseline | Loss | KL | Test error | CPU time |", "|---" * 8 + "|"]
    for name in options.rows:
        row, runs = ROWS[name], {}
        for seed in options.seeds:
            c, seconds = measured(name, seed, options.out, folders[row.dataset])
            nats = c.statistics["code_bits"] * math.log(2) if c.kl is None else c.kl  # a message stands where a KL does
            runs[str(seed)] = (c.value, c.baseline, c.train_loss, nats, c.test_error, *seconds)
        medians = [None if None in column else statistics.median(column) for column in zip(*runs.values(), strict=True)]
        for label, (value, baseline, loss, kl, test, _, cpu) in (runs | {"median": medians}).items():
            held_out = "" if baseline is None else rounded_up(baseline)
            figures = f"{rounded_up(value)} | {held_out} | {loss:.4f} | {kl:.0f} | {test:.4f} | {cpu:.0f} s"
            lines.append(f"| {row.title} | {label} | {figures} |")
    print(*lines, sep="\n")


def rounded_up(bound: float) -> str:
    return str(Decimal(bound).quantize(Decimal("0.0001"), ROUND_CEILING))


if __name__ == "__main__":
    main()
