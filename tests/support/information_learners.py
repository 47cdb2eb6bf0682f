"""Small learners and data for the tests, and for the processes that they start."""

import numpy as np


def blobs(size=60, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=size)
    return random.normal(size=(size, 2)) + y[:, None], y


def line():
    """Data that need no random numbers, for the stored sample."""
    return np.arange(12.0)[:, None] ** 2, np.arange(12) % 3


def nearest(x, y, seed):
    return lambda inputs: y[((inputs[:, None] - x) ** 2).sum(2).argmin(1)]


class Counted:
    """A randomised learner that notes each call's seed, and may be interrupted."""

    def __init__(self, stop_after=None):
        self.seeds, self.stop_after = [], [stop_after]

    def __call__(self, x, y, seed):
        if len(self.seeds) in self.stop_after:
            raise KeyboardInterrupt
        self.seeds.append(seed)
        return nearest(x + np.random.default_rng(seed).normal(size=x.shape), y, seed)
