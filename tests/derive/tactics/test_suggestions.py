import pytest

from genbounds import derive
from genbounds.derive.kernel.syntax.nodes import contents

s, subset = derive.Standard("unit"), derive.RandomSubset()
lam, delta, h = s.param("λ"), s.probability(), s.hypothesis(among=s.size("N"))
start = derive.donsker_varadhan(lam * s.gap, s.learner, s.marginal)
in_kl = derive.donsker_varadhan(s.n * derive.kl(s.train_loss, s.risk), s.posterior(), s.prior()).markov(delta)
moment, each = derive.hoeffding(s.loss, s.Z, lam), derive.hoeffding(s.loss_of(h), s.Z, lam)
on_subsets = subset.param("λ") * (subset.test_loss - subset.train_loss)
quantised, g = derive.information(s.output("Wq", s.W), s.Z), s.hypothesis("g")
binary = derive.Standard("zero-one")
patterns = derive.log(derive.growth((binary.loss_of(binary.hypothesis()),), binary.hypothesis()))
worst = derive.E(derive.sup(s.gap_of(g), g))

CASES = [
    (start, "Take expectations"),
    (start, "Markov's inequality"),
    (start.average(), "Jensen's inequality"),
    (start.average().jensen(), "Hoeffding's lemma"),
    (derive.to_average(moment), "Tune in closed form"),
    (in_kl, "Maurer's lemma"),
    (in_kl.using(derive.maurer(s.loss, s.Z)).jensen(), "Pinsker's inequality"),
    (moment, "Donsker-Varadhan and Markov: PAC-Bayes"),
    (each, "Chernoff's method"),
    (derive.chernoff(each), "A union over a finite list"),
    (derive.to_pac_bayes(moment).isolate(), "A union over a grid"),
    (derive.hoeffding(s.loss, s.Z.i, lam), "From one example to the sample"),
    (derive.donsker_varadhan(on_subsets, subset.learner, subset.marginal).average().jensen(), "Hoeffding's lemma"),
    (derive.algebra(0, quantised), "Data processing"),
    (derive.algebra(patterns, patterns), "Sauer's lemma"),
    (derive.algebra(worst, worst), "Symmetrization"),
]


@pytest.mark.parametrize(("fact", "lemma"), CASES, ids=[lemma for _, lemma in CASES])
def test_the_lemma_that_fits_is_listed_with_code_that_applies_it(fact, lemma):
    suggestions = fact.suggest()
    assert lemma in [suggestion.lemma for suggestion in suggestions]
    symbols = {x.label: x for x in contents((fact.lhs, fact.rhs)) if hasattr(x, "label")}
    for suggestion in suggestions:
        result = eval(suggestion.code, {**symbols, "derive": derive, "s": fact.setting, "fact": fact})
        assert result.text() == suggestion.fact.text()
        assert suggestion.code in repr(suggestions)


def test_what_the_kernel_refuses_is_not_listed():
    assert "minimize" not in repr(derive.to_pac_bayes(moment).isolate().suggest())
    wild = derive.Standard("unbounded")
    unbounded = derive.donsker_varadhan(wild.gap, wild.learner, wild.marginal).average().jensen()
    assert "hoeffding" not in repr(unbounded.suggest())


def test_a_finished_bound_says_that_nothing_fits():
    assert "No lemma fits" in repr(derive.to_average(moment).minimize(lam).suggest())
