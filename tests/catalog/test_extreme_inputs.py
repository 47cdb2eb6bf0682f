"""Every entry at the ends of float64, and beside an infinite element."""

import math

import numpy as np
import pytest
import torch
from catalog_support import EACH_NUMERIC, POINTS, tensors

from genbounds import catalog

HUGE = [{"n": 1e300}, {"class_size": 2.0**1023, "delta": 1e-8}, {"delta": 1e-300}, {"delta": 1e-310}]
HUGE += [{name: 1e305, "n": 1e305} for name in ("kl", "mi", "cmi", "info_density", "vc_dim", "code_bits", "log_growth")]
HUGE += [{"kl": 1.7e308}, {"n": 1.7e308}, {"weight": 5e-324}, {"grid_size": 1e300, "delta": 1e-30}, {"sigma": 1e-200}]


@EACH_NUMERIC
def test_a_value_at_extreme_inputs_is_the_proved_one(id):
    bound = catalog.get(id)
    for change in HUGE:
        if not set(change) <= set(POINTS[id]):
            continue
        point = POINTS[id] | change
        value = bound.where_defined(**point)
        try:
            proved = bound.rigorous(**point)
        except (TypeError, ValueError):  # a condition fails, or intervals do not reach so far
            continue
        assert float(bound(**tensors(point))) == pytest.approx(value, rel=1e-6, abs=1e-12), change
        sign = 1 if bound.is_upper else -1
        assert math.isfinite(value) or not math.isfinite(proved), change
        if math.isfinite(proved):  # 160 bits leave an interval of 1e-24 where terms of 1e300 cancel under a root
            assert -1e-12 * abs(proved) - 1e-20 <= sign * (value - proved) <= 0.01 * abs(proved) + 1e-9, change


def test_a_huge_class_keeps_its_bound_and_its_gradient():
    loss = torch.tensor(0.1, dtype=torch.float64, requires_grad=True)
    value = catalog.get("finite_class")(n=10**6, train_loss=loss, class_size=2**1000, delta=1e-8)
    value.backward()
    assert value.item() == pytest.approx(0.1 + math.sqrt((1000 * math.log(2) + math.log(1e8)) / 2e6), rel=1e-12)
    assert loss.grad == pytest.approx(1)


def gradients(bound, point, name, others):
    """Those of the first element, when the input `name` has further elements."""
    inputs = {key: x.requires_grad_() for key, x in tensors(point).items()}
    column = torch.stack([inputs[name], *(torch.full_like(inputs[name], x) for x in others)])
    bound(**inputs | {name: column})[0].backward()
    return np.concatenate([np.ravel(0 * x.detach() if x.grad is None else x.grad) for x in inputs.values()])


@EACH_NUMERIC
def test_an_element_at_an_end_of_its_range_spoils_no_other_gradient(id):
    bound, point = catalog.get(id), POINTS[id]
    for name in point:
        given = bound.input(name)
        for end in given.ends:
            if given.sums_to_one or not (math.isinf(end) or end in (0, 1)):
                continue
            try:
                beside = gradients(bound, point, name, [end])
            except ValueError:  # the end breaks a condition
                continue
            np.testing.assert_allclose(beside, gradients(bound, point, name, []), rtol=1e-5, err_msg=f"{name} = {end}")
