"""From a trained network and the prior's centre to one row of bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.certificates import PAC_BAYES, SINGLE_DRAW, StudyBudget, TailBounds
from ..data.examples import Examples
from ..estimation.losses import LossFunction
from ..estimation.risk import estimate, mean_loss, round_up
from ..laws.divergence import kl, upper_log_ratio
from ..laws.gaussian import Gaussian, private_copy, rounded_draw
from ..pipeline.predictor import Predictor
from ..runtime.devices import evaluating
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from .rates import best_rates
from .rows import Outcome
from .scales import choose_stds, isotropic

_BATCH_SIZE = 256


@dataclass(frozen=True)
class MeasuredRow:
    posterior_std: float
    prior_std: float
    train_loss: float
    test_loss: float
    pac_bayes: Outcome
    single_draw: Outcome
    predictor: Callable[[Any], Tensor]  # of the flavour with the smaller bound


def measure(
    trained: Module,
    centre: Module,
    halves: tuple[Examples, Examples],
    loss: LossFunction,
    budget: StudyBudget,
    slack: float,
    stream: Stream,
) -> MeasuredRow:
    """The unpicked half gives the test losses and nothing else."""
    picked, unpicked = halves
    std, prior_std = choose_stds(trained, centre, picked, loss, budget, stream / "stds")
    q, p = isotropic(trained, std).requires_grad_(False), isotropic(centre, prior_std).requires_grad_(False)
    sampler = Sampler(q, picked, stream / "probe")
    device = sampler.device

    def outcome(bounds: TailBounds, train_loss: float, upper: float, test_loss: float, divergence: float) -> Outcome:
        n = len(picked)
        lam, gamma = best_rates(budget, bounds, n, upper, divergence)
        population = budget.certify(
            bounds, n=n, train_loss=upper, divergence=divergence, stds=(std, prior_std), lam=lam, gamma=gamma
        )
        slow, fast = population.parts
        return Outcome(train_loss, upper, test_loss, divergence, slow.value, fast.value, lam, gamma, population.value)

    def losses(network: Module) -> list[float]:
        with evaluating(device):
            return [mean_loss(network, half, loss, _BATCH_SIZE, device) for half in halves]

    found = estimate(sampler, picked, loss, budget.monte_carlo, slack, stream / "risk", None)
    test_loss = _rough_test_loss(sampler, unpicked, loss, stream / "test")
    sampler.require_unchanged(q)
    pac_bayes = outcome(PAC_BAYES, found.mean, found.upper(budget.monte_carlo), test_loss, round_up(float(kl(q, p))))

    weights = rounded_draw(q, (stream / "single draw").generator(device))  # the only one
    drawn = _with_weights(q, weights)
    density = upper_log_ratio(q, p, weights)
    train_loss, test_loss = losses(drawn)
    single_draw = outcome(SINGLE_DRAW, train_loss, min(1.0, round_up(train_loss)), test_loss, density)

    is_drawn_better = single_draw.population < pac_bayes.population
    predictor = drawn if is_drawn_better else Predictor(sampler, p, stream / "predictor")
    train_loss, test_loss = losses(q.model)
    return MeasuredRow(std, prior_std, train_loss, test_loss, pac_bayes, single_draw, predictor)


def _rough_test_loss(sampler: Sampler, unpicked: Examples, loss: LossFunction, stream: Stream) -> float:
    """One pass, with a draw for each example or, where that is slow, for each few. No bound rests on it."""
    generator = stream.generator(sampler.device)
    run, size = (sampler.shared, 32) if sampler.blocks else (sampler.per_example, sampler.batch_size)
    size = min(size, sampler.load_size)  # a frozen front may take fewer rows than the head
    return mean_loss(lambda x: run(sampler.features(x), generator), unpicked, loss, size, sampler.device)


@torch.no_grad()
def _with_weights(q: Gaussian, weights: dict[str, Tensor]) -> Module:
    network = private_copy(q.model)
    for name, value in weights.items():
        network.get_parameter(name).copy_(value)
    return network
