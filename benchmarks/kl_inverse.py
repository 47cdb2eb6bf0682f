"""The cost of kl_up on a million points, in units of one np.log over them. The target is at most 28."""

import timeit

import numpy as np

from genbounds.numeric import kl_up

rng = np.random.default_rng(0)
p, budget = rng.random(10**6), 10 ** rng.uniform(-6, 0, 10**6)

# The two sides alternate, so that a busy machine slows both.
rounds = [[timeit.timeit(f, number=1) for f in (lambda: kl_up(p, budget), lambda: np.log(p))] for _ in range(40)]
ours, log = np.min(rounds, axis=0)
print(f"kl_up {ours * 1e3:.1f} ms, np.log {log * 1e3:.2f} ms, ratio {ours / log:.1f} (target: at most 28)")
