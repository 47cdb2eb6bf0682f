import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import ndtr, rel_entr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC

from genbounds import catalog, derive, svm
from genbounds.svm.machine import Machine, train, train_towards

SAMPLE = Path(__file__).parents[1] / "data" / "svm_certificate_v1.json"
SMALL = {"C": [0.3, 3], "widths": [0.5, 1]}


def blobs(n, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], n)
    return rng.normal(size=(n, 3)) + 0.9 * y[:, None] + shift, y


def kl_bound(loss, kl, n, delta):
    budget = (kl + math.log(2 * math.sqrt(n) / delta)) / n
    return brentq(lambda q: rel_entr(loss, q) + rel_entr(1 - loss, 1 - q) - budget, loss, 1 - 1e-15, xtol=1e-14)


def weights(predictor):
    """The vector of a linear machine, with its constant feature."""
    at = predictor.decision_function(np.vstack([np.eye(3), np.zeros(3)]))
    return np.append(at[:3] - at[3], at[3] / math.sqrt(predictor._offset))


def test_a_linear_machine_is_measured_as_in_its_explicit_feature_space():
    X, y = blobs(300, shift=2.0)
    model = SVC(kernel="linear").fit(X, y)
    cert = svm.certify(model, (X, y), delta=0.01, kernels_tried=3)
    features = np.column_stack([X, np.full(300, math.sqrt(cert.details["offset"]))])
    w = weights(cert.predictor)
    margins = y * (features @ w) / np.linalg.norm(features, axis=1)

    assert (cert.predictor.predict(X) == model.predict(X)).all()
    assert w[3] ** 2 > w[:3] @ w[:3] / 10  # the intercept is a real part of the KL
    assert w @ w / 2 <= cert.kl == pytest.approx(w @ w / 2, rel=1e-3)
    assert ndtr(-margins).mean() <= cert.train_loss == pytest.approx(ndtr(-margins).mean(), rel=1e-4)
    drawn = w + np.random.default_rng(0).normal(size=(4000, 4))
    assert (y * (drawn @ features.T) <= 0).mean() == pytest.approx(cert.train_loss, abs=0.006)

    assert cert.n_priors == 12
    assert cert.value == pytest.approx(kl_bound(cert.train_loss, cert.kl, 300, 0.01 / 12), rel=1e-9)
    assert cert.deterministic_value == pytest.approx(2 * cert.value, rel=1e-12)
    others = [kl_bound(ndtr(-t * margins).mean(), t**2 * (w @ w) / 2, 300, 0.01 / 12) for t in np.linspace(0.5, 2, 61)]
    assert cert.value <= min(others) * (1 + 1e-3)


def test_one_kernel_gives_one_certificate_however_it_is_passed():
    X, y = blobs(120)
    gram, names = rbf_kernel(X, gamma=0.2), np.where(y > 0, "yes", "no")
    plain = svm.certify(SVC(gamma=0.2).fit(X, names), (X, names))
    given = svm.certify(SVC(kernel="precomputed").fit(gram, y), (gram, y))
    called = svm.certify(SVC(kernel=lambda a, b: rbf_kernel(a, b, gamma=0.2)).fit(X, y), (X, y))
    chosen = svm.select((gram, y), gram=True, C=1, prior_fraction=0)
    assert [given.value, called.value, chosen.value] == pytest.approx([plain.value] * 3, rel=1e-3)
    for found in (given, chosen):
        np.testing.assert_allclose(found.predictor.probability(gram, 1.0), plain.predictor.probability(X), atol=0.01)
    assert set(plain.predictor(X, seed=0)) == {"no", "yes"}
    with pytest.raises(ValueError, match="diagonal="):
        given.predictor(gram)
    at_mu = catalog.get("pac_bayes_svm")(n=120, delta=0.05 / 4, train_loss=plain.train_loss, mu=plain.details["mu"])
    assert plain.deterministic_value < at_mu


@pytest.mark.parametrize("model", [SVC(kernel="poly", gamma="auto", coef0=1), NuSVC(gamma=0.1)], ids=["poly", "nu"])
def test_the_certificate_is_about_the_models_own_predictions(model):
    X, y = blobs(100)
    cert, new = svm.certify(model.fit(X, y), (X, y)), blobs(200, seed=1)[0]
    assert (cert.predictor.predict(new) == model.predict(new)).all()


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (SVC(), "computed from the examples"),
        (SVC(kernel="sigmoid", gamma=1), "not positive semidefinite"),
        (SVC(kernel="poly", gamma=1, coef0=-1), "not positive semidefinite"),
        (make_pipeline(StandardScaler(), SVC(gamma=1)), "scaling is part of the kernel"),
        (GridSearchCV(SVC(), {"gamma": [1]}, cv=2), "kernels_tried"),
    ],
)
def test_a_kernel_that_is_not_fixed_or_no_kernel_is_refused(model, reason):
    X, y = blobs(30)
    with pytest.raises(derive.Refused, match=reason):
        svm.certify(model.fit(X, y), (X, y))


def test_a_matrix_that_is_no_gram_matrix_is_refused():
    X, y = blobs(30)
    with pytest.raises(derive.Refused, match="not positive semidefinite"):
        svm.select((np.tanh(X @ X.T), y), gram=True)
    with pytest.raises(derive.Refused, match="not symmetric"):
        svm.rademacher(gram=np.triu(X @ X.T))
    assert svm.select((X @ X.T, y), gram=True).value < 1  # singular, but a kernel's


@pytest.mark.parametrize(
    ("options", "held", "priors"),
    [
        ({"prior_fraction": 0}, 20, 2 * 4),
        ({"prior_fraction": 0.5}, 200, 2 * 2 * 7),
        ({"prior_fraction": 0.25, "towards_prior": False, "scaling": "log"}, 100, 2 * 2 * 7),
    ],
)
def test_selection_pays_for_its_priors_and_bounds_the_risk(options, held, priors):
    X, y = blobs(400)
    fresh = blobs(4000, seed=1)
    cert = svm.select((X, y), test=fresh, **SMALL, **options)
    assert (cert.n, cert.n_prior, cert.n_priors) == (400 - held, held, priors)
    assert cert.value == pytest.approx(kl_bound(cert.train_loss, cert.kl, cert.n, 0.05 / priors), rel=1e-9)
    assert cert.value == min(candidate.value for candidate in cert.candidates) < 0.35
    assert (cert.predictor(fresh[0], seed=0) != fresh[1]).mean() < cert.value
    assert cert.test_error == (cert.predictor.predict(fresh[0]) != fresh[1]).mean() < cert.deterministic_value
    unseen = np.random.default_rng(0).permutation(400)[held:]
    chance = cert.predictor.probability(X[unseen])
    assert np.where(y[unseen] > 0, 1 - chance, chance).mean() == pytest.approx(cert.train_loss, rel=1e-4)


@pytest.mark.parametrize("prior_fraction", [0, 0.5])
@pytest.mark.parametrize("scaling", ["standard", "log", "none"])
def test_the_kernel_does_not_depend_on_the_examples_of_the_bound(prior_fraction, scaling):
    X, y = blobs(60)
    options = {"C": 1, "widths": 1, "prior_fraction": prior_fraction, "scaling": scaling}
    cert = svm.select((X, y), **options)
    X[np.random.default_rng(0).permutation(60)[cert.n_prior :]] *= 1.5
    other = svm.select((X, y), **options)
    assert other.details["gamma"] == cert.details["gamma"]
    np.testing.assert_array_equal(other.predictor._kernel.scale(X), cert.predictor._kernel.scale(X))


@pytest.mark.parametrize("towards_prior", [True, False])
def test_the_kl_is_the_distance_from_a_prior_that_saw_its_own_part_only(towards_prior):
    X, y = blobs(200, shift=0.5)
    gram, part = X @ X.T, np.random.default_rng(0).permutation(200)[:10]
    cert = svm.select((gram, y), gram=True, C=1, prior_fraction=0.05, towards_prior=towards_prior)
    prior = SVC(kernel="linear").fit(X[part], y[part])
    centre = cert.details["eta"] * np.append(prior.coef_, prior.intercept_ / math.sqrt(0.1))
    at = cert.predictor.decision_function(np.vstack([np.eye(3), np.zeros(3)]) @ X.T)
    w = np.append(at[:3] - at[3], at[3] / math.sqrt(0.1))
    assert cert.details["eta"] > 0
    assert cert.kl == pytest.approx(((w - centre) ** 2).sum() / 2, rel=1e-3, abs=1e-4)
    assert cert.prior_errors == np.delete(prior.predict(X) != y, part).sum()


def test_training_towards_a_prior_solves_its_primal_problem():
    X, y = blobs(40, shift=0.5)
    gram, y, features = X @ X.T, y * 1.0, np.column_stack([X, np.ones(40)])
    prior = train(gram[:, :8], y, 0.05)

    def vector(machine: Machine):
        return np.append(machine.coef @ X, machine.intercept)

    *_, found = train_towards(prior, gram, y, 8, 1.0, [0.1, 0.5])
    slack = {"type": "ineq", "fun": lambda v: np.append(v[4:], v[4:] - 1 + y[8:] * (features[8:] @ v[:4]))}
    primal = minimize(
        lambda v: ((v[:4] - vector(prior)) ** 2).sum() / 2 + v[4:].sum() / 2, np.zeros(36), constraints=slack, tol=1e-10
    )
    np.testing.assert_allclose(vector(found), primal.x[:4], atol=2e-3)
    np.testing.assert_allclose(found.scores, features @ vector(found), atol=1e-9)


def test_random_labels_get_no_certificate_below_a_half():
    X, _ = blobs(200)
    y = np.random.default_rng(5).choice([0, 1], 200)
    for prior_fraction in (0, 0.5):
        assert svm.select((X, y), C=[1, 1000], widths=[0.05, 1], prior_fraction=prior_fraction).value > 0.5


def test_degenerate_data_gets_a_certificate():
    lone = np.arange(40) == 7
    assert 0.5 < svm.select((np.ones((40, 2)), np.arange(40) % 2), **SMALL).value <= 1
    assert svm.select((blobs(40)[0], lone), **SMALL).value < 0.7


def test_cross_validation_agrees_with_scikit_learn():
    X, y = blobs(90)
    gram, order = rbf_kernel(X, gamma=2), np.random.default_rng(0).permutation(90)
    found = svm.cross_validate((gram, y), gram=True, folds=3, C=[0.1, 10], test=(gram, y))
    folds = [(np.setdiff1d(order, part), part) for part in np.split(order, 3)]
    theirs = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1, 10]}, cv=folds).fit(gram, y)
    np.testing.assert_allclose(found.errors, 1 - theirs.cv_results_["mean_test_score"])
    assert (found.C, found.fits) == (theirs.best_params_["C"], 7)
    assert found.test_error == pytest.approx(1 - theirs.score(gram, y))


def test_margin_bounds_count_the_intercept_in_the_norm_and_the_trace():
    X, y = blobs(500, shift=0.5)
    model = SVC(kernel="linear").fit(X, y)
    found = svm.margin_bounds(model, (X, y), margin=0.5, offset=4.0)
    w = np.append(model.coef_, model.intercept_ / 2)
    scores, root = y * model.decision_function(X) / np.linalg.norm(w), math.sqrt((X**2).sum() + 4 * 500)
    slack = np.maximum(0.5 - scores, 0).sum()
    assert found["svm_margin_sharp"] == pytest.approx((slack + 2 * root) / 250 + math.sqrt(math.log(20) / 250), 1e-4)
    assert found["svm_margin"] > found["svm_margin_sharp"]
    at_one = (np.maximum(1 - scores, 0).sum() + 2 * root) / 500 + math.sqrt(math.log(2 * 20) / 250)
    assert found["svm_margin_adaptive"] == pytest.approx(at_one, 1e-4)
    assert list(svm.margin_bounds(model, (X, y))) == ["svm_margin_adaptive"]


def test_rademacher_estimates_bracket_the_exact_complexity():
    X = blobs(10)[0]
    signs = 1.0 - 2 * (np.arange(1024)[:, None] >> np.arange(10) & 1)
    exact, found = (
        3 * np.linalg.norm(signs @ X, axis=1).mean() / 10,
        svm.rademacher(gram=X @ X.T, radius=3, draws=20000),
    )
    assert found.mean == pytest.approx(exact, rel=0.02)
    assert exact < found.upper < found.trace_bound == pytest.approx(3 * np.linalg.norm(X) / 10)
    assert found.upper - found.mean == pytest.approx(found.trace_bound * math.sqrt(2 * math.log(200) / 20000), 1e-2)

    losses = np.random.default_rng(0).integers(2, size=(6, 10))
    exact, found = (signs @ losses.T).max(1).mean() / 10, svm.rademacher(values=losses)
    assert exact < found.upper < exact + 0.03
    assert svm.rademacher(values=losses[:1]).upper == 0


def test_srm_weighs_fit_against_capacity():
    X, y = blobs(1500)
    models = [SVC(kernel="poly", degree=d, gamma=0.3, coef0=1, C=0.1) for d in (1, 3)]
    found = svm.srm(models, (X, y), vc_dims=[4, 20], weights=[0.75, 0.25])
    growth = 20 * math.log(math.e * 3000 / 20)
    assert found.values[1] == pytest.approx(found.train_losses[1] + math.sqrt(8 * (growth + math.log(320)) / 1500))
    assert (found.model.degree, found.bound, hasattr(models[0], "support_")) == (1, "srm", False)

    by_margin = svm.srm([SVC(gamma=g) for g in (0.1, 10)], (X[:300], y[:300]))
    alone = svm.margin_bounds(by_margin.model, (X[:300], y[:300]), delta=0.025)
    assert (by_margin.model.gamma, by_margin.value) == (0.1, pytest.approx(alone["svm_margin_adaptive"]))
    with pytest.raises(derive.Refused, match="spends more than δ"):
        svm.srm(models, (X, y), weights=[0.6, 0.6])
    with pytest.raises(TypeError, match="SVC"):
        svm.srm([LogisticRegression()], (X, y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 1}, "delta must be in"),
        ({"C": []}, "C is empty"),
        ({"widths": [1, -1]}, "widths must be in"),
        ({"scaling": "minmax"}, "scaling must be one of"),
        ({"prior_fraction": 0.99}, "fewer than two"),
        ({"max_memory": 1e-6}, "40 examples need"),
        ({"test": (np.zeros((2, 5)), [1, 1])}, "has 5 columns"),
        ({"test": (np.zeros((2, 3)), [1, 7])}, r"y\[1\] is 7"),
        ({"data": (np.full((40, 2), np.nan), np.arange(40) % 2)}, r"X\[0, 0\] is nan"),
        ({"data": (np.ones((40, 2)), np.arange(40) % 3)}, "two classes, not 3"),
        ({"data": (np.ones((40, 2)), np.arange(39) % 2)}, "40 rows"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        svm.select(**{"data": blobs(40)} | options)


def test_a_certificate_survives_saving(tmp_path):
    cert = svm.select(blobs(60), **SMALL)
    cert.save(tmp_path / "c.json")
    assert svm.load(tmp_path / "c.json") == cert
    assert svm.load(SAMPLE).value == pytest.approx(json.loads(SAMPLE.read_text())["value"], rel=1e-12)
    assert catalog.verify(SAMPLE)
    assert catalog.verify(SAMPLE.with_name("certificate_v1.json"))


@pytest.mark.parametrize(
    "change",
    [{"value": 0.01}, {"deterministic_value": 0.01}, {"baseline": 0.01}, {"n_priors": 1}, {"kl": -1}, {"ledger": []}],
)
def test_an_altered_certificate_is_not_valid(change, tmp_path):
    (path := tmp_path / "c.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    assert not catalog.verify(path)
    with pytest.raises(derive.Refused, match="not a valid certificate"):
        svm.load(path)
