"""The fixed features of the data-free recipes, and the other parts of the recipes' networks."""

import pytest
import torch
from torch.nn import Flatten

from genbounds.nn.recipes.architectures import Mirrored, Shifted
from genbounds.nn.recipes.augment import Affine
from genbounds.nn.recipes.image_features import EdgeSpectrum, Upright
from genbounds.nn.runtime.randomness import Stream


def stroke(right=0.0, slant=0.0, size=1.0):
    axis = torch.arange(28) - 13.5
    x, y = axis - right, axis[:, None]
    return torch.exp(-(((x - slant * y) / 1.5) ** 2 + (y / 4) ** 2) / (2 * size**2))[None, None]


@pytest.mark.parametrize("change", [{"right": 3.0}, {"slant": 0.5}, {"size": 0.8}])
def test_upright_undoes_shift_slant_and_size(change):
    assert (stroke(**change) - stroke()).abs().max() > 0.15
    assert (Upright()(stroke(**change)) - Upright()(stroke())).abs().max() < 0.08


@pytest.mark.parametrize("shaded", [False, True])
def test_features_are_unit_vectors_of_each_image_alone(shaded):
    spectrum = EdgeSpectrum(shaded=shaded)
    images = torch.cat([stroke(), stroke(slant=1.0), torch.zeros(1, 1, 28, 28), torch.ones(1, 1, 28, 28)])
    features = spectrum(Upright()(images))
    assert features.shape == (4, spectrum.out_features)
    torch.testing.assert_close(features.norm(dim=1), torch.ones(4))
    torch.testing.assert_close(features, torch.cat([spectrum(Upright()(image[None])) for image in images]))
    assert not list(spectrum.parameters())


def test_the_change_of_basis_is_orthonormal():
    spectrum = EdgeSpectrum(shaded=True)
    for basis in spectrum.across_cells, spectrum.across_maps:
        torch.testing.assert_close(basis @ basis.T, torch.eye(len(basis)))


def test_views_are_averaged_in_eval_mode_only():
    layers, image = Mirrored(Flatten()), torch.tensor([[[[0.0, 1.0, 4.0]]]])
    assert layers.train()(image).tolist() == [[0, 1, 4]]
    assert layers.eval()(image).tolist() == [[2, 1, 2]]
    assert Shifted(Flatten()).eval()(5 * image).tolist() == [[1, 5, 5]]


def test_an_elastic_warp_moves_the_parts_of_an_image_separately():
    ramp = torch.arange(28.0).expand(100, 1, 28, 28)
    with Stream(0).as_global():
        moves = (Affine(0, 0, 0, pixels=0, elastic=1.5)(ramp) - ramp)[:, 0, 4:-4, 4:-4]
    assert 1.2 < moves.abs().max() < 2.5  # bicubic interpolation overshoots its knots
    assert moves.std(dim=(1, 2)).min() > 0.2
