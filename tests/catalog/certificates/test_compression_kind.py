"""What a compression certificate admits: a weighted union over hypotheses, and the length of a whole code word."""

import json
import math

import pytest

from genbounds import catalog, derive
from genbounds.catalog.certificates import CompressionKind
from genbounds.catalog.planning import Plan, make_plan
from genbounds.derive import Refused
from genbounds.derive.proofs import occam
from genbounds.numeric import kl_up

WORD = "0100010010101000010101"
MEASURED = {"n": 1000, "train_loss": 0.05, "code_bits": len(WORD), "details": {"message": WORD}}
s = derive.Standard("unit")
h, delta = s.hypothesis(), s.probability()


@pytest.fixture(scope="module")
def certificate():
    return make_plan("compression").certify(**MEASURED)


def test_the_value_is_occams_bound_at_the_length_of_the_message(certificate):
    assert certificate.value == pytest.approx(kl_up(0.05, (22 * math.log(2) + math.log(20)) / 1000))
    assert [charge.delta for charge in certificate.ledger] == pytest.approx([0.05])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"details": {}}, "a message must be a text"),
        ({"details": {"message": "11"}}, "code_bits is 22, but the message has 2 bits"),
        ({"statistics": {"code_bits": 20.5}}, "code_bits is 20.5, but the message has 22 bits"),
        ({"statistics": {}}, "code_bits"),
        ({"details": {"message": WORD[:-1]}, "statistics": {"code_bits": 21}}, "ends too soon"),
        ({"details": {"message": "1" * 22}}, "20 bits follow"),
        ({"details": {"message": "11"}, "statistics": {"code_bits": 2}}, "the stored value"),
        ({"parameters": {"delta": 0.05, "code_bits": 0}}, "cannot be given as a parameter"),
        ({"kind": "held-out"}, "covers a whole class"),
    ],
)
def test_verify_checks_the_message(certificate, tmp_path, changes, reason):
    (tmp_path / "c.json").write_text(json.dumps(certificate.to_dict() | changes))
    assert reason in catalog.verify(tmp_path / "c.json").reason


def one(setting=s, member=h):
    return derive.chernoff_kl(setting.loss_of(member), setting.Z, setting.probability())


def one_of_a_finite_class():
    member = s.hypothesis(among=s.size("class_size"))
    return one(member=member).weighted_union(member, delta)


def held_apart():
    setting = derive.HoldOut("unit")
    return occam(one(setting, setting.hypothesis()))


@pytest.mark.parametrize(
    ("bound", "reason"),
    [
        (one, "no weighted union"),
        (lambda: "finite_class", "no weighted union"),
        (one_of_a_finite_class, "no weighted union"),
        (lambda: "pac_bayes_kl", "PAC-Bayes flavour"),
        (lambda: one().weighted_union(h, delta), "does not depend on code_bits"),
        (held_apart, "in the Standard setting"),
    ],
)
def test_any_other_fact_is_refused(bound, reason):
    with pytest.raises(Refused, match=reason):
        Plan(bound(), kind="compression")


def test_a_stored_fact_about_half_of_the_risk_is_refused():
    with pytest.raises(Refused, match="this one bounds"):
        CompressionKind(occam(one()).apply(lambda x: x / 2), zero_one=True)


def test_another_term_cannot_pass_for_the_length():
    """A fact may give the name code_bits to anything."""
    nats = -derive.log(derive.weight(h))
    fact = one().weighted_union(h, delta).using(derive.algebra(nats, 10 * derive.named("code_bits", nats / 10)))
    with pytest.raises(Refused, match="does not depend on code_bits"):
        Plan(fact, kind="compression")


def test_in_a_list_each_bound_goes_to_the_kind_that_it_suits():
    def names(bound):
        return [plan.name for plan in make_plan(["held-out", "compression"], bound).candidates]

    assert names("occam_hoeffding") == ["clopper_pearson", "occam_hoeffding"]
    assert names("chernoff_kl") == ["chernoff_kl", "occam_kl"]
