"""The machine that is priced is the one that is run, on the columns that it was trained with."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, NuSVC

from genbounds import catalog, svm
from genbounds.derive import Refused
from genbounds.numeric.compiler import Evaluator

SAMPLE = Path(__file__).parents[1] / "data" / "svm_certificate_v1.json"
SMALL = {"C": 1, "widths": 1}


def blobs(n, seed=0):
    """Swapping the first two columns reverses the classes."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], n)
    return rng.normal(size=(n, 3)) + 1.5 * y[:, None] * [1, -1, 0], y


X, Y = blobs(120)
TABLE = pd.DataFrame(X, columns=["age", "dose", "weight"])
SWAPPED = TABLE[["dose", "age", "weight"]]


class Contrary(SVC):
    def predict(self, X):
        return -super().predict(X)


def shifted():
    model = SVC(kernel="linear").fit(X, Y)
    model.intercept_ = model.intercept_ + 0.01  # scikit-learn predicts with a private copy
    return model


@pytest.mark.parametrize("bound", [svm.certify, svm.margin_bounds])
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(lambda: SVC(gamma=200).fit(X, Y).set_params(gamma=0.1), id="stale gamma"),
        pytest.param(lambda: NuSVC().fit(X, Y).set_params(gamma="auto"), id="fitted with scale"),
        pytest.param(lambda: SVC(gamma=1e6).fit(X, Y).set_params(gamma=1e7), id="equal on the examples"),
        pytest.param(lambda: SVC(kernel="poly", gamma=1).fit(X, Y).set_params(gamma=1.01), id="poly"),
        pytest.param(lambda: SVC(kernel=rbf_kernel).fit(X[::-1], Y[::-1]), id="other examples"),
        pytest.param(lambda: SVC(kernel=lambda a, b: rbf_kernel(a, b, 1 / a.var())).fit(X, Y), id="batch statistics"),
        pytest.param(lambda: Contrary(gamma=1).fit(X, Y), id="own predict"),
        shifted,
    ],
)
def test_a_model_that_runs_another_machine_is_refused(bound, model):
    with pytest.raises(Refused, match="decision_function"):
        bound(model(), (X, Y))


def test_srm_compares_its_models_too():
    with pytest.raises(Refused, match="decision_function"):
        svm.srm([Contrary(gamma=1)], (X, Y))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (SVC(gamma=0.5), X + 1e6),
        (SVC(gamma=0.5), csr_matrix(X)),
        (SVC(gamma=0.5), X.astype(np.float32)),
        (SVC(gamma=1e-6, C=1e6), X),
        (SVC(kernel="linear", class_weight="balanced"), 20 * X + 50),
        (SVC(kernel="poly", degree=5, gamma=1, coef0=2), X),
        (SVC(kernel=rbf_kernel), X + 100),
    ],
)
def test_rounding_is_no_disagreement(model, inputs):
    certificate = svm.certify(model.fit(inputs, Y), (inputs, Y))
    assert (certificate.predictor.predict(inputs) == model.predict(inputs)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "certify",
    [
        lambda test: svm.select((TABLE, Y), test=test, **SMALL),
        lambda test: svm.certify(SVC(gamma=0.2).fit(TABLE, Y), (SWAPPED, Y), test=test),
        lambda test: svm.certify(SVC(gamma=0.2).fit(X, Y), (TABLE, Y), test=test),
    ],
)
def test_columns_are_joined_by_name(certify):
    certificate = certify((SWAPPED, Y))
    predictor = certificate.predictor
    assert certificate.test_error == (predictor.predict(X) != Y).mean() < 0.1
    for table in SWAPPED, pd.DataFrame(X):
        np.testing.assert_allclose(predictor.probability(table), predictor.probability(X))
    with pytest.raises(ValueError, match=r"lacks \['age'\] and it also has \['Age'\]"):
        predictor(TABLE.rename(columns={"age": "Age"}))
    with pytest.raises(ValueError, match="occurs twice"):
        predictor(TABLE[["age", "age", "dose", "weight"]])


def test_the_other_functions_join_columns_by_name():
    assert svm.cross_validate((TABLE, Y), folds=2, test=(SWAPPED, Y), **SMALL).test_error < 0.1
    model = SVC(kernel="linear").fit(TABLE, Y)
    assert svm.margin_bounds(model, (SWAPPED, Y)) == pytest.approx(svm.margin_bounds(model, (TABLE, Y)))
    gram = pd.DataFrame(rbf_kernel(X))
    predictor = svm.select((gram, Y), gram=True, C=1).predictor
    np.testing.assert_allclose(predictor.decision_function(gram.iloc[:, ::-1]), predictor.decision_function(gram))


@pytest.mark.parametrize(
    ("certify", "inputs"),
    [
        (lambda x: svm.select((x, Y), **SMALL), TABLE),
        (lambda x: svm.select((x, Y), scaling="log", **SMALL), X),
        (lambda x: svm.select((x, Y), gram=True, C=1), X @ X.T),
        (lambda x: svm.certify(SVC(gamma=1).fit(x, Y), (x, Y)), X),
        (lambda x: svm.certify(SVC(kernel="poly", gamma=1).fit(x, Y), (x, Y)), X),
        (lambda x: svm.certify(SVC(kernel=rbf_kernel).fit(x, Y), (x, Y)), X),
        (lambda x: svm.certify(SVC(kernel="precomputed").fit(x, Y), (x, Y)), X @ X.T),
    ],
)
def test_a_certificate_survives_pickling(certify, inputs):
    certificate = certify(inputs)
    copy = pickle.loads(pickle.dumps(certificate))
    assert copy == certificate
    np.testing.assert_array_equal(copy.predictor.probability(inputs, 1), certificate.predictor.probability(inputs, 1))


@pytest.mark.parametrize("gram", [False, True])
def test_rows_repeated_for_each_patient_are_contradicted_by_new_patients(gram, tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(330, 20)), rng.choice([-1, 1], 330)
    rows, new = np.repeat(x[:30], 12, axis=0), x[30:]
    if gram:
        rows, new = rbf_kernel(rows), rbf_kernel(new, rows)
    options = {"gram": True} if gram else {"widths": 0.25}
    with pytest.warns(catalog.ContradictionWarning, match="several rows for each patient") as caught:
        certificate = svm.select((rows, np.repeat(y[:30], 12)), C=10, test=(new, y[30:]), **options)
    assert caught[0].filename == __file__
    assert "WARNING" in str(certificate).splitlines()[1]
    assert "contradicted" in repr(certificate)
    certificate.save(tmp_path / "c.json")
    verdict = catalog.verify(tmp_path / "c.json")
    assert verdict.valid
    assert verdict.contradiction == certificate.contradiction is not None


def test_an_honest_test_set_contradicts_nothing():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        certificate = svm.select((X, Y), test=blobs(500, seed=1), **SMALL)
    assert (certificate.n_test, certificate.contradiction) == (500, None)
    assert certificate.test_error / 2 <= certificate.gibbs_test_error < certificate.value
    assert catalog.verify(SAMPLE).contradiction is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"n": 10**15, "prior_errors": 10**14}, "n must be at most 1000000, got 1000000000000000"),
        ({"n": 10**400, "prior_errors": None}, "must be at most"),
        ({"n_priors": 10**4000}, "must be at most"),
        ({"prior_errors": 10**6}, "prior_errors must be at most 200"),
        ({"kl": 10**400}, "kl must be in"),
        ({"train_loss": 1.5}, r"train_loss must be in \[0, 1\]"),
        ({"test_error": float("nan")}, "test_error must be in"),
        ({"n_test": -5}, "n_test must be at least 1"),
        ({"assumptions": [""] * 100_001}, "100,001 entries"),
        ({"details": {"C": [[1]]}}, "the detail 'C'"),
        ({"candidates": [{"C": 1}]}, "a candidate must have the fields"),
        ({"candidates": [dict.fromkeys(["width", "C", "value", "train_loss", "kl"], "1")]}, "a candidate's width"),
    ],
)
def test_a_file_beyond_the_limits_is_refused_before_any_work(change, reason, tmp_path, monkeypatch):
    monkeypatch.delattr(Evaluator, "rigorous")
    (path := tmp_path / "c.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(Refused, match=reason):
        svm.load(path)
