"""The PAC-Bayes kind, which is about a predictor that draws its weights afresh for each example."""

import math
from dataclasses import replace

from ....catalog import Certificate
from ....catalog.certificates import from_unit
from ...estimation.risk import estimate, round_up, sampled_loss
from ...laws.divergence import kl
from ...laws.gaussian import Gaussian
from ...sampling.sampler import Sampler
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from .base import KindProcedure, upper_loss

_MIN_TEST_TERMS = 10_000  # a small test set is passed over several times


class PacBayesProcedure(KindProcedure):
    """A posterior, whose loss is estimated with fresh draws."""

    def validate(self, sampler: Sampler, n: int) -> None:
        self.plans[0].certified(sampler.blocks)  # the bound must suit the way in which the model is sampled

    def learn(self, search: PosteriorLearner) -> TrainedModel:
        return search.common_posterior(self.plans[0])

    def _measure(self, job: Job, trained: TrainedModel) -> Certificate:
        job = replace(job, details={**job.details, "slack": trained.slack})
        certificate, sampler = self._measure_stages(job, trained)
        if job.test is None:
            return certificate
        passes, title = math.ceil(_MIN_TEST_TERMS / len(job.test)), job.progress_title("Measuring the test error")
        error = sampled_loss(sampler, job.test, job.certified_loss, passes, job.stream / "test", title)
        return replace(certificate, test_error=from_unit(min(1.0, error), job.loss.loss_range), n_test=job.n_test)

    def _measure_stages(self, job: Job, trained: TrainedModel) -> tuple[Certificate, Sampler]:
        """The certificate, and the sampler of the posterior that it is about."""
        plan, examples = self.plans[0], job.parts.bound
        p, q = trained.laws[:2]
        sampler = Sampler(q, examples, job.stream / "probe")
        stream, title = job.stream / "estimate", job.progress_title("Estimating the risk")
        estimated = estimate(sampler, examples, job.certified_loss, plan.delta_mc, trained.slack, stream, title)
        certificate = plan.certify(
            n=len(examples),
            n_prior=len(job.parts.prior),
            kl=upper_kl(sampler, p),
            **estimated.measured,  # type: ignore[arg-type]
            prior_loss=upper_loss(job, p.model) if job.has_baseline else None,
            details={**job.details, "sampling": sampler.path},
            loss_range=job.loss.loss_range,
        )
        return certificate, sampler


def upper_kl(sampler: Sampler, p: Gaussian) -> float:
    """Measured on the very copy that made the draws, which also shows that its other state is still the prior's."""
    return round_up(float(kl(sampler.q, p).detach()))
