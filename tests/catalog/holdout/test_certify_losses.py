"""Certificates from one loss for each held-out example."""

import json
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from catalog_support import DATA
from scipy import optimize, stats

from genbounds import catalog, certify_losses, derive
from genbounds.catalog.certificates import HeldOutKind, best_of
from genbounds.catalog.certificates.kinds.held_out import log_cost, stake_of
from genbounds.catalog.holdout import certify_held_out, read_keys
from genbounds.catalog.holdout.betting import best_bet, upper_log_cost
from genbounds.catalog.holdout.units import group_means, rescaled
from genbounds.derive import Refused

BETA = np.random.default_rng(0).beta(10, 90, 1000)
ERRORS = np.arange(200) < 10
SAMPLE = DATA / "certificate_v2_subgroups.json"


def by_duality(losses, delta):
    """The greatest mean μ at which no bet λ ≤ 1/(1 - μ) makes Π (1 + λ(μ - loss)) exceed 1/δ."""

    def excess(mu):
        def cost(share):
            return -np.log1p(share / (1 - mu) * (mu - losses)).sum()

        best = optimize.minimize_scalar(cost, bounds=(0, 1 - 1e-12), options={"xatol": 1e-10})
        return -best.fun + math.log(delta)

    return optimize.brentq(excess, losses.mean(), 1 - 1e-9)


@pytest.fixture
def verdict_on(tmp_path):
    def check(stored):
        (tmp_path / "c.json").write_text(json.dumps(stored))
        return catalog.verify(tmp_path / "c.json")

    return check


# The bounds.


def test_a_loss_that_is_typed_or_declared_zero_one_gets_clopper_pearson():
    exact = pytest.approx(stats.beta.ppf(0.95, 11, 190))
    for certificate in (certify_losses(ERRORS), certify_losses(ERRORS.astype(int), zero_one=True)):
        assert (certificate.bound, certificate.zero_one, certificate.value) == ("clopper_pearson", True, exact)


@pytest.mark.parametrize("losses", [ERRORS.astype(int), ERRORS.astype(float), [*ERRORS[:-1], 0]], ids=range(3))
def test_values_that_happen_to_be_zero_and_one_get_the_bet_which_is_then_chernoff_kl(losses):
    certificate = certify_losses(losses)
    assert not certificate.zero_one
    assert certificate.value == pytest.approx(catalog.get("chernoff_kl")(n=200, delta=0.05, test_loss=0.05), rel=1e-6)


@pytest.mark.parametrize(("a", "b", "n"), [(10, 90, 1000), (0.2, 0.2, 3000), (0.02, 2, 300), (1, 1, 5), (30, 1, 200)])
def test_the_value_is_that_of_the_best_bet(a, b, n):
    losses = np.random.default_rng(n).beta(a, b, n)
    exact, value = by_duality(losses, 0.05), certify_losses(losses).value
    assert exact - 1e-8 <= value <= exact + 1e-6
    assert value <= catalog.get("chernoff_kl")(n=n, delta=0.05, test_loss=losses.mean()) + 1e-6


def test_it_is_below_the_bound_that_mapie_gives_on_a_small_variance():
    assert BETA.mean() < certify_losses(BETA).value < 0.1045


def test_the_order_of_the_rows_changes_nothing():
    groups, by, order = np.arange(1000) // 7, np.arange(1000) % 2, np.argsort(BETA)
    for keys in ({}, {"groups": groups}, {"by": by}, {"groups": groups, "by": by}):
        assert certify_losses(BETA[order], **{k: x[order] for k, x in keys.items()}) == certify_losses(BETA, **keys)


@pytest.mark.parametrize("ends", [(0, 1), (-3, 0.1), (1e9, 1e9 + 1), (0, 1e-300)])
def test_constant_losses_at_the_ends_and_inside(ends, verdict_on):
    low, high = ends
    for loss, share in ((low, 1 - 0.05 ** (1 / 50)), ((low + high) / 2, 1 - 0.05 ** (1 / 50) / 2), (high, 1)):
        certificate = certify_losses([loss] * 50, loss_range=ends)
        assert (certificate.value - low) / (high - low) == pytest.approx(share, abs=1e-6)
        assert verdict_on(certificate.to_dict()).value == certificate.value


def test_every_measurement_is_rounded_upward():
    losses = np.random.default_rng(1).uniform(-0.3, 0.7, 60)
    losses[:2], groups = (-0.3, 0.7), np.arange(60) % 3
    exact = [(Fraction(x) - Fraction(-0.3)) / (Fraction(0.7) - Fraction(-0.3)) for x in losses]
    scaled = rescaled(losses, (-0.3, 0.7))
    assert all(x <= y <= min(1, x + 1e-14) for x, y in zip(exact, scaled, strict=True))
    assert all(sum(exact[j::3]) / 20 <= mean for j, mean in enumerate(group_means(scaled, groups)))
    with mpmath.workdps(50):
        for stake in (1e-6, 0.3, 1 - 2.0**-40):
            assert -mpmath.fsum(mpmath.log1p(-mpmath.mpf(stake) * x) for x in scaled) / 60 <= upper_log_cost(
                scaled, stake
            )


# Groups and subgroups.


def test_a_group_is_one_example_whatever_its_size():
    patients = ["ann"] * 90 + ["bo"] * 2 + list("cdefghij")
    certificate = certify_losses([False] * 90 + [True, False] + [True] * 8, groups=patients)
    assert (certificate.n, certificate.zero_one, certificate.train_loss) == (10, False, pytest.approx(0.85))
    assert certificate.value == pytest.approx(certify_losses([0, 0.5] + [1] * 8).value)
    for words in ("risk on a new group ≤", "100 in 10 groups", "mean loss of a new group", "groups are independent"):
        assert words in str(certificate)


def test_subgroups_share_delta_and_the_value_is_their_mean():
    certificate = certify_losses(ERRORS, by=[7] * 20 + [3] * 180, delta=0.1, name="error")
    expected = {3: stats.beta.ppf(0.95, 1, 180), 7: stats.beta.ppf(0.95, 11, 10)}
    assert {name: part.value for name, part in certificate.subgroups.items()} == pytest.approx(expected)
    assert (certificate.value, certificate.train_loss) == pytest.approx((sum(expected.values()) / 2, 0.25))
    assert [line.delta for line in certificate.ledger] == [0.05, 0.05]
    assert "7: risk ≤ 0.6981, from a mean loss of 0.5 on 20 examples" in str(certificate)
    assert "2 subgroups that occur; it says nothing of any other" in str(certificate)
    assert certify_losses(ERRORS).subgroups == {}


def test_groups_that_span_subgroups_share_delta_by_where_they_are_and_leave_one_out():
    groups, by = ["p", "p", "p", "q", "r", "r", "s"], ["a", "a", "b", "a", "a", "b", "c"]
    parts = certify_losses([0.2, 0.4, 0.0, 0.1, 0.5, 0.6, 0.0], groups=groups, by=by, delta=0.4).subgroups
    found = {name: (part.n, part.train_loss, part.parameters["delta"]) for name, part in parts.items()}
    expected = {"a": (2, 0.4, 0.4 * 3 / 8), "b": (1, 0.6, 0.4 * 2 / 8), "c": (1, 1, 0.4 / 4)}
    assert found == {name: pytest.approx(numbers) for name, numbers in expected.items()}
    assert parts["c"].value == 1


def test_a_balanced_bound_is_no_candidate_for_the_best():
    with pytest.raises(Refused, match="plain certificates"):
        best_of([certify_losses(ERRORS, 0.01), certify_losses(ERRORS, 0.01, by=ERRORS)], 0.05)


def test_many_subgroups_print_the_worst_and_a_name_stays_on_its_line():
    printed = str(certify_losses(ERRORS, by=[f"k\n{j // 5}" for j in range(200)]))
    assert "subgroups          k 0: risk ≤ 1" in printed
    assert "and 10 more, none with a larger bound" in printed


def test_a_network_s_fields_are_passed_on():
    fields = {"n_prior": 50, "test_error": 4.0, "n_test": 500, "is_prior": True}
    certificate = certify_held_out(BETA * 10, delta=0.05, loss_range=(0, 10), **fields)
    assert (certificate.n_prior, certificate.prior_loss) == (50, certificate.train_loss)
    assert "a test error of 4 on 500" in certificate.contradiction
    keys = read_keys("by", list("cabca"), 5).take([0, 3, 1])
    assert (keys.names, keys.codes.tolist()) == (("a", "c"), [1, 1, 0])


# Files.


@pytest.mark.parametrize("losses", [ERRORS, BETA[:200]], ids=["errors", "losses"])
@pytest.mark.parametrize("keys", [(), ("groups",), ("by",), ("groups", "by")], ids="+".join)
def test_it_is_saved_verified_and_pickled(losses, keys, tmp_path):
    columns = {"groups": np.arange(200) // 3, "by": np.arange(200) % 2 * 1.0}
    certificate = certify_losses(losses, **{key: columns[key] for key in keys}, model="a rule", data="a table")
    certificate.save(tmp_path / "c.json")
    assert catalog.load(tmp_path / "c.json") == certificate == pickle.loads(pickle.dumps(certificate))
    assert "a rule" in str(certificate)
    assert certificate._repr_latex_()


def test_the_sample_opens():
    certificate = catalog.load(SAMPLE)
    assert certificate.value == pytest.approx(json.loads(SAMPLE.read_text())["value"], rel=1e-12)
    assert {name: part.kind for name, part in certificate.subgroups.items()} == dict.fromkeys("ab", "held-out-groups")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"statistics": {"log_cost": 0.09}}, "at this mean loss it must be"),
        ({"train_loss": 0.001}, "at this mean loss it must be"),
        ({"statistics": {"log_cost": 0.2}}, "stored value"),
        ({"statistics": {}}, "log_cost must be a number"),
        ({"parameters": {"delta": 0.05}}, "among the parameters"),
        ({"parameters": {"delta": 0.05, "stake": 1}}, "among the parameters"),
        ({"n": 2000}, "stored value"),
    ],
)
def test_an_altered_bet_is_rejected(changes, reason, verdict_on):
    assert reason in verdict_on(certify_losses(BETA).to_dict() | changes).reason


def test_altered_subgroups_are_rejected(verdict_on):
    stored = json.loads(SAMPLE.read_text())
    a, b = stored["parts"]
    for changes, reason in [
        ({"value": min(a["value"], b["value"])}, "stored value"),
        ({"parts": [a]}, "stored n"),
        ({"parts": []}, "of one kind"),
        ({"parts": [a, a]}, "a subgroup of its own"),
        ({"parts": [a, b | {"details": {}}]}, "a subgroup of its own"),
        ({"parts": [a, b | {"kind": "held-out"}]}, "of one kind"),
        ({"parts": [stored]}, "of one kind"),
        ({"delta": 0.06}, "the whole δ"),
        ({"delta": 0.03, "parts": [a | {"delta": 0.03}, b | {"delta": 0.03}]}, "cover the ledger"),
    ]:
        assert reason in verdict_on(stored | changes).reason, changes.keys()


def test_a_fact_that_fixes_the_stake_before_the_data_is_not_admitted():
    """The same formula follows from Markov's inequality, but then the stake may not be chosen from the losses."""
    s = derive.Standard("unit")
    h, stake = s.hypothesis(), stake_of(s)
    gain, fair = 1 - stake * s.loss_of(h), 1 - stake * s.risk_of(h)
    one = derive.algebra(derive.E(gain, derive.P(s.Z.i)), fair)
    fact = derive.chernoff(derive.tensorize(one, derive.log(gain), s.Z)).isolate(s.risk_of(h)).weaken(best_bet().rhs)
    assert fact.rhs.has(log_cost(s, h))
    with pytest.raises(Refused, match="but not log_cost"):
        HeldOutKind(fact, False)


# What it takes.


def test_lists_arrays_series_and_tensors_give_the_same():
    import pandas
    import torch

    losses, by = [0.25, 0.5, 0.0, 1.0], [2, 2, 1, 1]
    expected, index = certify_losses(losses, by=by), [9, 3, 5, 5]
    for column, keys in [
        (iter(losses), tuple(by)),
        (np.array(losses, dtype=np.float16), np.array(by, dtype=np.uint8)),
        (pandas.Series(losses, index), pandas.Series(by, index, dtype="category")),
        (torch.tensor(losses, dtype=torch.bfloat16, requires_grad=True), list(torch.tensor(by))),
    ]:
        assert certify_losses(column, by=keys) == expected
    for errors in (torch.tensor([True, False]), pandas.Series([True, False], dtype="boolean"), list(ERRORS)):
        assert certify_losses(errors).zero_one
    assert certify_losses(losses, groups=list(zip(torch.tensor(by), "xxyz", strict=True))).n == 3
    with pytest.raises(ValueError, match="losses and by have different indexes"):
        certify_losses(pandas.Series(losses).sort_values(), by=pandas.Series(by))
    for missing in (pandas.NA, pandas.NaT):
        with pytest.raises(ValueError, match="groups is missing at position 1"):
            certify_losses([0, 1], groups=pandas.Series(["a", missing], dtype=object))
    with pytest.raises(ValueError, match=r"shape \(4, 1\)"):
        certify_losses(pandas.DataFrame({0: losses}))


@pytest.mark.parametrize(
    ("losses", "arguments", "message"),
    [
        ([], {}, "is empty"),
        (0.1, {}, "one entry for each example"),
        ({0: 0.5}, {}, "one entry for each example"),
        (np.zeros((3, 3)), {}, r"shape \(3, 3\)"),
        ([0, "1"], {}, "position 1 is '1'"),
        (np.ma.array([0.1, 0.2], mask=[0, 1]), {}, "position 1 is None"),
        ([0, math.nan], {"loss_range": (0, 3)}, "1 NaN, the first at position 1.*worst loss, 3"),
        ([0, 1.5, math.inf], {}, r"2 outside loss_range = \(0, 1\), the first being 1.5 at position 1"),
        ([10**400], {}, "too large"),
        ([0, 0.5], {"zero_one": True}, "declared to be 0 or 1, and is 0.5"),
        ([0, 1], {"zero_one": "no"}, "True or False"),
        ([True], {"loss_range": (0, 2)}, "leave out loss_range"),
        ([0], {"delta": 5}, "delta must be in"),
        ([0], {"name": 5}, "name must be text"),
        ([0, 1], {"groups": "ab"}, "groups must have one entry"),
        ([0, 1], {"groups": [1]}, "each of the 2 examples, and has 1"),
        ([0, 1], {"groups": [1, "1"]}, "mixes numbers"),
        ([0, 1], {"by": [1, math.nan]}, "by is missing at position 1"),
        ([0, 1], {"by": ["a", " "]}, "by is missing at position 1"),
        ([0, 1], {"by": [[1], [2]]}, "not a list"),
        ([0] * 1001, {"by": range(1001)}, "limit is 1,000.*give them as groups"),
    ],
)
def test_bad_input_is_named(losses, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        certify_losses(losses, **arguments)


@pytest.mark.parametrize("groups", [None, np.arange(200) // 2])
def test_every_subgroup_assumes_a_rule_that_has_not_seen_the_examples(groups):
    """A tree fitted to the labels reads no loss, and yet can sort a constant predictor's errors from the rest."""
    balanced = certify_losses(ERRORS, groups=groups, by=np.arange(200) % 2)
    for certificate in (balanced, *balanced.parts):
        assert "its subgroup was chosen without these examples" in str(certificate)
        assert "any fixed parameter" in str(certificate)
    assert "subgroup" not in str(certify_losses(ERRORS, groups=groups))


def test_a_file_cannot_count_the_mean_losses_of_groups_as_errors(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(certify_losses(ERRORS).to_dict() | {"kind": "held-out-groups"}))
    assert "need not be 0 or 1" in catalog.verify(tmp_path / "c.json").reason


def test_the_printed_value_is_a_bound_where_the_range_has_few_floats():
    certificate = certify_losses([1e15, 1e15 + 1] * 50, loss_range=(1e15, 1e15 + 1))
    assert Fraction(str(certificate).split()[2]) >= Fraction(certificate.value)
