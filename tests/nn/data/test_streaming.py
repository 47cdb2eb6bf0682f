"""Datasets, DataLoaders and dictionary inputs."""

import math
import random
import weakref

import numpy as np
import pytest
import torch
from nn_models import Net, blobs, mlp
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.data import DataLoader, Dataset, Subset, WeightedRandomSampler

from genbounds.derive import Refused
from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.data.examples import read_examples

CPU = torch.device("cpu")
X, Y = blobs(60)


class Made(Dataset):
    def __init__(self, make, n=60):
        self.make, self.n, self.reads = make, n, 0

    def __len__(self):
        return self.n

    def __getitem__(self, index):
        self.reads += 1
        return self.make(index)


def plain(index):
    return X[index].numpy(), int(Y[index])


def jittered(index):
    return torch.tensor([torch.rand(()).item(), np.random.rand(), random.random()]), 0


def examples_of(data):
    return read_examples("data", data, torch.float32)


def test_every_form_of_the_data_gives_the_same_estimate():
    q = Gaussian(mlp(), 0.5)
    forms = (X, Y), Made(plain), DataLoader(Made(plain), batch_size=7, shuffle=True, drop_last=True)
    assert len({estimate_risk(q, data, slack=0.05, seed=0, batch_size=7) for data in forms}) == 1
    assert len({examples_of(data).fingerprint() for data in (*forms, (X.flip(1), Y), (X, 1 - Y))}) == 3


def test_dictionary_inputs():
    model = Net(lambda m, x: m.a(x["point"] * x["sign"][:, None]), a=mlp())
    signs = torch.ones(60, dtype=torch.long)
    forms = ({"point": X.double(), "sign": signs}, Y), Made(lambda i: ({"sign": 1, "point": X[i]}, Y[i]))
    (ours,) = {estimate_risk(Gaussian(model, 0.5), data, slack=0.02, seed=0).mean for data in forms}
    assert ours == pytest.approx(estimate_risk(Gaussian(model.a, 0.5), (X, Y), slack=0.02, seed=1).mean, abs=0.03)


def test_random_transforms_are_fixed_once_and_leave_the_global_generators_alone():
    states = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    examples = examples_of(Made(jittered, 300))
    x, _ = examples.load(CPU)
    assert torch.equal(torch.cat([batch for batch, _ in examples.batches(7, CPU)]), x)
    assert torch.equal(examples.take(torch.tensor([5, 2])).load(CPU)[0], x[[5, 2]])
    assert len(x.unique()) == 900
    assert not torch.equal(read_examples("test_data", Made(jittered, 300), torch.float32).load(CPU)[0], x)
    assert torch.equal(states[0], torch.get_rng_state())
    assert (states[1] == np.random.get_state()[1]).all()
    assert states[2] == random.getstate()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_read_the_same_sample():
    data = Made(jittered)
    examples = examples_of(DataLoader(data, num_workers=2))
    data.reads = 0
    assert torch.equal(torch.cat([x for x, _ in examples.batches(7, CPU)]), examples_of(Made(jittered)).load(CPU)[0])
    assert data.reads == 0  # they were read in other processes


def test_a_transform_with_a_generator_of_its_own_is_refused():
    generator = np.random.default_rng(0)
    with pytest.raises(Refused, match="read again"):
        examples_of(Made(lambda index: (generator.random(2), 0)))


def test_an_item_that_changes_later_is_refused():
    x = X.clone()
    examples = examples_of(Made(lambda index: (x[index], 0)))
    x[17, 0] += 1
    with pytest.raises(Refused, match=r"data\[17\]"):
        list(examples.batches(8, CPU))


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (Made(plain, 0), ValueError, "empty"),
        (Made(lambda i: X[i]), TypeError, r"data\[0\] must be a pair"),
        (Made(lambda i: (torch.ones(1 + (i >= 256)), 0), 300), ValueError, "item 256"),
        (Made(lambda i: (torch.tensor([math.inf if i == 290 else 0.0]), 0), 300), ValueError, "example 290"),
        (Made(lambda i: (X[i], math.nan if i == 3 else 0)), ValueError, "label of example 3"),
        (({"a": X, "b": X[1:]}, Y), ValueError, "one label for each input"),
        (({}, Y), TypeError, "one or more strings"),
        (({"a": "text"}, Y), TypeError, "'a' in the inputs"),
        (Subset(Subset(Made(plain), [59, -1, 2]), [0, 1]), Refused, r"\[59\] more than once"),
        (DataLoader(Made(plain), collate_fn=list), TypeError, "collate_fn"),
        (DataLoader(Made(plain), sampler=WeightedRandomSampler([1] * 60, 60)), TypeError, "default sampler"),
    ],
)
def test_bad_data_is_named(data, error, message):
    with pytest.raises(error, match=message):
        examples_of(data)


class Peak(TorchDispatchMode):
    """The most bytes of float32 tensors that were alive at once, of those made while it was active."""

    def __init__(self):
        super().__init__()
        self.alive, self.most = {}, 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.dtype == torch.float32 and result.nbytes > 2000:
            storage = result.untyped_storage()
            if id(storage) not in self.alive:
                self.alive[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.alive.pop, id(storage))
                self.most = max(self.most, sum(self.alive.values()))
        return result


def test_memory_and_reads_do_not_grow_with_the_draws_nor_memory_with_the_examples(monkeypatch):
    monkeypatch.setattr("genbounds.nn.sampling.sampler._CPU_ROWS", 64)
    monkeypatch.setattr("genbounds.nn.data.streaming._FIRST_READ_ROWS", 64)
    row, q = np.ones(400, dtype=np.float32), Gaussian(torch.nn.Linear(400, 2), 1.0)

    def run(n, slack):
        data = Made(lambda index: (row, 0), n)
        with Peak() as peak:
            terms = estimate_risk(q, data, slack=slack, seed=0).terms
        return peak.most, data.reads, terms

    (base, reads, terms), (longer, same_reads, more_terms) = run(128, 0.05), run(128, 0.014)
    assert more_terms > 10 * terms
    assert same_reads == reads
    assert 64 * 1600 < max(longer, run(1280, 0.05)[0]) <= 1.1 * base
