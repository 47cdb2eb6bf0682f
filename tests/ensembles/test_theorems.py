import copy
import json
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom

from genbounds import catalog, derive
from genbounds.catalog.certificates import FirstOrderVoteKind, HeldOutKind, SecondOrderVoteKind, VoteKind
from genbounds.derive import E, P, Refused
from genbounds.ensembles import rates
from genbounds.ensembles.theorems import first_order, second_order

DATA = Path(__file__).parents[1] / "data"
STORED = json.loads((DATA / "vote_certificate_v2.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("theorem", "events"), [(first_order, 1), (second_order, 2)])
def test_nothing_is_cited_and_only_delta_is_fixed(theorem, events):
    fact = theorem()
    assert (fact.premises, fact.obligations, len(fact.events)) == ((), (), events)
    assert fact.fixed == {fact.setting.probability()}


def share_of_xi(n, p, q):
    """The mean of exp(n kl(p, q)), divided by ξ(n)."""
    counts = np.arange(n + 1)
    return np.exp(n * (rel_entr(p, q) + rel_entr(1 - p, 1 - q))).mean() / binom.pmf(counts, n, counts / n).sum()


def test_real_bags_meet_the_moment_bound_that_the_settings_stand_for(monkeypatch):
    """Every sample of seven labels, with members that predict the commoner label of their bags."""
    monkeypatch.setattr(rates, "_BLOCK", 3)
    is_out = ~np.array([[1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0]], dtype=bool)
    chance, moments = 0.3, np.zeros(3)
    for labels in map(np.array, product((0, 1), repeat=7)):
        says = np.array([labels[~out].mean() > 0.5 for out in is_out])
        risks, is_alike = np.where(says, 1 - chance, chance), says[:, None] == says
        members, pairs = rates.out_of_bag_rates(is_out, says[:, None] != labels)
        moments += np.where(labels, chance, 1 - chance).prod() * np.array(
            [
                share_of_xi(members.n, members.tables["train_loss"], risks),
                share_of_xi(pairs.n, pairs.tables["train_loss"], risks * is_alike),
                share_of_xi(pairs.n, pairs.tables["oob_agreement"], 1.0 * is_alike),
            ]
        )
    assert (members.n, pairs.n) == (4, 3)
    assert 0.5 < moments[0] <= moments.max() <= 1


def test_a_member_that_has_seen_its_scored_rows_gets_no_such_bound():
    s = derive.declare_setting("Leak", "zero-one", outputs={"W": ["Z"], "F": ["Z", "W"]})
    moment = E(derive.exp(s.n * derive.kl(s.train_loss, s.risk)), P(s.W, s.F), P(s.Z, s.F, s.W))
    labelled = derive.let("M", moment)
    tail = derive.markov(labelled, s.probability()).using(derive.algebra(labelled, moment).average(P(s.F)))
    with pytest.raises(Refused, match="cannot move the mean over Z"):
        tail.using(derive.maurer(s.loss, s.Z))


def test_a_kind_admits_only_its_own_bound():
    fact = first_order()
    wrong = [
        (FirstOrderVoteKind, catalog.get("vote_first_order").fact, "its own out-of-bag setting"),
        (FirstOrderVoteKind, second_order(), "its own out-of-bag setting"),
        (SecondOrderVoteKind, fact, "its own out-of-bag setting"),
        (FirstOrderVoteKind, fact.rearrange(2), "this one bounds 2MV"),
    ]
    for kind, theorem, message in wrong:
        with pytest.raises(Refused, match=message):
            kind(theorem, True)
    with pytest.raises(Refused, match="only known to lie in"):
        FirstOrderVoteKind(fact, False)


def test_a_bound_may_neither_fix_a_parameter_nor_measure_another_divergence():
    bags, fact = FirstOrderVoteKind.bags, first_order()
    s, (rho,) = bags.setting, bags.weights
    rate = derive.markov(s.param("λ") * E(s.risk, rho), s.probability())
    with pytest.raises(Refused, match="cannot fix"):
        FirstOrderVoteKind(fact.weaken(fact.rhs + rate.lhs).using(rate), True)
    with pytest.raises(Refused, match="the KL from equal weights"):
        FirstOrderVoteKind(fact.weaken(fact.rhs + derive.KL(rho, s.prior())), True)


def test_a_vote_is_the_best_of_votes_only():
    other = SimpleNamespace(kind="held-out", definition=HeldOutKind)
    with pytest.raises(Refused, match="the best of bounds on votes"):
        VoteKind.ledger_of([other, other])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: c["parts"][1].update(n=2 * c["parts"][1]["n"]), "the stored value is"),
        (lambda c: c["parts"][1]["statistics"].update(mismatch=-1), "has no mismatch"),
        (lambda c: c["parts"][1]["parameters"].update(kl_partner=0), "kl_partner is measured"),
        (lambda c: c["parts"][1]["parameters"].update(mu=0.5), "1 - 2μ > 0"),
    ],
)
def test_an_altered_file_is_not_valid(change, reason, tmp_path):
    altered = copy.deepcopy(STORED)
    change(altered)
    (tmp_path / "vote.json").write_text(json.dumps(altered))
    with pytest.raises(Refused, match=reason):
        catalog.load(tmp_path / "vote.json")
