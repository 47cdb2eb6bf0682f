"""Certify a model, and measure a certificate again."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import torch
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.certificates import warn_if_contradicted
from ...catalog.planning import AnyBound, Plan, make_plan, plans_in
from ...derive import Refused
from ...numeric.arguments import integer, probability
from ..data.examples import LabelledData
from ..estimation.losses import LossFunction
from ..laws.divergence import require_comparable
from ..laws.gaussian import Gaussian
from ..runtime.devices import choose_device as choose_device
from ..runtime.processes import Shard
from ..runtime.randomness import Stream
from ..training.posterior import PosteriorTraining
from ..training.prior import PriorTraining
from .job import Indices, Job, TrainedModel, validate_inputs
from .learning import Recipe as Recipe
from .measuring import measure, with_predictor
from .procedure import Own, PriorTrainer
from .procedure import run as run
from .weights import Weights, checksum, laws_of, split_of

LEARNT_PRIOR = Recipe(PriorTraining(), PosteriorTraining(epochs=3), scales=(0.01,))
# The given weights may be anything from pretrained, which wants little noise, to random, which wants much.
GIVEN_PRIOR = Recipe(PriorTraining(epochs=0), PosteriorTraining(epochs=30, learning_rate=0.1), scales=(0.03, 0.3, 1.0))


def certify(
    model: Module,
    data: LabelledData,
    prior_fraction: float = 0.5,
    delta: float = 0.05,
    seed: int = 0,
    *,
    kind: str | Sequence[str] | None = None,
    bound: AnyBound | None = None,
    params: Mapping[str, float] | None = None,
    loss: LossFunction | None = None,
    stochastic: Iterable[str] | None = None,
    train_prior: PriorTrainer | None = None,
    split: tuple[Indices, Indices] | None = None,
    prior: Gaussian | None = None,
    priors: int = 1,
    test_data: LabelledData | None = None,
    epochs: int | None = None,
    slack: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Certificate:
    """Train a copy of `model` on `data`, and bound its loss on new examples.

    With probability at least 1 − delta, the mean loss of `certificate.predictor` on new examples is at most
    `certificate.value`. That assumes, and nothing can check, that the data are i.i.d. and that the model as it is
    handed in, with its preprocessing and these arguments, was chosen without seeing the bound's examples.

    Args:
        model: maps a batch of inputs to outputs, and is left untouched. With `prior`, it is your trained posterior.
        data: a pair (X, y) of tensors or arrays, where X may be a dict of them, or a Dataset of (input, label) pairs.
        prior_fraction: the share of the data that trains the prior. At 0 the prior is centred on the given weights.
        delta: the total probability of failure, Monte Carlo error and every choice included.
        seed: decides the split, the training and the draws. The best of k seeds costs k times delta.
        kind: "pac-bayes", "single-draw", "held-out" or "recursive"; a list, for the best of them; or "best", for the
            best of the first three. By default it follows from `bound`, or is "pac-bayes".
        bound: a catalogue id, a Fact or a compiled Bound, in place of the kind's own.
        params: values of the bound's own parameters, such as {"lam": 0.1}, and the "stages" of a recursion.
        loss: gives one value in [0, 1] an example from (outputs, labels). By default it is the 0-1 loss.
        stochastic: names or patterns of the parameters or submodules that are trained and drawn; the rest are frozen.
        train_prior: `train_prior(model, dataset)` trains a copy of the model, in place, on the prior's examples.
        split: the indices of the prior's examples and of the bound's, in place of `prior_fraction`.
        prior: your own prior, which has seen only the first part of `split`. Nothing is then trained.
        priors: how many priors `prior` was chosen from with the help of the bound's examples.
        test_data: only to report `test_error` once all else is final, and to warn if that contradicts the value.
        epochs: passes of training: of the prior, or of the posterior where the prior has no examples.
        slack: the wanted Monte Carlo error; by default a tenth of what the bound adds to the loss, in [0.001, 0.005].
        checkpoint: a file that keeps the state of training. The same call resumes from it.
        device: by default CUDA, then MPS, then the CPU.
        progress: whether to report on standard error.
    """
    is_learnt = probability("prior_fraction", prior_fraction, allow_zero=True) > 0
    if isinstance(split, tuple | list) and split and hasattr(split[0], "__len__"):
        is_learnt = len(split[0]) > 0
    if isinstance(stochastic, Iterable) and not isinstance(stochastic, str):
        stochastic = sorted(stochastic, key=str)  # it is read twice, and a checkpoint compares it
    own = Own(loss, stochastic, train_prior, split, prior)
    recipe = _recipe(is_learnt, epochs, slack)
    if prior is None:
        _require_plain(model, own, priors, is_learnt)
        priors = recipe.n_priors
    else:
        _require_trained(model, own, epochs)
        recipe = replace(recipe, prior=PriorTraining(epochs=0), scales=(1.0,))
    plan = make_plan(kind, bound, delta=delta, params=params, priors=priors, zero_one=loss is None)
    if prior is not None and any(len(stages) > 1 for stages in plans_in(plan)):
        raise ValueError('kind="recursive" trains a posterior for each stage, so it cannot take prior=')
    if prior is not None and priors > 1 and any(stages[0].kind == "held-out" for stages in plans_in(plan)):
        raise Refused("a held-out certificate needs a network that was chosen without the bound's examples: priors=1")
    place = choose_device(device)
    certificate = run(
        model, data, test_data, prior_fraction, plan, recipe, seed, place, progress, {}, checkpoint=checkpoint, own=own
    )
    warn_if_contradicted(certificate)
    return certificate


@torch.inference_mode(False)
def remeasure(
    certificate: Certificate,
    weights: Weights,
    data: LabelledData,
    *,
    loss: LossFunction | None = None,
    seed: int | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Certificate:
    """The certificate that the same fact gives when everything is measured again, with no training.

    `data` must be the certified examples in their order, and `loss` the certified loss. The Monte Carlo draws are new,
    from `seed` or else from the system; a single draw is not made again. Of the best of several, the chosen one is
    measured, at its share of δ. Keeping the smaller of two measurements costs the Monte Carlo share of δ twice.
    """
    if not isinstance(certificate, Certificate):
        raise TypeError(f"certificate must be a Certificate, as catalog.load gives, got {type(certificate).__name__}")
    if not isinstance(weights, Weights):
        raise TypeError(f"weights must be Weights, as Weights.load(path, model) gives, got {type(weights).__name__}")
    chosen = certificate.chosen
    if chosen.details.get("weights") != checksum(weights):
        raise ValueError("weights must be those of this certificate, but their checksum is not the one that it records")
    if chosen.zero_one != (loss is None):
        raise ValueError(f"loss must be {'left out' if chosen.zero_one else 'given'}, as it was for this certificate")
    place, network, stages = choose_device(device), weights.network, chosen.stages
    seed = Shard.current(place).first(secrets.randbits(63)) if seed is None else integer("seed", seed, minimum=0)
    stream = Stream(seed) / "again"
    subject = TrainedModel(
        tuple(law.to(place) for law in laws_of(weights)),
        None if network is None else network.to(place),
        tuple(stage.n for stage in stages),
        probability("the certificate's slack", chosen.details.get("slack", TrainedModel.slack)),
    )
    trial = subject.laws[-1] if network is None else network
    examples, _, _ = validate_inputs(trial, data, None, loss, stream / "checks", has_split=True)
    details = {**chosen.details, "device": place.type}
    job = Job(split_of(weights, examples), None, loss, stream, progress, chosen.prior_loss is not None, None, details)
    if (len(job.parts.bound), len(subject.laws)) != (stages[0].n, (chosen.kind != "held-out") * (len(stages) + 1)):
        raise Refused("the certificate has other examples or stages than its weights")
    measured = measure(job, [Plan.of(stage) for stage in stages], subject)
    return with_predictor(measured, job, subject, examples.fingerprint())


def _recipe(is_learnt: bool, epochs: int | None, slack: float | None) -> Recipe:
    recipe = replace(
        LEARNT_PRIOR if is_learnt else GIVEN_PRIOR, slack=None if slack is None else probability("slack", slack)
    )
    if epochs is None:
        return recipe
    if is_learnt:
        return replace(recipe, prior=replace(recipe.prior, epochs=integer("epochs", epochs, minimum=0)))
    return replace(recipe, posterior=replace(recipe.posterior, epochs=integer("epochs", epochs, minimum=0)))


def _require_plain(model: Module, own: Own, priors: int, is_learnt: bool) -> None:
    if isinstance(model, Gaussian) or priors != 1:
        raise ValueError("a Gaussian as the model, and priors=, are for a posterior of your own: give its prior= too")
    if own.train_prior is not None and not callable(own.train_prior):
        raise TypeError(f"train_prior must be a function of (model, dataset), got {own.train_prior!r:.80}")
    if own.train_prior is not None and not is_learnt:
        raise ValueError("train_prior needs examples, and prior_fraction or split leaves none for the prior")


def _require_trained(posterior: Module, own: Own, epochs: int | None) -> None:
    if not isinstance(posterior, Gaussian) or not isinstance(own.prior, Gaussian):
        got = f"{type(own.prior).__name__} and {type(posterior).__name__}"
        raise TypeError(f"prior and model must both be Gaussians, the model being the posterior, got {got}")
    if own.split is None:
        raise ValueError(
            "prior= needs split=(the indices that the prior has seen, the bound's indices); for a prior that has seen "
            "none, give split=([], range(len(y)))"
        )
    unused = {"stochastic": own.stochastic, "train_prior": own.train_prior, "epochs": epochs}
    if given := [name for name, value in unused.items() if value is not None]:
        raise ValueError(f"{given[0]} has no effect with prior=, as nothing is trained; leave it out")
    require_comparable(posterior, own.prior)
