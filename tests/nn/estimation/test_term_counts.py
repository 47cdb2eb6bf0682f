"""An estimate draws few more terms than its slack needs, and stays valid."""

import pytest
import torch
from nn_models import linear
from scipy.stats import binomtest, chisquare
from torch.nn import Linear, Sequential

from genbounds.catalog.planning import MonteCarloLoss
from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.data.examples import read_examples
from genbounds.nn.estimation import risk, term_counts
from genbounds.nn.estimation.losses import zero_one
from genbounds.nn.estimation.tally import draw_terms
from genbounds.nn.estimation.term_counts import SlackGoal
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.sampling.sampler import Sampler

SIGN = [[-1.0, 0.0], [1.0, 0.0]]


def sorted_errors(n, errors):
    """Data on which SIGN is wrong on the last examples alone, so that a pass which stops early would miss them."""
    return torch.ones(n, 2), (torch.arange(n) < n - errors).long()


def slack_of(terms, mean, delta=0.01):
    return MonteCarloLoss(mean, terms).upper(delta) - mean


@pytest.fixture
def draws(monkeypatch):
    """The stream, the examples and the passes of each call for terms."""
    calls = []

    def recording(sampler, examples, loss, passes, stream, *rest, **options):
        calls.append((stream.path, examples.indices, passes))
        return draw_terms(sampler, examples, loss, passes, stream, *rest, **options)

    monkeypatch.setattr(risk, "draw_terms", recording)
    return calls


@pytest.mark.parametrize("mean", [0.0, 0.003, 0.5, 1.0])
def test_the_number_of_terms_is_the_least_that_will_do(mean):
    goal, pilot = SlackGoal(1000, 0.01, 0.002), MonteCarloLoss(mean, 10**12)
    terms = goal.terms(pilot)
    assert slack_of(terms, mean) <= 0.002
    assert mean == 1 or slack_of(int(0.99 * terms), mean) > 0.002
    assert goal.terms(pilot, unit=1000) == -(-terms // 1000) * 1000


@pytest.mark.parametrize(
    ("n", "terms", "expected"),
    [
        (30_000, 155_000, (5, 5000)),
        (30_000, 175_000, (6, 0)),
        (30_000, 10, (1, 0)),
        (30_000, 60_000, (2, 0)),
        (300, 1510, (6, 0)),
        (30_000, 3_000_001, (101, 0)),
    ],
)
def test_a_pass_is_left_incomplete_only_where_that_saves_much(n, terms, expected):
    assert SlackGoal(n, 0.01, 0.001).passes_and_rest(terms) == expected


@pytest.mark.parametrize(("errors", "most"), [(90, 250_000), (27_000, 175_000)])
def test_few_terms_are_wasted_at_a_low_risk_or_a_high_one(draws, errors, most):
    slack = slack_of(150_000, errors / 30_000)
    r = estimate_risk(Gaussian(linear(SIGN), 1e-3), sorted_errors(30_000, errors), slack=slack, seed=0)
    assert r.upper - r.mean <= slack
    counts = {path: len(rows) * passes for path, rows, passes in draws}
    assert len(counts) == len(draws)  # no stream is used twice
    assert sum(counts.values()) <= most
    assert r.terms == sum(count for path, count in counts.items() if not path.startswith("/pilot"))


def test_the_terms_outside_whole_passes_are_picked_with_replacement_and_keep_the_bound(monkeypatch, draws):
    monkeypatch.setattr(term_counts, "_LEAST_SAVING", 0)
    monkeypatch.setattr(risk, "_PILOT_TERMS", 200)
    q, data = Gaussian(linear(SIGN), 1e-3), sorted_errors(200, 100)
    results = [estimate_risk(q, data, delta=0.2, slack=slack_of(260, 0.5, 0.2), seed=seed) for seed in range(12)]
    picked = [rows for path, rows, _ in draws if path == "/rest"]
    assert len(picked) == 12
    for r, rows in zip(results, picked, strict=True):
        assert r.terms == 200 + len(rows)
        assert r.mean == pytest.approx((100 + int((rows >= 100).sum())) / r.terms)
        assert len(rows.unique()) < len(rows)
    assert chisquare((torch.cat(picked) // 20).bincount(minlength=10)).pvalue > 1e-3
    assert binomtest(sum(r.upper < 0.5 for r in results), 12, 0.2, alternative="greater").pvalue > 0.01


def test_a_certificate_and_a_frozen_front_keep_the_short_pilot_and_whole_passes(draws):
    data, slack = sorted_errors(10_000, 30), slack_of(50_000, 0.003)
    examples = read_examples("data", data, torch.float32)
    sampler = Sampler(Gaussian(linear(SIGN), 1e-3), examples, Stream(0))
    assert risk.estimate(sampler, examples, zero_one, 0.01, slack, Stream(0), None).terms % 10_000 == 0
    front = Linear(2, 2).requires_grad_(False)
    estimate_risk(Gaussian(Sequential(front, linear(SIGN)), 1e-3), data, slack=slack, seed=0)
    assert [path for path, *_ in draws] == ["/pilot", "/final"] * 2
