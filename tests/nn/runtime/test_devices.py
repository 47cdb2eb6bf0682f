"""The choice of a device, and the work on one that is not the CPU.

A meta tensor has no values, so reading one on the host is an error, as is mixing it with a tensor left on the CPU.
"""

import pytest
import torch
from sampled_models import MODELS, sampler_for
from stand_in import StandIn
from torch.utils._python_dispatch import TorchDispatchMode

from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.data.examples import read_examples
from genbounds.nn.estimation.losses import zero_one
from genbounds.nn.estimation.tally import Tally, sweep
from genbounds.nn.laws.divergence import gaussian_kl
from genbounds.nn.runtime.devices import choose_device, float64_device
from genbounds.nn.runtime.randomness import Stream
from genbounds.nn.sampling import batch_sizes, per_example, sampler
from genbounds.nn.sampling.weight_uses import NoRoute, find_route, leaves

META = torch.device("meta")
NAMES = ["mlp", "residual", "repeated tokens", "vision transformer", "padded encoder on a dict", "gru"]


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpus, mps):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    monkeypatch.delenv("LOCAL_RANK", raising=False)
    return pretend


@pytest.mark.parametrize(("gpus", "mps", "expected"), [(1, True, "cuda"), (0, True, "cpu"), (0, False, "cpu")])
def test_the_default_is_cuda_and_then_the_cpu(machine, gpus, mps, expected):
    machine(gpus, mps)
    assert choose_device(None) == torch.device(expected)
    assert choose_device("cpu") == torch.device("cpu")


def test_mps_is_a_choice(machine):
    machine(0, True)
    assert choose_device("mps") == torch.device("mps")


@pytest.mark.parametrize(("device", "expected"), [(None, 2), ("cuda", 2), ("cuda:1", 0), ("cpu", 0)])
def test_each_process_of_torchrun_selects_its_own_gpu_unless_one_is_named(monkeypatch, device, expected):
    monkeypatch.setenv("LOCAL_RANK", "2")
    with StandIn("cuda", count=4):
        assert choose_device(device) == torch.device("cuda:2" if expected else device)
        assert torch.cuda.current_device() == expected


@pytest.mark.parametrize("device", ["mps", "cuda:1", "gpu", "meta", 0])
def test_a_device_that_is_not_there_is_named(machine, device):
    machine(1, False)
    with pytest.raises(ValueError, match="device must be"):
        choose_device(device)


def test_sums_leave_the_device_only_where_it_has_no_float64():
    assert [float64_device(torch.device(kind)).type for kind in ("cuda", "mps")] == ["cuda", "cpu"]


class OneDevice(TorchDispatchMode):
    """Stricter than some meta kernels: only a copy may mix devices."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, torch.Tensor) and leaf.ndim]
        assert len({tensor.device for tensor in tensors}) <= 1, func
        return func(*args, **(kwargs or {}))


def problem(name):
    build, shape, _ = MODELS[name]
    return Gaussian(build(), 0.1), shape(12) if callable(shape) else torch.randn(12, *shape)


@pytest.mark.parametrize("name", NAMES)
def test_terms_are_drawn_and_added_up_on_the_device_without_waiting_for_it(monkeypatch, name):
    q, x = problem(name)
    on_cpu = sampler_for(q, x)

    def route(network, means, stds, batches, generator):
        if on_cpu.blocks:
            raise NoRoute
        return find_route(network, means, *batches)

    # The probes compare values, once, before the estimate.
    monkeypatch.setattr(sampler, "verified_route", route)
    monkeypatch.setattr(sampler, "check_independence", lambda *arguments: None)
    monkeypatch.setattr(sampler, "differences", lambda *arguments: [])
    monkeypatch.setattr(per_example, "compacted", lambda std: std)
    monkeypatch.setattr(batch_sizes, "total_memory", lambda device: 2**30)
    monkeypatch.setattr(Stream, "generator", lambda *arguments: torch.Generator())
    moved = sampler_for(q.to(META), x)
    assert moved.path == on_cpu.path

    block = 4 if moved.blocks else 1
    examples, tally = read_examples("data", (x, torch.zeros(12, dtype=torch.long)), torch.float32), Tally(META, block)
    with OneDevice():
        for losses in sweep(moved, examples, zero_one, 2, block, torch.Generator(), None):
            tally.add(losses)
        tally.accumulate()
    assert (tally.sums.device, tally.sums.dtype, tally.count) == (META, torch.float64, 24 // block)


def test_a_kl_term_stays_on_the_device_in_float64():
    with OneDevice():
        term = gaussian_kl(*torch.empty(2, 5, device=META), *torch.zeros(2, 5))
    assert (term.device, term.dtype) == (META, torch.float64)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_takes_the_same_path_to_the_same_mean(name):
    q, x = problem(name)
    options = {"slack": 0.01, "seed": 0, "loss": lambda outputs, labels: outputs[:, 0].sigmoid()}
    ours, theirs = (estimate_risk(q.to(device), (x, torch.zeros(12)), **options) for device in ("cpu", "cuda"))
    assert ours.path == theirs.path
    assert ours.mean == pytest.approx(theirs.mean, abs=0.01)
