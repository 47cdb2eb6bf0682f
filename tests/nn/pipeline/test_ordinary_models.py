"""A model that trains and runs in plain torch is certified or refused with a repair, and never badly in silence."""

import math
import warnings

import pytest
import torch
import torch.nn.functional as F
from nn_models import Net, blobs, linear
from torch.nn import EmbeddingBag, LazyBatchNorm1d, Linear, LogSigmoid, Module, Parameter, Sequential, Sigmoid
from torch.nn.utils.parametrizations import orthogonal
from torch.utils.checkpoint import checkpoint

from genbounds import nn
from genbounds.derive import Refused

X, Y = blobs(300)
LEARNT, DATA_FREE = {"kind": "held-out", "epochs": 8}, {"prior_fraction": 0, "epochs": 12}
AS_IT_IS = {"prior_fraction": 0, "kind": "held-out"}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a model that is fine gets no warning


def certify(model, data=(X, Y), **arguments):
    return nn.certify(model, data, slack=0.1, device="cpu", progress=False, **arguments)


def wrong_way():
    """One logit, which has to be trained to have the right sign."""
    return linear([[-0.003, 0.02]], [0.01])


@pytest.mark.parametrize(
    ("shape", "labels", "arguments"),
    [
        (torch.clone, Y, DATA_FREE),
        (torch.squeeze, Y.bool(), LEARNT),
        (torch.clone, Y.float()[:, None], LEARNT),
        (torch.tanh, 2 * Y - 1, LEARNT),
        (torch.sigmoid, Y, LEARNT | {"loss": nn.losses.one_logit(probability=True)}),
        (torch.clone, Y, LEARNT | {"loss": lambda out, y: ((out[:, 0] > 0) != y).float()}),
        (torch.sigmoid, Y, LEARNT | {"loss": lambda out, y: ((out[:, 0] > 0.5) != y).float()}),
    ],
)
def test_one_output_is_trained_and_certified(shape, labels, arguments):
    assert certify(Net(lambda m, x: shape(m.a(x)), a=wrong_way()), (X, labels), **arguments).train_loss < 0.35


@pytest.mark.parametrize("last", [Sigmoid(), LogSigmoid()])
def test_a_probability_is_not_trained_as_a_logit(last):
    with pytest.raises(ValueError, match=r"one_logit\(probability=True\)"):
        certify(Net(lambda m, x: m.last(m.a(x)).squeeze(1), a=wrong_way(), last=last))


def test_outputs_of_the_other_kind_are_reported_where_nothing_is_trained():
    with pytest.warns(UserWarning, match=r"never says no.*one_logit\(probability=True\)"):
        certify(Sequential(linear([[1, 0]]), Sigmoid()), **AS_IT_IS)
    with pytest.warns(UserWarning, match="leave out probability=True"):
        certify(linear([[1, 0]]), loss=nn.losses.one_logit(probability=True), **AS_IT_IS)


@pytest.mark.parametrize("arguments", [LEARNT, DATA_FREE])
def test_a_class_masked_with_minus_infinity_is_as_good_as_a_finite_mask(arguments):
    def certified(fill):
        mask, layer = torch.tensor([False, False, True]), linear([[0.0, 0.02], [0.0, -0.02], [0.02, 0.02]])
        return certify(Net(lambda m, x: m.a(x).masked_fill(mask, fill), a=layer), **arguments)

    infinite, finite = certified(-math.inf), certified(-1e9)
    assert infinite.value == finite.value
    assert infinite.train_loss < 0.2
    assert "non_finite_outputs" not in infinite.details


def test_a_large_mask_does_not_hide_that_outputs_depend_on_the_batch():
    def run(m, tokens):
        scores = m.a(tokens.float())
        return F.pad(scores - scores.mean(dim=0), (0, 1), value=-1e9)

    with pytest.raises(Refused, match="rest of its batch"):
        certify(Net(run, a=linear([[-1, 0], [1, 0]])), ((10 * X).long(), Y), **AS_IT_IS)


def test_outputs_that_are_not_finite_are_counted_and_reported():
    model, count = Net(lambda m, x: m.a(x) + (x[:, 1:] + 2).log(), a=linear([[-1, 0], [1, 0]])), (X[:, 1] < -2).sum()
    with pytest.warns(UserWarning, match=f"{count} of the 300 outputs that were scored are not finite"):
        cert = certify(model, **AS_IT_IS)
    assert count > 0
    assert cert.details["non_finite_outputs"] == f"{count} of 300"
    assert f"{count} of 300 outputs scored, each counted as the worst loss" in str(cert)
    with pytest.warns(UserWarning, match="not finite"):
        assert nn.remeasure(cert, cert.weights, (X, Y), progress=False).details == cert.details


def test_a_bare_function_is_told_how_to_allow_masks():
    model = Net(lambda m, x: F.pad(m.a(x), (0, 1), value=-math.inf), a=Linear(2, 2))
    with pytest.warns(UserWarning, match="logits=True"):
        assert certify(model, loss=lambda out, y: out.argmax(1) != y, **AS_IT_IS).value == 1


class Adapter(Module):
    """A frozen weight and a product of two factors, which eval() may fold into it."""

    def __init__(self, folds):
        super().__init__()
        self.weight = Parameter(torch.zeros(2, 2), requires_grad=False)
        self.a, self.b = Parameter(0.4 * torch.eye(2)), Parameter(torch.zeros(2, 2))
        self.folds, self.is_folded = folds, False

    def train(self, mode=True):
        if self.folds and self.is_folded == mode:
            self.weight.data += (-1 if mode else 1) * (self.b @ self.a).detach()
            self.is_folded = not mode
        return super().train(mode)

    def forward(self, x):
        plain = F.linear(x, self.weight)
        return plain if self.is_folded else plain + x @ self.a.T @ self.b.T


def test_an_adapter_that_eval_folds_away_is_reported_where_it_would_not_learn():
    assert certify(Adapter(folds=False), **DATA_FREE).train_loss < 0.3  # though one factor starts with no gradient
    assert certify(Adapter(folds=True), **LEARNT).train_loss < 0.2
    with pytest.warns(UserWarning, match="in eval mode, so the posterior cannot learn them: a, b. .*merge_weights"):
        certify(Adapter(folds=True), prior_fraction=0, epochs=1)


@pytest.mark.parametrize("cut", [lambda x: 0, torch.detach, torch.sign])
def test_parameters_that_get_no_gradient_are_named(cut):
    model = Net(lambda m, x: m.a(x) + cut(m.b(x)), a=Linear(2, 2), b=Linear(2, 2))
    with pytest.warns(UserWarning, match="2 of the model's 4 trainable parameters .*: b.weight, b.bias"):
        certify(model, kind="held-out", epochs=1)
    with warnings.catch_warnings(action="error"):
        certify(model, kind="held-out", epochs=1, stochastic=["a"])


def test_a_loss_with_nothing_to_descend_is_reported():
    with pytest.warns(UserWarning, match="nothing is trained"):
        certify(wrong_way(), (X, X[:, 0]), loss=lambda out, y: (out[:, 0] - y).abs() > 1, prior_fraction=0)


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda m, x: m.a(x).detach(), ValueError, "no trainable parameter gets a gradient"),
        (lambda m, x: m.a(x).argmax(dim=1), ValueError, "without argmax"),
        (lambda m, x: (m.a(x), x) if m.training else m.a(x), TypeError, "auxiliary outputs"),
        (lambda m, x: m.a(x).sigmoid().mul_(2), ValueError, "backward pass fails in training mode"),
    ],
)
def test_a_model_that_cannot_be_trained_is_refused_with_a_repair(run, error, message):
    with pytest.raises(error, match=message):
        certify(Net(run, a=Linear(2, 2)))


@pytest.mark.parametrize("arguments", [LEARNT, DATA_FREE])
def test_an_embedding_with_sparse_gradients_and_a_greatest_norm_is_trained(arguments):
    bag = EmbeddingBag.from_pretrained(
        torch.tensor([[0.02, 0.021], [0.021, 0.02]]), freeze=False, sparse=True, max_norm=1.0
    )
    cert = certify(bag, ((X[:, :1] > 0).long(), Y), **arguments)
    assert cert.train_loss < 0.3


def test_a_parametrization_that_weight_decay_would_break_is_reported():
    with pytest.warns(UserWarning, match='orthogonal_map="cayley"'):
        certify(orthogonal(Linear(2, 3)), kind="held-out", epochs=1)
    certify(orthogonal(Linear(2, 3), orthogonal_map="cayley"), kind="held-out", epochs=1)


def test_max_norm_lets_no_example_of_the_bound_into_the_prior():
    bag = EmbeddingBag.from_pretrained(torch.tensor([[3.0, 4.0]]).repeat(3, 1), freeze=False, max_norm=1.0)
    cert = certify(bag, ((X[:, :1] > 0).long(), Y), prior_fraction=0, epochs=1)
    looked_up, _, never_seen = cert.weights.prior.mean["weight"]
    assert torch.equal(looked_up, never_seen)


def test_checkpointed_activations_are_refused_where_their_gradients_would_be_wrong():
    model = Net(lambda m, x: checkpoint(m.a, x, use_reentrant=False), a=Sequential(Linear(2, 2), Linear(2, 2)))
    with pytest.raises(ValueError, match=r"only if self\.training"):
        certify(model, **DATA_FREE)


def test_a_lazy_buffer_is_refused_with_a_repair():
    with pytest.raises(ValueError, match="run it once"):
        certify(Sequential(LazyBatchNorm1d(affine=False), Linear(2, 2)))
