"""Certify a model, and measure a certificate again."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import torch
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.certificates import warn_if_contradicted
from ...catalog.holdout import require_aligned
from ...catalog.planning import AnyBound, AnyPlan, Plan, asks_only_for_messages, make_plan, plans_in
from ...derive import Refused
from ...numeric.arguments import integer, probability
from ..data.collating import CollateFunction
from ..data.examples import Batching, LabelledData
from ..estimation.losses import LossFunction
from ..laws.divergence import require_comparable
from ..laws.gaussian import Gaussian
from ..losses.own import as_loss, require_certified
from ..runtime.devices import choose_device, placed
from ..runtime.processes import Shard
from ..runtime.randomness import Stream
from ..training.checkpoint import stored_stages
from ..training.posterior import PosteriorTraining
from ..training.prior import PriorTraining
from .finished import certify_finished, remeasure_held_out
from .job import Indices, Job, PriorTrainer, Recipe, TrainedModel, UserOverrides
from .kinds import is_held_out, procedure_for
from .procedure import run, with_predictor
from .validation import validate_inputs
from .weights import Weights, checksum, compressed_of, laws_of, split_of

_USUAL_FRACTION = 0.5
LEARNT_PRIOR = Recipe(PriorTraining(), PosteriorTraining(epochs=3), scales=(0.01,))
GIVEN_PRIOR = Recipe(PriorTraining(epochs=0), PosteriorTraining(epochs=50, learning_rate=0.1), scales=())
# Release 0.1.0 trained a posterior at each of three scales. A checkpoint of such a run ends as it began.
_THREE_SCALES = Recipe(GIVEN_PRIOR.prior, PosteriorTraining(epochs=30, learning_rate=0.1), scales=(0.03, 0.3, 1.0))
_AT_FIRST_SCALE = {"posterior.1", "stage 1.1"}  # the stages with which it began


def certify(
    model: Module,
    data: LabelledData,
    prior_fraction: float | None = None,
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
    groups: Iterable[Any] | None = None,
    by: Iterable[Any] | None = None,
    prior: Gaussian | None = None,
    priors: int = 1,
    test_data: LabelledData | None = None,
    epochs: int | None = None,
    slack: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    collate_fn: CollateFunction | None = None,
    batch_size: int | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Certificate:
    """Train a copy of `model` on `data`, and bound its loss on new examples.

    With probability at least 1 − delta, the mean loss of `certificate.predictor` on new examples is at most
    `certificate.value`. That assumes, and nothing can check, that the data are i.i.d. and that the model as it is
    handed in, with its preprocessing and these arguments, was chosen without seeing the bound's examples.

    Args:
        model: maps a batch of inputs to outputs, and is left untouched. With `prior`, it is your trained posterior.
            With kind="held-out" and prior_fraction=0 nothing is trained, and it may be any module that torch can run.
        data: a pair (X, y) of tensors or arrays, where X may be a dict of them; or a Dataset, a list or a DataLoader of
            (input, label) pairs, or of dicts with a "label" or "labels" field. Labels may be strings.
        prior_fraction: the share of the data that trains the prior. At 0 the prior is noise around the given weights,
            whose scales, with any lowering of hidden biases, are learnt from a list that the bound pays for.
            By default it is 0.5, but a compression certificate takes all the data unless there is a `train_prior`.
        delta: the total probability of failure, Monte Carlo error and every choice included.
        seed: decides the split, the training and the draws. The best of k seeds costs k times delta.
        kind: "pac-bayes", "single-draw", "held-out", "recursive" or "compression"; a list, for the best of them; or
            "best", for the best of the first three. By default it follows from `bound`, or is "pac-bayes", or with
            `by` is "held-out".
        bound: a catalogue id, a Fact or a compiled Bound, in place of the kind's own.
        params: values of the bound's own parameters, such as {"lam": 0.1}, and the "stages" of a recursion.
        loss: one of `nn.losses`, or a function that gives one value in [0, 1] an example from (outputs, labels). By
            default it is the 0-1 loss, of a score for each class or of one logit.
        stochastic: names or patterns of the parameters or submodules that are trained and drawn; the rest are frozen.
        train_prior: `train_prior(model, dataset)` trains a copy of the model, in place, on the prior's examples.
        split: the indices of the prior's examples and of the bound's, in place of `prior_fraction`.
        groups: for each example, the independent unit that it belongs to, such as a patient. The split is then by
            group, and the risk is the expected mean loss of a new group.
        by: for each example, its class or subgroup, with kind="held-out". Each gets a bound, in
            `certificate.subgroups`, and the value is their mean.
        prior: your own prior, which has seen only the first part of `split`. Nothing is then trained.
        priors: how many priors `prior` was chosen from with the help of the bound's examples.
        test_data: only to report `test_error` once all else is final, and to warn if that contradicts the value.
        epochs: passes of training: of the prior, or of the posterior or message where the prior has no examples.
        slack: the wanted Monte Carlo error; by default it is small beside what the bound adds, in [0.001, 0.005].
        checkpoint: a file that keeps the state of training. The same call resumes from it.
        collate_fn: makes a batch of a list of items. By default it is a DataLoader's own, or else dicts are padded.
        batch_size: the most examples in any one run of the model. By default it is a DataLoader's own, if there is one.
        device: "cuda", "cpu" or "mps". By default it is CUDA if there is one, and otherwise the CPU.
        progress: whether to report on standard error.

    Returns:
        The certificate. Its `predictor` is what the bound is about, and its `weights` can be saved.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the data are empty, mismatched or not finite, or if arguments are out of range or conflict.
        Refused: if the bound would not hold, as for a loss outside its range, an example that is listed twice or a
            model that mixes the examples of a batch; or if the checkpoint belongs to another run.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> certificate = nn.certify(model, (x, y), prior_fraction=0, kind="held-out", progress=False)
        >>> certificate.n, round(certificate.value, 3)
        (100, 0.03)
    """
    if by is not None and kind is None and bound is None:  # no other kind has subgroups
        kind = "held-out"
    is_split_asked_for = any(argument is not None for argument in (prior_fraction, split, train_prior))
    if prior_fraction is None:
        prior_fraction = 0.0 if asks_only_for_messages(kind, bound) and not is_split_asked_for else _USUAL_FRACTION
    is_learnt = probability("prior_fraction", prior_fraction, allow_zero=True) > 0
    if isinstance(split, tuple | list) and split and hasattr(split[0], "__len__"):
        is_learnt = len(split[0]) > 0
    if isinstance(stochastic, Iterable) and not isinstance(stochastic, str):
        stochastic = sorted(stochastic, key=str)  # it is read twice, and a checkpoint compares it
    loss = as_loss(loss)
    overrides = UserOverrides(loss, stochastic, train_prior, split, prior)
    recipe = _recipe(is_learnt, epochs, slack, checkpoint)
    if not (is_learnt and is_split_asked_for):
        recipe = replace(recipe, compression=replace(recipe.compression, epochs=epochs))
    if prior is None:
        _validate_for_training(model, overrides, priors, is_learnt)
        priors = recipe.n_priors
    else:
        _validate_given_posterior(model, overrides, epochs)
        recipe = replace(recipe, prior=PriorTraining(epochs=0), scales=(1.0,))

    def plan_for(count: int) -> AnyPlan:
        return make_plan(kind, bound, delta=delta, params=params, priors=count, zero_one=loss.zero_one)

    plan = plan_for(priors)
    if prior is not None:
        for plans in plans_in(plan):
            procedure_for(plans).validate_given_prior(priors)
    _validate_grouping(plan, data, groups, by, test_data is not None)
    given = model, data, test_data, prior_fraction
    own: dict[str, Any] = {
        "overrides": overrides,
        "reading": Batching(collate_fn, batch_size),
        "groups": groups,
        "by": by,
    }
    is_finished = prior is None and train_prior is None and not (is_learnt and recipe.prior.epochs)
    if is_finished and isinstance(plan, Plan) and is_held_out(plan.kind):
        certificate = certify_finished(*given, plan, seed, device, progress, **own)
    else:
        own |= {"is_split_asked_for": is_split_asked_for, "plan_for": plan_for}
        certificate = run(*given, plan, recipe, seed, choose_device(device), progress, {}, checkpoint=checkpoint, **own)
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
    collate_fn: CollateFunction | None = None,
    batch_size: int | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Certificate:
    """Measure everything again, with no training, and apply the certificate's own fact.

    The Monte Carlo draws are new, but a single draw is not made again. Of the best of several certificates, the
    chosen one is measured, at its share of δ. Keeping the smaller of two measurements costs the Monte Carlo share
    of δ twice.

    Args:
        certificate: the certificate to measure again, as `certify` or `catalog.load` gives it.
        weights: its weights, as `certificate.weights` or `Weights.load` gives them.
        data: the certified examples, in their order.
        loss: the certified loss, which is left out if that was the 0-1 loss.
        seed: decides the Monte Carlo draws. By default it comes from the system.
        collate_fn: makes a batch of a list of items. By default it is a DataLoader's own, or else dicts are padded.
        batch_size: the most examples in any one run of the model. By default it is a DataLoader's own, if there is one.
        device: "cuda", "cpu" or "mps". By default it is CUDA if there is one, and otherwise the CPU.
        progress: whether to report on standard error.

    Returns:
        A new certificate, with its predictor and its weights.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if the weights or the data are not the certified ones, or the loss is another.
        Refused: if the certificate and its weights differ in their examples or stages.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> certificate = nn.certify(model, (x, y), prior_fraction=0, kind="held-out", progress=False)
        >>> again = nn.remeasure(certificate, certificate.weights, (x, y), progress=False)
        >>> again.value == certificate.value
        True
    """
    if not isinstance(certificate, Certificate):
        raise TypeError(f"certificate must be a Certificate, as catalog.load gives, got {type(certificate).__name__}")
    if not isinstance(weights, Weights):
        raise TypeError(f"weights must be Weights, as Weights.load(path, model) gives, got {type(weights).__name__}")
    chosen = certificate.chosen
    if chosen.details.get("weights") != checksum(weights):
        raise ValueError("weights must be those of this certificate, but their checksum is not the one that it records")
    loss = as_loss(loss)
    require_certified(loss, chosen)
    place = choose_device(device)
    if seed is None:
        seed = Shard.current(place).of_rank_zero(secrets.randbits(63))
    stream = Stream(integer("seed", seed, minimum=0)) / "again"
    reading = Batching(collate_fn, batch_size)
    if is_held_out(chosen.kind):
        return remeasure_held_out(chosen, weights, data, loss, stream, device, progress, reading)
    network = weights.network
    trained = TrainedModel(
        laws=tuple(placed(law, place) for law in laws_of(weights)),
        network=None if network is None else placed(network, place),
        compressed=compressed_of(weights, place),
        sizes=tuple(stage.n for stage in chosen.stages),
        slack=probability("the certificate's slack", chosen.details.get("slack", TrainedModel.slack)),
    )
    trial = trained.laws[-1] if network is None else network
    examples, _, _ = validate_inputs(trial, data, None, loss, stream / "checks", has_split=True, reading=reading)
    parts = split_of(weights, examples)
    procedure = procedure_for([Plan.of(stage) for stage in chosen.stages])
    if len(parts.bound) != trained.sizes[0] or len(trained.laws) != procedure.n_laws:
        raise Refused("the certificate has other examples or stages than its weights")
    details = {**chosen.details, "device": place.type}
    job = Job(parts, None, loss, stream, progress, has_baseline=chosen.prior_loss is not None, details=details)
    return with_predictor(procedure.measure(job, trained), job, trained, examples.fingerprint(), weights)


def _recipe(is_learnt: bool, epochs: int | None, slack: float | None, checkpoint: object) -> Recipe:
    recipe = LEARNT_PRIOR
    if not is_learnt:
        recipe = _THREE_SCALES if stored_stages(checkpoint) & _AT_FIRST_SCALE else GIVEN_PRIOR
    recipe = replace(recipe, slack=None if slack is None else probability("slack", slack))
    if epochs is None:
        return recipe
    if is_learnt:
        return replace(recipe, prior=replace(recipe.prior, epochs=integer("epochs", epochs, minimum=0)))
    return replace(recipe, posterior=replace(recipe.posterior, epochs=integer("epochs", epochs, minimum=0)))


def _validate_grouping(plan: AnyPlan, data: object, groups: object, by: object, has_test_data: bool) -> None:
    """Refuse the arguments that cannot go with `groups` and `by`."""
    if groups is None and by is None:
        return
    x, y = data if isinstance(data, tuple | list) and len(data) == 2 else (None, None)
    require_aligned({"X": x, "y": y, "groups": groups, "by": by})
    name = "by" if groups is None else "groups"
    if has_test_data:
        raise ValueError(
            f"test_data has no {name}, so its error would not be the risk that is certified. Leave it out, and score "
            "certificate.predictor on it yourself."
        )
    if by is not None and not is_held_out(plan.kind):
        raise ValueError('by= needs kind="held-out". For another kind, certify the examples of each subgroup apart')
    if is_held_out(plan.kind) and not plans_in(plan)[0][0].is_default:
        raise ValueError(f"a held-out certificate with {name}= has a bound of its own; leave out bound=")


def _validate_for_training(model: Module, overrides: UserOverrides, priors: int, is_learnt: bool) -> None:
    if isinstance(model, Gaussian) or priors != 1:
        raise ValueError("a Gaussian as the model, and priors=, are for a posterior of your own: give its prior= too")
    if overrides.train_prior is not None and not callable(overrides.train_prior):
        raise TypeError(f"train_prior must be a function of (model, dataset), got {overrides.train_prior!r:.80}")
    if overrides.train_prior is not None and not is_learnt:
        raise ValueError("train_prior needs examples, and prior_fraction or split leaves none for the prior")


def _validate_given_posterior(posterior: Module, overrides: UserOverrides, epochs: int | None) -> None:
    if not isinstance(posterior, Gaussian) or not isinstance(overrides.prior, Gaussian):
        got = f"{type(overrides.prior).__name__} and {type(posterior).__name__}"
        raise TypeError(f"prior and model must both be Gaussians, the model being the posterior, got {got}")
    if overrides.split is None:
        raise ValueError(
            "prior= needs split=(the indices that the prior has seen, the bound's indices); for a prior that has seen "
            "none, give split=([], range(len(y)))"
        )
    unused = {"stochastic": overrides.stochastic, "train_prior": overrides.train_prior, "epochs": epochs}
    if given := [name for name, value in unused.items() if value is not None]:
        raise ValueError(f"{given[0]} has no effect with prior=, as nothing is trained; leave it out")
    require_comparable(posterior, overrides.prior)
