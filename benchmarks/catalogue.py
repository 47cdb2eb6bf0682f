"""The catalogue's speed: deriving it, starting the command, and evaluating closed forms. Each ratio is of one run."""

import json
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np

from genbounds import catalog

POINT = ["n=30000", "delta=0.05", "train_loss=0.02", "kl=80"]
RELEASED = Path(__file__).parents[1] / "tests/data/release_0_1_0/derivations.json"
ADDING = """
import sys, time
from genbounds import catalog
fact, start = catalog.get("single_function").fact, time.perf_counter()
for j in range(1, int(sys.argv[1]) + 1):
    fact = fact.weaken(fact.rhs + 1 / (fact.setting.n + j))
print(time.perf_counter() - start)
"""


def fastest(*functions, rounds):
    """The sides alternate, so that a busy machine slows all of them."""
    return np.min([[timeit.timeit(f, number=1) for f in functions] for _ in range(rounds)], axis=0)


def process(*arguments):
    return lambda: subprocess.run(arguments, check=True, capture_output=True)


def report(what, ours, theirs, target):
    print(f"{what}: {ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms, ratio {ours / theirs:.2f} (at most {target})")


def deriving(ids):
    return process(sys.executable, "-c", f"from genbounds import catalog; [catalog.get(id) for id in {list(ids)}]")


def adding_terms(count):
    """In a process of its own, so that nothing is cached."""
    return float(process(sys.executable, "-c", ADDING, str(count))().stdout)


importing = process(sys.executable, "-c", "import sympy, numpy")
first_ids = json.loads(RELEASED.read_text(encoding="utf-8"))
report(f"deriving the first {len(first_ids)} entries", *fastest(deriving(first_ids), importing, rounds=3), 20)
(whole,) = fastest(deriving(catalog.ids()), rounds=1)
print(f"deriving and compiling {len(catalog.ids())} entries: {whole:.1f} s (under 30)")
report("40 steps against 20", *np.min([[adding_terms(40), adding_terms(20)] for _ in range(3)], axis=0), 4.5)

command = process(Path(sys.executable).with_name("genbounds"), "eval", "pac_bayes_kl", *POINT)
report("genbounds eval", *fastest(command, importing, rounds=7), 2.5)

rng = np.random.default_rng(0)
loss, kl = rng.random(10**6), 100 * rng.random(10**6)
n, delta = 30_000, 0.05
CLOSED_FORMS = {
    "pac_bayes_mcallester": ({}, lambda: loss + np.sqrt((kl + np.log(2 * np.sqrt(n) / delta)) / (2 * n))),
    "pac_bayes_subgaussian": (
        {"sigma": 0.5},
        lambda: loss + np.sqrt(2 * 0.5**2 * (kl + np.log(np.sqrt(n) / delta)) / (n - 1)),
    ),
    "pac_bayes_catoni": (
        {"lam": 0.5},
        lambda: (1 - np.exp(-0.5 * loss - (kl + np.log(1 / delta)) / n)) / (1 - np.exp(-0.5)),
    ),
}
for id, (others, plain) in CLOSED_FORMS.items():

    def ours(size=10**6, id=id, others=others):
        return catalog.get(id)(n=n, delta=delta, train_loss=loss[:size], kl=kl[:size], **others)

    np.testing.assert_allclose(ours(), plain(), rtol=1e-10)
    million, numpy, tenth = fastest(ours, plain, lambda ours=ours: ours(10**5), rounds=40)
    report(f"{id}, 10⁶ points against plain numpy", million, numpy, 1.5)
    report(f"{id}, 10⁶ points against 10⁵", million, tenth, 12)
