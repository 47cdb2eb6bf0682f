"""A bound as a training objective."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.planning import Plan
from ...derive import Fact, Refused
from ...numeric import Bound
from ...numeric.arguments import integer
from ..data.inputs import Inputs
from ..estimation.losses import LossFunction, example_losses, require_loss, require_unit_range, surrogate
from ..laws.divergence import gaussian_kl, require_comparable
from ..laws.gaussian import Gaussian

_LEAST_LOSS = 1e-12  # bounds such as the kl inverse have an infinite slope at a loss of zero


class PlannedObjective(Module):
    """The bound of a plan that already exists, on one batch."""

    def __init__(self, plan: Plan, q: Gaussian, p: Gaussian, n: int, loss: LossFunction | None = None) -> None:
        super().__init__()
        require_comparable(q, p)
        self.q = q
        self._plan, self._n, self._loss = plan, n, loss
        # As buffers, the prior follows .to(device) and stays out of every optimiser.
        for index, (name, mean) in enumerate(q.mean.items()):
            self.register_buffer(f"prior_mean_{index}", p.mean[name].detach().to(mean.device, copy=True))
            self.register_buffer(f"prior_log_std_{index}", p.log_std[name].detach().to(mean.device, copy=True))

    def forward(self, x: Inputs, y: Tensor) -> Tensor:
        """Evaluate the bound at KL(q ‖ p), and at the batch's loss under one draw from `q`.

        Args:
            x: a batch of inputs.
            y: their labels.

        Returns:
            A differentiable float64 scalar.

        Raises:
            Refused: if your own loss leaves [0, 1].

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
            >>> y = (x[:, 0] > 0).long()
            >>> model = torch.nn.Linear(1, 2, bias=False)
            >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
            >>> q, p = nn.Gaussian(model, std=0.1), nn.Gaussian(model, std=0.1)
            >>> objective = nn.Objective("pac_bayes_kl", q, p, n=100)
            >>> objective(x, y).dtype
            torch.float64
        """
        losses = example_losses(surrogate if self._loss is None else self._loss, self.q(x), y)
        if self._loss is not None:
            require_unit_range(float(losses.detach().min()), float(losses.detach().max()))
        value: Tensor = self._plan.bound(n=self._n, kl=self._kl(), train_loss=losses.mean().clamp_min(_LEAST_LOSS))
        return value

    def _kl(self) -> Tensor:
        terms = [
            gaussian_kl(mean, log_std, self.get_buffer(f"prior_mean_{i}"), self.get_buffer(f"prior_log_std_{i}"))
            for i, (mean, log_std) in enumerate(zip(self.q.mean.values(), self.q.log_std.values(), strict=True))
        ]
        return torch.stack(terms).sum()


class Objective(PlannedObjective):
    """A bound as a training objective, to be minimised over `objective.parameters()`, which are those of `q`.

    Its value is not a certificate: it rests on one batch, one draw and a surrogate loss.

    Args:
        bound: a catalogue id, a Fact or a compiled Bound.
        q: the posterior, which is trained in place.
        p: the prior, which is copied and frozen.
        n: the number of the bound's examples, not the size of a batch.
        delta: the bound's probability of failure.
        params: values of the bound's own parameters, such as `lam`.
        loss: gives one value in [0, 1] for each example from (outputs, labels). By default it is a bounded cross-
            entropy that stands in for the 0-1 loss.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if a number is out of range.
        Refused: if the bound is not about a posterior, or `q` and `p` differ in more than their stochastic weights.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> x = torch.tensor([[-1.0], [1.0]]).repeat(50, 1)
        >>> y = (x[:, 0] > 0).long()
        >>> model = torch.nn.Linear(1, 2, bias=False)
        >>> model.weight.data = torch.tensor([[-1.0], [1.0]])
        >>> q, p = nn.Gaussian(model, std=0.1), nn.Gaussian(model, std=0.1)
        >>> objective = nn.Objective("pac_bayes_kl", q, p, n=100)
        >>> objective(x, y).backward()
        >>> q.mean["weight"].grad.shape
        torch.Size([2, 1])
    """

    def __init__(
        self,
        bound: str | Fact | Bound,
        q: Gaussian,
        p: Gaussian,
        *,
        n: int,
        delta: float = 0.05,
        params: Mapping[str, float] | None = None,
        loss: LossFunction | None = None,
    ) -> None:
        require_loss(loss)
        plan = Plan(bound, delta=delta, params=params, zero_one=loss is None)
        if not plan.definition.has_posterior:
            raise Refused("a held-out bound is false of a network trained on it; use one such as pac_bayes_kl")
        super().__init__(plan, q, p, integer("n", n, minimum=1), loss)
