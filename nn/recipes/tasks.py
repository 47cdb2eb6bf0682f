"""A network and a way to train it for each public data set. They were developed on those same data sets."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.certificates import warn_if_contradicted
from ...catalog.planning import AnyBound, Plan, asks_only_for_messages, make_plan
from ...numeric.arguments import integer, probability
from .. import datasets
from ..data.examples import Examples
from ..laws.gaussian import Gaussian, choose_stochastic, private_copy
from ..pipeline.job import Recipe
from ..pipeline.kinds import is_pac_bayes_or_best
from ..pipeline.procedure import run
from ..runtime.devices import choose_device
from ..runtime.randomness import Stream
from ..training.loop import StageCheckpoint
from ..training.posterior import PosteriorTraining
from ..training.prior import PriorTraining, prior_around
from ..training.run_identity import stored_as
from . import architectures
from .augment import Affine, flip_and_shift
from .compressed import compression_recipe, small_cnn
from .linear_head import HeadTraining

__all__ = ["certify_dataset", "network"]

_NOISE = 0.01  # of a learnt prior, against each unit's weights
_MONTE_CARLO_SHARE = 1 / 20  # of δ: small, since draws of a head alone are cheap
_BRIEF = PosteriorTraining(epochs=3)  # beside a recipe's own fit, only the later stages of a recursion use it


@dataclass(frozen=True)
class _Task:
    """With `lam`, the bound is Catoni's, which saves the log n of PAC-Bayes-kl.

    At a KL of zero the best λ is near √(2 log(1/δ) / (n r)) for a risk r. It is a constant here, so no run chooses it.
    """

    network: Callable[[], Module]
    recipe: Recipe
    prior_fraction: float = 0.0
    lam: float | None = None


@stored_as("_noisy_head")
def _noisy_head(
    model: Module, examples: Examples, plan: Plan, stream: Stream, progress: bool, checkpoint: StageCheckpoint | None
) -> tuple[Gaussian, Gaussian, dict[str, str | float]]:
    """The prior as its own posterior: once it is well trained, learning more gains less than its KL costs."""
    model = private_copy(model)
    choose_stochastic(model, ["head"])
    p = prior_around(model, _NOISE)
    return p, p, {"prior_scale": _NOISE, "posterior": "the prior"}


def _learnt(prior: PriorTraining, slack: float) -> Recipe:
    return Recipe(prior, _BRIEF, scales=(), slack=slack, fit=_noisy_head)


def _data_free(head: HeadTraining, slack: float) -> Recipe:
    return Recipe(PriorTraining(epochs=0), _BRIEF, scales=(), slack=slack, fit=head)


_DISTORT = Affine(10, 0.1, 0.12, pixels=1.5, elastic=1.0)
_WITH_MUON = PriorTraining(batch_size=128, muon_learning_rate=0.04, bfloat16=True)

_LEARNT: Mapping[str, _Task] = {
    "digits": _Task(
        architectures.cnn_for_digits,
        Recipe(PriorTraining(epochs=25, augment=Affine(10, 0.1, 0.1, pixels=0.5)), _BRIEF, (_NOISE,), slack=0.004),
        prior_fraction=0.5,
    ),
    "mnist": _Task(
        architectures.cnn_for_mnist,
        _learnt(replace(_WITH_MUON, epochs=12, muon_learning_rate=0.03, augment=_DISTORT), slack=0.0001),
        prior_fraction=0.6,
        lam=0.24,
    ),
    "fashion-mnist": _Task(
        architectures.cnn_for_fashion,
        _learnt(replace(_WITH_MUON, epochs=11, augment=flip_and_shift), slack=0.0003),
        prior_fraction=0.75,
        lam=0.09,
    ),
}
_DATA_FREE: Mapping[str, _Task] = {
    "digits": _Task(
        architectures.linear_for_handwriting, _data_free(HeadTraining(epochs=100, batch_size=250), slack=0.003)
    ),
    "mnist": _Task(architectures.linear_for_handwriting, _data_free(HeadTraining(epochs=20), slack=0.0005)),
    "fashion-mnist": _Task(architectures.linear_for_fashion, _data_free(HeadTraining(epochs=20), slack=0.001)),
}
_COMPRESSED: Mapping[str, _Task] = {
    "digits": _Task(partial(small_cnn, is_halved=False), compression_recipe()),
    "mnist": _Task(small_cnn, compression_recipe(epochs=20, dimension=1000)),
    "fashion-mnist": _Task(small_cnn, compression_recipe(epochs=20, dimension=1000)),
}


def network(name: str, *, data_free: bool = False, compressed: bool = False) -> Module:
    """Build the untrained network of a recipe, into which its saved weights load.

    Args:
        name: one of `datasets.NAMES`.
        data_free: whether to take the recipe whose prior sees no data, which is a linear classifier on fixed
            features.
        compressed: whether to take the recipe of kind="compression", which is a small CNN, whatever `data_free` is.

    Returns:
        A module with the two parts `features` and `head`.

    Raises:
        ValueError: if the name is unknown.

    Example:
        >>> from genbounds import nn
        >>> nn.recipes.network("digits").head
        Linear(in_features=64, out_features=10, bias=True)
    """
    tasks = _COMPRESSED if compressed else _DATA_FREE if data_free else _LEARNT
    model = tasks[datasets.require_name(name)].network()
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model


def certify_dataset(
    name: str,
    *,
    data_dir: str | os.PathLike[str] | None = None,
    prior_fraction: float | None = None,
    delta: float = 0.05,
    seed: int = 0,
    kind: str | Sequence[str] | None = None,
    bound: AnyBound | None = None,
    params: Mapping[str, float] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Certificate:
    """Train and certify a network on a public data set. The test set serves only to report `test_error`.

    Args:
        name: one of `datasets.NAMES`.
        data_dir: a folder with the data set's four IDX files. By default they are downloaded.
        prior_fraction: the share of the data that trains the prior, by default the recipe's own. At 0 the data-free
            recipe is used, which is a linear classifier on fixed features.
        delta: the total probability of failure.
        seed: decides the initial weights, the split, the training and the draws.
        kind: the kind of certificate, as in `certify`. "compression" on its own has a recipe apart, a small CNN that
            takes all the data unless `prior_fraction` is given.
        bound: a catalogue id, a Fact or a compiled Bound, in place of the recipe's own.
        params: values of the bound's own parameters, which replace the recipe's.
        checkpoint: a file that keeps the state of training. The same call resumes from it.
        device: where to train and measure, as in `certify`.
        progress: whether to report on standard error.

    Returns:
        The certificate.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the name is unknown, the files are bad, a number is out of range or the device is absent.
        Refused: if the bound does not suit the kind, or the checkpoint belongs to another run.

    Example:
        >>> from genbounds import nn
        >>> certificate = nn.recipes.certify_dataset("digits", prior_fraction=0.05, kind="held-out", progress=False)
        >>> certificate.n_prior, certificate.n
        (75, 1425)
    """
    stream = Stream(integer("seed", seed, minimum=0))
    is_compressed = asks_only_for_messages(kind, bound)
    task = (_COMPRESSED if is_compressed else _LEARNT)[datasets.require_name(name)]
    share = (
        task.prior_fraction
        if prior_fraction is None
        else probability("prior_fraction", prior_fraction, allow_zero=True)
    )
    if is_compressed and share > 0:  # the recipe's own dimension is for a network that starts untrained
        task = replace(task, recipe=compression_recipe())
    elif not is_compressed and share == 0:
        task = _DATA_FREE[name]
    if bound is None and task.lam and is_pac_bayes_or_best(kind) and isinstance(params, Mapping | None):
        defaults = {"lam": task.lam, "delta_mc": _MONTE_CARLO_SHARE * probability("delta", delta)}
        bound, params = "pac_bayes_catoni", defaults | dict(params or {})
    plan = make_plan(kind, bound, delta=delta, params=params, priors=task.recipe.n_priors)
    device = choose_device(device)
    train, test = datasets.load(name, data_dir=data_dir, progress=progress)
    with (stream / "initialisation").as_global():
        model = network(name, data_free=share == 0, compressed=is_compressed)
    details = {"dataset": name}
    certificate = run(
        model, train, test, share, plan, task.recipe, seed, device, progress, details, checkpoint=checkpoint
    )
    warn_if_contradicted(certificate)
    return certificate
