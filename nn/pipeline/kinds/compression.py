"""The kind that certifies one network, on examples that it was trained on, by the length of its message."""

import torch

from ....catalog import Certificate
from ....derive import Refused
from ...compression.descent import CompressionGoal
from ...compression.search import best_message
from ...compression.subspace import CompressedNetwork, Decoder
from ...laws.gaussian import stochastic_parameters
from ...losses.classes import ZERO_ONE
from ...runtime.processes import Shard
from ..job import Job, TrainedModel
from ..posterior_search import PosteriorLearner
from .base import KindProcedure, exact_loss, upper_loss


class CompressionProcedure(KindProcedure):
    """The prior's network, moved in a random subspace by a message. Only the message has seen the bound's examples."""

    @property
    def n_laws(self) -> int:
        return 0

    def validate_given_prior(self, priors: int) -> None:
        raise ValueError("a compression certificate has no posterior or prior: give the plain model, without prior=")

    def learn(self, search: PosteriorLearner) -> TrainedModel:
        job, start = search.job, search.prior_network
        decoder = Decoder(start, tuple(stochastic_parameters(start)), job.stream.seed)
        goal = CompressionGoal(self.plans[0], job.parts.bound, job.loss, search.loss.fitting_loss, job.loss is ZERO_ONE)
        settings, stream = search.recipe.compression, job.stream / "message"
        bits = best_message(decoder, goal, settings, stream, progress=job.progress, checkpoints=job.stage_checkpoint)
        # Under torchrun each process has trained, and rounding may have set them apart.
        shard = Shard.current(next(start.parameters()).device)
        compressed = CompressedNetwork(decoder, _of_rank_zero(bits, shard))
        return TrainedModel(network=compressed.network(), compressed=compressed)

    def _measure(self, job: Job, trained: TrainedModel) -> Certificate:
        """What is measured is decoded here, so it holds nothing that training fitted and the message left out."""
        if (compressed := trained.compressed) is None or job.details.get("message", compressed.bits) != compressed.bits:
            raise Refused("the certificate has another message than its weights")
        network = compressed.network()
        return self.plans[0].certify(
            n=len(job.parts.bound),
            n_prior=len(job.parts.prior),
            train_loss=upper_loss(job, network),
            code_bits=len(compressed.bits),
            prior_loss=upper_loss(job, compressed.decoder.start) if job.has_baseline else None,
            test_error=None if job.test is None else exact_loss(job, network, job.test),
            n_test=job.n_test,
            loss_range=job.loss.loss_range,
            details={**job.details, "message": compressed.bits},
        )


def _of_rank_zero(bits: str, shard: Shard) -> str:
    length = shard.of_rank_zero(len(bits))
    gathered = shard.gather(torch.tensor([int(bit) for bit in bits[:length].ljust(length, "0")]))
    return "".join(map(str, gathered[0].tolist()))
