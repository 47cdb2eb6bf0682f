"""An SVM, a study and a kind of one's own have the same record, verifier and budget as a network."""

import dataclasses
import json
import pickle
from fractions import Fraction

import pytest
from catalog_support import DATA

from genbounds import catalog, cli, derive, svm
from genbounds.catalog.certificates import CertificateKind, standard_derivations
from genbounds.catalog.certificates.budget import exact_sum
from genbounds.catalog.certificates.issuing import issue
from genbounds.catalog.certificates.kinds import HeldOutKind, SubsetPacBayesKind
from genbounds.catalog.certificates.kinds.subset_tail import PRIORS, STDS
from genbounds.catalog.certificates.record import KINDS
from genbounds.catalog.planning import make_plan
from genbounds.derive.kernel import Call
from genbounds.derive.vocabulary import let

SVM, STUDY = DATA / "svm_certificate_v2.json", DATA / "subsets_study_v2.json"
THEOREMS = standard_derivations()


@pytest.fixture
def reason(tmp_path):
    def after(sample, change):
        data = json.loads(sample.read_text(encoding="utf-8"))
        change(data)
        (tmp_path / "c.json").write_text(json.dumps(data))
        return catalog.verify(tmp_path / "c.json", work=None).reason

    return after


def test_a_new_kind_is_one_class(tmp_path, request):
    request.addfinalizer(lambda: KINDS.pop("frozen-rule"))

    class FrozenRule(CertificateKind):
        kind, flavour, subject = "frozen-rule", "uniform", "a rule that was written by hand"
        needed = "a frozen rule needs a bound on the risk of h"
        further_assumptions = ("the rule was written before the examples were collected",)
        fields = ("n", "n_prior", "train_loss")

        def measured_terms(self):
            h = self.setting.hypothesis()
            if self.fact.lhs != self.setting.risk_of(h):
                raise derive.Refused(self.needed)
            return {self.setting.train_loss_of(h): "train_loss"}

    certificate = make_plan("frozen-rule", "chernoff_kl").certify(n=1000, train_loss=0.1)
    assert certificate.value == pytest.approx(catalog.get("chernoff_kl")(n=1000, delta=0.05, test_loss=0.1))
    for shown in str(certificate), certificate._repr_markdown_():
        assert "written by hand" in shown
        assert "before the examples were collected" in shown
    certificate.save(tmp_path / "c.json")
    assert catalog.load(tmp_path / "c.json") == certificate
    dataclasses.replace(certificate, value=0.1).save(tmp_path / "c.json")
    assert "stored value" in catalog.verify(tmp_path / "c.json").reason


@pytest.mark.parametrize("sample", [SVM, STUDY], ids=["svm", "study"])
def test_both_versions_of_a_format_give_one_certificate(sample):
    certificate = catalog.load(sample, work=None)
    assert isinstance(certificate, catalog.Certificate)
    assert certificate == catalog.load(sample.with_name(sample.name.replace("v2", "v1")), work=None)
    assert 0.05 - 1e-12 < exact_sum(certificate.ledger) <= Fraction(0.05)


def test_an_svm_certificate_computes_its_values_again_when_it_is_changed_or_unpickled():
    certificate = svm.load(SVM)
    assert dataclasses.replace(certificate, kl=50).deterministic_value > certificate.deterministic_value
    released = pickle.loads((DATA / "svm_certificate_0_1_0.pickle").read_bytes())
    assert (released.kind, released.value) == ("linear-gibbs", pytest.approx(released.candidates[0].value))


def test_a_study_and_each_of_its_bounds_save_as_certificates(tmp_path):
    study = catalog.load(STUDY, work=None)
    slow, fast = study.parts[0].parts
    assert (slow.kind, fast.bound, fast.kl) == ("subset-pac-bayes", "subset_fast_pac_bayes", 45.77684045911698)
    assert fast.delta == pytest.approx(0.05 / 3 / 2 * (1 / 4 + 1))  # its union, and the Monte Carlo estimate
    assert str(fast).startswith("loss on the unpicked half ≤ 0.6165")
    for certificate in study, fast:
        certificate.save(tmp_path / "c.json")
        assert catalog.load(tmp_path / "c.json", work=None) == certificate
    dataclasses.replace(study.parts[0], zero_one=True).save(tmp_path / "c.json")
    assert "a posterior's mean loss" in catalog.verify(tmp_path / "c.json", work=None).reason


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.pop("derivation"), "derivation is missing"),
        (lambda data: data["derivation"]["steps"].pop(0), "does not replay"),
        (lambda data: data.update(derivation=THEOREMS["chernoff_kl"]), "uniform flavour"),
        (lambda data: data.update(derivation=THEOREMS["linear_centre"]), "this one bounds L(w)"),
        (lambda data: data.update(deterministic_derivation=THEOREMS["linear_gibbs"]), "the risk of w"),
        (lambda data: data.update(derivation=derive.record(without_a_union())), "all of them at once"),
    ],
)
def test_an_svm_file_with_another_theorem_is_not_valid(reason, change, message):
    assert message in reason(SVM, change)


def without_a_union():
    s = derive.Standard("zero-one")
    rho, prior = s.prior("ρ", given=(s.output("w", s.Z),)), s.prior(among=s.size("n_priors"))
    return derive.to_pac_bayes(derive.maurer(s.loss, s.Z), rho, prior, s.probability()).jensen().isolate()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(value=0.5), "stored value"),
        (lambda data: data.update(best=0), "best predictor"),
        (lambda data: data.update(delta=0.01), "rows[0].pac_bayes.slow"),
        (lambda data: data["rows"].pop(0), "rows[0].pac_bayes.slow"),
        (lambda data: data["rows"][1]["single_draw"].update(population=0.5), "rows[1].single_draw.population"),
        (lambda data: data["rows"][0]["pac_bayes"].update(train_loss=0.9), "below its train_loss"),
        (lambda data: data["rows"][0]["pac_bayes"].update(lam=0.3), "not on the list"),
        (lambda data: data["rows"][0].update(prior_std=0.04), "not on the lists"),
        (lambda data: data["derivations"].pop("subset_pac_bayes"), "subset_pac_bayes is missing"),
        (lambda data: data["derivations"].update(subset_pac_bayes=THEOREMS["linear_gibbs"]), "RandomSubset setting"),
        (
            lambda data: data["derivations"].update(subset_single_draw=THEOREMS["subset_to_population_kl"]),
            "bounds L(W)",
        ),
    ],
)
def test_a_false_study_is_not_valid(reason, change, message):
    assert message in reason(STUDY, change)


@pytest.mark.parametrize(("work", "status", "words"), [("100", 1, "--work"), ("0", 0, "valid, given")])
def test_the_command_takes_a_limit_on_work(work, status, words, capsys):
    with pytest.raises(SystemExit) as end:
        cli.main(["verify", str(STUDY), "--work", work])
    assert end.value.code == status
    assert words in capsys.readouterr().out


def test_an_abbreviation_in_a_cost_is_charged_at_its_meaning(tmp_path):
    """A study has the parameter `delta_mc`, which is no symbol of its theorem, so an abbreviation may take the name."""
    fact = catalog.get("subset_pac_bayes").fact
    delta = fact.setting.probability()
    measured = {"n": 100, "n_prior": 0, "train_loss": 0.1, "kl": 1.0}
    parameters = {"delta": 1e-3, "delta_mc": 1e-12, "posterior_std": STDS[0], "prior_std": STDS[0]}
    honest = issue(SubsetPacBayesKind(fact, False), delta=None, measured=measured, parameters=parameters).to_dict()
    renamed = honest | {"derivation": derive.record(fact.at(delta, let("delta_mc", delta)))}
    cheap = [line | {"delta": amount} for line, amount in zip(honest["ledger"], (PRIORS * 1e-12, 1e-12), strict=True)]
    (tmp_path / "false.json").write_text(json.dumps(renamed | {"delta": 1e-9, "ledger": cheap}))
    assert "cover the ledger's 0.576" in catalog.verify(tmp_path / "false.json").reason
    (tmp_path / "true.json").write_text(json.dumps(renamed))
    assert catalog.load(tmp_path / "true.json").delta == pytest.approx(PRIORS * 1e-3)


@pytest.mark.parametrize(
    "half", [lambda x: let("half", x / 2), lambda x: derive.minimum(x / 2, Fraction(1, 2))], ids=["let", "minimum"]
)
def test_a_cost_may_hold_an_abbreviation_or_a_declared_function(half, tmp_path):
    fact = catalog.get("clopper_pearson").fact
    delta = fact.setting.probability()
    kind, measured = HeldOutKind(fact.at(delta, half(delta)), True), {"n": 100, "n_prior": 0, "train_loss": 0.1}
    issue(kind, delta=None, measured=measured, parameters={"delta": 0.1}).save(tmp_path / "c.json")
    loaded = catalog.load(tmp_path / "c.json")
    assert loaded.delta == 0.05
    assert loaded.value == pytest.approx(catalog.get("clopper_pearson")(n=100, errors=10, delta=0.05))


def test_a_study_s_bound_must_increase_with_its_count_of_errors():
    """Its training loss is an upper limit, and so is the count that is computed from it."""
    fact = catalog.get("subset_pac_bayes").fact
    s = fact.setting
    loss = derive.E(s.train_loss, s.posterior())
    counted = fact.rhs + Call("binomial_up", s.n * loss, s.n, s.probability())
    assert "errors" in SubsetPacBayesKind(fact.weaken(counted), False).bound.inputs
    with pytest.raises(derive.Refused, match="not known to increase with errors"):
        SubsetPacBayesKind(fact.weaken(counted + 3 * (1 - loss)), False)


def test_a_linear_gibbs_file_without_its_number_of_priors_is_not_valid(tmp_path):
    certificate = svm.Certificate(delta=0.05, n=1000, n_prior=0, n_priors=4, train_loss=0.1, kl=5.0)
    changes = {"derivation": derive.record(certificate.fact.weaken(1)), "parameters": {"delta": 0.05}}
    (tmp_path / "c.json").write_text(json.dumps(catalog.Certificate.to_dict(certificate) | changes))
    assert "n_priors is not among its parameters" in catalog.verify(tmp_path / "c.json").reason
