"""The measurements of each kind of certificate, on weights that are final."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.planning import Plan
from ..data.examples import Examples
from ..estimation.losses import example_losses, require_unit_range
from ..estimation.risk import estimate, mean_loss, round_up, sampled_loss
from ..laws.divergence import kl, upper_log_ratio
from ..laws.gaussian import Gaussian, private_copy
from ..runtime.devices import float64_device
from ..runtime.progress import track
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler, evaluating
from .job import Job, TrainedModel, probe
from .predictor import Predictor
from .weights import checksum, weights_of

_TEST_TERMS = 10_000  # at least; a small test set is passed over several times


def measure(job: Job, plans: Sequence[Plan], subject: TrainedModel) -> Certificate:
    """The certificate of one candidate, which has a plan for each of its stages."""
    job = replace(job, stream=job.stream / plans[-1].kind, details={**job.details, **subject.details})
    if subject.network is not None:
        return _one_network(job, plans[0], subject.network, subject.laws)
    job = replace(job, details={**job.details, "slack": subject.slack})
    sampler = Sampler(subject.laws[1], job.parts.bound, job.stream / "probe")
    certificate = _averaged(job, plans[0], sampler, subject.laws[0], subject.slack)
    for t, (plan, size, (p, q)) in enumerate(
        zip(plans[1:], subject.sizes[1:], pairwise(subject.laws[1:]), strict=True)
    ):
        stream = job.stream / f"stage {t + 2}"
        previous, sampler = sampler, Sampler(q, job.parts.bound, stream / "probe")
        certificate = _stage(replace(job, stream=stream), plan, certificate, size, previous, sampler, p)
    if job.test is None:
        return certificate
    passes, stage = -(-_TEST_TERMS // len(job.test)), job.stage("Measuring the test error")
    error = sampled_loss(sampler, job.test, job.scored, passes, job.stream / "test", stage)
    return replace(certificate, test_error=min(1.0, error), n_test=len(job.test))


def with_predictor(certificate: Certificate, job: Job, subject: TrainedModel, data: str) -> Certificate:
    """Add what the certificate is about. `data` is the fingerprint of the whole sample."""
    weights = weights_of(subject.laws, subject.network, job.parts, data)
    predictor: Module | Predictor
    if subject.network is None:
        sampler = Sampler(subject.laws[-1], job.parts.bound, job.stream / "probe")
        predictor = Predictor(sampler, subject.laws[-2], job.stream / "predictor")
    else:
        predictor = private_copy(subject.network).eval()
    details = {**certificate.details, "weights": checksum(weights)}
    return replace(certificate, predictor=predictor, weights=weights, details=details)


def _averaged(job: Job, plan: Plan, sampler: Sampler, p: Gaussian, slack: float) -> Certificate:
    examples, stage = job.parts.bound, job.stage("Estimating the risk")
    estimated = estimate(sampler, examples, job.scored, plan.delta_mc, slack, job.stream / "estimate", stage)
    return plan.certify(
        n=len(examples),
        n_prior=len(job.parts.prior),
        kl=_kl(sampler, p),
        **estimated.measured,  # type: ignore[arg-type]
        prior_loss=_upper_loss(job, p.model) if job.has_baseline else None,
        details={**job.details, "sampling": sampler.path},
    )


def _one_network(job: Job, plan: Plan, network: Module, laws: Sequence[Gaussian]) -> Certificate:
    loss, measured = _upper_loss(job, network), {}
    if laws:
        p, q = laws
        drawn = {name: network.get_parameter(name).detach() for name in q.mean}
        measured["info_density"] = upper_log_ratio(q, p, drawn)
    return plan.certify(
        n=len(job.parts.bound),
        n_prior=len(job.parts.prior),
        train_loss=loss,
        **measured,  # type: ignore[arg-type]
        prior_loss=(_upper_loss(job, laws[0].model) if laws else loss) if job.has_baseline else None,
        test_error=None if job.test is None else _exact_loss(job, network, job.test),
        n_test=None if job.test is None else len(job.test),
        details=job.details,
    )


def _stage(
    job: Job, plan: Plan, before: Certificate, size: int, previous: Sampler, sampler: Sampler, p: Gaussian
) -> Certificate:
    """The previous posterior is drawn once for each example, and this one as often as the first stage was."""
    examples = job.parts.bound.take(slice(-size, None))
    passes = -(-(before.stages[0].n_draws or 1) // size)
    was_right = 1 - _losses(job, previous, examples, job.stream / "previous")
    totals = was_right.new_zeros(3)
    for index in track(range(passes), passes, job.stage(f"Estimating stage {len(before.stages) + 1}")):
        losses = _losses(job, sampler, examples, job.stream / f"pass {index}")
        totals += torch.stack([losses.maximum(was_right), losses, losses.minimum(was_right)]).mean(dim=1)
    no_better, train_loss, worse = (min(1.0, round_up(total / passes)) for total in totals.tolist())
    return plan.certify(
        previous=before,
        n=size,
        n_prior=before.n + before.n_prior - size,
        kl=_kl(sampler, p),
        train_loss=train_loss,
        n_draws=passes * size,
        no_better=no_better,
        worse=worse,
        details={**job.details, "sampling": sampler.path},
    )


def _losses(job: Job, sampler: Sampler, examples: Examples, stream: Stream) -> Tensor:
    """The loss of each example, under a draw of its own."""
    generator = stream.generator(sampler.device)
    losses = torch.empty(len(examples), dtype=torch.float64, device=float64_device(sampler.device))
    groups = [slice(start, start + sampler.batch_size) for start in range(0, len(examples), sampler.batch_size)]
    for group, (x, y) in zip(groups, examples.load_each(groups, sampler.device), strict=True):
        losses[group] = example_losses(job.scored, sampler(x, generator), y).detach()
    require_unit_range(float(losses.min()), float(losses.max()))
    return losses


def _kl(sampler: Sampler, p: Gaussian) -> float:
    """Measured on the very copy that made the draws, which also shows that its other state is still the prior's."""
    return round_up(float(kl(sampler.q, p).detach()))


def _upper_loss(job: Job, network: Module) -> float:
    """On the bound's examples. A count of errors is exact, so there only the division rounds."""
    loss = _exact_loss(job, network, job.parts.bound)
    return min(1.0, round_up(loss)) if job.loss else loss and math.nextafter(loss, 1)


def _exact_loss(job: Job, network: Module, examples: Examples) -> float:
    probed = probe(network, examples, job.stream / "probe")
    before = private_copy(probed.q)
    with evaluating(probed.device):
        loss = mean_loss(probed.q.model, examples, job.scored, 256, probed.device)
    probed.require_unchanged(before)
    return min(1.0, loss)
