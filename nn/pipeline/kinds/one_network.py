"""The kinds that are about one network with fixed weights, whose loss is computed and not estimated."""

from dataclasses import replace
from typing import Any

from torch.nn import Module

from ....catalog import Certificate
from ....catalog.planning import Plan
from ....derive import Refused
from ...laws.divergence import upper_log_ratio
from ...laws.gaussian import placement, private_copy, rounded_draw
from ...runtime.processes import broadcast_weights
from ...runtime.tensor_files import overwrite_tensors
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from .base import KindProcedure, exact_loss, upper_loss


class HeldOutProcedure(KindProcedure):
    """The prior's network itself, tested on the bound's examples."""

    @property
    def n_laws(self) -> int:
        return 0

    def validate_given_prior(self, priors: int) -> None:
        if priors > 1:
            raise Refused(
                "a held-out certificate needs a network that was chosen without the bound's examples: priors=1"
            )

    def learn(self, search: PosteriorLearner) -> TrainedModel:
        return TrainedModel(network=search.prior_network)

    def _measure(self, job: Job, trained: TrainedModel) -> Certificate:
        assert trained.network is not None
        loss = upper_loss(job, trained.network)
        prior_loss = loss if job.has_baseline else None
        return _certify(job, self.plans[0], trained.network, train_loss=loss, prior_loss=prior_loss)


class SingleDrawProcedure(KindProcedure):
    """One draw from the posterior, which is priced by its information density."""

    def learn(self, search: PosteriorLearner) -> TrainedModel:
        """Nothing may choose among several draws, so the one draw is made here and nowhere else."""
        trained = search.common_posterior(self.plans[0])
        _, q = trained.laws
        device, _ = placement(q)
        drawn = rounded_draw(q, (search.job.stream / "the draw").generator(device))
        network = private_copy(q.model)
        overwrite_tensors({name: network.get_parameter(name) for name in drawn}, drawn)
        broadcast_weights(network)
        return replace(trained, network=network)

    def _measure(self, job: Job, trained: TrainedModel) -> Certificate:
        network, (p, q) = trained.network, trained.laws
        assert network is not None
        loss = upper_loss(job, network)
        drawn = {name: network.get_parameter(name).detach() for name in q.mean}
        density = upper_log_ratio(q, p, drawn)
        prior_loss = upper_loss(job, p.model) if job.has_baseline else None
        return _certify(job, self.plans[0], network, train_loss=loss, info_density=density, prior_loss=prior_loss)


def _certify(job: Job, plan: Plan, network: Module, **measured: Any) -> Certificate:
    return plan.certify(
        n=len(job.parts.bound),
        n_prior=len(job.parts.prior),
        test_error=None if job.test is None else exact_loss(job, network, job.test),
        n_test=job.n_test,
        details=job.details,
        loss_range=job.loss.loss_range,
        **measured,
    )
