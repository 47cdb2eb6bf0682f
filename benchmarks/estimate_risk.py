"""Time `estimate_risk` against the usual method, one draw of the weights for each pass over the data.

    python benchmarks/estimate_risk.py [--only mlp] [--risk 0.003 0.9]

Both sides bound the 0-1 risk of `Gaussian(model, std=3e-4)` on 30,000 examples with the same δ, at the slack that
150,000 terms give. The usual method is charged for just those 150,000 passes, however many terms ours draws. It would
take days, so a pass is timed and scaled up. Our time is all of one call: checking the data, the probes, the pilot and
the final terms. Times are the process's own CPU time on one thread, the least of a few runs.

The risk is 0.003 by default, like the training error of a trained network. That is harder than a high one, as a pilot
that sees few errors says little about how many terms are needed. In the case `mlp-trained` the stds differ from weight
to weight, as after training, which takes a second product in each layer.
"""

import argparse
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

EXAMPLES, TERMS, DELTA, STD, MOST_PASS_COST = 30_000, 150_000, 0.01, 3e-4, 3


def mlp() -> Sequential:
    layers = [part for sizes in pairwise((784, 600, 600, 600, 10)) for part in (Linear(*sizes), ReLU())]
    return Sequential(Flatten(), *layers[:-1])


def cnn() -> Sequential:
    """Strides in place of pooling, which is slow on a CPU and would hide the cost of the draws."""
    convolutions = Conv2d(1, 16, 3, padding=1), ReLU(), Conv2d(16, 32, 3, 2), ReLU(), Conv2d(32, 32, 3, 2), ReLU()
    return Sequential(*convolutions, Flatten(), Linear(32 * 6 * 6, 128), ReLU(), Linear(128, 10))


def one_std(model: Module) -> nn.Gaussian:
    return nn.Gaussian(model, std=STD)


def std_for_each_weight(model: Module, std: float = STD) -> nn.Gaussian:
    """Equal stds would be found to be one number, which is quicker."""
    return nn.Gaussian(model, {name: std * (1 + 0.1 * torch.rand_like(w)) for name, w in model.named_parameters()})


# The network, its law, the target, and how often it is timed.
CASES = {
    "mlp": (mlp, one_std, 20_000, 2),
    "mlp-trained": (mlp, std_for_each_weight, 10_000, 1),
    "cnn": (cnn, one_std, 10_000, 1),
}


def seconds(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


@torch.no_grad()
def compare(name: str, risk: float) -> bool:
    build, law, target, repeats = CASES[name]
    model = build()
    model[-1].bias[0] += 1  # it then always says 0, so the labels fix the risk, and with it the slack
    q = law(model)
    x, y = torch.randn(EXAMPLES, 1, 28, 28), (torch.randperm(EXAMPLES) < risk * EXAMPLES).long()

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

    slack = catalog.get("chernoff_kl")(n=TERMS, delta=DELTA, test_loss=risk) - risk
    results = []
    ours = seconds(lambda: results.append(nn.estimate_risk(q, (x, y), DELTA, slack, seed=0)), repeats)
    ratio, reached = TERMS * plain / ours, results[0].upper - results[0].mean
    print(
        f"{name:11} at risk {results[0].mean:.4f}: {ours:.1f} s against {TERMS * plain / 3600:.0f} h, "
        f"{ratio:,.0f} times (target {target:,}); {results[0].terms:,} terms reach {reached / slack:.2f} of the slack; "
        f"a sampling pass costs {cost:.2f} plain ones (at most {MOST_PASS_COST})",
        flush=True,
    )
    return ratio >= target and reached <= slack and cost <= MOST_PASS_COST


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=CASES, help="time one case")
    parser.add_argument("--risk", type=float, nargs="+", default=[0.003], help="the shares of examples that are wrong")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    nn.estimate_risk(nn.Gaussian(Linear(1, 2), 1.0), (torch.ones(1, 1), torch.ones(1)), slack=0.5)  # derives the bound
    print(f"torch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}")
    names = [arguments.only] if arguments.only else CASES
    met = [compare(name, risk) for name in names for risk in arguments.risk]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
