"""Certificates that rest on a user's lemma."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from genbounds import catalog, derive
from genbounds.catalog.planning.plan import Plan
from genbounds.derive import E, P, Refused, exp, kl, sqrt

SAMPLE = Path(__file__).parents[2] / "data" / "certificate_v1_assumed.json"
MEASURED = {"n": 30_000, "kl": 3.0, "train_loss": 0.004, "n_draws": 300_000}
s = derive.Standard("unit")
MOMENT = E(exp(s.n * kl(s.train_loss, s.risk)), P(s.Z))


@derive.lemma("Maurer 2004")
def kl_moment(bound):
    return MOMENT, bound


def certified(moment):
    return Plan(derive.to_pac_bayes(moment).jensen().isolate()).certify(**MEASURED)


@pytest.fixture(scope="module")
def certificate():
    return certified(kl_moment(2 * sqrt(s.n)))


def test_the_lemma_is_in_the_headline_and_stated_in_full(certificate):
    assert certificate.assumed == ("kl_moment",)
    assert "assuming the lemma kl_moment" in repr(certificate)
    assert "the lemma kl_moment, not proved here (Maurer 2004): E_" in str(certificate)
    assert certificate.value == Plan().certify(**MEASURED).value


def test_verify_accepts_it_only_on_request(certificate, tmp_path):
    certificate.save(path := tmp_path / "c.json")
    assert "only by assuming the lemma kl_moment" in catalog.verify(path).reason
    assert catalog.verify(path, allow_assumed=True).value == certificate.value
    assert catalog.load(path).assumed == ("kl_moment",)


def test_a_file_cannot_hide_its_lemma(certificate, tmp_path):
    stored = certificate.to_dict()
    for hidden in (stored | {"assumed": []}, {name: x for name, x in stored.items() if name != "assumed"}):
        (path := tmp_path / "c.json").write_text(json.dumps(hidden))
        assert "its steps assume ['kl_moment']" in catalog.verify(path, allow_assumed=True).reason


def test_a_lemma_that_small_worlds_refute_gives_no_certificate():
    with pytest.raises(Refused, match="false lemma"):
        certified(kl_moment(1))


@pytest.mark.parametrize("given", [derive.suppose, derive.cite])
def test_other_premises_give_no_certificate(given):
    with pytest.raises(Refused, match="declare it with derive.lemma"):
        certified(given(MOMENT, 2 * sqrt(s.n), "a reason"))


def test_the_stored_sample_verifies_from_the_command_line():
    command = [sys.executable, "-m", "genbounds.cli", "verify", str(SAMPLE), "--json"]
    refused, accepted = (subprocess.run(command + flags, capture_output=True) for flags in ([], ["--allow-assumed"]))
    assert (refused.returncode, accepted.returncode) == (1, 0)
    assert json.loads(accepted.stdout)["assumed"] == ["kl_moment"]
