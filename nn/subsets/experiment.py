"""The experiment: over training time, over n, or over the share of random labels."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any, TypeVar

import torch
from torch.nn import Module

from ... import catalog
from ...catalog.certificates import StudyBudget
from ...numeric.arguments import integer, positive, probability
from ..data.examples import LabelledData, read_examples
from ..estimation.losses import LossFunction, count_classes, validate_for_loss
from ..laws.gaussian import Gaussian, placement, private_copy
from ..losses.own import as_loss
from ..runtime.devices import choose_device, placed
from ..runtime.progress import track
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler
from .descent import SGD, Descent, average, other_halves, require_only_weights_learn
from .measuring import measure
from .results import Study
from .rows import Row
from .supersample import Supersample, with_random_labels

T = TypeVar("T", int, float)

STEPS = (50, 100, 200, 400, 800)
MOST_ROWS = 1000


def study(
    model: Module,
    data: LabelledData,
    *,
    steps: int | Iterable[int] = STEPS,
    n: int | Iterable[int] | None = None,
    random_labels: float | Iterable[float] = 0.0,
    delta: float = 0.05,
    seed: int = 0,
    learning_rate: float = 0.003,
    momentum: float = 0.9,
    batch_size: int | None = None,
    prior_tosses: int = 1,
    loss: LossFunction | None = None,
    slack: float = 0.01,
    vc_dim: int | None = None,
    device: str | torch.device | None = None,
    progress: bool = False,
) -> Study:
    """Train copies of `model` by SGD on a random half of `data`, and bound their loss after each of `steps`.

    All the bounds in the result hold together with probability 1 − delta, if the data are i.i.d. and neither `model`
    nor the other arguments were chosen by looking at them. Each value of `n` or `random_labels` gets its own training.

    Args:
        model: The untrained network, which is left as it is.
        data: The examples, in any form that `nn.certify` takes.
        steps: The checkpoints, in steps of SGD.
        n: The size of a half, or several. By default it is as large as the data allow.
        random_labels: The probability with which a label is replaced by a uniform one, or several.
        delta: The total probability with which any bound may fail.
        seed: Fixes the pairs, the coins, the training and the draws.
        learning_rate: The learning rate of SGD.
        momentum: The momentum of SGD.
        batch_size: By default a hundredth of `n`, and at least 10.
        prior_tosses: The prior's centre is the mean of twice so many further trainings.
        loss: One of `nn.losses` in [0, 1], or a function of outputs and labels with a differentiable value in [0, 1]
            for each example. Without it, SGD minimises cross-entropy and the bounds are on the 0-1 loss.
        slack: The wanted Monte Carlo error of the posterior's training loss.
        vc_dim: A VC dimension at which each row also shows the VC bound.
        device: Where to train. By default it is CUDA if there is one, and otherwise the CPU.
        progress: Whether to show progress bars.

    Returns:
        The study, with a row for each checkpoint of each training.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, there are too few examples, or SGD diverges.
        Refused: If training changes a state that the divergence does not price, as BatchNorm does.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> y = torch.arange(100) % 2
        >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
        >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
        >>> [(row.n, row.steps) for row in study.rows]
        [(50, 2)]
    """
    checkpoints = _values("steps", steps, lambda name, x: integer(name, x, minimum=1))
    shares = _values("random_labels", random_labels, partial(probability, allow_zero=True, allow_one=True))
    sizes = None if n is None else _values("n", n, lambda name, x: integer(name, x, minimum=2))
    delta, slack = probability("delta", delta), probability("slack", slack)
    stream, tosses = Stream(integer("seed", seed, minimum=0)), integer("prior_tosses", prior_tosses, minimum=1)
    vc_dim = None if vc_dim is None else integer("vc_dim", vc_dim, minimum=1)
    sgd = _sgd(learning_rate, momentum, batch_size, loss)
    if loss is not None and (any(shares) or vc_dim is not None):
        raise ValueError("random_labels and vc_dim are for classification with the 0-1 loss; leave out loss")
    if sizes and len(sizes) > 1 and len(shares) > 1:
        raise ValueError("only one of n and random_labels may have several values; make a study for each")
    budget = StudyBudget(delta, len(checkpoints) * len(shares) * len(sizes or [n]))
    if budget.rows > MOST_ROWS:
        raise ValueError(f"a study has at most {MOST_ROWS} rows, but steps, n and random_labels make {budget.rows}")

    model = placed(private_copy(model), choose_device(device))
    untrained = Gaussian(model, 1e-3)
    examples = read_examples("data", data, placement(untrained)[1])
    sizes = sizes or [max(2, len(examples) // 2)]
    if 2 * sizes[-1] > len(examples):
        raise ValueError(f"n={sizes[-1]} needs {2 * sizes[-1]} examples, two for each pair; data has {len(examples)}")
    sampler = Sampler(untrained, examples, stream / "probe")
    examples = validate_for_loss(loss, sampler, examples, "data", stream / "loss")
    require_only_weights_learn(model, examples, sgd, stream / "trial")

    rows: list[Row] = []
    predictor = None
    for size, share in product(sizes, shares):
        at_size = stream / f"n {size}"
        labelled = examples
        if share:
            labelled = with_random_labels(examples, share, count_classes(sampler.output_shape), stream / "labels")
        supersample = Supersample.of(labelled, size, at_size / "pairs")
        halves = supersample.halves(supersample.toss(at_size / "coins"))
        learner = Descent(model, halves[0], sgd, at_size / "sgd")
        others = [
            Descent(model, half, sgd, at_size / "sgd") for half in other_halves(supersample, tosses, at_size / "prior")
        ]
        for step in checkpoints:
            labels = f"{share:.0%} random, " if share else ""
            where = f"n = {size}, {labels}step {step}"
            _advance([learner, *others], step, f"Training: {where}" if progress else None)
            centre = average(model, [other.network for other in others])
            # A track of one item shows the stage while it runs.
            for draws in track(
                [at_size / f"labels {share} step {step}"], 1, f"Measuring: {where}" if progress else None
            ):
                found = vars(measure(learner.network, centre, halves, sgd.loss, budget, slack, draws)).copy()
            candidate, vc = found.pop("predictor"), _vc_bound(size, delta, found["train_loss"], vc_dim)
            rows.append(Row(size, share, step, sgd.batch_size_for(size), **found, vc=vc))
            if min(rows, key=lambda row: row.value) is rows[-1]:
                predictor = candidate

    settings = {"seed": stream.seed, "learning_rate": sgd.learning_rate, "momentum": sgd.momentum}
    return Study(tuple(rows), delta, settings | {"prior_tosses": tosses, "slack": slack, "vc_dim": vc_dim}, predictor)


def _advance(descents: list[Descent], step: int, stage: str | None) -> None:
    stops = [*range(descents[0].steps + 10, step, 10), step]
    for stop in track(stops, len(stops), stage):
        for descent in descents:
            descent.advance_to(stop)


def _vc_bound(n: int, delta: float, train_loss: float, vc_dim: int | None) -> float | None:
    """For comparison only, so it is outside the budget and has all of δ."""
    if vc_dim is None:
        return None
    return float(catalog.get("vc_sauer")(n=n, delta=delta, train_loss=train_loss, vc_dim=vc_dim))


def _sgd(learning_rate: object, momentum: object, batch_size: object, loss: LossFunction | None) -> SGD:
    loss = as_loss(loss)
    if loss.loss_range != (0, 1):
        raise ValueError(f"a study needs a loss in [0, 1], got {loss!r}; pass a function that rescales it")
    rate = positive("learning_rate", learning_rate)
    size = None if batch_size is None else integer("batch_size", batch_size, minimum=1)
    return SGD(rate, probability("momentum", momentum, allow_zero=True), size, loss)


def _values(name: str, given: Any, check: Callable[[str, object], T]) -> list[T]:
    """One value or several, in increasing order and without repeats."""
    given = given.tolist() if hasattr(given, "tolist") else given
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not (values := sorted({check(name, value) for value in many})):
        raise ValueError(f"{name} must have at least one value")
    return values
