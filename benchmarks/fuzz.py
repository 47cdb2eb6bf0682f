"""Look for a false fact or a crash among many random derivations. The tests run the first few seeds.

    python benchmarks/fuzz.py --seeds 5000
    python benchmarks/fuzz.py --first 1234 --seeds 1    # one derivation again

The exit status is 1 if any derivation has a fault.
"""

import argparse
import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))

from fuzzer import fuzz


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=5000, help="how many derivations to try")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    tested, faults = Counter[str](), 0
    for seed in range(options.first, options.first + options.seeds):
        try:
            tested += fuzz(seed)
        except Exception as fault:
            faults += 1
            print(f"FAULT at seed {seed}:", *traceback.format_exception(fault, limit=-2), flush=True)
    print(f"{options.seeds} derivations, {tested.total()} steps tested, {faults} faults")
    print(", ".join(f"{rule} {count}" for rule, count in tested.most_common()))
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
