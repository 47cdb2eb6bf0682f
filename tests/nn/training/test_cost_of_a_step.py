"""How many operations a step of training makes, and how often the host waits for the device."""

import pytest
import torch
import torch.nn.functional as F
from torch.nn import Linear, ReLU, Sequential
from torch.utils._python_dispatch import TorchDispatchMode

from genbounds.catalog.planning import Plan
from genbounds.nn import Gaussian, Objective, kl
from genbounds.nn.data.examples import read_examples
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.training.data_free.descent import train_with_prior
from genbounds.nn.training.data_free.prior_grid import PriorGrid
from genbounds.nn.training.host_bound import tangent_of
from genbounds.nn.training.posterior import PosteriorTraining, train_posterior
from genbounds.nn.training.prior import prior_around

aten = torch.ops.aten
READS = {aten._local_scalar_dense, aten.equal, aten.allclose, aten.nonzero, aten.masked_select, aten.is_nonzero}


class Counting(TorchDispatchMode):
    """Counts operations, and reads that make a host wait. On a CPU `tolist` is no operation, so it is patched."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.operations = self.reads = 0
        for name in ("tolist", "numpy"):
            monkeypatch.setattr(torch.Tensor, name, self.counted(getattr(torch.Tensor, name)))

    def counted(self, read):
        def call(*arguments, **options):
            self.reads += 1
            return read(*arguments, **options)

        return call

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.operations += 1
        self.reads += func.overloadpacket in READS
        return func(*args, **(kwargs or {}))

    def of(self, step):
        self.operations = self.reads = 0
        with self:
            step()
        return self.operations, self.reads


@pytest.fixture
def problem():
    with Stream(0).as_global():
        model = Sequential(Linear(5, 6), ReLU(), Linear(6, 6), ReLU(), Linear(6, 6), ReLU(), Linear(6, 3))
        yield model, torch.randn(16, 5), torch.randint(3, (16,))


def own_loss(outputs, labels):
    return F.cross_entropy(outputs, labels, reduction="none").tanh()


@pytest.mark.parametrize("loss", [None, own_loss])
@pytest.mark.parametrize("law", [lambda model: Gaussian(model, 0.1), lambda model: prior_around(model, 0.1)])
def test_an_objective_reads_once_and_makes_at_most_four_times_the_network_s_operations(problem, law, loss, monkeypatch):
    (model, x, y), counting = problem, Counting(monkeypatch)
    objective = Objective("pac_bayes_kl", law(model), law(model), n=1000, loss=loss)
    of_network, _ = counting.of(lambda: F.cross_entropy(model(x), y).backward())
    operations, reads = counting.of(lambda: objective(x, y).backward())
    assert reads == 1
    assert operations <= 4 * of_network


def from_a_fixed_prior(model, examples, settings):
    train_posterior(prior_around(model, 0.1), examples, Plan(), settings, Stream(0), None)


def with_a_learnt_scale(model, examples, settings):
    train_with_prior(model, PriorGrid.for_examples(model, 1), [7], examples, Plan(), settings, Stream(0), None)


@pytest.mark.parametrize(("train", "most"), [(from_a_fixed_prior, 8), (with_a_learnt_scale, 1)])
def test_eight_more_steps_of_training_read_at_most_once_each(problem, train, most, monkeypatch):
    (model, x, y), counting = problem, Counting(monkeypatch)
    examples = read_examples("data", (x, y), torch.float32)
    _, shorter = counting.of(lambda: train(model, examples, PosteriorTraining(epochs=1, batch_size=2)))
    _, longer = counting.of(lambda: train(model, examples, PosteriorTraining(epochs=2, batch_size=2)))
    assert longer - shorter == most


@pytest.mark.parametrize(("bound", "params"), [("pac_bayes_kl", None), ("pac_bayes_catoni", {"lam": 0.5})])
def test_the_value_and_the_gradient_are_those_of_the_bound_on_tensors(problem, bound, params):
    model, x, y = problem
    q, p = Gaussian(model.double(), 1e-9), prior_around(model, 1e-8)  # so little noise that every draw is the mean
    for mean in q.mean.values():
        mean.data += 1e-9 * torch.randn_like(mean)
    weights = list(q.parameters())
    value = Objective(bound, q, p, n=10_000, params=params, loss=own_loss)(x.double(), y)
    risk = own_loss(q.model(x.double()), y).mean()
    expected = Plan(bound, params=params, zero_one=False).bound(n=10_000, kl=kl(q, p), train_loss=risk)
    torch.testing.assert_close(value, expected)
    torch.testing.assert_close(*(torch.autograd.grad(v, weights) for v in (value, expected)), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("loss", "divergence"), [(0.1, 5.0), (0.3, 0.0), (1e-3, 1e3)])
def test_the_slopes_are_those_of_the_implicit_function(loss, divergence):
    point = torch.tensor([loss, divergence], dtype=torch.float64, requires_grad=True)
    value = Plan().bound(n=5000, train_loss=point[0], kl=point[1])
    expected = [value.item(), *torch.autograd.grad(value, point)[0].tolist()]
    assert tangent_of(Plan(), 5000, loss, divergence) == pytest.approx(expected, rel=1e-5)


def test_a_state_dict_with_the_released_buffers_of_the_prior_loads(problem):
    model, _, _ = problem
    q, p = Gaussian(model, 0.1), prior_around(model, 0.3)
    state = {f"q.{name}": tensor for name, tensor in q.state_dict().items()}
    for index, name in enumerate(p.mean):
        state |= {f"prior_mean_{index}": p.mean[name], f"prior_log_std_{index}": p.log_std[name]}
    objective = Objective("pac_bayes_kl", q, q, n=10_000)
    objective.load_state_dict(state)
    torch.testing.assert_close(objective.state_dict(), Objective("pac_bayes_kl", q, p, n=10_000).state_dict())


def test_an_infinite_divergence_gives_the_trivial_bound():
    assert tangent_of(Plan(), 5000, 0.1, float("inf")) == (1, 0, 0)
