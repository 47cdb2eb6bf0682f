"""A test set whose lower confidence limit is above the certified value."""

import json
import pickle
import warnings
from math import log

import pytest
from catalog_support import DATA
from scipy.stats import binom

from genbounds import catalog
from genbounds.catalog.certificates.contradiction import warn_if_contradicted
from genbounds.catalog.certificates.issuing import best_of
from genbounds.catalog.lower_limit import LEVEL, contradiction
from genbounds.catalog.planning.plan import Plan


def held_out(delta=0.05, errors=10, **test):
    return Plan(kind="held-out", delta=delta).certify(n=1000, train_loss=errors / 1000, **test)


def test_the_limit_is_that_of_chernoff_kl():
    """With every test example wrong, the limit is the n-th root of the level."""
    limit = LEVEL ** (1 / 10)
    assert contradiction(limit - 1e-9, 1.0, 10)
    assert contradiction(limit + 1e-9, 1.0, 10) is None
    assert f"above {limit:.4g} with 95% confidence" in contradiction(0.5, 1.0, 10)
    kl = 0.3 * log(0.3 / 0.2) + 0.7 * log(0.7 / 0.8)
    assert [n for n in range(1, 200) if contradiction(0.2, 0.3, n)] == [n for n in range(200) if n * kl > -log(LEVEL)]


@pytest.mark.parametrize("n", [1, 7, 300])
def test_a_true_certificate_is_seldom_contradicted(n):
    assert sum(binom.pmf(k, n, 0.1) for k in range(n + 1) if contradiction(0.1, k / n, n)) <= LEVEL


def test_the_warning_the_text_the_card_and_the_verdict_say_it(tmp_path):
    certificate = held_out(test_error=0.3, n_test=5000)
    with pytest.warns(catalog.ContradictionWarning, match="already seen.*several rows for each patient"):
        warn_if_contradicted(certificate)
    for shown in (str(certificate), certificate._repr_markdown_(), certificate._repr_latex_()):
        assert "contradicts" in shown
    assert "contradicted" in repr(certificate)
    certificate.save(tmp_path / "c.json")
    verdict = catalog.verify(tmp_path / "c.json")
    assert verdict.valid
    assert verdict.contradiction == certificate.contradiction


@pytest.mark.parametrize("test", [{}, {"test_error": 0.3}, {"test_error": 0.05, "n_test": 20}])
def test_no_evidence_gives_no_warning(test):
    certificate = held_out(**test)
    with warnings.catch_warnings(action="error"):
        warn_if_contradicted(certificate)
    assert "contradict" not in str(certificate) + repr(certificate)


def test_a_candidate_that_was_not_chosen_contradicts_the_whole():
    parts = [held_out(0.02, test_error=0.01, n_test=5000), held_out(0.02, 50, test_error=0.5, n_test=5000)]
    assert "a test error of 0.5" in best_of(parts, 0.05).contradiction


def test_files_and_pickles_without_the_count_open():
    assert catalog.load(DATA / "certificate_v1.json").n_test is None
    assert pickle.loads((DATA / "release_0_1_0/certificate.pickle").read_bytes()).contradiction is None


def test_a_stored_count_is_read_and_checked(tmp_path):
    sample = DATA / "certificate_v1_contradicted.json"
    assert "0.3 on 5,000 examples" in catalog.verify(sample).contradiction
    for count in (0, 2.5, "many", True):
        (tmp_path / "c.json").write_text(json.dumps(json.loads(sample.read_text()) | {"n_test": count}))
        assert "n_test" in catalog.verify(tmp_path / "c.json").reason
