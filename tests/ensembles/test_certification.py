import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.sparse import csc_matrix
from scipy.special import rel_entr
from scipy.stats import binom
from sklearn.datasets import make_blobs
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import genbounds
from genbounds import catalog
from genbounds.ensembles import WeightedVote
from genbounds.ensembles.members import Voter

NAMES = np.array(["ash", "birch", "cedar"])
INPUTS, CODES = make_blobs(3500, 12, centers=5 * np.eye(3).repeat(4, axis=1) / 3, random_state=0)
(X, FRESH), (Y, FRESH_Y) = np.split(INPUTS, [3000]), np.split(NAMES[CODES], [3000])
SMALL = X[:300], Y[:300]


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(12, max_samples=0.05, max_features=1, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def certificate(forest):
    return genbounds.certify_vote(forest, (X, Y), delta=0.03)


def predictions(ensemble, inputs):
    """The label that each of the ensemble's own members gives to each row."""
    features = getattr(ensemble, "estimators_features_", [slice(None)] * len(ensemble))
    places = [member.predict(inputs[:, columns]) for member, columns in zip(ensemble, features, strict=True)]
    return ensemble.classes_[np.array(places, dtype=int)]


def vote_of(ensemble, weights, inputs):
    said = predictions(ensemble, inputs)
    return ensemble.classes_[np.argmax([weights @ (said == label) for label in ensemble.classes_], axis=0)]


def by_the_formulas(ensemble, inputs, labels, weights, delta, mu):
    """The first-order and the second-order bound, from plain loops over the members."""
    wrong = predictions(ensemble, inputs) != labels
    out = [~np.isin(np.arange(len(labels)), rows) for rows in ensemble.estimators_samples_]
    kl, members = rel_entr(weights, 1 / len(weights)).sum(), range(len(weights))

    def upper(rate, n, divergence):
        counts = np.arange(n + 1)
        budget = (divergence + math.log(binom.pmf(counts, n, counts / n).sum() / (delta / 3))) / n

        def excess(q):
            return rel_entr(rate, q) + rel_entr(1 - rate, 1 - q) - budget

        return brentq(excess, rate, 1 - 1e-15, xtol=1e-14) if rate < 1 - 1e-9 and excess(1 - 1e-15) > 0 else 1

    def of_pairs(event):
        pairs = [(a, b, out[a] & out[b]) for a in members for b in members]
        rate = sum(weights[a] * weights[b] * event(wrong[a], wrong[b])[rows].mean() for a, b, rows in pairs)
        return upper(rate, min(rows.sum() for *_, rows in pairs), 2 * kl)

    first = 2 * upper(sum(weights[a] * wrong[a][out[a]].mean() for a in members), min(map(sum, out)), kl)
    second = (mu**2 - mu + (1 - 2 * mu) * of_pairs(np.logical_and) + mu * of_pairs(np.equal)) / (0.5 - mu) ** 2
    return first, second


def test_each_part_is_the_formula_at_its_own_weights(forest, certificate):
    mu = certificate.parts[1].parameters["mu"]
    for order, part in enumerate(certificate.parts):
        expected = by_the_formulas(forest, X, Y, part.predictor.weights, 0.03, mu)[order]
        assert expected <= part.value <= expected + 1e-8 < 1


def test_the_weights_and_the_offset_beat_equal_weights(forest, certificate):
    equal = np.full(12, 1 / 12)
    first, tandem = by_the_formulas(forest, X, Y, equal, 0.03, 0)
    offset = min(by_the_formulas(forest, X, Y, equal, 0.03, mu)[1] for mu in (0.05, 0.1, 0.15))
    assert certificate.parts[0].value < first
    assert certificate.parts[1].value < offset < tandem


def test_it_is_the_smallest_part_and_pays_for_all_three_events(certificate):
    smallest = min(certificate.parts, key=lambda part: part.value)
    assert (certificate.kind, certificate.delta) == ("vote", 0.03)
    assert (certificate.value, certificate.predictor) == (smallest.value, smallest.predictor)
    assert [charge.delta for charge in certificate.ledger] == pytest.approx([0.01] * 3)
    assert sum(Fraction(charge.delta) for charge in certificate.ledger) <= Fraction(0.03)


def test_the_predictor_is_the_weighted_vote_in_the_users_labels(forest, certificate):
    for part in certificate.parts:
        said = part.predictor.predict(FRESH)
        assert said.tolist() == vote_of(forest, part.predictor.weights, FRESH).tolist()
        assert np.mean(said != FRESH_Y) < part.value
    assert certificate.predictor.predict(FRESH[:0]).shape == (0,)


def test_a_tie_goes_to_the_first_class():
    says = [KNeighborsClassifier(1).fit([[0]], [0]) for _ in range(3)]
    members = tuple(
        Voter(estimator, np.arange(1), np.array([code])) for estimator, code in zip(says, (2, 1, 1), strict=True)
    )
    vote = WeightedVote(NAMES, None, 1, None, members, np.array([3, 1, 2]))
    assert vote.predict([[5]]).tolist() == ["birch"]


def test_it_prints_what_it_assumes(certificate):
    printed = str(certificate)
    assert printed.startswith("risk of the vote ≤ 0.")
    assert "not even by its out-of-bag score" in printed
    assert "no member was kept or dropped" in printed
    assert "RandomForestClassifier of 12 members" in printed
    assert "the Chebyshev–Cantelli bound" in str(certificate.parts[1])


def test_it_is_saved_and_verified(certificate, tmp_path):
    certificate.save(tmp_path / "vote.json")
    loaded = catalog.load(tmp_path / "vote.json")
    assert loaded == certificate
    assert loaded.assumed == ()
    assert json.loads((tmp_path / "vote.json").read_text())["assumptions"] == list(certificate.assumptions)


def test_the_stored_sample_is_verified_without_scikit_learn():
    sample = Path(__file__).parents[1] / "data/vote_certificate_v2.json"
    script = f"""
import sys
from genbounds import catalog
assert catalog.verify({str(sample)!r}).certificate.kind == "vote"
assert not {{"sklearn", "torch", "genbounds.ensembles"}} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


BAGGING = {"n_estimators": 5, "max_samples": 0.5, "random_state": 0}
ENSEMBLES = {
    "full bootstraps": RandomForestClassifier(5, min_samples_leaf=0.02, oob_score=False, n_jobs=2, random_state=0),
    "extra trees": ExtraTreesClassifier(bootstrap=True, **BAGGING),
    "some features": BaggingClassifier(max_features=0.5, **BAGGING),
    "repeated features": BaggingClassifier(bootstrap_features=True, **BAGGING),
    "subsamples": BaggingClassifier(bootstrap=False, **BAGGING),
    "neighbours": BaggingClassifier(KNeighborsClassifier(), max_features=0.7, **BAGGING),
    "logistic": BaggingClassifier(LogisticRegression(), **BAGGING),
    "svm": BaggingClassifier(SVC(gamma=0.01), **BAGGING),
    "pipeline": BaggingClassifier(make_pipeline(StandardScaler(), SVC(class_weight="balanced")), **BAGGING),
    "one member": RandomForestClassifier(1, max_samples=0.5, random_state=0),
}


@pytest.mark.parametrize("name", ENSEMBLES)
def test_it_certifies_the_members_that_it_was_given(name):
    ensemble = ENSEMBLES[name].fit(*SMALL)
    first = genbounds.certify_vote(ensemble, SMALL).parts[0]
    weights = first.predictor.weights
    assert first.value == pytest.approx(min(by_the_formulas(ensemble, *SMALL, weights, 0.05, 0)[0], 1), abs=1e-8)
    assert first.predictor.predict(FRESH).tolist() == vote_of(ensemble, weights, FRESH).tolist()


@pytest.mark.parametrize("base", [None, KNeighborsClassifier()], ids=["tree", "neighbours"])
def test_a_class_may_be_missing_from_a_bag(base):
    inputs, labels = SMALL[0], np.append("alder", SMALL[1][1:])  # it comes first, and so moves every other index
    ensemble = BaggingClassifier(base, **BAGGING).fit(inputs, labels)
    assert {0 in rows for rows in ensemble.estimators_samples_} == {True, False}
    vote = genbounds.certify_vote(ensemble, (inputs, labels)).predictor
    assert vote.predict(FRESH).tolist() == vote_of(ensemble, vote.weights, FRESH).tolist()


@pytest.mark.parametrize("table", [csc_matrix, lambda x: np.where(x > 2, np.nan, x)], ids=["sparse", "missing cells"])
def test_it_takes_the_tables_that_a_forest_takes(table):
    forest = RandomForestClassifier(**BAGGING).fit(table(SMALL[0]), SMALL[1])
    vote = genbounds.certify_vote(forest, (table(SMALL[0]), SMALL[1].tolist())).predictor
    assert vote.predict(table(FRESH)).tolist() == vote_of(forest, vote.weights, table(FRESH)).tolist()


def test_named_columns_may_come_in_any_order():
    frame, fresh = (pd.DataFrame(x, columns=list("abcdefghijkl")) for x in (SMALL[0], FRESH))
    forest = RandomForestClassifier(**BAGGING).fit(frame, pd.Series(SMALL[1]))
    vote = genbounds.certify_vote(forest, (frame.iloc[:, ::-1], pd.Series(SMALL[1]))).predictor
    assert vote.predict(fresh.iloc[:, ::-1]).tolist() == vote_of(forest, vote.weights, FRESH).tolist()
    with pytest.raises(ValueError, match=r"it lacks \['a'\]"):
        vote.predict(fresh.rename(columns={"a": "z"}))


def test_the_vote_is_a_private_copy():
    inputs, labels = SMALL[0].copy(), SMALL[1].copy()
    ensemble = BaggingClassifier(KNeighborsClassifier(), max_features=0.5, **BAGGING).fit(inputs, labels)
    before = pickle.dumps(ensemble.estimators_features_), ensemble.predict(FRESH).tolist()
    vote = genbounds.certify_vote(ensemble, (inputs, labels)).predictor
    said = vote.predict(FRESH).tolist()
    assert (pickle.dumps(ensemble.estimators_features_), ensemble.predict(FRESH).tolist()) == before
    inputs[:], ensemble.classes_[:], vote.weights[:] = 0, "oak", 0
    for member, features in zip(ensemble, ensemble.estimators_features_, strict=True):
        features[:] = 0
        member.fit(inputs[:, :6], np.zeros(300))
    assert vote.predict(FRESH).tolist() == pickle.loads(pickle.dumps(vote)).predict(FRESH).tolist() == said
