"""A frozen front is run once, and cutting it off changes nothing."""

import pickle

import pytest
import torch
from nn_models import Net, blobs
from torch.nn import BatchNorm1d, Embedding, Linear, Module, ReLU, Sequential

from genbounds.derive import Refused
from genbounds.nn import Gaussian, certify, estimate_risk, kl
from genbounds.nn.data.examples import read_examples
from genbounds.nn.laws.gaussian import choose_stochastic, private_copy
from genbounds.nn.sampling import backbone_cut as frozen

CPU = torch.device("cpu")
ROWS = []


class Backbone(Module):
    def __init__(self):
        super().__init__()
        self.a = Linear(2, 4)

    def forward(self, x):
        ROWS.append(len(x))
        return self.a(x).tanh() if x.ndim == 2 else None  # control flow that could not be traced


class Classifier(Module):
    def __init__(self):
        super().__init__()
        self.backbone, self.head = Backbone(), Sequential(Linear(4, 4), BatchNorm1d(4), ReLU(), Linear(4, 2))
        self.register_buffer("shift", torch.tensor([0.5, -0.5]))

    def forward(self, x, scale=None):
        features = self.backbone(x - self.shift.view(1, 2))
        return (self.head(features.view(features.size(0), -1) if scale is None else 0) + self.shift).log_softmax(1)


class Masked(Module):
    def __init__(self):
        super().__init__()
        self.table = Embedding(5, 3)

    def forward(self, tokens, mask):
        return {"hidden": self.table(tokens) * mask[..., None]}


def cut_at(model, x, stochastic=("head",)):
    choose_stochastic(model, stochastic)
    examples = read_examples("data", (x, torch.zeros(40)), torch.float32)
    return frozen.cut_backbone(model, examples), examples


def with_hook():
    model = Classifier()
    model.register_forward_hook(lambda module, x, output: -output)
    return model


def on_tokens():
    def run(m, x):
        return m.head(m.backbone(**x)["hidden"]).sum(1) / x["mask"].sum(1, keepdim=True)

    return Net(run, backbone=Masked(), head=Linear(3, 2))


@pytest.mark.parametrize(
    ("build", "inputs"),
    [
        (Classifier, lambda: torch.randn(40, 2)),
        (with_hook, lambda: torch.randn(40, 2)),
        (on_tokens, lambda: {"tokens": torch.randint(5, (40, 6)), "mask": torch.rand(40, 6)}),
    ],
)
def test_a_head_trained_on_the_features_is_the_whole_model(build, inputs):
    model, x = build(), inputs()
    cut, examples = cut_at(model, x)
    features, _ = cut.features(examples).load(CPU)
    head = private_copy(cut.head).train()
    head(features)  # moves BatchNorm's statistics
    q, p = Gaussian(head, 0.1), Gaussian(head, 0.2)
    for weight in q.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    whole = cut.whole(q)
    assert type(whole.model) is type(model)
    assert list(whole.mean) == list(q.mean) == [name for name, _ in model.named_parameters() if "head" in name]
    ours, theirs = (law(z, generator=torch.Generator().manual_seed(0)) for law, z in ((q, features), (whole, x)))
    assert torch.allclose(ours, theirs, atol=1e-6)
    assert kl(whole, cut.whole(p)).item() == kl(q, p).item() > 0


def test_the_front_runs_once_however_many_draws_there_are(monkeypatch):
    q, data = Gaussian(Classifier(), 0.5, stochastic=["head"]), blobs(300)
    counts, estimates = [], []
    for slack in 0.05, 0.005:
        ROWS.clear()
        estimates.append(estimate_risk(q, data, slack=slack, seed=0))
        counts.append(sum(ROWS))
    assert estimates[1].terms > 50 * estimates[0].terms
    assert counts[0] == counts[1]
    monkeypatch.setattr("genbounds.nn.sampling.sampler.cut_backbone", lambda *arguments: None)
    assert estimate_risk(q, data, slack=0.005, seed=1).mean == pytest.approx(estimates[1].mean, abs=0.007)


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda m, x: m.head(m.backbone(x)) if x.ndim == 2 else x, id="control flow"),
        pytest.param(lambda m, x: m.head(m.backbone(x)) + next(m.head.parameters()).sum(), id="weights as constants"),
        pytest.param(lambda m, x: m.head(m.backbone(x).expand(5, -1, -1)).mean(0), id="batch second"),
        pytest.param(lambda m, x: m.backbone(m.head(x.repeat(1, 2))), id="head first"),
    ],
)
def test_what_cannot_be_cut_runs_whole(run):
    model = Net(run, backbone=Backbone(), head=Linear(4, 2))
    assert cut_at(model, torch.randn(40, 2))[0] is None


def test_a_front_that_shares_statistics_with_the_head_is_not_cut_off():
    """Training the head would move them, and the features that were kept would no longer be the model's."""
    parts = {"norm": BatchNorm1d(2, affine=False), "backbone": Linear(2, 2), "head": Linear(2, 2)}
    model = Net(lambda m, x: m.norm(m.head(m.backbone(m.norm(x)))), **parts)
    assert cut_at(model, torch.randn(40, 2))[0] is None


def test_the_predictor_of_a_cut_network_survives_pickling():
    x, y = blobs(60)
    predictor = certify(Classifier(), (x, y), stochastic=["head"], epochs=1, slack=0.1, progress=False).predictor
    assert predictor._sampler._cut is not None
    assert torch.equal(pickle.loads(pickle.dumps(predictor))(x), predictor(x))


def test_a_front_that_mixes_examples_is_refused():
    model = Net(lambda m, x: m.head(m.backbone(x - x.mean(0))), backbone=Backbone(), head=Linear(4, 2))
    cut, examples = cut_at(model, torch.randn(40, 2))
    with pytest.raises(Refused, match="rest of its batch"):
        cut.features(examples)
