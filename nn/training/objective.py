"""A bound as a training objective."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...catalog.planning import Plan
from ...derive import Fact, Refused
from ...numeric import Bound
from ...numeric.arguments import integer
from ..data.inputs import Inputs
from ..estimation.losses import LossFunction
from ..laws.divergence import require_comparable
from ..laws.gaussian import Gaussian, outputs_at
from ..losses.own import as_loss
from .flat import flat_kl, flattened, unflattened
from .host_bound import bound_on_host

_PRIOR = "prior_mean", "prior_log_std"


class PlannedObjective(Module):
    """The bound of a plan that already exists, on one batch."""

    def __init__(self, plan: Plan, q: Gaussian, p: Gaussian, n: int, loss: LossFunction | None = None) -> None:
        super().__init__()
        require_comparable(q, p)
        self.q = q
        self._plan, self._n, self._loss = plan, n, as_loss(loss)
        # As buffers, the prior follows .to(device) and stays out of every optimiser.
        means = q.mean
        for role, parts in zip(_PRIOR, (p.mean, p.log_std), strict=True):
            on_device = (parts[name].detach().to(mean.device) for name, mean in means.items())
            self.register_buffer(role, flattened(on_device, means))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._join_prior(self._buffers, "")
        self._loss = as_loss(self._loss)  # release 0.1.0 kept None, or the bare function

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *arguments: Any) -> None:
        self._join_prior(state, prefix)
        super()._load_from_state_dict(state, prefix, *arguments)

    def _join_prior(self, stored: dict[str, Any], prefix: str) -> None:
        """Release 0.1.0 stored the prior in a pair of buffers for each parameter."""
        means = self.q.mean
        for name in (prefix + role for role in _PRIOR):
            if f"{name}_0" in stored:
                stored[name] = flattened([stored.pop(f"{name}_{index}") for index in range(len(means))], means)

    def forward(self, x: Inputs, y: Tensor) -> Tensor:
        """Evaluate the bound at KL(q ‖ p), and at the batch's loss under one draw from `q`.

        Args:
            x: a batch of inputs.
            y: their labels.

        Returns:
            A differentiable float64 scalar, in the loss's own units.

        Raises:
            Refused: if your own loss leaves its range.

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
        value = bound_on_host(self._plan, self._n, *self._losses_and_kl(x, y))
        low, high = self._loss.loss_range
        return value if (low, high) == (0, 1) else low + (high - low) * value

    def _losses_and_kl(self, x: Inputs, y: Tensor) -> tuple[Tensor, Tensor]:
        """Each example's loss under one draw, and KL(q ‖ p), both on the device."""
        means = self.q.mean
        mean, log_std = flattened(means.values(), means), flattened(self.q.log_std.values(), means)
        drawn = torch.addcmul(mean, log_std.exp(), torch.randn_like(mean))
        outputs = outputs_at(self.q, unflattened(drawn, means), x)
        losses = self._loss.surrogate_losses(outputs, y)
        return losses, flat_kl(mean, log_std, *map(self.get_buffer, _PRIOR))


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
        loss: one of `nn.losses`, whose surrogate is used, or a function that gives one value in [0, 1] for each example
            from (outputs, labels). By default it is a bounded cross-entropy that stands in for the 0-1 loss.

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
        loss = as_loss(loss)
        plan = Plan(bound, delta=delta, params=params, zero_one=loss.zero_one)
        if not plan.definition.has_posterior:
            raise Refused("a held-out bound is false of a network trained on it; use one such as pac_bayes_kl")
        super().__init__(plan, q, p, integer("n", n, minimum=1), loss)
