"""Supersamples, their random halves, and one training on such a half."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import Module

from ..data.examples import Examples
from ..data.inputs import as_tensor, map_inputs
from ..runtime.randomness import CPU, Stream

LearningAlgorithm: TypeAlias = Callable[[Any, Any, int], Callable[[Any], Any]]

_PREDICTED_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class TrainingHalf:
    """Row i of `pairs` holds the positions of two examples, and coin i says which of them is trained on."""

    supersample: int
    training: int
    pairs: Tensor
    coins: Tensor
    stream: Stream


def draw_halves(size: int, n: int, supersamples: int, trainings: int, seed: int) -> list[TrainingHalf]:
    """Each has a stream of its own, so it is the same whatever else is drawn, and whichever process trains on it."""
    halves = []
    for supersample in range(supersamples):
        supersample_stream = Stream(seed) / f"n {n}" / f"supersample {supersample}"
        pairs = torch.randperm(size, generator=supersample_stream.generator())[: 2 * n].reshape(n, 2).clone()
        for training in range(trainings):
            training_stream = supersample_stream / f"training {training}"
            coins = torch.randint(2, (n,), generator=(training_stream / "coins").generator(), dtype=torch.uint8)
            halves.append(TrainingHalf(supersample, training, pairs, coins, training_stream / "learner"))
    return halves


def train_on_half(learner: LearningAlgorithm, examples: Examples, half: TrainingHalf, as_numpy: bool) -> Tensor:
    """Train on the picked examples, and predict a class for both of each pair."""

    def load(positions: Tensor) -> tuple[Any, Any]:
        x, y = examples.take(positions).load(CPU)
        return (map_inputs(Tensor.numpy, x), y.numpy()) if as_numpy else (x, y)  # type: ignore[arg-type]

    picked = half.pairs.gather(1, half.coins.long()[:, None]).flatten()
    with half.stream.as_global():
        predictor = learner(*load(picked), half.stream.generator().initial_seed() % 2**31)
        if not callable(predictor):
            raise TypeError(
                "learner must return a function from inputs to predictions, such as a Module or an estimator's "
                f".predict, got {type(predictor).__name__}"
            )
        device = None
        if isinstance(predictor, Module):
            device = next((weight.device for weight in predictor.eval().parameters()), CPU)
        classes = []
        with torch.no_grad():
            # In the supersample's order, so that nothing in a batch tells which examples were picked.
            for positions in torch.split(half.pairs.flatten(), _PREDICTED_AT_ONCE):
                x = load(positions)[0] if device is None else examples.take(positions).load(device)[0]
                classes.append(_classes(predictor(x), len(positions)))
    return torch.cat(classes).reshape(-1, 2)


def _classes(output: object, count: int) -> Tensor:
    values = as_tensor("the predictor's output", output).cpu()
    if values.shape[:1] != (count,) or values.ndim > 2 or (values.ndim == 2 and values.shape[1] < 2):
        raise ValueError(
            f"the predictor must return a class for each of its {count} inputs, or a row of two or more scores for "
            f"each, got shape {tuple(values.shape)}; for one logit, return logit.flatten() > 0"
        )
    if not values.isfinite().all():
        raise ValueError("the predictor returned a NaN or an infinity; its training may have diverged")
    if values.ndim == 2:
        return values.double().argmax(1)
    if (values.long() != values).any():
        raise ValueError(
            "the predictor must return whole numbers, since information is estimated by counting equal predictions, "
            f"got {values[values.long() != values][0].item():g}; round a real prediction to one of a few levels"
        )
    return values.long()
