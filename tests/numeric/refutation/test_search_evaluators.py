"""The three evaluators of the search, and the input names of a function, against each other."""

from fractions import Fraction

import numpy as np
import pytest

from genbounds import derive, numeric
from genbounds.derive import KL, E, HoldOut, P, RandomSubset, Standard, exp, information, kl, log_ratio, sup, uniform
from genbounds.numeric.problems import FiniteProblem
from genbounds.numeric.refutation import Claim, climbing, evolution, precise
from genbounds.numeric.refutation.claims import Target
from genbounds.numeric.refutation.counting import obstacle
from genbounds.numeric.refutation.exact import ExactValuation, ExactValuationByType
from genbounds.numeric.refutation.genomes import Genome
from genbounds.numeric.refutation.instances import Instance

s, c, t = Standard("unit"), RandomSubset(), HoldOut("unit")
h, Q, rho = s.hypothesis(), s.prior(), s.posterior()
SYMMETRIC = [
    E(s.gap**2),
    E(exp(KL(rho, Q)) * kl(E(s.train_loss, rho), E(s.risk, rho) / 2 + Fraction(1, 4))),
    E(derive.sqrt(information(s.W, s.Z.i)), uniform(s.Z)),
    E(E(s.loss * s.train_loss) ** 2, uniform(s.Z)),
    E(KL(P(s.Z.i, s.W), P(s.Z.i)) ** 2, uniform(s.Z), P(s.W)),
    E(sup(s.gap_of(h), h) * log_ratio(s.learner, Q)),
    E(sup(derive.density(s.learner, s.marginal), s.Z), s.marginal),
    E(derive.let("x", derive.maximum(s.gap, 0)) + derive.indicator(s.train_loss, s.risk)),
]
OTHERS = [
    E(derive.rademacher(s.loss_of(h), h, s.Z)),
    E(information(c.W, c.S.i, c.Z0, c.Z1), uniform(c.S)) + E((c.test_loss - c.train_loss) ** 2),
    E(KL(t.posterior(), t.prior()) * t.gap),
    E(s.train_loss_of(s.draws(rho).i) ** 2, P(s.Z), P(s.draws(rho), s.Z), uniform(s.draws(rho))),
]


@pytest.mark.parametrize("term", SYMMETRIC + OTHERS, ids=range(len(SYMMETRIC + OTHERS)))
def test_the_exact_value_matches_a_world(term, monkeypatch):
    target, rng, compared = Target(Claim(term, 0), {}), np.random.default_rng(0), 0
    monkeypatch.setattr(climbing, "MOST_EXAMPLES", 3)
    for _ in range(3):
        instance = climbing._start(target, rng).rounded(target, 6)
        if np.isfinite(expected := float(instance.world(target)(term))):
            assert float(ExactValuation(target, instance, instance.values).value(term, {})) == pytest.approx(
                expected, abs=1e-7
            )
            compared += 1
    assert compared


@pytest.mark.parametrize("term", SYMMETRIC, ids=range(len(SYMMETRIC)))
def test_types_match_ordered_samples(term):
    target = Target(Claim(term, 0), {})
    assert not obstacle(target)
    genome = Genome(target, n=3, examples=3, hypotheses=2)
    genes = genome.random(np.random.default_rng(1), 4)
    genes = {name: np.random.default_rng(2).random(x.shape) for name, x in genes.items()}
    with np.errstate(all="ignore"):
        batch = genome.decode(genes)
        fast = batch.value(term).ravel()[2]
    by_type = evolution._instance(genome, batch, None, 2).rounded(target, 9)
    rows = FiniteProblem(by_type.loss, by_type.data, 3, lambda z: 0).counts
    places = [genome.counts.tolist().index(counts) for counts in rows.tolist()]
    laws = {law: table[places] if law.given else table for law, table in by_type.laws.items()}
    ordered = Instance(by_type.values, by_type.data, by_type.loss, laws)
    exact = ExactValuationByType(target, by_type, by_type.values).value(term, {})
    assert abs(exact - ExactValuation(target, ordered, ordered.values).value(term, {})) < 1e-100
    assert fast == pytest.approx(float(exact), rel=1e-6)
    assert fast != 0


@pytest.mark.parametrize("setting", [s, c])
def test_each_input_name_means_what_a_finite_problem_computes(setting):
    claim = Claim.from_function(
        lambda kl_moment, density_moment, tail_prob, renyi, alpha_mi, leakage, mi_list: 0, "average", setting
    )
    target = Target(claim, {"n": 2, "alpha": 2.5, "order": 3, "threshold": 0.05})
    rng = np.random.default_rng(0)
    loss, data, rows = rng.random((2, 3)), np.array([0.3, 0.7]), rng.dirichlet(np.ones(3), 4)
    rows[1] = [0, 1, 0]
    problem = FiniteProblem(loss, data, 2, lambda z: rows[2 * z[0] + z[1]])
    world = derive.World(setting, data=data, loss=loss, values=target.pinned)
    if setting == c:
        problem, rows = problem.subset, climbing._blinded(world, c, np.broadcast_to(rows[:, None], (4, 4, 4, 3)))
    world = Instance(target.pinned, data, loss, {setting.learner: rows}).world(target)
    at = {"kl_moment": 3, "density_moment": 3, "tail_prob": 0.05, "renyi": 2.5, "alpha_mi": 2.5}
    for name, term in claim.rhs.inputs.items():
        expected = getattr(problem, name)(at[name]) if name in at else getattr(problem, name)
        assert world(term).values == pytest.approx(expected), name


@pytest.mark.parametrize("p", [0, 1e-9, 0.3, 0.999, 1])
@pytest.mark.parametrize("budget", [0, 1e-12, 0.1, 50])
def test_the_precise_kl_inverses(p, budget):
    upper, lower = (precise.FUNCTIONS[name](precise.number(p), precise.number(budget)) for name in ("kl_up", "kl_low"))
    assert (float(upper), float(lower)) == pytest.approx(
        (numeric.kl_up(p, budget), numeric.kl_low(p, budget)), abs=1e-9
    )
    if upper < 1 - 1e-12:
        assert abs(precise.kl(precise.number(p), upper) - budget) < 1e-80
