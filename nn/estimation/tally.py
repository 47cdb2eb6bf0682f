"""Independent terms: the losses of examples under fresh draws, added up on the device.

The data is read once however many passes are wanted. Each batch goes through the frozen front, and then gets all its
draws, so memory holds one batch at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..data.examples import Examples
from ..data.inputs import select_rows
from ..runtime.devices import float64_device, in_float64
from ..runtime.processes import Shard
from ..runtime.progress import track
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from .losses import LossFunction, example_losses, require_unit_range

_MAX_PENDING_BATCHES = 64
SINGLE_PROCESS = Shard()


@dataclass(frozen=True)
class TermSummary:
    count: int
    mean: float
    spread: float  # the mean squared distance from the centre


class Tally:
    """Float64 sums over terms, each the mean of `block` losses in a row. Nothing waits for the host until `total`."""

    def __init__(self, device: torch.device, block: int = 1, centre: float = 0.0) -> None:
        self.block, self.centre, self.count = block, centre, 0
        self.pending: list[Tensor] = []
        self.sums = torch.zeros(2, dtype=torch.float64, device=float64_device(device))
        self.lowest, self.highest = self.sums[0] + torch.inf, self.sums[0] - torch.inf

    def add(self, losses: Tensor) -> None:
        self.pending.append(losses.detach())
        if len(self.pending) == _MAX_PENDING_BATCHES:
            self.accumulate()

    def accumulate(self) -> None:
        if self.pending:
            losses = in_float64(torch.cat(self.pending))
            terms = losses.view(-1, self.block).mean(dim=1)
            self.sums += torch.stack([terms.sum(), (terms - self.centre).square().sum()])
            self.lowest, self.highest = self.lowest.minimum(losses.min()), self.highest.maximum(losses.max())
            self.count, self.pending = self.count + len(terms), []

    def total(self, shard: Shard = SINGLE_PROCESS) -> TermSummary:
        self.accumulate()
        local = torch.stack([self.sums.new_tensor(self.count), *self.sums, self.lowest, self.highest])
        counts, sums, squares, lowest, highest = shard.gather(local).T
        require_unit_range(float(lowest.min()), float(highest.max()))
        count = int(counts.sum())
        return TermSummary(count, math.fsum(sums.tolist()) / count, math.fsum(squares.tolist()) / count)


def draw_terms(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    passes: int,
    stream: Stream,
    stage: str | None = None,
    *,
    block: int = 1,
    centre: float = 0.0,
    shard: Shard = SINGLE_PROCESS,
) -> TermSummary:
    """Score every example `passes` times, with a fresh draw for each `block` of them."""
    if passes % passes_in_cycle(len(examples), block):
        raise ValueError(f"{passes} passes over {len(examples)} examples do not make whole blocks of {block}")
    local = examples.take(shard.part(len(examples), block))
    generator = (stream / f"rank {shard.rank}").generator(sampler.device)
    tally = Tally(sampler.device, block, centre)
    for losses in sweep(sampler, local, loss, passes, block, generator, stage if shard.rank == 0 else None):
        tally.add(losses)
    return tally.total(shard)


def sweep(
    sampler: Sampler,
    examples: Examples,
    loss: LossFunction,
    passes: int,
    block: int,
    generator: torch.Generator,
    stage: str | None,
) -> Iterator[Tensor]:
    """The losses, a batch or a block at a time."""
    most = examples.capped(sampler.batch_size) if block == 1 else block
    size = block * max(1, examples.capped(sampler.load_size) // block)
    loads = [slice(start, start + size) for start in range(0, len(examples), size)]

    def step_for(loaded: int) -> int:
        """Examples that nearly fill a batch make one by themselves, so that the passes share their first moments."""
        return loaded if block == 1 and most // 2 < loaded < most else most

    def batches() -> Iterator[Tensor]:
        for x, y in examples.load_each(loads, sampler.device):
            features, step = sampler.features(x), step_for(len(y))
            memo: list[Tensor] | None = [] if len(y) == step else None  # then every pass is the same batch
            for start in range(0, passes * len(y), step):
                # A batch runs on into the next pass, so all blocks are full, and a small sample fills a batch.
                positions = torch.arange(start, min(start + step, passes * len(y)), device=sampler.device) % len(y)
                batch = select_rows(features, positions)
                outputs = (
                    sampler.per_example(batch, generator, memo) if block == 1 else sampler.shared(batch, generator)
                )
                yield example_losses(loss, outputs, y[positions])

    counts = [len(examples.indices[load]) for load in loads]
    total = sum(-(-passes * count // step_for(count)) for count in counts)
    return track(batches(), total, stage)


def passes_in_cycle(n: int, block: int) -> int:
    """The fewest passes over n examples that make whole blocks, and so give every example the same weight."""
    return block // math.gcd(n, block)
