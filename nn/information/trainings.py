"""Repeated trainings on random halves, divided among processes and kept in a store."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...derive import Refused
from ...numeric.arguments import integer
from ..data.examples import Examples, LabelledData, read_examples
from ..data.inputs import as_tensor
from ..runtime.processes import Shard
from ..runtime.progress import track
from ..runtime.randomness import CPU
from .estimates import Estimate
from .halves import LearningAlgorithm, TrainingHalf, draw_halves, train_on_half
from .identity import identify
from .store import TrainingStore

MOST_PREDICTIONS = 20_000_000
MOST_TRAININGS = 100_000

PredictionLoss = Callable[[Tensor, Tensor], Any]


def estimate(
    learner: LearningAlgorithm,
    data: LabelledData,
    n: int,
    *,
    supersamples: int = 5,
    trainings: int = 30,
    loss: PredictionLoss | None = None,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    name: str | None = None,
    sharded: bool = True,
    progress: bool = False,
) -> Estimate:
    """Estimate a learner's f-CMI and e-CMI at sample size n, and the bounds on its expected risk that follow.

    Args:
        learner: `learner(x, y, seed)` trains on n examples, and returns a function from inputs to classes or to
            rows of scores. It must keep nothing between calls.
        data: at least 2n independent examples, as a pair (X, y) or a Dataset.
        n: the number of examples that each training sees.
        supersamples: how many sets of 2n examples are drawn.
        trainings: how many random halves of each are trained on.
        loss: gives a value in [0, 1] for each example from (predictions, labels). By default it is the 0-1 loss.
        seed: decides the supersamples, the halves and the learner's seeds.
        store: a folder that keeps finished trainings, which are then not repeated.
        name: the learner's name in the store. By default it is known by a hash of its code and constants.
        sharded: whether the processes of a torch.distributed group divide the work. Each must then make the same
            call.
        progress: whether to report on standard error.

    Returns:
        The estimates, which are not certificates.

    Raises:
        TypeError: if an argument has the wrong type, or the learner returns no function.
        ValueError: if the data are too few, a size exceeds its limit, or a prediction or a loss is out of range.
        Refused: if an example is listed twice, the store belongs to another experiment, or the processes differ.

    Example:
        >>> import numpy as np
        >>> from genbounds.nn import information
        >>> x = np.linspace(-1, 1, 40)[:, None]
        >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
        ...     return lambda inputs: inputs[:, 0] > 0
        >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
        >>> result.gap, result.fcmi.shape
        (0.0, (2, 5))
    """
    if not callable(learner):
        raise TypeError(f"learner must be a function of (x, y, seed) that returns a predictor, got {learner!r:.60}")
    if loss is not None and not callable(loss):
        raise TypeError(f"loss must be a function of (predictions, labels), or None for 0-1, got {loss!r:.60}")
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name must be a string, got {name!r:.60}")
    seed = integer("seed", seed, minimum=0)
    examples, as_numpy = _read(data)
    n, supersamples, trainings = require_sizes(len(examples), n, supersamples, trainings)
    labels = examples.y.cpu()
    if loss is None and (labels.ndim != 1 or (labels.long() != labels).any()):
        raise ValueError("the labels of data must be one whole number for each example, unless a loss is given")

    shard = _shard() if sharded else Shard()
    experiment: dict[str, str] = {}
    if store is not None or shard.count > 1:
        experiment = {"learner": name or identify(learner), "data": examples.fingerprint(), "seed": str(seed)}
        # Not the learner's hash: a constant such as its device may rightly differ between processes.
        shard.require_same(data=experiment["data"], arguments=repr((n, supersamples, trainings, seed, name)))
    training_store = None if store is None else TrainingStore(store, experiment)

    def run(half: TrainingHalf) -> Tensor:
        predictions = train_on_half(learner, examples, half, as_numpy)
        if training_store is not None:
            training_store.save(half, predictions)
        _losses(loss, predictions, labels[half.pairs])  # a faulty loss shows now, and not after the last training
        return predictions

    halves = draw_halves(len(examples), n, supersamples, trainings, seed)
    found = [None if training_store is None else training_store.load(half) for half in halves]
    predictions = _all_predictions(halves, found, run, shard, progress)
    losses = [_losses(loss, row, labels[half.pairs]) for row, half in zip(predictions, halves, strict=True)]
    tables = predictions, torch.stack(losses), torch.stack([half.coins for half in halves])
    return Estimate(*(torch.unflatten(table, 0, (supersamples, trainings)).numpy() for table in tables))


def require_sizes(size: int, n: int, supersamples: int, trainings: int) -> tuple[int, int, int]:
    n, supersamples = integer("n", n, minimum=1), integer("supersamples", supersamples, minimum=1)
    trainings = integer("trainings", trainings, minimum=2)
    if 2 * n > size:
        raise ValueError(
            f"n={n} needs a supersample of {2 * n} examples, but there are {size}; the most is {size // 2}"
        )
    if (count := supersamples * trainings) > MOST_TRAININGS or 2 * n * count > MOST_PREDICTIONS:
        raise ValueError(
            f"supersamples × trainings is {count:,}, with {2 * n * count:,} predictions at n={n}; the limits are "
            f"{MOST_TRAININGS:,} trainings and {MOST_PREDICTIONS:,} predictions"
        )
    return n, supersamples, trainings


def _all_predictions(
    halves: Sequence[TrainingHalf],
    found: Sequence[Tensor | None],
    run: Callable[[TrainingHalf], Tensor],
    shard: Shard,
    progress: bool,
) -> Tensor:
    """The predictions of every training. What any process has found is not repeated, so they need no common disk."""
    table = torch.zeros(len(halves), *halves[0].pairs.shape, dtype=torch.long)
    is_stored = shard.gather(torch.tensor([int(row is not None) for row in found]))
    owner, missing = is_stored.argmax(0), (is_stored.sum(0) == 0).nonzero().flatten()
    owner[missing] = torch.arange(len(missing)) % shard.count
    for index, row in enumerate(found):
        if row is not None:
            table[index] = row
    assigned = missing[shard.rank :: shard.count].tolist()
    stage = f"n = {table.shape[1]}: {len(missing)} of {len(halves)} trainings to do"
    for index in track(assigned, len(assigned), stage if progress and shard.rank == 0 else None):
        table[index] = run(halves[index])
    return shard.gather(table)[owner, torch.arange(len(halves))]


def _shard() -> Shard:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        if os.environ.get("WORLD_SIZE", "1") == "1":
            return Shard()
        raise Refused(
            "This is one of several processes, and each would repeat every training. Call "
            "torch.distributed.init_process_group('gloo') first, or pass sharded=False."
        )
    return Shard.current(CPU)


def _read(data: LabelledData) -> tuple[Examples, bool]:
    """The examples in their own precision, and whether they came as numpy arrays, as the learner will get them."""
    x = data[0] if isinstance(data, tuple | list) and len(data) == 2 else None
    parts = list(x.values()) if isinstance(x, Mapping) else [x]
    double = any(str(getattr(part, "dtype", "")).endswith("float64") for part in parts)
    examples = read_examples("data", data, torch.float64 if double else torch.get_default_dtype())
    return examples, all(isinstance(part, np.ndarray) for part in parts)


def _losses(loss: PredictionLoss | None, predictions: Tensor, labels: Tensor) -> Tensor:
    if loss is None:
        return (predictions != labels).double()
    values = as_tensor("the loss", loss(predictions.flatten().clone(), labels.flatten(0, 1))).cpu().double()
    if values.shape != (predictions.numel(),):
        raise ValueError(f"loss must return one value for each of {predictions.numel()} examples, got {values.shape}")
    if len(outside := values[~((values >= 0) & (values <= 1))]):
        raise ValueError(f"loss must lie in [0, 1], got {outside[0].item():g}; rescale or clip it")
    return values.reshape(predictions.shape)
