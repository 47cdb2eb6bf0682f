"""What each kind of certificate tells the procedure, and the measurement that all kinds share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from torch.nn import Module

from ....catalog import Certificate
from ....catalog.planning import Plan
from ...data.calling import run_model
from ...data.examples import (
    Examples,
)
from ...estimation.non_finite import counting_non_finite
from ...estimation.risk import mean_loss, round_up
from ...laws.gaussian import private_copy
from ...runtime.devices import evaluating
from ...sampling.sampler import Sampler
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from ..validation import trial_law


class KindProcedure(ABC):
    """How to learn and how to measure one candidate certificate, which has a plan for each of its stages."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.plans = tuple(plans)

    @property
    def n_laws(self) -> int:
        """How many Gaussians the trained model has: the prior, and a posterior for each stage."""
        return 1 + len(self.plans)

    @property
    def has_message(self) -> bool:
        """Whether it trains a message, which pays for all that it learns and so needs no examples set aside."""
        return self.plans[0].definition.has_message

    def validate_given_prior(self, priors: int) -> None:  # noqa: B027
        """Raise if this kind cannot take the user's own prior, chosen from a list of `priors`. By default it can."""

    def validate(self, sampler: Sampler, n: int) -> None:  # noqa: B027
        """Raise now what would be raised after training, with n examples for the bound. By default nothing would."""

    @abstractmethod
    def learn(self, search: PosteriorLearner) -> TrainedModel:
        """What the certificate will be about."""

    def measure(self, job: Job, trained: TrainedModel) -> Certificate:
        """The certificate of weights that are final. Each kind draws from a random stream of its own."""
        stream = job.stream / self.plans[-1].kind
        details = {**job.details, **job.loss.details, **trained.details}
        with counting_non_finite() as non_finite:
            certificate = self._measure(replace(job, stream=stream, details=details), trained)
        assert certificate.loss_range == job.loss.loss_range, "a kind must hand its plan the range of the loss"
        return non_finite.reported(certificate, job.loss)

    @abstractmethod
    def _measure(self, job: Job, trained: TrainedModel) -> Certificate: ...


def upper_loss(job: Job, network: Module) -> float:
    """The loss of one network on the bound's examples, rounded upward."""
    loss = exact_loss(job, network, job.parts.bound)
    if not job.loss.zero_one:
        return min(1.0, round_up(loss))
    # A count of errors is exact, so only its division by n rounds.
    return math.nextafter(loss, 1) if loss else 0.0


def exact_loss(job: Job, network: Module, examples: Examples) -> float:
    """One network is refused for all that a randomised one is refused for, such as outputs that mix examples."""
    sampler = Sampler(trial_law(network), examples, job.stream / "probe")
    before = private_copy(sampler.q)
    with evaluating(sampler.device):
        loss = mean_loss(lambda x: run_model(sampler.q.model, x), examples, job.certified_loss, 256, sampler.device)
    sampler.require_unchanged(before)
    return min(1.0, loss)
