import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from genbounds import catalog
from genbounds.derive import KL, E, RandomSubset, Standard, World, information
from genbounds.numeric.problems import FiniteProblem

rng = np.random.default_rng(0)
LOSS, DATA, N = rng.random((3, 4)).round(1), np.array([0.5, 0.2, 0.3]), 3
ROWS = rng.dirichlet(np.ones(4), 27) * (rng.random((27, 4)) < 0.6) + [0.01, 0, 0, 0]
ROWS /= ROWS.sum(1, keepdims=True)


def ordered_learner(sample):
    return ROWS[9 * sample[0] + 3 * sample[1] + sample[2]]


def gibbs_learner(sample):
    weights = np.array([0.1, 0.2, 0.3, 0.4]) * np.exp(-5 * LOSS[list(sample)].mean(0))
    return weights / weights.sum()


def erm_learner(sample):
    return np.eye(4)[LOSS[list(sample)].sum(0).round(9).argmin()]


CASES = {
    "ordered": (ordered_learner, lambda: FiniteProblem(LOSS, DATA, N, ordered_learner)),
    "sorted": (
        lambda z: ordered_learner(sorted(z)),
        lambda: FiniteProblem(LOSS, DATA, N, ordered_learner, symmetric=True),
    ),
    "gibbs": (gibbs_learner, lambda: FiniteProblem.gibbs(LOSS, DATA, N, 5, [0.1, 0.2, 0.3, 0.4])),
    "erm": (erm_learner, lambda: FiniteProblem.erm(LOSS, DATA, N)),
    "index": (erm_learner, lambda: FiniteProblem(LOSS, DATA, N, lambda z: erm_learner(z).argmax())),
}


@pytest.fixture(params=CASES)
def case(request):
    learner, build = CASES[request.param]
    return learner, build()


def standard_law(learner):
    """{(side, rest, hypothesis): probability}."""
    samples = itertools.product(range(3), repeat=N)
    return {((), z, w): DATA[list(z)].prod() * p for z in samples for w, p in enumerate(learner(z)) if p}


def subset_law(learner):
    law = {}
    for pairs in itertools.product(itertools.product(range(3), repeat=2), repeat=N):
        weight = DATA[np.ravel(pairs)].prod() / 2**N
        for coins in itertools.product(range(2), repeat=N):
            picked = tuple(pair[coin] for pair, coin in zip(pairs, coins, strict=True))
            law |= {(pairs, coins, w): weight * p for w, p in enumerate(learner(picked)) if p}
    return law


def image(law, function):
    result = defaultdict(float)
    for outcome, p in law.items():
        result[function(*outcome)] += p
    return result


def densities(law):
    side, data, output = (image(law, f) for f in (lambda g, z, w: g, lambda g, z, w: (g, z), lambda g, z, w: (g, w)))
    return {(g, z, w): math.log(p * side[g] / (data[g, z] * output[g, w])) for (g, z, w), p in law.items()}


def conditional_information(law):
    density = densities(law)
    return sum(p * density[outcome] for outcome, p in law.items())


def assert_measures(problem, law):
    density, mean = densities(law), conditional_information(law)
    side, data, output = (image(law, f) for f in (lambda g, z, w: g, lambda g, z, w: (g, z), lambda g, z, w: (g, w)))
    kl, power, largest = defaultdict(float), defaultdict(float), defaultdict(float)
    for (g, z, w), p in law.items():
        kl[g, z] += p / data[g, z] * density[g, z, w]
        power[g, w] += data[g, z] / side[g] * math.exp(2.5 * density[g, z, w])
        largest[g, w] = max(largest[g, w], p / data[g, z])
    a = image({(g, w): output[g, w] / side[g] * x ** (1 / 2.5) for (g, w), x in power.items()}, lambda g, w: g)
    expected = {
        "kl_moment": sum(p * kl[key] ** 2 for key, p in data.items()) ** (1 / 2),
        "density_moment": sum(p * abs(density[key] - mean) ** 3 for key, p in law.items()) ** (1 / 3),
        "tail_prob": sum(p for key, p in law.items() if density[key] > 0.123),
        "renyi": math.log(sum(output[key] * x for key, x in power.items())) / 1.5,
        "alpha_mi": math.log(sum(side[g] * x**2.5 for g, x in a.items())) / 1.5,
    }
    at = {"kl_moment": 2, "density_moment": 3, "tail_prob": 0.123, "renyi": 2.5, "alpha_mi": 2.5}
    assert {name: getattr(problem, name)(x) for name, x in at.items()} == pytest.approx(expected, rel=1e-10)
    assert problem.leakage == pytest.approx(math.log(max(image(largest, lambda g, w: g).values())))
    assert mean > 0.01


def test_the_standard_setting_matches_brute_force(case):
    learner, problem = case
    law = standard_law(learner)
    risk = sum(p * DATA @ LOSS[:, w] for (_, _, w), p in law.items())
    train = sum(p * LOSS[list(z), w].mean() for (_, z, w), p in law.items())
    assert (problem.risk, problem.train_loss, problem.gap) == pytest.approx((risk, train, risk - train))
    assert problem.mi == pytest.approx(conditional_information(law))
    each = [conditional_information(image(law, lambda g, z, w, i=i: (g, z[i], w))) for i in range(N)]
    assert problem.mi_list == pytest.approx(each)
    assert_measures(problem, law)


@pytest.mark.parametrize("name", ["ordered", "gibbs", "erm"])
def test_the_random_subset_setting_matches_brute_force(name):
    learner, build = CASES[name]
    problem, law = build(), subset_law(learner)
    subset, predictions = problem.subset, LOSS > 0.5

    def each_pair(view):
        return [conditional_information(image(law, lambda g, s, w, i=i: view(g, g[i], s[i], w))) for i in range(N)]

    def seen(table, pair, w):
        return table[pair[0], w], table[pair[1], w]

    assert subset.cmi == pytest.approx(conditional_information(law))
    assert subset.mi_list == pytest.approx(each_pair(lambda g, pair, s, w: (g, s, w)))
    assert subset.ecmi_list() == pytest.approx(each_pair(lambda g, pair, s, w: (g, s, seen(LOSS, pair, w))))
    unconditional = each_pair(lambda g, pair, s, w: ((), s, seen(LOSS, pair, w)))
    assert subset.ecmi_list(conditional=False) == pytest.approx(unconditional)
    functional = each_pair(lambda g, pair, s, w: (g, s, seen(predictions, pair, w)))
    assert subset.fcmi_list(predictions) == pytest.approx(functional)
    assert (subset.test_loss, subset.train_loss) == pytest.approx((problem.risk, problem.train_loss))
    assert_measures(subset, law)

    roots = 0
    for i in range(N):
        one = image(law, lambda g, s, w, i=i: (g, s[i], w))
        density, side = densities(one), image(one, lambda g, s, w: g)
        weighted = image({key: p * density[key] for key, p in one.items()}, lambda g, s, w: g)
        roots += sum(math.sqrt(max(side[g] * x, 0)) for g, x in weighted.items()) / N
    assert subset.weights @ np.sqrt(subset.mi_table).mean(1) == pytest.approx(roots, rel=1e-6)
    pointwise = subset.pointwise()
    assert (pointwise["weights"] @ pointwise["mi_table"]).mean() == pytest.approx(subset.mi_list.mean())
    assert problem.gap <= pointwise["weights"] @ np.sqrt(2 * pointwise["mi_table"]).mean(1) <= math.sqrt(2) * roots


def test_both_settings_match_a_world():
    s, prior = Standard("unit"), [0.4, 0.3, 0.2, 0.1]
    problem = FiniteProblem(LOSS, DATA, N, ordered_learner)
    world = World(s, data=DATA, loss=LOSS, values={s.n: N, s.learner: ROWS, s.prior(): prior})
    assert problem.gap == pytest.approx(float(world(E(s.gap))))
    assert problem.mi == pytest.approx(float(world(information(s.W, s.Z))))
    assert problem.mi_list == pytest.approx(world(information(s.W, s.Z.i)).values)
    assert problem.kl(prior) == pytest.approx(world(KL(s.learner, s.prior())).values)

    c = RandomSubset()
    world = World(c, seed=3, data=DATA, loss=LOSS, values={c.n: 2})
    rows = world.law(c.learner).along((c.S, c.Z1, c.Z0, c.W))[0, 0]
    subset = FiniteProblem(LOSS, DATA, 2, lambda z: rows[3 * z[0] + z[1]]).subset
    assert subset.cmi == pytest.approx(float(world(information(c.W, c.S, c.Z0, c.Z1))))
    assert subset.mi_list == pytest.approx(world(information(c.W, c.S.i, c.Z0, c.Z1)).values)


def test_types_reach_a_large_sample():
    """The majority of an odd number of fair coins is one fair bit."""
    problem = FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], 100_001)
    assert [problem.mi, problem.leakage, problem.alpha_mi(3), problem.renyi(3)] == pytest.approx([math.log(2)] * 4)
    assert problem.gap == pytest.approx(1 / math.sqrt(2 * math.pi * 100_001), rel=1e-4)
    assert problem.mi_list.sum() == pytest.approx(1 / math.pi, rel=1e-3)


def test_a_rare_sample_leaks_and_an_impossible_one_does_not():
    rare = FiniteProblem.erm([[0, 1], [1, 0]], [0.99, 0.01], 5001)
    assert rare.mi == pytest.approx(0, abs=1e-12)
    assert rare.leakage == pytest.approx(math.log(2))
    assert rare.renyi(2) == pytest.approx(math.log(2))
    impossible = FiniteProblem.erm([[0, 1], [1, 0]], [1, 0], 3)
    for measures in (impossible, impossible.subset):
        assert [measures.leakage, measures.renyi(2), measures.alpha_mi(2), measures.kl_moment(2)] == pytest.approx(
            [0] * 4, abs=1e-12
        )
    assert impossible.kl([0, 1])[0] == math.inf


@pytest.mark.parametrize("p", [0.5, 0.3, 0.01, 1e-9])
def test_sigma_is_just_above_the_kearns_saul_constant(p):
    least = 0.5 if p == 0.5 else math.sqrt((1 - 2 * p) / (2 * math.log((1 - p) / p)))
    assert least <= FiniteProblem.erm([[0], [1]], [1 - p, p], 1).sigma <= 1.001 * least


class TestFeedingBounds:
    problem = FiniteProblem.gibbs(LOSS, DATA, 4, inv_temp=20)

    @pytest.mark.parametrize("id", ["mi_average", "mi_samplewise", "cmi_average"])
    def test_an_average_bound_holds(self, id):
        bound = catalog.get(id)
        assert self.problem.train_loss < self.problem.risk <= bound(**self.problem.inputs(bound)) < 1

    def test_a_tail_bound_gets_a_row_for_each_outcome(self):
        problem, pac_bayes, single = self.problem, catalog.get("pac_bayes_kl"), catalog.get("single_draw_kl")
        inputs = problem.inputs(pac_bayes, delta=0.05)
        assert problem.probabilities @ inputs["kl"] == pytest.approx(problem.mi)
        assert problem.probabilities @ inputs["train_loss"] == pytest.approx(problem.train_loss)
        assert problem.probabilities @ (problem.posteriors @ problem.risks > pac_bayes(**inputs)) <= 0.05
        assert single(**problem.inputs(single, delta=0.05)).shape == problem.posteriors.shape

    def test_what_is_given_wins(self):
        assert self.problem.inputs(catalog.get("mi_average"), sigma=7)["sigma"] == 7

    def test_a_bound_that_does_not_apply_is_refused(self):
        with pytest.raises(ValueError, match="0 or 1, but the loss holds 0.6"):
            self.problem.inputs(catalog.get("clopper_pearson"))
        with pytest.raises(ValueError, match="hold-out"):
            self.problem.inputs(catalog.get("holdout_pac_bayes_kl"))


def never(sample):
    raise AssertionError("the learner ran")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: FiniteProblem(LOSS, DATA, 20, never), "3,486,784,401 samples.*symmetric=True"),
        (lambda: FiniteProblem(LOSS, DATA, 10**9, never), r"about 10\^477121255 samples"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 10**5), "5,000,150,001 types"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 20).subset, "supersample type.*the limit is 20,000,000"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 0), "n must be at least 1, got 0"),
        (lambda: FiniteProblem.erm([0, 1], DATA, 2), r"loss has shape \(2,\)"),
        (lambda: FiniteProblem.erm([[math.nan]], [1], 2), "loss holds nan"),
        (lambda: FiniteProblem.erm(LOSS, [0.5, 0.5], 2), "each of 3 examples"),
        (lambda: FiniteProblem.erm(LOSS, [0.5, 0.5, 0.5], 2), "data sums to 1.5"),
        (lambda: FiniteProblem.erm(LOSS, [1.5, -0.5, 0], 2), "negative"),
        (lambda: FiniteProblem.gibbs(LOSS, DATA, 2, math.inf), "inv_temp must be in .*, got inf"),
        (lambda: FiniteProblem(LOSS, DATA, 2, lambda z: -1), r"returns -1 on \(0, 0\)"),
        (lambda: FiniteProblem(LOSS, DATA, 2, lambda z: [1, 1, 1, 1]), r"output on \(0, 0\) sums to 4"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 2).alpha_mi(1), r"alpha must be in \(1, ∞\), got 1"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 2).kl_moment(0), r"order must be in \(0, ∞\), got 0"),
    ],
)
def test_bad_values_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: FiniteProblem.erm(LOSS, DATA, 2.5), "n must be an integer"),
        (lambda: FiniteProblem.erm([[0, 1], [1]], DATA, 2), "loss must be an array"),
        (lambda: FiniteProblem(LOSS, DATA, 2, "erm"), "FiniteProblem.erm"),
        (lambda: FiniteProblem.erm(LOSS, DATA, 2).inputs("mi_average"), "must be a Bound"),
    ],
)
def test_bad_types_are_refused(build, message):
    with pytest.raises(TypeError, match=message):
        build()
