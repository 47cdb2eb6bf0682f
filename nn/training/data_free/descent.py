"""A posterior and its prior, trained together on the bound, around weights that have seen no data.

The bound is descended through its tangent: the KL plus the risk, at the rate at which the bound itself trades them.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module

from ....catalog.planning import Plan
from ...data.examples import Examples
from ...laws.gaussian import Gaussian, private_copy, stochastic_parameters
from ...losses.base import BoundedLoss
from ...losses.classes import ZERO_ONE
from ...runtime.randomness import Stream
from ..host_bound import tangent_of
from ..loop import StageCheckpoint, train_epochs, zero_non_finite_gradients
from ..posterior import PosteriorTraining
from .local_noise import LocalNoise, NoisyOutputs, error_probability
from .prior_grid import POSITIONS, PriorGrid, position_of
from .whitened import WhitenedPosterior

# Adam's steps, in stds of the prior. A gradient of fewer nats than `eps` gets a step in proportion, as in plain
# descent: full steps would fill the many weights that do not matter with noise, all of which costs KL.
_FOR_SHIFTS, _FOR_LOG_RATIOS = {"lr": 0.3, "eps": 2.0}, {"lr": 0.1, "eps": 0.5}
_DIAL_TRAVEL, _LEAST_DIAL_STEP, _MOST_DIAL_STEP = 50, 0.03, 0.3  # a short run must be able to cross the grid too
_RISE = 0.05
_SETTLED = 0.5  # the share of the run after which the dials stay on the grid, and the posterior adapts to them
_FIRST_BLUR, _LAST_BLUR = 0.6, 0.04  # noise that is added to the scores, against their spread
_STEPS_BETWEEN_READS = 8
_LARGEST_BATCH = 512
_MOST_OWN_STDS = 2**20  # in one matrix; a larger one has a std for each unit, which halves the work and the memory


def starting_positions(grid: PriorGrid) -> list[list[int]]:
    """For weights that are pretrained, for random ones, and for wide random layers if their biases can be lowered."""
    offsets, biases = set(grid.offset_dials.values()), {grid.scale_dials[name] for name in grid.offset_dials}

    def start(scale: float, last: float, bias: float, offset: int) -> list[int]:
        scales = [last, *(bias if dial in biases else scale for dial in range(1, grid.n_dials))]
        return [offset if dial in offsets else position_of(scale) for dial, scale in enumerate(scales)]

    starts = [start(1 / 16, 1 / 4, 1 / 16, 0), start(1, 2, 1, 0)]
    return [*starts, start(1 / 2, 4, 8, 5)] if offsets else starts


def train_with_prior(
    network: Module,
    grid: PriorGrid,
    start: Sequence[int],
    examples: Examples,
    plan: Plan,
    settings: PosteriorTraining,
    stream: Stream,
    stage: str | None,
    *,
    loss: BoundedLoss = ZERO_ONE,
    checkpoint: StageCheckpoint | None = None,
) -> tuple[Gaussian, Gaussian, list[int]]:
    """A posterior, its prior and that prior's positions on the grid, from the dials at `start`.

    Of the settings it takes the epochs, and the least size of a batch. The steps are its own.
    """
    network = private_copy(network).eval()
    weights, n = stochastic_parameters(network), len(examples)
    device = next(iter(weights.values())).device
    noise = LocalNoise(network, examples.draw(examples.capped(3), (stream / "trial").generator()).load(device)[0])
    by_row = [name for name, weight in weights.items() if weight.numel() > _MOST_OWN_STDS]
    law = WhitenedPosterior(network, grid, start, by_row)
    batch_size = max(settings.batch_size, min(n // 100, _LARGEST_BATCH))
    steps_per_epoch = examples.count_batches(batch_size)
    steps, elapsed = settings.epochs * steps_per_epoch, 0.0

    def before_step(step: int) -> None:
        nonlocal elapsed
        elapsed = (step + 0.5) / steps
        law.dials.detach().clamp_(0, POSITIONS - 1)
        if step % _STEPS_BETWEEN_READS == 0:
            risk, kl = torch.stack([law.risk, law.kl()]).cpu().tolist()
            law.nats_per_risk.fill_(_nats_per_risk(plan, n, risk, kl, elapsed))

    def backward(x: Any, y: Tensor) -> None:
        dials = law.dials if elapsed < _SETTLED else law.nearest_positions()
        blur = _LAST_BLUR + _FIRST_BLUR * (1 - elapsed) ** 2
        risk = _smooth_losses(noise(*law.moments(dials), x), y, loss, blur).mean()
        if risk.requires_grad:  # it does not where eval mode has folded every stochastic weight away
            (law.nats_per_risk * risk).backward()  # type: ignore[no-untyped-call]
        law.risk.lerp_(risk.detach().to(law.risk.dtype).nan_to_num(1.0), 0.1)
        law.add_gradient_of_kl()
        zero_non_finite_gradients(law)

    groups: list[dict[str, Any]] = [
        {"params": list(law.shifts), **_FOR_SHIFTS},
        {"params": list(law.log_ratios), **_FOR_LOG_RATIOS},
        {"params": [law.dials], "lr": min(max(_DIAL_TRAVEL / steps, _LEAST_DIAL_STEP), _MOST_DIAL_STEP)},
    ]
    train_epochs(
        law,
        [torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)],
        backward,
        lambda shuffle: examples.batches(batch_size, device, shuffle),
        epochs=settings.epochs,
        steps_per_epoch=steps_per_epoch,
        stream=stream,
        stage=stage,
        checkpoint=checkpoint,
        rise=_RISE,
        before_step=before_step,
    )
    return law.laws(network)


def _nats_per_risk(plan: Plan, n: int, risk: float, kl: float, elapsed: float) -> float:
    """The bound's own rate, but early on at least n: at a KL of 0 the rate is so low that learning may never start."""
    tangent = tangent_of(plan, n, risk, kl)
    is_sloped = tangent.per_loss > 0 and tangent.per_nat > 0  # a bound that is cut off at 1 is not
    rate = tangent.per_loss / tangent.per_nat if is_sloped else n
    return max(rate, n * min(1, 2 - 4 * elapsed))


def _smooth_losses(outputs: NoisyOutputs, labels: Tensor, loss: BoundedLoss, blur: float) -> Tensor:
    """The 0-1 loss itself, where the scores are Gaussian. Blurred, it has a slope at examples that are far off too."""
    mean, variance = outputs.mean, outputs.variance
    if loss is not ZERO_ONE or mean is None or variance is None or mean.ndim != 2:
        return loss.surrogate_losses(outputs.drawn, labels)
    if mean.shape[1] == 1:  # one logit competes with a score of 0
        mean, variance, labels = F.pad(mean, (1, 0)), F.pad(variance, (1, 0)), (labels.flatten() > 0).long()
    spread = (mean - mean.mean(dim=1, keepdim=True)).square().mean()
    return error_probability(mean, variance + blur**2 * spread, labels)
