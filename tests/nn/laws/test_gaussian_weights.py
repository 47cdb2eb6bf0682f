import copy
import math
import types

import mpmath
import numpy as np
import pytest
import torch
from nn_models import Net, linear, mlp
from torch.nn import GRU, BatchNorm1d, Dropout, Embedding, LazyLinear, Linear, ReLU, Sequential, Tanh

from genbounds.derive import Refused
from genbounds.nn import Gaussian, kl
from genbounds.nn.laws.divergence import log_density, log_ratio


def constant(count, mean, std):
    return Gaussian(linear(torch.full((1, count), mean)), std)


def value(q, p):
    return kl(q, p).item()


def test_the_divergence_is_summed_over_weights():
    assert value(constant(1000, 1.0, 1.0), constant(1000, 0.0, 1.0)) == 500


def test_the_divergence_runs_from_posterior_to_prior():
    assert value(constant(1, 1.0, 0.5), constant(1, 0.0, 1.0)) == pytest.approx(0.818147, abs=1e-6)


def test_equal_distributions_have_no_divergence_and_no_gradient():
    model = mlp()
    q = Gaussian(model, 0.1)
    divergence = kl(q, Gaussian(model, 0.1))
    divergence.backward()
    assert divergence.dtype == torch.float64
    assert divergence == 0
    assert all((weight.grad == 0).all() for weight in q.parameters())


def test_a_log_density_does_not_underflow():
    density = log_density(torch.tensor(1.4537), torch.tensor(0.0), torch.tensor(0.1).log())
    assert density.item() == pytest.approx(-104.2785, abs=1e-4)


def test_the_log_ratio_has_no_stray_constant():
    model = mlp()
    q = Gaussian(model, 0.1)
    assert log_ratio(q, Gaussian(model, 0.1), q.sample()).item() == 0


def test_the_log_ratio_counts_each_weight_under_a_shared_std():
    q, p = (
        Gaussian(linear(torch.ones(2, 3)), {"weight": torch.full((2, 1), 0.5)}),
        Gaussian(linear(torch.zeros(2, 3)), 1),
    )
    w, normal = q.sample()["weight"], torch.distributions.Normal
    expected = (normal(1.0, 0.5).log_prob(w) - normal(0.0, 1.0).log_prob(w)).sum().item()
    assert log_ratio(q, p, {"weight": w}).item() == pytest.approx(expected, rel=1e-5)
    with pytest.raises(ValueError, match="names and shapes"):
        log_ratio(q, p, {"weight": w[0]})


@pytest.mark.parametrize(
    ("stochastic", "names"),
    [(["2"], ["2.weight", "2.bias"]), ("*.bias", ["0.bias", "2.bias"]), (["0.weight", "0.w*"], ["0.weight"])],
)
def test_the_user_chooses_what_is_stochastic_and_the_rest_must_not_move(stochastic, names):
    model = mlp()
    model[2].requires_grad_(False)
    q, p = (Gaussian(model, 0.1, stochastic=stochastic) for _ in range(2))
    assert list(q.mean) == [name for name, weight in q.model.named_parameters() if weight.requires_grad] == names
    assert [weight.requires_grad for weight in model.parameters()] == [True, True, False, False]
    name, weight = next(pair for pair in q.model.named_parameters() if pair[0] not in names)
    weight += 1
    with pytest.raises(Refused, match=name):
        kl(q, p)


@pytest.mark.parametrize(
    ("stochastic", "error"), [(["head"], ValueError), ([], ValueError), ([2], TypeError), (2, TypeError)]
)
def test_a_bad_choice_of_parameters_is_named(stochastic, error):
    with pytest.raises(error, match="stochastic must"):
        Gaussian(mlp(), 0.1, stochastic=stochastic)


def test_a_recurrent_layer_keeps_no_draw_after_training():
    model = Net(lambda m, x: m.a(x)[0], a=GRU(2, 2))
    q = Gaussian(model, 0.1)
    q(torch.ones(3, 4, 2)).sum().backward()
    assert all(log_std.grad.abs().sum() > 0 for log_std in q.log_std.values())
    assert value(copy.deepcopy(q), Gaussian(model, 0.1)) == 0


def test_a_tiny_std_loses_nothing():
    assert value(constant(2, 1e-6, 1e-6), constant(2, 0.0, 1e-6)) == pytest.approx(1.0, rel=1e-5)


@pytest.mark.parametrize("shift", [1e-12, 1e-8, 4.9e-5, 5.1e-5, -1e-3, 2.0])
def test_nearly_equal_stds_do_not_cancel(shift):
    p = constant(1, 0.0, 1.0).double()
    q = copy.deepcopy(p)
    q.log_std["weight"].data += shift
    with mpmath.workdps(60):
        exact = float((mpmath.expm1(2 * mpmath.mpf(shift)) - 2 * mpmath.mpf(shift)) / 2)
    assert value(q, p) == pytest.approx(exact, rel=1e-10, abs=0)


def test_every_layer_is_counted_from_its_present_values():
    model = Sequential(*(Linear(3, 3) for _ in range(15)))
    q = Gaussian(model, {name: torch.tensor(0.2) for name, _ in model.named_parameters()})
    p = Gaussian(model, 0.3)
    before = value(q, p)
    for mean in q.mean.values():
        mean.data += torch.randn_like(mean)
    normal = torch.distributions.Normal
    pairs = [(normal(q.mean[name], 0.2), normal(p.mean[name], 0.3)) for name in q.mean]
    expected = sum(torch.distributions.kl_divergence(*pair).sum().item() for pair in pairs)
    assert before < value(q, p) == pytest.approx(expected, rel=1e-5)


def test_tied_weights_are_drawn_and_priced_once():
    model = Sequential(Linear(2, 2, bias=False), Linear(2, 2, bias=False))
    model[1].weight = model[0].weight
    q, p = Gaussian(model, 1.0), Gaussian(model, 1.0)
    q.mean["0.weight"].data += 1
    assert value(q, p) == pytest.approx(2)
    (weight,) = q.sample(torch.Generator().manual_seed(1)).values()
    assert torch.allclose(q(torch.eye(2), generator=torch.Generator().manual_seed(1)), (weight @ weight).T)


def test_a_layer_registered_twice_keeps_its_mean_after_a_draw():
    layer = Linear(2, 2)
    q = Gaussian(Sequential(layer, ReLU(), layer), 1.0)
    mean = q.mean["0.weight"]
    q(torch.ones(3, 2))
    assert q.model[0].weight is mean


def test_training_leaves_the_model_and_the_statistics_alone():
    model = Sequential(Linear(2, 4), BatchNorm1d(4), Dropout(), Linear(4, 2))
    before = copy.deepcopy(model.state_dict())
    q, p = Gaussian(model, 0.1), Gaussian(model, 0.1)
    q.train()(torch.randn(8, 2)).square().sum().backward()
    torch.optim.SGD(q.parameters(), lr=0.1).step()
    assert value(q, p) > 0
    assert all(weight.grad.abs().sum() > 0 for weight in q.parameters())
    assert model.training
    assert all(torch.equal(before[name], tensor) for name, tensor in model.state_dict().items())


def test_every_unpriced_difference_is_refused_at_once():
    model = Net(
        None,
        head=Linear(2, 2),
        table=Embedding(5, 2).requires_grad_(False),
        norm=BatchNorm1d(2),
        temperature=1.0,
        hidden={"offsets": [torch.zeros(2)]},
        array=np.zeros(3),
        config=types.SimpleNamespace(shift=0),
        same=torch.tensor(math.nan),
    )
    q, p = Gaussian(model, 0.1), Gaussian(model, 0.1)
    assert value(q, p) == 0
    q.model.table.weight[0, 0] += 1
    q.model.norm.running_mean += 1
    q.model.temperature = 2.0
    q.model.hidden["offsets"][0][1] = -0.0
    q.model.array[2] = 1
    q.model.config.shift = 1
    q.model.memo = torch.ones(1)
    with pytest.raises(Refused) as refusal:
        kl(q, p)
    for name in "table.weight", "norm.running_mean", "temperature", "hidden['offsets'][0]", "array", "config", "memo":
        assert name in str(refusal.value)
    assert "head" not in str(refusal.value)
    assert "same" not in str(refusal.value)


def adding(amount):
    return lambda self, x: x + amount


def with_hook(model):
    model.register_forward_hook(lambda module, x, output: -output)
    return model


def tied():
    model = Sequential(Linear(2, 2), Linear(2, 2))
    model[1].weight = model[0].weight
    return model


def swapped():
    model = mlp()
    model._modules["1"] = model._modules.pop("1")
    return model


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(lambda: Linear(2, 3), lambda: Linear(2, 2), id="shape"),
        pytest.param(lambda: Sequential(Linear(2, 8), Tanh(), Linear(8, 2)), mlp, id="activation"),
        pytest.param(lambda: Net(adding(1), a=mlp()), lambda: Net(adding(2), a=mlp()), id="closure"),
        pytest.param(lambda: with_hook(mlp()), mlp, id="hook"),
        pytest.param(tied, lambda: Sequential(Linear(2, 2), Linear(2, 2)), id="tying"),
        pytest.param(swapped, mlp, id="order"),
        pytest.param(
            lambda: Sequential(mlp().requires_grad_(False), mlp()), lambda: Sequential(mlp(), mlp()), id="frozen"
        ),
    ],
)
def test_different_networks_are_refused(ours, theirs):
    with pytest.raises(Refused, match="does not price"):
        kl(Gaussian(ours(), 0.1), Gaussian(theirs(), 0.1))


@pytest.mark.parametrize("build", [mlp, tied, lambda: with_hook(mlp()), lambda: Net(adding(1), a=GRU(2, 2))])
def test_two_builds_of_one_network_are_comparable(build):
    assert value(Gaussian(build(), 0.1), Gaussian(build(), 0.1)) > 0


def test_a_divergence_that_is_not_finite_is_an_error():
    q = constant(2, 0.0, 1.0)
    q.mean["weight"].data[0, 0] = math.nan
    with pytest.raises(ValueError, match="weight is not finite"):
        kl(q, constant(2, 0.0, 1.0))


@pytest.mark.parametrize(
    ("model", "std", "error", "message"),
    [
        (Linear(2, 2), 0.0, ValueError, "positive and finite"),
        (Linear(2, 2), -1.0, ValueError, "positive and finite"),
        (Linear(2, 2), math.inf, ValueError, "positive and finite"),
        (Linear(2, 2), "0.1", TypeError, "positive number"),
        (Linear(2, 2), {"weight": 0.1, "bais": 0.1}, ValueError, r"missing: \['bias'\], unknown: \['bais'\]"),
        (Linear(2, 2), {"weight": torch.ones(3, 1), "bias": 0.1}, ValueError, r"broadcast to \(2, 2\)"),
        (Linear(2, 2).half(), 0.1, Refused, "model.float"),
        (linear([[math.nan]]), 0.1, ValueError, "finite weights"),
        (LazyLinear(2), 0.1, ValueError, "uninitialised"),
        (torch.nn.DataParallel(Linear(2, 2)), 0.1, Refused, "DataParallel.*plain module"),
        (ReLU(), 0.1, ValueError, "has none"),
        (print, 0.1, TypeError, "torch.nn.Module"),
    ],
)
def test_bad_arguments_are_named(model, std, error, message):
    with pytest.raises(error, match=message):
        Gaussian(model, std)


def test_a_plain_module_is_not_a_distribution():
    with pytest.raises(TypeError, match="p must be a Gaussian"):
        kl(Gaussian(mlp(), 0.1), mlp())
