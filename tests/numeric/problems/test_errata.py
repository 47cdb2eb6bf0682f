"""Each stored counterexample fails as it says, and the corrected bound holds on it."""

import itertools
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from genbounds import catalog
from genbounds.numeric.problems import FiniteProblem

DATA = Path(__file__).parents[2] / "data"
STORED = {
    name: case
    for file in ("thm4_counterexample.json", "other_counterexamples.json")
    for name, case in json.loads((DATA / file).read_text(encoding="utf-8")).items()
    if isinstance(case, dict)
}


def stored(name):
    def exact(x):
        return np.array(list(map(exact, x))) if isinstance(x, list) else Fraction(x)

    return {key: exact(x) for key, x in STORED[name].items() if key not in ("description", "refutes")}


def one_example_problem(case):
    assert sum(case["data_probs"]) == case["n"] == 1
    problem = FiniteProblem(case["loss"], case["data_probs"], 1, lambda z: case["posterior"][z[0]])
    assert problem.sigma <= case["sigma"]
    return problem


def test_every_stored_case_has_a_test():
    assert all(f"test_{name}" in globals() for name in STORED)


def test_small():
    case = stored("small")
    problem, delta, prior = one_example_problem(case), float(case["delta"]), case["prior"]
    gaps, kl = problem.risks - problem.train_losses, problem.kl(prior)
    gap = (problem.posteriors * gaps).sum(1)
    failure = case["data_probs"] @ (gap > np.sqrt(2 * (kl - math.log(delta))))
    assert failure == case["violation_probability"] > case["delta"]
    drawn = gaps > np.sqrt(2 * (problem.info_density(prior) - math.log(delta)))
    assert case["data_probs"] @ (case["posterior"] * drawn).sum(1) == failure

    inputs = {"n": 1, "delta": delta, "train_loss": 0, "kl": kl, "sigma": 1}
    assert case["data_probs"] @ (gap > catalog.get("pac_bayes_subgaussian_peeled")(**inputs)) <= delta
    for lam in np.linspace(0.5, 5, 46):
        assert case["data_probs"] @ (gap > catalog.get("pac_bayes_subgaussian_fixed")(**inputs, lam=lam)) <= delta


def test_many_levels():
    case = stored("many_levels")
    mass, bits, drops = case["level_mass"], case["bits"].astype(int), case["drops"]
    hits = np.array([mass / 2 ** int(b) for b in bits])  # that the outcome is (k, w_k), for any one hypothesis
    # After (k, j) the posterior has w_k = j, so the loss is 100 - drops[k].
    gap, kl = (drops - hits @ drops).astype(float), bits * math.log(2)
    failure = mass * int((gap > np.sqrt(2 * (kl - math.log(case["delta"])))).sum())
    assert failure == case["violation_probability"] <= 1

    # Sub-Gaussian with σ = 1. The probabilities are below float64's range, so they are held as logs.
    log_hits = math.log(mass) - kl
    log_p, x = np.append(log_hits, math.log1p(-float(sum(hits)))), np.append(gap, -float(hits @ drops))
    rates = np.concatenate([-np.geomspace(1e-3, 1, 200), np.geomspace(1e-3, 1, 200), np.arange(1, 200, 0.005)])
    psi = np.logaddexp.reduce(log_p + rates[:, None] * x, axis=1)
    assert np.all(psi <= rates**2 / 2)  # beyond these rates, ψ(t) ≤ t max(x) or |t min(x)| is enough

    peeled = catalog.get("pac_bayes_subgaussian_peeled")(n=1, delta=float(case["delta"]), train_loss=0, kl=kl, sigma=1)
    assert mass * int((gap > peeled).sum()) <= case["delta"]


def test_thm10_order():
    case = stored("thm10_order")
    problem, alpha, delta = one_example_problem(case), float(case["alpha"]), float(case["delta"])
    marginal = problem.probabilities @ problem.posteriors
    inner = ((problem.posteriors / marginal) ** alpha @ marginal) ** (1 / alpha)
    swapped = alpha / (alpha - 1) * math.log(problem.probabilities @ inner)
    bound = catalog.get("single_draw_alpha_mi")

    def failure(**inputs):
        value = bound(**problem.inputs(bound, delta=delta, alpha=alpha, sigma=1, **inputs))
        return case["data_probs"] @ (case["posterior"] * (problem.risks > value)).sum(1)

    assert failure(alpha_mi=swapped) == case["violation_probability"] > case["delta"]
    assert failure() == 0


def test_thm5_range():
    case = stored("thm5_range")
    data, loss, n, delta, lam = (case[key] for key in ("data_probs", "loss", "n", "delta", "lam"))
    printed = (loss + math.log(1 / delta) / (2 * (1 - lam) * n)) / lam
    assert data @ (data @ loss > printed) == case["violation_probability"] > delta

    bound, unit = catalog.get("pac_bayes_fast_rate"), loss / loss.max()
    with pytest.raises(ValueError, match="train_loss"):
        bound(n=n, delta=delta, train_loss=loss, kl=0, lam=lam)
    assert data @ (data @ unit > bound(n=n, delta=delta, train_loss=unit, kl=0, lam=lam)) <= delta


def test_def3_parentheses():
    x, sigma, lam = map(stored("def3_parentheses").get, ("x", "sigma", "lam"))
    assert lam * x - x > lam**2 * sigma**2 / 2 >= lam * (x - x)
    assert FiniteProblem.erm([[x]], [1], 1).sigma == sigma


def test_eq2_1_middle():
    """Only second moments enter, so fair signs times σ do as well as Gaussian data."""
    case = stored("eq2_1_middle")
    n, sigma = int(case["n"]), case["sigma"]
    means = np.array([sigma * Fraction(2 * k - n, n) for k in range(n + 1)])
    loss = (np.array([[-sigma], [sigma]]) - means) ** 2
    problem = FiniteProblem(loss, [0.5, 0.5], n, sum, symmetric=True)
    assert problem.risk == pytest.approx(sigma**2 * (1 + Fraction(1, n)))
    assert problem.risk > problem.gap == pytest.approx(2 * sigma**2 / n)


def test_holdout_dependent_split():
    case = stored("holdout_dependent_split")
    n, n_prior, delta = int(case["n"]), int(case["n_prior"]), float(case["delta"])

    def failure(size, errors_left):
        errors = np.arange(size + 1)
        value = catalog.get("holdout_pac_bayes_kl")(
            n=n, n_prior=n_prior, delta=delta, train_loss=errors_left(errors) / (n - n_prior), kl=0
        )
        return binom.pmf(errors, size, 0.5) @ (value < 0.5)

    assert failure(n, lambda errors: np.maximum(errors - n_prior, 0)) > 0.9996
    assert failure(n - n_prior, lambda errors: errors) <= delta


def test_sauer_small_sample():
    case = stored("sauer_small_sample")
    n, d, delta = int(case["n"]), int(case["vc_dim"]), float(case["delta"])
    printed = math.sqrt(8 * (d * math.log(2 * math.e * n / d) + math.log(4 / delta)) / n)
    assert 1 - n / d > printed == pytest.approx(0.635, abs=1e-3)
    assert case["violation_probability"] == 1
    assert catalog.get("vc_sauer")(n=n, delta=delta, train_loss=0, vc_dim=d) >= 1


def test_kernel_equality():
    case = stored("kernel_equality")
    gram, radius, n = case["gram"], float(case["radius"]), len(case["gram"])
    signs = np.array(list(itertools.product((-1, 1), repeat=n)))
    complexity = radius * np.mean([math.sqrt(x @ gram @ x) for x in signs]) / n
    bound = catalog.get("kernel_rademacher")(n=n, radius=radius, kernel_trace=gram.trace())
    assert complexity == 0.5 < bound == pytest.approx(math.sqrt(0.5))


def test_svm_root_scope():
    case = stored("svm_root_scope")
    n, margin, delta = int(case["n"]), float(case["margin"]), float(case["delta"])
    wrong = np.arange(n + 1)  # each point (-1, +1) has slack margin + 1, and every k(x, x) is 1
    slack = wrong * (margin + 1) + (n - wrong) * max(0, margin - 1)
    printed = slack / (n * margin) + 4 / (n * margin) * math.sqrt(n + 3 * math.sqrt(math.log(2 / delta) / (2 * n)))
    corrected = catalog.get("svm_margin")(n=n, delta=delta, slack_sum=slack, margin=margin, kernel_trace=n)
    assert binom.pmf(wrong, n, 0.5) @ (printed < 0.5) > delta >= binom.pmf(wrong, n, 0.5) @ (corrected < 0.5)


def test_svm_gaussian_root():
    case = stored("svm_gaussian_root")
    n, margin, delta, overlap = int(case["n"]), float(case["margin"]), float(case["delta"]), case["off_diagonal"]
    no_repeats = 1 - math.comb(n, 2) / case["points"]  # at least, by a union bound
    least_margin = (1 - (n - 1) * overlap) / math.sqrt(n + n * (n - 1) * overlap)
    assert least_margin >= margin
    assert 4 / math.sqrt(n * margin) + 3 * math.sqrt(math.log(2 / delta) / (2 * n)) < 0.5
    assert no_repeats >= 0.995
    assert catalog.get("svm_margin_gaussian")(n=n, delta=delta, slack_sum=0, margin=margin) >= 1
