"""Named losses through `certify`, `remeasure`, `estimate_risk`, `Objective` and checkpoints."""

import math
import pickle
from dataclasses import replace

import pytest
import torch
from nn_models import Net, blobs, linear
from scipy.stats import beta
from torch.nn import Embedding, Linear

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn import losses

QUICK = {"slack": 0.1, "device": "cpu", "progress": False}
AS_IT_IS = {"prior_fraction": 0, "kind": "held-out", **QUICK}
X, Y = blobs(300)
METRES = losses.absolute_error(8, unit="metres")


def wrong(outputs, labels):
    return outputs.argmax(dim=1) != labels


def classifier():
    return linear([[-1, 0], [1, 0]])


@pytest.mark.parametrize("kind", ["pac-bayes", "single-draw", "held-out", "recursive", "best"])
def test_a_certificate_of_each_kind_is_the_unit_one_in_the_loss_s_own_units(kind, tmp_path):
    def unit(outputs, y):
        return (outputs[:, 0] - y).double().abs().tanh()

    own = losses.custom(lambda outputs, y: 8 * unit(outputs, y) - 3, "gap", loss_range=(-3, 5), unit="metres")
    data = X, X[:, 0] + 0.2 * X[:, 1]
    plain, named = (
        nn.certify(linear([[1, 0]]), data, loss=loss, kind=kind, epochs=0, test_data=data, **QUICK)
        for loss in (unit, own)
    )
    assert (named.loss_range, named.details["loss"], named.details["unit"]) == ((-3, 5), "gap", "metres")
    for field in ("value", "train_loss", "prior_loss", "baseline", "test_error"):
        expected = getattr(plain, field)
        assert getattr(named, field) == (None if expected is None else pytest.approx(8 * expected - 3, abs=1e-4))
    named.save(tmp_path / "named.json")
    assert catalog.verify(tmp_path / "named.json")
    again = nn.remeasure(catalog.load(tmp_path / "named.json"), named.weights, data, loss=own, progress=False)
    assert again.value == pytest.approx(named.value, abs=0.1)


@pytest.mark.parametrize(
    ("loss", "model"),
    [
        (losses.top_k(2), linear([[-1, 0], [1, 0], [0, 1]])),
        (losses.one_logit(0.2), linear([[1, 0]])),
        (losses.custom(wrong, "error", zero_one=True), classifier()),
    ],
    ids=["top-2", "one logit", "custom"],
)
def test_a_loss_that_is_0_or_1_gets_clopper_pearson(loss, model):
    errors = int(loss(model(X), Y).sum())
    cert = nn.certify(model, (X, Y), loss=loss, **AS_IT_IS)
    assert cert.zero_one
    assert cert.details["loss"] == loss.name
    assert cert.value == pytest.approx(beta.ppf(0.95, errors + 1, len(Y) - errors))


def test_one_value_among_many_that_is_not_0_or_1_is_refused():
    loss = losses.custom(lambda out, y: torch.where(out[:, 1] == X[:, 0].max(), 0.5, 0.0), "error", zero_one=True)
    with pytest.raises(Refused, match="declared to be 0 or 1"):
        nn.certify(classifier(), (X, Y), loss=loss, **AS_IT_IS)


def test_a_language_model_is_trained_and_bounded_in_bits_a_token():
    torch.manual_seed(0)
    tokens = (torch.randint(6, (300, 1)) + torch.arange(5)) % 6
    labels = tokens.masked_fill(torch.arange(5) > torch.randint(1, 5, (300, 1)), -100)
    model = Net(lambda m, x: 30 * m.table(x), table=Embedding.from_pretrained(torch.zeros(6, 6), freeze=False))
    bits = nn.certify(model, (tokens, labels), loss=losses.smoothed_log_loss(6, 0.06), epochs=10, **QUICK)
    assert -math.log2(0.95) < bits.train_loss < bits.value < 1.5 < math.log2(6)
    assert bits.loss_range == (0, pytest.approx(math.log2(100)))
    assert "bits a token" in str(bits)
    error = nn.certify(bits.predictor.prior.model, (tokens, labels), loss=losses.next_token_error(), **AS_IT_IS)
    assert error.train_loss == 0
    assert not error.zero_one


def test_remeasure_refuses_another_loss():
    data = X, X[:, 0]
    cert = nn.certify(linear([[0.9, 0]]), data, loss=METRES, **AS_IT_IS)
    copy = pickle.loads(pickle.dumps(cert))
    assert nn.remeasure(copy, copy.weights, data, loss=losses.absolute_error(8.0, unit="metres")).value == cert.value
    others = [None, wrong, losses.absolute_error(8), losses.absolute_error(7, unit="metres")]
    for other in [*others, losses.custom(METRES, "another", loss_range=(0, 8), unit="metres")]:
        with pytest.raises(ValueError, match="which is about <absolute error capped at 8, from 0 to 8 metres>"):
            nn.remeasure(cert, cert.weights, data, loss=other)


@pytest.mark.parametrize(("loss", "other"), [(None, losses.top_k(2)), (wrong, losses.hamming())])
def test_a_certificate_that_names_no_loss_is_about_the_default_or_a_bare_function(loss, other):
    cert = nn.certify(classifier(), (X, Y), loss=loss, **AS_IT_IS)
    old = replace(cert, details={name: x for name, x in cert.details.items() if name != "loss"})
    assert nn.remeasure(old, cert.weights, (X, Y), loss=loss, progress=False).value == cert.value
    with pytest.raises(ValueError, match="loss must be"):
        nn.remeasure(old, cert.weights, (X, Y), loss=other)


def test_a_checkpoint_knows_its_loss(tmp_path):
    def certify(loss):
        arguments = {"kind": "held-out", "epochs": 1, "checkpoint": tmp_path / "run.safetensors"}
        return nn.certify(linear([[0.5, 0]]), (X, X[:, 0]), loss=loss, **arguments, **QUICK).value

    assert certify(METRES) == certify(losses.absolute_error(8, unit="metres"))
    with pytest.raises(Refused, match="differs in its arguments"):
        certify(losses.absolute_error(9, unit="metres"))


def test_estimates_and_objectives_are_in_the_loss_s_own_units():
    q, targets = nn.Gaussian(linear([[1, 0]]), 1e-6), X[:, 0] + 2
    risk = nn.estimate_risk(q, (X, targets), slack=0.05, seed=0, loss=METRES)
    assert risk.mean == pytest.approx(2, abs=1e-4)
    assert 2 < risk.upper < 2 + 0.05 * 8
    objective = pickle.loads(pickle.dumps(nn.Objective("pac_bayes_kl", q, q, n=10**6, loss=METRES)))
    assert 2 < objective(X, targets) < 2.05


def test_a_regression_that_starts_beyond_the_cap_has_a_slope():
    output = torch.tensor([9.0], requires_grad=True)
    surrogate = losses.absolute_error(0.5).surrogate_losses(output, torch.ones(1))
    assert surrogate == 1
    assert torch.autograd.grad(surrogate, output)[0] > 0


def test_a_study_takes_only_a_loss_in_the_unit_interval():
    with pytest.raises(ValueError, match=r"a study needs a loss in \[0, 1\]"):
        nn.subsets.study(Linear(2, 1), (X, Y), loss=METRES)
