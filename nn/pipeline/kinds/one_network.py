"""The kinds that are about one network with fixed weights, whose loss is computed and not estimated."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ....catalog import Certificate
from ....catalog.certificates import UNIT_RANGE, LossRange, from_unit
from ....catalog.holdout import certify_held_out
from ....catalog.planning import Plan
from ....derive import Refused
from ...estimation.fixed_network import FixedNetwork
from ...estimation.risk import round_up
from ...laws.divergence import upper_log_ratio
from ...laws.gaussian import placement, private_copy, rounded_draw
from ...runtime.processes import broadcast_weights
from ...runtime.tensor_files import overwrite_tensors
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from .base import KindProcedure, exact_loss, upper_loss

_ALONE = "one example at a time, which is how the predictor runs the model"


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
        plan, bound, loss = self.plans[0], job.parts.bound, job.loss
        fixed = trained.fixed
        if fixed is None:
            fixed = FixedNetwork(
                trained.network, bound, next(trained.network.parameters()).device, job.stream / "probe"
            )
        losses = fixed.losses(bound, loss, job.progress_title("Measuring the loss"))
        test_error = None if job.test is None else float(fixed.losses(job.test, loss).mean())
        details = {name: x for name, x in job.details.items() if name != "evaluation"}
        if trained.fixed is not None and fixed.runs_alone:
            details["evaluation"] = _ALONE
        common: dict[str, Any] = {"n_prior": len(job.parts.prior), "n_test": job.n_test, "details": details}
        if plan.is_default and (job.grouping or not loss.zero_one):
            return certify_held_out(
                _in_own_units(losses, loss.loss_range),
                delta=plan.delta,
                loss_range=loss.loss_range,
                zero_one=loss.zero_one,
                groups=job.grouping.groups,
                by=job.grouping.by,
                test_error=None if test_error is None else from_unit(test_error, loss.loss_range),
                is_prior=job.has_baseline,
                **common,
            )
        assert not job.grouping, "a bound of the user's own would count each example of a group"
        mean = float(losses.sum()) / len(bound)
        # A count of errors is exact, so only its division by n rounds.
        upper = (mean and math.nextafter(mean, 1)) if loss.zero_one else min(1.0, round_up(mean))
        return plan.certify(
            n=len(bound),
            train_loss=upper,
            prior_loss=upper if job.has_baseline else None,
            test_error=test_error,
            loss_range=loss.loss_range,
            **common,
        )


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


def _in_own_units(scaled: Tensor, loss_range: LossRange) -> Tensor:
    """Rounded upward."""
    if loss_range == UNIT_RANGE:
        return scaled
    low, high = loss_range
    return torch.nextafter(low + round_up(high - low) * scaled, scaled.new_tensor(math.inf)).clamp(low, high)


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
