"""Each path against naive sampling, and the models that are refused."""

import pytest
import torch
import torch.nn.functional as F
from nn_models import Net, blobs, linear, mlp
from scipy.stats import ks_2samp
from torch import nn as layers
from torch.nn import Linear, Sequential

from genbounds.derive import Refused
from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.data.examples import read_examples
from genbounds.nn.data.inputs import count_rows, select_rows
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.sampling.sampler import Sampler

LOCAL, EXPLICIT, BLOCKS = "local reparameterisation", "per-example weights", "one draw for each block"
MIXED = f"{EXPLICIT} and {LOCAL}"


def sampler_for(q, x):
    return Sampler(q, read_examples("data", (x, torch.zeros(count_rows(x))), torch.float32), Stream(0))


def tied():
    model = Sequential(Linear(3, 3), layers.Tanh(), Linear(3, 3))
    model[2].weight = model[0].weight
    return model


def shared_bias():
    model = Net(lambda m, x: m.a(x) - m.b(x / 10), a=Linear(3, 2), b=Linear(3, 2))
    model.b.bias = model.a.bias
    return model


def frozen(model, name):
    model.get_parameter(name).requires_grad_(False)
    return model


def pooled(convolution):
    return Net(lambda m, x: m.conv(x).flatten(2).mean(2), conv=convolution)


def batch_norm():
    norm = layers.BatchNorm1d(2)
    norm.running_mean += 0.5
    return pooled(norm)


def registered_twice():
    layer = Linear(3, 3)
    return Sequential(layer, layers.Tanh(), layer)


def residual():
    block = Sequential(layers.Conv2d(2, 2, 3, padding=1, bias=False), layers.BatchNorm2d(2), layers.ReLU(inplace=True))

    def run(m, x):
        y = m.block(x)
        y += x
        return m.a(y.mean((2, 3)))

    return Net(run, block=block, a=Linear(2, 2))


def encoder_layer(**options):
    return layers.TransformerEncoderLayer(4, 2, 6, **{"batch_first": True} | options)


def vision_transformer():
    def run(m, x):
        tokens = torch.cat([m.start.expand(len(x), -1, -1), m.patches(x).flatten(2).transpose(1, 2)], dim=1)
        tokens += m.positions[:, : tokens.shape[1]]
        return m.a(m.block(tokens)[:, 0] * m.gain)

    shapes = {"start": (1, 1, 4), "positions": (1, 9, 4), "gain": (4,)}
    weights = {name: layers.Parameter(torch.randn(shape)) for name, shape in shapes.items()}
    return Net(run, patches=layers.Conv2d(1, 4, 2, 2), block=encoder_layer(norm_first=True), a=Linear(4, 2), **weights)


def language_model():
    """Positions are looked up without a batch axis, and the output layer is tied to the table."""

    def run(m, x):
        mask = layers.Transformer.generate_square_subsequent_mask(x.shape[1])
        return m.a(m.block(m.table(x) + m.positions(torch.arange(x.shape[1])), mask, is_causal=True)[:, -1])

    model = Net(run, table=layers.Embedding(3, 4), positions=layers.Embedding(5, 4), block=encoder_layer())
    model.a = Linear(4, 3)
    model.a.weight = model.table.weight
    return model


def padded_encoder():
    """The mean takes in the padded positions, where torch's path for nested tensors would give zeros."""
    return Net(
        lambda m, x: m.encoder(m.table(x["tokens"]), src_key_padding_mask=x["padding"]).mean(1),
        table=layers.Embedding(3, 4),
        encoder=layers.TransformerEncoder(encoder_layer(), 1),
    )


def tokens(n):
    return torch.randint(3, (n, 5))


def padded_tokens(n):
    return {"tokens": tokens(n), "padding": torch.arange(5) >= torch.randint(2, 5, (n, 1))}


def one_layer(run, layer=None):
    return lambda: Net(run, a=layer() if layer else Linear(3, 3))


def recurrent(kind):
    return one_layer(lambda m, x: m.a(x)[0][:, -1], lambda: kind(3, 2, batch_first=True))


MODELS = {
    "mlp": (lambda: Sequential(Linear(3, 5), layers.ReLU(), layers.Dropout(), Linear(5, 2)), (3,), LOCAL),
    "bare linear": (lambda: Linear(3, 2, bias=False), (3,), LOCAL),
    "frozen bias": (lambda: frozen(Linear(3, 2), "bias"), (3,), LOCAL),
    "frozen weight": (lambda: frozen(Linear(3, 2), "weight"), (3,), EXPLICIT),
    "reads metadata": (
        lambda: Net(lambda m, x: m.a(x.to(m.a.weight.dtype)) / len(m.a.weight), a=Linear(3, 2)),
        (3,),
        LOCAL,
    ),
    "tied": (tied, (3,), EXPLICIT),
    "shared bias": (shared_bias, (3,), MIXED),
    "reused": (lambda: Net(lambda m, x: m.a(x) - m.a(0.9 * x), a=Linear(3, 2)), (3,), EXPLICIT),
    "tokens": (lambda: Net(lambda m, x: m.a(x).mean(1), a=Linear(3, 2)), (5, 3), EXPLICIT),
    "conv1d": (lambda: pooled(layers.Conv1d(4, 2, 3, padding="same", dilation=2, groups=2)), (4, 9), EXPLICIT),
    "conv2d": (lambda: pooled(layers.Conv2d(1, 2, 3, 2, 1, padding_mode="reflect")), (1, 6, 6), EXPLICIT),
    "conv3d": (lambda: pooled(layers.Conv3d(1, 2, 2, bias=False)), (1, 3, 3, 3), EXPLICIT),
    "batch norm": (batch_norm, (2, 4), EXPLICIT),
    "group norm": (lambda: pooled(layers.GroupNorm(1, 2)), (2, 4), EXPLICIT),
    "instance norm": (lambda: Sequential(layers.InstanceNorm1d(2, affine=True), layers.Flatten()), (2, 4), EXPLICIT),
    "layer norm": (lambda: Net(lambda m, x: m.a(x).mean(1), a=layers.LayerNorm((2, 3))), (4, 2, 3), EXPLICIT),
    "rms norm": (lambda: Net(lambda m, x: m.a(x).mean(1), a=layers.RMSNorm(3)), (4, 3), EXPLICIT),
    "squeezed cnn": (
        lambda: Net(lambda m, x: m.a(m.conv(x).mean((2, 3)).squeeze()), conv=layers.Conv2d(1, 3, 2), a=Linear(3, 2)),
        (1, 4, 4),
        MIXED,
    ),
    "registered twice": (registered_twice, (3,), EXPLICIT),
    "residual": (residual, (2, 4, 4), MIXED),
    "transposed convolution": (lambda: pooled(layers.ConvTranspose1d(2, 2, 3, 2)), (2, 4), EXPLICIT),
    "weight norm": (lambda: layers.utils.parametrizations.weight_norm(Linear(3, 2)), (3,), EXPLICIT),
    "matmul": (one_layer(lambda m, x: x @ m.a.weight.T + m.a.bias), (3,), EXPLICIT),
    "idle cast": (one_layer(lambda m, x: F.linear(x, m.a.weight.to(x.dtype)) - m.a(x / 2)), (3,), EXPLICIT),
    "weight as input": (one_layer(lambda m, x: F.linear(m.a.weight, x).T), (3,), EXPLICIT),
    "sequence first": (one_layer(lambda m, x: m.a(x.transpose(0, 1)).mean(0)), (3, 3), EXPLICIT),
    "merged with tokens": (one_layer(lambda m, x: m.a(x.flatten(0, 1)).view(len(x), 2, 3).sum(1)), (2, 3), EXPLICIT),
    "repeated tokens": (one_layer(lambda m, x: m.a(x).sum(1), lambda: layers.Embedding(3, 2)), tokens, EXPLICIT),
    "tokens first": (one_layer(lambda m, x: m.a(x.T).sum(0), lambda: layers.Embedding(3, 2)), tokens, EXPLICIT),
    "table used twice": (
        one_layer(lambda m, x: (m.a(x) - 0.9 * m.a(x.flip(1))).sum(1), lambda: layers.Embedding(3, 2)),
        tokens,
        EXPLICIT,
    ),
    "attention": (
        one_layer(lambda m, x: m.a(x, x, x)[0].mean(1), lambda: layers.MultiheadAttention(4, 2, batch_first=True)),
        (5, 4),
        EXPLICIT,
    ),
    "cross attention": (
        one_layer(
            lambda m, x: m.a(*(x[..., :size].transpose(0, 1) for size in (4, 3, 2)), need_weights=False)[0].mean(0),
            lambda: layers.MultiheadAttention(4, 2, kdim=3, vdim=2, add_bias_kv=True),
        ),
        (3, 4),
        EXPLICIT,
    ),
    "encoder, sequence first": (
        one_layer(lambda m, x: m.a(x.transpose(0, 1)).mean(0), lambda: encoder_layer(batch_first=False)),
        (3, 4),
        EXPLICIT,
    ),
    "vision transformer": (vision_transformer, (1, 4, 4), MIXED),
    "language model": (language_model, tokens, EXPLICIT),
    "padded encoder on a dict": (padded_encoder, padded_tokens, EXPLICIT),
    "lstm": (recurrent(layers.LSTM), (4, 3), BLOCKS),
    "gru": (recurrent(layers.GRU), (4, 3), BLOCKS),
    "rows out of order": (one_layer(lambda m, x: m.a(x.flip(0)).flip(0)), (3,), BLOCKS),
    "merged behind tokens": (
        one_layer(lambda m, x: m.a(x.transpose(0, 1).flatten(0, 1)).view(2, len(x), 3).sum(0)),
        (2, 3),
        BLOCKS,
    ),
    "reads a number": (one_layer(lambda m, x: x * m.a.bias[0].item()), (3,), BLOCKS),
    "loops over examples": (one_layer(lambda m, x: torch.stack([m.a(row) for row in x])), (3,), BLOCKS),
}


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
