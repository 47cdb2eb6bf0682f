"""Examples that come in groups, and bounds for subgroups."""

import pytest
import torch
from nn_models import blobs, linear, mlp

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn.data.examples import Split, read_examples
from genbounds.nn.pipeline.grouping import Grouping, one_from_each_group
from genbounds.nn.runtime.randomness import Stream

X, Y = DATA = blobs(200)
PATIENTS = [f"patient {row % 40}" for row in range(200)]
SIDES = ["left" if x < 0 else "right" for x in X[:, 1]]


def certify(model, data=DATA, **arguments):
    return nn.certify(model, data, **{"kind": "held-out", "epochs": 2, "slack": 0.1, "progress": False} | arguments)


@pytest.mark.parametrize("prior_fraction", [0, 0.25])
@pytest.mark.parametrize("keys", [{"groups": PATIENTS}, {"by": SIDES}, {"groups": PATIENTS, "by": SIDES}], ids="+".join)
def test_a_held_out_certificate_is_that_of_its_losses(keys, prior_fraction, tmp_path):
    certificate = certify(mlp(), prior_fraction=prior_fraction, **keys)
    rows = certificate.weights.split[1]
    errors = certificate.predictor(X[rows]).argmax(dim=1) != Y[rows]
    expected = catalog.certify_losses(errors, **{name: [x[row] for row in rows] for name, x in keys.items()})
    assert (certificate.kind, certificate.n, certificate.value) == (expected.kind, expected.n, expected.value)

    certificate.save(tmp_path / "c.json")
    certificate.weights.save(tmp_path / "w.safetensors")
    weights = nn.Weights.load(tmp_path / "w.safetensors", mlp())
    again = nn.remeasure(catalog.load(tmp_path / "c.json"), weights, DATA, progress=False)
    assert str(again) == str(certificate)


@pytest.mark.parametrize("kind", ["held-out", "pac-bayes", "best"])
def test_the_split_is_by_group_and_a_group_counts_once(kind):
    certificate = certify(mlp(), groups=PATIENTS, kind=kind, prior_fraction=0.25)
    prior, bound = ({PATIENTS[row] for row in part} for part in certificate.weights.split)
    assert (len(prior), len(bound), prior & bound) == (10, 30, set())
    first = certificate.chosen.stages[0]
    assert (first.n, first.n_prior) == (30, 50)
    assert "30 groups" in str(certificate)
    assert nn.remeasure(certificate, certificate.weights, DATA, progress=False).n == certificate.n


@pytest.mark.parametrize("kind", ["held-out", "single-draw"])
def test_a_network_that_memorises_its_patients_is_not_certified_below_chance(kind):
    patients = torch.arange(400) % 40
    data = torch.eye(40)[patients], torch.randint(2, (40,))[patients]

    def memorise(model, dataset):
        for x, y in dataset:
            model.weight.data[y] += 10 * x

    arguments = {"kind": kind, "train_prior": memorise, "epochs": None}
    model = linear(torch.randn(2, 40) / 10)
    assert certify(model, data, **arguments).value < 0.2
    assert certify(model, data, groups=patients, **arguments).value > 0.5


def test_the_example_of_a_group_and_its_place_are_random_whatever_its_size():
    examples = read_examples("data", blobs(5), torch.float32)
    parts, groups = Split(examples.take(slice(0)), examples), Grouping.read([0, 0, 0, 0, 1], None, 5).groups
    picks = torch.stack([one_from_each_group(parts, groups, Stream(seed)).bound.indices for seed in range(400)])
    assert picks.flatten().bincount().tolist() == pytest.approx([100, 100, 100, 100, 400], abs=30)
    assert (picks[:, 0] == 4).sum().item() == pytest.approx(200, abs=35)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"groups": PATIENTS[1:]}, ValueError, "one entry for each of the 200"),
        ({"by": "side"}, TypeError, "by must have one entry"),
        ({"groups": [7] * 200}, ValueError, "of 1 groups leaves none"),
        ({"groups": PATIENTS, "split": (range(41), range(80, 82))}, Refused, r"\['patient 0', 'patient 1'\] in both"),
        ({"by": SIDES, "kind": "pac-bayes"}, ValueError, 'kind="held-out"'),
        ({"by": SIDES, "kind": "best"}, ValueError, 'kind="held-out"'),
        ({"groups": PATIENTS, "bound": "clopper_pearson"}, ValueError, "leave out bound"),
        ({"groups": PATIENTS, "test_data": DATA}, ValueError, "test_data"),
        ({"by": range(2000), "data": blobs(2000)}, ValueError, "2,000 different values"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_bad_groups_are_refused_before_any_training(arguments, error, message):
    with pytest.raises(error, match=message):
        certify(mlp(), train_prior=lambda *_: pytest.fail("training began"), **arguments)


def test_subgroups_need_no_kind():
    assert set(certify(mlp(), kind=None, by=SIDES).subgroups) == {"left", "right"}
