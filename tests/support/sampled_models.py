"""Models of many architectures, each with its inputs and the sampling path that it must take."""

import torch
import torch.nn.functional as F
from nn_models import Net
from torch import nn as layers
from torch.nn import Linear, Sequential

from genbounds.nn.data.examples import read_examples
from genbounds.nn.data.inputs import count_rows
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
