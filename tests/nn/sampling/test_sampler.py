"""Each path against naive sampling, and the models that are refused."""

import pytest
import torch
import torch.nn.functional as F
from nn_models import Net, blobs, linear, mlp
from sampled_models import (
    BLOCKS,
    LOCAL,
    MODELS,
    pooled,
    sampler_for,
    tokens,
)
from scipy.stats import ks_2samp
from torch import nn as layers
from torch.nn import Linear

from genbounds.derive import Refused
from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.data.inputs import select_rows


def naive(q, example, draws):
    """Write each draw into a plain copy of the network: no part of the library's sampling is involved."""
    means = {name: mean.clone() for name, mean in q.mean.items()}
    weights, stds = q.mean, {name: log_std.exp() for name, log_std in q.log_std.items()}
    outputs = []
    for _ in range(draws):
        for name, mean in means.items():
            weights[name].copy_(mean + stds[name] * torch.randn_like(mean))
        outputs.append(q.model(example).flatten())
    return torch.stack(outputs)


@torch.no_grad()
def assert_same_law(q, shape, path):
    x = shape(12) if callable(shape) else torch.randn(12, *shape)
    example = select_rows(x, [0]) if callable(shape) else 1 + torch.rand(1, *shape)
    sampler = sampler_for(q, x)
    assert sampler.path == path, sampler.obstacle
    count = 600 if sampler.blocks else 4000
    ours = sampler(select_rows(example, [0] * count), torch.Generator().manual_seed(0)).flatten(1)
    reference = naive(q, example, 1000)
    for direction in torch.eye(ours.shape[1])[0], torch.ones(ours.shape[1]):
        assert ks_2samp(ours @ direction, reference @ direction).pvalue > 1e-4
    error = (ours.var(0) / len(ours) + reference.var(0) / len(reference)).sqrt()
    assert ((ours.mean(0) - reference.mean(0)).abs() < 4.5 * error).all()
    assert abs(torch.corrcoef(torch.stack([ours[:-1, 0], ours[1:, 0]]))[0, 1]) < 4.5 / count**0.5


@pytest.mark.parametrize("name", MODELS)
def test_outputs_have_the_law_of_naive_sampling(name):
    build, shape, path = MODELS[name]
    model = build()
    stds = {name: 0.1 + torch.rand_like(w) for name, w in model.named_parameters() if w.requires_grad}
    assert_same_law(Gaussian(model, stds), shape, path)


@pytest.mark.parametrize("shape", [(), (3,), (2, 1), (1, 3)])
def test_a_shared_std_is_broadcast(shape):
    assert_same_law(Gaussian(Linear(3, 2), {"weight": 0.2 + torch.rand(shape), "bias": torch.tensor(0.5)}), (3,), LOCAL)


def test_pooling_does_not_average_away_the_noise_of_a_kernel():
    """The margin is N(1, 2) for one draw of the kernel. A draw at each position would make the error about 0."""
    model = pooled(layers.Conv2d(1, 2, 1, bias=False))
    model.conv.weight.data = torch.tensor([1.0, 0.0]).reshape(2, 1, 1, 1)
    data = torch.ones(10, 1, 6, 6), torch.zeros(10, dtype=torch.long)
    assert estimate_risk(Gaussian(model, 1.0), data, slack=0.01, seed=0).mean == pytest.approx(0.23975, abs=0.01)


def counting(m, x):
    m.calls += 1
    return m.a(x)


def refused(run, message, shape=(3,), **parts):
    return pytest.param(Net(run, **(parts or {"a": Linear(3, 3)})), shape, message, id=message)


@pytest.mark.parametrize(
    ("model", "shape", "message"),
    [
        refused(lambda m, x: m.a(x)[0][:, -1], "on the rest", (4, 3), a=layers.GRU(3, 2)),  # it runs along the batch
        refused(lambda m, x: m.a(x - 1e-9 * x.mean(0)), "depends on the rest of its batch"),
        refused(lambda m, x: m.a(x / x.max().clamp_min(50)), "statistics taken over the batch"),
        refused(lambda m, x: m.a(x) * (1 + (len(x) > 100)), "rest of its batch"),
        refused(lambda m, x: F.dropout(m.a(x)), "dropout that stays on"),
        refused(lambda m, x: m.a(x), "track_running_stats", a=layers.BatchNorm1d(3, track_running_stats=False)),
        refused(counting, "changes calls", a=Linear(3, 3), calls=0),
        refused(lambda m, x: m.b[0](m.a(x)), "has not registered", a=Linear(3, 3), b=[Linear(3, 3)]),
    ],
)
def test_what_cannot_be_sampled_exactly_is_refused(model, shape, message):
    with pytest.raises(Refused, match=message):
        sampler_for(Gaussian(model, 1e-6), torch.randn(20, *shape))


def test_weights_reached_through_the_original_model_are_refused():
    model = mlp()
    model.register_forward_hook(lambda module, x, output: output + model[2].bias)
    with pytest.raises(Refused, match="captured the original model"):
        sampler_for(Gaussian(model, 0.1), blobs(20)[0])


def test_a_mean_that_a_draw_would_not_replace_is_refused():
    model = Net(lambda m, x: m.a(x) @ m.aliases[0], a=Linear(2, 2))
    model.aliases = [model.a.weight]
    with pytest.raises(Refused, match="plain list"):
        sampler_for(Gaussian(model, 0.1), blobs(20)[0])


def test_examples_that_meet_only_through_weights_at_zero_are_refused():
    model = Net(lambda m, x: x + m.a((x.nan_to_num() > 0).float().mean(0)), a=linear(torch.zeros(2, 2)))
    with pytest.raises(Refused, match="rest of its batch"):
        sampler_for(Gaussian(model, 0.1), blobs(20)[0])


def test_a_limit_on_the_norm_of_an_embedding_holds_for_the_draws():
    table = layers.Embedding.from_pretrained(torch.zeros(3, 2), freeze=False, max_norm=1.0)
    outputs = sampler_for(Gaussian(table, 5.0), tokens(20))(tokens(20), torch.Generator())
    assert 0.99 < outputs.norm(dim=2).max() < 1.01


def test_the_probes_leave_the_means_as_they_were():
    q = Gaussian(layers.Embedding.from_pretrained(torch.full((3, 2), 5.0), freeze=False, max_norm=1.0), 0.1)
    assert torch.equal(sampler_for(q, tokens(20)).q.mean["weight"], q.mean["weight"])


def test_a_model_that_writes_to_a_stochastic_weight_is_refused():
    model = Net(lambda m, x: x @ m.a.weight.data.clamp_(-1, 1).T, a=linear([[3, 0], [0, 3]]))
    with pytest.raises(Refused, match=r"changes its weight a\.weight"):
        sampler_for(Gaussian(model, 0.1), blobs(20)[0])


def test_a_branch_that_only_a_full_batch_takes_falls_back():
    def run(m, x):
        outputs, is_rare = m.a(x), x[:, 0] > 100
        if is_rare.any():
            outputs[is_rare] = m.b(x[is_rare])
        return outputs

    x = torch.randn(200, 2)
    x[7] = 1000
    assert sampler_for(Gaussian(Net(run, a=Linear(2, 2), b=Linear(2, 2)), 0.1), x).path == BLOCKS


def test_a_second_use_that_the_probes_did_not_see_is_refused():
    model = Net(lambda m, x: m.a(m.a(x)) if (x > 100).any() else m.a(x), a=Linear(2, 2))
    sampler = sampler_for(Gaussian(model, 0.1), blobs(20)[0])
    with pytest.raises(Refused, match="control flow"):
        sampler(torch.full((4, 2), 1000.0), torch.Generator())


def test_frozen_layers_may_be_of_any_kind():
    parts = {"table": layers.Embedding(7, 3), "gru": layers.GRU(3, 3, batch_first=True)}
    frozen_parts = {name: part.requires_grad_(False) for name, part in parts.items()}
    model = Net(lambda m, x: m.head(m.gru(m.table(x))[0][:, -1]), head=Linear(3, 2), **frozen_parts)
    assert sampler_for(Gaussian(model, 0.1), torch.randint(7, (20, 4))).path == LOCAL
