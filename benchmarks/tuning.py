"""The cost of a point with tuned parameters, and of one with lists among many. Each ratio is of one run."""

import timeit

import numpy as np

from genbounds import catalog

MILLION, LENGTH = 10**6, 4


def fastest(*functions, rounds):
    """The sides alternate, so that a busy machine slows all of them."""
    return np.min([[timeit.timeit(f, number=1) for f in functions] for _ in range(rounds)], axis=0)


rng = np.random.default_rng(0)
loss, kl = rng.random(MILLION), 100 * rng.random(MILLION)
one, two = catalog.get("pac_bayes_lambda"), catalog.get("subset_fast_average")
given, tuned, both = fastest(
    lambda: one(n=30_000, delta=0.05, train_loss=loss, kl=kl, lam=0.5),
    lambda: one(n=30_000, delta=0.05, train_loss=loss, kl=kl),
    lambda: two(n=30_000, train_loss=loss[: 10**4], cmi=kl[: 10**4]),
    rounds=9,
) / [MILLION, MILLION, 10**4]
print(f"a point of pac_bayes_lambda with λ given: {given * 1e9:.1f} ns")
print(f"the same with λ tuned: ratio {tuned / given:.0f} (at most 60)")
print(f"a point of subset_fast_average with γ and λ tuned: ratio {both / given:.0f} (at most 3000)")

lists = 0.01 + 0.3 * rng.random((MILLION, LENGTH))
for id in ("mi_samplewise", "mi_chained", "sgld_mi", "cmi_individual", "mi_samplewise_kl"):
    bound = catalog.get(id)

    def at(size, bound=bound):
        inputs = [bound.input(name) for name in bound.inputs]
        return bound(**{x.name: lists[:size] if x.axes else LENGTH if x.domain.integer else 0.3 for x in inputs})

    million, tenth = fastest(lambda at=at: at(MILLION), lambda at=at: at(MILLION // 10), rounds=3)
    print(f"a point of {id}, among 10⁶ against among 10⁵: ratio {million / tenth / 10:.2f} (at most 1.5)")
