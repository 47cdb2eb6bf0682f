"""A certificate speaks in its loss's own units, and its theorem in [0, 1]."""

import json
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from catalog_support import DATA

from genbounds import catalog, svm
from genbounds.catalog.certificates import best_of, from_unit, to_unit
from genbounds.catalog.planning import Plan, make_plan
from genbounds.derive import Refused

SAMPLE = DATA / "certificate_v2.json"
MEASURED = {"n": 2000, "n_prior": 2000, "kl": 3.0, "train_loss": 0.1, "n_draws": 50_000, "prior_loss": 0.11}
NAMES = {"loss": "absolute error", "unit": "metres", "model": "a ridge regression", "data": "river levels"}


def held_out(loss_range, delta=0.05, **more):
    plan = Plan(kind="held-out", zero_one=False, delta=delta)
    return plan.certify(n=1000, train_loss=0.1, loss_range=loss_range, **more)


def test_both_conversions_round_upward():
    rng = np.random.default_rng(0)
    for low, width, x in zip(rng.normal(0, 50, 300), rng.exponential(9, 300), rng.random(300), strict=True):
        ends = low, low + width
        exact = Fraction(low) + (Fraction(ends[1]) - Fraction(low)) * Fraction(x)
        assert exact <= from_unit(x, ends) <= ends[1]
        assert x <= to_unit(from_unit(x, ends), ends) <= 1
        assert (from_unit(1, ends), to_unit(low, ends), from_unit(x, (0, 1))) == (ends[1], 0, x)


@pytest.mark.parametrize("ends", [(0, 10), (-1, 1), (-7.5, -2), (1e6, 1e6 + 1)])
def test_every_loss_of_the_record_is_in_its_own_units(ends, tmp_path):
    plan = Plan(zero_one=False)
    unit, own = (plan.certify(**MEASURED, test_error=0.09, n_test=99, loss_range=r) for r in ((0, 1), ends))
    for name in ("value", "train_loss", "prior_loss", "baseline", "test_error"):
        assert getattr(unit, name) <= to_unit(getattr(own, name), ends) <= getattr(unit, name) + 1e-9
    own.save(tmp_path / "c.json")
    assert catalog.load(tmp_path / "c.json") == own


def test_a_later_stage_takes_the_value_before_it_rescaled():
    first, later = make_plan("recursive", zero_one=False).plans
    stage = {"n": 1000, "n_prior": 3000, "kl": 0.1, "train_loss": 0.1, "n_draws": 50_000, "no_better": 0.9, "worse": 0}

    def value(ends):
        return later.certify(previous=first.certify(**MEASURED, loss_range=ends), **stage, loss_range=ends).value

    assert value((0, 0.01)) == pytest.approx(value((0, 1)) / 100)
    with pytest.raises(Refused, match="about one loss"):
        later.certify(previous=first.certify(**MEASURED, loss_range=(0, 0.01)), **stage)


def test_the_best_of_several_has_one_range():
    assert best_of([held_out((0, 5), 0.02), held_out((0, 5), 0.03)], 0.06).loss_range == (0, 5)
    with pytest.raises(Refused, match="about one loss"):
        best_of([held_out((0, 5), 0.02), held_out((0, 1), 0.02)], 0.05)


def test_a_test_error_contradicts_in_its_own_units():
    assert held_out((10, 20), test_error=0.13, n_test=1000).contradiction is None
    assert "test error of 13 on 1,000 examples puts the risk above 12.6" in (
        held_out((10, 20), test_error=0.3, n_test=1000).contradiction
    )


@pytest.mark.parametrize("ends", [(1, 1), (2, 1), (0, float("inf")), (-1e308, 1e308), (0, float("nan")), 3, (0, "1")])
def test_a_bad_range_is_named(ends):
    with pytest.raises((TypeError, ValueError), match="loss_range"):
        held_out(ends)


def test_a_zero_one_loss_has_no_other_range():
    with pytest.raises(Refused, match="0 or 1 has the range"):
        Plan(kind="held-out").certify(n=10, train_loss=0.1, loss_range=(0, 0.5))


def test_it_prints_what_it_is_about():
    printed = str(held_out((0, 10), details=NAMES | {"data": "river\nlevels"}))
    assert printed.startswith("risk ≤ 1.249 metres with probability")
    for row in ("absolute error, from 0 to 10 metres", "a ridge regression", "river levels"):
        assert row in printed
    assert "≤ 1000000.125 " in repr(held_out((1e6, 1e6 + 1)))


def test_the_sample_of_version_2_opens():
    certificate, stored = catalog.load(SAMPLE), json.loads(SAMPLE.read_text())
    assert (stored["version"], certificate.loss_range, certificate.details) == (2, (0, 10), NAMES)
    assert certificate.value == pytest.approx(stored["value"], rel=1e-12)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"loss_range": [0, 100]}, "stored value"),
        ({"loss_range": [2, 10]}, "train_loss must be in [2, 10]"),
        ({"loss_range": None}, "must be a pair"),
        ({"zero_one": True}, "0 or 1 has the range"),
        ({"version": 1}, "train_loss must be in [0, 1]"),
    ],
)
def test_an_altered_range_is_rejected(changes, reason, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | changes))
    assert reason in catalog.verify(tmp_path / "c.json").reason


def test_what_was_stored_without_a_range_lies_in_the_unit_interval():
    assert catalog.load(DATA / "certificate_v1.json").loss_range == (0, 1)
    assert pickle.loads((DATA / "svm_certificate_0_1_0.pickle").read_bytes()).loss_range == (0, 1)
    machine = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
    assert replace(machine, kl=6.0).loss_range == (0, 1)
