import copy
import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import binom, norm

from genbounds.derive import Refused
from genbounds.nn.information import SGLD


def weights(*sizes, dtype=torch.float64):
    return [torch.zeros(size, dtype=dtype, requires_grad=True) for size in sizes]


def push(optimiser, *gradients, **options):
    for w, gradient in zip(optimiser.param_groups[0]["params"], gradients, strict=True):
        w.grad = torch.tensor(gradient, dtype=w.dtype)
    optimiser.step(**options)


def test_the_noise_has_the_recorded_scale_even_without_a_gradient():
    (w,) = weights(40_000)
    optimiser = SGLD([w], lr=0.1, inv_temp=5, grad_bound=1, seed=0)
    optimiser.step()
    assert optimiser.mi_gap(10).inputs["noise_stds"] == pytest.approx([0.2])
    assert w.detach().std() == pytest.approx(0.2, rel=0.02)


def test_the_whole_gradient_is_clipped_and_a_short_one_is_kept():
    first, second = weights(1, 1)
    optimiser = SGLD([first, second], lr=0.5, inv_temp=1e30, grad_bound=1)
    push(optimiser, [30.0], [40.0])
    push(optimiser, [0.1], [0.0])
    assert (first.item(), second.item()) == pytest.approx((-0.35, -0.4), rel=1e-5)


def test_rounding_never_takes_a_gradient_past_the_bound():
    optimiser = SGLD(weights(3, dtype=torch.float32), lr=0.1, inv_temp=1, grad_bound=0.7)
    for gradient in np.random.default_rng(0).normal(size=(100, 3)) * 1e25:
        push(optimiser, gradient)
    assert max(optimiser.residual_gap(1).inputs["residuals"]) <= 0.7**2


def test_both_bounds_follow_a_schedule():
    (w,) = weights(2)
    optimiser = SGLD([w, torch.ones(5)], lr=0.2, inv_temp=10, grad_bound=6, seed=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: step / 2)
    for _ in range(3):
        push(optimiser, [3.0, 4.0], [1.0] * 5, forecast=lambda: 3 * w[0])
        schedule.step()
    ratios = np.array([0.1, 0.2]) * 10 / 2  # (step / noise)²; the first step has size 0
    mi, residual = optimiser.mi_gap(100), optimiser.residual_gap(20, sigma=2)
    assert mi.value == pytest.approx(math.sqrt(2 * 0.25 * np.log1p(ratios * 36 / 2).sum() / 100))
    assert residual.value == pytest.approx(math.sqrt(2 * 4 / 20 * (ratios * 16 / 2).sum()))
    assert (mi.estimated, residual.estimated) == ((), ("residuals",))
    assert "not a certificate" in str(residual)


def test_the_bounds_hold_where_the_gap_is_known():
    """One step towards the mean of n signs. The loss is 1 where the weight's sign is not the example's."""
    n, runs = 4, []
    means, chances = 2 * np.arange(n + 1) / n - 1, binom.pmf(np.arange(n + 1), n, 0.5)
    for mean in means.repeat(np.rint(16 * chances).astype(int)):
        runs.append(SGLD(weights(1), lr=1, inv_temp=2, grad_bound=1))
        push(runs[-1], [-mean])
    gap = chances @ (means * (norm.cdf(means) - 0.5))
    assert gap < runs[0].residual_gap(n, others=runs[1:]).value < 1.4 * gap
    assert gap < runs[0].mi_gap(n).value


def test_a_forecast_does_not_change_the_path():
    first, second = weights(2, 2)
    push(SGLD([first], 0.1, 1, seed=3), [1.0, 2.0])
    push(SGLD([second], 0.1, 1, seed=3), [1.0, 2.0], forecast=second.sum)
    assert torch.equal(first, second)


def test_a_resumed_run_is_charged_for_every_step():
    whole, resumed = (SGLD(weights(2), 0.1, 1, grad_bound=2, seed=seed) for seed in (0, 1))
    push(whole, [1.0, 2.0])
    (w,), (copied,) = (optimiser.param_groups[0]["params"] for optimiser in (whole, resumed))
    copied.detach().copy_(w)
    resumed.load_state_dict(copy.deepcopy(whole.state_dict()))
    for optimiser in whole, resumed:
        push(optimiser, [1.0, 0.0])
    assert torch.equal(w, copied)
    assert whole.residual_gap(5) == resumed.residual_gap(5) == copy.deepcopy(whole).residual_gap(5)
    with pytest.raises(Refused, match="grad_bound=2"):
        SGLD(weights(2), 0.1, 1, grad_bound=1).load_state_dict(whole.state_dict())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: state.update(sgld=None), "that of an SGLD optimiser"),
        (lambda state: state.pop("param_groups"), "lacks the field 'param_groups'"),
        (lambda state: state["param_groups"][0].update(lr="0.1"), r"lr of param_groups\[0\] is not a number"),
        (lambda state: state["param_groups"][0].pop("inv_temp"), "lacks the field 'inv_temp'"),
        (lambda state: state["sgld"].pop("grad_bound"), "lacks the field 'grad_bound'"),
        (lambda state: state["sgld"]["terms"].pop("residuals"), "terms lacks the field 'residuals'"),
        (lambda state: state["sgld"]["terms"]["residuals"].pop(), "one entry for each step"),
        (lambda state: state["sgld"]["terms"].update(residuals=[1.0, -1.0]), r"residuals\[1\] is -1"),
        (lambda state: state["sgld"]["terms"].update(noise_stds=[math.nan, 1.0]), r"noise_stds\[0\] is nan"),
        (lambda state: state["sgld"]["terms"].update(step_sizes="12"), "step_sizes must be a list"),
        (lambda state: state["sgld"].update(noise=state["sgld"]["noise"][:9]), "not the state of a generator"),
        (lambda state: state["sgld"].update(noise=[1, 2]), "noise must be a generator's state"),
        (lambda state: state["sgld"].update(left={}), "lacks the field 'parameter 0'"),
        (lambda state: state["sgld"]["left"].update({"parameter 0": torch.zeros(3)}), r"of shape \(2,\)"),
        (lambda state: state["sgld"]["left"]["parameter 0"].fill_(math.nan), "has a NaN"),
    ],
)
def test_a_damaged_state_is_named_and_changes_nothing(damage, message):
    saved, optimiser = SGLD(weights(2), 0.1, 1, grad_bound=2), SGLD(weights(2), 0.3, 1, grad_bound=2)
    for each in saved, saved, optimiser:
        push(each, [1.0, 0.0])
    state, before = copy.deepcopy(saved.state_dict()), optimiser.mi_gap(5)
    damage(state)
    with pytest.raises(ValueError, match=message):
        optimiser.load_state_dict(state)
    assert (optimiser.mi_gap(5), optimiser.param_groups[0]["lr"]) == (before, 0.3)


def test_a_state_of_version_1_is_read():
    state = json.loads((Path(__file__).parents[2] / "data" / "sgld_state_v1.json").read_text())
    left = torch.tensor(state["sgld"]["left"]["parameter 0"], dtype=torch.float64)
    state["sgld"] |= {"left": {"parameter 0": left}, "noise": torch.Generator().get_state()}  # torch's own format
    optimiser = SGLD([left.clone().requires_grad_()], 1, 1, grad_bound=2)
    optimiser.load_state_dict(state)
    push(optimiser, [0.0, 1.0])
    inputs = optimiser.residual_gap(5).inputs
    assert (inputs["step_sizes"], inputs["residuals"]) == ([0.1, 0.1], [0.25, 1])


def test_what_the_bounds_do_not_count_is_refused():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    optimiser = SGLD(model, 0.1, 1)
    model(torch.eye(2))
    with pytest.raises(Refused, match=r"1\.running_mean has changed"):
        optimiser.step()

    optimiser = SGLD(model.eval(), 0.1, 1)
    optimiser.step(lambda: model(torch.eye(2)).sum().backward())
    with pytest.raises(Refused, match="Pass grad_bound"):
        optimiser.mi_gap(2)
    with pytest.raises(Refused, match="fixed set of weights"):
        optimiser.add_param_group({"params": weights(1)})
    push(other := SGLD(weights(1), 0.2, 1), [0.0])
    with pytest.raises(Refused, match="differ in their schedule"):
        optimiser.residual_gap(2, others=[other])
    model[0].bias.data.zero_()
    with pytest.raises(Refused, match=r"0\.bias has changed"):
        optimiser.residual_gap(2)

    with pytest.raises(Refused, match="one step size"):
        SGLD([{"params": weights(1)}, {"params": weights(1), "lr": 1}], 0.1, 1).step()
    with pytest.raises(Refused, match="round the noise away"):
        SGLD(weights(1, dtype=torch.bfloat16), 0.1, 1)


def test_bad_input_takes_no_step():
    for name in "lr", "inv_temp", "grad_bound":
        with pytest.raises(ValueError, match=f"{name} must be in"):
            SGLD(weights(1), **{"lr": 1, "inv_temp": 1, name: math.nan})
    optimiser = SGLD(weights(1), 0.1, 1, grad_bound=1)
    with pytest.raises(ValueError, match="NaN"):
        push(optimiser, [math.inf])
    with pytest.raises(TypeError, match="forecast must be"):
        push(optimiser, [0.0], forecast=lambda: 1.0)
    with pytest.raises(ValueError, match="no step has been taken"):
        optimiser.mi_gap(1)
