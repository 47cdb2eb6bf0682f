"""What every step of a certification shares: its settings, its data, and what has been trained."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from torch.nn import Module
from torch.utils.data import Dataset

from ...catalog.certificates import Detail
from ...catalog.planning import Plan
from ..compression.search import CompressionTraining
from ..compression.subspace import CompressedNetwork
from ..data.examples import (
    Examples,
    Split,
)
from ..data.inputs import TensorOrArray
from ..estimation.fixed_network import FixedNetwork
from ..laws.gaussian import Gaussian
from ..losses.base import BoundedLoss
from ..losses.classes import ZERO_ONE
from ..runtime.randomness import Stream
from ..training.checkpoint import Checkpoint
from ..training.data_free.prior_grid import POSITIONS, PriorGrid
from ..training.loop import StageCheckpoint
from ..training.posterior import PosteriorTraining
from ..training.prior import PriorTraining
from ..training.run_identity import stored_as
from .grouping import Grouping

Indices: TypeAlias = Sequence[int] | TensorOrArray
PriorTrainer = Callable[[Any, Dataset[Any]], Module | None]
PosteriorFit = Callable[
    [Module, Examples, Plan, Stream, bool, StageCheckpoint | None], tuple[Gaussian, Gaussian, Mapping[str, Detail]]
]


@stored_as("Recipe", "prior", "posterior", "scales", "slack", "fit", "priors")
@dataclass(frozen=True)
class Recipe:
    """Every choice about training and effort. None of it can make a certificate false, only loose or slow.

    `fit(network, examples, plan, stream, progress, memory)` stands in for the search over `scales`. It gives a
    posterior, its prior and what to record of them. That prior must be one of `priors` that ignore the examples.
    With neither `fit` nor `scales`, the prior is learnt on a `PriorGrid`.
    """

    prior: PriorTraining
    posterior: PosteriorTraining
    scales: tuple[float, ...]  # of the prior's noise; choosing among several is paid for in δ
    slack: float | None = None
    fit: PosteriorFit | None = None
    priors: int | None = None
    compression: CompressionTraining = field(default_factory=CompressionTraining)  # in its stage's name, not the run's

    @property
    def has_grid(self) -> bool:
        return self.fit is None and not self.scales

    @property
    def n_priors(self) -> int:
        """For a grid this is the fewest. Its size is settled once the examples have been counted."""
        if self.has_grid:
            return POSITIONS
        if self.fit is None:
            return len(self.scales)
        return self.priors or 1


@stored_as("Own", "loss", "stochastic", "train_prior", "split", "prior")
@dataclass(frozen=True, eq=False)
class UserOverrides:
    """The arguments of `certify` that replace a default part of the procedure."""

    loss: BoundedLoss = ZERO_ONE
    stochastic: Iterable[str] | None = None
    train_prior: PriorTrainer | None = None
    split: tuple[Indices, Indices] | None = None
    prior: Gaussian | None = None  # then the model is the posterior


@dataclass(frozen=True, eq=False)
class Job:
    """The data, the loss and the random stream of one certification."""

    parts: Split
    test: Examples | None
    loss: BoundedLoss
    stream: Stream
    progress: bool
    has_baseline: bool
    checkpoint: Checkpoint | None = None
    details: Mapping[str, Detail] = field(default_factory=dict)
    n_test: int | None = None  # how many independent examples `test` is worth
    grouping: Grouping = field(default_factory=Grouping)  # of the bound's examples, for a held-out certificate
    grid: PriorGrid | None = None  # the priors that the plans pay for, if the recipe learns its own

    @property
    def certified_loss(self) -> BoundedLoss:
        return self.loss

    def progress_title(self, title: str) -> str | None:
        return title if self.progress else None

    def stage_checkpoint(self, name: str) -> StageCheckpoint | None:
        return None if self.checkpoint is None else self.checkpoint.stage(name)


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """What is measured, once it is final: the prior and each posterior, or one network, or both for a single draw."""

    laws: tuple[Gaussian, ...] = ()
    network: Module | None = None
    sizes: tuple[int, ...] = ()  # in a recursion: how many of the bound's examples, from the end, each stage has
    slack: float = 0.005
    compressed: CompressedNetwork | None = field(default=None, kw_only=True)  # what the network is decoded from
    fixed: FixedNetwork | None = field(default=None, kw_only=True)  # the network, if it has had its trial runs
    details: Mapping[str, Detail] = field(default_factory=dict)
