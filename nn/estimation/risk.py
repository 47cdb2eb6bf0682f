"""The empirical risk of a randomised network, by Monte Carlo with independent weights for each example or block.

The terms are independent and in [0, 1], and over whole passes their expectations average to the empirical risk, which
is all that the Monte Carlo bounds ask. A term whose example is picked at random has that expectation by itself.
Whatever the bounds need fixed comes from a pilot that is then discarded.
"""

import secrets
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...catalog.certificates import from_unit
from ...catalog.planning import MonteCarloLoss, training_loss_bound
from ...numeric.arguments import integer, probability
from ..data.calling import with_batch_axis
from ..data.collating import CollateFunction
from ..data.examples import Batching, Examples, LabelledData, read_examples
from ..laws.gaussian import Gaussian, placement, require_gaussian
from ..losses.own import as_loss
from ..runtime.processes import Shard, weights_fingerprint
from ..runtime.progress import track
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from .losses import LossFunction, example_losses, validate_for_loss
from .non_finite import counting_non_finite
from .tally import SINGLE_PROCESS, Tally, draw_terms, passes_in_cycle
from .term_counts import MOST_TERMS, SlackGoal, joined

_PILOT_TERMS, _PILOT_BLOCKS = 2_000, 128
_BLOCK_SIZES, _BEST_BLOCK = range(8, 65), 32
_BETS = 1 / (1 + np.geomspace(1e-2, 1e5, 200))


@dataclass(frozen=True)
class RiskEstimate:
    """The result of `estimate_risk`. It is a plain record, which refuses nothing.

    Attributes:
        mean: the mean of the sampled losses, in the loss's own units.
        upper: with probability at least 1 − delta over the draws, the empirical risk is at most this.
        terms: the number of independent terms in the mean.
        delta: the probability of failure.
        path: how the weights were sampled.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> estimate = nn.estimate_risk(nn.Gaussian(model, std=0.01), (x, y), slack=0.02, seed=0)
        >>> estimate.path
        'local reparameterisation'
    """

    mean: float
    upper: float
    terms: int
    delta: float
    path: str  # how the weights were sampled


def estimate_risk(
    q: Gaussian,
    data: LabelledData,
    delta: float = 0.01,
    slack: float = 0.001,
    seed: int | None = None,
    *,
    loss: LossFunction | None = None,
    collate_fn: CollateFunction | None = None,
    batch_size: int | None = None,
    progress: bool = False,
    sharded: bool = True,
) -> RiskEstimate:
    """Bound the mean loss on `data` of a network whose weights are drawn from `q`, in eval mode, on q's device.

    This is a statement about these examples, not about new ones, so they need be neither independent nor distinct.

    Args:
        q: the distribution of the weights.
        data: a pair (X, y) of tensors or arrays, where X may be a dict of them; or a Dataset, a list or a DataLoader of
            (input, label) pairs, or of dicts with a "label" or "labels" field. Labels may be strings.
        delta: the probability, over the draws, that the bound fails.
        slack: the wanted `upper - mean`, as a share of the loss's range. A pilot, which is then discarded, fixes how
            many terms should reach it.
        seed: decides the draws, and by default is new. Do not reuse one whose results helped to choose `q`.
        loss: one of `nn.losses`, or a function that gives one value in [0, 1] for each example from (outputs,
            labels). By default it is the 0-1 loss.
        collate_fn: makes a batch of a list of items. By default it is a DataLoader's own, or else dicts are padded.
        batch_size: the most examples in any one run of the model. By default it is a DataLoader's own, if there is one.
        progress: whether to report on standard error.
        sharded: whether the processes of a torch.distributed group divide the work. Each must then make the same
            call.

    Returns:
        The estimate and its upper bound.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the data are bad, a number is out of range, or `slack` needs more than 10¹⁰ terms.
        Refused: if the loss leaves its range, the model mixes the examples of a batch, or the processes differ.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> estimate = nn.estimate_risk(nn.Gaussian(model, std=0.01), (x, y), slack=0.02, seed=0)
        >>> estimate.mean, estimate.upper < 0.02
        (0.0, True)
    """
    require_gaussian("q", q)
    delta, slack = probability("delta", delta), probability("slack", slack)
    loss = as_loss(loss)
    device, dtype = placement(q)
    shard = Shard.current(device) if sharded else SINGLE_PROCESS
    if seed is None:
        seed = shard.of_rank_zero(secrets.randbits(63))
    stream = Stream(integer("seed", seed, minimum=0))
    # An example may be repeated, since only the draws need be independent.
    examples = read_examples(
        "data", data, dtype, may_repeat=True, reading=Batching(collate_fn, batch_size), model=q.model
    )
    sampler = Sampler(q, examples, stream / "probe")
    examples = validate_for_loss(loss, sampler, examples, "data", stream / "loss")

    stage = "Estimating the risk" if progress else None
    with counting_non_finite() as non_finite:
        estimated = _unrounded(sampler, examples, loss, delta, slack, stream, stage, shard, is_sparing=True)
    non_finite.warn(loss, shard)
    sampler.require_unchanged(q)
    mean, upper = (from_unit(x, loss.loss_range) for x in (estimated.mean, _rounded(estimated).upper(delta)))
    return RiskEstimate(mean, upper, estimated.terms, delta, sampler.path)


def estimate(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    delta: float,
    slack: float,
    stream: Stream,
    stage: str | None,
) -> MonteCarloLoss:
    """Fresh terms, rounded upward for a bound. All the processes of a group divide the work, and get one result.

    It does not spare terms, as any beyond those that the slack needs make the certificate smaller.
    """
    return _rounded(_unrounded(sampler, examples, loss, delta, slack, stream, stage, Shard.current(sampler.device)))


def sampled_loss(
    sampler: Sampler, examples: Examples, loss: LossFunction, passes: int, stream: Stream, stage: str | None = None
) -> float:
    """The mean loss over whole passes, with a fresh draw for every example, on any path."""
    return draw_terms(sampler, examples, loss, passes, stream, stage).mean


def mean_loss(
    predict: Callable[[Any], Tensor],
    examples: Examples,
    loss: LossFunction,
    batch_size: int,
    device: torch.device,
    stage: str | None = None,
) -> float:
    """The loss of `predict` over one pass, weighted by examples."""
    tally, examples, batch_size = Tally(device), examples.by_length(), examples.capped(batch_size)
    loads = [slice(start, start + batch_size) for start in range(0, len(examples), batch_size)]
    for x, y in track(examples.load_each(loads, device), len(loads), stage):
        tally.add(example_losses(loss, with_batch_axis(predict(x), len(y)), y))
    return tally.total().mean


def round_up(total: float) -> float:
    """Past the rounding error of a float64 sum of non-negative terms, taken in batches or pairwise."""
    return total * (1 + 1e-9)


def block_size(n: int) -> int:
    """A size that needs the fewest passes to make whole blocks, and is near the one that balances draws and passes."""
    return min(_BLOCK_SIZES, key=lambda size: (passes_in_cycle(n, size), abs(size - _BEST_BLOCK)))


def _unrounded(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    delta: float,
    slack: float,
    stream: Stream,
    stage: str | None,
    shard: Shard,
    is_sparing: bool = False,
) -> MonteCarloLoss:
    if shard.count > 1:
        shard.require_same(
            posterior=f"{weights_fingerprint(sampler.q)} {sampler.path}",
            data=examples.fingerprint(),
            arguments=repr((delta, slack, stream)),
        )
    if sampler.blocks:
        return _by_blocks(sampler, examples, loss, delta, slack, stream, stage, shard)
    # Behind a frozen front further passes cost little, and a term outside them would run the front again.
    goal, is_sparing = SlackGoal(len(examples), delta, slack), is_sparing and not sampler.has_front
    return _by_examples(sampler, examples, loss, goal, stream, stage, shard, is_sparing)


def _by_examples(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    goal: SlackGoal,
    stream: Stream,
    stage: str | None,
    shard: Shard,
    is_sparing: bool,
) -> MonteCarloLoss:
    """To spare terms, the pilot grows for as long as that pays, and examples picked at random replace the last pass."""

    def scored(some: Examples, passes: int, stream: Stream, stage: str | None = None) -> MonteCarloLoss:
        summary = draw_terms(sampler, some, loss, passes, stream, stage, shard=shard)
        return MonteCarloLoss(summary.mean, summary.count)

    n, shuffled = len(examples), _shuffled(examples, stream / "pilot")
    pilot = scored(shuffled.take(slice(_PILOT_TERMS)), -(-_PILOT_TERMS // n), stream / "pilot")
    while is_sparing and goal.repays_doubling(pilot):
        done = pilot.terms
        following = shuffled.take(torch.arange(done, done + min(done, n)) % n)
        pilot = joined(pilot, scored(following.by_length(), -(-done // n), stream / "pilot" / f"after {done}"))

    terms = goal.terms(pilot, unit=1 if is_sparing else n)
    if terms > max(n, MOST_TERMS):
        raise _too_many_terms(goal.slack)
    passes, rest = goal.passes_and_rest(terms)
    final = scored(examples.by_length(), passes, stream / "final", stage)
    if not rest:
        return final
    # With replacement, so that these terms are independent and each has the empirical risk as its expectation.
    picked = examples.draw(rest, (stream / "rest" / "examples").generator())
    return joined(final, scored(picked.by_length(), 1, stream / "rest"))


def _by_blocks(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    delta: float,
    slack: float,
    stream: Stream,
    stage: str | None,
    shard: Shard,
) -> MonteCarloLoss:
    n, block = len(examples), block_size(len(examples))
    pilot_examples = examples.draw(_PILOT_BLOCKS * block, (stream / "pilot" / "examples").generator())
    pilot = draw_terms(sampler, pilot_examples, loss, 1, stream / "pilot", block=block, shard=shard)
    # A margin for the pilot's own noise, and for errors too rare to have shown in it.
    spread = min(1.0, 1.3 * max(0.0, pilot.spread - pilot.mean**2) + 2 / (pilot.count * block**2))

    def slacks(terms: int) -> Any:
        guess = {"train_loss": 0.0, "n_draws": terms, "bet": _BETS, "draw_spread": spread}
        return training_loss_bound(betting=True)(delta=delta, **guess)

    passes = _fewest_passes(n, block, slack, lambda terms: slacks(terms).min())
    bet = float(_BETS[slacks(passes * n // block).argmin()])
    shuffled = _shuffled(examples, stream)  # blocks of sorted data would differ more than they need to
    final = draw_terms(
        sampler, shuffled, loss, passes, stream / "final", stage, block=block, centre=pilot.mean, shard=shard
    )
    return MonteCarloLoss(final.mean, final.count, bet, pilot.mean, final.spread)


def _fewest_passes(n: int, block: int, slack: float, slack_of: Callable[[int], float]) -> int:
    cycle = passes_in_cycle(n, block)
    candidates = range(cycle, max(cycle, MOST_TERMS // n) + 1, cycle)
    index = bisect_left(candidates, True, key=lambda passes: slack_of(passes * n // block) <= slack)
    if index == len(candidates):
        raise _too_many_terms(slack)
    return candidates[index]


def _too_many_terms(slack: float) -> ValueError:
    return ValueError(f"slack={slack} needs more than {MOST_TERMS:.0e} terms; they grow as 1/slack², so raise it")


def _shuffled(examples: Examples, stream: Stream) -> Examples:
    return examples.take(torch.randperm(len(examples), generator=(stream / "order").generator()))


def _rounded(estimated: MonteCarloLoss) -> MonteCarloLoss:
    # A term near the centre cancels, so the spread's rounding error is absolute as well as relative.
    spread = None if estimated.draw_spread is None else min(1.0, round_up(estimated.draw_spread) + 1e-13)
    return replace(estimated, mean=min(1.0, round_up(estimated.mean)), draw_spread=spread)
