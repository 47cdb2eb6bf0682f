"""The quicker ways through a layer give what the plain way gives."""

import pytest
import torch
import torch.nn.functional as F
from sampled_models import sampler_for
from torch.nn import Linear
from torch.utils.flop_counter import FlopCounterMode

from genbounds.nn import Gaussian
from genbounds.nn.sampling import layers
from genbounds.nn.sampling.layers import LAYERS, compacted, local_moments


def stds(shape):
    return (0.1 + torch.rand(shape)).expand(4, 3).clone()


@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 3), (4, 3)])
@pytest.mark.parametrize("bias_shape", [None, (1,), (4,)])
def test_the_moments_under_a_compacted_std_are_those_of_each_weight(shape, bias_shape):
    x, mean, std = torch.randn(5, 3), torch.randn(4, 3), stds(shape)
    bias, bias_variance = (None, None) if bias_shape is None else (torch.randn(4), torch.rand(bias_shape))
    assert compacted(std).shape == shape
    given = x.clone()
    found = local_moments(given, mean, compacted(std).square(), bias, bias_variance)
    variance = x.double().square() @ std.double().square().T + (0 if bias is None else bias_variance)
    torch.testing.assert_close(found[0], F.linear(x, mean, bias))
    torch.testing.assert_close(found[1].expand(5, 4), variance.sqrt().float())
    assert torch.equal(given, x)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_one_std_keeps_its_noise_where_the_square_of_an_input_is_out_of_range(size):
    _, std = local_moments(torch.tensor([[3.0, -4.0]]) * size, torch.ones(2, 2), torch.full((1, 1), 0.25), None, None)
    assert std.item() / size == pytest.approx(2.5)


def test_one_std_takes_no_second_product_until_training_moves_it():
    q, x = Gaussian(Linear(30, 20), 0.1), torch.randn(10, 30)

    def products():
        sampler = sampler_for(q, x)
        with FlopCounterMode(display=False) as counter:
            sampler(x, torch.Generator())
        return counter.get_total_flops() / (2 * 10 * 30 * 20)

    assert products() == 1
    assert q.log_std["weight"].shape == (20, 30)
    q.log_std["weight"].data[-1, -1] += 1e-6
    assert products() == 2


@pytest.mark.parametrize(
    ("function", "size", "kernel", "options", "as_products"),
    [
        (F.conv1d, (9,), (3,), {}, True),
        (F.conv1d, (9,), (3,), {"stride": 2, "padding": [2], "dilation": (3,)}, True),
        (F.conv2d, (7, 8), (2, 3), {"stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)}, True),
        (F.conv2d, (7, 8), (3, 2), {"stride": (3,), "padding": 1, "dilation": 2, "groups": 1}, True),
        (F.conv3d, (4, 5, 6), (1, 2, 3), {"stride": (1, 2, 3), "padding": (2, 0, 1)}, True),
        (F.conv2d, (7, 8), (3, 1), {"padding": "same"}, False),
        (F.conv2d, (7, 8), (2, 2), {"groups": 2}, False),
        (F.conv2d, (7, 8), (3, 3), {}, False),
    ],
)
def test_each_example_is_convolved_with_its_own_kernels(function, size, kernel, options, as_products):
    x, kernels = torch.randn(3, 2, *size), torch.randn(3, 6, 2 // options.get("groups", 1), *kernel)
    assert layers._has_small_patches(x, kernels, options) == as_products
    found = LAYERS[function].weighted(function, x, kernels, options)
    torch.testing.assert_close(found, torch.cat([function(x[[i]], kernels[i], **options) for i in range(3)]))
    assert found.is_contiguous()
