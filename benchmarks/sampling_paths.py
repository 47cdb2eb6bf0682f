"""The sampling path that each architecture takes, and what it costs.

    python benchmarks/sampling_paths.py

Every parameter is stochastic. The cost is the CPU time of a sampling pass over that of a plain forward pass, on one
thread. A pass of the fallback gives one term for each block of 32 examples, and of any other path one for each example.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from backbone import Block
from estimate_risk import cnn, mlp, seconds, std_for_each_weight
from torch import nn as layers
from torch.nn import Linear, Module, ModuleDict, Sequential

from genbounds.nn.data.examples import read_examples
from genbounds.nn.estimation.losses import zero_one
from genbounds.nn.estimation.risk import block_size, mean_loss
from genbounds.nn.estimation.tally import draw_terms
from genbounds.nn.runtime.randomness import CPU, Stream
from genbounds.nn.sampling.sampler import Sampler

EXAMPLES, TOKENS, WIDTH, VOCABULARY = 1024, 64, 64, 10_000


class Net(ModuleDict):
    """Its parts, `run` on them, and a linear head."""

    def __init__(self, run: Callable[..., torch.Tensor], **parts: Module) -> None:
        super().__init__({**parts, "head": Linear(WIDTH, 10)})
        self.run = run

    def forward(self, x: Any) -> torch.Tensor:
        return self.head(self.run(self, x))


def residual() -> Module:
    stem = layers.Conv2d(1, 16, 3, padding=1, bias=False), layers.BatchNorm2d(16), layers.ReLU()
    blocks = Block(16, 16, 1), Block(16, 32, 2), Block(32, WIDTH, 2)
    return Net(lambda m, x: m.body(x).mean((2, 3)), body=Sequential(*stem, *blocks))


def tied() -> Module:
    layer = Linear(WIDTH, WIDTH)
    return Net(lambda m, x: m.body(x), body=Sequential(layer, layers.ReLU(), layer))


def transformer() -> Module:
    block = layers.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True)
    return Net(
        lambda m, x: m.encoder(m.table(x["tokens"]), src_key_padding_mask=x["padding"])[:, 0],
        table=layers.Embedding(VOCABULARY, WIDTH),
        encoder=layers.TransformerEncoder(block, 2, enable_nested_tensor=False),
    )


def cases() -> dict[str, tuple[Module, Any]]:
    images, sequences = torch.randn(EXAMPLES, 1, 28, 28), torch.randn(EXAMPLES, TOKENS, WIDTH)
    tokens = torch.randint(VOCABULARY, (EXAMPLES, TOKENS))
    padding = torch.arange(TOKENS) >= torch.randint(8, TOKENS, (EXAMPLES, 1))
    attention = layers.MultiheadAttention(WIDTH, 4, batch_first=True)
    return {
        "bare Linear": (Linear(784, 10), images.flatten(1)),
        "MLP": (mlp(), images),
        "CNN": (cnn(), images),
        "residual, BatchNorm": (residual(), images),
        "layer used twice": (tied(), sequences[:, 0]),
        "embedding, LayerNorm": (
            Net(lambda m, x: m.b(m.a(x)).mean(1), a=layers.Embedding(VOCABULARY, WIDTH), b=layers.LayerNorm(WIDTH)),
            tokens,
        ),
        "attention": (Net(lambda m, x: m.a(x, x, x)[0].mean(1), a=attention), sequences),
        "transformer on a dict": (transformer(), {"tokens": tokens, "padding": padding}),
        "LSTM": (Net(lambda m, x: m.a(x)[0][:, -1], a=layers.LSTM(WIDTH, WIDTH, batch_first=True)), sequences),
        "GRU": (Net(lambda m, x: m.a(x)[0][:, -1], a=layers.GRU(WIDTH, WIDTH, batch_first=True)), sequences),
    }


@torch.no_grad()
def report(name: str, model: Module, x: Any) -> bool:
    examples = read_examples("data", (x, torch.randint(10, (EXAMPLES,))), torch.float32)
    q = std_for_each_weight(model, 0.001)
    sampler = Sampler(q, examples, Stream(0))
    block = block_size(EXAMPLES) if sampler.blocks else 1
    plain = min(seconds(lambda size=size: mean_loss(q.model, examples, zero_one, size, CPU), 2) for size in (32, 256))
    ours = seconds(lambda: draw_terms(sampler, examples, zero_one, 1, Stream(0), block=block), 3)
    weights = sum(mean.numel() for mean in q.mean.values())
    print(f"{name:22} {weights:>9,} weights  {ours / plain:5.1f} plain passes  {sampler.path}", flush=True)
    return sampler.blocks == (name in ("LSTM", "GRU"))


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    as_expected = [report(name, *case) for name, case in cases().items()]
    return 0 if all(as_expected) else 1


if __name__ == "__main__":
    sys.exit(main())
