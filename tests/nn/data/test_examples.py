"""The examples that a certificate counts are distinct, and its predictor reads new ones as it read those."""

import copy
import pickle

import pandas as pd
import pytest
import torch
from nn_models import blobs, linear, mlp
from torch.utils.data import ConcatDataset, DataLoader, StackDataset, Subset, TensorDataset

from genbounds import catalog, nn
from genbounds.derive import Refused
from genbounds.nn.data.examples import read_examples

X, Y = blobs(40)
BASE, LISTED = TensorDataset(X, Y), list(zip(X, Y, strict=True))
QUICK = {"epochs": 1, "slack": 0.1, "progress": False}


@pytest.mark.parametrize(
    "data",
    [
        BASE + BASE,
        ConcatDataset([LISTED, LISTED]),
        DataLoader(BASE + BASE),
        Subset(BASE, range(20)) + Subset(BASE, range(19, 40)),
        Subset(BASE + BASE, [3, -37]),
        ConcatDataset([Subset(BASE, []), Subset(Subset(BASE, [5, 6]), [1]) + Subset(BASE, [0]), Subset(BASE, [6])]),
        Subset(BASE, torch.arange(40) > 5),
        BASE + TensorDataset(X, 1 - Y),
        TensorDataset(X[:21], Y[:21]) + TensorDataset(X[20:], Y[20:]),
        StackDataset(Subset(X, [0, 0]), Y[:2]),
        StackDataset(X, Y) + BASE,
    ],
)
def test_an_example_that_is_listed_twice_is_refused(data):
    with pytest.raises(Refused, match="more than once"):
        nn.certify(mlp(), data, **QUICK)


@pytest.mark.parametrize(
    "data",
    [
        Subset(BASE, range(20)) + Subset(BASE, range(20, 40)),
        Subset(BASE + BASE, range(20, 60)),
        TensorDataset(X[::2], Y[::2]) + TensorDataset(X[1::2], Y[1::2]),
        ConcatDataset([LISTED[:20], LISTED[20:]]),
        TensorDataset((X[:20] > 0).float(), Y[:20]) + TensorDataset((X[20:] > 0).float(), Y[20:]),
        Subset(TensorDataset(torch.ones(2).expand(40, 2), Y), range(40)),
    ],
)
def test_distinct_examples_are_taken_even_if_their_rows_are_equal(data):
    assert len(read_examples("data", data, torch.float32)) == 40


def test_a_given_split_may_repeat_examples_for_the_prior_alone():
    first, second = Subset(BASE, range(10)), Subset(BASE, range(10, 40))
    data = first + first + second + second
    certificate = nn.certify(mlp(), data, split=(range(20), range(20, 50)), **QUICK)
    assert nn.remeasure(certificate, certificate.weights, data, progress=False).n == 30
    for split, items in [((range(10), range(19, 50)), "19 and 9"), (([], [20, 50]), "(20 and 50|50 and 20)")]:
        with pytest.raises(Refused, match=f"items {items} are the same example"):
            nn.certify(mlp(), data, split=split, **QUICK)


def test_the_mean_loss_of_a_sample_counts_a_repeated_example_as_often_as_it_is_listed():
    q = nn.Gaussian(linear([[-1.0, 0.0], [1.0, 0.0]]), std=1e-6)
    data = TensorDataset(torch.tensor([[1.0, 0.0], [-1.0, 0.0]]), torch.tensor([0, 0]))  # the first is misclassified
    assert nn.estimate_risk(q, data + Subset(data, [0, 0]), slack=0.05, seed=0).mean == 0.75


@pytest.mark.parametrize("kind", ["pac-bayes", "held-out"])
def test_repeated_test_examples_give_their_mean_and_count_once(kind):
    model, one_error = linear([[-1.0, 0.0], [1.0, 0.0]]), TensorDataset(torch.tensor([[9.0, 0.0]]), torch.tensor([0]))
    given = QUICK | {"kind": kind, "epochs": 0}
    repeated = nn.certify(model, blobs(600), test_data=ConcatDataset([one_error] * 50), **given)
    assert (repeated.test_error, repeated.n_test, repeated.contradiction) == (1, 1, None)
    assert nn.certify(model, BASE, test_data=BASE + BASE, **given).n_test == 40
    assert nn.certify(model, BASE, test_data=BASE + Subset(BASE, [0, 0, 0]), **given).n_test == 43 // 4


def test_readers_that_need_independent_examples_refuse_repeats():
    for call in (
        lambda data: nn.subsets.study(mlp(), data),
        lambda data: nn.information.estimate(lambda x, y, seed: mlp(), data, 4),
    ):
        with pytest.raises(Refused, match="more than once"):
            call(BASE + BASE)


@pytest.mark.parametrize("kind", ["pac-bayes", "held-out"])
def test_the_columns_of_a_table_are_joined_by_name(kind):
    table, model = pd.DataFrame(X.numpy(), columns=["age", "dose"]), linear([[-1.0, 0.0], [1.0, 0.0]])
    given = QUICK | {"kind": kind, "epochs": 0}
    same, swapped = (nn.certify(model, (table, Y), test_data=(x, Y), **given) for x in (table, table[["dose", "age"]]))
    assert swapped.test_error == same.test_error < 0.2
    if kind == "pac-bayes":
        assert torch.equal(swapped.predictor(table[["dose", "age"]]), same.predictor(X))
    with pytest.raises(ValueError, match=r"test_data must have the columns .* lacks \['dose'\]"):
        nn.certify(model, (table, Y), test_data=(table.rename(columns={"dose": "mg"}), Y), **given)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_the_copy_of_a_certificate_predicts_as_the_original(duplicate):
    certificate = nn.certify(mlp(), (X, Y), **QUICK)
    assert torch.equal(duplicate(certificate).predictor(X), certificate.predictor(X))


@pytest.mark.parametrize("kind", ["pac-bayes", "single-draw", "held-out", "recursive", "best"])
def test_test_data_that_contradicts_a_certificate_says_so(kind, tmp_path):
    (x, y), model = blobs(600), linear([[-1.0, 0.0], [1.0, 0.0]])
    with pytest.warns(catalog.ContradictionWarning, match="test data contradicts") as caught:
        certificate = nn.certify(model, (x, y), kind=kind, test_data=(X, 1 - Y), **QUICK | {"epochs": 0})
    assert [warning.filename for warning in caught] == [__file__]
    assert certificate.n_test == 40
    certificate.save(tmp_path / "c.json")
    assert catalog.verify(tmp_path / "c.json").contradiction in str(certificate)
