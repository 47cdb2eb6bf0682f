"""What is special to the PAC-Bayes entries: orderings, edge cases, the premises, and the recursion."""

import itertools
import math
import pickle

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from genbounds import catalog
from genbounds.numeric import kl_up

POINTS = {
    "n": np.array([1, 30, 10**4, 10**9])[:, None, None],
    "delta": 0.01,
    "train_loss": np.array([0, 0.03, 0.5, 1])[:, None],
    "kl": np.array([0, 2, 500]),
}
STAGES = {
    "delta": 0.03,
    "train_loss": 0.1,
    "n_list": [4000, 3000, 2000],
    "kl_list": [20.0, 3.0, 1.0],
    "gamma_list": [0.5, 0.3],
    "excess_table": [[0.95, 0.08, 0.02], [0.97, 0.06, 0.01]],
}


def bound(name):
    return catalog.get(f"pac_bayes_{name}")


@pytest.mark.parametrize(
    "chain", [("kl_exact", "kl", "kl_seeger"), ("kl", "mcallester"), ("kl", "quadratic", "refined_pinsker")]
)
def test_each_relaxation_is_looser(chain):
    for tight, loose in itertools.pairwise(chain):
        assert (bound(tight)(**POINTS) <= bound(loose)(**POINTS) * (1 + 1e-12)).all()


def test_quadratic_is_lambda_at_its_best():
    point = {"n": 1000, "delta": 0.05, "train_loss": 0.1, "kl": 5.0}
    assert bound("quadratic")(**point) == pytest.approx(bound("lambda")(**point), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "required"),
    [
        ("fast_rate", {"lam"}),
        ("fast_rate_mi", {"lam"}),
        ("empirical_bernstein", {"c1", "c2"}),
        ("unexpected_bernstein", {"lam"}),
        ("split_kl", {"split", "loss_min", "loss_max"}),
        ("gibbs_prior", {"inv_temp"}),
        ("stability", {"beta", "noise_std"}),
    ],
)
def test_fixed_parameters_are_not_tuned(name, required):
    assert required <= set(bound(name).inputs)
    assert not bound(name).tunable


def empirical_bernstein(n, delta, train_loss, kl, train_var, c1, c2):
    level, weight = math.log(2 / delta), (math.e - 2) * n
    nu1 = max(1, math.ceil(math.log(math.sqrt(weight / (4 * level)), c1)) + 1)
    nu2 = math.ceil(math.log((math.sqrt((n - 1) / level + 1) + 1) / 2, c2))
    k1, k2 = (kl + math.log(nu) + level for nu in (nu1, nu2))
    variance = min(0.25, train_var + (1 + c2) * math.sqrt(train_var * k2 / (2 * (n - 1))) + 2 * c2 * k2 / (n - 1))
    return train_loss + ((1 + c1) * math.sqrt(weight * variance * k1) if k1 <= weight * variance else 2 * k1) / n


def test_empirical_bernstein_on_both_branches_and_at_the_edges():
    axes = [2, 7, 1000, 10**9], [0.9, 1e-12], [0, 1], [0, 3, 1e6], [0, 0.01, 0.5], [1.01, 9], [1.15, 50]
    points = np.array(list(itertools.product(*axes)))
    names = "n", "delta", "train_loss", "kl", "train_var", "c1", "c2"
    values = bound("empirical_bernstein")(**dict(zip(names, points.T, strict=True)))
    assert values == pytest.approx([empirical_bernstein(*point) for point in points], rel=1e-12)


def test_empirical_bernstein_needs_two_examples():
    with pytest.raises(ValueError, match="n = 1"):
        bound("empirical_bernstein")(n=1, delta=0.05, train_loss=0.1, kl=1, train_var=0.1, c1=2, c2=2)


def test_unexpected_bernstein_takes_a_negative_loss_but_no_large_rate():
    point = {"n": 1000, "delta": 0.05, "train_loss": -0.3, "kl": 1, "train_sq_loss": 0.2, "grid_size": 4}
    assert -0.3 < bound("unexpected_bernstein")(**point, lam=0.2, loss_max=2) < 0
    with pytest.raises(ValueError, match="the bound needs"):
        bound("unexpected_bernstein")(**point, lam=0.5, loss_max=2)


SPLIT = {"n": 500, "delta": 0.05, "kl": 2.0, "train_plus": 0.1, "train_minus": 0.0, "loss_min": -1, "loss_max": 1}


def test_split_kl_with_nothing_below_the_split_is_kl_at_half_the_delta():
    plain = bound("kl")(n=500, delta=0.025, train_loss=0.1, kl=2.0)
    assert bound("split_kl")(**SPLIT, split=0) == pytest.approx(plain, rel=1e-12)


@pytest.mark.parametrize("split", [-2, -1, 0.95, 1, 2])
def test_split_kl_needs_room_on_both_sides(split):
    with pytest.raises(ValueError, match="the bound needs"):
        bound("split_kl")(**SPLIT, split=split)


def test_svm_premises():
    margins, mu = np.linspace(-1, 1, 41), np.array([[0], [0.5], [40]])
    assert ((margins <= 0) <= 2 * norm.cdf(-mu * margins)).all()
    for length in mu.flat:
        posterior = norm(length)
        assert posterior.expect(lambda x, p=posterior: p.logpdf(x) - norm.logpdf(x)) == pytest.approx(length**2 / 2)


def test_stability_premise_on_the_mean_distance():
    samples = np.array(list(itertools.product([0, 1], repeat=6)))
    for seed in range(20):
        vectors = np.tanh(samples @ np.random.default_rng(seed).normal(size=(6, 3)))
        moves = np.linalg.norm(vectors[:, None] - vectors, axis=-1)
        beta = moves[(samples[:, None] != samples).sum(-1) == 1].max()
        assert np.linalg.norm(vectors - vectors.mean(0), axis=1).mean() <= beta * math.sqrt(6)


@pytest.mark.parametrize("inv_temp", [0, 3, 40])
def test_gibbs_laws_meet_the_supposition_and_the_bound(inv_temp):
    rng, n = np.random.default_rng(0), 200
    losses, base = rng.random((30, 50)), np.log(rng.dirichlet(np.ones(30)))
    risk, train = losses.mean(1), rng.multinomial(n, np.full(50, 1 / 50), size=500) @ losses.T / n
    prior, posterior = softmax(base - inv_temp * risk), softmax(base - inv_temp * train, axis=1)
    odds = np.exp(inv_temp * (risk - train))
    assert posterior / prior == pytest.approx(odds / (odds @ prior)[:, None])
    values = bound("gibbs_prior")(n=n, delta=0.05, train_loss=(posterior * train).sum(1), inv_temp=inv_temp)
    assert (posterior @ risk > values).mean() <= 0.05


def test_one_stage_is_pac_bayes_kl():
    one = STAGES | {"n_list": [4000], "kl_list": [20.0], "gamma_list": [], "excess_table": []}
    assert bound("recursive")(**one) == bound("kl")(n=4000, delta=0.03, train_loss=0.1, kl=20.0)


def test_recursion_shares_out_delta():
    value = kl_up(0.1, (20 + math.log(6 * math.sqrt(4000) / 0.03)) / 4000)
    later = STAGES["n_list"][1:], STAGES["kl_list"][1:], STAGES["gamma_list"], STAGES["excess_table"]
    for n, kl, gamma, row in zip(*later, strict=True):
        ends = kl_up(np.array(row), (kl + math.log(18 * math.sqrt(n) / 0.03)) / n)
        value = gamma * (value - 1) + ends @ [gamma, 1 - gamma, gamma]
    recursive = bound("recursive")
    assert recursive(**STAGES) == pytest.approx(value, rel=1e-12)
    assert recursive.total_delta(**STAGES) == 0.03
    assert recursive.best(**STAGES) == {}
    assert list(recursive.describe()) == list(recursive.inputs) == list(STAGES)
    assert pickle.loads(pickle.dumps(recursive))(**STAGES) == recursive(**STAGES)
    assert {name for name in STAGES if recursive.increases_in(name)} == {"train_loss", "kl_list", "excess_table"}


def test_recursion_broadcasts():
    deltas, kls = [0.03, 0.1], [[20.0, 3.0, 1.0], [math.inf, 0.0, 0.0], [0.0, 0.0, math.inf]]
    values = bound("recursive")(**STAGES | {"delta": np.array(deltas)[:, None], "kl_list": kls})
    each = [[bound("recursive")(**STAGES | {"delta": delta, "kl_list": kl}) for kl in kls] for delta in deltas]
    assert values == pytest.approx(np.array(each), rel=1e-13)
    assert (values[:, 2] >= 1).all()


def test_recursion_is_differentiable():
    torch = pytest.importorskip("torch")
    names = "kl_list", "gamma_list", "excess_table"
    tensors = [torch.tensor(STAGES[name], dtype=torch.float64, requires_grad=True) for name in names]
    assert torch.autograd.gradcheck(lambda *x: bound("recursive")(**STAGES | dict(zip(names, x, strict=True))), tensors)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_list", []),
        ("n_list", [1000, 1000, 2000]),
        ("n_list", [4000, 3000, 2000.5]),
        ("kl_list", [1.0]),
        ("kl_list", [1.0, -1.0, 1.0]),
        ("gamma_list", []),
        ("gamma_list", [0.5, 0.5, 0.5]),
        ("gamma_list", [0.5, 1.0]),
        ("excess_table", []),
        ("excess_table", [[0.9, 0.1], [0.9, 0.1]]),
        ("excess_table", [[0.9, 0.1, 0.0], [1.1, 0.1, 0.0]]),
        ("delta", 1.5),
    ],
)
def test_recursion_names_a_bad_input(name, value):
    with pytest.raises(ValueError, match=name):
        bound("recursive")(**STAGES | {name: value})


def test_recursion_names_a_missing_or_unknown_input():
    with pytest.raises(TypeError, match="missing input: gamma_list"):
        bound("recursive")(**{name: value for name, value in STAGES.items() if name != "gamma_list"})
    with pytest.raises(TypeError, match="unknown input 'kl'"):
        bound("recursive")(**STAGES, kl=1)
