import dataclasses
import json
import math
import os
from fractions import Fraction
from pathlib import Path

import pytest

from genbounds import catalog, derive
from genbounds.catalog.planning.plan import Plan
from genbounds.derive import Refused

SAMPLE = Path(__file__).parents[2] / "data" / "certificate_v1.json"
MEASURED = {"n": 30_000, "kl": 3.0, "train_loss": 0.004, "n_draws": 300_000}
s = derive.Standard("unit")


def kl_bound(setting=s, posterior=None, prior=None, delta=None):
    moment = derive.maurer(setting.loss, setting.Z)
    laws = posterior or setting.posterior(), prior or setting.prior()
    return derive.to_pac_bayes(moment, *laws, delta or setting.probability()).jensen()


@pytest.fixture(scope="module")
def certificate():
    return Plan(delta=0.035).certify(**MEASURED, n_prior=30_000, prior_loss=100 / 30_000, details={"seed": 0})


@pytest.fixture
def verdict_on(certificate, tmp_path):
    def check(**changes):
        (tmp_path / "c.json").write_text(json.dumps(certificate.to_dict() | changes))
        return catalog.verify(tmp_path / "c.json")

    return check


def test_the_value_is_the_catalogue_s_at_the_ledger_s_shares(certificate):
    expected = catalog.get("pac_bayes_monte_carlo")(**MEASURED, delta=0.028, delta_mc=0.007)
    assert certificate.value == pytest.approx(expected, rel=1e-12)
    assert [charge.delta for charge in certificate.ledger] == pytest.approx([0.028, 0.007])
    assert sum(Fraction(charge.delta) for charge in certificate.ledger) <= Fraction(certificate.delta) == 0.035
    assert certificate.baseline == pytest.approx(catalog.get("clopper_pearson")(n=30_000, delta=0.035, errors=100))


def test_it_prints_its_ledger_its_baseline_and_a_value_rounded_upward(certificate):
    printed = str(certificate)
    assert 0.006555 < certificate.value < 0.006556
    assert "risk ≤ 0.006556 with probability at least 0.965" in printed
    assert "0.028 for the bound" in printed
    assert "0.007 for the risk estimate" in printed
    assert "0.003998" in printed
    assert "the baseline is smaller" in printed


def test_a_tiny_delta_does_not_print_as_certainty():
    assert "at least 0.9999" in repr(Plan(delta=1e-40).certify(**MEASURED))


def test_an_always_wrong_predictor_gets_1():
    for bound in ("pac_bayes_kl", "pac_bayes_lambda"):
        assert Plan(bound).certify(**MEASURED | {"train_loss": 1}).value == 1


@pytest.mark.parametrize(
    ("bound", "params"),
    [
        ("pac_bayes_lambda", None),
        ("pac_bayes_catoni", {"lam": 0.3}),
        ("pac_bayes_subgaussian", None),
        ("pac_bayes_subgaussian_fixed", {"lam": 0.05}),
        ("holdout_pac_bayes_kl", None),
        ("pac_bayes_monte_carlo", {"delta_mc": 0.001}),
        (kl_bound(), None),
        (kl_bound(delta=Fraction(1, 25)), None),
        (kl_bound(derive.Standard("zero-one")), None),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_any_pac_bayes_bound_certifies_and_verifies(bound, params, tmp_path):
    plan = Plan(bound, params=params)
    certificate = plan.certify(**MEASURED, n_prior=10_000)
    certificate.save(tmp_path / "c.json")
    assert catalog.load(tmp_path / "c.json") == certificate
    assert 0.004 < plan.bound(n=30_000, kl=3.0, train_loss=0.004) < certificate.value < 0.03
    assert sum(charge.delta for charge in certificate.ledger) == pytest.approx(0.05)


def test_a_hold_out_bound_is_evaluated_on_n_examples():
    values = [Plan(id).certify(**MEASURED, n_prior=10_000).value for id in ("holdout_pac_bayes_kl", "pac_bayes_kl")]
    assert values[0] == pytest.approx(values[1], rel=1e-13)


def test_a_list_of_priors_is_paid_for():
    expected = catalog.get("pac_bayes_monte_carlo")(**MEASURED, delta=0.04 / 8, delta_mc=0.01)
    assert Plan(priors=8).certify(**MEASURED).value == pytest.approx(expected, rel=1e-12)


def rate_called(name):
    moment = derive.hoeffding(s.loss, s.Z, s.param(name))
    return derive.to_pac_bayes(moment, s.posterior(), s.prior(), s.probability())


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("single_draw_kl", 0.05, None, 1, True, "pac-bayes"), Refused, "single-draw flavour"),
        (("mi_average",), Refused, "average flavour"),
        (("pac_bayes_mi",), Refused, "setting.posterior"),
        (("pac_bayes_catoni",), TypeError, "lam, which must be fixed before the data"),
        (("pac_bayes_kl", 0.05, {"lam": 1}), TypeError, "unknown input 'lam'"),
        (("pac_bayes_kl", 0.05, {"kl": 0}), Refused, "kl is measured"),
        (("pac_bayes_kl", 0.05, {"delta": 0.05}), Refused, "must fit into delta = 0.05"),
        (("pac_bayes_subgaussian", 0.05, {"sigma": 0.1}), Refused, "only known to have sigma = 1/2"),
        (("pac_bayes_kl", 1.5), ValueError, "delta is 1.5"),
        (("pac_bayes_kl", math.nan), ValueError, "delta is nan"),
        (("pac_bayes_lk",), ValueError, "did you mean pac_bayes_kl"),
        ((len,), TypeError, "bound must be an id"),
        ((kl_bound(derive.Standard("zero-one")), 0.05, None, 1, False), Refused, "only known to lie in"),
        ((kl_bound(posterior=s.prior("R")),), Refused, "setting.posterior"),
        ((kl_bound(h := derive.HoldOut("unit"), prior=h.prior(given=())),), Refused, "may not see Z_prior"),
        ((rate_called("lam").at(s.param("lam"), s.size("n_draws")),), Refused, "number of draws"),
        ((rate_called("n_prior"),), Refused, "name of a measurement"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_plan_refuses_at_once(arguments, error, message):
    with pytest.raises(error, match=message):
        Plan(*arguments)


# Files.


def test_the_sample_of_version_1_opens_whole():
    certificate, stored = catalog.load(SAMPLE), json.loads(SAMPLE.read_text())
    assert stored["version"] == 1
    assert certificate.value == pytest.approx(stored["value"], rel=1e-12)
    for name in ("delta", "n", "kl", "train_loss", "n_draws", "n_prior", "prior_loss", "test_error", "details"):
        assert getattr(certificate, name) == stored[name]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_file_saved_by_another_program_gives_the_same_result(encoding, tmp_path):
    with_points = json.loads(SAMPLE.read_text(), parse_int=float)
    resaved = json.dumps(with_points, indent=4, sort_keys=True, ensure_ascii=False)
    (tmp_path / "c.json").write_bytes(resaved.replace("\n", "\r\n").encode(encoding))
    assert catalog.load(tmp_path / "c.json") == catalog.load(SAMPLE)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"value": 0.006}, "stored value"),
        ({"value": 0.5}, "stored value"),
        ({"value": math.nan}, "stored value"),
        ({"value": "0.1"}, "stored value"),
        ({"kl": 30.0}, "stored value"),
        ({"kl": -1}, "kl must be in [0, ∞), got -1"),
        ({"n": 15_000}, "stored value"),
        ({"n": True}, "n must be an integer"),
        ({"n_draws": 1000}, "stored value"),
        ({"train_loss": 0.04}, "stored value"),
        ({"delta": 0.01}, "cover the ledger"),
        ({"baseline": 0.9}, "stored baseline"),
        ({"baseline": None}, "stored baseline"),
        ({"ledger": []}, "stored ledger"),
        ({"ledger": [{"delta": 0.001}, {"delta": 0.028}]}, "ledger's charge"),
        ({"parameters": {"delta": 0.028}}, "missing input: delta_mc"),
        ({"parameters": []}, "the field parameters"),
        ({"derivation": None}, "must be an object"),
    ],
)
def test_numbers_that_do_not_add_up_are_rejected(verdict_on, changes, reason):
    verdict = verdict_on(**changes)
    assert (verdict.valid, verdict.value) == (False, None)
    assert reason in verdict.reason


def test_steps_that_do_not_add_up_are_rejected(certificate, verdict_on):
    assert verdict_on()
    derivation = certificate.to_dict()["derivation"]
    steps = derivation["steps"]
    for j in range(len(steps)):
        assert not verdict_on(derivation=derivation | {"steps": steps[:j] + steps[j + 1 :]}), j
    for rule in ("hoeffding", "__import__"):
        swapped = [step | {"rule": rule} if step["rule"] == "maurer" else step for step in steps]
        assert "does not replay" in verdict_on(derivation=derivation | {"steps": swapped}).reason


def test_a_true_theorem_about_something_else_is_rejected(verdict_on):
    assert "but not L̂(ρ)" in verdict_on(derivation=derive.record(catalog.get("pac_bayes_kl").fact)).reason
    halved = derive.monte_carlo(catalog.get("pac_bayes_kl").fact, s.probability("delta_mc")).rearrange(Fraction(1, 2))
    assert "this one bounds L(ρ)/2" in verdict_on(derivation=derive.record(halved)).reason


def test_loading_runs_no_code(certificate, verdict_on, tmp_path):
    code = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    derivation = certificate.to_dict()["derivation"]
    for term in (["number", code], ["exp", code], ["Add", code, 1], ["Domain", code, code], [code]):
        assert not verdict_on(derivation=derivation | {"terms": [*derivation["terms"], term]})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (SAMPLE.read_bytes()[:500], "not valid JSON"),
        (b"\x80\x04\x95pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "not a certificate"),
        (b'{"value": 1, "value": 2}', "occurs twice"),
        (b'{"format": "genbounds-certificate", "version": 99}', "format version 99"),
        (b" " * (2**24 + 1), "larger than 16 MiB"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_file_that_is_no_certificate_is_named(content, message, tmp_path):
    (tmp_path / "c.json").write_bytes(content)
    with pytest.raises(ValueError, match=f"c.json.*{message}"):
        catalog.verify(tmp_path / "c.json")


def test_an_interrupted_save_keeps_the_old_file(certificate, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    certificate.save(tmp_path / "c.json")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dataclasses.replace(certificate, test_error=0.5).save(tmp_path / "c.json")
    assert [file.name for file in tmp_path.iterdir()] == ["c.json"]
    assert catalog.load(tmp_path / "c.json") == certificate


def test_a_bad_destination_is_named(certificate, tmp_path):
    with pytest.raises(ValueError, match="does not exist"):
        certificate.save(tmp_path / "missing" / "c.json")
    with pytest.raises(ValueError, match="is a folder"):
        certificate.save(tmp_path)
