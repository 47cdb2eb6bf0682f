"""A posterior in units of its prior's std, together with the dials that choose that prior.

In these units the KL does not depend on the dials, so they descend the risk alone, and moving one drags the posterior
along in place of stranding it.
"""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor
from torch.nn import Module, Parameter, ParameterList

from ...laws.gaussian import Gaussian, stochastic_parameters
from ..prior import unit_rms
from .prior_grid import POSITIONS, PriorGrid, offset_at, scale_at


class WhitenedPosterior(Module):
    """N(μ + σ z, σ² e^(2ρ)) against the prior N(μ, σ²), with the `shifts` z and the `log_ratios` ρ starting at 0.

    The parameters named in `by_row` have one ρ for each unit. Training keeps two numbers in buffers, so that a
    checkpoint has them: a running mean of the `risk`, and the `nats_per_risk` at which the bound trades it for KL.
    """

    risk: Tensor
    nats_per_risk: Tensor

    def __init__(self, network: Module, grid: PriorGrid, positions: Sequence[int], by_row: Collection[str]) -> None:
        super().__init__()
        self._grid = grid
        self._centres = {name: weight.detach() for name, weight in stochastic_parameters(network).items()}
        self._units = {name: unit_rms(centre) for name, centre in self._centres.items()}
        self.shifts = ParameterList(torch.zeros_like(centre) for centre in self._centres.values())
        self.log_ratios = ParameterList(
            torch.zeros_like(self._units[name] if name in by_row else centre) for name, centre in self._centres.items()
        )
        first = self.shifts[0]
        self.dials = Parameter(first.new_tensor(positions))
        self.register_buffer("risk", first.new_full((), 0.5))
        self.register_buffer("nats_per_risk", first.new_ones(()))

    def moments(self, dials: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The posterior's means and stds, with the dials at these values."""
        scales, offsets = scale_at(dials).unbind(), offset_at(dials).unbind()
        means, stds = {}, {}
        for (name, centre), z, rho in zip(self._centres.items(), self.shifts, self.log_ratios, strict=True):
            prior_std = scales[self._grid.scale_dials[name]] * self._units[name]
            shift = z + offsets[self._grid.offset_dials[name]] if name in self._grid.offset_dials else z
            means[name], stds[name] = torch.addcmul(centre, prior_std, shift), prior_std * rho.exp()
        return means, stds

    def nearest_positions(self) -> Tensor:
        return self.dials.detach().round().clamp(0, POSITIONS - 1)

    @torch.no_grad()
    def kl(self) -> Tensor:
        """½ Σ (z² + e^(2ρ) − 1 − 2ρ)."""
        pairs = zip(self.shifts, self.log_ratios, strict=True)
        return torch.stack([((2 * rho).expm1() - 2 * rho).addcmul(z, z).sum() for z, rho in pairs]).sum() / 2

    @torch.no_grad()
    def add_gradient_of_kl(self) -> None:
        for z, rho in zip(self.shifts, self.log_ratios, strict=True):
            if z.grad is not None and rho.grad is not None:
                z.grad.add_(z)
                rho.grad.add_((2 * rho).expm1_(), alpha=z.numel() / rho.numel())

    @torch.no_grad()
    def laws(self, network: Module) -> tuple[Gaussian, Gaussian, list[int]]:
        """The posterior, and the prior of the list that is nearest to the dials, with its positions."""
        nearest = self.nearest_positions()
        means, stds = self.moments(nearest)
        q = Gaussian(network, stds)
        for name, mean in q.mean.items():
            mean.copy_(means[name])
        positions = [int(position) for position in nearest.cpu().tolist()]
        return q, self._grid.prior(network, positions), positions
