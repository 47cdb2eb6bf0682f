"""Designed features of grey images. They hold no statistic of any data set, and treat each image on its own."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module

from ..training.run_identity import stored_as

_SIDE, _CELLS, _ORIENTATIONS = 28, 7, 12
_TINY = 1e-4  # keeps the roots and quotients of a blank region smooth


@stored_as("Upright")
class Upright(Module):
    """Centre the ink of each image, remove its slant and bring it to one size, by its own first two moments."""

    def forward(self, images: Tensor) -> Tensor:
        side = images.shape[-1]
        axis = (2 * torch.arange(side, device=images.device) + 1) / side - 1
        ink = images / images.sum(dim=(2, 3), keepdim=True).clamp_min(_TINY)

        def mean(values: Tensor) -> Tensor:
            return (ink * values).sum(dim=(2, 3), keepdim=True)

        right, down = mean(axis), mean(axis[:, None])
        x, y = axis - right, axis[:, None] - down
        height = (mean(y * y) + _TINY).sqrt()
        slant = mean(x * y) / height**2
        width = (mean((x - slant * y) ** 2) + _TINY).sqrt()
        # Two standard deviations reach the edge. The width goes only half of the way, so a 1 stays thin.
        tall, wide = 2 * height, 2 * (width * height).sqrt()
        matrices = torch.cat([wide, slant * tall, right, torch.zeros_like(tall), tall, down], dim=1).reshape(-1, 2, 3)
        grid = F.affine_grid(matrices, [len(images), 1, _SIDE, _SIDE], align_corners=False)
        return F.grid_sample(images, grid, align_corners=False)


@stored_as("EdgeSpectrum", "gamma")
class EdgeSpectrum(Module):
    """Edges of a 28×28 image in 12 directions, pooled into 7×7 cells, as a unit vector of Fourier coefficients.

    The change of basis leaves an isotropic prior as it is. But it nearly decorrelates the features, so a diagonal
    posterior can cheaply narrow the few directions that carry most of the noise. `shaded` suits photographs: it
    brightens the shadows, adds maps of brightness and fine texture, and gives detail more weight.
    """

    filters: Tensor
    directions: Tensor
    windows: Tensor
    across_cells: Tensor
    across_maps: Tensor
    emphasis: Tensor

    def __init__(self, *, shaded: bool) -> None:
        super().__init__()
        self.gamma = 0.5 if shaded else 1.0
        point, blur, slope, bend = torch.tensor([[0, 1, 0], [0.25, 0.5, 0.25], [-1, 0, 1], [-0.5, 1, -0.5]])
        textures = [(point, point), (point, bend), (bend, point), (bend, bend)] if shaded else []
        filters = torch.stack([torch.outer(*pair) for pair in [(blur, slope), (slope, blur), *textures]])
        angles = 2 * math.pi * torch.arange(_ORIENTATIONS) / _ORIENTATIONS
        cell = _SIDE / _CELLS
        offsets = (torch.arange(_SIDE) + 0.5) / cell - (torch.arange(_CELLS)[:, None] + 0.5)
        across_maps = torch.eye(_ORIENTATIONS + len(textures))
        across_maps[:_ORIENTATIONS, :_ORIENTATIONS] = _circular_basis(angles)

        frequency = torch.hypot(torch.arange(_CELLS)[:, None].float(), torch.arange(_CELLS).float()).flatten()
        emphasis = ((1 + frequency**2) ** (0.25 if shaded else 0)).repeat(len(across_maps), 1)
        emphasis[0] /= 2  # what all directions share says less about the class,
        emphasis[0, 0] /= 10  # and what all cells share as well says next to nothing

        self.register_buffer("filters", filters.unsqueeze(1))
        self.register_buffer("directions", torch.stack([angles.cos(), angles.sin()], dim=1))
        self.register_buffer("windows", (-2 * offsets**2).softmax(dim=1))
        self.register_buffer("across_cells", torch.kron(_cosine_basis(_CELLS), _cosine_basis(_CELLS)))
        self.register_buffer("across_maps", across_maps)
        self.register_buffer("emphasis", emphasis)
        self.out_features = emphasis.numel()

    def forward(self, images: Tensor) -> Tensor:
        responses = F.conv2d(images.clamp_min(0) ** self.gamma, self.filters, padding=1).flatten(2).contiguous()
        gradient, textures = responses[:, :2], responses[:, 2:]
        strength = (gradient.square().sum(dim=1, keepdim=True) + _TINY**2).sqrt()
        alignment = (self.directions @ (gradient / strength)).relu()
        edges = strength * alignment.square().square().square().square()  # cos¹⁶ is about one direction wide
        maps = torch.cat([edges, textures.abs()], dim=1).reshape(len(images), -1, _SIDE, _SIDE)
        cells = ((self.windows @ (maps @ self.windows.T)).flatten(2) + _TINY) ** (1 / 3)
        energy = cells[:, :_ORIENTATIONS].square().mean(dim=1, keepdim=True)
        cells = cells / (energy + energy.mean(dim=2, keepdim=True) / 2).sqrt()  # even out the contrast
        spectrum = self.emphasis * (self.across_maps @ (cells @ self.across_cells.T))
        return F.normalize(spectrum.flatten(1), dim=1)


def _cosine_basis(size: int) -> Tensor:
    """The orthonormal DCT-II, with one frequency a row."""
    return F.normalize(torch.cos(math.pi * torch.outer(torch.arange(size), torch.arange(size) + 0.5) / size), dim=1)


def _circular_basis(angles: Tensor) -> Tensor:
    """The orthonormal real Fourier basis on an even number of equally spaced angles, with the constant first."""
    phases = torch.outer(torch.arange(len(angles) // 2 + 1), angles)
    return F.normalize(torch.cat([phases.cos(), phases[1:-1].sin()]), dim=1)
