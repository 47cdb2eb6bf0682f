"""The rules that soundness rests on, and the traps that give a false fact when a guard is missing."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import sympy
from derive_support import forge, holds, refused, statement, states

from genbounds.catalog.families.information import cmi_average, mi_average, pac_bayes_subgaussian_fixed
from genbounds.catalog.families.pac_bayes import pac_bayes_kl, pac_bayes_monte_carlo, single_draw_kl
from genbounds.derive import (
    KL,
    Counterexample,
    E,
    Fact,
    HoldOut,
    P,
    RandomSubset,
    Standard,
    World,
    algebra,
    change_of_measure,
    check,
    chernoff,
    donsker_varadhan,
    exp,
    held_out,
    hoeffding,
    information,
    log,
    log_ratio,
    markov,
    sqrt,
    sup,
    tangent,
    to_average,
    to_pac_bayes,
)
from genbounds.derive.checking.refuting import check_step
from genbounds.derive.kernel.algebra.conditions import Condition
from genbounds.derive.kernel.algebra.normal_form import normal
from genbounds.derive.kernel.algebra.signs import signs
from genbounds.derive.kernel.lemmas import measures
from genbounds.derive.kernel.rules import structural as rules
from genbounds.derive.kernel.syntax.terms import HOLE, KullbackLeibler, Mean, free
from genbounds.derive.meaning.scope import flavour

s = Standard()
lam, delta, rho, Q = s.param("λ"), s.probability(), s.posterior(), s.prior()
k = s.param("k", integer=True)


class TestRules:
    def test_an_open_condition_never_mentions_the_data(self):
        with refused("Markov's inequality needs .* for every value of .*cannot be left open"):
            markov(s.gap, delta)
        x = s.param("x", low=None)
        assert markov(x * exp(s.gap), delta).conditions == (Condition(x, False),)

    def test_a_condition_on_a_union_index_is_proved_for_every_index(self):
        fact = pac_bayes_subgaussian_fixed()
        with refused("must be positive for every k"):
            fact.union(k, lam, 2**k, delta, (3 - k) / 2**k)
        with refused("a union needs .* for every k"):
            fact.union(k, lam, 5 - k, delta, 1 / (k * (k + 1)))

    def test_the_random_subset_bound_needs_a_learner_that_ignores_the_ghost_half(self):
        c = RandomSubset()
        # W copies the unpicked example and errs on all others, so its test loss is 0 and its risk is 1/2.
        peeking = [np.eye(2)[z0 if coin else z1] for coin in (0, 1) for z0 in (0, 1) for z1 in (0, 1)]
        world = World(c, data=[0.5, 0.5], loss=1 - np.eye(2), values={c.n: 1, c.learner: peeking})
        with pytest.raises(Counterexample, match="held_out"):
            check_step(held_out(c.loss_on(c.Z0)), world)
        assert "held_out" in [step.rule for step in cmi_average().steps]
        with refused("use the RandomSubset setting"):
            held_out(s.loss)

    def test_the_independence_of_a_prior_is_fubini_and_not_d_separation(self, monkeypatch):
        monkeypatch.delattr(measures, "separated")
        assert to_pac_bayes(hoeffding(s.loss, s.Z, lam), rho, Q, delta).delta == delta
        assert Q.commutes_with(P(s.Z))
        assert not rho.commutes_with(P(s.Z))

    def test_the_ledger_decides_what_is_fixed_and_the_kind_of_bound(self):
        fact = pac_bayes_subgaussian_fixed()
        assert (fact.fixed, fact.uniform) == ({Q, lam, delta}, {rho})
        assert rho in fact.markov(delta, on=KL(rho, Q)).fixed
        kinds = [flavour(entry()) for entry in (mi_average, pac_bayes_kl, single_draw_kl)]
        assert kinds == ["average", "PAC-Bayes", "single-draw"]

    def test_the_infimum_leaves_no_condition_where_substitution_would(self):
        fact = to_average(hoeffding(s.loss, s.Z, lam), s.learner, s.marginal).isolate()
        mi = information(s.W, s.Z)
        assert fact.minimize(lam).conditions == ()
        assert fact.at(lam, sqrt(2 * s.n * mi) / s.sigma).conditions == (Condition(mi, True),)

    @pytest.mark.parametrize("p", [s.n, s.sigma], ids=str)
    def test_a_structural_parameter_is_never_instantiated(self, p):
        with refused("describes the setting"):
            mi_average().at(p, 2)
        with refused("describes the setting"):
            mi_average().minimize(p)

    def test_a_setting_is_frozen(self):
        with pytest.raises(dataclasses.FrozenInstanceError):
            s.losses = "unit"
        with refused("mixes Standard.* with Standard"):
            hoeffding(Standard("unit").loss, s.Z, lam)

    def test_the_checker_reports_silence_and_not_proof(self):
        report = str(check(pac_bayes_kl(), worlds=2))
        assert report.startswith("no counterexample found in 2 worlds")
        assert "verified" not in report

    def test_a_conclusion_keeps_its_constants_exact_for_the_compiler(self):
        rhs = mi_average().rhs
        assert rhs.has(sqrt(2))
        assert not rhs.atoms(sympy.Float)

    def test_only_a_rule_makes_a_fact_and_nothing_changes_one(self):
        with pytest.raises(TypeError, match="only a lemma can make a Fact"):
            Fact(1, 0)
        with pytest.raises(AttributeError, match="cannot be changed"):
            tangent(lam).rhs = 0
        with pytest.raises(AttributeError, match="cannot be changed"):
            del tangent(lam).events


class TestTraps:
    def test_contradictory_open_conditions(self):
        fact = tangent(lam).rearrange(lam - 2)
        assert fact.conditions == (Condition(lam - 2, True),)
        with refused("no point was found at which"):
            fact.rearrange(1 - lam)
        once = normal(-1 / (1 - s.n) + s.n / (s.n - 1))
        assert normal(once) == once

    def test_a_vacuous_check_is_not_counted(self):
        assert set(check(algebra(1000, lam), worlds=5).meaningful.values()) == {0}

    def test_capture(self):
        with refused("depends on Z, which .* binds around λ"):
            hoeffding(s.loss, s.Z, lam).at(lam, exp(s.train_loss))
        moment = hoeffding(s.loss, s.Z, lam).lhs
        assert moment.subs(lam, exp(s.train_loss)) == moment

    @pytest.mark.parametrize("scale", [1, 2])
    def test_auto_cancellation(self, scale):
        divergence = KL(rho, Q)
        cancelled = algebra(scale * divergence, scale * divergence + 1).rearrange(1, -scale * divergence)
        states(cancelled, 0, 1)
        assert cancelled.finite == (divergence,)
        density = change_of_measure(exp(log_ratio(rho, Q)), rho, Q)
        assert (density.lhs, density.finite) == (1, (divergence,))

    def test_a_divergence_that_is_divided_by_itself_stays_positive_and_finite(self):
        mi = information(s.W, s.Z)
        fact = algebra(mi, 2 * mi).rearrange(1 / mi)
        states(fact, 1, 2)
        assert (fact.conditions, fact.finite) == ((Condition(mi, True),), (KL(s.learner, s.marginal),))

    def test_change_of_measure_as_an_equality(self):
        fact = change_of_measure(exp(s.gap), rho, Q)
        with pytest.raises(Counterexample):
            check(forge(fact, lhs=fact.rhs, rhs=fact.lhs))
        with refused("wrong way"):
            algebra(0, fact.rhs).using(fact)

    def test_a_density_is_finite_off_the_support(self):
        world = World(s, loss=np.eye(2), values={s.n: 1, rho: np.eye(2), Q: [0.5, 0.5]})
        assert world(log_ratio(rho, Q)).values == pytest.approx(np.log(2) * np.eye(2))
        assert check_step(tangent(s.gap).rearrange(exp(-log_ratio(rho, Q))), world)

    def test_a_divergence_is_not_positive(self):
        assert signs(KL(rho, Q)) == signs(information(s.W, s.Z)) == {0, 1}
        with refused("a division needs KL.* > 0 for every value of Z"):
            tangent(1 / KL(rho, Q))

    def test_an_infinite_divergence(self):
        world = World(s, loss=np.eye(2), values={s.n: 1, rho: np.eye(2), Q: [1, 0]})
        fact = pac_bayes_subgaussian_fixed()
        assert np.isposinf(world(fact.rhs).values).tolist() == [False, True]
        assert fact.finite == (KullbackLeibler(rho, Q),)
        assert not check_step(fact, world)

    def test_same_names(self):
        with refused("already has a symbol called n"):
            s.param("n")
        with refused("already has a symbol called sigma"):
            s.param("σ")
        with refused("two different symbols are called λ"):
            tangent(lam - s.param("λ", high=2))
        with refused("two different symbols are called Q"):
            donsker_varadhan(s.gap, s.posterior("Q"), Q)
        with refused("n is a foreign symbol"):
            tangent(sympy.Symbol("n"))
        for inexact in (0.5, 0.5 * lam, np.float32(0.5)):
            with refused("is not exact"):
                tangent(inexact)

    @pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
    def test_copying(self, duplicate):
        for setting in (s, Standard("unit"), HoldOut("interval"), RandomSubset()):
            h, p = setting.hypothesis(), setting.param("p", high=2)
            term = p * E(setting.gap, setting.posterior()) + sup(setting.gap_of(h), h) / setting.n
            for thing in (setting, setting.Z.i, setting.posterior(), p, term):
                assert duplicate(thing) == thing
                assert hash(duplicate(thing)) == hash(thing)
            assert duplicate(p).domain == p.domain
            assert duplicate(setting).gap == setting.gap
            assert free(duplicate(term)) == free(term)
            assert statement(tangent(duplicate(term))) == statement(tangent(term))
        assert statement(duplicate(pac_bayes_monte_carlo())) == statement(pac_bayes_monte_carlo())

    def test_a_tail_fact_under_a_binder(self):
        h = s.hypothesis()
        tail = chernoff(hoeffding(s.loss_of(h), s.Z, lam), delta).isolate(s.gap_of(h))
        with refused("cannot be used under a mean or a supremum over Z"):
            tail.average(P(s.Z))
        with refused("cannot be used under a mean or a supremum over h"):
            tail.apply(lambda x: sup(x + s.risk_of(h), h))
        g = exp(s.train_loss)
        under = Mean((P(s.Z),), log(1 + g))
        mixed = algebra(0, g + under).using(markov(g, delta))
        states(mixed, 0, E(g) / delta + under)

    def test_wrong_polarity(self):
        fact = pac_bayes_subgaussian_fixed()
        with refused("a value for λ needs -1 > 0, which is false"):
            fact.at(lam, -1)
        with refused("scaling an inequality needs .* which is false"):
            fact.rearrange(-lam)
        with refused("keeping the direction of an inequality needs"):
            rules.monotone(fact, s.gap * HOLE)
        states(tangent(lam).apply(lambda x: -x), -exp(lam), -1 - lam)

    def test_a_weak_world_generator(self):
        worlds = [World(s, seed) for seed in range(40)]
        learners = [world.law(s.learner).values for world in worlds]
        assert any(float(world(information(s.W, s.Z))) == 0 for world in worlds)
        assert any(np.isin(learner, (0, 1)).all() for learner in learners)
        assert any(world.law(rho).values.min() == 0 < world.law(Q).values.min() for world in worlds)

    def test_a_prior_trained_on_the_data_but_declared_parentless(self):
        """The kernel sees declarations alone, so it refuses what it can see and prints the rest as a duty."""
        fact = pac_bayes_subgaussian_fixed()
        with refused("may not depend on Z"):
            fact.at(Q, s.learner)
        assert "fixed before the data: Q(W)" in fact.text()

    @pytest.mark.parametrize("constant", [sqrt(-1), log(0), sympy.oo, sympy.nan, 1 / (lam - lam)], ids=str)
    def test_a_complex_or_infinite_constant(self, constant):
        with refused("is not a real number"):
            tangent(constant)

    def test_a_conditional_of_a_coordinate(self):
        holds(donsker_varadhan(s.loss, P(s.Z.i, s.W), P(s.Z.i)))
        with refused("cannot be given Z itself"):
            P(s.Z.i, s.Z)
        with refused("cannot integrate Z_i alone"):
            E(s.loss * s.train_loss, P(s.Z.i))
