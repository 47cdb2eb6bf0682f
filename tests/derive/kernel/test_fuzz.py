"""Random sequences of rules prove nothing false. `benchmarks/fuzz.py` runs more seeds."""

from collections import Counter

from fuzzer import fuzz

SEEDS = 120
LEDGER = {"markov", "at", "limit", "release", "union", "union_over", "weighted_union", "from_probability"}


def test_random_derivations_are_true_and_reach_the_rules_of_the_ledger():
    tested = sum(map(fuzz, range(SEEDS)), Counter())
    assert set(tested) >= LEDGER
