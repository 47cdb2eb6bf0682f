"""A GPU's batches grow with its memory, and the host waits for none of them. Both are counted on the stand-in."""

import pytest
import torch
from nn_models import Net, blobs, exact_risk, linear, mlp
from stand_in import StandIn
from torch.nn import Conv1d, Embedding, Linear, ReLU, Sequential
from torch.utils.data import Dataset

from genbounds import nn
from genbounds.nn.data.examples import Batching, read_examples
from genbounds.nn.estimation.fixed_network import FixedNetwork
from genbounds.nn.estimation.losses import zero_one
from genbounds.nn.estimation.non_finite import counting_non_finite
from genbounds.nn.estimation.tally import draw_terms
from genbounds.nn.runtime.randomness import CPU, Stream
from genbounds.nn.sampling.batch_sizes import BatchLimits
from genbounds.nn.sampling.sampler import Sampler

GB = 2**30
ON_A_CPU = BatchLimits(2**21, 1024)


@pytest.fixture(params=["cuda", "mps"])
def kind(request):
    return request.param


def examples_of(data, batch_size=None):
    return read_examples("data", data, torch.float32, reading=Batching(None, batch_size))


def sampler_on(device, model, examples):
    return Sampler(nn.Gaussian(model, 0.1).to(device), examples, Stream(0))


class Noting:
    """The 0-1 loss, which notes the size of each batch."""

    def __init__(self):
        self.sizes = []

    def __call__(self, outputs, labels):
        self.sizes.append(len(labels))
        return zero_one(outputs, labels)


def test_the_limits_follow_the_total_memory(kind):
    def rows(memory, values, inputs=784):
        with StandIn(kind, memory=int(memory)) as gpu:
            return ON_A_CPU.on(gpu.device).count(values, inputs)

    assert ON_A_CPU.on(CPU) == ON_A_CPU
    assert [rows(size * GB, 2**20) for size in (4, 16, 80)] == [32, 128, 512]
    assert rows(79.1 * GB, 2**20) == rows(79.6 * GB, 2**20)
    assert rows(80 * GB, 784) == 32_768  # below the 65,535 rows that some kernels take
    assert rows(4096 * GB, 2**20) * 2**20 < 2**31
    assert rows(80 * GB, 2**18, inputs=2**18) == 256  # the host holds these too
    assert rows(GB, 2**40) == 1


def test_more_memory_takes_fewer_calls_for_the_same_terms(kind):
    examples = examples_of(blobs(8192))

    def calls(memory):
        with StandIn(kind, memory=memory) as gpu:
            sampler, loss = sampler_on(kind, mlp(), examples), Noting()
            before = gpu.calls
            assert draw_terms(sampler, examples, loss, 2, Stream(1)).count == 2 * 8192
        assert set(loss.sizes) == {sampler.batch_size}
        return sampler.batch_size, gpu.calls - before

    (small, many), (large, few) = calls(GB // 4), calls(2 * GB)
    assert (small, large) == (1024, 8192)
    assert few < many / 4
    assert sampler_on("cpu", mlp(), examples).batch_size == 1024


def test_a_frozen_front_and_a_fixed_network_grow_too(kind):
    examples = examples_of(blobs(5000))
    model = Sequential(Linear(2, 4).requires_grad_(False), ReLU(), Linear(4, 2))
    loss = Noting()
    with StandIn(kind, memory=GB) as gpu:
        sampler = sampler_on(kind, model, examples)
        FixedNetwork(model, examples, gpu.device, Stream(0)).losses(examples, loss)
    assert sampler.has_front
    assert (sampler.load_size, loss.sizes) == (4096, [4096, 904])


def test_the_users_batch_size_stays_a_cap(kind):
    seen = []
    model = Net(lambda m, x: seen.append(len(x)) or m.a(x), a=Linear(2, 2))
    examples = examples_of(blobs(300), batch_size=100)
    with StandIn(kind, memory=80 * GB) as gpu:
        draw_terms(sampler_on(kind, model, examples), examples, zero_one, 2, Stream(1))
        FixedNetwork(model, examples, gpu.device, Stream(0)).losses(examples, zero_one)
    assert max(seen) == 100


def test_a_large_batch_stays_within_the_channels_of_mps():
    model = Net(lambda m, x: m.layer(x).mean(dim=2), layer=Conv1d(1, 20, 1))
    examples = examples_of((torch.randn(4096, 1, 2), torch.zeros(4096, dtype=torch.long)))
    with StandIn("mps", memory=GB):
        sampler = sampler_on("mps", model, examples)
        assert draw_terms(sampler, examples, zero_one, 1, Stream(1)).count == sampler.batch_size == 4096
    assert not sampler.blocks


def test_a_seed_gives_one_result_whatever_memory_is_free(monkeypatch):
    x, y = blobs(3000)

    def estimate(free):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device=None: (free, 2 * GB))
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device=None: 2 * GB - free)
        with StandIn("cuda", memory=2 * GB):
            q = nn.Gaussian(linear([[-1.0, 0.0], [1.0, 0.0]]), 0.7).to("cuda")
            return nn.estimate_risk(q, (x, y), slack=0.005, seed=0)

    result = estimate(2 * GB)
    assert result == estimate(GB // 100)
    assert result.mean == pytest.approx(exact_risk(x, y, 0.7), abs=0.005)


def test_the_trials_read_no_more_of_a_dataset_for_a_larger_batch():
    class Counted(Dataset):
        reads = 0

        def __len__(self):
            return 20

        def __getitem__(self, index):
            self.reads += 1
            return torch.full((2,), float(index)), 0

    data = Counted()
    examples = examples_of(data)
    with StandIn("cuda", memory=2 * GB):
        assert sampler_on("cuda", mlp(), examples).batch_size == 8192
    assert data.reads < 2200


MODELS = {
    "local": (mlp, lambda n: torch.randn(n, 2)),
    "convolution": (lambda: Net(lambda m, x: m.a(x).mean(2), a=Conv1d(1, 2, 1)), lambda n: torch.randn(n, 1, 3)),
    "embedding": (lambda: Net(lambda m, x: m.a(x).mean(1), a=Embedding(5, 2)), lambda n: torch.randint(5, (n, 3))),
    "blocks": (lambda: Net(lambda m, x: m.a(x.flip(0)).flip(0), a=Linear(2, 2)), lambda n: torch.randn(n, 2)),
}


@pytest.mark.parametrize("data_on", ["cpu", "cuda"])
@pytest.mark.parametrize("name", MODELS)
def test_the_host_waits_no_more_for_many_batches_than_for_one(name, data_on):
    build, inputs = MODELS[name]
    with StandIn("cuda") as gpu:
        examples = examples_of((inputs(48).to(data_on), torch.zeros(48, dtype=torch.long).to(data_on)), batch_size=8)
        sampler = sampler_on("cuda", build(), examples)
        fixed = FixedNetwork(build(), examples, gpu.device, Stream(0))

        def waits(some):
            before = gpu.waits + gpu.blocking_copies
            with counting_non_finite():
                draw_terms(sampler, some, zero_one, 2, Stream(1), block=8 if sampler.blocks else 1)
                fixed.losses(some, zero_one)
            return gpu.waits + gpu.blocking_copies - before

        assert 0 < waits(examples.take(slice(8))) == waits(examples)
