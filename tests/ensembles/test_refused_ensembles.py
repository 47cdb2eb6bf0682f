import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from genbounds import certify_vote
from genbounds.derive import Refused
from genbounds.ensembles import bags

INPUTS, LABELS = make_classification(240, 6, weights=[0.7], flip_y=0.2, random_state=0)
(X, FRESH), (Y, FRESH_Y) = np.split(INPUTS, 2), np.split(LABELS, 2)
FEW = {"n_estimators": 4, "random_state": 0}


class Stratified(RandomForestClassifier):
    pass


class Pretrained(StandardScaler):
    """As scikit-learn's FrozenEstimator, it survives cloning."""

    def __sklearn_clone__(self):
        return self


MODELS = {
    "no bootstrap": (RandomForestClassifier(bootstrap=False, **FEW), "bootstrap=True"),
    "extra trees by default": (ExtraTreesClassifier(**FEW), "bootstrap=True"),
    "no subsample": (BaggingClassifier(bootstrap=False, **FEW), "has seen every example.*max_samples=0.5"),
    "balanced": (RandomForestClassifier(class_weight="balanced", **FEW), "depend on the labels.*class_weight=None"),
    "balanced bags": (RandomForestClassifier(class_weight="balanced_subsample", **FEW), "class_weight=None"),
    "class weights": (RandomForestClassifier(class_weight={0: 1, 1: 3}, **FEW), "class_weight=None"),
    "a subclass": (Stratified(**FEW), "may draw its bags by the labels"),
    "adaboost": (AdaBoostClassifier(**FEW), "each round of boosting"),
    "gradient boosting": (GradientBoostingClassifier(**FEW), "each round of boosting"),
    "a regressor": (RandomForestRegressor(**FEW), "it is a regressor"),
    "bagged regressors": (BaggingClassifier(DecisionTreeRegressor(), **FEW), "bag a classifier"),
    "one tree": (DecisionTreeClassifier(), "it has no bags.*certify_losses"),
    "a pipeline": (make_pipeline(StandardScaler(), RandomForestClassifier(**FEW)), r"BaggingClassifier\(pipeline\)"),
    "a search": (GridSearchCV(RandomForestClassifier(**FEW), {"max_depth": [1]}, cv=2), "tuned on the examples"),
    "a kernel width from all rows": (BaggingClassifier(SVC(), **FEW), "rows outside its bag.*make_pipeline"),
    "a fitted step": (BaggingClassifier(make_pipeline(Pretrained(), SVC()), **FEW), "fitted outside their bags"),
    "class weights from all labels": (
        BaggingClassifier(DecisionTreeClassifier(class_weight="balanced", max_depth=3), **FEW),
        "rows outside its bag",
    ),
    "random guesses": (BaggingClassifier(DummyClassifier(strategy="uniform"), **FEW), "depends on chance"),
    "no overlap": (BaggingClassifier(bootstrap=False, max_samples=117, **FEW), "both member 0 and member 1"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_refused_with_a_repair(name):
    model, message = MODELS[name]
    with pytest.raises(Refused, match=message):
        certify_vote(model.fit(X, Y), (X, Y))


@pytest.mark.parametrize("ensemble", [RandomForestClassifier, BaggingClassifier])
def test_weights_of_the_examples_are_refused(ensemble):
    with pytest.raises(Refused, match="may have looked at the labels"):
        certify_vote(ensemble(**FEW).fit(X, Y, sample_weight=1.0 + Y), (X, Y))


def test_class_weights_are_found_after_the_setting_is_changed_back():
    forest = RandomForestClassifier(class_weight="balanced", **FEW).fit(X, Y).set_params(class_weight=None)
    with pytest.raises(Refused, match="may have looked at the labels"):
        certify_vote(forest, (X, Y))


def test_an_ensemble_must_be_as_one_fit_left_it():
    with pytest.raises(Refused, match="is not fitted"):
        certify_vote(RandomForestClassifier(), (X, Y))
    with pytest.raises(Refused, match="2 labels at once"):
        certify_vote(RandomForestClassifier(**FEW).fit(X, np.c_[Y, Y]), (X, Y))
    pruned = RandomForestClassifier(**FEW).fit(X, Y)
    del pruned.estimators_[0]
    with pytest.raises(Refused, match="added or dropped after its fit"):
        certify_vote(pruned, (X, Y))
    grown = BaggingClassifier(warm_start=True, **FEW).fit(X, Y).set_params(n_estimators=6).fit(X, Y)
    with pytest.raises(Refused, match="fit it in one call"):
        certify_vote(grown, (X, Y))
    on_two_tables = RandomForestClassifier(warm_start=True, **FEW).fit(FRESH, FRESH_Y)
    with pytest.raises(Refused, match="not the examples that the ensemble was fitted on"):
        certify_vote(on_two_tables.set_params(n_estimators=6).fit(X, Y), (X, Y))


OTHER_ROWS = {
    "reversed": (X[::-1], Y[::-1]),
    "rescaled": (2 * X, Y),
    "other columns": (X[:, ::-1], Y),
    "one label changed": (X, np.append(1 - Y[0], Y[1:])),
    "fresh": (FRESH, FRESH_Y),
    "fewer": (FRESH[:50], FRESH_Y[:50]),
}


@pytest.mark.parametrize("name", OTHER_ROWS)
@pytest.mark.parametrize("base", [None, DecisionTreeClassifier(max_depth=1), LogisticRegression()], ids=str)
def test_other_rows_than_the_training_rows_are_refused(name, base):
    ensemble = (RandomForestClassifier(**FEW) if base is None else BaggingClassifier(base, **FEW)).fit(X, Y)
    with pytest.raises(Refused, match="in the same order.*If these are fresh examples.*certify_losses"):
        certify_vote(ensemble, OTHER_ROWS[name])


@pytest.mark.parametrize(("limit", "value"), [("MOST_MEMBERS", 3), ("MOST_PREDICTIONS", 479)])
def test_the_limits_on_size_are_checked(monkeypatch, limit, value):
    monkeypatch.setattr(bags, limit, value)
    with pytest.raises(Refused, match="4 members on 120 examples are too many"):
        certify_vote(RandomForestClassifier(**FEW).fit(X, Y), (X, Y))


ARGUMENTS = [
    ({"ensemble": RandomForestClassifier}, TypeError, "must be a fitted scikit-learn model"),
    ({"ensemble": None}, TypeError, "must be a fitted scikit-learn model"),
    ({"data": X}, TypeError, r"must be the pair \(X, y\)"),
    ({"data": (np.full(X.shape, "a"), Y)}, TypeError, "X must be a table"),
    ({"data": (X[:, :5], Y)}, ValueError, "6 columns"),
    ({"data": (X, Y[1:])}, ValueError, "one label for each of the 120 rows"),
    ({"data": (X, Y + 1)}, ValueError, r"is 2, and the ensemble's classes are \[0, 1\]"),
    ({"data": (X + np.inf, Y)}, Refused, "cannot be fitted again.*infinity"),
    ({"delta": 1}, ValueError, r"delta must be in \(0, 1\)"),
]


@pytest.mark.parametrize(("changed", "error", "message"), ARGUMENTS)
def test_a_bad_argument_is_named(changed, error, message):
    with pytest.raises(error, match=message):
        certify_vote(**{"ensemble": RandomForestClassifier(**FEW).fit(X, Y), "data": (X, Y)} | changed)
