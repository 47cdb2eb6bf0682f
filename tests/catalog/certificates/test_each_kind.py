import json
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from scipy.stats import beta

from genbounds import catalog, derive
from genbounds.catalog.certificates.issuing import best_of
from genbounds.catalog.planning.monte_carlo import with_betting
from genbounds.catalog.planning.plan import Plan, make_plan
from genbounds.derive import Refused
from genbounds.numeric import kl_up

DATA = Path(__file__).parents[2] / "data"
SPLIT = {"n": 30_000, "n_prior": 10_000}
AVERAGED = SPLIT | {"train_loss": 0.004, "kl": 3.0, "n_draws": 300_000}
BLOCKS = AVERAGED | {"n_draws": 3000, "bet": 0.5, "centre": 0.004, "draw_spread": 1e-4}
DRAWN = SPLIT | {"train_loss": 0.004, "info_density": 2.0}
HELD_OUT = SPLIT | {"train_loss": 0.005}
STAGE = {"n": 15_000, "n_prior": 25_000, "kl": 1.0, "n_draws": 10**6}
s = derive.Standard("unit")


def recursion(first=AVERAGED, **frequencies):
    plans = make_plan("recursive").plans
    frequencies = frequencies or {"train_loss": 0.003, "worse": 0.0001, "no_better": 0.998}
    return plans[1].certify(previous=plans[0].certify(**first, prior_loss=0.005), **STAGE, **frequencies)


def best():
    plans = make_plan(["pac-bayes", "single-draw", "held-out"]).candidates
    return best_of([plan.certify(**m) for plan, m in zip(plans, (AVERAGED, DRAWN, HELD_OUT), strict=True)], 0.05)


@pytest.fixture(scope="module")
def made():
    return {
        "blocks": Plan().certify(**BLOCKS),
        "single-draw": make_plan("single-draw", priors=4).certify(**DRAWN),
        "held-out": make_plan("held-out").certify(**HELD_OUT),
        "recursive": recursion(),
        "best": best(),
    }


@pytest.fixture
def verdict_on(made, tmp_path):
    def check(name, **changes):
        (tmp_path / "c.json").write_text(json.dumps(made[name].to_dict() | changes))
        return catalog.verify(tmp_path / "c.json")

    return check


def test_a_single_draw_pays_for_its_priors_and_for_no_monte_carlo_error(made):
    certificate = made["single-draw"]
    assert certificate.value == pytest.approx(kl_up(0.004, (2 + math.log(4 * 2 * 30_000**0.5 / 0.05)) / 30_000))
    assert (certificate.kl, certificate.n_draws, certificate.info_density) == (None, None, 2)
    assert [charge.delta for charge in certificate.ledger] == pytest.approx([0.05])


def test_the_held_out_bound_is_exact_for_errors_and_chernoff_for_other_losses(made):
    assert made["held-out"].value == pytest.approx(beta.ppf(0.95, 151, 30_000 - 150))
    other = make_plan("held-out", zero_one=False).certify(**HELD_OUT, prior_loss=0.005)
    assert other.value == other.baseline == pytest.approx(kl_up(0.005, math.log(20) / 30_000))


def test_blocks_take_the_betting_bound_at_the_same_share(made):
    loss = 0.004 + 1e-4 * (-0.5 - math.log(0.5)) / 0.5 + math.log(100) / (0.5 * 3000)
    assert made["blocks"].value == pytest.approx(kl_up(loss, (3 + math.log(2 * 30_000**0.5 / 0.04)) / 30_000))


@pytest.mark.parametrize(
    ("first", "frequencies", "gamma"),
    [
        (0.004, {"train_loss": 0.003, "worse": 0.0001, "no_better": 0.998}, 0),
        (0.3, {"train_loss": 0.3, "worse": 0.0, "no_better": 1.0}, 1),
    ],
)
def test_a_recursion_is_the_catalogue_s_with_its_estimates_paid_for(first, frequencies, gamma):
    certificate = recursion(AVERAGED | {"train_loss": first}, **frequencies)
    row = [kl_up(frequencies[name], math.log(3 / 0.005) / 10**6) for name in ("no_better", "train_loss", "worse")]
    inputs = {"train_loss": kl_up(first, math.log(1 / 0.005) / 300_000), "excess_table": [row]}
    inputs |= {"delta": 0.04, "n_list": [30_000, 15_000], "kl_list": [3.0, 1.0]}
    values = [catalog.get("pac_bayes_recursive")(**inputs, gamma_list=[g]) for g in (1e-12, 0.5, 1 - 1e-12)]
    assert certificate.value == pytest.approx(min(values), rel=1e-7)
    assert certificate.parameters["gamma"] == pytest.approx(gamma, abs=1e-6)
    assert 0.0499 < sum(Fraction(charge.delta) for charge in certificate.ledger) <= Fraction(0.05)
    assert certificate.baseline == pytest.approx(beta.ppf(0.95, 151, 30_000 - 150))


def test_the_best_of_several_pays_for_all(made):
    certificate = made["best"]
    assert certificate.value == min(part.value for part in certificate.parts)
    assert certificate.value == pytest.approx(beta.ppf(1 - 0.05 / 3, 151, 30_000 - 150))
    assert certificate.chosen.kind == "held-out"
    assert sum(charge.delta for charge in certificate.ledger) == pytest.approx(0.05)
    with pytest.raises(Refused, match="cover the ledger"):
        best_of([made["single-draw"], made["held-out"]], 0.05)


def test_every_kind_loads_as_it_was_saved(made, tmp_path):
    for certificate in made.values():
        certificate.save(tmp_path / "c.json")
        loaded = catalog.load(tmp_path / "c.json")
        assert (loaded, str(loaded)) == (certificate, str(certificate))


def test_the_sample_with_every_kind_verifies_without_torch():
    script = f"""
import sys
from genbounds import catalog
kinds = [part.kind for part in catalog.load({str(DATA / "certificate_v1_best.json")!r}).parts]
assert kinds == ["pac-bayes", "single-draw", "held-out", "recursive"] and "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def steps_of(bound):
    return derive.record(catalog.get(bound).fact if isinstance(bound, str) else bound)


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("single-draw", {"info_density": 1.0}, "stored value"),
        ("single-draw", {"info_density": None}, "info_density must be a number"),
        ("single-draw", {"kl": 0.0}, "has no kl"),
        ("single-draw", {"kind": "pac-bayes"}, "single-draw flavour"),
        ("single-draw", {"kind": "held-out"}, "single-draw flavour"),
        ("single-draw", {"kind": "lucky"}, "no kind 'lucky'"),
        ("single-draw", {"derivation": steps_of("clopper_pearson")}, "uniform flavour"),
        ("single-draw", {"statistics": {"n": 10**9}}, "a field of its own"),
        ("held-out", {"zero_one": False}, "only known to lie in"),
        ("held-out", {"train_loss": 0.00501}, "no whole number of errors"),
        ("held-out", {"parameters": {"delta": 0.04, "errors": 0}}, "errors is measured"),
        ("held-out", {"derivation": steps_of("finite_class")}, "covers a whole class"),
        ("blocks", {"statistics": {}}, "must be a number"),
        ("blocks", {"statistics": {"bet": 0.5, "centre": 0.004, "draw_spread": 0.0}}, "stored value"),
        ("recursive", {"parts": []}, "builds on the certificate of the stage before"),
        ("recursive", {"n": 30_000, "n_prior": 10_000}, "fewer examples than the one before"),
        ("recursive", {"n": 20_000}, "its prior on all the rest"),
        ("recursive", {"delta": 0.03}, "cover the ledger"),
        ("recursive", {"kind": "pac-bayes"}, "but not no_better"),
        ("recursive", {"statistics": {"no_better": 0.998, "worse": 0.0, "previous_risk": 0.0}}, "no previous_risk"),
        ("best", {"delta": 0.02}, "cover the ledger"),
        ("best", {"value": 0.005}, "stored value"),
        ("best", {"n": 1}, "not that of the smallest part"),
        ("best", {"parts": []}, "two or more"),
        ("best", {"parts": [1, 2]}, "must be an object"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_file_whose_theorem_is_not_about_its_measurements_is_rejected(verdict_on, name, changes, reason):
    assert reason in verdict_on(name, **changes).reason


def test_every_part_is_verified(made, verdict_on):
    for name in "best", "recursive":
        first, *others = made[name].to_dict()["parts"]
        assert "stored value" in verdict_on(name, parts=[first | {"kl": 0.0}, *others]).reason
    assert "stored ledger" in verdict_on("best", parts=made["best"].to_dict()["parts"][1:]).reason
    assert "not on single-draw" in verdict_on("recursive", parts=[made["single-draw"].to_dict()]).reason


def test_what_the_pilot_chooses_may_not_be_fixed_in_the_bound(verdict_on):
    catoni = catalog.get("pac_bayes_catoni").fact.at(s.param("λ"), s.param("bet", high=1))
    stolen = steps_of(with_betting(catoni, s.probability("delta_mc")))
    assert "may depend on bet" in verdict_on("blocks", derivation=stolen).reason


@pytest.mark.parametrize(
    ("kind", "bound", "params", "error", "message"),
    [
        ("lucky", None, None, ValueError, "one or more of pac-bayes"),
        (["held-out", "held-out"], None, None, ValueError, "each once"),
        ([], None, None, ValueError, "one or more"),
        (3, None, None, TypeError, "kind must be"),
        ("held-out", "pac_bayes_kl", None, Refused, "PAC-Bayes flavour"),
        ("single-draw", "subset_single_draw", None, Refused, "Standard or the HoldOut"),
        ("single-draw", "single_draw_mi", None, Refused, "single-draw certificate|one KL"),
        ("held-out", "occam_kl", None, Refused, "whole class"),
        ("recursive", None, {"stages": 1}, ValueError, "from 2 to 16"),
        ("recursive", None, {"stages": 2.5}, ValueError, "from 2 to 16"),
        ("pac-bayes", None, {"stages": 2}, TypeError, "unknown input 'stages'"),
        ("pac-bayes", None, {"bet": 0.5}, Refused, "bet is measured"),
    ],
)
def test_a_plan_of_the_wrong_kind_is_refused(kind, bound, params, error, message):
    with pytest.raises(error, match=message):
        make_plan(kind, bound, params=params)


def test_the_kind_follows_from_the_bound_and_a_bound_goes_to_the_kind_it_suits():
    kinds = [make_plan(None, bound).kind for bound in ("pac_bayes_lambda", "single_draw_density", "single_function")]
    assert kinds == ["pac-bayes", "single-draw", "held-out"]
    plans = make_plan("best", "pac_bayes_catoni", params={"lam": 1}).candidates
    assert [plan.name for plan in plans] == ["pac_bayes_catoni", "single_draw_kl", "clopper_pearson"]


@pytest.mark.parametrize("stages", [3, 7, 16])
def test_the_shares_of_many_stages_fit(stages):
    plans = make_plan("recursive", delta=0.035, params={"stages": stages}).plans
    costs = [sum(Fraction(c.delta) for c in plan.certified(False).ledger(plan.parameters)) for plan in plans]
    assert all(sum(costs[: t + 1]) <= Fraction(plan.delta) <= 0.035 for t, plan in enumerate(plans))
