import copy
import math

import pytest
import torch
from nn_models import Net, blobs, exact_risk, linear, mlp
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import binomtest
from torch.nn import BatchNorm1d, Dropout, Linear, ReLU, Sequential

from genbounds.catalog.planning.monte_carlo import Estimate
from genbounds.derive import Refused
from genbounds.nn import Gaussian, estimate_risk, losses
from genbounds.nn.estimation import risk
from genbounds.nn.estimation.tally import TermSummary, draw_terms, passes_in_cycle
from genbounds.nn.runtime.randomness import Stream

SIGN = [[-1.0, 0.0], [1.0, 0.0]]  # class 1 where the first input is positive


def in_blocks(weight):
    """The same function as `linear`, with the rows in an order that rules out a draw for each."""
    return Net(lambda m, x: m.a(x.flip(0)).flip(0), a=linear(weight))


def test_the_estimate_is_the_chernoff_bound_on_whole_passes():
    x, y = blobs(301)
    r = estimate_risk(Gaussian(linear(SIGN), 0.7), (x, y), delta=0.01, slack=0.004, seed=0)
    assert r.terms % 301 == 0
    assert r.mean == pytest.approx(exact_risk(x, y, 0.7), abs=0.004)
    assert 0.003 < r.upper - r.mean <= 0.004

    def excess(q):
        return rel_entr(r.mean, q) + rel_entr(1 - r.mean, 1 - q) - math.log(1 / 0.01) / r.terms

    assert r.upper == pytest.approx(brentq(excess, r.mean, 0.99), rel=1e-7)


def test_the_upper_bound_covers_the_exact_risk():
    x, y = blobs(50)
    q, truth = Gaussian(linear(SIGN), 1.0), exact_risk(x, y, 1.0)
    estimates = [estimate_risk(q, (x, y), delta=0.2, slack=0.05, seed=seed) for seed in range(60)]

    def rejected(values):
        return binomtest(sum(value < truth for value in values), 60, 0.2, alternative="greater").pvalue < 0.001

    assert not rejected(r.upper for r in estimates)
    assert rejected(r.mean for r in estimates)


@pytest.mark.parametrize("build", [linear, in_blocks])
def test_the_pilot_is_discarded_and_its_draws_are_not_reused(monkeypatch, build):
    calls = []

    def recording(sampler, examples, loss, passes, stream, stage=None, **options):
        calls.append(stream.generator().initial_seed())
        return TermSummary(1000, 0.0 if stream.path.startswith("/pilot") else 0.25, 0.01)

    monkeypatch.setattr(risk, "draw_terms", recording)
    assert estimate_risk(Gaussian(build(SIGN), 0.1), blobs(10), seed=0).mean == 0.25
    assert len(set(calls)) == len(calls) >= 2  # a pilot that sees no error grows


def test_the_fallback_reaches_the_slack_with_few_draws():
    x, y = blobs(320)
    r = estimate_risk(Gaussian(in_blocks(SIGN), 0.4), (x, y), delta=0.01, slack=0.01, seed=0)
    assert r.path == "one draw for each block"
    assert r.mean == pytest.approx(exact_risk(x, y, 0.4), abs=0.008)
    assert 0.005 < r.upper - r.mean <= 0.011
    assert Estimate(r.mean, r.terms).upper(0.01) - r.mean > 0.025  # as coins, the same terms would say far less


@pytest.mark.parametrize("n", [1, 7, 96, 251, 1031])
def test_blocks_are_equal_and_weigh_every_example_equally(n):
    seen = []

    def noting(outputs, labels):
        seen.append(labels)
        return labels / n

    examples = risk.read_examples("data", (torch.ones(n, 2), torch.arange(n)), torch.float32)
    sampler = risk.Sampler(Gaussian(in_blocks(SIGN), 1.0), examples, Stream(0))
    block = risk.block_size(n)
    passes = 2 * passes_in_cycle(n, block)
    terms = draw_terms(sampler, examples, noting, passes, Stream(1), block=block, centre=0.25)
    assert {len(labels) for labels in seen} == {block}
    assert torch.cat(seen).bincount().tolist() == [passes] * n
    assert terms.count == len(seen)
    assert terms.spread == pytest.approx(((torch.stack(seen).double().mean(1) / n - 0.25) ** 2).mean().item())


def test_passes_that_reuse_the_first_layers_moments_draw_the_same_terms(monkeypatch):
    examples = risk.read_examples("data", blobs(1100), torch.float32)
    sampler = risk.Sampler(
        Gaussian(Sequential(Linear(2, 2), ReLU(inplace=True), Linear(2, 2)), 1.0), examples, Stream(0)
    )
    with_memo = draw_terms(sampler, examples, lambda out, y: out[:, 0].sigmoid(), 3, Stream(1))
    per_example = sampler.per_example
    monkeypatch.setattr(sampler, "per_example", lambda x, generator, memo: per_example(x, generator))
    assert with_memo == draw_terms(sampler, examples, lambda out, y: out[:, 0].sigmoid(), 3, Stream(1))


def test_a_block_counts_as_one_term():
    """All examples are the same, so a block is right or wrong as a whole, and its size is worth nothing."""
    x, y = torch.ones(64, 2), torch.ones(64)
    q, truth = Gaussian(in_blocks(SIGN), 2.0), exact_risk(x, y, 2.0)
    estimates = [estimate_risk(q, (x, y), delta=0.02, slack=0.25, seed=seed) for seed in range(30)]

    def rejected(values):
        return binomtest(sum(value < truth for value in values), 30, 0.02, alternative="greater").pvalue < 0.001

    assert not rejected(r.upper for r in estimates)
    assert rejected(Estimate(r.mean, 32 * r.terms).upper(0.02) for r in estimates)


def test_an_uneven_last_batch_is_weighted_by_its_examples():
    x, y = torch.ones(251, 2), (torch.arange(251) >= 125).long()
    examples = risk.read_examples("data", (x, y), torch.float32)
    assert risk.mean_loss(linear(SIGN), examples, losses.top_k(1), 250, x.device) == 125 / 251
    assert estimate_risk(Gaussian(linear(SIGN), 1e-6), (x, y), slack=0.02, seed=0).mean == 125 / 251


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda m, x: -m.a(x), id="always wrong"),
        pytest.param(lambda m, x: m.a(x) * 0, id="tie"),
        pytest.param(lambda m, x: m.a(x) * math.nan, id="nan"),
        pytest.param(lambda m, x: m.a(x) * math.inf, id="infinite"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not finite")
def test_the_worst_outputs_give_exactly_one(run):
    r = estimate_risk(Gaussian(Net(run, a=linear(SIGN)), 1e-6), (torch.ones(9, 2), torch.ones(9)), seed=0)
    assert r.mean == r.upper == 1


def test_it_runs_in_eval_mode_and_leaves_everything_as_it_was():
    q = Gaussian(Sequential(linear(SIGN), BatchNorm1d(2), Dropout(0.9)), 1e-6)
    q.model.train()
    x, y = blobs(200)
    state, generator = copy.deepcopy(q.state_dict()), torch.get_rng_state()
    with torch.autocast("cpu", torch.bfloat16):
        assert estimate_risk(q, (x, y), slack=0.02, seed=0).mean == pytest.approx(exact_risk(x, y, 1e-6))
    assert q.model.training
    assert all(torch.equal(state[name], tensor) for name, tensor in q.state_dict().items())
    assert torch.equal(generator, torch.get_rng_state())


def test_a_seed_repeats_the_draws_and_no_seed_does_not():
    q, data = Gaussian(Linear(2, 1), 1.0), blobs(20)

    def mean(seed):
        return estimate_risk(q, data, slack=0.1, seed=seed, loss=lambda out, y: out[:, 0].sigmoid()).mean

    assert mean(1) == mean(1)
    assert len({mean(1), mean(2), mean(None), mean(None)}) == 4


def test_a_bounded_regression_loss():
    """The error is N(0, 0.1²), so its square has mean 0.01."""
    data = torch.ones(100, 1), torch.full((100,), 2.5)
    q = Gaussian(linear([[2.5]]), 0.1)
    r = estimate_risk(q, data, slack=0.002, seed=0, loss=lambda out, y: (out[:, 0] - y).square().clamp(max=1))
    assert r.mean == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (torch.nn.CrossEntropyLoss(reduction="none"), Refused, r"loss in \[0, 1\]"),
        (lambda out, y: -1e-3 * (out[:, 0] > 3.5), Refused, r"loss in \[0, 1\]"),
        (lambda out, y: out[:, 0] * math.nan, Refused, r"loss in \[0, 1\]"),
        (lambda out, y: out[:, 0].softmax(0), Refused, "rest of its batch"),
        (torch.nn.CrossEntropyLoss(), ValueError, "one value an example"),
        ("zero_one", TypeError, "loss must be a function"),
    ],
)
def test_a_loss_is_checked(loss, error, message):
    with pytest.raises(error, match=message):
        estimate_risk(Gaussian(linear(SIGN), 0.5), blobs(500), slack=0.01, seed=0, loss=loss)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"delta": 1}, ValueError, r"delta must be in \(0, 1\), got 1"),
        ({"delta": math.nan}, ValueError, "delta"),
        ({"slack": 0}, ValueError, "slack"),
        ({"slack": 1e-9}, ValueError, "needs more than"),
        ({"seed": -1}, ValueError, "seed"),
        ({"seed": 0.5}, TypeError, "seed"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        estimate_risk(Gaussian(mlp(), 0.1), blobs(10), **arguments)


@pytest.mark.gpu
def test_the_estimate_on_a_gpu():
    x, y = blobs(301)
    r = estimate_risk(Gaussian(linear(SIGN), 0.7).cuda(), (x, y), slack=0.002, seed=0)
    assert r.mean == pytest.approx(exact_risk(x, y, 0.7), abs=0.004)
