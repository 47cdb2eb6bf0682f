import copy
import math

import pytest
import torch
from torch import nn as layers
from torch.nn.utils import parameters_to_vector

from genbounds import catalog
from genbounds.catalog import certificates
from genbounds.derive import Refused
from genbounds.nn import subsets
from genbounds.nn.data.examples import read_examples
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.subsets import experiment, measuring, rates
from genbounds.nn.subsets.supersample import Supersample, with_random_labels

QUICK = {"steps": 10, "learning_rate": 0.05, "slack": 0.05, "device": "cpu"}


def blobs(count, seed=0, features=8):
    generator = torch.Generator().manual_seed(seed)
    y = torch.randint(2, (count,), generator=generator)
    return torch.randn(count, features, generator=generator) + (1.5 * y[:, None] - 0.75), y


def network(*middle, features=8, outputs=2):
    with Stream(0).as_global():
        return layers.Sequential(layers.Linear(features, 16), *middle, layers.ReLU(), layers.Linear(16, outputs))


def spy(monkeypatch):
    """The weights of the learner and of the prior's centre, and the halves, at each checkpoint."""
    seen = []

    def measure(trained, centre, halves, *rest):
        seen.append((parameters_to_vector(trained.parameters()), parameters_to_vector(centre.parameters()), halves))
        return measuring.measure(trained, centre, halves, *rest)

    monkeypatch.setattr(experiment, "measure", measure)
    return seen


@pytest.fixture(scope="module")
def over_time():
    return subsets.study(network(), blobs(4000), **QUICK | {"steps": [40, 5], "slack": 0.01})


def test_the_bounds_hold_and_say_something(over_time):
    assert [(row.n, row.steps, row.batch_size) for row in over_time.rows] == [(2000, 5, 20), (2000, 40, 20)]
    for row in over_time.rows:
        for found in row.pac_bayes, row.single_draw:
            assert found.train_loss < found.train_upper
            assert found.test_loss < min(found.slow, found.fast) < found.population
    x, y = blobs(20_000, seed=1)
    risk = (over_time.predictor(x).argmax(1) != y).double().mean()
    assert risk < over_time.value < 0.2


def test_each_bound_is_the_published_formula_at_its_share_of_delta(over_time):
    each_prior = 0.05 / 3 / 2 / 4 / (36 * 16)
    for row in over_time.rows:
        assert row.posterior_std in certificates.STDS
        assert row.prior_std in [row.posterior_std * widening for widening in certificates.WIDENINGS]
        for found in row.pac_bayes, row.single_draw:
            n, loss, nats, lam = row.n, found.train_upper, found.divergence, found.lam
            slow = loss + math.sqrt(2 * (nats + math.log(math.sqrt(n) / each_prior)) / (n - 1))
            fast = found.gamma * loss + (nats + math.log(48 / each_prior)) / (lam * n)
            assert (found.slow, found.fast) == pytest.approx((slow, fast), rel=1e-12)
            assert math.exp(lam) + math.exp(-lam * found.gamma) <= 2
            p, q = min(slow, fast), found.population
            binary_kl = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
            assert n * binary_kl == pytest.approx(math.log(3 * 2 * 2 * 36 / 0.05))


def test_the_shares_add_up_to_delta():
    book = certificates.StudyBudget(0.05, rows=7)
    stds, priors = len(certificates.STDS), len(certificates.STDS) * len(certificates.WIDENINGS)
    one_flavour = priors * (book.slow + len(certificates.LAMS) * book.fast) + stds * book.population
    assert 0.05 - 1e-12 < 7 * (book.monte_carlo + 2 * one_flavour) <= 0.05


def test_a_negative_density_gives_a_bound_in_the_unit_interval():
    budget, bounds = certificates.StudyBudget(0.05, rows=1), certificates.SINGLE_DRAW
    lam, gamma = rates.best_rates(budget, bounds, 100, 0.0, -500.0)
    found = budget.certify(bounds, n=100, train_loss=0.0, divergence=-500.0, stds=(1, 1), lam=lam, gamma=gamma)
    assert found.parts[1].value == 0 < found.value < 1


def test_a_saved_study_verifies_as_its_certificate(over_time, tmp_path):
    over_time.save(tmp_path / "study.json")
    assert catalog.load(tmp_path / "study.json") == over_time.certificate
    assert (over_time.certificate.value, over_time.certificate.predictor) == (over_time.value, over_time.predictor)


def test_the_learner_never_sees_the_unpicked_half(monkeypatch):
    seen, (x, y) = spy(monkeypatch), blobs(200)
    subsets.study(network(layers.Dropout()), (x, y), **QUICK)
    picked, unpicked = (half.indices for half in seen[0][2])
    assert sorted([*picked.tolist(), *unpicked.tolist()]) == list(range(200))
    x[unpicked], y[unpicked] = -x[unpicked], 0
    subsets.study(network(layers.Dropout()), (x, y), **QUICK)
    assert torch.equal(seen[0][0], seen[1][0])
    assert not torch.equal(seen[0][1], seen[1][1])


def test_the_prior_never_sees_the_coins(monkeypatch):
    seen, toss = spy(monkeypatch), Supersample.toss
    subsets.study(network(), blobs(200), **QUICK, prior_tosses=2)
    monkeypatch.setattr(Supersample, "toss", lambda self, s: toss(self, s / "again" if "coins" in s.path else s))
    subsets.study(network(), blobs(200), **QUICK, prior_tosses=2)
    assert not torch.equal(seen[0][0], seen[1][0])
    assert torch.equal(seen[0][1], seen[1][1])


def test_the_divergences_are_those_of_the_one_draw_and_the_stated_stds(monkeypatch):
    seen, draws = spy(monkeypatch), []
    density = measuring.upper_log_ratio
    monkeypatch.setattr(measuring, "upper_log_ratio", lambda q, p, w: draws.append(w) or density(q, p, w))
    (row,) = subsets.study(network(), blobs(400), **QUICK).rows
    ((trained, centre, (picked, _)),), (weights,) = seen, draws
    q = torch.distributions.Normal(trained.detach().double(), row.posterior_std)
    p = torch.distributions.Normal(centre.detach().double(), row.prior_std)
    w = parameters_to_vector(weights.values()).double()
    assert row.pac_bayes.divergence == pytest.approx(float(torch.distributions.kl_divergence(q, p).sum()), abs=1e-3)
    assert row.single_draw.divergence == pytest.approx(float((q.log_prob(w) - p.log_prob(w)).sum()), abs=1e-3)
    x, y = picked.load(torch.device("cpu"))
    errors = torch.func.functional_call(network(), weights, x).argmax(1) != y
    assert row.single_draw.train_loss == float(errors.double().mean())


def test_the_bounds_tell_true_labels_from_memorised_ones_and_the_vc_bound_does_not():
    options = QUICK | {"steps": 60, "batch_size": 300, "learning_rate": 0.2, "vc_dim": 200}
    found = subsets.study(network(features=200), blobs(600, features=200), random_labels=[0, 1], **options)
    true, random = found.rows
    assert max(true.train_loss, random.train_loss) < 0.05
    assert true.value < 0.3 < 0.5 < random.value
    assert min(true.vc, random.vc) > 1


def test_more_data_gives_a_smaller_bound():
    small, large = subsets.study(network(), blobs(2000), n=torch.tensor([1000, 50]), **QUICK).rows
    assert (small.n, large.n) == (50, 1000)
    assert large.value < small.value - 0.1


def test_each_label_is_randomised_by_its_own_coin():
    examples = read_examples("data", (torch.zeros(4000, 1), torch.zeros(4000).long()), torch.float32)
    changed = [int(with_random_labels(examples, 0.5, 4, Stream(seed)).y.count_nonzero()) for seed in range(3)]
    assert changed == pytest.approx([1500] * 3, abs=120)
    assert not examples.y.any()


def test_a_study_repeats_and_leaves_the_model_and_the_generator_alone():
    model = network(layers.Dropout(), layers.BatchNorm1d(16).eval())
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    first = subsets.study(model, blobs(101), **QUICK)
    with torch.no_grad():
        assert first == subsets.study(model, torch.utils.data.TensorDataset(*blobs(101)), **QUICK)
    assert torch.equal(state, torch.get_rng_state())
    assert all(torch.equal(before[name], value) for name, value in model.state_dict().items())


def test_a_bounded_loss_of_the_users_own():
    x, _ = blobs(1000)
    loss = lambda outputs, y: (outputs[:, 0] - y).square().clamp(max=1)  # noqa: E731
    (row,) = subsets.study(network(outputs=1), (x, x[:, 0] / 4), loss=loss, **QUICK).rows
    assert row.pac_bayes.test_loss < row.value < 0.5


def test_statistics_that_no_divergence_pays_for_are_refused():
    with pytest.raises(Refused, match="running_mean.*GroupNorm"):
        subsets.study(network(layers.BatchNorm1d(16)), blobs(100), **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 51}, "needs 102 examples"),
        ({"n": 1}, "n must be at least 2"),
        ({"steps": []}, "at least one value"),
        ({"steps": "10"}, "steps must be an integer"),
        ({"steps": range(1, 2000)}, "at most 1000 rows"),
        ({"random_labels": 50}, r"in \[0, 1\]"),
        ({"n": [10, 20], "random_labels": [0, 1]}, "only one of"),
        ({"delta": 1}, "delta"),
        ({"learning_rate": math.nan}, "learning_rate"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"random_labels": 0.5, "loss": torch.sub}, "0-1 loss"),
        ({"loss": lambda outputs, y: outputs[:, 0].abs() + 2}, r"loss in \[0, 1\]"),
        ({"loss": lambda outputs, y: (outputs.argmax(1) != y).float()}, "differentiable"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        subsets.study(network(), blobs(100), **QUICK | options)
