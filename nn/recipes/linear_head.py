"""A Gaussian linear classifier on fixed features, trained on the bound of its own 0-1 risk.

The 0-1 loss ignores the size of the scores, so every prior N(0, σ²I) gives the same bound: there is no scale to search.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.planning import Plan
from ..data.examples import Examples
from ..laws.gaussian import Gaussian, placement, private_copy
from ..runtime.devices import evaluating
from ..runtime.randomness import Stream
from ..training.flat import flat_kl
from ..training.host_bound import bound_on_host
from ..training.loop import StageCheckpoint, train_epochs
from ..training.run_identity import stored_as

_MIN_POSITIVE = 1e-12  # of a variance, whose square root has an infinite slope at zero


@stored_as("HeadTraining", "epochs", "batch_size", "learning_rate", "log_std_learning_rate")
@dataclass(frozen=True)
class HeadTraining:
    """One cycle of Adam, for a network `head(features(x))` whose only weights are the matrix of its linear head."""

    epochs: int
    batch_size: int = 500
    learning_rate: float = 0.15
    log_std_learning_rate: float = 0.04

    def __call__(
        self,
        network: Module,
        examples: Examples,
        plan: Plan,
        stream: Stream,
        progress: bool,
        checkpoint: StageCheckpoint | None,
    ) -> tuple[Gaussian, Gaussian, dict[str, str]]:
        """The posterior, its prior of unit variance around the network's weights, and what to record of them."""
        p = Gaussian(network, std=1.0)
        q = private_copy(p)
        (mean,), (log_std,) = q.mean.values(), q.log_std.values()
        prior = mean.detach().clone(), log_std.detach().clone()
        device, _ = placement(q)
        with evaluating(device):
            pairs = [(q.model.get_submodule("features")(x), y) for x, y in examples.batches(100, device)]
        features, labels = (torch.cat(part) for part in zip(*pairs, strict=True))
        steps = -(-len(labels) // self.batch_size)

        def batches(shuffle: torch.Generator) -> Iterator[tuple[Tensor, Tensor]]:
            for rows in torch.randperm(len(labels), generator=shuffle).tensor_split(steps):
                yield features[rows], labels[rows]

        def backward(x: Tensor, y: Tensor) -> None:
            errors = error_probability(x, y, mean, log_std)
            kl = flat_kl(*(part.flatten() for part in (mean, log_std, *prior)))
            bound_on_host(plan, len(labels), errors, kl).backward()  # type: ignore[no-untyped-call]

        groups = [{"params": [mean], "lr": self.learning_rate}, {"params": [log_std], "lr": self.log_std_learning_rate}]
        train_epochs(
            q,
            [torch.optim.Adam(groups, betas=(0.9, 0.99), eps=1e-12, fused=True)],
            backward,
            batches,
            epochs=self.epochs,
            steps_per_epoch=steps,
            stream=stream,
            stage="Training the posterior" if progress else None,
            checkpoint=checkpoint,
        )
        return q, p, {"posterior": "trained on the bound"}


def error_probability(features: Tensor, labels: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    """For each example, an unbiased and differentiable estimate of the chance that a drawn head errs on it.

    The scores are independent Gaussians. Those of the wrong classes are drawn, and the true one is integrated out.
    """
    centre = features @ mean.T
    spread = (features.square() @ (2 * log_std).exp().T + _MIN_POSITIVE).sqrt()
    true = labels.unsqueeze(1)
    best_wrong_score = (
        (centre + spread * torch.randn_like(centre)).scatter(1, true, -torch.inf).amax(dim=1, keepdim=True)
    )
    probability: Tensor = torch.special.ndtr((best_wrong_score - centre.gather(1, true)) / spread.gather(1, true))
    return probability.squeeze(1)
