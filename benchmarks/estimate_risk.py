"""Time `estimate_risk` against the usual method, one draw of the weights for each pass over the data.

    python benchmarks/estimate_risk.py

Both sides bound the 0-1 risk on 30,000 examples with the same δ, at the slack that 150,000 terms give. The usual method
would take days, so a few of its passes are timed and scaled up. Our time is all of one call: checking the data, the
probes, the pilot and the final passes. Times are the process's own CPU time on one thread, the least of a few runs.
"""

import sys
import time
from collections.abc import Callable
from itertools import pairwise

import torch
from torch.nn import Conv2d, Flatten, Linear, Module, ReLU, Sequential

from genbounds import catalog, nn
from genbounds.nn.data.examples import read_examples
from genbounds.nn.estimation.losses import zero_one
from genbounds.nn.estimation.risk import sampled_loss
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.sampling.sampler import Sampler

EXAMPLES, TERMS, DELTA, STD, MOST_PASS_COST = 30_000, 150_000, 0.01, 0.0005, 3


def mlp() -> Module:
    layers = [part for sizes in pairwise((784, 600, 600, 600, 10)) for part in (Linear(*sizes), ReLU())]
    return Sequential(Flatten(), *layers[:-1])


def cnn() -> Module:
    """Strides in place of pooling, which is slow on a CPU and would hide the cost of the draws."""
    convolutions = Conv2d(1, 16, 3, padding=1), ReLU(), Conv2d(16, 32, 3, 2), ReLU(), Conv2d(32, 32, 3, 2), ReLU()
    return Sequential(*convolutions, Flatten(), Linear(32 * 6 * 6, 128), ReLU(), Linear(128, 10))


def per_unit(model: Module) -> dict[str, torch.Tensor]:
    return {name: torch.full((len(w), *[1] * (w.ndim - 1)), STD) for name, w in model.named_parameters()}


def seconds(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


@torch.no_grad()
def compare(name: str, q: nn.Gaussian, target: int, repeats: int) -> bool:
    x, y = torch.randn(EXAMPLES, 1, 28, 28), torch.randint(10, (EXAMPLES,))

    def one_draw_pass(batch_size: int, count: int = EXAMPLES) -> None:
        weights = q.sample()
        for xs, ys in zip(x[:count].split(batch_size), y[:count].split(batch_size), strict=True):
            (torch.func.functional_call(q.model, weights, (xs,)).argmax(dim=1) != ys).sum()

    # The usual method gets the batch size that suits it best.
    batch_size = min((32, 128, 1024), key=lambda size: seconds(lambda: one_draw_pass(size, 2048), 2))
    plain = seconds(lambda: one_draw_pass(batch_size), repeats)

    examples = read_examples("data", (x, y), torch.float32)
    sampler = Sampler(q, examples, Stream(0))
    cost = seconds(lambda: sampled_loss(sampler, examples, zero_one, 1, Stream(0)), repeats) / plain

    # The labels are random, so the risk is 0.9. The margin is for the pilot, which plans for its worst case;
    # the number of terms that result is printed.
    slack = 1.12 * (catalog.get("chernoff_kl")(n=TERMS, delta=DELTA, test_loss=0.9) - 0.9)
    results = []
    ours = seconds(lambda: results.append(nn.estimate_risk(q, (x, y), DELTA, slack, seed=0)), repeats)
    terms = results[0].terms
    ratio = terms * plain / ours
    print(
        f"{name:22} {terms:,} terms in {ours:6.1f} s against {terms * plain / 3600:5.0f} h: {ratio:6,.0f} times "
        f"(target {target:,}); a sampling pass costs {cost:.2f} plain ones (at most {MOST_PASS_COST})",
        flush=True,
    )
    return ratio >= target and cost <= MOST_PASS_COST


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    nn.estimate_risk(nn.Gaussian(Linear(1, 2), 1.0), (torch.ones(1, 1), torch.ones(1)), slack=0.5)  # derives the bound
    print(f"torch {torch.__version__}")
    met = [
        compare("MLP, a std per unit", nn.Gaussian(mlp(), per_unit(mlp())), 20_000, repeats=2),
        compare("MLP, a std per weight", nn.Gaussian(mlp(), STD), 10_000, repeats=2),
        compare("CNN, a std per weight", nn.Gaussian(cnn(), STD), 10_000, repeats=1),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
