"""Floating point must not let a network run with less noise, or a lower density, than its certificate prices."""

import mpmath
import pytest
import torch
from nn_models import linear
from scipy.stats import norm
from torch.nn import Linear

from genbounds import nn
from genbounds.derive import Refused
from genbounds.nn.laws.divergence import log_ratio, upper_log_ratio
from genbounds.nn.laws.gaussian import rounded_draw

DTYPES = [torch.float32, torch.float64]


def near_one_step(dtype, size=20_000):
    """A prior and a posterior whose stds are about the step between their weights' floats."""
    model = Linear(size, 2, bias=False, dtype=dtype)
    torch.nn.init.uniform_(model.weight, 1, 2)
    step = torch.finfo(dtype).eps
    return nn.Gaussian(model, 0.84 * step), nn.Gaussian(model, 0.8 * step)


@mpmath.workdps(50)
def log_mass(law, below, above):
    mean, std = law.mean["weight"].item(), mpmath.exp(law.log_std["weight"].item())
    ends = [(mpmath.mpf(end.item()) - mean) / std for end in (below, above)]
    low, high = ends if ends[0] < 0 else (-ends[1], -ends[0])
    return mpmath.log(mpmath.ncdf(high) - mpmath.ncdf(low))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_draw_near_the_step_between_floats_gets_no_false_certificate(dtype):
    p, q = near_one_step(dtype)
    data = torch.randn(40, 20_000, dtype=dtype), torch.randint(2, (40,))
    certificate = nn.certify(q, data, prior=p, split=([], range(40)), kind="single-draw", delta=0.001, progress=False)
    drawn = dict(certificate.predictor.named_parameters())
    assert log_ratio(q, p, drawn) < -100  # which a real draw reaches with probability at most exp(-100)
    assert certificate.info_density > 0
    assert certificate.value >= 0.5
    again = nn.remeasure(certificate, certificate.weights, data, progress=False)
    assert again.info_density == certificate.info_density


@pytest.mark.parametrize("scale", [2**-140, 2**-70, 1.0, 2.0**70])
@pytest.mark.parametrize("std", [0.01, 0.3, 3, 1e3, 1e8])
def test_the_density_is_at_least_the_ratio_of_the_chances_to_round_to_the_draw(scale, std):
    generator = torch.Generator().manual_seed(0)
    for trial in range(8):
        mean, shift, ratio = torch.randn(3, generator=generator).tolist()
        mean = mean if trial % 2 else 1.0  # at a power of two the cell is lopsided
        step = max(scale * 2**-23, 2**-140)
        q = nn.Gaussian(linear([[scale * mean]]), std * step)
        p = nn.Gaussian(linear([[scale * mean + shift * std * step]]), std * step * 2**ratio)
        w = rounded_draw(q, generator)["weight"]
        below, above = ((w.double() + w.nextafter(w + side).double()) / 2 for side in (-torch.inf, torch.inf))
        exact = log_mass(q, below, above) - log_mass(p, below, above)
        assert exact <= upper_log_ratio(q, p, {"weight": w})


def test_a_posterior_that_is_its_prior_has_no_density_at_any_std():
    p = nn.Gaussian(Linear(100, 10), 1e-12)
    assert 0 <= upper_log_ratio(p, p, rounded_draw(p, torch.Generator())) < 1e-8


def test_rounding_costs_an_ordinary_draw_next_to_nothing():
    model = Linear(1000, 100)
    p, q = nn.Gaussian(model, 1e-3), nn.Gaussian(model, 0.99e-3)
    drawn = rounded_draw(q, torch.Generator().manual_seed(0))
    assert 0 < upper_log_ratio(q, p, drawn) - log_ratio(q, p, drawn).item() < 1e-5


@pytest.mark.parametrize(
    ("dtype", "weight", "size", "path"),
    [
        (torch.float32, 1e-25, 1.0, "per-example weights"),
        (torch.float32, 1e25, 1.0, "per-example weights"),
        (torch.float32, 1.0, 1e-25, "local reparameterisation"),
        (torch.float32, 1e-10, 1e-15, "local reparameterisation"),
        (torch.float64, 1e-170, 1.0, "per-example weights"),
        (torch.float64, 1.0, 1e-170, "local reparameterisation"),
    ],
)
def test_the_noise_survives_where_its_square_underflows(dtype, weight, size, path):
    """The gap between the two scores has mean 2 and variance 2·3², in units of weight × size."""
    model = linear([[1.0], [-1.0]]).to(dtype)
    model.weight.data *= weight
    data = torch.full((100, 1), size, dtype=dtype), torch.zeros(100)
    found = nn.estimate_risk(nn.Gaussian(model, 3 * weight), data, slack=0.02, seed=0)
    assert found.mean == pytest.approx(norm.cdf(-2 / 18**0.5), abs=0.025)
    assert found.path == path


def test_noise_below_the_rounding_of_a_product_is_drawn_on_the_weights():
    _, q = near_one_step(torch.float32, size=5)
    assert nn.estimate_risk(q, (torch.randn(9, 5), torch.zeros(9)), slack=0.1).path == "per-example weights"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("kind", ["pac-bayes", "single-draw"])
def test_a_gaussian_that_is_cast_to_half_precision_is_refused(dtype, kind):
    p, q = (nn.Gaussian(linear([[1.0], [-1.0]]), 0.1).to(dtype) for _ in range(2))
    with pytest.raises(Refused, match="float32 or float64"):
        nn.certify(q, (torch.ones(9, 1), torch.zeros(9)), prior=p, split=([], range(9)), kind=kind, progress=False)
