"""Random changes to a batch of images, of shape (batch, channels, height, width), that keep their labels."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..training.run_identity import stored_as

_KNOTS = 5  # along each side: about one for each stroke of a digit


@stored_as("Affine", "degrees", "stretch", "shear", "pixels", "elastic")
@dataclass(frozen=True)
class Affine:
    """Turn, stretch, shear and shift each square image by amounts that are uniform up to these limits.

    `elastic` adds a smooth warp: each knot of a coarse grid moves by up to that many pixels.
    """

    degrees: float
    stretch: float
    shear: float
    pixels: float
    elastic: float = 0.0

    def __call__(self, images: Tensor) -> Tensor:
        angle, wide, tall, shear, right, down = 2 * torch.rand(6, len(images), device=images.device) - 1
        angle, shear = math.radians(self.degrees) * angle, self.shear * shear
        wide, tall = 1 + self.stretch * wide, 1 + self.stretch * tall
        reach = 2 * self.pixels / images.shape[-1]  # the grid spans [-1, 1]
        rows = [
            [wide * angle.cos(), shear - tall * angle.sin(), reach * right],
            [wide * angle.sin(), tall * angle.cos(), reach * down],
        ]
        matrices = torch.stack([torch.stack(row, dim=1) for row in rows], dim=1).to(images.dtype)
        grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
        if self.elastic:
            knots = 2 * torch.rand(len(images), 2, _KNOTS, _KNOTS, device=images.device, dtype=images.dtype) - 1
            warp = F.interpolate(knots, images.shape[-2:], mode="bicubic", align_corners=True)
            grid = grid + 2 * self.elastic / images.shape[-1] * warp.permute(0, 2, 3, 1)
        return F.grid_sample(images, grid, align_corners=False)


@stored_as("flip_and_shift")
def flip_and_shift(images: Tensor) -> Tensor:
    """Mirror half of the images, and move the batch by up to one whole pixel, which blurs no texture."""
    mirrored = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
    right, down = torch.randint(-1, 2, (2,)).tolist()
    return F.pad(torch.where(mirrored, images.flip(-1), images), (right, -right, down, -down))
